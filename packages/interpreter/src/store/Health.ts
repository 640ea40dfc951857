/** Whether the state is what a replay of the journal gives, and making it so. */
import { isDeepStrictEqual } from "node:util"
import { Effect, Option, Schema } from "effect"
import { SqlClient } from "effect/sql"
import type { Fault } from "@loopx/core"
import { Lease } from "../model/Turn.ts"
import { Engine, transaction } from "./Engine.ts"
import * as Format from "./Format.ts"
import * as Journal from "./Journal.ts"
import { type Query, type Row, type Queries, guardedAt } from "./Rows.ts"
import * as Sqlite from "./Sqlite.ts"
import { Store, commit } from "./Store.ts"
import type { Head } from "./View.ts"

/** The tables that replay fills, each with the columns that order a goal's rows. */
const stateTables = {
  goals: ["goal_id"],
  agents: ["agent_id"],
  todos: ["todo_id"],
  links: ["link", "todo_id"],
  turns: ["turn_id"],
  evidence: ["number"],
  ledger: ["at_ms", "number"],
  leases: ["turn_id"],
}

type Columns = Readonly<Record<string, unknown>>

const isLease = (json: unknown): boolean =>
  Option.isSome(Schema.decodeUnknownOption(Schema.fromJsonString(Lease))(json))

const parsed = (json: unknown): unknown =>
  Option.getOrElse(Schema.decodeUnknownOption(Schema.fromJsonString(Schema.Unknown))(json), () => json)

const comparable = (table: string, row: Columns | undefined): Columns => {
  // A lease changes without an event, so all that replay knows is that there has to be one.
  if (table === "leases") return { ...row, body: isLease(row?.body) }
  // A goal's row is read and written again by every write, which can reorder its fields.
  return table === "goals" ? { ...row, body: parsed(row?.body), counts: parsed(row?.counts) } : { ...row }
}

const agree = Effect.fnUntraced(function* (
  stores: ReadonlyArray<SqlClient.SqlClient>,
  goalId: string,
  table: string,
  keys: ReadonlyArray<string>,
): Queries<boolean> {
  const page = (sql: SqlClient.SqlClient, after: Columns | undefined): Query<ReadonlyArray<Columns>> => {
    const order = sql.literal(keys.join(", "))
    const rest = after ? sql`AND (${order}) > ${sql.in(keys.map((key) => after[key]))}` : sql``
    return sql<Columns>`SELECT * FROM ${sql(`loopx_${table}`)} WHERE goal_id = ${goalId} ${rest} ORDER BY ${order} LIMIT 500`
  }
  for (let after: Columns | undefined; ;) {
    const [ours = [], theirs = []] = yield* Effect.forEach(stores, (sql) => page(sql, after))
    if (ours.length !== theirs.length) return false
    if (ours.some((row, at) => !isDeepStrictEqual(comparable(table, row), comparable(table, theirs[at])))) return false
    after = ours.at(-1)
    if (after === undefined) return true
  }
})

/** Replays one goal's journal in `from` into the empty state of `into`. */
const rebuild = Effect.fnUntraced(function* (
  from: SqlClient.SqlClient,
  into: SqlClient.SqlClient,
  extent: Journal.Extent,
): Queries<void> {
  let head: Head | undefined
  yield* Journal.eachPage(from, extent, (events) =>
    Effect.map(Journal.replay(into, head, events), (next) => (head = next)),
  )
})

/** A state that is ahead of its journal proves that events were lost, and is the only trace of them. */
const extentOf = Effect.fnUntraced(function* (sql: SqlClient.SqlClient, goalId: string): Queries<Journal.Extent> {
  const [row] = yield* sql<{ journal: number | null; state: number | null }>`SELECT
    (SELECT MAX(seq) FROM loopx_events WHERE goal_id = ${goalId}) AS journal,
    (SELECT seq FROM loopx_goals WHERE goal_id = ${goalId}) AS state`
  const events = row?.journal ?? 0
  if ((row?.state ?? 0) > events) return yield* Journal.damaged(goalId, events + 1, "it is missing")
  return { goal_id: goalId, events }
})

/** A goal's state against its journal. */
export interface Comparison extends Journal.Extent {
  /** The parts of the state that are not what the journal gives, such as `todos`. */
  readonly differing: ReadonlyArray<string>
}

const withDatabase = <A>(
  use: (sql: SqlClient.SqlClient, engine: Engine["Service"]) => Query<A>,
): Effect.Effect<A, Fault, Store> =>
  Store.use(({ database: { sql, engine } }) => guardedAt(engine.location)(use(sql, engine)))

/** What the database itself finds wrong. */
export const flaws: Effect.Effect<ReadonlyArray<string>, Fault, Store> = withDatabase((_, engine) =>
  engine.persist(engine.flaws),
)

/** Every goal of which the journal or the state knows, readable or not. */
export const goalIds: Effect.Effect<ReadonlyArray<string>, Fault, Store> = withDatabase((sql, engine) =>
  sql<{ goal_id: string }>`SELECT goal_id FROM loopx_events UNION SELECT goal_id FROM loopx_goals ORDER BY 1`.pipe(
    engine.persist,
    Effect.map((rows) => rows.map((row) => row.goal_id)),
  ),
)

/** Replays a goal into a temporary store and compares the two. It changes nothing and holds up no writer. */
export const compare = (goalId: string): Effect.Effect<Comparison, Fault, Store> =>
  withDatabase((sql, engine) =>
    Effect.gen(function* () {
      const scratch = yield* SqlClient.SqlClient
      const extent = yield* extentOf(sql, goalId)
      yield* transaction(scratch)(rebuild(sql, scratch, extent))
      const differing: Array<string> = []
      for (const [table, keys] of Object.entries(stateTables)) {
        if (!(yield* agree([sql, scratch], goalId, table, keys))) differing.push(table)
      }
      return { ...extent, differing }
    }).pipe(transaction(sql, engine.beginRead), Effect.provide(Sqlite.layerTemporary, { local: true }), engine.persist),
  )

/** Rebuilds a goal's state from its journal in one transaction. Running turns keep their leases. */
export const repair = (goalId: string): Effect.Effect<void, Fault, Store> =>
  withDatabase((sql, engine) =>
    commit(
      engine,
      Effect.gen(function* () {
        yield* engine.lock(goalId)
        yield* Format.recheck(sql, engine.location)
        const extent = yield* extentOf(sql, goalId)
        const leases = yield* sql<
          Row & { turn_id: string }
        >`SELECT turn_id, body FROM loopx_leases WHERE goal_id = ${goalId}`
        for (const table of Object.keys(stateTables))
          yield* sql`DELETE FROM ${sql(`loopx_${table}`)} WHERE goal_id = ${goalId}`
        yield* rebuild(sql, sql, extent)
        for (const { turn_id, body } of leases.filter((lease) => isLease(lease.body))) {
          yield* sql`UPDATE loopx_leases SET body = ${body} WHERE goal_id = ${goalId} AND turn_id = ${turn_id}`
        }
      }),
    ),
  )
