/** The plan that `start` is given. */
import { basename } from "node:path"
import { type LoopxError, Text } from "@loopx/core"
import { type Caller, Plans, type Store, type Todos } from "@loopx/interpreter"
import { Effect } from "effect"

export interface StartPlan {
  /** From the project folder. Left out for standard input. */
  readonly file: string | undefined
  readonly title: string
  /** The plan's own validation commands. */
  readonly check: string | undefined
  readonly importInto: (caller: Caller) => Effect.Effect<Todos.Imported, LoopxError, Store>
}

export const openPlan = Effect.fnUntraced(function* (
  path: string,
  root: string,
  options: Plans.ImportOptions,
): Effect.fn.Return<StartPlan, LoopxError> {
  const source = yield* Plans.open(path, root)
  const { file } = source
  // The import says what is wrong with a plan, and it also knows how the goal read this one before.
  const plan = yield* Effect.orElseSucceed(Plans.outline(source, options), () => undefined)
  return {
    file,
    title: Text.oneLine(plan?.title || `Carry out ${file === undefined ? "the plan" : basename(file)}`, 200),
    check: plan?.check,
    importInto: (caller) => Plans.importUnlessAgents(caller, source, options),
  }
})
