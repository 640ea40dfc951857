/** What a form sends about one todo, in one transaction, so that no turn begins on half of it. */
import { Effect } from "effect"
import { Refused } from "@loopx/core"
import { find, findWork } from "../facts/Lookup.ts"
import type { Todo } from "../model/Todo.ts"
import type { Request } from "../store/Store.ts"
import type { Caller } from "../store/Transaction.ts"
import type { Details } from "../writes/NewTodos.ts"
import { reopenIn } from "../writes/Todos.ts"
import { transact } from "./Authority.ts"
import { addIn } from "./Notes.ts"
import { updateIn } from "./Todos.ts"

const names = {
  text: "text",
  priority: "priority",
  context: "background",
  validation_command: "check",
  depends_on: "dependencies",
} as const

type Field = keyof typeof names

/** An edit of a todo, with a note and a reopening that belong to it. */
export interface Revision {
  readonly details: Details
  /** The values that the edit started from, with "" for none. It is refused if somebody has changed one since. */
  readonly expected?:
    | (Pick<Partial<Todo>, "text" | "context" | "validation_command" | "depends_on"> & {
        readonly priority?: string | undefined
      })
    | undefined
  /** A hint for the agent's next prompt. */
  readonly note?: string | undefined
  readonly reopen?: boolean | undefined
}

const isField = (name: string): name is Field => Object.hasOwn(names, name)

/** Updates a todo, gives its agent a note and reopens it in one transaction, so that no turn begins on half of that. */
export const revise = (caller: Caller, todoId: string, revision: Revision): Request<Todo> =>
  transact(caller, function* (tx) {
    const { details, expected = {}, note, reopen } = revision
    const todo = yield* find(tx, todoId)
    const outdated = Object.keys(expected)
      .filter(isField)
      .find((name) => String(expected[name]) !== String(todo[name] ?? ""))
    if (outdated) {
      return yield* new Refused({
        code: "edited_meanwhile",
        problem: `Somebody changed the ${names[outdated]} of ${todo.todo_id} while you were editing, so nothing was saved.`,
        hint: "Compare the two, then save again.",
      })
    }
    if (reopen) yield* Effect.flatMap(findWork(tx, todoId), (work) => reopenIn(tx, work))
    const edits = Object.values(details).some((value) => value !== undefined)
    if (edits || (!reopen && note === undefined)) yield* updateIn(tx, todoId, details)
    if (note !== undefined) yield* addIn(tx, note, todoId)
    return yield* find(tx, todoId)
  })
