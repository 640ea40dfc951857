/**
 * The journal and the indexed state, behind consistent reads and all-or-nothing writes, one goal at a time.
 * One implementation serves every database; `Engine` holds what differs.
 */
import { Context, Data, Deferred, Effect, Layer } from "effect"
import { SqlClient, SqlError } from "effect/sql"
import { Fault, InvalidInput } from "@loopx/core"
import { Goal } from "../records/Goal.ts"
import { Engine } from "./Engine.ts"
import { type Query, bodies, decoder, storeFault } from "./Rows.ts"
import * as Transaction from "./Transaction.ts"
import * as View from "./View.ts"

/** The version of the stored format that this release writes. */
export const formatVersion = 1

/** When true, every write runs in full and is then rolled back. */
export const DryRun: Context.Reference<boolean> = Context.Reference("@loopx/interpreter/DryRun", {
  defaultValue: () => false,
})

type Stored<A, E, R> = Effect.Effect<A, Exclude<E, SqlError.SqlError> | InvalidInput | Fault, R>

export interface StoreService {
  /** Where the data is, fit to show. */
  readonly location: string
  readonly goals: Effect.Effect<ReadonlyArray<Goal>, Fault>
  /** `body` sees the goal as of one event, and may run more than once. */
  readonly read: <A, E, R>(goalId: string, body: (view: View.View) => Effect.Effect<A, E, R>) => Stored<A, E, R>
  /** One durable transaction under the goal's lock. If `body` fails, nothing is written. `initial` starts a goal. */
  readonly write: <A, E, R>(
    caller: Transaction.Caller,
    body: (tx: Transaction.Transaction) => Effect.Effect<A, E, R>,
    initial?: (now: number) => Goal,
  ) => Stored<A, E, R>
  /** Ends once the goal has an event after `seq`, whichever process wrote it. */
  readonly changed: (goalId: string, seq: number) => Effect.Effect<void, Fault>
}

export class Store extends Context.Service<Store, StoreService>()("@loopx/interpreter/Store") {}

class RolledBack extends Data.TaggedError("RolledBack") {}

const decodeGoal = decoder(Goal)
const goalRows = bodies(Goal)

const unknownGoal = (goalId: string): InvalidInput =>
  new InvalidInput({
    code: "unknown_goal",
    problem: `There is no goal "${goalId}".`,
    hint: "Run `loopx status` to see the goals, or `loopx connect --objective TEXT` to start one.",
  })

const ensureFormat = Effect.fnUntraced(function* (sql: SqlClient.SqlClient, location: string) {
  const version = yield* sql<{ id: number | null }>`SELECT MAX(migration_id) AS id FROM loopx_migrations`.pipe(
    Effect.map(([row]) => row?.id ?? 0),
    // A new store has no such table. Any other failure comes back when migrating.
    Effect.orElseSucceed(() => 0),
  )
  if (version > formatVersion) {
    return yield* new Fault({
      code: "store_too_new",
      problem: `The store at ${location} has format ${version}, and this loopx reads up to ${formatVersion}.`,
      hint: "Upgrade loopx. The store was left as it is.",
    })
  }
  if (version === formatVersion) return
  const { migrate } = yield* Effect.promise(() => import("./Migrations.ts"))
  yield* Effect.mapError(migrate, (error) => storeFault(location, error))
})

