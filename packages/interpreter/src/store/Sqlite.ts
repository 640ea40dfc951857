/** The embedded store. SQLite takes its one write lock when a transaction begins, so no goal needs another. */
import { SqliteClient } from "@effect/sql-sqlite-node"
import { Clock, Effect, Layer, identity } from "effect"
import { SqlClient } from "effect/sql"
import type { Fault } from "@loopx/core"
import { Engine } from "./Engine.ts"
import { storeFault } from "./Rows.ts"
import * as Store from "./Store.ts"

type Opened = Layer.Layer<Store.Store | SqlClient.SqlClient | Engine, Fault>

const open = (filename: string, stirred: Effect.Effect<void>): Opened => {
  const engine = Effect.gen(function* () {
    const sql = yield* SqlClient.SqlClient
    // The default for WAL would let a power cut take back the last commits.
    yield* sql`PRAGMA synchronous = FULL`
    const nothing = (): Effect.Effect<void> => Effect.void
    return Engine.of({
      location: filename,
      lock: nothing,
      now: Clock.currentTimeMillis,
      announce: nothing,
      stirred,
      persist: identity,
    })
  })
  const database = Layer.provideMerge(
    Layer.effect(Engine, engine),
    SqliteClient.layer({ filename, busyTimeout: "2 minutes" }),
  )
  const opened = Effect.mapError(Layer.build(database), (error) => storeFault(filename, error))
  return Layer.provideMerge(Store.layer, Layer.effectContext(opened))
}

/** A store in one file, whose folder must exist. */
export const layer = (filename: string): Opened => open(filename, Effect.sleep("250 millis"))

/** A store that lasts as long as its layer. No other process can write to it, so waiting for a change never polls. */
export const layerMemory: Opened = Layer.suspend(() => open(":memory:", Effect.never))
