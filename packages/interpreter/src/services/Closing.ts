/** A goal's acceptance, and closing it on request. */
import { Effect } from "effect"
import { type LoopxError, Refused, Text } from "@loopx/core"
import * as Validation from "../facts/Validation.ts"
import { type CheckResult, passed } from "../model/CheckResult.ts"
import type { Goal } from "../model/Goal.ts"
import { plural } from "../model/Words.ts"
import type { Store } from "../store/Store.ts"
import type { Caller } from "../store/Transaction.ts"
import type { View } from "../store/View.ts"
import type { Checker } from "../workspace/Checker.ts"
import * as Places from "../workspace/Places.ts"
import { Workspace } from "../workspace/Workspace.ts"
import { reconcile, retiring } from "../writes/Closing.ts"
import { evidenceOf } from "../writes/Evidence.ts"
import * as Questions from "../writes/Questions.ts"
import { requireOwner, transact } from "./Authority.ts"
import { amend, inspect } from "./Transactions.ts"

const replansBeforeAsking = 3

/** Runs the acceptance command in `cwd`, if nothing is left to do. A pass closes the goal, and a failure calls for a replan. */
export const accept = Effect.fnUntraced(function* (
  caller: Caller,
  cwd: string,
): Effect.fn.Return<CheckResult | undefined, LoopxError, Store | Checker> {
  const { goal, work, done } = yield* inspect(caller, function* (view) {
    return { goal: view.goal, work: view.count("work"), done: view.count("done") }
  })
  if (goal.acceptance_command === undefined || goal.closed_at !== undefined || work > 0) return undefined
  const check = yield* Validation.run(goal, goal.acceptance_command, cwd)
  yield* amend(caller, function* (tx) {
    // The result speaks for the list and the command that it ran against, and another runner may have recorded its own.
    const outdated = tx.count("work") > 0 || tx.count("done") !== done || tx.goal.acceptance_command !== check.command
    if (outdated || tx.goal.acceptance?.passed === passed(check)) return
    const failures = passed(check) ? undefined : (tx.goal.acceptance_failures ?? 0) + 1
    const summary = `The acceptance command ${passed(check) ? "passes" : "fails"}.`
    yield* tx.record({
      kind: "acceptance_checked",
      summary,
      goal: { ...tx.goal, acceptance: { passed: passed(check), output: check.output }, acceptance_failures: failures },
      evidence: [evidenceOf(tx, { kind: passed(check) ? "bundle" : "blocker", summary, check })],
    })
    if (failures !== undefined && failures % (replansBeforeAsking + 1) === 0) {
      yield* Questions.aboutPlan(
        tx,
        `The acceptance command still fails after ${failures - 1} replans.`,
        undefined,
        check.output,
      )
    }
  })
  return check
})

const refuseWhatIsLeft = (view: View): Effect.Effect<void, Refused> => {
  const left = Object.entries({ work: "todo", gate: "question", monitoring: "monitor" })
    .filter(([name]) => view.count(name) > 0)
    .map(([name, noun]) => plural(view.count(name), noun))
  return left.length === 0
    ? Effect.void
    : new Refused({
        code: "work_left",
        problem: `Goal ${view.goal.goal_id} still has ${left.join(" and ")}.`,
        hint: "Finish or supersede what `loopx todo list --all` shows, or stop the goal with `loopx pause`.",
      })
}

/** Work from worktrees is on the goal's branch, and need not be in the project folder. */
const folderOfWork = Effect.fnUntraced(function* (goal: Goal): Effect.fn.Return<string, LoopxError, Store | Workspace> {
  const workspace = yield* Workspace
  const [last] = yield* inspect({ goalId: goal.goal_id }, (view) => view.turns({ limit: 1 }))
  if (last?.mode !== "worktree" || goal.acceptance_command === undefined) return workspace.root
  return yield* Places.cleared(yield* workspace.open(Places.placeOf(goal, last.agent_id, last.mode)))
})

/** The acceptance command has to pass, and a failure is recorded. Without one, it takes the owner's word. */
export const close = Effect.fnUntraced(function* (
  caller: Caller,
): Effect.fn.Return<Goal, LoopxError, Store | Workspace | Checker> {
  const before = yield* transact(caller, function* (tx, turn) {
    if (turn) yield* requireOwner(caller, "close a goal during a turn")
    if (tx.goal.closed_at === undefined) yield* refuseWhatIsLeft(tx)
    return tx.goal
  })
  if (before.closed_at !== undefined) return before

  const check = yield* accept(caller, yield* folderOfWork(before))
  if (check && !passed(check)) {
    return yield* new Refused({
      code: "acceptance_failed",
      problem: `The acceptance command fails, so the goal stays open.${check.output && `\n${Text.tail(check.output.trimEnd(), 2000)}`}`,
      hint: `Add a todo that makes \`${Text.oneLine(check.command)}\` pass, or let \`loopx run\` plan one.`,
    })
  }
  return yield* transact(caller, function* (tx) {
    if (tx.goal.closed_at !== undefined) return tx.goal
    yield* refuseWhatIsLeft(tx)
    if (!check) yield* requireOwner(caller, "close a goal that has no acceptance command")
    const accepted = check && check.command === tx.goal.acceptance_command
    yield* tx.record({
      kind: "goal_update",
      summary: check ? "Nothing follows." : "The owner says that nothing follows.",
      goal: { ...tx.goal, no_followup: true, ...(accepted && { acceptance: { passed: true, output: check.output } }) },
      agents: retiring(yield* tx.agents),
    })
    yield* reconcile(tx)
    if (tx.goal.closed_at !== undefined) return tx.goal
    return yield* new Refused({
      code: "work_left",
      problem: `Goal ${tx.goal.goal_id} is not ready to close.`,
      hint: "Run `loopx quota should-run` to see what it waits for.",
    })
  })
})
