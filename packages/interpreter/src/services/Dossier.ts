/** Everything on record about one todo, and what a list of todos leaves out. */
import { Effect, Struct } from "effect"
import * as Leases from "../facts/Leases.ts"
import { find } from "../facts/Lookup.ts"
import { type Listed, asListed } from "../facts/TodoState.ts"
import type { Event } from "../model/Event.ts"
import type { Evidence } from "../model/Evidence.ts"
import { type Todo, isFinished } from "../model/Todo.ts"
import type { Turn } from "../model/Turn.ts"
import type { Request } from "../store/Store.ts"
import type { Caller } from "../store/Transaction.ts"
import { inspect } from "./Transactions.ts"
import { questionsIn } from "./Gates.ts"

/** Its evidence, turns and history hold the latest hundred each, newest first. */
export type Dossier = Listed & {
  /** The undecided gates that hold it. */
  readonly gates: ReadonlyArray<Todo>
  readonly evidence: ReadonlyArray<Evidence>
  readonly turns: ReadonlyArray<Turn>
  readonly history: ReadonlyArray<Omit<Event, "records">>
}

/** A todo with its history. */
export const dossier = (caller: Caller, id: string): Request<Dossier> =>
  inspect(caller, function* (view) {
    const todo = yield* find(view, id)
    const todoId = todo.todo_id
    const questions = isFinished(todo) || todo.task_class === "user_gate" ? [] : yield* questionsIn(view)
    return {
      ...(yield* asListed(view, todo, (yield* Leases.survey(view)).live)),
      gates: questions
        .filter(({ gate, holds }) => gate.global_gate || holds.some((held) => held.todo_id === todoId))
        .map(({ gate }) => gate),
      evidence: yield* view.evidence({ todoId }),
      turns: yield* view.turns({ todoId }),
      history: (yield* view.history(todoId)).map((event) => Struct.omit(event, ["records"])),
    }
  })

/** How many suggestions and undecided gates there are beside the list of work. */
export const aside = (caller: Caller): Request<{ readonly suggested: number; readonly open_gates: number }> =>
  inspect(caller, (view) => Effect.succeed({ suggested: view.count("suggested"), open_gates: view.count("gate") }))
