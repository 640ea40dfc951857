/** What a run does about plans: it takes the one that an agent wrote, and between turns the owner's edits. */
import { Effect, Result } from "effect"
import { type LoopxError, Text } from "@loopx/core"
import type { Findings } from "../facts/Findings.ts"
import { openGates } from "../facts/Lookup.ts"
import { inspect } from "../services/Transactions.ts"
import * as Gates from "../services/Gates.ts"
import * as Plans from "../services/Plans.ts"
import type { Store } from "../store/Store.ts"
import * as PlanFiles from "../workspace/PlanFiles.ts"
import { type Changes, Workspace } from "../workspace/Workspace.ts"
import type { LiveTurn, Stage } from "./LiveTurn.ts"

/** The file that the agent was asked for, or failing that another that it wrote and that reads as a plan. */
export const collectDraft = Effect.fnUntraced(function* (
  { goal, turn, copy }: LiveTurn,
  changes: Changes,
): Stage<Pick<Findings, "draft"> & { readonly problem?: string | undefined }> {
  if (turn.kind !== "plan" || goal.draft_plan === undefined) return {}
  const { cwd } = copy.checkout
  const names = new Set([goal.draft_plan, ...changes.paths.filter((path) => /\.(md|jsonl?)$/i.test(path)).slice(0, 5)])
  let problem: string | undefined
  for (const name of names) {
    const source = yield* Effect.result(PlanFiles.open(name, cwd, cwd))
    if (Result.isFailure(source)) continue
    const plan = yield* Effect.result(Plans.read(source.success))
    const items = Result.isSuccess(plan) ? plan.success.items.filter(({ done }) => !done) : []
    if (Result.isFailure(plan) || items.length === 0) {
      problem ??= Result.isFailure(plan) ? plan.failure.problem : `${name} has no open item.`
      continue
    }
    const kept = yield* PlanFiles.keep((yield* Workspace).root, goal.goal_id, source.success)
    const commands = [...(plan.success.commands ?? []), ...items.flatMap(({ check }) => check ?? [])]
    return { draft: { ...kept, items: items.map(({ text }) => Text.oneLine(text)), commands } }
  }
  return { problem: problem ?? `It wrote no ${goal.draft_plan}.` }
})

/** Lets an agent's plan through where the owner has waived approval, and picks up the owner's edits. */
export const betweenTurns = Effect.fnUntraced(function* (
  goalId: string,
): Effect.fn.Return<ReadonlyArray<Plans.PickedUp>, LoopxError, Store | Workspace> {
  const { goal, unasked } = yield* inspect({ goalId }, function* (view) {
    const gates = view.goal.plan_approval ? [] : yield* openGates(view)
    return { goal: view.goal, unasked: gates.find(({ topic }) => topic === "plan") }
  })
  if (unasked === undefined) return goal.follow_plan ? yield* Plans.pickUp(goal, (yield* Workspace).root) : []
  const { changed } = yield* Gates.approve({ goalId }, unasked.todo_id)
  return [{ file: unasked.draft?.file ?? "the agent's plan", added: changed, changes: [] }]
})
