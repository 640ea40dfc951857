/** Putting todos in an order: their places, and the links by which a plan's items follow each other. */
import { Effect } from "effect"
import { invalid } from "../model/Check.ts"
import { union } from "../model/Fields.ts"
import { cycleIn } from "../model/Order.ts"
import { type Todo, placeOf } from "../model/Todo.ts"
import type { Lane } from "../store/Index.ts"
import type { Checks, Steps } from "../store/Rows.ts"
import type { Entry, Transaction } from "../store/Transaction.ts"
import type { View } from "../store/View.ts"

const lanes: ReadonlyArray<Lane> = ["ready", "waiting", "blocked", "deferred", "suggested", "reminder"]

export const unfinishedWork = Effect.fnUntraced(function* (view: View): Steps<ReadonlyArray<Todo>> {
  return (yield* Effect.forEach(lanes, (lane) => view.lane(lane, { limit: Infinity }))).flat()
})

/** The todos trade their places, so that no two todos ever share one. */
export const placed = (sequence: ReadonlyArray<Todo>): ReadonlyArray<Todo> => {
  const places = sequence.map(placeOf).toSorted((a, b) => a - b)
  return sequence.map((todo, index) => ({
    ...todo,
    order: places[index] === todo.position ? undefined : places[index],
  }))
}

/** A todo that waits for `added` and no longer for `removed`. Both are unfinished. */
export const relinked = (todo: Todo, removed: (id: string) => boolean, added: ReadonlyArray<string>): Todo => {
  const kept = (ids: ReadonlyArray<string> = []) => ids.filter((id) => !removed(id))
  return { ...todo, depends_on: union(kept(todo.depends_on), added), waits_for: union(kept(todo.waits_for), added) }
}

export const waitsAlike = (a: Todo, b: Todo): boolean =>
  a.waits_for?.toSorted().join() === b.waits_for?.toSorted().join()

/** What each todo waits for by standing behind others. A group runs side by side, and an optional item holds nothing. */
export const inSequence = (sequence: ReadonlyArray<Todo>): ReadonlyMap<Todo, ReadonlyArray<string>> => {
  const waits = new Map<Todo, ReadonlyArray<string>>()
  let before: ReadonlyArray<string> = []
  let stage: Array<Todo> = []
  for (const todo of sequence) {
    const { group, optional } = todo.plan_item ?? {}
    const joins = group !== undefined && group === stage[0]?.plan_item?.group
    if (!joins && stage.length > 0) [before, stage] = [stage.map(({ todo_id }) => todo_id), []]
    waits.set(todo, before)
    if (!optional && todo.status !== "suggested") stage.push(todo)
  }
  return waits
}

/** Records a new order as one event, unless it would leave todos waiting for each other. */
export const saveOrder = Effect.fnUntraced(function* (
  tx: Transaction,
  changed: ReadonlyArray<Todo>,
  entry: Omit<Entry, "todos">,
): Checks<void> {
  if (changed.length === 0) return
  const all = new Map([...(yield* unfinishedWork(tx)), ...changed].map((todo) => [todo.todo_id, todo]))
  const awaited = (id: string) => {
    const { waits_for = [], resume_when } = all.get(id) ?? {}
    return resume_when?.startsWith("todo_done:") ? [...waits_for, resume_when.slice(10)] : waits_for
  }
  const cycle = cycleIn([...all.keys()], awaited)
  if (cycle) {
    const problem = `In that order ${[...cycle.slice(0, 8), cycle[0]].join(" waits for ")}, so none of them would run.`
    return yield* invalid(
      "dependency_cycle",
      problem,
      "Change what one waits for: loopx todo update ID --depends-on ID",
    )
  }
  yield* tx.record({ ...entry, todos: changed })
})
