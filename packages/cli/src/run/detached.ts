/** A run in the background, which outlives the terminal. */
import { spawn } from "node:child_process"
import { closeSync, mkdirSync, openSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs"
import { uptime } from "node:os"
import { join } from "node:path"
import { Fault } from "@loopx/core"
import type { Project } from "@loopx/interpreter"
import { isRunning, reasonOf } from "@loopx/interpreter/internal"
import { Effect } from "effect"
import { Self } from "../hosts/self.ts"

export interface Detached {
  readonly pid: number
  readonly log: string
}

const fileOf = (stateDir: string, goalId: string, kind: "log" | "pid"): string =>
  join(stateDir, "runs", `${goalId}.${kind}`)

/** The goal's background run, if it has one. A process id from before the last boot means nothing. */
export const find = (stateDir: string, goalId: string): Effect.Effect<Detached | undefined> =>
  Effect.try(() => {
    const file = fileOf(stateDir, goalId, "pid")
    const pid = Number(readFileSync(file, "utf8"))
    const isAlive = pid > 0 && Date.now() - statSync(file).mtimeMs < uptime() * 1000 && isRunning(pid)
    return isAlive ? { pid, log: fileOf(stateDir, goalId, "log") } : undefined
  }).pipe(Effect.orElseSucceed(() => undefined))

/** For the end of a run, which may be the one in the background. */
export const forget = (stateDir: string, goalId: string): Effect.Effect<void> =>
  Effect.flatMap(find(stateDir, goalId), (found) =>
    found?.pid === process.pid ? Effect.ignore(Effect.try(() => rmSync(fileOf(stateDir, goalId, "pid")))) : Effect.void,
  )

/** Starts `loopx run` with these arguments in a session of its own. */
export const launch = Effect.fnUntraced(function* (
  { root, stateDir }: Project.Location,
  goalId: string,
  args: ReadonlyArray<string>,
): Effect.fn.Return<Detached, Fault> {
  const [program = process.execPath, ...words] = yield* Self
  const log = fileOf(stateDir, goalId, "log")
  const start = (): Detached => {
    mkdirSync(join(stateDir, "runs"), { recursive: true, mode: 0o700 })
    const output = openSync(log, "a", 0o600)
    const child = spawn(program, [...words, "run", "--goal-id", goalId, ...args], {
      cwd: root,
      detached: true,
      stdio: ["ignore", output, output],
    })
    closeSync(output)
    child.on("error", () => {}).unref()
    if (child.pid === undefined) throw new Error(`${program} did not start`)
    writeFileSync(fileOf(stateDir, goalId, "pid"), String(child.pid))
    return { pid: child.pid, log }
  }
  return yield* Effect.try({
    try: start,
    catch: (cause) =>
      new Fault({
        code: "detach_failed",
        problem: `Could not start the run in the background: ${reasonOf(cause)}.`,
        hint: "The goal is ready. Carry it on with `loopx run`.",
        cause,
      }),
  })
})
