/** A registered agent, with its vision and what its schedulers last acknowledged. */
import { Schema } from "effect"
import { Instant, count, flag, list, text } from "./Fields.ts"

/** The words of a vision. */
export const VisionPacket = Schema.Struct({
  vision_summary: text,
  role_scope: text,
  acceptance_summary: text,
  replan_trigger_summary: text,
  dreaming_policy: text,
  last_patch_summary: text,
  advancement_policy: Schema.optional(Schema.Literals(["as_needed", "repeat_until_closed"])),
})
export type VisionPacket = typeof VisionPacket.Type

/** What a replan found and what it does about it. */
export const PathDelta = Schema.Struct({
  outcome: Schema.Literals(["continue", "replan", "wait", "no_change", "ask_human", "stop"]),
  prior_assumption: text,
  observed_reality: text,
  reentry_condition: text,
  retained: list,
  changed: list,
  stopped: list,
  unresolved_questions: list,
  evidence_refs: list,
})
export type PathDelta = typeof PathDelta.Type

const VisionState = Schema.Literals([
  "unset",
  "draft",
  "active",
  "drift_detected",
  "dream_proposal",
  "replan_required",
  "replan_drafted",
  "patch_proposed",
  "superseded",
  "retired",
])

/** An agent's direction, and the state that it is in. */
export const Vision = Schema.Struct({
  state: VisionState,
  packet: VisionPacket,
  /** The goal's objective when the vision was last written. */
  objective: Schema.String,
  dream: text,
  path: Schema.optional(PathDelta),
  checkpoint: Schema.optional(
    Schema.Literals(["patched", "unchanged_with_reason", "retired", "missing_required", "not_required"]),
  ),
  /** The last replan chose to wait, for monitors or for the owner, so an empty frontier is no drift. */
  watching: flag,
  /** A monitor has shown no change for too long. */
  stale_monitor: text,
  /** How many todos the agent owned at its last replan. Only a longer lane calls for another. */
  reviewed_lane: count,
  turns_since_replan: count,
  stalled_turns: count,
  chained_completions: count,
})
export type Vision = typeof Vision.Type

/** The last hint that a scheduler said it follows. */
export const SchedulerAck = Schema.Struct({
  reset_token: Schema.String,
  progression_index: Schema.Int,
  unchanged_polls: Schema.Int,
  applied_rrule: text,
  updated_at: Instant,
})
export type SchedulerAck = typeof SchedulerAck.Type

/** An agent that is registered with a goal. */
export const Agent = Schema.Struct({
  agent_id: Schema.String,
  registered_at: Instant,
  /** It is one of those that the setting `parallel` adds to `main`, so a request that names no agent never means it. */
  extra: flag,
  vision: Schema.optional(Vision),
  /** Replans finished so far. It is part of the next obligation's identity. */
  replans: count,
  /** Planning turns in a row that changed nothing. */
  replan_attempts: count,
  /** By the name of the scheduler. */
  acks: Schema.optional(Schema.Record(Schema.String, SchedulerAck)),
})
export type Agent = typeof Agent.Type
