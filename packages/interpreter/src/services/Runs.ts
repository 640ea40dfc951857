/** Stopping a goal's runs, from any process and any machine. */
import { Effect, Schedule } from "effect"
import type { SqlError } from "effect/sql"
import type { LoopxError } from "@loopx/core"
import * as Leases from "../facts/Leases.ts"
import type { Goal } from "../model/Goal.ts"
import { type Request, Store } from "../store/Store.ts"
import type { Caller } from "../store/Transaction.ts"
import type { View } from "../store/View.ts"
import { abandon } from "../writes/Turns.ts"
import { requireOwner, transact } from "./Authority.ts"
import { inspect } from "./Transactions.ts"

/** What `stop` found running. */
export interface Stopping {
  readonly goal_id: string
  /** The turns that were live. */
  readonly turns: ReadonlyArray<string>
}

export const stoppedByOwner = "The owner stopped it."

/**
 * Tells every run of the goal to end its turns, as no attempt, and to return. It does not wait for them, and does not
 * keep a new run from starting. Only the owner may.
 */
export const stop = (caller: Caller): Request<Stopping> =>
  transact(caller, function* (tx) {
    yield* requireOwner(caller, "stop a run")
    const { live, lapsed } = yield* Leases.survey(tx)
    const goal = { ...tx.goal, stops: (tx.goal.stops ?? 0) + 1 }
    yield* tx.record({ kind: "goal_stop", summary: "The owner stopped the run.", goal })
    for (const lease of lapsed) yield* abandon(tx, lease)
    for (const lease of live) {
      // Without a holder, no process would hear of it.
      if (lease.holder) yield* tx.putLease({ ...lease, stopped: true })
      else yield* abandon(tx, lease, { ending: "interrupted", detail: stoppedByOwner })
    }
    return { goal_id: goal.goal_id, turns: live.map(({ turn_id }) => turn_id) }
  })

/** Looks at the goal now and after each change, until `holds`. It rides out a store that is away. */
export const until = (
  caller: Caller,
  holds: (view: View) => Effect.Effect<boolean, LoopxError | SqlError.SqlError>,
): Request<void> =>
  Effect.gen(function* () {
    const store = yield* Store
    while (true) {
      const seq = yield* inspect(caller, function* (view) {
        return (yield* holds(view)) ? undefined : view.seq
      })
      if (seq === undefined) return
      yield* store.changed(caller.goalId, seq)
    }
  }).pipe(Effect.retry({ while: (error) => error._tag === "Fault", schedule: Schedule.spaced("2 seconds") }))

/** Ends once all of these turns have settled. */
export const untilSettled = (caller: Caller, turnIds: ReadonlyArray<string>): Request<void> =>
  until(caller, (view) => Effect.map(view.leases, (leases) => !leases.some(({ turn_id }) => turnIds.includes(turn_id))))

/** Ends once the owner has stopped the goal since this record of it was read. It is for a loop of your own around `run`. */
export const untilStopped = ({ goal_id, stops }: Goal): Request<void> =>
  until({ goalId: goal_id }, (view) => Effect.succeed(view.goal.stops !== stops))
