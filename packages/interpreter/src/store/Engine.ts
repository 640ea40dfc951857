/** What differs between databases. Everything else in the store is one implementation over `SqlClient`. */
import { Context, type Effect } from "effect"
import type { SqlError } from "effect/sql"

export interface EngineService {
  /** Where the data is, fit to show: no password. */
  readonly location: string
  /** Inside a transaction: keeps the goal's other writers out until it ends. */
  readonly lock: (goalId: string) => Effect.Effect<void, SqlError.SqlError>
  /** The clock that leases and records go by, in epoch milliseconds. */
  readonly now: Effect.Effect<number, SqlError.SqlError>
  /** Inside a transaction: tells other processes about it once it commits. */
  readonly announce: (goalId: string) => Effect.Effect<void, SqlError.SqlError>
  /** Ends when another process may have written. It may end without cause. */
  readonly stirred: Effect.Effect<void>
  /** Runs a whole read or transaction, again if the engine knows that to be safe and useful. */
  readonly persist: <A, E, R>(
    operation: Effect.Effect<A, E | SqlError.SqlError, R>,
  ) => Effect.Effect<A, E | SqlError.SqlError, R>
}

export class Engine extends Context.Service<Engine, EngineService>()("@loopx/interpreter/Engine") {}
