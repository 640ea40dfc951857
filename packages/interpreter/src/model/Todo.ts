/** A todo: the smallest thing that runs or waits. Gates and monitors are todos too. */
import { Schema } from "effect"
import { Review as Verdict, assuranceFields } from "./Assurance.ts"
import { Grade, Instant, count, flag, list, text } from "./Fields.ts"
import { Note } from "./Note.ts"
import { Draft, PlanItem } from "./PlanRecord.ts"

/** `P0` runs first. */
export const Priority = Schema.Literals(["P0", "P1", "P2", "P3", "P4"])
export type Priority = typeof Priority.Type

export const TaskClass = Schema.Literals([
  "advancement_task",
  "continuous_monitor",
  "user_gate",
  "user_action",
  "blocker",
])
export type TaskClass = typeof TaskClass.Type

/** Where a todo stands, as lists show it. */
export const Status = Schema.Literals(["suggested", "open", "blocked", "deferred", "done", "superseded"])
export type Status = typeof Status.Type

export const Monitor = Schema.Struct({
  cadence_ms: Schema.Finite,
  next_due_at: Instant,
  /** With a command loopx polls by itself. Without one an agent has to look. */
  command: text,
  target_key: text,
  expires_at: Schema.optional(Instant),
  /** Wakes nobody and does not keep the goal open. */
  watch_only: flag,
  /** The text of the todo that a change opens. */
  on_change: text,
  max_no_change_before_replan: count,
  last_checked_at: Schema.optional(Instant),
  result_hash: text,
  last_result: text,
  consecutive_no_change: count,
  /** Material changes so far. */
  generation: count,
  /** The todo that its latest change opened. */
  follow_up_todo_id: text,
})
export type Monitor = typeof Monitor.Type

/** What a gate that loopx opened is about, and so what its answer does. */
export const Topic = Schema.Literals([
  "blocked",
  "red_check",
  "command",
  "capability",
  "review",
  "replan",
  "plan",
  "opt_in",
])
export type Topic = typeof Topic.Type

/** A validated change that has not reached the goal's branch. */
const Review = Schema.Struct({ commit: Schema.String, grade: Grade, turn_id: Schema.String })

/** A piece of work, a gate or a monitor: `task_class` says which. */
export const Todo = Schema.Struct({
  todo_id: Schema.String,
  text: Schema.String,
  status: Status,
  task_class: TaskClass,
  priority: Schema.optional(Priority),
  /** Breaks ties of priority: earlier first. */
  position: Schema.Int,
  /** Takes the place of `position` once the list has been reordered. */
  order: count,
  /** The first line of a text that ran over several in its plan. */
  title: text,
  action_kind: text,
  /** Background for the agent, such as the plan's prose. */
  context: text,
  /** Identifies the item of a plan that this todo came from. */
  plan_key: text,
  plan_item: Schema.optional(PlanItem),
  /** Its acceptance criteria, which `context` holds too. */
  criteria: list,
  notes: Schema.optional(Schema.Array(Note)),
  /** The agent that wrote it. Left out for the owner and for loopx. */
  created_by: text,
  created_at: Instant,
  updated_at: Instant,
  /** Why it is blocked, deferred or superseded. */
  reason: text,
  /** The scope or capability whose refusal blocks it. */
  denied: text,
  archived: flag,

  claimed_by: text,
  claimed_at: Schema.optional(Instant),
  excluded_agents: list,
  blocks_agent: text,

  depends_on: list,
  /** The part of `depends_on` that is not finished. */
  waits_for: list,
  /** The owner set what it waits for, so its plan no longer does. */
  waits_by_hand: flag,
  resume_when: text,
  /** When the condition was met, or will be. */
  resume_ready_at: Schema.optional(Instant),
  unblocks_todo_id: text,
  predecessor_todo_id: text,
  successor_todo_ids: list,
  superseded_by: text,
  no_followup: flag,

  validation_command: text,
  /** A command that an agent wrote and the owner has not allowed yet. */
  proposed_command: text,
  required_decision_scopes: list,
  required_capabilities: list,
  /** The capability that finishing this todo gives the goal. */
  provides_capability: text,
  /** The owner's answers, for the agent's next prompt. */
  answers: list,

  /** Counts fresh starts. The attempts of one round build on each other's edits. */
  round: count,
  attempts: count,
  /** Turns of this round that ended with part of the work done. */
  progress_turns: count,
  /** How the todo's check stood before the first attempt of this round. */
  baseline: Schema.optional(Schema.Literals(["failing", "passing", "none"])),
  last_failure: Schema.optional(
    Schema.Struct({ summary: Schema.String, output: text, fingerprint: Schema.String, findings: list }),
  ),
  /** Protected paths that its attempts tried to change. On a gate: those that an approval lets its todo change. */
  wanted_paths: list,
  /** Protected paths that the owner has let this one todo change. */
  allowed_paths: list,
  parked_ref: text,
  /** A commit of the goal's base that this todo merges into the goal's branch. */
  merges: text,
  review: Schema.optional(Review),
  grade: Schema.optional(Grade),
  ...assuranceFields,
  /** What the reviewer said of the change that was delivered. */
  review_verdict: Schema.optional(Verdict.fields.verdict),
  completed_at: Schema.optional(Instant),
  /** Its delivery was taken back. */
  rolled_back: flag,
  evidence_id: text,

  decision_scope: text,
  global_gate: flag,
  topic: Schema.optional(Topic),
  /** The plan that a gate asks about. */
  draft: Schema.optional(Draft),
  /** The capability that a gate asks for. */
  capability: text,
  decision_outcome: Schema.optional(Schema.Literals(["approve", "reject", "withdrawn"])),

  monitor: Schema.optional(Monitor),
})
export type Todo = typeof Todo.Type

export const placeOf = (todo: Todo): number => todo.order ?? todo.position

export const isFinished = (todo: Todo): boolean => todo.status === "done" || todo.status === "superseded"

/** Something for the owner to do, which no agent runs. */
export const isReminder = (todo: Todo): boolean => todo.task_class === "user_action" || todo.task_class === "blocker"

/** Work that another agent waits for. */
export const isHandoff = (todo: Todo): boolean =>
  todo.task_class !== "user_gate" &&
  (todo.blocks_agent !== undefined || (todo.excluded_agents !== undefined && todo.unblocks_todo_id !== undefined))

/** The key under which a round's edits are kept. The time keeps it apart from a todo of an earlier store. */
export const workOf = (todo: Todo): string =>
  `${todo.todo_id}-${todo.round ?? 0}-${Date.parse(todo.created_at).toString(36)}`
