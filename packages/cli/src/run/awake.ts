/** Keeps the machine from going to sleep by itself during a run, where the system has a way. */
import { existsSync } from "node:fs"
import { Subprocess } from "@loopx/core"
import { Config, Effect, type Scope, Stream } from "effect"
import type { ChildProcessSpawner } from "effect/process"

/** Each holds for as long as `cat` does, whose input closes when this process ends, however it ends. */
export const inhibitorOn = (platform: string, hasSystemd: boolean): Subprocess.Program | undefined => {
  if (platform === "darwin") return { command: "caffeinate", args: ["-i", "cat"] }
  const args = ["--what=idle:sleep", "--who=loopx", "--why=An agent is at work", "--no-ask-password", "cat"]
  return platform === "linux" && hasSystemd ? { command: "systemd-inhibit", args } : undefined
}

const wanted = Config.Boolean("LOOPX_KEEP_AWAKE").pipe(Config.withDefault(true))

/** For as long as the scope is open. `onRefusal` hears of a system that has a way, and does not grant it. */
export const keepAwake = Effect.fnUntraced(function* (
  onRefusal: (text: string) => Effect.Effect<void>,
  program: Subprocess.Program | undefined = inhibitorOn(process.platform, existsSync("/run/systemd/system")),
): Effect.fn.Return<void, never, ChildProcessSpawner.ChildProcessSpawner | Scope.Scope> {
  if (program === undefined || !(yield* Effect.orElseSucceed(wanted, () => true))) return
  yield* Subprocess.lines({ ...program, cwd: "/", stdin: Stream.never }).pipe(
    Stream.runDrain,
    Effect.ignore,
    Effect.andThen(onRefusal(`${program.command} could not keep this machine awake, so it may go to sleep.`)),
    Effect.forkScoped,
  )
})
