/** The version of the stored format: an older store is brought up to date, and a newer one is left alone. */
import { Effect } from "effect"
import type { SqlClient } from "effect/sql"
import { Fault } from "@loopx/core"
import type { EngineService } from "./Engine.ts"
import type { Query, Queries } from "./Rows.ts"

/** What this release writes: the number of its last migration. */
export const version = 2

export const query = "SELECT MAX(migration_id) AS format FROM loopx_migrations"

export const admit = (location: string, format: number): Effect.Effect<void, Fault> =>
  format <= version
    ? Effect.void
    : new Fault({
        code: "store_too_new",
        problem: `The store at ${location} has format ${format}, and this loopx reads up to ${version}.`,
        hint: "Upgrade loopx. The store was left as it is.",
      })

const formatOf = (sql: SqlClient.SqlClient): Query<number> =>
  sql.unsafe<{ format: number | null }>(query).pipe(Effect.map(([row]) => row?.format ?? 0))

/** Refuses an open store that a newer release has migrated since. */
export const recheck = (sql: SqlClient.SqlClient, location: string): Query<void> =>
  Effect.flatMap(formatOf(sql), (format) => admit(location, format))

export const ensure = Effect.fnUntraced(function* (sql: SqlClient.SqlClient, engine: EngineService): Queries<void> {
  // A new store has no such table. Any other failure comes back when migrating.
  const found = yield* Effect.orElseSucceed(engine.persist(formatOf(sql)), () => 0)
  if (found >= version) return yield* admit(engine.location, found)
  const { migrate } = yield* Effect.promise(() => import("./Migrations.ts"))
  yield* engine.persist(migrate(sql, engine.location))
  yield* engine.persist(recheck(sql, engine.location))
})
