/** Validation by a function, in place of the shell. */
import { Clock, Effect, Layer, Option } from "effect"
import { digest } from "../model/Digest.ts"
import { Checker } from "../workspace/Checker.ts"
import { Files } from "./MemoryWorkspace.ts"
import type { Tree } from "./Trees.ts"

/** Whether a command passes, and what it prints. */
export type CheckAnswer = boolean | { readonly passed: boolean; readonly output: string }

/** Answers for checks, acceptance commands and monitors. An effect can take time on the test clock, or time out. */
export type CheckScript = (command: string, files: Tree) => CheckAnswer | Effect.Effect<CheckAnswer>

/** Without a script, `test -f PATH` looks for a pretend file, `cat PATH` prints one, `false` fails, and the rest pass. */
const shell: CheckScript = (command, files) => {
  const [, program, path = ""] = /^(test -f|cat) (.+)$/.exec(command) ?? []
  if (program === undefined) return command !== "false"
  const text = files[path]
  return { passed: text !== undefined, output: text === undefined ? `No file ${path}` : program === "cat" ? text : "" }
}

/** A `Checker` that asks a script, and runs nothing. */
export const layerChecker = (script: CheckScript = shell): Layer.Layer<Checker, never, Files> =>
  Layer.effect(
    Checker,
    Effect.map(Files, (files) => ({
      run: Effect.fnUntraced(function* ({ command, cwd, timeoutMs }) {
        const began = yield* Clock.currentTimeMillis
        const given = script(command, yield* files.read(cwd))
        const answer = Effect.isEffect(given)
          ? Option.getOrUndefined(yield* Effect.timeoutOption(given, timeoutMs))
          : given
        const { passed, output } = typeof answer === "object" ? answer : { passed: answer, output: "" }
        const exit_code = passed === undefined ? null : passed ? 0 : 1
        const duration_ms = (yield* Clock.currentTimeMillis) - began
        return { command, exit_code, output, digest: digest(exit_code, output), duration_ms }
      }),
    })),
  )
