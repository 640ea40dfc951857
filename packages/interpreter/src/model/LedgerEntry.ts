/** One line of a goal's two meters: slots for validated work, and usage for every turn. */
import { Schema } from "effect"
import { Instant, Usage, flag, text } from "./Fields.ts"

/** Slots or usage, counted against a goal's caps. */
export const LedgerEntry = Schema.Struct({
  number: Schema.Int,
  at: Instant,
  agent_id: text,
  turn_id: text,
  /** Slots spent. A void is negative. */
  slots: Schema.Int,
  /** The validated evidence that the slots paid for. */
  evidence_id: text,
  /** For a void: when the spend that it takes back was made. */
  voids_at: Schema.optional(Instant),
  reason: text,
  usage: Schema.optional(Usage),
  /** Whether the usage bought validated work. */
  validated: flag,
})
export type LedgerEntry = typeof LedgerEntry.Type
