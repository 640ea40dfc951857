/** The embedded store. SQLite takes its one write lock when a transaction begins, so no goal needs another. */
import { existsSync } from "node:fs"
import { DatabaseSync } from "node:sqlite"
import { SqliteClient } from "@effect/sql-sqlite-node"
import { Clock, Effect, Layer } from "effect"
import { SqlClient, SqlError } from "effect/sql"
import type { Fault } from "@loopx/core"
import { Engine, type EngineService, transaction } from "./Engine.ts"
import * as Format from "./Format.ts"
import { storeFault } from "./Rows.ts"
import * as Store from "./Store.ts"

type Opened = Layer.Layer<Store.Database, Fault>

const patienceMs = 120_000

/** SQLite waits for a lock on the main thread. Short waits leave room for signals, timers and the lock's holder. */
const persist: EngineService["persist"] = (operation) =>
  Effect.suspend(() => {
    const deadline = Date.now() + patienceMs
    const breathe = Effect.callback<boolean>((resume) => void setImmediate(() => resume(Effect.succeed(true))))
    return Effect.retry(operation, {
      while: (error) =>
        SqlError.isSqlError(error) && error.reason._tag === "LockTimeoutError" && Date.now() < deadline && breathe,
    })
  })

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
