/** A caller's requests to move a todo. The todo table decides each; this gathers the facts and records the result. */
import { Effect } from "effect"
import { Text } from "@loopx/core"
import { isMet, resolve } from "../facts/Condition.ts"
import { find, findAgent, findWork } from "../facts/Lookup.ts"
import { permit } from "../facts/TodoState.ts"
import { carryOut } from "../machines/Next.ts"
import * as Check from "../model/Check.ts"
import type { Todo } from "../model/Todo.ts"
import type { Request } from "../store/Store.ts"
import type { Caller } from "../store/Transaction.ts"
import { evidenceOf } from "../writes/Evidence.ts"
import { enlist } from "../writes/NewTodos.ts"
import * as Questions from "../writes/Questions.ts"
import { reopened, save, unfinishedOf } from "../writes/TodoRecords.ts"
import { type Superseded, reopenIn, supersedeIn, unblocked } from "../writes/Todos.ts"
import { transact } from "./Authority.ts"

/** Moves a suggestion onto the list. */
export const promote = (caller: Caller, todoId: string): Request<Todo> =>
  transact(caller, function* (tx) {
    const todo = yield* find(tx, todoId)
    const rule = yield* permit(tx, todo, (by) => ({ _tag: "Promote", by }))
    const waits_for = unfinishedOf(yield* Effect.forEach(todo.depends_on ?? [], (id) => find(tx, id)))
    const condition = yield* Check.given(todo.resume_when, (text) => resolve(tx, text, todo.todo_id))
    return yield* enlist(
      tx,
      { ...todo, ...condition, waits_for, status: condition ? "deferred" : "open" },
      "todo_promote",
      rule,
    )
  })

/** Routes a todo to an agent: by default the caller, or the only one. The owner may take it from another. */
export const claim = (caller: Caller, todoId: string, agentId?: string): Request<Todo> =>
  transact(caller, function* (tx) {
    const todo = yield* findWork(tx, todoId)
    const { agent_id } = yield* findAgent(tx, agentId ?? caller.agentId)
    const excluded = todo.blocks_agent === agent_id || todo.excluded_agents?.includes(agent_id) === true
    const rule = yield* permit(tx, todo, (by) => ({ _tag: "Claim", by, excluded }))
    return yield* save(
      tx,
      { ...todo, claimed_by: agent_id, claimed_at: tx.at },
      { kind: "todo_claim", summary: `Routed to ${agent_id}.`, rule },
    )
  })

/** Frees a todo for any agent. */
export const unclaim = (caller: Caller, todoId: string): Request<Todo> =>
  transact(caller, function* (tx) {
    const todo = yield* findWork(tx, todoId)
    const rule = yield* permit(tx, todo, (by) => ({ _tag: "Unclaim", by }))
    return yield* save(
      tx,
      { ...todo, claimed_by: undefined, claimed_at: undefined },
      { kind: "todo_unclaim", summary: rule.observation, rule },
    )
  })

/** An agent's blocker becomes a question for the owner. In the todo's own turn, that happens when the turn settles. */
export const block = (caller: Caller, todoId: string, reason: string): Request<Todo> =>
  transact(caller, function* (tx, turn) {
    const todo = yield* findWork(tx, todoId)
    const summary = Text.redact(yield* Check.text(reason, "reason"))
    const rule = yield* permit(tx, todo, (by) => ({ _tag: "Block", by }))
    if (turn?.todo_id === todo.todo_id) {
      yield* tx.record({
        kind: "blocker_reported",
        summary,
        subject: todo.todo_id,
        turns: [{ ...turn, blocker: summary }],
      })
      return todo
    }
    const evidence = [evidenceOf(tx, { kind: "blocker", summary, todo_id: todo.todo_id })]
    const blocked: Todo = { ...reopened(todo), status: "blocked", reason: summary, updated_at: tx.at }
    yield* carryOut(rule, {
      Save: save(tx, blocked, { kind: "todo_block", summary, rule, evidence }),
      AskOwner: Effect.suspend(() => Questions.aboutBlocker(tx, blocked)),
    })
    return blocked
  })

/** Puts a todo aside until a condition is met. */
export const defer = (
  caller: Caller,
  todoId: string,
  options: { readonly resumeWhen: string; readonly reason?: string | undefined },
): Request<Todo> =>
  transact(caller, function* (tx) {
    const todo = yield* findWork(tx, todoId)
    const condition = yield* resolve(tx, options.resumeWhen, todo.todo_id)
    const rule = yield* permit(tx, todo, (by) => ({ _tag: "Defer", by }))
    const reason = yield* Check.optional(options.reason, "reason")
    const deferred: Todo = { ...(yield* unblocked(tx, todo)), ...condition, status: "deferred", reason }
    // Otherwise an agent could put its todo off for ever without using up an attempt.
    if (caller.agentId !== undefined && isMet(tx, deferred)) {
      return yield* Check.invalid(
        "condition_already_met",
        `${condition.resume_when} is already true.`,
        "Carry on with the todo, or report a blocker.",
      )
    }
    return yield* save(tx, deferred, { kind: "todo_defer", summary: `Until ${condition.resume_when}`, rule })
  })

/** Opens a blocked, deferred or finished todo again. */
export const reopen = (caller: Caller, todoId: string): Request<Todo> =>
  transact(caller, function* (tx) {
    return yield* reopenIn(tx, yield* findWork(tx, todoId))
  })

/** Drops a todo, or replaces it with one that keeps its check, its permissions and its place among its dependents. */
export const supersede = (
  caller: Caller,
  todoId: string,
  options: { readonly replacement?: string | undefined; readonly reason?: string | undefined } = {},
): Request<Superseded> =>
  transact(caller, function* (tx) {
    const todo = yield* findWork(tx, todoId)
    const text = yield* Check.given(options.replacement, (value) => Check.text(value, "replacement"))
    // An agent's rewording uses up an attempt.
    const attempts = caller.agentId === undefined ? undefined : (todo.attempts ?? 0) + 1
    return yield* supersedeIn(
      tx,
      todo,
      yield* Check.optional(options.reason, "reason"),
      text === undefined ? undefined : { text, attempts },
    )
  })

/** Archives one finished todo, or all of them. */
export const archive = (caller: Caller, todoId?: string): Request<ReadonlyArray<Todo>> =>
  transact(caller, function* (tx) {
    const finished = Effect.forEach(["done", "superseded", "closed"] as const, (lane) =>
      tx.lane(lane, { limit: Infinity }),
    )
    const todos = todoId === undefined ? (yield* finished).flat() : [yield* find(tx, todoId)]
    const archived: Array<Todo> = []
    for (const todo of todos) {
      const rule = yield* permit(tx, todo, (by) => ({ _tag: "Archive", by }))
      archived.push(
        yield* save(tx, { ...todo, archived: true }, { kind: "todo_archive", summary: rule.observation, rule }),
      )
    }
    return archived
  })
