/** What a model may do with a goal. The MCP server and the pi plugin both offer these tools. */
import { Effect, Schema } from "effect"
import { EmptyParams } from "effect/ai/Tool"
import { Text } from "@loopx/core"
import { agentAmong } from "../facts/Lookup.ts"
import { invalid } from "../model/Check.ts"
import { planOf } from "../model/PlanRecord.ts"
import { Priority } from "../model/Todo.ts"
import type { Request } from "../store/Store.ts"
import type { Caller } from "../store/Transaction.ts"
import { inspect } from "./Transactions.ts"
import * as Facts from "./Facts.ts"
import * as Gates from "./Gates.ts"
import * as Goals from "./Goals.ts"
import * as Monitors from "./Monitors.ts"
import * as Notes from "./Notes.ts"
import * as Quota from "./Quota.ts"
import * as Todos from "./Todos.ts"
import { type AgentCaller, make } from "./Tool.ts"
import * as Visions from "./Visions.ts"

/** The caller as the agent that it names, or as the goal's only agent. */
export const asAgent = (caller: Caller): Request<AgentCaller> =>
  Goals.get(caller).pipe(
    Effect.flatMap(({ agents }) => agentAmong(agents, caller.agentId)),
    Effect.map(({ agent_id }) => ({ ...caller, agentId: agent_id })),
  )

const text = (description: string) => Schema.String.annotate({ description })
const texts = (description: string) => Schema.optionalKey(Schema.Array(Schema.String).annotate({ description }))
const maybe = Schema.optionalKey
const todoId = maybe(text("The todo. Inside a turn it may be left out"))
const lines = (...parts: ReadonlyArray<string | false | undefined>): string => parts.filter(Boolean).join("\n")

const todoOfTurn = (caller: Caller): Request<string | undefined> =>
  inspect(caller, function* (view) {
    return caller.turnId === undefined ? undefined : (yield* view.turn(caller.turnId))?.todo_id
  })

const namedTodo = Effect.fnUntraced(function* (caller: Caller, given: string | undefined) {
  const id = given ?? (yield* todoOfTurn(caller))
  return id ?? (yield* invalid("todo_needed", "No todo is named.", "Give todo_id, which loopx_next tells you."))
})

export const next = make(
  {
    name: "loopx_next",
    title: "What next",
    description:
      "Says whether you should work on this project's loopx goal now and, if so, on which todo, with its check and " +
      "the owner's answers. Call it before you start and after each todo. When it says to stop, stop.",
    readOnly: true,
  },
  EmptyParams,
  function* (caller) {
    const { goal } = yield* Goals.get(caller)
    const verdict = yield* Quota.shouldRun(caller)
    const { should_run, reason, quota, next_command } = verdict
    const given = yield* todoOfTurn(caller)
    const id = given ?? (should_run ? verdict.selected_todo?.todo_id : undefined)
    const todo = id === undefined ? undefined : yield* Todos.get(caller, id)
    const check = todo?.validation_command ?? goal.validation_command
    const { question } = verdict.interaction_contract.user_channel
    const order = todo ? `Work on ${todo.todo_id}: ${todo.text}` : should_run ? `Plan: ${reason}` : `Stop. ${reason}`
    return lines(
      `Goal: ${goal.objective}`,
      order,
      todo?.context && `Context: ${todo.context}`,
      todo && planOf(goal, todo)?.rules && `The plan's rules:\n${planOf(goal, todo)?.rules}`,
      goal.instructions && `Standing instructions from the owner: ${goal.instructions}`,
      ...(todo ? [...(goal.notes ?? []), ...(todo.notes ?? [])] : []).map(
        (note) => `Note from ${note.by ? "an agent" : "the owner"}: ${note.text}`,
      ),
      todo && check && `It is done when this passes: ${check}`,
      ...(todo?.answers ?? []).map((answer) => `From the owner: ${answer}`),
      todo?.last_failure && `The last attempt failed: ${todo.last_failure.summary}`,
      !todo && should_run && "Add the todos that the goal needs with loopx_add_todo.",
      !todo && !should_run && next_command !== null && `The owner can get it moving with: ${next_command}`,
      question !== null && `Waiting for the owner's answer to ${question.todo_id}: ${question.text}`,
      `Budget: ${quota.spent_slots} of ${quota.allowed_slots} slots spent.`,
    )
  },
)

const listLimit = 100

export const listTodos = make(
  {
    name: "loopx_list_todos",
    title: "List todos",
    description: "Lists the goal's todos in running order, each with its id and state.",
    readOnly: true,
  },
  EmptyParams,
  function* (caller) {
    const todos = yield* Todos.list(caller, { limit: listLimit })
    const rows = todos.map((todo) => `${todo.todo_id} [${todo.grade ?? todo.state}] ${Text.oneLine(todo.text, 200)}`)
    return lines(...rows, todos.length === listLimit && `Only ${listLimit} are shown.`) || "The goal has no todos."
  },
)

export const addTodo = make(
  {
    name: "loopx_add_todo",
    title: "Add a todo",
    description: "Adds a piece of work that the goal needs, small enough for one sitting. It does not start the work.",
    readOnly: false,
  },
  Schema.Struct({
    text: text("What is to be done"),
    priority: maybe(Priority.annotate({ description: "P0 runs first" })),
    validation_command: maybe(text("A shell command that passes once it is done. The owner has to allow it")),
    depends_on: texts("The ids of todos that have to be finished first"),
  }),
  function* (caller, { validation_command: validationCommand, depends_on: dependsOn, ...rest }) {
    const todo = yield* Todos.add(caller, { ...rest, validationCommand, dependsOn })
    return lines(`Added ${todo.todo_id}.`, todo.proposed_command && "The owner is asked to allow its command.")
  },
)

