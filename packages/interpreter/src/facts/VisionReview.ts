/** The facts that the vision table reviews. */
import { Effect } from "effect"
import { Fault, type Machine, Refused } from "@loopx/core"
import { cannotCarryOut } from "../machines/Next.ts"
import { enforce } from "../machines/Rules.ts"
import { type ReviewFacts, type Types, machine } from "../machines/VisionMachine.ts"
import type { Agent, Vision } from "../model/Agent.ts"
import { digest } from "../model/Digest.ts"
import type { View } from "../store/View.ts"
import * as Handoffs from "./Handoffs.ts"

export const isInForce = (vision: Vision | undefined): vision is Vision =>
  vision?.state === "active" || vision?.state === "dream_proposal" || vision?.state === "replan_required"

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
): Effect.Effect<Machine.Transition<Types>, Fault | Refused> => {
  const { goal, count } = view
  const vision = agent?.vision
  const accepted = goal.acceptance === undefined ? "pending" : goal.acceptance.passed ? "passed" : "failed"
  const facts: ReviewFacts = {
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
  }
  const reviewed = enforce(machine, vision?.state ?? "unset", { _tag: "Review", ...facts }, goal.goal_id)
  return Effect.tap(reviewed, ({ interpretation: rule }) =>
    // A goal with work on its list is open, so nothing can end it.
    facts.frontier === "work" && (rule.decision === "close" || rule.decision === "check_acceptance")
      ? cannotCarryOut(rule, rule.decision)
      : Effect.void,
  )
}

/** Made of the trigger and of what the agent itself did, so that changes to the shared pool leave it alone. */
export const obligationId = (view: View, agent: Agent, trigger: string): string =>
  `replan-${digest(view.goal.goal_id, agent.agent_id, trigger, agent.replans, view.goal.acceptance_failures)}`
