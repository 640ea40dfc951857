/** What differs between databases. Everything else in the store is one implementation over `SqlClient`. */
import { Context, Effect } from "effect"
import { SqlClient, SqlError } from "effect/sql"
import type { Fault } from "@loopx/core"
import type { Sql } from "./Rows.ts"

type Around<Added = never> = <A, E, R>(
  body: Effect.Effect<A, E | SqlError.SqlError, R>,
) => Effect.Effect<A, E | SqlError.SqlError | Added, R>

export interface EngineService {
  /** Where the data is, fit to show: no password. */
  readonly location: string
  /** Runs the statements of reads and writes. */
  readonly run: Sql
  /** The statement that begins a transaction which sees one moment and holds up no writer. */
  readonly beginRead: string
  /** Runs something that is harmless to repeat, again while the database is busy or away. */
  readonly persist: Around
  /** Runs a transaction that writes. The body may run again, and takes effect once. */
  readonly commit: Around<Fault>
  /** Inside `commit`: keeps the goal's other writers out until it ends. The goal need not exist. */
  readonly lock: (goalId: string) => Effect.Effect<void, SqlError.SqlError>
  /** The clock that leases and records go by, in epoch milliseconds. */
  readonly now: Effect.Effect<number, SqlError.SqlError>
  /** Inside `commit`: tells other processes about it once it commits. */
  readonly announce: Effect.Effect<void, SqlError.SqlError>
  /** Gives a wait that ends when another process may have written since this ran. It may end without cause. */
  readonly watch: Effect.Effect<Effect.Effect<void>>
  /** What the database itself finds wrong, each as a sentence. */
  readonly flaws: Effect.Effect<ReadonlyArray<string>, SqlError.SqlError>
}

export class Engine extends Context.Service<Engine, EngineService>()("@loopx/interpreter/Engine") {}

/** A transaction. The client reports a failed ROLLBACK as a defect, which here is a failure like any other. */
export const transaction =
  (sql: SqlClient.SqlClient, begin?: string): Around =>
  (body) =>
    sql.withTransaction(body).pipe(
      Effect.provideService(SqlClient.BeginTransaction, begin),
      Effect.catchDefect((defect) => (SqlError.isSqlError(defect) ? Effect.fail(defect) : Effect.die(defect))),
    )
