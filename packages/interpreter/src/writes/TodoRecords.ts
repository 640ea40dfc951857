/** The changes to todos that several services make inside their own transactions. */
import { Effect } from "effect"
import { openGates } from "../facts/Lookup.ts"
import { numbered, present, union } from "../model/Fields.ts"
import { type Todo, isFinished, isHandoff, placeOf } from "../model/Todo.ts"
import { Link } from "../store/Index.ts"
import type { Query, Steps } from "../store/Rows.ts"
import type { Entry, Transaction } from "../store/Transaction.ts"

/** The next todo of the goal. Record it before making another. */
export const fresh = (tx: Transaction, fields: Partial<Todo> & Pick<Todo, "text">): Todo => {
  const position = tx.count("position") + 1
  const { text, status = "open", task_class = "advancement_task", ...rest } = fields
  return {
    todo_id: numbered("todo", position),
    text,
    status,
    task_class,
    ...rest,
    position,
    created_at: tx.at,
    updated_at: tx.at,
  }
}

/** Records a change to one todo, and gives the todo as it now is. */
export const save = (tx: Transaction, todo: Todo, entry: Omit<Entry, "todos">): Query<Todo> => {
  const saved = { ...todo, updated_at: tx.at }
  return Effect.as(tx.record({ ...entry, todos: [saved] }), saved)
}

/** Closes questions that no longer need an answer. */
export const withdraw = Effect.fnUntraced(function* (
  tx: Transaction,
  which: (gate: Todo) => boolean,
  reason: string,
  among: Query<ReadonlyArray<Todo>> = openGates(tx),
): Steps<void> {
  for (const gate of (yield* among).filter(which)) {
    const closed: Todo = { ...gate, status: "superseded", decision_outcome: "withdrawn", reason }
    yield* save(tx, closed, { kind: "gate_withdrawn", summary: reason })
  }
})

/** Marks the todos that wait for a condition as ready to resume. */
export const meet = Effect.fnUntraced(function* (tx: Transaction, condition: string): Steps<void> {
  for (const todo of yield* tx.linked(condition)) {
    yield* save(tx, { ...todo, resume_ready_at: tx.at }, { kind: "todo_resume_ready", summary: `Met: ${condition}` })
  }
})

/** What a todo sheds when it starts over. */
export const startingOver = (todo: Todo): Todo => ({
  ...todo,
  round: (todo.round ?? 0) + 1,
  attempts: undefined,
  progress_turns: undefined,
  baseline: undefined,
  review: undefined,
  grade: undefined,
  proof: undefined,
  concerns: undefined,
  review_verdict: undefined,
  wanted_paths: undefined,
  completed_at: undefined,
  rolled_back: undefined,
  superseded_by: undefined,
  archived: undefined,
})

export const reopened = (todo: Todo): Todo => ({
  ...todo,
  status: "open",
  reason: undefined,
  denied: undefined,
  resume_when: undefined,
  resume_ready_at: undefined,
})

/** A todo that takes over from another, with everything that the other was held to. */
export const heirOf = (tx: Transaction, todo: Todo, fields: Partial<Todo> & Pick<Todo, "text">): Todo =>
  fresh(tx, {
    task_class: todo.task_class,
    monitor: todo.monitor,
    ...(todo.status === "deferred" && {
      status: todo.status,
      resume_when: todo.resume_when,
      resume_ready_at: todo.resume_ready_at,
    }),
    priority: todo.priority,
    context: todo.context,
    criteria: todo.criteria,
    notes: todo.notes,
    plan_key: todo.plan_item && todo.plan_key,
    plan_item: todo.plan_item,
    // It keeps the item's place in the plan, and no two todos share one.
    order: todo.plan_item && placeOf(todo) - 2 ** -10,
    title: fields.text === todo.text ? todo.title : undefined,
    waits_by_hand: todo.waits_by_hand,
    created_by: todo.created_by,
    validation_command: todo.validation_command,
    proposed_command: todo.proposed_command,
    merges: todo.merges,
    required_decision_scopes: todo.required_decision_scopes,
    required_capabilities: todo.required_capabilities,
    provides_capability: todo.provides_capability,
    excluded_agents: todo.excluded_agents,
    blocks_agent: todo.blocks_agent,
    unblocks_todo_id: todo.unblocks_todo_id,
    depends_on: todo.waits_for,
    waits_for: todo.waits_for,
    answers: todo.answers,
    allowed_paths: todo.allowed_paths,
    predecessor_todo_id: todo.todo_id,
    ...fields,
  })

