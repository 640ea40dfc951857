/** Hints and lessons for later turns. */
import { Effect } from "effect"
import { Text } from "@loopx/core"
import { find, findWork } from "../facts/Lookup.ts"
import * as Check from "../model/Check.ts"
import { present } from "../model/Fields.ts"
import { type Note, noteLimits, withNote } from "../model/Note.ts"
import { isFinished } from "../model/Todo.ts"
import type { Checks } from "../store/Rows.ts"
import type { Request } from "../store/Store.ts"
import type { Caller, Transaction } from "../store/Transaction.ts"
import { save } from "../writes/TodoRecords.ts"
import { requireOwner, transact } from "./Authority.ts"
import { amend, inspect } from "./Transactions.ts"

/** The notes of one todo, or where `todo_id` is null of the whole goal, oldest first. */
export interface Notes {
  readonly todo_id: string | null
  readonly notes: ReadonlyArray<Note>
  /** The notes that this change took out of later prompts. */
  readonly removed: ReadonlyArray<Note>
}

/** Whose notes: those of one todo, or without `todoId` those of the whole goal. */
export interface Options {
  readonly todoId?: string | undefined
}

export const addIn = Effect.fnUntraced(function* (
  tx: Transaction,
  text: string,
  todoId: string | undefined,
): Checks<Notes> {
  const summary = Text.redact(yield* Check.text(text, "note", noteLimits.one))
  const todo = yield* Check.given(todoId, (id) => findWork(tx, id))
  if (todo && isFinished(todo)) {
    const problem = `${todo.todo_id} is ${todo.status}, so no turn would read a note on it.`
    return yield* Check.invalid("todo_finished", problem, "Leave out --todo-id to note it for the whole goal.")
  }
  const before = (todo ?? tx.goal).notes ?? []
  const notes = withNote(before, { text: summary, by: tx.caller.agentId, at: tx.at })
  if (todo) yield* save(tx, { ...todo, notes }, { kind: "note", summary })
  else yield* tx.record({ kind: "note", summary, goal: { ...tx.goal, notes } })
  return {
    todo_id: todo?.todo_id ?? null,
    notes,
    removed: before.filter((old) => !notes.includes(old) && old.text !== summary),
  }
})

/** Records the owner's hint or an agent's lesson. The oldest notes give way when there is no more room. */
export const add = (caller: Caller, text: string, { todoId }: Options = {}): Request<Notes> =>
  transact(caller, (tx) => addIn(tx, text, todoId))

/** The notes that prompts carry now. */
export const list = (caller: Caller, { todoId }: Options = {}): Request<Notes> =>
  inspect(caller, function* (view) {
    const todo = yield* Check.given(todoId, (id) => find(view, id))
    return { todo_id: todo?.todo_id ?? null, notes: (todo ?? view.goal).notes ?? [], removed: [] }
  })

/** Takes a note out of later prompts. The first is number 1. Only the owner may. */
export const remove = (caller: Caller, number: number, { todoId }: Options = {}): Request<Notes> =>
  amend(caller, function* (tx) {
    yield* requireOwner(caller, "remove a note")
    const todo = yield* Check.given(todoId, (id) => findWork(tx, id))
    const before = (todo ?? tx.goal).notes ?? []
    const note = before[number - 1]
    if (note === undefined)
      return yield* Check.invalid("unknown_note", `There is no note ${number}.`, "See the notes with `loopx note`.")
    const notes = before.filter((other) => other !== note)
    const entry = { kind: "note_removed", summary: note.text }
    if (todo) yield* save(tx, { ...todo, notes: present(notes) }, entry)
    else yield* tx.record({ ...entry, goal: { ...tx.goal, notes: present(notes) } })
    return { todo_id: todo?.todo_id ?? null, notes, removed: [note] }
  })
