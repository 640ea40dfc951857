/** When to ask again. A hint is never permission to run, and following one costs nothing. */
import { Schema } from "effect"
import { Machine } from "@loopx/core"
import { Next } from "./Next.ts"
import { yes } from "./Rules.ts"

/** What a scheduler should do until it asks again. */
export const Action = Schema.Literals([
  "run_now",
  "backoff_waiting_for_user",
  "backoff_until_reassigned",
  "backoff_until_material_transition",
  "backoff_until_fresh_evidence",
  "backoff_until_state_change",
  "stop_until_explicit_resume",
  "keep_default_cadence",
])
export type Action = typeof Action.Type

/** Each action's class, and the minutes between polls as they stay unchanged. */
export const cadences: Record<Action, { readonly name: string; readonly minutes: ReadonlyArray<number> }> = {
  run_now: { name: "active_work", minutes: [3] },
  backoff_waiting_for_user: { name: "human_gate", minutes: [30, 60, 120] },
  backoff_until_reassigned: { name: "agent_scope_wait", minutes: [10, 20, 30, 60] },
  backoff_until_material_transition: { name: "monitor_wait", minutes: [15, 30, 60] },
  backoff_until_fresh_evidence: { name: "unchanged_noop", minutes: [60, 120, 240] },
  backoff_until_state_change: { name: "quiet_wait", minutes: [30, 60, 120] },
  stop_until_explicit_resume: { name: "terminal_no_followup", minutes: [] },
  keep_default_cadence: { name: "default", minutes: [3, 6, 12, 30] },
}

export const unchangedLimit = 3

/** What the verdict waits for. */
export const Awaiting = Schema.Literals(["resume", "monitor", "peer", "evidence", "loopx", "anything"])
export type Awaiting = typeof Awaiting.Type

const backoffs = ["wait_user", "wait_reassign", "wait_material", "wait_evidence", "quiet_wait"] as const
const widened = ["wider_cadence", "conservative_widen", "monitor_cadence", "evidence_cadence"] as const

/** How far the scheduler has backed off. */
export interface Progress {
  /** Into the action's `minutes`. */
  readonly index: number
  readonly unchanged: number
}

const fresh: Progress = { index: 0, unchanged: 0 }

const widen = ({ memory, input }: { memory: Progress; input: { elapsed: boolean } }): Progress =>
  input.elapsed
    ? { index: Math.min(memory.index + 1, 3), unchanged: Math.min(memory.unchanged + 1, unchangedLimit + 1) }
    : memory

