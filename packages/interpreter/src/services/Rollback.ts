/** Taking a turn back, and asking whether that can be done. */
import { Effect } from "effect"
import { type LoopxError, Refused } from "@loopx/core"
import * as Leases from "../facts/Leases.ts"
import { type Action, type Situation, situationOf } from "../facts/Rollback.ts"
import { machine } from "../machines/EvidenceMachine.ts"
import { enforce } from "../machines/Rules.ts"
import * as Check from "../model/Check.ts"
import type { Citation } from "../model/Fields.ts"
import type { Todo } from "../model/Todo.ts"
import { type Lease, rollbackSubject } from "../model/Turn.ts"
import type { Checks } from "../store/Rows.ts"
import { DryRun, type Request, type Store } from "../store/Store.ts"
import type { Caller } from "../store/Transaction.ts"
import type { View } from "../store/View.ts"
import { pastTurnOf } from "../workspace/Places.ts"
import { type Rollback, Workspace } from "../workspace/Workspace.ts"
import { record } from "../writes/Rollback.ts"
import { transact } from "./Authority.ts"
import { inspect, rehearse } from "./Transactions.ts"

/** What a rollback undid. */
export interface RolledBack {
  readonly turn_id: string
  readonly paths: ReadonlyArray<string>
  readonly commit: string | null
  /** The todo that takes up the work again. A todo that is still open or blocked needs none, and is told the reason. */
  readonly successor: Todo | null
  readonly evidence_id: string
  readonly action?: Action | undefined
  /** The git ref that holds the files as they were, where no commit does. */
  readonly kept?: string | undefined
}

/** What rolling a turn back would do, or why it would be refused. */
export type RollbackPreview =
  | { readonly possible: true; readonly action: Action; readonly paths: ReadonlyArray<string> }
  | { readonly possible: false; readonly code: string; readonly problem: string; readonly hint: string }

const permit = Effect.fnUntraced(function* (
  view: View,
  caller: Caller,
  turnId: string,
): Checks<{ situation: Situation; rule: Citation }> {
  const situation = yield* situationOf(view, turnId)
  const { turn, state, overtaken, empty } = situation
  const input = { _tag: "Compensate", byOwner: caller.agentId === undefined, overtaken, empty } as const
  return { situation, rule: (yield* enforce(machine, state, input, turn.turn_id)).interpretation }
})

/** Whether a live turn has the files or the change that the rollback is about. */
const isInTheWay = ({ turn, action }: Situation, lease: Lease): boolean => {
  if (action === "tell") return false
  if (action === "withdraw") return lease.todo_id === turn.todo_id
  if (turn.mode !== "worktree") return lease.workspace !== undefined
  return action === "restore" && lease.agent_id === turn.agent_id
}

const undoFiles = Effect.fnUntraced(function* (
  caller: Caller,
  turnId: string,
  { reason, dryRun }: { readonly reason: string; readonly dryRun: boolean },
): Effect.fn.Return<Rollback & { readonly action: Action }, LoopxError, Store | Workspace> {
  const { situation, remote } = yield* inspect(caller, function* (view) {
    const { situation } = yield* permit(view, caller, turnId)
    const editing = (yield* Leases.survey(view)).live.find((lease) => isInTheWay(situation, lease))
    if (editing === undefined) return { situation, remote: view.goal.remote }
    return yield* new Refused({
      code: "turn_in_progress",
      problem: `${editing.turn_id} is editing the files.`,
      hint: "Run `loopx pause`, let that turn end, then roll back.",
    })
  })
  const { turn, delivery = turn, action } = situation
  if (action === "tell" || action === "withdraw") return { action, paths: [], commit: undefined }
  const options = { message: `${rollbackSubject(turn)}\n\n${reason}`, dryRun, remote }
  return { action, ...(yield* (yield* Workspace).rollback(caller.goalId, pastTurnOf(delivery), options)) }
})

/** Says what `rollback` would do now, and changes nothing. */
export const previewRollback = (caller: Caller, turnId: string): Request<RollbackPreview, Workspace> =>
  undoFiles(caller, turnId, { reason: "", dryRun: true }).pipe(
    Effect.map(({ action, paths }): RollbackPreview => ({ possible: true, action, paths })),
    Effect.catchTag("Refused", ({ code, problem, hint }) =>
      Effect.succeed<RollbackPreview>({ possible: false, code, problem, hint }),
    ),
  )

/** Takes a turn's change back, appends that fact, and sees that the work's next attempt learns the reason. */
export const rollback = Effect.fnUntraced(function* (
  caller: Caller,
  turnId: string,
  options: { readonly reason?: string | undefined } = {},
): Effect.fn.Return<RolledBack, LoopxError, Store | Workspace> {
  const reason = (yield* Check.optional(options.reason, "reason")) ?? "The owner gave no reason."
  const recorded = (undone: Rollback): Request<RolledBack> =>
    transact(caller, function* (tx) {
      const { situation, rule } = yield* permit(tx, caller, turnId)
      const { evidence, successor = null } = yield* record(tx, situation, rule, reason, undone)
      const { paths, commit = null } = undone
      return { turn_id: situation.turn.turn_id, paths, commit, successor, evidence_id: evidence.evidence_id }
    })
  yield* rehearse(recorded({ paths: [], commit: undefined }))
  const undone = yield* undoFiles(caller, turnId, { reason, dryRun: yield* DryRun })
  return { ...(yield* recorded(undone)), action: undone.action, kept: undone.kept }
})
