/** Runs a todo's checks, and words their results for the evidence table. */
import { Effect } from "effect"
import type { Fault, LoopxError } from "@loopx/core"
import type { Judge } from "../machines/EvidenceMachine.ts"
import { type CheckResult, passed } from "../model/CheckResult.ts"
import type { Grade } from "../model/Fields.ts"
import type { Goal } from "../model/Goal.ts"
import type { Todo } from "../model/Todo.ts"
import { Checker } from "../workspace/Checker.ts"
import { type Checkout, Workspace } from "../workspace/Workspace.ts"

export interface Results {
  readonly own?: CheckResult | undefined
  readonly goal?: CheckResult | undefined
}

export const run = (goal: Goal, command: string, cwd: string): Effect.Effect<CheckResult, Fault, Checker> =>
  Checker.use((checker) => checker.run({ command, cwd, timeoutMs: goal.limits.check_timeout_ms }))

/** The goal's check, where it has to stay green beside the todo's own. */
export const goalCommandFor = (goal: Goal, todo: Todo): string | undefined =>
  goal.validation_command === todo.validation_command ? undefined : goal.validation_command

/** What the owner holds the work to. Checks that ran under other terms say nothing about it. */
export const termsOf = (goal: Goal, todo: Todo): string =>
  JSON.stringify([todo.validation_command, goal.validation_command, goal.protect, goal.freeze_tests, goal.review_paths])

/** The todo's own check and then, if that passes, the goal's. */
export const validate = Effect.fnUntraced(function* (
  goal: Goal,
  todo: Todo,
  cwd: string,
): Effect.fn.Return<Results, Fault, Checker> {
  const own = todo.validation_command === undefined ? undefined : yield* run(goal, todo.validation_command, cwd)
  const command = goalCommandFor(goal, todo)
  return command === undefined || (own && !passed(own)) ? { own } : { own, goal: yield* run(goal, command, cwd) }
})

/** As `validate`, on files whose lockfile may have changed. A set-up that fails does so as the goal's check would. */
export const afterSetUp = Effect.fnUntraced(function* (
  goal: Goal,
  todo: Todo,
  { setUp = Effect.undefined, cwd }: Checkout,
): Effect.fn.Return<Results, LoopxError, Checker> {
  const failure = yield* setUp
  return failure ? { goal: failure } : yield* validate(goal, todo, cwd)
})

export const listOf = ({ own, goal }: Results): ReadonlyArray<CheckResult> =>
  [own, goal].filter((result) => result !== undefined)

export const failureOf = (results: Results): CheckResult | undefined =>
  listOf(results).find((result) => !passed(result))

const wordFor = (result: CheckResult | undefined): Judge["ownCheck"] =>
  result === undefined ? "none" : passed(result) ? "passed" : "failed"

export const factsOf = (todo: Todo, { own, goal }: Results): Pick<Judge, "baseline" | "ownCheck" | "goalCheck"> => ({
  baseline: todo.baseline ?? "none",
  ownCheck: wordFor(own),
  goalCheck: wordFor(goal),
})

export const gradeOf = (decision: string): Grade | undefined =>
  decision === "proven" || decision === "no_regression" || decision === "claimed" ? decision : undefined

export const anyResolves = Effect.fnUntraced(function* (
  cwd: string,
  references: ReadonlyArray<string>,
): Effect.fn.Return<boolean, LoopxError, Workspace> {
  const workspace = yield* Workspace
  for (const reference of references) if (yield* workspace.resolves(cwd, reference)) return true
  return false
})
