/** A verdict into a hint at when to ask again. */
import { Effect, Schema } from "effect"
import { Fault } from "@loopx/core"
import { interpret } from "../machines/Rules.ts"
import { Action, type Awaiting, cadences, machine, unchangedLimit } from "../machines/SchedulerMachine.ts"
import type { SchedulerAck } from "../model/Agent.ts"
import { digest } from "../model/Digest.ts"
import { type Citation, iso } from "../model/Fields.ts"

/** When a scheduler should ask again. */
export interface Hint {
  readonly action: Action
  readonly cadence_class: string
  /** Null when polling should stop. */
  readonly interval_minutes: number | null
  readonly rrule: string | null
  /** Changes whenever the situation does. The cadence then starts over. */
  readonly reset_token: string
  readonly progression_index: number
  readonly unchanged_polls: number
  /** Set once the unchanged limit is reached. */
  readonly unchanged_limit: "final_check" | "stop_or_keep_alive" | null
  /** When time alone will change the verdict. */
  readonly wake_at: string | null
}

export interface Situation {
  readonly mustAttempt: boolean
  readonly userNeeded: boolean
  readonly awaiting: Awaiting
  /** Whatever should reset the cadence when it changes. */
  readonly identity: ReadonlyArray<unknown>
  readonly now: number
  readonly wakeAt: number | undefined
}

const isAction = Schema.is(Action)

export const pace = Effect.fnUntraced(function* (
  situation: Situation,
  ack: SchedulerAck | undefined,
): Effect.fn.Return<{ readonly hint: Hint; readonly rule: Citation; readonly state: string }, Fault> {
  const { mustAttempt, userNeeded, awaiting, now, wakeAt } = situation
  const memory = { index: ack?.progression_index ?? 0, unchanged: ack?.unchanged_polls ?? 0 }
  const chosen = yield* interpret(
    machine,
    { state: "tick", memory },
    { _tag: "Tick", mustAttempt, userNeeded, awaiting },
  )
  const { decision } = chosen.interpretation
  const action = isAction(decision) ? decision : "keep_default_cadence"
  const { name, minutes } = cadences[action]
  const minutesAt = (index: number): number | undefined => minutes[Math.min(index, minutes.length - 1)]
  const reset_token = digest(action, minutes, situation.identity)

  const tokenChanged = ack?.reset_token !== reset_token
  const foundAtFinalCheck = tokenChanged && mustAttempt && memory.unchanged === unchangedLimit
  let paced = yield* interpret(machine, foundAtFinalCheck ? { state: "final_check", memory } : chosen, {
    _tag: "Pace",
    tokenChanged,
    elapsed: ack !== undefined && now - Date.parse(ack.updated_at) >= (minutesAt(memory.index) ?? Infinity) * 60_000,
  })
  paced = yield* interpret(machine, paced, { _tag: "Limit" })
  if (paced.state === "final_check") paced = yield* interpret(machine, paced, { _tag: "Limit" })

  const planned = minutesAt(paced.memory.index)
  const followsClock = wakeAt !== undefined && (awaiting === "monitor" || action === "backoff_until_state_change")
  const untilWake = followsClock ? Math.max(1, Math.ceil((wakeAt - now) / 60_000)) : Infinity
  const interval = planned === undefined ? null : Math.min(planned, untilWake)
  const hint: Hint = {
    action,
    cadence_class: name,
    interval_minutes: interval,
    rrule: interval === null ? null : `FREQ=MINUTELY;INTERVAL=${interval}`,
    reset_token,
    progression_index: Math.max(0, Math.min(paced.memory.index, minutes.length - 1)),
    unchanged_polls: paced.memory.unchanged,
    unchanged_limit: paced.state === "final_check" || paced.state === "stop_or_keep_alive" ? paced.state : null,
    wake_at: wakeAt === undefined ? null : iso(wakeAt),
  }
  return { hint, rule: chosen.interpretation, state: paced.state }
})

/** How long a hint holds if nobody writes, in milliseconds. */
export const waitOf = ({ interval_minutes, wake_at }: Hint, now: number): number =>
  Math.min((interval_minutes ?? Infinity) * 60_000, wake_at === null ? Infinity : Date.parse(wake_at) - now)

/** What to remember of a hint that was followed. The same hint again keeps its time, so that it can still widen. */
export const ackOf = (hint: Hint, previous: SchedulerAck | undefined, at: string): SchedulerAck => {
  const { reset_token, progression_index, unchanged_polls } = hint
  const same =
    previous?.reset_token === reset_token &&
    previous.progression_index === progression_index &&
    previous.unchanged_polls === unchanged_polls
  return same
    ? previous
    : { reset_token, progression_index, unchanged_polls, applied_rrule: hint.rrule ?? undefined, updated_at: at }
}
