/** One entry of the journal. It carries the records that it changed, whole, so replay needs no rule of any release. */
import { Schema } from "effect"
import { Agent } from "./Agent.ts"
import { Evidence } from "./Evidence.ts"
import { Citation, Instant, text } from "./Fields.ts"
import { Goal } from "./Goal.ts"
import { LedgerEntry } from "./LedgerEntry.ts"
import { Todo } from "./Todo.ts"
import { Turn } from "./Turn.ts"

export const Records = Schema.Struct({
  goal: Schema.optional(Goal),
  agents: Schema.optional(Schema.Array(Agent)),
  todos: Schema.optional(Schema.Array(Todo)),
  turns: Schema.optional(Schema.Array(Turn)),
  evidence: Schema.optional(Schema.Array(Evidence)),
  ledger: Schema.optional(Schema.Array(LedgerEntry)),
})
export type Records = typeof Records.Type

/** An entry in a goal's journal. */
export const Event = Schema.Struct({
  goal_id: Schema.String,
  /** Counts from 1 within the goal, with no gaps. */
  seq: Schema.Int,
  at: Instant,
  kind: Schema.String,
  summary: Schema.String,
  /** The todo or turn that it is about. */
  subject: text,
  /** Left out for the owner. */
  agent_id: text,
  turn_id: text,
  rule: Schema.optional(Citation),
  records: Records,
})
export type Event = typeof Event.Type