/** The unfinished todos that a handoff lets run. */
const successorsOf = Effect.fnUntraced(function* (tx: Transaction, handoff: Todo): Steps<ReadonlyArray<string>> {
  const named = yield* tx.todo(handoff.unblocks_todo_id)
  const dependents = yield* tx.linked(Link.dependsOn(handoff.todo_id))
  const deferred = yield* tx.linked(`todo_done:${handoff.todo_id}`)
  const all = [...(named ? [named] : []), ...dependents, ...deferred]
  return unfinishedOf(all.filter((todo) => todo.task_class !== "user_gate")) ?? []
})

/** A monitor that has ended can no longer change, so nothing may be left waiting for that. */
const releaseWaiters = Effect.fnUntraced(function* (tx: Transaction, monitor: Todo): Steps<void> {
  const condition = `monitor_changed:${monitor.todo_id}`
  const heir = yield* tx.todo(monitor.superseded_by)
  const reason = `The monitor that it waited for, ${monitor.todo_id}, ended without a change.`
  for (const todo of yield* tx.linked(condition)) {
    if (heir?.monitor) {
      const resume_when = `monitor_changed:${heir.todo_id}`
      yield* save(tx, { ...todo, resume_when }, { kind: "todo_update", summary: `Until ${resume_when}` })
    } else if (todo.task_class === "user_gate") {
      yield* save(tx, reopened(todo), { kind: "todo_reopen", summary: reason })
    } else {
      yield* save(tx, { ...reopened(todo), status: "blocked", reason }, { kind: "todo_block", summary: reason })
    }
  }
})

/** Records a todo as done or superseded, and lets go of everything that waited for it. */
export const finish = Effect.fnUntraced(function* (
  tx: Transaction,
  todo: Todo,
  entry: Omit<Entry, "todos">,
): Steps<Todo> {
  const { todo_id: id, superseded_by: heir } = todo
  const successors = union(todo.successor_todo_ids, isHandoff(todo) ? yield* successorsOf(tx, todo) : [])
  const finished = yield* save(tx, { ...todo, successor_todo_ids: successors }, entry)

  // A dependent takes over what this todo was still waiting for, so that dropping an item keeps a plan's order.
  const inherited = heir ? [heir] : todo.waits_for
  for (const dependent of yield* tx.linked(Link.dependsOn(id))) {
    const waits_for = union(
      dependent.waits_for?.filter((other) => other !== id),
      inherited,
    )
    const changed = { ...dependent, waits_for, depends_on: union(dependent.depends_on, inherited) }
    yield* save(tx, changed, { kind: "todo_update", summary: `No longer waits for ${id}.` })
  }
  yield* meet(tx, `todo_done:${id}`)
  if (todo.monitor) yield* releaseWaiters(tx, finished)

  for (const gate of heir ? yield* tx.linked(Link.gateOn(id)) : []) {
    if (gate.topic !== undefined) continue
    yield* save(tx, { ...gate, unblocks_todo_id: heir }, { kind: "todo_update", summary: `Now holds ${heir}.` })
  }
  yield* withdraw(tx, () => true, `${id} is ${todo.status}.`, tx.linked(Link.gateOn(id)))

  if (todo.provides_capability && todo.status === "done") {
    const goal = { ...tx.goal, capabilities: union(tx.goal.capabilities, [todo.provides_capability]) }
    yield* tx.record({ kind: "capability_granted", summary: `${todo.provides_capability} is set up.`, goal })
  }
  // Otherwise the todo that needs the capability would open the same bridge again.
  if (todo.provides_capability && todo.status === "superseded" && heir === undefined) {
    const goal = { ...tx.goal, denied_capabilities: union(tx.goal.denied_capabilities, [todo.provides_capability]) }
    yield* tx.record({ kind: "goal_update", summary: `${todo.provides_capability} is not to be set up.`, goal })
  }
  const { red_check } = tx.goal
  if (red_check?.repair_todo_id === id) {
    const goal = { ...tx.goal, red_check: heir ? { ...red_check, repair_todo_id: heir } : undefined }
    yield* tx.record({ kind: "goal_health", summary: `The repair of the goal's check is ${todo.status}.`, goal })
  }
  return finished
})

/** Makes the dependents of a todo that was finished wait for it again. */
export const holdDependents = Effect.fnUntraced(function* (tx: Transaction, todoId: string): Steps<void> {
  for (const dependent of yield* tx.linked(Link.dependsOn(todoId))) {
    const changed = { ...dependent, waits_for: union(dependent.waits_for, [todoId]) }
    yield* save(tx, changed, { kind: "todo_update", summary: `Waits for ${todoId} again.` })
  }
})

export const unfinishedOf = (todos: ReadonlyArray<Todo>): ReadonlyArray<string> | undefined =>
  present(todos.filter((todo) => !isFinished(todo)).map((todo) => todo.todo_id))
