/** Copies of a goal that live outside the store, such as a file, a board or a chat, and how far each has got. */
import { Effect, Option, Schema } from "effect"
import type { LoopxError } from "@loopx/core"
import { digest } from "../Digest.ts"
import { consult, enforce } from "../Rules.ts"
import { type Request, amend, inspect } from "../goal/Authority.ts"
import type { Event } from "../records/Event.ts"
import type { Steps } from "../store/Rows.ts"
import { Store } from "../store/Store.ts"
import type { Caller } from "../store/Transaction.ts"
import type { View } from "../store/View.ts"
import { find } from "../todo/Changes.ts"
import { Freshness, check, freshnessOf } from "./Freshness.ts"
import { type Facts, machine } from "./ProjectionMachine.ts"

export interface Update {
  readonly goal_id: string
  /** The event that the sink has reached once this update is written. */
  readonly seq: number
  /** The sink is new or has diverged: it should start over from the current state. `events` is then empty. */
  readonly rebuild: boolean
  /** What happened since the last update, oldest first. Events are private: pass their text through `publicText`. */
  readonly events: ReadonlyArray<Event>
}

export interface Sink<E = never, R = never> {
  /** Names its cursor. Two sinks of one name share it. */
  readonly name: string
  /** The cursor moves only after this succeeds, so an update can come twice and is never skipped. */
  readonly write: (update: Update) => Effect.Effect<void, E, R>
}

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

/** Whether a sink is up to date. It changes nothing. */
export const freshness = (caller: Caller, sink: string): Request<SinkState> =>
  inspect(caller, function* (view) {
    const { copy, cursor } = yield* positionOf(view, sink)
    return { ...freshnessOf(yield* check({ copy, flaw: "none" })), sink, cursor, seq: view.seq }
  })

/** Writes to a sink until it has every event that the goal had when this began. */
export const sync = Effect.fnUntraced(function* <E, R>(
  { goalId }: Caller,
  sink: Sink<E, R>,
): Effect.fn.Return<SinkState, E | LoopxError, R | Store> {
  let from: Parameters<typeof check>[1] = "source"
  let target: number | undefined
  for (;;) {
    const { state, seq, work } = yield* inspect({ goalId }, function* (view) {
      const { copy, cursor } = yield* positionOf(view, sink.name)
      const checked = yield* check({ copy, flaw: "none" }, from)
      const state = { ...freshnessOf(checked), sink: sink.name, cursor, seq: view.seq }
      const rebuild = checked.interpretation.decision === "rebuild"
      if (checked.state === "view" || (!rebuild && (cursor ?? 0) >= (target ?? Infinity)))
        return { state, seq: view.seq }
      const events = rebuild ? [] : yield* view.events({ after: cursor ?? 0, limit: eventsPerUpdate })
      const next = yield* cursorAt(view, events.at(-1)?.seq ?? view.seq)
      return { state, seq: view.seq, work: { next, update: { goal_id: goalId, seq: next.seq, rebuild, events } } }
    })
    if (work === undefined) return state
    target ??= seq
    from = (yield* consult(machine, state.state, { _tag: "Repair" })).state
    yield* sink.write(work.update)
    yield* amend({ goalId }, function* (tx) {
      yield* tx.putMark(markOf(sink.name), JSON.stringify(work.next))
    })
  }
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
  return yield* Effect.tap(request, () => consult(machine, allowed.state, { _tag: "Written" }))
})
