/** What a caller may say about a todo, checked and turned into its fields. */
import { Effect } from "effect"
import { Text } from "@loopx/core"
import { refuseCycle, resolve } from "../facts/Condition.ts"
import { find, findAgent } from "../facts/Lookup.ts"
import * as Check from "../model/Check.ts"
import { type Citation, union } from "../model/Fields.ts"
import * as Scope from "../model/Scope.ts"
import { splitPriority } from "../model/Spelling.ts"
import type { Priority, Todo } from "../model/Todo.ts"
import type { Checks, Steps } from "../store/Rows.ts"
import type { Transaction } from "../store/Transaction.ts"
import * as Questions from "./Questions.ts"
import { save, unfinishedOf } from "./TodoRecords.ts"

/** A field that is left out stays as it is. An empty text or list clears it. */
export interface Details {
  /** A leading `[P1]` sets the priority. */
  readonly text?: string | undefined
  readonly priority?: Priority | "" | undefined
  readonly context?: string | undefined
  readonly actionKind?: string | undefined
  readonly validationCommand?: string | undefined
  readonly requiredDecisionScopes?: ReadonlyArray<string> | undefined
  readonly requiredCapabilities?: ReadonlyArray<string> | undefined
  readonly dependsOn?: ReadonlyArray<string> | undefined
  readonly excludedAgents?: ReadonlyArray<string> | undefined
  /** For a gate: whom it is addressed to. For other todos: the agent that waits for this handoff. */
  readonly blocksAgent?: string | undefined
  readonly unblocksTodoId?: string | undefined
  readonly decisionScope?: string | undefined
  readonly globalGate?: boolean | undefined
  readonly noFollowup?: boolean | undefined
}

type Fields = { -readonly [K in keyof Todo]?: Todo[K] }

/** `todoId` is left out for a todo that does not exist yet. */
export const fieldsOf = Effect.fnUntraced(function* (
  tx: Transaction,
  details: Details,
  todoId?: string,
): Checks<Fields> {
  const fields: Fields = {}
  const registered = (id: string) => Effect.map(findAgent(tx, id), (agent) => agent.agent_id)
  if (details.text !== undefined) {
    const { text, priority } = splitPriority(details.text.trim())
    fields.text = yield* Check.text(text, "todo's text")
    if (priority) fields.priority = priority
  }
  if (details.priority !== undefined) fields.priority = details.priority || undefined
  if (details.context !== undefined)
    fields.context = yield* Check.optional(details.context, "context", Check.limits.context)
  if (details.actionKind !== undefined)
    fields.action_kind = yield* Check.given(details.actionKind || undefined, Check.name)
  if (details.validationCommand !== undefined) {
    fields.validation_command = yield* Check.optional(details.validationCommand, "validation command")
    fields.baseline = undefined
  }
  if (details.requiredDecisionScopes)
    fields.required_decision_scopes = yield* Check.list(details.requiredDecisionScopes, Scope.parse)
  if (details.requiredCapabilities)
    fields.required_capabilities = yield* Check.list(details.requiredCapabilities, Check.name)
  if (details.excludedAgents)
    fields.excluded_agents = union([], yield* Effect.forEach(details.excludedAgents, registered))
  if (details.blocksAgent !== undefined)
    fields.blocks_agent = yield* Check.given(details.blocksAgent || undefined, registered)
  if (details.decisionScope !== undefined)
    fields.decision_scope = yield* Check.given(details.decisionScope || undefined, Scope.parse)
  if (details.globalGate !== undefined) fields.global_gate = details.globalGate || undefined
  if (details.noFollowup !== undefined) fields.no_followup = details.noFollowup || undefined
  if (details.unblocksTodoId !== undefined) {
    fields.unblocks_todo_id =
      details.unblocksTodoId === "" ? undefined : (yield* find(tx, details.unblocksTodoId)).todo_id
  }
  if (details.dependsOn) {
    const targets = yield* Effect.forEach(details.dependsOn, (id) => find(tx, id))
    if (todoId !== undefined) for (const target of targets) yield* refuseCycle(tx, todoId, target.todo_id)
    fields.depends_on = union(
      [],
      targets.map((target) => target.todo_id),
    )
    fields.waits_for = union([], unfinishedOf(targets))
  }
  return fields
})

/** The fields that make a new todo wait, if it is to. */
export const deferral = Effect.fnUntraced(function* (tx: Transaction, resumeWhen: string | undefined): Checks<Fields> {
  return resumeWhen === undefined ? {} : { ...(yield* resolve(tx, resumeWhen)), status: "deferred" }
})

/** Sets aside a command that an agent wrote, unless the owner has given leave for all of them. */
const withLeave = (tx: Transaction, todo: Todo): Todo => {
  const command = todo.monitor ? todo.monitor.command : todo.validation_command
  if (todo.created_by === undefined || tx.goal.allow_agent_commands || command === undefined) return todo
  const monitor = todo.monitor && { ...todo.monitor, command: undefined }
  return { ...todo, monitor, validation_command: undefined, proposed_command: command }
}

/** Notes that a todo has joined the list, and asks about a command that an agent wrote into it. */
export const enlist = Effect.fnUntraced(function* (
  tx: Transaction,
  todo: Todo,
  kind: string,
  rule?: Citation,
): Steps<Todo> {
  const keepsOpen = todo.monitor ? !todo.monitor.watch_only : todo.task_class === "advancement_task"
  const isWork = todo.status !== "suggested" && keepsOpen
  const author = tx.caller.agentId === undefined ? "owner" : "agent"
  const goal = isWork && tx.goal.planned_by === undefined ? ({ ...tx.goal, planned_by: author } as const) : undefined
  const saved = yield* save(tx, todo, { kind, summary: Text.oneLine(todo.text), goal, rule })
  if (saved.proposed_command !== undefined && saved.status !== "suggested") yield* Questions.aboutCommand(tx, saved)
  return saved
})

/** Records a new todo in the caller's name. */
export const create = (tx: Transaction, todo: Todo): ReturnType<typeof enlist> =>
  enlist(
    tx,
    withLeave(tx, { ...todo, created_by: tx.caller.agentId }),
    todo.status === "suggested" ? "todo_suggest" : "todo_add",
  )