export const completeTodo = make(
  {
    name: "loopx_complete_todo",
    title: "Complete a todo",
    description:
      "Claims that a todo is finished. loopx runs its check, and marks it done only if that passes and there is a " +
      "change or evidence to show. Inside a turn that happens when you end your reply.",
    readOnly: false,
  },
  Schema.Struct({
    todo_id: todoId,
    evidence: texts("Files or commits that show the work"),
    note: maybe(text("What you did, in a sentence")),
  }),
  function* (caller, { todo_id, ...claim }) {
    const { todo, pending } = yield* Todos.complete(caller, yield* namedTodo(caller, todo_id), claim)
    if (pending) return `Noted. End your reply now, and loopx validates ${todo.todo_id}.`
    // With no slot left the work stays done, and loopx_next says to stop.
    yield* Effect.catchTag(Quota.spendSlot(caller, { todoId: todo.todo_id }), "Refused", () => Effect.void)
    return `${todo.todo_id} is done (${todo.grade}). Call loopx_next.`
  },
)

export const blockTodo = make(
  {
    name: "loopx_block_todo",
    title: "Report a blocker",
    description:
      "Reports that you cannot finish a todo. The owner is told why. Use it instead of trying again and again.",
    readOnly: false,
  },
  Schema.Struct({ todo_id: todoId, reason: text("What is in the way, and what would remove it") }),
  function* (caller, { todo_id, reason }) {
    const todo = yield* Todos.block(caller, yield* namedTodo(caller, todo_id), reason)
    return `The owner is told what blocks ${todo.todo_id}. Stop working on it.`
  },
)

export const reportProgress = make(
  {
    name: "loopx_report_progress",
    title: "Report progress",
    description:
      "Inside a turn: says that the todo is too much for one turn, and that part of it is done. Your edits are kept, " +
      "and the next turn gets your note. End your reply after it.",
    readOnly: false,
  },
  Schema.Struct({ note: text("What is done, and what is left") }),
  function* (caller, { note }) {
    const { turns_left } = yield* Todos.progress(caller, yield* namedTodo(caller, undefined), note)
    return turns_left > 0
      ? "Noted. End your reply now, and the next turn goes on from here."
      : "This todo has had all its turns of progress. Finish it now if you can, or this counts as a failed attempt."
  },
)

export const addNote = make(
  {
    name: "loopx_note",
    title: "Leave a note",
    description: "Records a lesson that would save later turns time, such as a trap or how to run something.",
    readOnly: false,
  },
  Schema.Struct({
    text: text("The lesson"),
    todo_id: maybe(text("The todo that it is for. Left out: the whole goal")),
  }),
  function* (caller, { text: lesson, todo_id }) {
    return `Noted for ${(yield* Notes.add(caller, lesson, { todoId: todo_id })).todo_id ?? "the whole goal"}.`
  },
)

export const addEvidence = make(
  {
    name: "loopx_add_evidence",
    title: "Record evidence",
    description: "Records a finding for the owner. It completes nothing.",
    readOnly: false,
  },
  Schema.Struct({
    summary: text("What you found"),
    refs: texts("Files, commits or addresses that back it"),
    todo_id: maybe(text("The todo that it concerns")),
  }),
  function* (caller, { todo_id, ...given }) {
    return `Recorded as ${(yield* Facts.add(caller, { ...given, todoId: todo_id })).evidence_id}.`
  },
)

export const askOwner = make(
  {
    name: "loopx_ask_owner",
    title: "Ask the owner",
    description:
      "Asks the goal's owner for a decision or a permission that is not yours to give. The answer may take hours, " +
      "and the work that depends on it waits until then.",
    readOnly: false,
  },
  Schema.Struct({
    question: text("A concrete question that can be answered with yes or no"),
    todo_id: maybe(text("The todo that has to wait. Left out: this turn's todo, or else all your work")),
    allow_paths: texts("Protected paths that a yes lets the todo change"),
  }),
  function* (caller, { question, todo_id, allow_paths: allowPaths }) {
    const gate = yield* Gates.open(caller, { text: question, unblocksTodoId: todo_id, allowPaths })
    return `Asked as ${gate.todo_id}. Stop working on ${gate.unblocks_todo_id ?? "the goal"} until the owner answers.`
  },
)

export const reportMonitor = make(
  {
    name: "loopx_report_monitor",
    title: "Report on a monitor",
    description:
      "Says what you saw when you were asked to look at something. If nothing changed, repeat the last result.",
    readOnly: false,
  },
  Schema.Struct({ todo_id: todoId, result: text("What you saw") }),
  function* (caller, { todo_id, result }) {
    return (yield* Monitors.report(caller, yield* namedTodo(caller, todo_id), { result })).summary
  },
)

export const refreshState = make(
  {
    name: "loopx_refresh_state",
    title: "Say where the goal stands",
    description:
      "Says that the objective is met and nothing follows, or confirms or changes your vision if you have one.",
    readOnly: false,
  },
  Schema.Struct({
    no_followup: maybe(Schema.Boolean.annotate({ description: "The objective is met, and nothing follows" })),
    unchanged_reason: maybe(text("Why your vision stands as it is")),
    vision_summary: maybe(text("Your vision, if it changes")),
  }),
  function* (caller, { no_followup: noFollowup, unchanged_reason: unchangedReason, vision_summary }) {
    yield* Visions.refresh(caller, { noFollowup, unchangedReason, patch: { vision_summary } })
    return "Recorded."
  },
)
