/** Gives a plan's unfinished todos the plan's order and dependencies. */
import { Effect } from "effect"
import { present } from "../../model/Fields.ts"
import { runningOrder } from "../../model/Order.ts"
import type { Plan } from "../../model/plan/Reading.ts"
import { type Todo, isFinished, placeOf } from "../../model/Todo.ts"
import type { Checks } from "../../store/Rows.ts"
import type { Transaction } from "../../store/Transaction.ts"
import { inSequence, placed, relinked, saveOrder, waitsAlike } from "../../writes/Order.ts"
import type { Change } from "./Items.ts"

export interface Arrangement {
  /** The todo of each of the plan's items. */
  readonly todos: ReadonlyArray<Todo>
  readonly added: ReadonlySet<string>
  readonly running: ReadonlySet<string | undefined>
  /** Each item waits for the one before it. */
  readonly chained: boolean
  /** Something changed that bears on the links, though the items may stand as they stood. */
  readonly stale: boolean
}

/** The order that the owner made with `todo move`, with each new todo behind all that the plan has above it. */
const keepingMoves = (todos: ReadonlyArray<Todo>, added: ReadonlySet<string>): ReadonlyArray<Todo> => {
  let latest = 0
  const keyed = todos.map((todo) => {
    if (added.has(todo.todo_id)) return { todo, key: latest + 0.5 }
    latest = Math.max(latest, placeOf(todo))
    return { todo, key: placeOf(todo) }
  })
  return keyed.toSorted((a, b) => a.key - b.key).map(({ todo }) => todo)
}

export const arrange = Effect.fnUntraced(function* (
  tx: Transaction,
  plan: Plan,
  { todos, added, running, chained, stale }: Arrangement,
): Checks<ReadonlyArray<Change>> {
  const old = new Map(todos.filter((todo) => !isFinished(todo)).map((todo) => [todo.todo_id, todo]))
  const wanted = todos.flatMap((todo, index) => {
    if (isFinished(todo)) return []
    const needs = present(plan.needs[index]?.flatMap((at) => todos[at]?.todo_id ?? []))
    const plan_item = todo.plan_item && { ...todo.plan_item, index, needs, group: plan.items[index]?.group }
    return [{ ...todo, plan_item }]
  })
  const earlier = wanted
    .filter(({ todo_id }) => !added.has(todo_id))
    .map(({ todo_id, position }) => old.get(todo_id)?.plan_item?.index ?? position)
  const reordered = earlier.some((index, at) => index < (earlier[at - 1] ?? -1))
  const links = ({ plan_item }: Todo) => `${plan_item?.group} ${plan_item?.needs?.join()}`
  const relinks = wanted.some((todo) => links(todo) !== links(old.get(todo.todo_id) ?? todo))
  if (!stale && !reordered && !relinks && added.size === 0) return []

  const byId = new Map(wanted.map((todo) => [todo.todo_id, todo]))
  const needsOf = (todo: Todo) =>
    (todo.plan_item?.needs ?? []).flatMap((id) => byId.get(id) ?? []).filter(({ status }) => status !== "suggested")
  const listed = reordered ? wanted : keepingMoves(wanted, added)
  const sequence = placed(chained ? runningOrder(listed, needsOf) : listed)
  const following = chained ? inSequence(sequence) : undefined
  // A running todo cannot be made to wait, so those behind it also wait for what now stands before it.
  const ahead = (todo: Todo | undefined): ReadonlyArray<string> =>
    ((todo && following?.get(todo)) ?? []).flatMap((id) =>
      running.has(id) ? [id, ...ahead(sequence.find(({ todo_id }) => todo_id === id))] : [id],
    )
  const arranged = sequence.map((todo) => {
    if (todo.waits_by_hand || running.has(todo.todo_id)) return todo
    const waits = [...ahead(todo), ...needsOf(todo).map(({ todo_id }) => todo_id)]
    const linked = relinked(todo, (id) => byId.has(id), waits)
    // A stated dependency that is finished holds the todo again if it is opened again.
    const past = todo.plan_item?.needs?.filter((id) => !byId.has(id)) ?? []
    return { ...linked, depends_on: present([...new Set([...(linked.depends_on ?? []), ...past])]) }
  })

  const changes: Array<Change> = reordered
    ? [{ kind: "order", summary: "The todos now run in the plan's new order." }]
    : []
  const changed = arranged.filter((todo) => {
    const before = old.get(todo.todo_id) ?? todo
    const { todo_id, waits_for, order, plan_item } = todo
    if (!waitsAlike(todo, before) && !added.has(todo_id))
      changes.push({ kind: "order", todo_id, summary: `It now waits for ${waits_for?.join(", ") ?? "nothing"}.` })
    const moved = order !== before.order || plan_item?.index !== before.plan_item?.index
    return moved || !waitsAlike(todo, before) || links(todo) !== links(before)
  })
  yield* saveOrder(tx, changed, { kind: "plan_order", summary: "Put in the plan's order." })
  return changes
})
