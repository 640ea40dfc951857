/** Stage 2, prepare: readies the files, and learns how the checks stand before the agent takes over. */
import { Effect } from "effect"
import { protectionOf } from "../facts/Changes.ts"
import type { Findings } from "../facts/Findings.ts"
import { find } from "../facts/Lookup.ts"
import * as Validation from "../facts/Validation.ts"
import { isUnderWay } from "../model/Attempts.ts"
import { passed } from "../model/CheckResult.ts"
import type { Todo } from "../model/Todo.ts"
import { amend } from "../services/Transactions.ts"
import { save } from "../writes/TodoRecords.ts"
import { leased } from "./Lease.ts"
import { type LiveTurn, type Stage, attemptOf } from "./LiveTurn.ts"

/** A pass after the turn means little unless it is known how the checks stood before the first attempt. */
const takeBaseline = Effect.fnUntraced(function* (
  { caller, goal, turn, copy }: LiveTurn,
  todo: Todo,
  fingerprint: string | undefined,
): Stage<Findings | undefined> {
  const { cwd } = copy.checkout
  // The goal's check may well fail on a merge that is yet to be resolved.
  const shared = isUnderWay(todo) || todo.merges ? undefined : Validation.goalCommandFor(goal, todo)
  if (shared !== undefined && (copy.green?.command !== shared || copy.green.fingerprint !== fingerprint)) {
    const result = yield* Validation.run(goal, shared, cwd)
    if (!passed(result)) {
      const detail = copy.checkout.probablyMissing && (yield* copy.checkout.probablyMissing(result.output))
      return { ending: "check_red", results: { goal: result }, detail }
    }
  }
  const own =
    todo.validation_command === undefined ? undefined : yield* Validation.run(goal, todo.validation_command, cwd)
  if (own && passed(own) && goal.red_check?.repair_todo_id === todo.todo_id)
    return { ending: "already_green", results: { own } }
  if (own === undefined && shared === undefined) return undefined
  const baseline = own && !passed(own) ? "failing" : "passing"
  yield* amend(caller, function* (tx) {
    yield* leased(tx, caller, turn.turn_id)
    const current = yield* find(tx, todo.todo_id)
    if (current.validation_command !== todo.validation_command) return
    yield* save(
      tx,
      { ...current, baseline },
      { kind: "baseline_taken", summary: `Its check is ${baseline} before the first attempt.` },
    )
  })
  return undefined
})

/** Readies the files for the agent. Gives findings instead where there is no point in calling one. */
export const prepare = Effect.fnUntraced(function* (live: LiveTurn): Stage<Findings | undefined> {
  const { goal, todo, turn, copy } = live
  // It lands a change that an earlier turn made.
  if (turn.kind === "merge") return {}
  const fingerprint = yield* copy.checkout.start(attemptOf(turn, todo))
  const needsBaseline = todo !== undefined && turn.kind === "deliver" && todo.baseline === undefined
  const findings = needsBaseline ? yield* takeBaseline(live, todo, fingerprint) : undefined
  if (findings === undefined)
    yield* copy.checkout.handOver(attemptOf(turn), protectionOf(goal, todo, copy.checkout.mode))
  return findings
})
