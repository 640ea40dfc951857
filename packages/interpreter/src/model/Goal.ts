/** A goal: what the owner wants, the limits that they set, and where the goal as a whole stands. */
import { Schema } from "effect"
import { Review } from "./Assurance.ts"
import { Instant, count, flag, list, text } from "./Fields.ts"
import { Trouble } from "./Trouble.ts"
import { Note } from "./Note.ts"
import { PlanRecord } from "./PlanRecord.ts"

/** A goal's caps and time-outs. */
export const Limits = Schema.Struct({
  /** The share of the window's slots that the goal may use, 0 to 1. Zero pauses it. */
  compute: Schema.Finite,
  window_hours: Schema.Finite,
  slot_minutes: Schema.Finite,
  /** Overrides the number that the three above give. */
  allowed_slots: count,
  max_cost_usd: Schema.Finite,
  max_tokens: Schema.Finite,
  /** What a token that was read from the provider's cache counts for under `max_tokens`. Left out: 1. */
  cache_read_weight: count,
  max_time_ms: count,
  turn_timeout_ms: Schema.Finite,
  /** An agent that says nothing for this long, with no tool running, is ended. Left out: never. */
  silence_timeout_ms: count,
  check_timeout_ms: Schema.Finite,
  /** A change that is larger than these waits for review, where they bind. */
  review_files: Schema.Finite,
  review_lines: Schema.Finite,
})
export type Limits = typeof Limits.Type

export const defaultLimits: Limits = {
  compute: 1,
  window_hours: 24,
  slot_minutes: 1,
  max_cost_usd: 25,
  max_tokens: 50_000_000,
  turn_timeout_ms: 30 * 60_000,
  check_timeout_ms: 15 * 60_000,
  review_files: 20,
  review_lines: 800,
}

/** An answer that holds for later todos too. */
export const StandingDecision = Schema.Struct({
  scope: Schema.String,
  agent_id: text,
  approved: Schema.Boolean,
  gate_id: Schema.String,
})
export type StandingDecision = typeof StandingDecision.Type

/** The agent program that a bare `loopx run` uses. The command line reads it, and the control plane does not. */
export const HostChoice = Schema.Struct({
  name: Schema.String,
  command: text,
  model: text,
  args: list,
  full_access: flag,
  /** Left out: no sandbox. */
  sandbox: Schema.optional(Schema.Struct({ allow: list, write: list })),
})
export type HostChoice = typeof HostChoice.Type

/** An objective with its settings. */
export const Goal = Schema.Struct({
  goal_id: Schema.String,
  objective: Schema.String,
  created_at: Instant,
  limits: Limits,
  validation_command: text,
  acceptance_command: text,
  setup_command: text,
  remote: text,
  /** Left out: the owner's checkout. */
  workspace: Schema.optional(Schema.Literals(["worktree", "checkout"])),
  /** The branch that a worktree starts from, and that the work lands on. */
  base: text,
  /** Untracked files that a worktree gets from the project folder. */
  copy: list,
  /** The repository's pre-commit hook is one of the checks. */
  commit_hooks: flag,
  /** How many agents a run has side by side. */
  parallel: count,
  host: Schema.optional(HostChoice),
  fallback_host: Schema.optional(HostChoice),
  /** The plan that `loopx start` was given, from the project folder. */
  plan_file: text,
  protect: list,
  /** A todo may add tests, and may not change those that were there before it. */
  freeze_tests: flag,
  /** Paths that are tests whatever their names say. One that begins with `!` is not. */
  test_paths: list,
  /** False turns the trial runs off. */
  trials: flag,
  /** A reviewer reads each change. It is the worker's host, unless one of the next three says otherwise. */
  reviewed: flag,
  review_host: text,
  review_model: text,
  review_command: text,
  /** Paths whose changes always wait for review. */
  review_paths: list,
  /** Which of `review_files` and `review_lines` the owner set. Those bind a single agent too. */
  review_thresholds: list,
  /** Lets commands that agents write run without asking. */
  allow_agent_commands: flag,
  capabilities: list,
  denied_capabilities: list,
  /** Capabilities that an agent may set up itself, each with the command that proves it. */
  bridges: Schema.optional(Schema.Record(Schema.String, Schema.String)),
  /** Paths that count as real progress. Setting them turns the outcome floor on. */
  outcome_markers: list,
  surface_streak_threshold: count,
  must_advance: text,
  standing_decisions: Schema.optional(Schema.Array(StandingDecision)),
  /** The owner's latest answers that concern no one todo, for the agents' prompts. */
  answers: list,
  /** The owner's standing instructions, which every prompt carries. */
  instructions: text,
  notes: Schema.optional(Schema.Array(Note)),
  plans: Schema.optional(Schema.Array(PlanRecord)),
  /** A run picks up the owner's edits to the plans' files, and ticks what it delivers. */
  follow_plan: flag,
  /** An agent's plan waits for the owner's approval. */
  plan_approval: flag,
  /** The goal has no plan yet, and a planning turn is to write one under this name. */
  draft_plan: text,
  /** Failed attempts after which a todo is blocked. */
  max_attempts: count,
  /** Turns in which a todo may make progress without being finished. */
  max_progress_turns: count,
  /** The model for a todo's attempts from the one numbered `retry_model_from`. */
  retry_model: text,
  retry_model_from: count,

  paused: flag,
  /** How often the owner has stopped its runs. A run ends when this changes. */
  stops: count,
  /** The names of the hosts that the latest turn could choose from, in order of preference. */
  hosts: list,
  troubles: Schema.optional(Schema.Array(Trouble)),
  closed_at: Schema.optional(Instant),
  /** Who wrote the list of work. Only an owner's list closes the goal by being finished. */
  planned_by: Schema.optional(Schema.Literals(["owner", "agent"])),
  no_followup: flag,
  /** The acceptance command's result for the list as it stands. */
  acceptance: Schema.optional(Schema.Struct({ passed: Schema.Boolean, output: Schema.String })),
  acceptance_failures: count,
  /** What the reviewer said of the work as a whole. */
  final_review: Schema.optional(Review),
  /** How many deliveries there had been by then. */
  final_review_covers: count,
  /** The goal's check was failing before an attempt began. */
  red_check: Schema.optional(Schema.Struct({ gate_id: Schema.String, repair_todo_id: text, output: Schema.String })),
  blocked_streak: count,
  /** Turns since the last delivery in which the agent deferred or dropped the todo that it was given. */
  put_off_streak: count,
  surface_streak: count,
})
export type Goal = typeof Goal.Type

/** One that ended without a verdict does not count. */
export const hadFinalReview = ({ final_review }: Goal): boolean => (final_review?.verdict ?? "none") !== "none"
