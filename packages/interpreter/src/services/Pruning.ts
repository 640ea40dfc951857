/** Freeing the space that a goal's worktrees and snapshots take. */
import { Effect } from "effect"
import { type LoopxError, Refused } from "@loopx/core"
import * as Leases from "../facts/Leases.ts"
import { anyUnmerged } from "../facts/Unmerged.ts"
import { isUnderWay } from "../model/Attempts.ts"
import * as Check from "../model/Check.ts"
import { DryRun, type Request, type Store } from "../store/Store.ts"
import type { Caller } from "../store/Transaction.ts"
import * as Places from "../workspace/Places.ts"
import { Workspace } from "../workspace/Workspace.ts"
import { unfinishedWork } from "../writes/Order.ts"
import { save, startingOver } from "../writes/TodoRecords.ts"
import { requireOwner } from "./Authority.ts"
import { amend, inspect } from "./Transactions.ts"
import { removeWorktrees } from "./Landing.ts"

/** How much to prune. */
export interface PruneOptions {
  /** The age from which a turn's snapshots go. Default: 30 days. */
  readonly olderThanMs?: number | undefined
  /** Everything but the goal's branch: parked edits, and copies of the owner's files, too. */
  readonly all?: boolean | undefined
}

/** What `prune` removed, and what it left. */
export interface Pruned {
  readonly goal_id: string
  readonly removed_worktrees: ReadonlyArray<string>
  readonly removed_refs: number
  /** Refs, and a folder, with edits and files that no branch holds. */
  readonly kept_refs: ReadonlyArray<string>
}

/** Otherwise the next agent would be told that part of the work is there, and would deliver only the rest. */
const restartUnfinished = (caller: Caller): Request<void> =>
  amend(caller, function* (tx) {
    for (const todo of yield* unfinishedWork(tx)) {
      if (todo.status === "blocked" || !isUnderWay(todo)) continue
      yield* save(tx, startingOver(todo), { kind: "todo_update", summary: "Its edits were pruned, so it starts over." })
    }
  })

/** Removes old turns' snapshots, a closed goal's worktrees, and all snapshots of a goal that is closed and has landed. */
export const prune = Effect.fnUntraced(function* (
  caller: Caller,
  options: PruneOptions = {},
): Effect.fn.Return<Pruned, LoopxError, Store | Workspace> {
  const { olderThanMs = 30 * 86_400_000, all = false } = options
  yield* requireOwner(caller, "prune a goal")
  yield* Check.between(olderThanMs, "The age in milliseconds", 0, Infinity)
  const { goal, busy, hasUnmerged, oldTurns } = yield* inspect(caller, function* (view) {
    const turns = yield* view.turns({ limit: Infinity })
    const inReview = (yield* view.lane("ready", { limit: Infinity })).some((todo) => todo.review !== undefined)
    return {
      goal: view.goal,
      busy: inReview || (yield* Leases.survey(view)).live.length > 0,
      hasUnmerged: anyUnmerged(turns),
      oldTurns: turns.filter(({ settled_at }) => settled_at && Date.parse(settled_at) <= view.now - olderThanMs),
    }
  })
  if (all && busy) {
    return yield* new Refused({
      code: "goal_busy",
      problem: `Goal ${goal.goal_id} has a turn that is running or waits for review, and needs its refs.`,
      hint: "Let that finish, or leave out --all.",
    })
  }
  const { branches } = yield* Workspace
  const closed = goal.closed_at !== undefined
  const hasLanded = closed && !hasUnmerged && !(yield* branches.compare(Places.targetOf(goal)))?.ahead
  const removed_worktrees = closed || all ? (yield* removeWorktrees(caller)).removed_worktrees : []
  if (all && removed_worktrees.length > 0) yield* restartUnfinished(caller)
  const scope = all ? "all" : hasLanded ? "records" : oldTurns.map(({ turn_id }) => turn_id)
  const { removed, kept } = yield* branches.removeRefs(goal.goal_id, scope, yield* DryRun)
  return { goal_id: goal.goal_id, removed_worktrees, removed_refs: removed, kept_refs: kept }
})
