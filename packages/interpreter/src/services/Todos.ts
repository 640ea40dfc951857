/** Adding, reading and editing todos. Their moves from state to state are in `TodoMoves` and `Completion`. */
import { Effect } from "effect"
import { Refused } from "@loopx/core"
import * as Handoffs from "../facts/Handoffs.ts"
import { mend } from "../facts/Holds.ts"
import * as Leases from "../facts/Leases.ts"
import { addedIn, find, findAgent } from "../facts/Lookup.ts"
import { type Listed, asListed, permit } from "../facts/TodoState.ts"
import { inRunningOrder } from "../facts/Upcoming.ts"
import { enforce } from "../machines/Rules.ts"
import { machine } from "../machines/TodoMachine.ts"
import * as Check from "../model/Check.ts"
import { digest } from "../model/Digest.ts"
import { union } from "../model/Fields.ts"
import { type Status, type Todo, isFinished } from "../model/Todo.ts"
import type { Lane } from "../store/Index.ts"
import type { Checks, Steps } from "../store/Rows.ts"
import type { Request } from "../store/Store.ts"
import type { Caller, Transaction } from "../store/Transaction.ts"
import type { View } from "../store/View.ts"
import { type Details, create, deferral, fieldsOf } from "../writes/NewTodos.ts"
import * as Receipts from "../writes/Receipts.ts"
import { fresh, save } from "../writes/TodoRecords.ts"
import { transact } from "./Authority.ts"
import { inspect } from "./Transactions.ts"

export { complete, type Completion } from "./Completion.ts"
export { dossier, type Dossier } from "./Dossier.ts"
export type { Details } from "../writes/NewTodos.ts"
export { importPlan, type Imported } from "./Plans.ts"
export { type Progress, progress } from "./Progress.ts"
export { type Destination, move } from "./plans/Move.ts"
export { archive, block, claim, defer, promote, reopen, supersede, unclaim } from "./TodoMoves.ts"
export type { Listed } from "../facts/TodoState.ts"

/** What `add` and `suggest` take. */
export interface NewTodo extends Omit<Details, "decisionScope" | "globalGate"> {
  readonly text: string
  /** `user_action` and `blocker` are reminders for the owner: no agent runs them. Default: `advancement_task`. */
  readonly taskClass?: "advancement_task" | "user_action" | "blocker" | undefined
  readonly claimedBy?: string | undefined
  readonly resumeWhen?: string | undefined
  /** The todo that this one carries on from. It lends its priority. */
  readonly successorOf?: string | undefined
  /** Makes it safe to repeat: the same todo under the same id is added once. The latest hundred are remembered. */
  readonly requestId?: string | undefined
}

const draft = (caller: Caller, todo: NewTodo, suggested: boolean): Request<Todo> =>
  transact(caller, function* (tx, turn) {
    const request = todo.requestId && digest(caller.agentId, todo)
    const earlier = request && (yield* Receipts.addedBy(tx, request))
    if (earlier) return earlier
    // A turn that was called to find a handoff's successor need not name the handoff.
    const [owed] = turn?.kind === "plan" && !suggested ? yield* Handoffs.lackingSuccessor(tx, turn.agent_id) : []
    const predecessor = (yield* Check.given(todo.successorOf, (id) => find(tx, id))) ?? owed
    const claimant = yield* Check.given(todo.claimedBy, (id) => findAgent(tx, id))
    // The steps of a plan run in the order in which they were added.
    const isStep = turn?.kind === "plan" && !suggested && tx.goal.follow_plan && todo.dependsOn === undefined
    const previous = isStep ? (yield* addedIn(tx, turn)).at(-1) : undefined
    const added = yield* create(
      tx,
      fresh(tx, {
        text: todo.text,
        task_class: todo.taskClass,
        priority: predecessor?.priority,
        predecessor_todo_id: predecessor?.todo_id,
        ...(claimant && { claimed_by: claimant.agent_id, claimed_at: tx.at }),
        ...(yield* fieldsOf(tx, previous ? { ...todo, dependsOn: [previous.todo_id] } : todo)),
        ...(yield* deferral(tx, todo.resumeWhen)),
        ...(suggested && { status: "suggested" }),
      }),
    )
    if (predecessor) {
      const followed =
        predecessor.status === "done"
          ? yield* enforce(machine, "done", { _tag: "Follow" }, predecessor.todo_id)
          : undefined
      const linked = { ...predecessor, successor_todo_ids: union(predecessor.successor_todo_ids, [added.todo_id]) }
      yield* save(tx, linked, {
        kind: "todo_update",
        summary: `${added.todo_id} carries on from it.`,
        rule: followed?.interpretation,
      })
    }
    if (request) yield* Receipts.keep(tx, request, added)
    return added
  })

/** Puts a todo on the list. */
export const add = (caller: Caller, todo: NewTodo): Request<Todo> => draft(caller, todo, false)

/** Records an idea. It joins the list when the owner promotes it. */
export const suggest = (caller: Caller, todo: NewTodo): Request<Todo> => draft(caller, todo, true)

/** What an agent may change on a todo that the owner wrote. */
const harmless: ReadonlySet<string> = new Set(["priority", "no_followup", "action_kind"])
/** What it may also change on its own. */
const ownWords: ReadonlySet<string> = new Set([...harmless, "text", "context", "depends_on", "waits_for"])

