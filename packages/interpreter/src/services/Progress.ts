/** Ending a turn with part of its todo done. */
import { Refused, Text } from "@loopx/core"
import { findWork } from "../facts/Lookup.ts"
import { progressTurnsLeft } from "../model/Attempts.ts"
import * as Check from "../model/Check.ts"
import { noteLimits } from "../model/Note.ts"
import type { Todo } from "../model/Todo.ts"
import type { Request } from "../store/Store.ts"
import type { Caller } from "../store/Transaction.ts"
import { transact } from "./Authority.ts"

/** What came of a report of progress. */
export interface Progress {
  readonly todo: Todo
  /** The turns that may still end so, this one included. With none, this one counts as a failed attempt. */
  readonly turns_left: number
}

/** Inside the todo's turn: says that the work goes on in the next turn, which gets the edits and this note. */
export const progress = (caller: Caller, todoId: string, note: string): Request<Progress> =>
  transact(caller, function* (tx, turn) {
    const todo = yield* findWork(tx, todoId)
    const summary = Text.redact(yield* Check.text(note, "note", noteLimits.one))
    if (turn?.todo_id !== todo.todo_id || turn.kind !== "deliver") {
      return yield* new Refused({
        code: "not_this_turns_todo",
        problem: `Progress ends a turn at ${todo.todo_id}, and this is no such turn.`,
        hint: `To leave word for its next turn: loopx note TEXT --todo-id ${todo.todo_id}`,
      })
    }
    const reported = { ...turn, progress: summary, claim: undefined, blocker: undefined }
    yield* tx.record({ kind: "progress_reported", summary, subject: todo.todo_id, turns: [reported] })
    return { todo, turns_left: progressTurnsLeft(tx.goal, todo) }
  })
