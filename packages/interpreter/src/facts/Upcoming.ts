/** The order in which todos will run, if each succeeds. */
import { Effect } from "effect"
import { runningOrder } from "../model/Order.ts"
import { type Todo, isFinished } from "../model/Todo.ts"
import { Link, priorityRankOf, rankOf } from "../store/Index.ts"
import type { Steps } from "../store/Rows.ts"
import type { View } from "../store/View.ts"

const isTakenUp = (todo: Todo): number => Number(todo.status === "open" && todo.claimed_by !== undefined)

/** As an agent chooses: by priority, then what it has taken up already, then by place. */
const byChoice = (a: Todo, b: Todo): number =>
  priorityRankOf(a) - priorityRankOf(b) || isTakenUp(b) - isTakenUp(a) || rankOf(a) - rankOf(b)

/** Sorts a whole list. */
export const inRunningOrder = (todos: ReadonlyArray<Todo>): ReadonlyArray<Todo> => {
  const byId = new Map(todos.map((todo) => [todo.todo_id, todo]))
  const ranked = todos.toSorted(byChoice)
  const waitsFor = (todo: Todo) => (isFinished(todo) ? [] : (todo.waits_for ?? []).flatMap((id) => byId.get(id) ?? []))
  return [...new Set([...runningOrder(ranked, waitsFor), ...ranked])]
}

/** The first few open todos, read from the heads of the lanes. Those behind a blocked todo come last. */
export const upcoming = Effect.fnUntraced(function* (view: View, limit: number): Steps<ReadonlyArray<Todo>> {
  const ready = [...(yield* view.lane("ready", { limit }))]
  const order = new Map<string, Todo>()
  while (order.size < limit) {
    const next = ready.sort(byChoice).shift()
    if (next === undefined) break
    order.set(next.todo_id, next)
    const held = order.size < limit ? yield* view.linked(Link.dependsOn(next.todo_id), { limit: 200 }) : []
    ready.push(...held.filter(({ status, waits_for }) => status === "open" && waits_for?.every((id) => order.has(id))))
  }
  const stuck = order.size < limit ? yield* view.lane("waiting", { limit }) : []
  return [...order.values(), ...inRunningOrder(stuck.filter(({ todo_id }) => !order.has(todo_id)))].slice(0, limit)
})
