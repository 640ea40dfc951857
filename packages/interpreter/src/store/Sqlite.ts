/** The embedded store. SQLite takes its one write lock when a transaction begins, so no goal needs another. */
import { existsSync } from "node:fs"
import { DatabaseSync } from "node:sqlite"
import { SqliteClient } from "@effect/sql-sqlite-node"
import { Clock, Context, Effect, Layer } from "effect"
import { SqlClient, SqlError } from "effect/sql"
import type { Fault } from "@loopx/core"
import { Engine, type EngineService, transaction } from "./Engine.ts"
import * as Format from "./Format.ts"
import { type Sql, storeFault } from "./Rows.ts"
import * as Store from "./Store.ts"

type Opened = Layer.Layer<Store.Database, Fault>

const patienceMs = 120_000

const isLocked = (error: unknown): boolean => SqlError.isSqlError(error) && error.reason._tag === "LockTimeoutError"

const breathe = Effect.callback<boolean>((resume) => void setImmediate(() => resume(Effect.succeed(true))))

/** SQLite waits for a lock on the main thread. Short waits leave room for signals, timers and the lock's holder. */
const persist: EngineService["persist"] = (operation) =>
  Effect.catchIf(operation, isLocked, () => {
    const deadline = Date.now() + patienceMs
    const again = Effect.retry(operation, { while: (error) => isLocked(error) && Date.now() < deadline && breathe })
    return Effect.andThen(breathe, again)
  })

const texts = new WeakMap<TemplateStringsArray, string>()

/**
 * Hands a transaction's statements straight to its connection. The client compiles and traces each one anew, which takes
 * several times as long as SQLite needs to answer.
 */
const onConnection = (client: SqlClient.SqlClient): Sql => {
  // SQLite may end a transaction by itself on a failure, and only the client looks out for that.
  const failed = new WeakSet<SqlClient.TransactionConnection.Service>()
  return (strings, ...values) =>
    Effect.contextWith((context: Context.Context<never>) => {
      const open = Context.getOrUndefined(context, client.transactionService)
      if (open === undefined || failed.has(open)) return client(strings, ...values)
      const text = texts.get(strings) ?? strings.join("?")
      texts.set(strings, text)
      return Effect.tapError(open[0].execute(text, values, undefined), () => Effect.succeed(failed.add(open)))
    })
}

/** Opening a file for use can change its bytes, by a switch of journal mode or a checkpoint. This look changes none. */
const peekFormat = (filename: string): number => {
  let database: DatabaseSync | undefined
  try {
    // Without a log there is nothing to checkpoint, and only a writable connection clears its side files away.
    database = new DatabaseSync(filename, { readOnly: existsSync(`${filename}-wal`), timeout: patienceMs })
    return Number(database.prepare(Format.query).get()?.format)
  } catch {
    // A new store has no such table. Any other failure comes back when it is opened.
    return 0
  } finally {
    database?.close()
  }
}

const open = (filename: string, wait: Effect.Effect<void>): Opened => {
  const engine = Effect.gen(function* () {
    const sql = yield* SqlClient.SqlClient
    // The default for WAL would let a power cut take back the last commits.
    yield* sql`PRAGMA synchronous = FULL`
    yield* sql`PRAGMA busy_timeout = 100`
    return Engine.of({
      location: filename,
      run: onConnection(sql),
      beginRead: "BEGIN DEFERRED",
      persist,
      commit: (body) => persist(transaction(sql)(body)),
      lock: () => Effect.void,
      now: Clock.currentTimeMillis,
      announce: Effect.void,
      watch: Effect.succeed(wait),
      flaws: Effect.map(sql<{ integrity_check: string }>`PRAGMA integrity_check(3)`, (rows) =>
        rows.map((row) => row.integrity_check).filter((finding) => finding !== "ok"),
      ),
    })
  })
  const database = Layer.provideMerge(
    Layer.effect(Engine, engine),
    SqliteClient.layer({ filename, busyTimeout: patienceMs }),
  )
  const opened = Effect.mapError(Layer.build(database), (error) => storeFault(filename, error))
  return Layer.provideMerge(Store.layer, Layer.effectContext(opened))
}

/** A store in one file, whose folder must exist. */
export const layer = (filename: string): Opened =>
  Layer.unwrap(
    Effect.suspend(() => Format.admit(filename, peekFormat(filename))).pipe(
      Effect.map(() => open(filename, Effect.sleep("250 millis"))),
    ),
  )

/** A store that lasts as long as its layer. No other process can write to it, so waiting for a change never polls. */
export const layerMemory: Opened = Layer.suspend(() => open(":memory:", Effect.never))

/** As `layerMemory`, but it spills into a temporary file when it grows. */
export const layerTemporary: Opened = Layer.suspend(() => open("", Effect.never))
