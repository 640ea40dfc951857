/** Deferred todos whose condition is met, and their way back to the list. */
import { Effect } from "effect"
import { consult } from "../Rules.ts"
import type { Todo } from "../records/Todo.ts"
import type { Steps } from "../store/Rows.ts"
import type { Transaction } from "../store/Transaction.ts"
import type { View } from "../store/View.ts"
import { reopened, save } from "./Changes.ts"
import { capabilitiesOf } from "./Condition.ts"
import { machine } from "./TodoMachine.ts"

export const resumed = Effect.fnUntraced(function* (
  view: View,
  capabilities = capabilitiesOf(view),
): Steps<ReadonlyArray<Todo>> {
  const all = [...(yield* view.timed("deferred", { until: view.at, limit: 500 }))]
  for (const name of capabilities) all.push(...(yield* view.linked(`capacity_available:${name}`)))
  return all.filter((todo) => todo.task_class !== "user_gate")
})

/** Whether a turn can take it up as it is. Anything else only has to be reopened. */
export const isWork = (todo: Todo): boolean => todo.task_class === "advancement_task" && !todo.waits_for

export const resume = Effect.fnUntraced(function* (tx: Transaction, todo: Todo): Steps<Todo> {
  const met = yield* consult(machine, "deferred", { _tag: "Resume" })
  const chosen = yield* consult(machine, met.state, { _tag: "Follow" })
  const { interpretation: rule } = yield* consult(machine, chosen.state, { _tag: "Reopen", by: "agent" })
  return yield* save(tx, reopened(todo), { kind: "todo_reopen", summary: `Met: ${todo.resume_when}`, rule })
})

export const resumeAll = Effect.fnUntraced(function* (tx: Transaction, todos: ReadonlyArray<Todo>): Steps<void> {
  for (const todo of todos) yield* resume(tx, todo)
})