const make = Effect.gen(function* () {
  const sql = yield* SqlClient.SqlClient
  const engine = yield* Engine
  yield* ensureFormat(sql, engine.location)
  let localWrite = Deferred.makeUnsafe<void>()

  const guarded = <A, E, R>(
    operation: Effect.Effect<A, E | SqlError.SqlError, R>,
  ): Effect.Effect<A, Exclude<E, SqlError.SqlError> | Fault, R> =>
    operation.pipe(
      // A failed COMMIT arrives as a defect.
      Effect.catchDefect((defect) => (SqlError.isSqlError(defect) ? Effect.fail(defect) : Effect.die(defect))),
      engine.persist,
      Effect.catchIf(SqlError.isSqlError, (error) => Effect.fail(storeFault(engine.location, error))),
      Effect.withTracerEnabled(false),
    )

  const loadHead = Effect.fnUntraced(function* (goalId: string) {
    const [row] = yield* sql<{ seq: number; counts: string; body: string }>`SELECT seq, counts, body FROM loopx_goals
      WHERE goal_id = ${goalId}`
    if (row === undefined) return undefined
    return { goal: yield* decodeGoal(row.body), seq: row.seq, counts: { ...(yield* View.decodeCounts(row.counts)) } }
  })

  const seqOf = (goalId: string): Query<number> =>
    Effect.map(sql<{ seq: number }>`SELECT seq FROM loopx_goals WHERE goal_id = ${goalId}`, ([row]) => row?.seq ?? 0)

  const write: StoreService["write"] = (caller, body, initial) =>
    Effect.gen(function* () {
      const dryRun = yield* DryRun
      const transact = Effect.gen(function* () {
        yield* engine.lock(caller.goalId)
        const now = yield* engine.now
        const head = (yield* loadHead(caller.goalId)) ?? (initial && { goal: initial(now), seq: 0, counts: {} })
        if (head === undefined) return yield* unknownGoal(caller.goalId)
        const before = head.seq
        const value = yield* body(Transaction.make(sql, head, now, caller))
        if (head.seq === before) return { value, wrote: false }
        yield* sql`INSERT INTO loopx_goals (goal_id, seq, counts, body)
          VALUES (${caller.goalId}, ${head.seq}, ${JSON.stringify(head.counts)}, ${JSON.stringify(head.goal)})
          ON CONFLICT (goal_id) DO UPDATE SET seq = excluded.seq, counts = excluded.counts, body = excluded.body`
        yield* engine.announce(caller.goalId)
        return { value, wrote: true }
      })
      if (dryRun) {
        const preview = yield* Deferred.make<Effect.Success<typeof transact>>()
        yield* sql
          .withTransaction(
            Effect.flatMap(transact, (result) => Effect.andThen(Deferred.succeed(preview, result), new RolledBack())),
          )
          .pipe(
            Effect.catchIf(
              (error) => error instanceof RolledBack,
              () => Effect.void,
            ),
          )
        return (yield* Deferred.await(preview)).value
      }
      const { value, wrote } = yield* sql.withTransaction(transact)
      if (wrote) {
        const waiting = localWrite
        localWrite = Deferred.makeUnsafe()
        yield* Deferred.succeed(waiting, undefined)
      }
      return value
    }).pipe(guarded)

  // Readers take no lock: they read, and keep the result if no event came in between.
  const read: StoreService["read"] = (goalId, body) =>
    Effect.gen(function* () {
      for (let tries = 0; tries < 4; tries++) {
        const head = yield* loadHead(goalId)
        if (head === undefined) return yield* unknownGoal(goalId)
        const value = yield* body(View.make(sql, head, yield* engine.now))
        if ((yield* seqOf(goalId)) === head.seq) return value
      }
      return yield* write({ goalId }, body)
    }).pipe(guarded)

  const changed = Effect.fnUntraced(function* (goalId: string, seq: number) {
    while (true) {
      const next = localWrite
      if ((yield* guarded(seqOf(goalId))) > seq) return
      yield* Effect.raceFirst(Deferred.await(next), engine.stirred)
    }
  })

  const goals = guarded(goalRows(sql`SELECT body FROM loopx_goals ORDER BY goal_id`))
  return Store.of({ location: engine.location, goals, read, write, changed })
})

/** Opens the store, and brings an older format up to date. */
export const layer: Layer.Layer<Store, Fault, SqlClient.SqlClient | Engine> = Layer.effect(Store, make)
