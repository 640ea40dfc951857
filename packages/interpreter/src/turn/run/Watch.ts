/** What happens to a live turn's todo while the turn runs. */
import { Deferred, Effect, type Scope } from "effect"
import { Refused } from "@loopx/core"
import { isWithdrawn } from "../../facts/Judgement.ts"
import { until } from "../../services/Runs.ts"
import type { Store } from "../../store/Store.ts"
import type { LiveTurn } from "../LiveTurn.ts"

export interface Watch {
  /** Completes once the agent has claimed completion, reported a blocker or put its todo aside. */
  readonly reported: Effect.Effect<void>
  /** Fails once somebody else has dropped, closed or put off the todo. */
  readonly withdrawn: Effect.Effect<never, Refused>
}

const withdrawal = new Refused({
  code: "todo_withdrawn",
  problem: "The turn was ended there and then.",
  hint: "The run goes on with the next todo.",
})

export const watch = Effect.fnUntraced(function* ({
  caller,
  turn: { turn_id, todo_id, kind },
}: LiveTurn): Effect.fn.Return<Watch, never, Store | Scope.Scope> {
  if (todo_id === undefined || kind === "merge") return { reported: Effect.never, withdrawn: Effect.never }
  const reported = yield* Deferred.make<void>()
  const withdrawn = yield* Deferred.make<never, Refused>()
  const watching = until(
    caller,
    Effect.fnUntraced(function* (view) {
      const [turn, todo] = [yield* view.turn(turn_id), yield* view.todo(todo_id)]
      if (turn === undefined || todo === undefined || turn.outcome) return true
      if (turn.claim || turn.blocker !== undefined) yield* Deferred.succeed(reported, undefined)
      if (!isWithdrawn(turn, todo)) return false
      const [last] = yield* view.history(todo_id, { limit: 1 })
      yield* last?.agent_id === turn.agent_id
        ? Deferred.succeed(reported, undefined)
        : Deferred.fail(withdrawn, withdrawal)
      return true
    }),
  )
  // The lease's renewal is what fails a turn whose goal cannot be read.
  yield* Effect.forkScoped(Effect.ignore(watching))
  return { reported: Deferred.await(reported), withdrawn: Deferred.await(withdrawn) }
})
