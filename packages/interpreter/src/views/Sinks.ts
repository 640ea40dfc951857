/** Copies of a goal that live outside the store, such as a file, a board or a chat, and how far each has got. */
import { Effect, Option, Schema } from "effect"
import type { LoopxError } from "@loopx/core"
import { Freshness, check, freshnessOf } from "../facts/Freshness.ts"
import { find } from "../facts/Lookup.ts"
import { type Facts, type Types, machine } from "../machines/ProjectionMachine.ts"
import { enforce } from "../machines/Rules.ts"
import { digest } from "../model/Digest.ts"
import type { Event } from "../model/Event.ts"
import { amend, inspect } from "../services/Transactions.ts"
import type { Steps } from "../store/Rows.ts"
import { DryRun, Store } from "../store/Store.ts"
import type { Caller } from "../store/Transaction.ts"
import type { View } from "../store/View.ts"

/** What a sink is given to write. */
export interface Update {
  readonly goal_id: string
  /** The event that the sink has reached once this update is written. */
  readonly seq: number
  /** The sink is new or has diverged: it should start over from the current state. `events` is then empty. */
  readonly rebuild: boolean
  /** What happened since the last update, oldest first. Events are private: pass their text through `publicText`. */
  readonly events: ReadonlyArray<Event>
}

/** A place that keeps a copy of a goal, such as a file or a board. */
export interface Sink<E = never, R = never> {
  /** Names its cursor. Two sinks of one name share it. */
  readonly name: string
  /** The cursor moves only after this succeeds, so an update can come twice and is never skipped. */
  readonly write: (update: Update) => Effect.Effect<void, E, R>
  /** Asked when the cursor is current. False means that somebody changed or removed the copy, which is then rebuilt. */
  readonly intact?: Effect.Effect<boolean, E, R> | undefined
}

/** How far a sink has caught up with its goal. */
export const SinkState = Schema.Struct({
  ...Freshness.fields,
  sink: Schema.String,
  /** The last event that the sink has, and the last that the goal has. */
  cursor: Schema.NullOr(Schema.Int),
  seq: Schema.Int,
})
export type SinkState = typeof SinkState.Type

/** `event` tells this history from another of the same length, as after a restore. */
const Cursor = Schema.Struct({ seq: Schema.Int, event: Schema.String })
type Cursor = typeof Cursor.Type

const decodeCursor = Schema.decodeUnknownOption(Schema.fromJsonString(Cursor))
const markOf = (sink: string): string => `sink/${sink}`
const eventsPerUpdate = 200

const cursorAt = Effect.fnUntraced(function* (view: View, seq: number): Steps<Cursor> {
  const [event] = yield* view.events({ after: seq - 1, limit: 1 })
  return { seq, event: digest(event?.seq, event?.at, event?.kind, event?.summary) }
})

const positionOf = Effect.fnUntraced(function* (
  view: View,
  sink: string,
): Steps<{ readonly copy: Facts["copy"]; readonly cursor: number | null }> {
  const saved = Option.getOrUndefined(decodeCursor(yield* view.mark(markOf(sink))))
  if (saved === undefined) return { copy: "missing", cursor: null }
  if ((yield* cursorAt(view, saved.seq)).event !== saved.event) return { copy: "diverged", cursor: saved.seq }
  return { copy: saved.seq < view.seq ? "behind" : "current", cursor: saved.seq }
})

const survey = Effect.fnUntraced(function* <E, R>(
  goalId: string,
  { name, intact = Effect.succeed(true) }: Pick<Sink<E, R>, "name" | "intact">,
  from?: Types["state"],
): Effect.fn.Return<
  { readonly state: SinkState; readonly rebuild: boolean; readonly behind: boolean },
  E | LoopxError,
  R | Store
> {
  const { copy, cursor, seq } = yield* inspect({ goalId }, function* (view) {
    return { ...(yield* positionOf(view, name)), seq: view.seq }
  })
  const altered = copy === "current" && !(yield* intact)
  const checked = yield* check({ copy: altered ? "diverged" : copy, flaw: "none" }, from)
  const state = { ...freshnessOf(checked), sink: name, cursor, seq }
  const { decision } = checked.interpretation
  return { state, rebuild: decision === "rebuild", behind: decision === "catch_up" }
})

/** Whether a sink is up to date. It changes nothing. */
export const freshness = <E = never, R = never>(
  caller: Caller,
  sink: string | Sink<E, R>,
): Effect.Effect<SinkState, E | LoopxError, R | Store> =>
  Effect.map(survey<E, R>(caller.goalId, typeof sink === "string" ? { name: sink } : sink), ({ state }) => state)

/** Writes to a sink until it has every event that the goal had when this began. */
export const sync = Effect.fnUntraced(function* <E, R>(
  { goalId }: Caller,
  sink: Sink<E, R>,
): Effect.fn.Return<SinkState, E | LoopxError, R | Store> {
  let { state, rebuild, behind } = yield* survey(goalId, sink)
  const target = state.seq
  while (rebuild || (behind && (state.cursor ?? 0) < target)) {
    const repair = yield* enforce(machine, state.state, { _tag: "Repair" }, sink.name)
    const after = rebuild ? undefined : (state.cursor ?? 0)
    const { events, next } = yield* inspect({ goalId }, function* (view) {
      const events = after === undefined ? [] : yield* view.events({ after, limit: eventsPerUpdate })
      return { events, next: yield* cursorAt(view, events.at(-1)?.seq ?? view.seq) }
    })
    yield* sink.write({ goal_id: goalId, seq: next.seq, rebuild, events })
    yield* amend({ goalId }, function* (tx) {
      yield* tx.putMark(markOf(sink.name), JSON.stringify(next))
    })
    // In a dry run the cursor never moves.
    if (yield* DryRun) break
    ;({ state, behind } = yield* survey<never, never>(goalId, { name: sink.name }, repair.state))
    rebuild = false
  }
  return state
})

/** Keeps a sink up to date until it is interrupted or the sink fails. */
export const follow = <E, R>(caller: Caller, sink: Sink<E, R>): Effect.Effect<never, E | LoopxError, R | Store> =>
  sync(caller, sink).pipe(
    Effect.flatMap(({ cursor }) => Store.use((store) => store.changed(caller.goalId, cursor ?? 0))),
    Effect.forever,
  )

/** Runs a request that somebody made from a view as of event `seq`, unless the todo has changed since they saw it. */
export const act = Effect.fnUntraced(function* <A, E, R>(
  caller: Caller,
  seen: { readonly seq: number; readonly todoId: string },
  request: Effect.Effect<A, E, R>,
): Effect.fn.Return<A, E | LoopxError, R | Store> {
  const allowed = yield* inspect(caller, function* (view) {
    const { todo_id } = yield* find(view, seen.todoId)
    const [last] = yield* view.history(todo_id, { limit: 1 })
    const copy = seen.seq > view.seq ? "diverged" : (last?.seq ?? 0) > seen.seq ? "behind" : "current"
    return yield* enforce(machine, (yield* check({ copy, flaw: "none" })).state, { _tag: "Act" }, todo_id)
  })
  // Asked first, since a refusal could not take the write back.
  yield* enforce(machine, allowed.state, { _tag: "Written" }, seen.todoId)
  return yield* request
})
