/** Runs a program that says little, to its end. */
import { Effect, Stream } from "effect"
import type { ChildProcessSpawner } from "effect/process"
import { type Fault, Subprocess } from "@loopx/core"

export interface Answer {
  readonly code: number
  readonly stdout: ReadonlyArray<string>
  readonly stderr: ReadonlyArray<string>
}

export const answerOf = (
  options: Subprocess.Options,
): Effect.Effect<Answer, Fault, ChildProcessSpawner.ChildProcessSpawner> =>
  Effect.map(Stream.runCollect(Subprocess.lines(options)), (events) => {
    const from = (source: Subprocess.Line["source"]): ReadonlyArray<string> =>
      events.flatMap((event) => (event.type === "line" && event.source === source ? [event.text] : []))
    const code = events.find((event) => event.type === "exit")?.code ?? 1
    return { code, stdout: from("stdout"), stderr: from("stderr") }
  })
