/** How every service reads and writes a goal. */
import { Effect } from "effect"
import type { SqlError } from "effect/sql"
import type { LoopxError } from "@loopx/core"
import { about } from "../machines/Subject.ts"
import { type Request, Store } from "../store/Store.ts"
import type { Caller, Transaction } from "../store/Transaction.ts"
import type { View } from "../store/View.ts"
import { reconcile } from "../writes/Closing.ts"

export type Body<A, R> = Effect.fn.Return<A, LoopxError | SqlError.SqlError, R>

/** A consistent read of one goal. */
export const inspect = <A, R = never>(caller: Caller, body: (view: View) => Body<A, R>): Request<A, R> =>
  Store.use((store) =>
    store.read(caller.goalId, (view) =>
      about(
        { goal: view.goal, agentId: caller.agentId },
        Effect.gen(() => body(view)),
      ),
    ),
  )

/** A write that loopx makes on its own account. Its last step asks the vision table whether the goal is closed. */
export const amend = <A, R = never>(caller: Caller, body: (tx: Transaction) => Body<A, R>): Request<A, R> =>
  Store.use((store) =>
    store.write(caller, (tx) =>
      about(
        { goal: tx.goal, agentId: caller.agentId },
        Effect.tap(
          Effect.gen(() => body(tx)),
          () => (tx.recorded.length > 0 ? reconcile(tx) : Effect.void),
        ),
      ),
    ),
  )