/** The scheduler table. `loopx machines show scheduler` prints its rules. */
export const machine = Machine.make({
  name: "scheduler",
  summary: "Paces the polls of a heartbeat: quick while there is work, wider while nothing changes.",
  states: {
    tick: "A host asks when to wake again.",
    run_now: "Work is owed.",
    wait_user: "The owner acts next.",
    wait_reassign: "Another agent acts next.",
    wait_material: "A monitor's target acts next.",
    wait_evidence: "Fresh evidence is needed.",
    quiet_wait: "Nothing in particular is awaited.",
    terminal_stop: "The goal is closed or paused.",
    default_cadence: "loopx itself acts next.",
    reset_to_initial: "Something changed, so the cadence starts over.",
    active_cadence: "Polling at the first interval.",
    wider_cadence: "Polling less and less often.",
    conservative_widen: "Polling less often, in small steps.",
    monitor_cadence: "Polling as the monitors need.",
    evidence_cadence: "Polling rarely.",
    final_check: "The unchanged limit is reached: one more look.",
    stop_or_keep_alive: "Still unchanged. A local loop may stop, and a timer stays at the widest interval.",
  },
  initial: { state: "tick", memory: fresh },
  input: Schema.TaggedUnion({
    Tick: { mustAttempt: yes, userNeeded: yes, awaiting: Awaiting },
    /** `elapsed`: the acknowledged interval has passed. */
    Pace: { tokenChanged: yes, elapsed: yes },
    Limit: {},
  }),
  decision: Schema.Literals([...Action.literals, "reset", "pace", "final_check", "stop_or_keep_alive"]),
  effect: Next,
  rules: (rule) => [
    rule("stopped", {
      on: "Tick",
      when: ({ input }) => input.awaiting === "resume",
      to: "terminal_stop",
      decision: "stop_until_explicit_resume",
      because: "The goal is closed or paused.",
    }),
    rule("attempt-owed", {
      on: "Tick",
      when: ({ input }) => input.mustAttempt,
      to: "run_now",
      decision: "run_now",
      because: "There is work to attempt.",
    }),
    rule("loopx-is-next", {
      on: "Tick",
      when: ({ input }) => input.awaiting === "loopx",
      to: "default_cadence",
      decision: "keep_default_cadence",
      because: "A turn or a check of loopx's own comes first.",
    }),
    rule("user-is-next", {
      on: "Tick",
      when: ({ input }) => input.userNeeded,
      to: "wait_user",
      decision: "backoff_waiting_for_user",
      because: "The owner has something to answer.",
    }),
    rule("monitor-is-next", {
      on: "Tick",
      when: ({ input }) => input.awaiting === "monitor",
      to: "wait_material",
      decision: "backoff_until_material_transition",
      because: "Only monitors are left.",
    }),
    rule("peer-is-next", {
      on: "Tick",
      when: ({ input }) => input.awaiting === "peer",
      to: "wait_reassign",
      decision: "backoff_until_reassigned",
      because: "The work that is left is not for this agent.",
    }),
    rule("evidence-is-next", {
      on: "Tick",
      when: ({ input }) => input.awaiting === "evidence",
      to: "wait_evidence",
      decision: "backoff_until_fresh_evidence",
      because: "Nothing moves without a new fact.",
    }),
    rule("nothing-is-next", {
      on: "Tick",
      to: "quiet_wait",
      decision: "backoff_until_state_change",
      because: "Nothing in particular is awaited.",
    }),
    rule("changed-at-final-check", {
      from: "final_check",
      on: "Pace",
      when: ({ input }) => input.tokenChanged,
      to: "run_now",
      decision: "reset",
      because: "The last look found a change.",
      update: () => fresh,
    }),
    rule("token-changed", {
      from: ["tick", "run_now", "default_cadence", ...backoffs],
      on: "Pace",
      when: ({ input }) => input.tokenChanged,
      to: "reset_to_initial",
      decision: "reset",
      because: "The situation differs from the one that was acknowledged.",
      update: () => fresh,
    }),
    rule("stay-active", {
      from: ["run_now", "reset_to_initial"],
      on: ["Pace", "Limit"],
      to: "active_cadence",
      decision: "pace",
      because: "The first interval applies.",
      update: () => fresh,
    }),
    rule("keep-default", {
      from: "default_cadence",
      on: "Pace",
      to: "tick",
      decision: "pace",
      because: "The default cadence has no unchanged limit.",
      update: (situation) => ({ ...widen(situation), unchanged: 0 }),
    }),
    rule("widen", {
      from: ["wait_user", "quiet_wait"],
      on: "Pace",
      to: "wider_cadence",
      decision: "pace",
      because: "Each unchanged interval doubles the next.",
      update: widen,
    }),
    rule("widen-slowly", {
      from: "wait_reassign",
      on: "Pace",
      to: "conservative_widen",
      decision: "pace",
      because: "A peer may finish at any time.",
      update: widen,
    }),
    rule("follow-monitors", {
      from: "wait_material",
      on: "Pace",
      to: "monitor_cadence",
      decision: "pace",
      because: "The interval widens, but never past a monitor's due time.",
      update: widen,
    }),
    rule("await-evidence", {
      from: "wait_evidence",
      on: "Pace",
      to: "evidence_cadence",
      decision: "pace",
      because: "New facts are rare.",
      update: widen,
    }),
    rule("unchanged-limit", {
      from: widened,
      on: "Limit",
      when: ({ memory }) => memory.unchanged >= unchangedLimit,
      to: "final_check",
      decision: "final_check",
      because: `${unchangedLimit} polls in a row changed nothing.`,
    }),
    rule("still-unchanged", {
      from: "final_check",
      on: "Limit",
      when: ({ memory }) => memory.unchanged > unchangedLimit,
      to: "stop_or_keep_alive",
      decision: "stop_or_keep_alive",
      because: "The last look found nothing either.",
    }),
  ],
  otherwise: { decision: "pace", because: "The cadence stays." },
  invariants: [
    {
      name: "Work is never backed off",
      holds: ({ interpretation: { decision, input } }) =>
        input._tag !== "Tick" || !input.mustAttempt || !decision.startsWith("backoff"),
    },
    {
      name: "The cadence widens only once its interval has passed",
      holds: ({ memory, interpretation: { input } }, before) =>
        memory.index <= before.memory.index || (input._tag === "Pace" && input.elapsed && !input.tokenChanged),
    },
  ],
})
