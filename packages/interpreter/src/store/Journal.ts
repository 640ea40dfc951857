/** Reading a goal's journal from end to end, and replaying it into the state tables. */
import { Effect, Result, Schema } from "effect"
import type { SqlClient } from "effect/sql"
import { Fault, Text } from "@loopx/core"
import { Event } from "../model/Event.ts"
import { iso, noUsage } from "../model/Fields.ts"
import type { Lease, Turn } from "../model/Turn.ts"
import type { EngineService } from "./Engine.ts"
import * as Heads from "./Heads.ts"
import type { Query, Row, Queries } from "./Rows.ts"
import { Transaction } from "./Transaction.ts"
import type { Head } from "./View.ts"

/** A goal, and how many events its journal has. */
export const Extent = Schema.Struct({ goal_id: Schema.String, events: Schema.Int })
export type Extent = typeof Extent.Type

/** Each goal's length by the journal alone, whatever has become of the state. */
export const extents = (sql: SqlClient.SqlClient): Query<ReadonlyArray<Extent>> =>
  sql<Extent>`SELECT goal_id, MAX(seq) AS events FROM loopx_events GROUP BY goal_id ORDER BY goal_id`

const isEvent = Schema.is(Event)
const decodeEvent = Schema.decodeUnknownResult(Event)

/** The event exactly as it was written, if it is the one that belongs here. Else what is wrong with it. */
export const eventIn = (json: string, goalId: string, seq: number): Event | string => {
  const event = Result.getOrUndefined(Result.try((): unknown => JSON.parse(json)))
  if (event === undefined) return "it is not JSON"
  if (!isEvent(event)) {
    const reason = Result.match(decodeEvent(event), { onFailure: (error) => error.message, onSuccess: () => "" })
    return `it is not an event (${Text.oneLine(reason, 160)})`
  }
  if (event.goal_id !== goalId || event.seq !== seq)
    return `event ${event.seq} of goal ${Text.oneLine(event.goal_id, 80)} stands in its place`
  const { goal, ledger = [] } = event.records
  if (goal ? goal.goal_id !== goalId : seq === 1) return "it does not hold its goal"
  return [event, ...ledger].some(({ at }) => Number.isNaN(Date.parse(at))) ? "it has a time that is no time" : event
}

export const damaged = (goalId: string, seq: number, reason: string): Fault =>
  new Fault({
    code: "journal_damaged",
    problem: `The journal of goal ${goalId} is damaged at event ${seq}: ${reason}.`,
    hint: "Import a backup into a new store. `loopx export` still prints the events before that one.",
  })

const pageSize = 200

/** Hands over a goal's events in order, a page at a time. It fails on reaching the first that is missing or unreadable. */
export const eachPage = Effect.fnUntraced(function* <E, R>(
  sql: SqlClient.SqlClient,
  { goal_id, events: last }: Extent,
  use: (events: ReadonlyArray<Event>) => Effect.Effect<unknown, E, R>,
  persist: EngineService["persist"] = (query) => query,
) {
  for (let first = 1; first <= last; first += pageSize) {
    const end = Math.min(first + pageSize - 1, last)
    const rows = yield* persist(sql<Row & { seq: number }>`SELECT seq, body FROM loopx_events
      WHERE goal_id = ${goal_id} AND seq >= ${first} AND seq <= ${end} ORDER BY seq`)
    const events: Array<Event> = []
    for (let seq = first; seq <= end; seq++) {
      const row = rows[seq - first]
      const event = row?.seq === seq ? eventIn(row.body, goal_id, seq) : "it is missing"
      if (typeof event === "string") return yield* Effect.andThen(use(events), damaged(goal_id, seq, event))
      events.push(event)
    }
    yield* use(events)
  }
})

/** Leases are no part of the journal. An open turn gets one that has run out, so the next run settles it as abandoned. */
const lapsedLease = ({ turn_id, agent_id, kind, todo_id }: Turn): Lease => ({
  turn_id,
  agent_id,
  kind,
  todo_id,
  expires_at: iso(0),
  usage: noUsage,
})

/** Writes the next events of one goal to its state, and gives the new head. It leaves the journal itself alone. */
export const replay = Effect.fnUntraced(function* (
  sql: SqlClient.SqlClient,
  before: Head | undefined,
  events: ReadonlyArray<Event>,
): Queries<Head | undefined> {
  const goal = events[0]?.records.goal
  const head = before ?? (goal && { goal, seq: 0, counts: {} })
  if (head === undefined) return undefined
  const goalId = head.goal.goal_id
  const tx = new Transaction(sql, head, 0, { goalId })
  for (const { seq, records } of events) {
    yield* tx.apply(records)
    head.seq = seq
    for (const turn of records.turns ?? []) {
      yield* turn.outcome
        ? tx.dropLease(turn.turn_id)
        : sql`INSERT INTO loopx_leases (goal_id, turn_id, body)
            VALUES (${goalId}, ${turn.turn_id}, ${JSON.stringify(lapsedLease(turn))}) ON CONFLICT DO NOTHING`
    }
  }
  yield* Heads.save(sql, head)
  return head
})
