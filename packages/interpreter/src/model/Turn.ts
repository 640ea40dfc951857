/** One bounded run of an agent, and the lease under which it runs. */
import { Schema } from "effect"
import { Review, assuranceFields } from "./Assurance.ts"
import { CheckResult } from "./CheckResult.ts"
import { Citation, Grade, Instant, Usage, flag, list, text } from "./Fields.ts"
import { HostCause } from "./Trouble.ts"
import { FileNote } from "./FileNote.ts"

export const DiffSize = Schema.Struct({ files: Schema.Int, insertions: Schema.Int, deletions: Schema.Int })
export type DiffSize = typeof DiffSize.Type

export const sizeOf = (files: ReadonlyArray<Omit<DiffSize, "files">>): DiffSize => ({
  files: files.length,
  insertions: files.reduce((sum, file) => sum + file.insertions, 0),
  deletions: files.reduce((sum, file) => sum + file.deletions, 0),
})

/** `merge` lands a reviewed change and calls no agent. */
export const TurnKind = Schema.Literals(["deliver", "plan", "observe", "merge"])
export type TurnKind = typeof TurnKind.Type

/** How the agent's part of a turn ended. With `check_red` and `already_green` it never began. */
export const Ending = Schema.Literals([
  "completed",
  "failed",
  "looped",
  "auth_failed",
  "unavailable",
  "timed_out",
  "over_budget",
  "interrupted",
  "abandoned",
  "check_red",
  "already_green",
])
export type Ending = typeof Ending.Type

/** What the turn came to. Only `failed` counts as an attempt. */
export const Outcome = Schema.Literals([
  "delivered",
  "in_review",
  "conflict",
  "planned",
  "observed",
  "unchanged",
  "progressed",
  "failed",
  "blocked",
  "asked",
  "released",
  "abandoned",
])
export type Outcome = typeof Outcome.Type

/** How far a turn moved the goal's outcome. */
export const DeliveryOutcome = Schema.Literals([
  "surface_only",
  "outcome_gap",
  "outcome_progress",
  "primary_goal_outcome",
])
export type DeliveryOutcome = typeof DeliveryOutcome.Type

export const isSurface = (outcome: DeliveryOutcome | undefined): boolean =>
  outcome === "surface_only" || outcome === "outcome_gap"

/** A time that the guard stepped in during a turn: its `finding` is for people, its `reason` was for the model. */
export const Intervention = Schema.Struct({
  kind: Schema.Literals(["steer", "block", "abort"]),
  finding: Schema.String,
  reason: Schema.String,
})
export type Intervention = typeof Intervention.Type

/** One attempt by one agent. It has an `outcome` once it is settled. */
export const Turn = Schema.Struct({
  turn_id: Schema.String,
  /** Rises with every turn of the goal. It is the lease's fencing token. */
  number: Schema.Int,
  agent_id: Schema.String,
  kind: TurnKind,
  todo_id: text,
  /** What it is about, in one line. */
  title: text,
  /** The key under which its edits are kept. Attempts that build on each other share it. */
  work: text,
  /** The quota's effective action. */
  action: Schema.String,
  obligation_id: text,
  host: text,
  /** Set where a later attempt was given another model. */
  model: text,
  mode: Schema.optional(Schema.Literals(["branch", "worktree", "in_place"])),
  started_at: Instant,
  /** The turn claimed its todo, and gives it back if it comes to nothing. */
  took_claim: flag,
  /** The rules that let it begin and that judged it. */
  rules: Schema.Array(Citation),

  /** The kinds of event that the agent wrote during the turn. */
  writebacks: list,
  claim: Schema.optional(Schema.Struct({ evidence: Schema.Array(Schema.String), note: text, no_followup: flag })),
  blocker: text,
  /** What the agent said when it ended with part of the work done. */
  progress: text,
  /** Its todo's words changed after the agent had been given them. */
  reworded: flag,
  /** Where the plan that it wrote is kept. */
  draft_path: text,
  /** The owner has answered a question of this turn, and the agent has claimed nothing since. */
  answered: flag,
  delivery_outcome: Schema.optional(DeliveryOutcome),

  /** Left out while the turn is live. */
  outcome: Schema.optional(Outcome),
  ending: Schema.optional(Ending),
  /** Why its host failed, where that was not the agent's doing. */
  cause: Schema.optional(HostCause),
  settled_at: Schema.optional(Instant),
  summary: text,
  /** The end of what the agent said and printed. */
  output: text,
  grade: Schema.optional(Grade),
  ...assuranceFields,
  /** Left out where no reviewer was asked. */
  review: Schema.optional(Review),
  /** `no_writeback`, `edited_tests`, `no_change`, `protected_paths` or `repeated_failure`. */
  flags: list,
  usage: Schema.optional(Usage),
  spent: flag,
  checks: Schema.optional(Schema.Array(CheckResult)),
  diff: Schema.optional(DiffSize),
  /** What loopx took from the folder or committed for the first time, and what the turn did to the owner's things. */
  file_notes: Schema.optional(Schema.Array(FileNote)),
  edited_tests: list,
  commit: text,
  interventions: Schema.optional(Schema.Array(Intervention)),
  evidence_id: text,
  rolled_back: flag,
})
export type Turn = typeof Turn.Type

export const Holder = Schema.Struct({ machine: Schema.String, pid: Schema.Int })
export type Holder = typeof Holder.Type

/** Kept beside the journal, because it changes every few seconds and says nothing once its turn has settled. */
export const Lease = Schema.Struct({
  turn_id: Schema.String,
  agent_id: Schema.String,
  kind: TurnKind,
  todo_id: text,
  expires_at: Instant,
  /** The process that renews it. When that is known to be dead, nobody waits for the lease to run out. */
  holder: Schema.optional(Holder),
  /** The checkout that the turn has to itself. */
  workspace: text,
  /** The owner has asked for the turn to end. */
  stopped: flag,
  writebacks: list,
  /** While a reviewer is at work: a digest of its key, and its verdict so far. */
  review: Schema.optional(Schema.Struct({ key: Schema.String, ...Review.fields })),
  usage: Usage,
})
export type Lease = typeof Lease.Type

/** The first line of the commit that takes a turn back. */
export const rollbackSubject = ({ turn_id }: Turn): string => `Roll back ${turn_id}`
