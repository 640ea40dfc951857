/** A goal's turns and its journal, a page at a time. */
import { Schema } from "effect"
import { find } from "../facts/Lookup.ts"
import * as Check from "../model/Check.ts"
import { Event } from "../model/Event.ts"
import { Turn } from "../model/Turn.ts"
import { inspect } from "../services/Transactions.ts"
import type { Request } from "../store/Store.ts"
import type { Caller } from "../store/Transaction.ts"

/** A page of a goal's turns. */
export const Timeline = Schema.Struct({
  seq: Schema.Int,
  /** Newest first. */
  turns: Schema.Array(Turn),
  /** The `before` that gives the next page. */
  next: Schema.NullOr(Schema.Int),
})
export type Timeline = typeof Timeline.Type

/** Which page of turns to read. */
export interface TimelineOptions {
  readonly todoId?: string | undefined
  /** Only turns with a lower number. */
  readonly before?: number | undefined
  /** Default 20. */
  readonly limit?: number | undefined
}

/** A page of turns, newest first. */
export const timeline = (caller: Caller, { todoId, before, limit = 20 }: TimelineOptions = {}): Request<Timeline> =>
  inspect(caller, function* (view) {
    const only = yield* Check.given(todoId, (id) => find(view, id))
    const found = yield* view.turns({ todoId: only?.todo_id, before, limit: limit + 1 })
    const turns = found.slice(0, limit)
    return { seq: view.seq, turns, next: (found.length > limit && turns.at(-1)?.number) || null }
  })

/** A page of a goal's events. */
export const Journal = Schema.Struct({ seq: Schema.Int, events: Schema.Array(Event) })
export type Journal = typeof Journal.Type

/** The events after one, oldest first. */
export const journal = (
  caller: Caller,
  { after = 0, limit = 100 }: { readonly after?: number | undefined; readonly limit?: number | undefined } = {},
): Request<Journal> =>
  inspect(caller, function* (view) {
    return { seq: view.seq, events: yield* view.events({ after, limit }) }
  })
