/**
 * What may leave the machine. Fields are picked by name, so command output, prompts, answers and commands are never in
 * it. The little free text that is left loses its credentials and local paths.
 */
import { Effect, Schema } from "effect"
import { Text } from "@loopx/core"
import * as Leases from "../facts/Leases.ts"
import { stateOf } from "../facts/TodoState.ts"
import { Grade, Instant } from "../model/Fields.ts"
import { Priority, Status, TaskClass, type Todo, type Topic } from "../model/Todo.ts"
import type { Lease } from "../model/Turn.ts"
import { inspect } from "../services/Transactions.ts"
import { inRunningOrder } from "../facts/Upcoming.ts"
import type { Lane } from "../store/Index.ts"
import type { Steps } from "../store/Rows.ts"
import type { Request } from "../store/Store.ts"
import type { Caller } from "../store/Transaction.ts"
import type { View } from "../store/View.ts"

const pathStart = String.raw`(?:file:\/\/|~[\w.-]*\/|\$\{?HOME\}?\/|[A-Za-z]:[\\/]|\\\\(?=\w)|\/(?!api\/|v\d+\/)(?=[^\s/]+\/))`
const quotedPath = new RegExp(String.raw`(["'\x60])${pathStart}[^"'\x60\n]*\1`, "gu")
const barePath = new RegExp(
  String.raw`(?:(?<![\p{Script=Latin}\p{N}_./~*\]-])(?<!:(?=\/\/))|(?<=\s-[A-Za-z]))${pathStart}(?:\\ |[^\s"'\x60<>|,;)\]])*`,
  "gu",
)

/** One line without credentials or absolute paths. Addresses, relative paths and routes under `/api` stay. */
export const publicText = (text: string, width = 200): string =>
  // Cutting comes last: half of a credential no longer looks like one.
  Text.oneLine(Text.redact(Text.printable(text)).replace(quotedPath, "[path]").replace(barePath, "[path]"), width)

/** The questions that loopx writes quote commands and what agents said, so the public gets their subject alone. */
const subjects: Record<Topic, string> = {
  blocked: "A todo is blocked. Should it be tried again?",
  red_check: "The goal's check fails. Should that be fixed first?",
  command: "May loopx run a command that an agent wrote?",
  capability: "A todo needs a capability. Is it available?",
  review: "A validated change waits for review.",
  replan: "Planning is stuck. What should come next?",
  plan: "An agent's plan waits for approval.",
  opt_in: "An optional feature waits for consent.",
}

/** A todo as it may be shown outside the project. */
export const PublicTodo = Schema.Struct({
  todo_id: Schema.String,
  text: Schema.String,
  status: Status,
  /** The todo machine's state, which also tells `claimed` and `running`. */
  state: Schema.String,
  task_class: TaskClass,
  priority: Schema.NullOr(Priority),
  claimed_by: Schema.NullOr(Schema.String),
  grade: Schema.NullOr(Grade),
  attempts: Schema.Finite,
  unblocks_todo_id: Schema.NullOr(Schema.String),
  archived: Schema.Boolean,
  updated_at: Instant,
  completed_at: Schema.NullOr(Instant),
})
export type PublicTodo = typeof PublicTodo.Type

export const publicTodo = (view: View, todo: Todo, live: ReadonlyArray<Lease>): PublicTodo => ({
  todo_id: todo.todo_id,
  text: todo.topic ? subjects[todo.topic] : publicText(todo.text),
  status: todo.status,
  state: stateOf(view, todo, live),
  task_class: todo.task_class,
  priority: todo.priority ?? null,
  claimed_by: todo.claimed_by ?? null,
  grade: todo.grade ?? null,
  attempts: todo.attempts ?? 0,
  unblocks_todo_id: todo.unblocks_todo_id ?? null,
  archived: todo.archived === true,
  updated_at: todo.updated_at,
  completed_at: todo.completed_at ?? null,
})

/** A goal's todos as they may be shown outside the project. */
export const PublicTodos = Schema.Struct({
  goal_id: Schema.String,
  objective: Schema.String,
  seq: Schema.Int,
  todos: Schema.Array(PublicTodo),
})
export type PublicTodos = typeof PublicTodos.Type

// oxfmt-ignore
const lanes: ReadonlyArray<Lane> = [
  "gate", "reminder", "ready", "waiting", "blocked", "deferred", "polled", "observed", "done", "superseded", "closed",
  "archived",
]

/** Everything but suggestions, in running order. It reads the whole list. */
const everyTodo = Effect.fnUntraced(function* (view: View): Steps<ReadonlyArray<Todo>> {
  const all = yield* Effect.forEach(lanes, (lane) => view.lane(lane, { limit: Infinity }))
  return inRunningOrder(all.flat())
})

/** The goal's todos, or only those named, fit for a board or a chat. */
export const publicTodos = (caller: Caller, todoIds?: ReadonlyArray<string>): Request<PublicTodos> =>
  inspect(caller, function* (view) {
    const { live } = yield* Leases.survey(view)
    const todos = yield* todoIds ? Effect.forEach(new Set(todoIds), (id) => view.todo(id)) : everyTodo(view)
    return {
      goal_id: view.goal.goal_id,
      objective: publicText(view.goal.objective),
      seq: view.seq,
      todos: todos.flatMap((todo) => (todo && todo.status !== "suggested" ? [publicTodo(view, todo, live)] : [])),
    }
  })
