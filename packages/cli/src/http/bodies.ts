/** The JSON of requests, and of the results that no service has a Schema for. Fields are named as in the records. */
import * as Records from "@loopx/interpreter"
import { Schema } from "effect"

const string = Schema.String
const number = Schema.Finite
const boolean = Schema.Boolean
export const text = Schema.optionalKey(string)
const list = Schema.optionalKey(Schema.Array(string))
const amount = Schema.optionalKey(number)
const flag = Schema.optionalKey(boolean)

export const whole = (minimum: number, maximum = 2 ** 31 - 1): Schema.optionalKey<Schema.Int> =>
  Schema.optionalKey(Schema.Int.check(Schema.isBetween({ minimum, maximum })))

// Named, so that the OpenAPI document defines each once and a generated client has one type for it.
export const Goal = Records.Goal.annotate({ identifier: "Goal" })
export const Todo = Records.Todo.annotate({ identifier: "Todo" })
export const Turn = Records.Turn.annotate({ identifier: "Turn" })

/** `notices` are its `file_notes` in words, but for the routine ones. */
export const TurnInFull = Schema.Struct({ ...Records.Turn.fields, notices: Schema.optional(Schema.Array(string)) })

export const Viewer = Schema.Struct({ agent_id: Schema.NullOr(string), goal_id: Schema.NullOr(string) })

export const GoalWithAgents = Schema.Struct({ goal: Goal, agents: Schema.Array(Records.Agent) })

const cap = Schema.optionalKey(
  Schema.Union([number, string]).annotate({ description: "A number, or text as the command line takes it." }),
)

export const Settings = Schema.Struct({
  objective: text,
  validation_command: text,
  acceptance_command: text,
  protect: list,
  window_hours: amount,
  allowed_slots: cap,
  max_cost_usd: cap,
  max_tokens: cap,
  max_time_ms: cap,
  turn_timeout_ms: amount,
})

export const TodoDetails = Schema.Struct({
  text,
  priority: Schema.optionalKey(Schema.Union([Records.Priority, Schema.Literal("")])),
  context: text,
  validation_command: text,
  depends_on: list,
  required_decision_scopes: list,
})

export const TodoEdit = Schema.Struct({
  ...TodoDetails.fields,
  expected: Schema.optionalKey(
    Schema.Struct({ text, priority: text, context: text, validation_command: text, depends_on: list }),
  ),
  note: text,
  reopen: flag,
})

export const NewTodo = Schema.Struct({
  ...TodoDetails.fields,
  text: string,
  claimed_by: text,
  resume_when: text,
  request_id: text,
})

export const Destination = Schema.Union([Schema.Struct({ before: string }), Schema.Struct({ after: string })])

export const Claim = Schema.Struct({ evidence: list, note: text, no_followup: flag })
export const Completion = Schema.Struct({ todo: Todo, pending: boolean, warning: Schema.optional(Schema.String) })

export const NewGate = Schema.Struct({
  text: string,
  context: text,
  decision_scope: text,
  unblocks_todo_id: text,
  global_gate: flag,
})

export const Questions = Schema.Struct({ gates: Schema.Array(Records.Projections.Question) })
export type Questions = typeof Questions.Type

export const Stopping = Schema.Struct({ goal_id: string, turns: Schema.Array(string) })

const landed = {
  goal_id: string,
  base: string,
  branch: string,
  removed_worktrees: Schema.Array(string),
  kept_refs: Schema.Array(string),
}

export const Merged = Schema.Struct({
  ...landed,
  merged: boolean,
  commit: Schema.NullOr(string),
  base_moved: boolean,
  checks: Schema.Array(string),
  switched: boolean,
})

export const Opened = Schema.Struct({ ...landed, remote: string, url: Schema.NullOr(string), updated: boolean })

export const Decided = Schema.Struct({ gate: Todo, changed: Schema.Array(Todo) })

const RollbackAction = Schema.Literals(["revert", "withdraw", "restore", "tell"])

export const RolledBack = Schema.Struct({
  turn_id: string,
  paths: Schema.Array(string),
  commit: Schema.NullOr(string),
  successor: Schema.NullOr(Todo),
  evidence_id: string,
  action: Schema.optional(RollbackAction),
  kept: Schema.optional(string),
})

export const RollbackPreview = Schema.Union([
  Schema.Struct({ possible: Schema.Literal(true), action: RollbackAction, paths: Schema.Array(string) }),
  Schema.Struct({ possible: Schema.Literal(false), code: string, problem: string, hint: string }),
])

/** The fields that a client needs. The others are those of `loopx quota should-run`. */
export const Verdict = Schema.StructWithRest(
  Schema.Struct({
    should_run: boolean,
    state: string,
    effective_action: string,
    reason: string,
    selected_todo: Schema.NullOr(Schema.Struct({ todo_id: string, text: string })),
  }),
  [Schema.Record(string, Schema.Unknown)],
)

export const Begin = Schema.Struct({ agent_id: text, host: text, capabilities: list })

/** Without a turn, the verdict says why there is none. */
export const Begun = Schema.Struct({ verdict: Verdict, turn: Schema.NullOr(Turn), prompt: text, cwd: text })

export const Progress = Schema.Struct({
  usage: Schema.optionalKey(
    Schema.Struct({ input_tokens: amount, cache_read_tokens: amount, output_tokens: amount, cost_usd: amount }),
  ),
})
export const Renewed = Schema.Struct({
  cap_reached: Schema.NullOr(Schema.Literals(["money", "tokens", "time"])),
  expires_at: string,
})

export const Report = Schema.Struct({
  ...Progress.fields,
  ending: Schema.optionalKey(Records.Ending),
  detail: text,
  output: text,
})

export const Diagram = Schema.Struct({
  name: string,
  summary: string,
  initial: string,
  states: Schema.Array(Schema.Struct({ name: string, meaning: string })),
  edges: Schema.Array(Schema.Struct({ from: string, to: string, rules: Schema.Array(string) })),
  /** The rules that lead to a state. One without `from` applies in any. */
  rules: Schema.Array(
    Schema.Struct({ name: string, from: Schema.optional(Schema.Array(string)), to: string, because: string }),
  ),
})
export type Diagram = typeof Diagram.Type
