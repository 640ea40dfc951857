/** Reading the evidence chain, adding outside facts to it, and taking a turn back. */
import { Effect } from "effect"
import { type LoopxError, Refused, Text } from "@loopx/core"
import { bare, pullRequest } from "../facts/Condition.ts"
import * as Leases from "../facts/Leases.ts"
import { find, findTurn } from "../facts/Lookup.ts"
import { type Types, machine } from "../machines/EvidenceMachine.ts"
import { enforce } from "../machines/Rules.ts"
import * as Check from "../model/Check.ts"
import type { Evidence } from "../model/Evidence.ts"
import { type Citation, union } from "../model/Fields.ts"
import type { Todo } from "../model/Todo.ts"
import type { Turn } from "../model/Turn.ts"
import { Link } from "../store/Index.ts"
import type { Checks } from "../store/Rows.ts"
import { DryRun, type Request, type Store } from "../store/Store.ts"
import type { Caller, Transaction } from "../store/Transaction.ts"
import type { View } from "../store/View.ts"
import { Workspace } from "../workspace/Workspace.ts"
import { evidenceOf } from "../writes/Evidence.ts"
import { enlist } from "../writes/NewTodos.ts"
import { heirOf, meet, save } from "../writes/TodoRecords.ts"
import { inspect, transact } from "./Authority.ts"

/** What `add` records. */
export interface NewEvidence {
  /** Default: `mutation_anchor` when it names a change, else `bundle`. Only loopx itself validates. */
  readonly kind?: "hypothesis" | "bundle" | "blocker" | undefined
  readonly summary?: string | undefined
  readonly todoId?: string | undefined
  readonly refs?: ReadonlyArray<string> | undefined
  /** A merged pull request: `owner/repo#12`, `#12` or its address. Todos that wait for it become ready. */
  readonly prMerged?: string | undefined
  /** Any other outside change, such as `doc:design@r42`. */
  readonly anchor?: string | undefined
}

/** Records evidence. It completes nothing by itself. */
export const add = (caller: Caller, given: NewEvidence): Request<Evidence> =>
  transact(caller, function* (tx, turn) {
    const named = given.prMerged ?? (given.anchor?.startsWith("pr_merged:") ? given.anchor.slice(10) : undefined)
    const merged = named === undefined ? undefined : pullRequest(named)
    if (named !== undefined && merged === undefined) {
      return yield* Check.invalid(
        "invalid_pull_request",
        `${Check.quoted(named)} is not a pull request.`,
        "Write OWNER/REPO#12, #12 or its address.",
      )
    }
    const anchor = merged ?? (yield* Check.optional(given.anchor && Text.redact(given.anchor), "anchor", 500))
    const refs = yield* Check.list(given.refs, (ref) => Effect.map(Check.text(ref, "reference", 2000), Text.redact))
    const summary = Text.redact(yield* Check.text(given.summary ?? anchor ?? refs?.join(", ") ?? "", "summary"))
    const todo_id = (yield* Check.given(given.todoId, (id) => find(tx, id)))?.todo_id ?? turn?.todo_id
    const evidence = evidenceOf(tx, {
      kind: anchor ? "mutation_anchor" : (given.kind ?? "bundle"),
      summary,
      todo_id,
      turn_id: turn?.turn_id,
      refs,
      anchor,
    })
    yield* tx.record({
      kind: merged ? "pr_merge" : "evidence_add",
      summary: Text.oneLine(summary, 300),
      subject: todo_id,
      evidence: [evidence],
    })
    for (const condition of merged ? new Set([merged, bare(merged)]) : []) yield* meet(tx, condition)
    return evidence
  })

/** Newest first. */
export const list = (
  caller: Caller,
  filter: { readonly todoId?: string | undefined; readonly limit?: number | undefined } = {},
): Request<ReadonlyArray<Evidence>> =>
  inspect(caller, function* (view) {
    const todo = yield* Check.given(filter.todoId, (id) => find(view, id))
    return yield* view.evidence({ todoId: todo?.todo_id, limit: filter.limit })
  })

/** What a rollback undid. */
export interface RolledBack {
  readonly turn_id: string
  readonly paths: ReadonlyArray<string>
  readonly commit: string | null
  /** The todo that takes up the work again. A todo that was not done needs none. */
  readonly successor: Todo | null
  readonly evidence_id: string
}