/** Work that was done for a todo's old words must not complete its new ones. */
const tellItsTurn = Effect.fnUntraced(function* (tx: Transaction, todo: Todo): Checks<void> {
  const lease = (yield* tx.leases).find(({ todo_id, kind }) => todo_id === todo.todo_id && kind === "deliver")
  const turn = lease && (yield* tx.turn(lease.turn_id))
  // An agent knows what it wrote itself.
  if (turn === undefined || turn.agent_id === tx.caller.agentId) return
  const summary = `${todo.todo_id} was reworded during ${turn.turn_id}.`
  yield* tx.record({ kind: "turn_reworded", summary, subject: todo.todo_id, turns: [{ ...turn, reworded: true }] })
})

export const updateIn = Effect.fnUntraced(function* (tx: Transaction, todoId: string, details: Details): Checks<Todo> {
  const todo = yield* find(tx, todoId)
  const fields = yield* fieldsOf(tx, details, todo.todo_id)
  const changed = Object.keys(fields)
  if (changed.length === 0)
    return yield* Check.invalid("nothing_to_change", "No change was given.", "Name one, such as --text or --priority.")
  if (todo.task_class !== "user_gate" && (fields.decision_scope || fields.global_gate)) {
    return yield* Check.invalid(
      "not_a_gate",
      `${todo.todo_id} is not a gate.`,
      "To make it need a permission, use --required-decision-scope.",
    )
  }
  const allowed = todo.created_by === undefined || todo.task_class === "user_gate" ? harmless : ownWords
  const rule = yield* permit(tx, todo, (by) => ({
    _tag: "Edit",
    by,
    touchesAuthority: changed.some((name) => !allowed.has(name)),
  }))
  const differs = (name: keyof Todo): boolean => name in fields && fields[name] !== todo[name]
  const isReworded = differs("text") || differs("context")
  if (todo.review && (isReworded || differs("validation_command"))) {
    return yield* new Refused({
      code: "todo_in_review",
      problem: `The work for ${todo.todo_id} is done and waits to be merged, so new words or a new check would come too late.`,
      hint: "Add a todo for the rest, or replace this one with `loopx todo supersede --next-agent-todo TEXT`.",
    })
  }
  if (isReworded) yield* tellItsTurn(tx, todo)
  const updated: Todo = {
    ...todo,
    ...fields,
    ...("text" in fields && { title: undefined }),
    ...("context" in fields && { criteria: undefined }),
    ...("depends_on" in fields && todo.plan_key !== undefined && { waits_by_hand: true }),
  }
  const mended = todo.task_class === "user_gate" ? yield* mend(tx, todo, updated) : undefined
  return yield* save(tx, updated, {
    kind: "todo_update",
    summary: `Changed: ${changed.join(", ")}.`,
    rule: mended ?? rule,
  })
})

/** Changes the details that are given. An agent may change fewer of them than the owner. */
export const update = (caller: Caller, todoId: string, details: Details): Request<Todo> =>
  transact(caller, (tx) => updateIn(tx, todoId, details))

export const listed = Effect.fnUntraced(function* (
  view: View,
  todos: ReadonlyArray<Todo>,
): Steps<ReadonlyArray<Listed>> {
  const { live } = yield* Leases.survey(view)
  return yield* Effect.forEach(todos, (todo) => asListed(view, todo, live))
})

/** One todo, with its state. */
export const get = (caller: Caller, todoId: string): Request<Listed> =>
  inspect(caller, function* (view) {
    return yield* asListed(view, yield* find(view, todoId), (yield* Leases.survey(view)).live)
  })

/** Which todos to list. */
export interface Filter {
  /** Gates, monitors and archived todos too. */
  readonly all?: boolean | undefined
  /** Suggestions are listed only when asked for by this. */
  readonly status?: Status | undefined
  readonly claimedBy?: string | undefined
  readonly limit?: number | undefined
}

const workLanes: ReadonlyArray<Lane> = ["ready", "waiting", "blocked", "deferred", "reminder", "done", "superseded"]
const otherLanes: ReadonlyArray<Lane> = ["gate", "polled", "observed", "closed", "archived"]

/** In running order. With a limit, unfinished todos are kept first. */
export const list = (caller: Caller, filter: Filter = {}): Request<ReadonlyArray<Listed>> =>
  inspect(caller, function* (view) {
    const { all, status, claimedBy, limit = Infinity } = filter
    const lanes: ReadonlyArray<Lane> =
      status === "suggested" ? [status] : all ? [...workLanes, ...otherLanes] : workLanes
    const page = { owner: claimedBy, limit: status === undefined && all ? limit : Infinity }
    const todos = (yield* Effect.forEach(lanes, (lane) => view.lane(lane, page)))
      .flat()
      .filter((todo) => (all || !todo.monitor) && (status ?? todo.status) === todo.status)
    const ordered = inRunningOrder(todos)
    const kept = new Set(ordered.toSorted((a, b) => Number(isFinished(a)) - Number(isFinished(b))).slice(0, limit))
    return yield* listed(
      view,
      ordered.filter((todo) => kept.has(todo)),
    )
  })
