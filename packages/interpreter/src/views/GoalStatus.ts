/** The JSON of `loopx status`. The reports are made of its parts. */
import { Schema } from "effect"
import { Freshness } from "../facts/Freshness.ts"
import { assuranceFields } from "../model/Assurance.ts"
import { Grade, Instant, Usage } from "../model/Fields.ts"
import { Trouble } from "../model/Trouble.ts"
import { TurnKind } from "../model/Turn.ts"

const number = Schema.Finite
const string = Schema.String
const maybe = Schema.NullOr(string)
const brief = { todo_id: string, text: string }

export const Need = Schema.Struct({
  /** `decision`: the goal waits for the owner, and no todo stands for that. `setup`: onboarding or a host needs repair. */
  kind: Schema.Literals(["question", "reminder", "decision", "setup"]),
  todo_id: maybe,
  text: string,
  command: maybe,
  /** Only where a cap has stopped the goal: when that lifts by itself, or null if it will not. */
  resumes_at: Schema.optional(Schema.NullOr(Instant)),
})
export type Need = typeof Need.Type

const Delivery = Schema.Struct({ ...brief, grade: Grade, ...assuranceFields, completed_at: Instant, turn_id: maybe })

export const Spending = Schema.Struct({
  window_hours: number,
  allowed_slots: number,
  spent_slots: number,
  reserved_slots: number,
  cost_usd: number,
  max_cost_usd: number,
  tokens: number,
  cache_read_tokens: Schema.optional(number),
  max_tokens: number,
  time_ms: number,
  max_time_ms: Schema.NullOr(number),
})

export const Counts = Schema.Struct({
  /** Todos for agents that are not finished, whatever they wait for. */
  open: number,
  ready: number,
  waiting: number,
  blocked: number,
  deferred: number,
  done: number,
  suggested: number,
  questions: number,
  reminders: number,
  monitors: number,
  turns: number,
})

export const Grades = Schema.Record(Grade, number)

/** The first that applies. */
export const Phase = Schema.Literals(["paused", "needs_you", "running", "closed", "throttled", "ready", "waiting"])
export type Phase = typeof Phase.Type

/** One goal at a glance, as `loopx status` prints it. */
export const GoalStatus = Schema.Struct({
  goal_id: string,
  objective: string,
  phase: Phase,
  /** The last event that this shows, and when it was read. */
  seq: Schema.Int,
  at: Instant,
  projection: Freshness,
  needs_you: Schema.Array(Need),
  /** The hosts' limits and failures, and the fault on which the last run stopped. Left out when there are none. */
  troubles: Schema.optional(
    Schema.Array(Schema.Struct({ ...Trouble.fields, text: string, needs_owner: Schema.Boolean })),
  ),
  running: Schema.Array(
    Schema.Struct({
      turn_id: string,
      agent_id: string,
      kind: TurnKind,
      todo_id: maybe,
      text: maybe,
      started_at: Instant,
      usage: Usage,
    }),
  ),
  /** `after` names the todo or the question that one has to wait for. */
  next: Schema.Array(Schema.Struct({ ...brief, after: maybe })),
  /** Blocked and deferred todos, deferred questions, and monitors. */
  held: Schema.Array(
    Schema.Struct({ ...brief, kind: Schema.Literals(["blocked", "deferred", "monitor"]), reason: maybe, until: maybe }),
  ),
  /** Newest first. */
  delivered: Schema.Array(Delivery),
  /** How many deliveries have concerns, and those that most need reading. Left out where none has any. */
  to_read: Schema.optional(
    Schema.Struct({ count: Schema.Int, todos: Schema.Array(Schema.Struct({ ...brief, ...assuranceFields })) }),
  ),
  counts: Counts,
  grades: Grades,
  quota: Spending,
  agents: Schema.Array(
    Schema.Struct({
      agent_id: string,
      should_run: Schema.Boolean,
      state: string,
      effective_action: string,
      rule: string,
      reason: string,
      todo_id: maybe,
      next_command: maybe,
    }),
  ),
})
export type GoalStatus = typeof GoalStatus.Type

/** Every goal at a glance. */
export const Status = Schema.Struct({ goals: Schema.Array(GoalStatus) })
export type Status = typeof Status.Type
