/** The shared store: a lock for each goal, the server's clock, wake-ups by NOTIFY, and patience with a lost connection. */
import * as PgClient from "@effect/sql-pg/PgClient"
import { Deferred, type Duration, Effect, Layer, Predicate, Queue, Redacted, Schedule } from "effect"
import { type SqlClient, SqlError } from "effect/sql"
import { Fault, InvalidInput } from "@loopx/core"
import { Engine, type EngineService, transaction } from "./Engine.ts"
import { tlsOf } from "./PostgresTls.ts"
import { storeFault } from "./Rows.ts"
import * as Store from "./Store.ts"

export interface Options {
  /** How long to keep trying a server that is away. Default: 10 seconds to open the store, and 5 minutes after that. */
  readonly patience?: Duration.Input | undefined
}

const channel = "loopx"

/** The server is shutting down, starting up or full, or has ended an idle transaction. */
const passingStates: ReadonlyArray<unknown> = ["57P01", "57P02", "57P03", "57P05", "53300", "25P03"]

const isPassing = (error: unknown): boolean => {
  if (!SqlError.isSqlError(error)) return false
  const { cause, message } = error.reason
  // A certificate will be no better at the next try.
  if (Predicate.hasProperty(cause, "code") && /CERT|SIGNATURE/.test(String(cause.code))) return false
  // The client words it so when the connection died between two statements.
  const foundDead = message?.includes("transaction has already ended") === true
  return error.isRetryable || foundDead || (Predicate.hasProperty(cause, "code") && passingStates.includes(cause.code))
}

const backoff = Schedule.jittered(Schedule.min([Schedule.exponential("50 millis"), Schedule.spaced("2 seconds")]))

const persistFor =
  (patience: Duration.Input, location: string): EngineService["persist"] =>
  (operation) =>
    Effect.retry(operation, {
      while: isPassing,
      schedule: Schedule.tap(Schedule.upTo(backoff, { duration: patience }), ({ attempt }) =>
        attempt === 9 ? Effect.logWarning(`Waiting for the store at ${location}.`) : Effect.void,
      ),
    })

/**
 * When the connection is lost during COMMIT, only the server knows what happened. So each transaction first inserts a
 * receipt. The next attempt's insert waits until the earlier one has ended, and conflicts exactly if it committed.
 */
const commitOnce =
  (sql: SqlClient.SqlClient, persist: EngineService["persist"], location: string) =>
  <A, E, R>(body: Effect.Effect<A, E | SqlError.SqlError, R>): Effect.Effect<A, E | SqlError.SqlError | Fault, R> =>
    Effect.suspend(() => {
      const receipt = crypto.randomUUID()
      let inDoubt: { readonly value: A } | undefined
      const attempt = Effect.gen(function* () {
        // The time-out frees the locks of a machine that vanishes mid-transaction.
        const inserted = yield* sql`WITH expired AS (DELETE FROM loopx_receipts WHERE receipt IN
            (SELECT receipt FROM loopx_receipts WHERE at < now() - interval '1 day' FOR UPDATE SKIP LOCKED))
          INSERT INTO loopx_receipts (receipt, at) VALUES (${receipt}, now()) ON CONFLICT DO NOTHING
          RETURNING set_config('idle_in_transaction_session_timeout', '30s', true)`
        if (inDoubt && inserted.length === 0) return inDoubt.value
        inDoubt = undefined
        const value = yield* body
        inDoubt = { value }
        return value
      })
      // Under a stricter default, the snapshot would be taken before the lock is.
      return persist(transaction(sql, "BEGIN ISOLATION LEVEL READ COMMITTED")(attempt)).pipe(
        Effect.mapError((cause) =>
          inDoubt === undefined
            ? cause
            : new Fault({
                code: "commit_unknown",
                problem: `The store at ${location} did not confirm a write, which may or may not have been saved.`,
                hint: "Once the store is back, look at `loopx status` before you repeat the command.",
                cause,
              }),
        ),
      )
    })