/** How far along the evidence chain a turn has come. */
const stateOf = ({ rolled_back, outcome, commit, grade }: Turn): Types["state"] => {
  if (rolled_back) return "rollback"
  if (!outcome) return "hypothesis"
  if (commit) return "mutation_anchor"
  return grade ? "rollout_event" : "blocker"
}

const permitRollback = Effect.fnUntraced(function* (
  view: View,
  caller: Caller,
  turnId: string,
): Checks<{ turn: Turn; rule: Citation }> {
  const turn = yield* findTurn(view, turnId)

  const { interpretation: rule } = yield* enforce(
    machine,
    stateOf(turn),
    { _tag: "Compensate", byOwner: caller.agentId === undefined },
    turn.turn_id,
  )
  return { turn, rule }
})

const openSuccessor = Effect.fnUntraced(function* (tx: Transaction, todo: Todo, reason: string): Checks<Todo> {
  const { interpretation: rule } = yield* enforce(machine, "rollback", { _tag: "Succeed" }, todo.todo_id)
  const answers = [...(todo.answers ?? []), `An earlier delivery of this was rolled back. ${reason}`]
  const heir = yield* enlist(tx, heirOf(tx, todo, { text: todo.text, answers }), "todo_add", rule)
  const ids = [heir.todo_id]
  yield* save(
    tx,
    { ...todo, rolled_back: true, successor_todo_ids: union(todo.successor_todo_ids, ids) },
    { kind: "todo_update", summary: `Rolled back. ${heir.todo_id} takes it up.` },
  )
  for (const dependent of yield* tx.linked(Link.dependsOn(todo.todo_id))) {
    const waiting = {
      ...dependent,
      depends_on: union(dependent.depends_on, ids),
      waits_for: union(dependent.waits_for, ids),
    }
    yield* save(tx, waiting, { kind: "todo_update", summary: `Waits for ${heir.todo_id}.` })
  }
  return heir
})

/** Restores a turn's files, appends that fact, and opens a successor. The turn's own evidence and spend stay. */
export const rollback = Effect.fnUntraced(function* (
  caller: Caller,
  turnId: string,
  options: { readonly reason?: string | undefined } = {},
): Effect.fn.Return<RolledBack, LoopxError, Store | Workspace> {
  const reason = (yield* Check.optional(options.reason, "reason")) ?? "The owner gave no reason."
  const { turn, remote } = yield* inspect(caller, function* (view) {
    const permitted = yield* permitRollback(view, caller, turnId)
    const editing = (yield* Leases.survey(view)).live.find(
      (lease) => lease.workspace !== undefined && permitted.turn.mode !== "worktree",
    )
    if (editing === undefined) return { ...permitted, remote: view.goal.remote }
    return yield* new Refused({
      code: "turn_in_progress",
      problem: `${editing.turn_id} is editing the files.`,
      hint: "Run `loopx pause`, let that turn end, then roll back.",
    })
  })
  const { paths, commit } = yield* (yield* Workspace).rollback(
    caller.goalId,
    { turnId: turn.turn_id, commit: turn.outcome === "delivered" ? turn.commit : undefined },
    { message: `Roll back ${turn.turn_id}\n\n${reason}`, dryRun: yield* DryRun, remote },
  )
  return yield* transact(caller, function* (tx) {
    const { turn, rule } = yield* permitRollback(tx, caller, turnId)
    const { turn_id, todo_id } = turn
    const evidence = evidenceOf(tx, {
      kind: "rollback",
      summary: reason,
      todo_id,
      turn_id,
      refs: union([], paths.slice(0, 50)),
      anchor: commit && `commit:${commit}`,
    })
    yield* tx.record({
      kind: "rollback",
      summary: reason,
      subject: todo_id ?? turn_id,
      rule,
      evidence: [evidence],
      turns: [{ ...turn, rolled_back: true }],
    })
    const todo = todo_id === undefined ? undefined : yield* find(tx, todo_id)
    const successor = todo?.status === "done" ? yield* openSuccessor(tx, todo, reason) : null
    return { turn_id, paths, commit: commit ?? null, successor, evidence_id: evidence.evidence_id }
  })
})
