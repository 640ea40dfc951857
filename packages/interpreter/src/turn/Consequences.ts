/** What a settled turn does to its todo, its agent and its goal. */
import { Effect } from "effect"
import { surfaceThreshold } from "../facts/Decision.ts"
import { isInForce } from "../facts/Direction.ts"
import { touches } from "../facts/Handoffs.ts"
import { machine as evidenceMachine } from "../machines/EvidenceMachine.ts"
import { consult } from "../machines/Rules.ts"
import { machine as todoMachine, maxAttempts } from "../machines/TodoMachine.ts"
import { machine as visionMachine } from "../machines/VisionMachine.ts"
import type { Agent } from "../model/Agent.ts"
import type { Goal } from "../model/Goal.ts"
import type { Todo } from "../model/Todo.ts"
import type { DeliveryOutcome, Turn } from "../model/Turn.ts"
import { isSurface } from "../services/Visions.ts"
import type { Checks, Steps } from "../store/Rows.ts"
import type { Transaction } from "../store/Transaction.ts"
import { evidenceOf } from "../writes/Evidence.ts"
import * as Questions from "../writes/Questions.ts"
import { finish, save } from "../writes/TodoRecords.ts"
import { supersedeIn } from "../writes/Todos.ts"
import type { Findings, Judgement } from "./Judgement.ts"

const released = (turn: Turn, todo: Todo): Todo =>
  turn.took_claim ? { ...todo, claimed_by: undefined, claimed_at: undefined } : todo

const complete = Effect.fnUntraced(function* (tx: Transaction, turn: Turn, todo: Todo): Steps<void> {
  const { turn_id, grade, commit, claim, summary = "" } = turn
  const { interpretation: rule } = yield* consult(todoMachine, "running", {
    _tag: "Complete",
    by: "agent",
    gated: false,
    validated: true,
  })
  const rolledOut = yield* consult(evidenceMachine, "validated_snapshot", { _tag: "Record" })
  const anchored =
    commit === undefined ? undefined : yield* consult(evidenceMachine, rolledOut.state, { _tag: "Anchor" })
  const evidence = anchored && [
    evidenceOf(tx, {
      kind: "mutation_anchor",
      summary: `Committed as ${commit?.slice(0, 12)}.`,
      todo_id: todo.todo_id,
      turn_id,
      anchor: `commit:${commit}`,
    }),
  ]
  const done: Todo = {
    ...todo,
    status: "done",
    grade,
    completed_at: tx.at,
    evidence_id: turn.evidence_id ?? todo.evidence_id,
    no_followup: claim?.no_followup ?? todo.no_followup,
    last_failure: undefined,
    review: undefined,
  }
  yield* finish(tx, done, { kind: "todo_complete", summary: claim?.note ?? summary, rule, evidence })
})

const redo = Effect.fnUntraced(function* (tx: Transaction, turn: Turn, todo: Todo): Checks<void> {
  const text = todo.action_kind === "resolve_conflict" ? todo.text : `Resolve a merge conflict: ${todo.text}`
  const note = `${turn.summary} Do the work again on the files as they are now. \`git show ${turn.commit}\` has the earlier change.`
  yield* supersedeIn(tx, todo, turn.summary, {
    text,
    action_kind: "resolve_conflict",
    context: [todo.context, note].filter(Boolean).join("\n\n"),
  })
})

export const forTodo = Effect.fnUntraced(function* (
  tx: Transaction,
  turn: Turn,
  { todo, withdrawn, failure, rule }: Judgement,
  { landing, parkedRef }: Findings,
): Checks<unknown> {
  if (todo === undefined || withdrawn) return
  const { summary = "", turn_id, grade, evidence_id } = turn
  const attempted: Todo = failure ? { ...todo, attempts: (todo.attempts ?? 0) + 1, last_failure: failure.record } : todo
  switch (turn.outcome) {
    case "delivered":
      return yield* complete(tx, turn, todo)
    case "conflict":
      return yield* redo(tx, turn, todo)
    case "in_review": {
      if (landing?.result !== "review" || grade === undefined) return
      const waiting = { ...released(turn, todo), evidence_id, review: { commit: landing.commit, grade, turn_id } }
      return yield* Questions.aboutReview(
        tx,
        yield* save(tx, waiting, { kind: "todo_update", summary, rule: landing.rule }),
        landing.commit,
        landing.rule,
      )
    }
    case "failed":
      return yield* save(tx, attempted, { kind: "validation_failed", summary, rule: failure?.rule })
    case "blocked": {
      const blocking =
        failure?.rule ?? (yield* consult(todoMachine, "running", { _tag: "Block", by: "agent" })).interpretation
      const reason = failure ? `${blocking.observation} ${summary}` : summary
      const blocked: Todo = { ...released(turn, attempted), status: "blocked", reason, parked_ref: parkedRef }
      return yield* Questions.aboutBlocker(
        tx,
        yield* save(tx, blocked, { kind: "todo_block", summary: reason, rule: blocking }),
      )
    }
  }
  if (turn.ending === "already_green")
    return yield* finish(
      tx,
      { ...todo, status: "superseded", reason: summary },
      { kind: "todo_supersede", summary, rule },
    )
  if (!turn.took_claim) return
  const { interpretation: releasing } = yield* consult(todoMachine, "running", { _tag: "Release" })
  yield* save(tx, released(turn, todo), { kind: "todo_unclaim", summary: releasing.observation, rule: releasing })
})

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
export const forAgent = Effect.fnUntraced(function* (tx: Transaction, turn: Turn, todo: Todo | undefined): Steps<void> {
  const agent = (yield* tx.agents).find(({ agent_id }) => agent_id === turn.agent_id)
  if (agent && turn.kind === "plan") return yield* afterPlanning(tx, agent, turn)
  if (!isInForce(agent?.vision) || turn.kind !== "deliver" || !attemptOutcomes.includes(turn.outcome)) return
  const { vision } = agent
  const validated = turn.grade !== undefined
  const material =
    validated && turn.delivery_outcome !== "surface_only" && !turn.writebacks?.includes("vision_checkpoint")
  const { interpretation: rule } = yield* consult(visionMachine, vision.state, {
    _tag: "Checkpoint",
    material,
    hasReason: false,
  })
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
