/** Closing a goal, and opening it again, as the vision table decides. */
import { Effect } from "effect"
import { isInForce, review } from "../facts/VisionReview.ts"
import * as Handoffs from "../facts/Handoffs.ts"
import { asksFor } from "../machines/Next.ts"
import { Heard } from "../machines/Policies.ts"
import type { Agent } from "../model/Agent.ts"
import type { Steps } from "../store/Rows.ts"
import type { Transaction } from "../store/Transaction.ts"

/** The agents whose vision is in force, each with that vision retired. */
export const retiring = (agents: ReadonlyArray<Agent>): ReadonlyArray<Agent> =>
  agents.flatMap((agent): ReadonlyArray<Agent> =>
    isInForce(agent.vision) ? [{ ...agent, vision: { ...agent.vision, state: "retired" } }] : [],
  )

/** Runs at the end of every write, so that a goal is closed exactly while the table says so. */
export const reconcile = Effect.fnUntraced(function* (tx: Transaction): Steps<void> {
  const { goal } = tx
  if (tx.count("work") > 0) {
    if (goal.closed_at === undefined && goal.acceptance === undefined && !goal.no_followup) return
    const kind = goal.closed_at === undefined ? "goal_update" : "goal_reopened"
    const open = { ...goal, closed_at: undefined, acceptance: undefined, no_followup: undefined }
    return yield* tx.record({ kind, summary: "There is new work.", goal: open })
  }
  // A policy that was passed over may be against closing. The next beginning asks again.
  if (!(yield* Heard)) return
  const agents = yield* tx.agents
  const { interpretation: rule } = yield* review(tx, agents, yield* Handoffs.pending(tx))
  const closes = asksFor(rule, "Close") !== undefined
  if (closes === (goal.closed_at !== undefined)) return

  yield* tx.record({
    kind: closes ? "goal_closed" : "goal_reopened",
    summary: rule.observation,
    rule,
    goal: { ...goal, closed_at: closes ? tx.at : undefined },
    agents: closes ? retiring(agents) : [],
  })
})
