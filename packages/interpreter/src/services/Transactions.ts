/** How every service reads and writes a goal. */
import { Effect } from "effect"
import type { SqlError } from "effect/sql"
import type { LoopxError } from "@loopx/core"
import { forbidWrite } from "../machines/Policies.ts"
import { about } from "../machines/Subject.ts"
import { DryRun, type Request, Store } from "../store/Store.ts"
import type { Caller, Transaction } from "../store/Transaction.ts"
import type { View } from "../store/View.ts"
import { reconcile } from "../writes/Closing.ts"

type Failure = LoopxError | SqlError.SqlError

/** A generator, or an effect. */
export type Given<A, R> = Effect.fn.Return<A, Failure, R> | Effect.Effect<A, Failure, R>

export const effectOf = <A, R>(given: Given<A, R>): Effect.Effect<A, Failure, R> =>
  Effect.isEffect(given) ? given : Effect.gen(() => given)

/** A consistent read of one goal. */
export const inspect = <A, R = never>(caller: Caller, body: (view: View) => Given<A, R>): Request<A, R> =>
  Store.use((store) =>
    store.read(caller.goalId, (view) => about({ goal: view.goal, agentId: caller.agentId }, effectOf(body(view)))),
  )

/** A write that loopx makes on its own account. Its last step asks the vision table whether the goal is closed. */
export const amend = <A, R = never>(caller: Caller, body: (tx: Transaction) => Given<A, R>): Request<A, R> =>
  Effect.flatMap(Effect.andThen(forbidWrite, Store), (store) =>
    store.write(caller, (tx) =>
      about(
        { goal: tx.goal, agentId: caller.agentId },
        Effect.tap(effectOf(body(tx)), () => (tx.recorded.length > 0 ? reconcile(tx) : Effect.void)),
      ),
    ),
  )

/** Fails as the request would, and writes nothing. It comes before a step that a later refusal could not take back. */
export const rehearse = <R>(request: Request<unknown, R>): Request<unknown, R> =>
  Effect.provideService(request, DryRun, true)
