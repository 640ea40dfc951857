/** The latest requests that added a todo, so that one which is sent again adds none. */
import { Effect, Schema } from "effect"
import { type Steps, decoder } from "../store/Rows.ts"
import type { Transaction } from "../store/Transaction.ts"
import type { Todo } from "../model/Todo.ts"

const mark = "added"
const mostKept = 100
const decode = decoder(Schema.Array(Schema.Tuple([Schema.String, Schema.String])))

const receiptsIn = (tx: Transaction) => Effect.flatMap(tx.mark(mark), (json) => decode(json ?? "[]"))

export const addedBy = Effect.fnUntraced(function* (tx: Transaction, request: string): Steps<Todo | undefined> {
  return yield* tx.todo(new Map(yield* receiptsIn(tx)).get(request))
})

export const keep = Effect.fnUntraced(function* (tx: Transaction, request: string, todo: Todo): Steps<void> {
  yield* tx.putMark(mark, JSON.stringify([...(yield* receiptsIn(tx)), [request, todo.todo_id]].slice(-mostKept)))
})