/** One connection listens for all waiters, from the first wait on. */
const watcher = Effect.fnUntraced(function* (sql: PgClient.PgClient) {
  let next = Deferred.makeUnsafe<void>()
  const wake = Effect.suspend(() => {
    const waiting = next
    next = Deferred.makeUnsafe()
    return Deferred.succeed(waiting, undefined)
  })
  const listen = Effect.gen(function* () {
    const notifications = yield* sql.listen(channel)
    // The first wake-up stands for whatever was announced while nobody listened.
    return yield* Effect.forever(Effect.andThen(wake, Queue.takeAll(notifications)))
  })
  const wanted = yield* Deferred.make<void>()
  const keepListening = Effect.repeat(Effect.exit(Effect.scoped(listen)), Schedule.spaced("1 second"))
  yield* Effect.forkScoped(Effect.andThen(Deferred.await(wanted), keepListening))
  // A connection pooler may swallow notifications, so waiters also look now and then.
  return Effect.map(Deferred.succeed(wanted, undefined), () =>
    Effect.raceFirst(Deferred.await(next), Effect.sleep("10 seconds")),
  )
})

const makeEngine = Effect.fnUntraced(function* (location: string, { patience }: Options) {
  const sql = yield* PgClient.PgClient
  yield* persistFor(patience ?? "10 seconds", location)(sql`SELECT 1`)
  const persist = persistFor(patience ?? "5 minutes", location)
  return Engine.of({
    location,
    run: sql,
    beginRead: "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY",
    persist,
    commit: commitOnce(sql, persist, location),
    lock: (goalId) =>
      Effect.asVoid(
        sql`SELECT 1 FROM pg_advisory_xact_lock(hashtextextended(${goalId}, 'loopx_goals'::regclass::int8))`,
      ),
    now: Effect.map(
      sql<{ now: number }>`SELECT floor(extract(epoch FROM clock_timestamp()) * 1000)::float8 AS now`,
      ([row]) => Number(row?.now),
    ),
    announce: Effect.asVoid(sql`SELECT 1 FROM pg_notify(${channel}, '')`),
    watch: yield* watcher(sql),
    flaws: Effect.map(
      sql<{ flaw: string }>`SELECT 'Its encoding is ' || current_setting('server_encoding') || ', not UTF8' AS flaw
        WHERE current_setting('server_encoding') NOT IN ('UTF8', 'SQL_ASCII')`,
      (rows) => rows.map((row) => row.flaw),
    ),
  })
})

/** The URL without its user, password and parameters. One that cannot be taken apart safely is never repeated. */
const locationOf = (url: string): Effect.Effect<string, InvalidInput> => {
  const parsed = URL.parse(url)
  // A bare / ? or # in a password ends the host early, and would put the rest of the password on show.
  if (parsed && /^postgres(?:ql)?:\/\/[^/?#]*(?:[/?#][^@]*)?$/i.test(url))
    return Effect.succeed(`postgres://${parsed.host || (parsed.searchParams.get("host") ?? "")}${parsed.pathname}`)
  return new InvalidInput({
    code: "invalid_database_url",
    problem: "LOOPX_DATABASE_URL is not a PostgreSQL URL.",
    hint: "Write it as postgres://USER:PASSWORD@HOST:PORT/DATABASE, and percent-encode / ? # and @ inside a part.",
  })
}

/** The store in the database that a `postgres://` URL names. The database must exist; the tables are made. */
export const layer = (
  url: Redacted.Redacted,
  options: Options = {},
): Layer.Layer<Store.Database, InvalidInput | Fault> =>
  Layer.unwrap(
    Effect.map(Effect.all([locationOf(Redacted.value(url)), tlsOf(url)]), ([location, ssl]) => {
      // A pooler in transaction mode hands each transaction another session, which knows no prepared statement.
      const client = PgClient.layer({ url, ssl, prepare: false, applicationName: "loopx", keepAlive: "10 seconds" })
      const database = Layer.provideMerge(Layer.effect(Engine, makeEngine(location, options)), client)
      const opened = Effect.mapError(Layer.build(database), (error) =>
        storeFault(location, error, "Check LOOPX_DATABASE_URL, and that the server runs and has that database."),
      )
      return Layer.provideMerge(Store.layer, Layer.effectContext(opened))
    }),
  )
