/** What the decisions of the todo table do to the records. */
import { Effect } from "effect"
import { find } from "../facts/Lookup.ts"
import { permit } from "../facts/TodoState.ts"
import { machine as evidenceMachine } from "../machines/EvidenceMachine.ts"
import { enforce } from "../machines/Rules.ts"
import { machine } from "../machines/TodoMachine.ts"
import { maxAttemptsOf } from "../model/Attempts.ts"
import { type Todo, isFinished } from "../model/Todo.ts"
import type { Checks } from "../store/Rows.ts"
import type { Transaction } from "../store/Transaction.ts"
import { enlist } from "./NewTodos.ts"
import { finish, heirOf, holdDependents, reopened, save, startingOver, unfinishedOf, withdraw } from "./TodoRecords.ts"

/** Lifting a block withdraws its question, ends a focus wait and gives the todo a fresh start. */
export const unblocked = Effect.fnUntraced(function* (tx: Transaction, todo: Todo): Checks<Todo> {
  if (todo.status !== "blocked") return todo
  yield* withdraw(
    tx,
    (gate) => gate.topic === "blocked" && gate.unblocks_todo_id === todo.todo_id,
    "The block was lifted.",
  )
  if (tx.goal.blocked_streak) {
    yield* tx.record({
      kind: "goal_update",
      summary: "A block was lifted.",
      goal: { ...tx.goal, blocked_streak: undefined },
    })
  }
  return startingOver(todo)
})

export const reopenIn = Effect.fnUntraced(function* (tx: Transaction, todo: Todo): Checks<Todo> {
  const rule = yield* permit(tx, todo, (by) => ({ _tag: "Reopen", by }))
  const waits_for = unfinishedOf(yield* Effect.forEach(todo.waits_for ?? [], (id) => find(tx, id)))
  const ready = isFinished(todo) ? startingOver(todo) : yield* unblocked(tx, todo)
  const saved = yield* save(
    tx,
    { ...reopened(ready), waits_for },
    { kind: "todo_reopen", summary: rule.observation, rule },
  )
  if (isFinished(todo)) yield* holdDependents(tx, todo.todo_id)
  return saved
})

/** A todo that was dropped, and the one that takes its place. */
export interface Superseded {
  readonly todo: Todo
  readonly replacement: Todo | undefined
}

/** `heir` holds what sets the replacement apart from the todo, if there is to be one. */
export const supersedeIn = Effect.fnUntraced(function* (
  tx: Transaction,
  todo: Todo,
  reason: string | undefined,
  heir?: Partial<Todo> & Pick<Todo, "text">,
): Checks<Superseded> {
  const writtenByOwner = todo.created_by === undefined
  const rule = yield* permit(tx, todo, (by) => ({
    _tag: "Supersede",
    by,
    replaced: heir !== undefined,
    writtenByOwner,
    lastAttempt: (heir?.attempts ?? 0) >= maxAttemptsOf(tx.goal),
  }))
  const followed =
    heir &&
    (todo.status === "blocked"
      ? yield* enforce(evidenceMachine, "blocker", { _tag: "Succeed" }, todo.todo_id)
      : yield* enforce(machine, "superseded", { _tag: "Follow" }, todo.todo_id))
  const replacement = heir && (yield* enlist(tx, heirOf(tx, todo, heir), "todo_add", followed?.interpretation))
  const dropped: Todo = {
    ...(yield* unblocked(tx, todo)),
    status: "superseded",
    reason,
    superseded_by: replacement?.todo_id,
  }
  return {
    todo: yield* finish(tx, dropped, { kind: "todo_supersede", summary: reason ?? rule.observation, rule }),
    replacement,
  }
})
