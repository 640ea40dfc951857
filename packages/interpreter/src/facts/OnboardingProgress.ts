/** How far a goal's onboarding has got. The state is never stored: the table derives it from a few notes. */
import { Effect, Option, Schema } from "effect"
import type { Machine } from "@loopx/core"
import { Consent, type Facts, type State, Sync, type Types, machine } from "../machines/OnboardingMachine.ts"
import { enforce } from "../machines/Rules.ts"
import { Instant, flag, text } from "../model/Fields.ts"
import type { Steps } from "../store/Rows.ts"
import type { Transaction } from "../store/Transaction.ts"
import type { View } from "../store/View.ts"

/** A job that the computer's scheduler runs for a goal. */
export const Heartbeat = Schema.Struct({
  /** What the scheduler calls it. */
  name: Schema.String,
  scheduler: Schema.String,
  every_minutes: Schema.Int,
  log: Schema.String,
  installed_at: Instant,
  last_tick_at: Schema.optional(Instant),
})
export type Heartbeat = typeof Heartbeat.Type

/** These describe a computer's set-up and no part of the goal's history, so they are a mark and not in the journal. */
const Notes = Schema.Struct({
  sync: Schema.optional(Sync),
  sync_problem: text,
  consent: Schema.optional(Consent),
  schedulable: flag,
  heartbeat: Schema.optional(Heartbeat),
  ticked_by_hand: flag,
})
export type Notes = typeof Notes.Type

const decodeNotes = Schema.decodeUnknownOption(Schema.fromJsonString(Notes))

const notesOf = Effect.fnUntraced(function* (view: View): Steps<Notes> {
  return Option.getOrElse(decodeNotes(yield* view.mark("onboarding")), () => ({}))
})

export const note = Effect.fnUntraced(function* (tx: Transaction, changes: Notes): Steps<void> {
  yield* tx.putMark("onboarding", JSON.stringify({ ...(yield* notesOf(tx)), ...changes }))
})

export interface Progress {
  readonly state: State
  readonly notes: Notes
  /** The rules that led here, in order. */
  readonly trail: ReadonlyArray<Machine.Interpretation<Types>>
}

export const progressOf = Effect.fnUntraced(function* (view: View): Steps<Progress> {
  const notes = yield* notesOf(view)
  const facts: Facts = {
    connected: view.seq > 0,
    sync: notes.sync ?? "none",
    consent: notes.consent ?? "ask",
    schedulable: notes.schedulable ?? true,
    installed: notes.heartbeat !== undefined,
    heartbeatTicked: notes.heartbeat?.last_tick_at !== undefined,
    tickedByHand: notes.ticked_by_hand === true || view.count("turns") > 0,
  }
  const trail: Array<Machine.Interpretation<Types>> = []
  for (let { state } = machine.initial; ;) {
    const next = yield* enforce(machine, state, { _tag: "Advance", ...facts }, view.goal.goal_id)
    if (next.state === state) return { state, notes, trail }
    trail.push(next.interpretation)
    state = next.state
  }
})

/** Why onboarding stands where it does. */
export const reasonOf = ({ state, notes, trail }: Progress): string =>
  [trail.at(-1)?.observation, state === "repair_needed" && notes.sync_problem].filter(Boolean).join(" ")
