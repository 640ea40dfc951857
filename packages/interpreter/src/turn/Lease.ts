/** Keeping a turn's lease, and the fence around a turn that has lost it. */
import { Effect, Schedule } from "effect"
import { Fault, type LoopxError } from "@loopx/core"
import * as Budget from "../facts/Budget.ts"
import * as Leases from "../facts/Leases.ts"
import { iso } from "../model/Fields.ts"
import type { Lease, Turn } from "../model/Turn.ts"
import { ownTurn, turnIsOver } from "../services/Authority.ts"
import { amend } from "../services/Transactions.ts"
import type { Checks } from "../store/Rows.ts"
import type { Request, Store } from "../store/Store.ts"
import type { Caller } from "../store/Transaction.ts"
import type { View } from "../store/View.ts"
import type { Report } from "../facts/Findings.ts"
import { usageSoFar } from "../writes/Turns.ts"

/** Refuses a turn that has been settled. */
export const leased = Effect.fnUntraced(function* (
  view: View,
  caller: Caller,
  turnId: string,
): Checks<{ turn: Turn; lease: Lease }> {
  const turn = yield* ownTurn(view, caller, turnId)
  if (turn.outcome) return yield* turnIsOver(turn)
  const lease = (yield* view.leases).find(({ turn_id }) => turn_id === turn.turn_id)
  return lease ? { turn, lease } : yield* turnIsOver({ ...turn, outcome: "abandoned" })
})

/** A lease after its renewal, and the cap that the turn has reached, if any. */
export interface Renewed {
  /** The cap that is used up, if any. The harness should then stop its agent and settle the turn as `over_budget`. */
  readonly cap_reached: "money" | "tokens" | "time" | null
  readonly expires_at: string
  /** The owner has asked for the turn to end. The harness should then stop its agent and settle the turn. */
  readonly stopped?: boolean | undefined
}

/** Extends a live turn's lease, and notes what the turn has used so far. */
export const renew = (caller: Caller, turnId: string, usage?: Report["usage"]): Request<Renewed> =>
  amend(caller, function* (tx) {
    const { turn, lease } = yield* leased(tx, caller, turnId)
    const expires_at = iso(Math.max(Date.parse(lease.expires_at), tx.now + Leases.leaseMs))
    yield* tx.putLease({ ...lease, expires_at, usage: usageSoFar(tx, turn, lease, usage) })
    const cap = Budget.capReached((yield* Budget.measure(tx, yield* Leases.survey(tx))).budget)
    return { cap_reached: cap === "none" ? null : cap, expires_at, ...(lease.stopped && { stopped: true }) }
  })

const unreachable = new Fault({
  code: "lease_lost",
  problem: "The turn's lease could not be renewed in time, so the turn was stopped.",
  hint: "Check that the store is reachable, then run again.",
})

/** Rides out a store that is briefly away. Once the lease must have run out, another runner may have the todo. */
export const renewPatiently = (caller: Caller, turnId: string, usage?: Report["usage"]): Request<Renewed> =>
  renew(caller, turnId, usage).pipe(
    Effect.retry({ while: (error) => error._tag === "Fault", schedule: Schedule.spaced("2 seconds") }),
    Effect.timeoutOrElse({ duration: Leases.leaseMs - 2 * Leases.renewalMs, orElse: () => unreachable }),
  )

/** Runs `work` while the lease is renewed, and stops it if the lease is lost. */
export const holding = <A, R>(
  caller: Caller,
  turnId: string,
  work: Effect.Effect<A, LoopxError, R>,
): Effect.Effect<A, LoopxError, R | Store> =>
  Effect.raceFirst(
    work,
    Effect.forever(Effect.andThen(Effect.sleep(Leases.renewalMs), () => renewPatiently(caller, turnId))),
  )
