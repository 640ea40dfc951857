/** A Markdown plan into todos. */
import { Effect } from "effect"
import type { LoopxError } from "@loopx/core"
import { refuseCycle } from "../facts/Condition.ts"
import * as Check from "../model/Check.ts"
import { union } from "../model/Fields.ts"
import * as Spelling from "../model/Spelling.ts"
import { type Todo, isFinished } from "../model/Todo.ts"
import { Link } from "../store/Index.ts"
import type { Store } from "../store/Store.ts"
import type { Caller } from "../store/Transaction.ts"
import { evidenceOf } from "../writes/Evidence.ts"
import { create } from "../writes/NewTodos.ts"
import { fresh, save } from "../writes/TodoRecords.ts"
import { inspect, requireOwner, transact } from "./Authority.ts"

/** What a plan added. */
export interface Imported {
  readonly added: ReadonlyArray<Todo>
  /** Items that an earlier import brought in. They are left as they are. */
  readonly known: number
  readonly notes: ReadonlyArray<string>
}

/** Each new item waits for the one before it, unless `independent`. `name` is for messages. */
export const importPlan = Effect.fnUntraced(function* (
  caller: Caller,
  bytes: Uint8Array,
  options: { readonly name: string; readonly independent?: boolean | undefined },
): Effect.fn.Return<Imported, LoopxError, Store> {
  // The Markdown parser is too heavy for the start-up of every other command.
  const Plan = yield* Effect.promise(() => import("../model/plan/Plan.ts"))
  const earlier = yield* inspect(caller, function* (view) {
    const todos = (yield* view.linked(Link.planned)).toSorted((a, b) => a.position - b.position)
    return todos.map((todo) => ({ key: todo.plan_key ?? "", context: todo.context ?? "" }))
  })
  const { items, notes } = yield* Plan.parse(bytes, options.name, earlier)

  return yield* transact(caller, function* (tx) {
    const known = new Map((yield* tx.linked(Link.planned)).map((todo) => [todo.plan_key, todo]))
    const added: Array<Todo> = []
    let previous: Todo | undefined
    for (const item of items) {
      let todo = known.get(item.key)
      if (todo === undefined) {
        const where = `${options.name}, line ${item.line}`
        const waits = previous && !options.independent && !item.done ? [previous.todo_id] : undefined
        todo = yield* create(
          tx,
          fresh(tx, {
            text: yield* Check.text(item.text, `item at ${where}`),
            priority: yield* Check.given(item.priority, (text) => Spelling.priority(text, where)),
            validation_command: yield* Check.optional(item.check, `check at ${where}`),
            context: item.context || undefined,
            plan_key: item.key,
            depends_on: waits,
            waits_for: waits,
          }),
        )
        if (item.done) {
          yield* requireOwner(caller, "import an item as done")
          const evidence = evidenceOf(tx, {
            kind: "validated_snapshot",
            summary: "Ticked in the plan.",
            todo_id: todo.todo_id,
            grade: "owner",
          })
          const done: Todo = {
            ...todo,
            status: "done",
            grade: "owner",
            completed_at: tx.at,
            evidence_id: evidence.evidence_id,
          }
          todo = yield* save(tx, done, { kind: "todo_complete", summary: evidence.summary, evidence: [evidence] })
        }
        added.push(todo)
      } else if (
        previous &&
        previous === added.at(-1) &&
        !options.independent &&
        todo.status === "open" &&
        (yield* Effect.isSuccess(refuseCycle(tx, todo.todo_id, previous.todo_id)))
      ) {
        // An item that was put in above an older one comes first, unless the plan was reordered so that it cannot.
        const ids = [previous.todo_id]
        const linked = { ...todo, depends_on: union(todo.depends_on, ids), waits_for: union(todo.waits_for, ids) }
        todo = yield* save(tx, linked, { kind: "todo_update", summary: `Waits for the new item ${previous.todo_id}.` })
      }
      if (!isFinished(todo)) previous = todo
    }
    return { added, known: items.length - added.length, notes }
  })
})
