/** The counts that a settled turn keeps on its goal and its agent, by which the tables notice a lack of progress. */
import { Effect } from "effect"
import { surfaceThreshold } from "../facts/Decision.ts"
import { isInForce } from "../facts/VisionReview.ts"
import type { Findings } from "../facts/Findings.ts"
import { touches } from "../facts/Handoffs.ts"
import { enforce } from "../machines/Rules.ts"
import { maxAttempts } from "../machines/TodoMachine.ts"
import { machine as visionMachine } from "../machines/VisionMachine.ts"
import type { Agent } from "../model/Agent.ts"
import type { Goal } from "../model/Goal.ts"
import type { Todo } from "../model/Todo.ts"
import { type DeliveryOutcome, type Turn, isSurface } from "../model/Turn.ts"
import type { Checks, Steps } from "../store/Rows.ts"
import type { Transaction } from "../store/Transaction.ts"
import * as Questions from "./Questions.ts"

/** Where the owner has named the paths that count, they decide, and not what the agent says of its own work. */
export const deliveryOutcomeOf = (
  { outcome_markers }: Goal,
  turn: Turn,
  { changes }: Findings,
): DeliveryOutcome | undefined =>
  outcome_markers && changes
    ? touches(changes.paths, outcome_markers)
      ? "outcome_progress"
      : "surface_only"
    : turn.delivery_outcome

/** Such a turn uses up neither a slot nor an attempt, so it needs a bound of its own. */
const putsOff = ({ outcome, writebacks = [] }: Turn): boolean =>
  outcome === "released" && writebacks.some((kind) => kind === "todo_defer" || kind === "todo_supersede")

/** The goal with its streaks brought up to date, if they change. */
export const forGoal = (goal: Goal, turn: Turn): Goal | undefined => {
  const { outcome, kind, grade, delivery_outcome } = turn
  if (putsOff(turn)) return { ...goal, put_off_streak: (goal.put_off_streak ?? 0) + 1 }
  if (outcome === "blocked") return { ...goal, blocked_streak: (goal.blocked_streak ?? 0) + 1 }
  if (kind !== "deliver" || grade === undefined) return undefined
  const counted = surfaceThreshold(goal) !== undefined && delivery_outcome !== undefined
  const surface_streak = !counted
    ? goal.surface_streak
    : isSurface(delivery_outcome)
      ? (goal.surface_streak ?? 0) + 1
      : undefined
  return goal.blocked_streak || goal.put_off_streak || surface_streak !== goal.surface_streak
    ? { ...goal, blocked_streak: undefined, put_off_streak: undefined, surface_streak }
    : undefined
}

const afterPlanning = Effect.fnUntraced(function* (tx: Transaction, agent: Agent, turn: Turn): Steps<void> {
  const attempts = turn.outcome === "failed" ? (agent.replan_attempts ?? 0) + 1 : 0
  if (attempts === 0 && (turn.outcome !== "planned" || !agent.replan_attempts)) return
  const replan_attempts = attempts % maxAttempts || undefined
  yield* tx.record({
    kind: attempts > 0 ? "replan_noop" : "agent_update",
    summary: turn.summary ?? "",
    subject: turn.turn_id,
    agents: [{ ...agent, replan_attempts }],
  })
  if (attempts < maxAttempts) return
  yield* Questions.aboutPlan(
    tx,
    `${maxAttempts} planning turns in a row came to nothing.`,
    isInForce(agent.vision) ? agent.agent_id : undefined,
    [turn.title, turn.summary, turn.output].filter(Boolean).join("\n"),
  )
})

const attemptOutcomes: ReadonlyArray<Turn["outcome"]> = ["delivered", "in_review", "conflict", "failed", "blocked"]

/** Bounds planning turns, and keeps the counts by which a vision notices drift. */
export const forAgent = Effect.fnUntraced(function* (
  tx: Transaction,
  turn: Turn,
  todo: Todo | undefined,
): Checks<void> {
  const agent = (yield* tx.agents).find(({ agent_id }) => agent_id === turn.agent_id)
  if (agent && turn.kind === "plan") return yield* afterPlanning(tx, agent, turn)
  if (!isInForce(agent?.vision) || turn.kind !== "deliver" || !attemptOutcomes.includes(turn.outcome)) return
  const { vision } = agent
  const validated = turn.grade !== undefined
  const material =
    validated && turn.delivery_outcome !== "surface_only" && !turn.writebacks?.includes("vision_checkpoint")
  const { interpretation: rule } = yield* enforce(
    visionMachine,
    vision.state,
    { _tag: "Checkpoint", material, hasReason: false },
    turn.turn_id,
  )
  const chained = vision.chained_completions ?? 0
  const counted = {
    ...vision,
    checkpoint: rule.decision === "missing_required" ? rule.decision : vision.checkpoint,
    // A lane that has shrunk since its review is reviewed again when it grows.
    reviewed_lane: vision.reviewed_lane && Math.min(vision.reviewed_lane, tx.count(`owned/${agent.agent_id}`)),
    turns_since_replan: (vision.turns_since_replan ?? 0) + 1,
    stalled_turns: validated ? 0 : (vision.stalled_turns ?? 0) + 1,
    chained_completions: !validated ? chained : todo?.predecessor_todo_id ? chained + 1 : 0,
  }
  yield* tx.record({
    kind: "vision_note",
    summary: rule.observation,
    subject: turn.turn_id,
    rule,
    agents: [{ ...agent, vision: counted }],
  })
})
