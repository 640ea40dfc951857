/** Deferred todos whose condition is met, and their way back to the list. */
import { Effect } from "effect"
import { enforce } from "../machines/Rules.ts"
import { machine } from "../machines/TodoMachine.ts"
import type { Todo } from "../model/Todo.ts"
import type { Steps } from "../store/Rows.ts"
import type { Transaction } from "../store/Transaction.ts"
import { reopened, save } from "./TodoRecords.ts"

export const resume = Effect.fnUntraced(function* (tx: Transaction, todo: Todo): Steps<Todo> {
  const met = yield* enforce(machine, "deferred", { _tag: "Resume" }, todo.todo_id)
  const chosen = yield* enforce(machine, met.state, { _tag: "Follow" }, todo.todo_id)
  const { interpretation: rule } = yield* enforce(machine, chosen.state, { _tag: "Reopen", by: "agent" }, todo.todo_id)
  return yield* save(tx, reopened(todo), { kind: "todo_reopen", summary: `Met: ${todo.resume_when}`, rule })
})

export const resumeAll = Effect.fnUntraced(function* (tx: Transaction, todos: ReadonlyArray<Todo>): Steps<void> {
  for (const todo of todos) yield* resume(tx, todo)
})
