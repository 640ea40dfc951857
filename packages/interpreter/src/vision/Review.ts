/** The facts that the vision table reviews, and the closing of a goal that follows from them. */
import { Effect } from "effect"
import type { Machine } from "@loopx/core"
import { digest } from "../Digest.ts"
import { consult } from "../Rules.ts"
import * as Handoffs from "../handoff/Handoffs.ts"
import type { Agent, Vision } from "../records/Agent.ts"
import type { Steps } from "../store/Rows.ts"
import type { Transaction } from "../store/Transaction.ts"
import type { View } from "../store/View.ts"
import { type ReviewFacts, type Types, machine } from "./VisionMachine.ts"

export const isInForce = (vision: Vision | undefined): vision is Vision =>
  vision?.state === "active" || vision?.state === "dream_proposal" || vision?.state === "replan_required"

/** The agents whose vision is in force, each with that vision retired. */
export const retiring = (agents: ReadonlyArray<Agent>): ReadonlyArray<Agent> =>
  agents.flatMap((agent): ReadonlyArray<Agent> =>
    isInForce(agent.vision) ? [{ ...agent, vision: { ...agent.vision, state: "retired" } }] : [],
  )

const frontierOf = ({ goal, count }: View): ReviewFacts["frontier"] => {
  if (count("work") > 0) return "work"
  if (goal.planned_by === undefined && !goal.no_followup) return "unplanned"
  // A question keeps a goal from closing, but does not open a closed one again.
  const asking = count("gate") > 0 && goal.closed_at === undefined
  return asking || count("monitoring") > 0 ? "watched" : "empty"
}

/** For one agent, or for the goal as a whole when `agent` is left out. */
export const review = (
  view: View,
  agents: ReadonlyArray<Agent>,
  handoffs: ReadonlyArray<Handoffs.Handoff>,
  agent?: Agent,
): Effect.Effect<Machine.Transition<Types>> => {
  const { goal, count } = view
  const vision = agent?.vision
  const accepted = goal.acceptance === undefined ? "pending" : goal.acceptance.passed ? "passed" : "failed"
  return consult(machine, vision?.state ?? "unset", {
    _tag: "Review",
    frontier: frontierOf(view),
    acceptance: goal.acceptance_command === undefined ? "none" : accepted,
    listIsFinal: goal.planned_by === "owner" || goal.no_followup === true,
    anyVision: agents.some((each) => isInForce(each.vision)),
    successorMissing: handoffs.some(
      (handoff) => handoff.outcome.decision === "replan" && (!agent || Handoffs.concerns(handoff, agent.agent_id)),
    ),
    objectiveShifted: vision !== undefined && vision.objective !== goal.objective,
    checkpointMissing: vision?.checkpoint === "missing_required",
    hasGap: vision?.packet.replan_trigger_summary !== undefined,
    watching: vision?.watching === true,
    staleMonitor: vision?.stale_monitor !== undefined,
    ownedWork: count(`owned_work/${agent?.agent_id}`),
    ownedTodos: count(`owned/${agent?.agent_id}`),
    reviewedLane: vision?.reviewed_lane ?? 0,
    stalledTurns: vision?.stalled_turns ?? 0,
    chainedCompletions: vision?.chained_completions ?? 0,
    turnsSinceReplan: vision?.turns_since_replan ?? 0,
  })
}

/** Made of the trigger and of what the agent itself did, so that changes to the shared pool leave it alone. */
export const obligationId = (view: View, agent: Agent, trigger: string): string =>
  `replan-${digest(view.goal.goal_id, agent.agent_id, trigger, agent.replans, view.goal.acceptance_failures)}`

/** Runs at the end of every write, so that a goal is closed exactly while the table says so. */
export const reconcile = Effect.fnUntraced(function* (tx: Transaction): Steps<void> {
  const { goal } = tx
  if (tx.count("work") > 0) {
    if (goal.closed_at === undefined && goal.acceptance === undefined && !goal.no_followup) return
    const kind = goal.closed_at === undefined ? "goal_update" : "goal_reopened"
    const open = { ...goal, closed_at: undefined, acceptance: undefined, no_followup: undefined }
    return yield* tx.record({ kind, summary: "There is new work.", goal: open })
  }
  const agents = yield* tx.agents
  const { interpretation: rule } = yield* review(tx, agents, yield* Handoffs.pending(tx))
  const closes = rule.decision === "close"
  if (closes === (goal.closed_at !== undefined)) return

  yield* tx.record({
    kind: closes ? "goal_closed" : "goal_reopened",
    summary: rule.observation,
    rule,
    goal: { ...goal, closed_at: closes ? tx.at : undefined },
    agents: closes ? retiring(agents) : [],
  })
})
