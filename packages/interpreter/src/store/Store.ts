/**
 * The journal and the indexed state, behind consistent reads and all-or-nothing writes, one goal at a time.
 * One implementation serves every database; `Engine` holds what differs.
 */
import { Context, Deferred, Effect, Layer } from "effect"
import { SqlClient, type SqlError } from "effect/sql"
import { type Fault, Interpreter, InvalidInput, type LoopxError } from "@loopx/core"
import { Goal } from "../model/Goal.ts"
import { Engine, transaction } from "./Engine.ts"
import * as Format from "./Format.ts"
import * as Heads from "./Heads.ts"
import { bodies, guardedAt } from "./Rows.ts"
import { type Caller, Transaction } from "./Transaction.ts"
import { View } from "./View.ts"

/** When true, every write runs in full and is then rolled back. */
export const DryRun: Context.Reference<boolean> = Context.Reference("@loopx/interpreter/DryRun", {
  defaultValue: () => false,
})

type Stored<A, E, R> = Effect.Effect<A, Exclude<E, SqlError.SqlError> | InvalidInput | Fault, R>

/** Reads and writes go through the services, which keep the rules. Only loopx's own layers make a store. */
export interface StoreService {
  /** Where the data is, fit to show. */
  readonly location: string
  /** @internal What it stands on, for backups and health checks. */
  readonly database: { readonly sql: SqlClient.SqlClient; readonly engine: Engine["Service"] }
  /** @internal */
  readonly goals: Effect.Effect<ReadonlyArray<Goal>, Fault>
  /**
   * `body` sees the goal, its leases and its marks as of one moment. It may run more than once, and must not write.
   * @internal
   */
  readonly read: <A, E, R>(goalId: string, body: (view: View) => Effect.Effect<A, E, R>) => Stored<A, E, R>
  /**
   * One durable transaction under the goal's lock. If `body` fails, nothing is written. It runs again if the connection
   * is lost, and takes effect once. `initial` starts a goal.
   * @internal
   */
  readonly write: <A, E, R>(
    caller: Caller,
    body: (tx: Transaction) => Effect.Effect<A, E, R>,
    initial?: (now: number) => Goal,
  ) => Stored<A, E, R>
  /** Ends once the goal has an event after `seq`, whichever process wrote it. */
  readonly changed: (goalId: string, seq: number) => Effect.Effect<void, Fault>
}

/** Where goals are kept. Every service needs it, and `Project.layer` provides it. */
export class Store extends Context.Service<Store, StoreService>()("@loopx/interpreter/Store") {}

/** @internal The store together with what it stands on. */
export type Database = Store | SqlClient.SqlClient | Engine

const goalRows = bodies(Goal)

export const unknownGoal = (goalId: string): InvalidInput =>
  new InvalidInput({
    code: "unknown_goal",
    problem: `There is no goal "${goalId}".`,
    hint: "Run `loopx status` to see the goals, or `loopx connect --objective TEXT` to start one.",
  })

class Preview<A> {
  readonly value: A
  constructor(value: A) {
    this.value = value
  }
}

/** `Engine.commit`, except that a dry run is rolled back. */
export const commit = <A, E, R>(
  engine: Engine["Service"],
  body: Effect.Effect<A, E | SqlError.SqlError, R>,
): Effect.Effect<A, E | SqlError.SqlError | Fault, R> =>
  DryRun.use((dryRun) => {
    if (!dryRun) return engine.commit(body)
    const isPreview = (error: unknown): error is Preview<A> => error instanceof Preview
    return engine
      .commit(Effect.flatMap(body, (value) => Effect.fail(new Preview(value))))
      .pipe(Effect.catch((error) => (isPreview(error) ? Effect.succeed(error.value) : Effect.fail(error))))
  })

const make = Effect.gen(function* () {
  const sql = yield* SqlClient.SqlClient
  const engine = yield* Engine
  const { run } = engine
  const guarded = guardedAt(engine.location)
  yield* guarded(Format.ensure(sql, engine))
  let localWrite = Deferred.makeUnsafe<void>()

  const writing = Effect.fnUntraced(function* <A, E, R>(
    caller: Caller,
    body: (tx: Transaction) => Effect.Effect<A, E, R>,
    initial: ((now: number) => Goal) | undefined,
  ) {
    yield* engine.lock(caller.goalId)
    const now = yield* engine.now
    const stored = yield* Heads.load(run, engine.location, caller.goalId)
    const head = stored ?? (initial && { goal: initial(now), seq: 0, counts: {} })
    if (head === undefined) return yield* unknownGoal(caller.goalId)
    const before = head.seq
    const value = yield* body(new Transaction(run, head, now, caller))
    if (head.seq > before) yield* Effect.andThen(Heads.save(run, head), engine.announce)
    return { value, wrote: head.seq > before }
  })

  const wake = Effect.suspend(() => {
    const waiting = localWrite
    localWrite = Deferred.makeUnsafe()
    return Deferred.succeed(waiting, undefined)
  })

  const write: StoreService["write"] = (caller, body, initial) =>
    commit(engine, writing(caller, body, initial)).pipe(
      Effect.flatMap(({ value, wrote }) => (wrote ? Effect.as(wake, value) : Effect.succeed(value))),
      guarded,
    )

  const reading = Effect.fnUntraced(function* <A, E, R>(goalId: string, body: (view: View) => Effect.Effect<A, E, R>) {
    // The time comes first, so that a lease renewed after the snapshot is not taken for expired.
    const now = yield* engine.now
    const head = yield* Heads.load(run, engine.location, goalId)
    if (head === undefined) return yield* unknownGoal(goalId)
    return yield* body(new View(run, head, now))
  })

  const read: StoreService["read"] = (goalId, body) =>
    reading(goalId, body).pipe(transaction(sql, engine.beginRead), engine.persist, guarded)

  const changed = Effect.fnUntraced(function* (goalId: string, seq: number) {
    while (true) {
      const here = Deferred.await(localWrite)
      const elsewhere = yield* engine.watch
      if ((yield* guarded(engine.persist(Heads.seqOf(run, goalId)))) > seq) return
      yield* Effect.raceFirst(here, elsewhere)
    }
  })

  const goals = guarded(engine.persist(goalRows(sql`SELECT body FROM loopx_goals ORDER BY goal_id`)))
  return Store.of({ location: engine.location, database: { sql, engine }, goals, read, write, changed })
})

/** Opens the store, and brings an older format up to date. A policy that is provided to it binds its users. */
export const layer: Layer.Layer<Store, Fault, SqlClient.SqlClient | Engine> = Layer.suspend(() =>
  Layer.merge(Layer.effect(Store, make), Interpreter.layerHandOn()),
)

/** What every service function gives back. */
export type Request<A, R = never> = Effect.Effect<A, LoopxError, Store | R>
