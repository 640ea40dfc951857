/** Keeps the machine from going to sleep by itself during a run, where the system has a way. */
import { existsSync } from "node:fs"
import { Subprocess } from "@loopx/core"
import { Config, Effect, type Scope, Stream } from "effect"
import type { ChildProcessSpawner } from "effect/process"

/** In order of preference. Each holds for as long as `cat` does, whose input closes however this process ends. */
export const inhibitorsOn = (platform: string, hasSystemd: boolean): ReadonlyArray<Subprocess.Program> => {
  if (platform === "darwin") return [{ command: "caffeinate", args: ["-i", "cat"] }]
  // A remote session is usually granted only the second.
  return (platform === "linux" && hasSystemd ? ["idle:sleep", "idle"] : []).map((what) => ({
    command: "systemd-inhibit",
    args: [`--what=${what}`, "--who=loopx", "--why=An agent is at work", "cat"],
  }))
}

const wanted = Config.Boolean("LOOPX_KEEP_AWAKE").pipe(Config.withDefault(true))

/** For as long as the scope is open. `onRefusal` hears of a system that has a way, and does not grant it. */
export const keepAwake = Effect.fnUntraced(function* (
  onRefusal: (text: string) => Effect.Effect<void>,
  programs: ReadonlyArray<Subprocess.Program> = inhibitorsOn(process.platform, existsSync("/run/systemd/system")),
): Effect.fn.Return<void, never, ChildProcessSpawner.ChildProcessSpawner | Scope.Scope> {
  if (programs[0] === undefined || !(yield* Effect.orElseSucceed(wanted, () => true))) return
  yield* Effect.forEach(programs, (program) =>
    Effect.ignore(Stream.runDrain(Subprocess.lines({ ...program, cwd: "/", stdin: Stream.never }))),
  ).pipe(
    Effect.andThen(onRefusal(`${programs[0].command} could not keep this machine awake, so it may go to sleep.`)),
    Effect.forkScoped,
  )
})
