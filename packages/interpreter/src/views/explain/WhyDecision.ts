/** Why the next turn runs, or does not. */
import { Effect } from "effect"
import { Text } from "@loopx/core"
import type { Decision } from "../../facts/Decision.ts"
import * as Holds from "../../facts/Holds.ts"
import * as Remedy from "../../facts/Remedy.ts"
import { verdictOf } from "../../facts/Verdict.ts"
import type { Todo } from "../../model/Todo.ts"
import { localTime, named, plural, resumption, spentInWindow } from "../../model/Words.ts"
import type { Steps } from "../../store/Rows.ts"
import { type Explanation, distinct, sentences } from "./Explanation.ts"

const shown = 5

export const holdInWords = (todo: Todo, hold: Holds.Hold): string => {
  switch (hold.kind) {
    case "gate":
      return `${todo.todo_id} waits for the answer to ${named(hold.by)}${hold.by.status === "deferred" ? ", which was deferred" : ""}.`
    case "handoff":
      return `${todo.todo_id} waits for the handoff ${named(hold.by)}.`
    case "scope":
      return `${todo.todo_id} needs permission for ${hold.need}, and nobody has asked for it.`
    case "refused":
      return `${todo.todo_id} may not start. ${hold.rule.observation}`
    case "denied":
      return `${todo.todo_id} needs ${hold.need}, which the owner has refused.`
    default:
      return `${todo.todo_id} needs the capability ${hold.need}, which is missing.`
  }
}

export const whyDecision = Effect.fnUntraced(function* (spell: Remedy.Spell, decision: Decision): Steps<Explanation> {
  const { agent, budget, facts, frontier, live, questions, scene, todo } = decision
  const { view } = scene
  const { goal, count } = view
  const { verdict, pacing } = yield* verdictOf(decision, agent.acks?.default)
  const { interval_minutes, wake_at } = verdict.scheduler_hint
  const held = frontier.held.slice(0, shown)
  const parked = [
    ...(yield* view.lane("blocked", { limit: shown })),
    ...(yield* view.lane("deferred", { limit: shown })),
  ]
  const independence =
    decision.shouldRun && todo
      ? yield* Effect.forEach(questions.slice(0, shown), (gate) => Holds.weigh(scene, gate, todo))
      : []
  const others = scene.agents.filter(({ agent_id }) => agent_id !== agent.agent_id).map(({ agent_id }) => agent_id)
  const lanes = (["ready", "waiting", "blocked", "deferred", "done"] as const).filter((lane) => count(lane) > 0)
  const outcome = decision.shouldRun ? `should run${todo ? ` ${named(todo)}` : ""}` : "should not run"
  return {
    goal_id: goal.goal_id,
    about: "decision",
    id: agent.agent_id,
    summary: `Agent ${agent.agent_id} ${outcome}. ${verdict.reason}`,
    rules: distinct([
      decision.transition.interpretation,
      ...decision.grounds,
      ...held.map(({ hold }) => hold.rule),
      ...independence.map(({ interpretation }) => interpretation),
      pacing.rule,
    ]),
    facts: sentences([
      goal.paused && "The owner has paused the goal.",
      goal.limits.compute === 0 && "The goal's share of compute is zero.",
      goal.closed_at && `The goal closed at ${localTime(goal.closed_at)}.`,
      goal.red_check && `The goal's check fails: ${Text.oneLine(Text.tail(goal.red_check.output, 160), 160)}`,
      goal.acceptance && `The acceptance command ${goal.acceptance.passed ? "passes" : "fails"}.`,
      `Todos: ${lanes.map((lane) => `${count(lane)} ${lane}`).join(", ") || "none"}.`,
      ...live.map((lease) => `Agent ${lease.agent_id} is in ${lease.turn_id}, on ${lease.todo_id ?? "a plan"}.`),
      ...questions.slice(0, shown).map((gate) => `The question ${named(gate)} is open.`),
      ...held.map((each) => holdInWords(each.todo, each.hold)),
      ...(decision.shouldRun ? [] : parked.slice(0, shown)).map(
        (each) =>
          `${each.todo_id} is ${each.status}: ${Text.oneLine(each.resume_when ? `it resumes on ${each.resume_when}` : (each.reason ?? ""), 160)}`,
      ),
      facts.focus === "blocked_streak" && `The last ${goal.blocked_streak} todos were blocked.`,
      facts.focus.startsWith("outcome_floor") && `The last ${goal.surface_streak} turns touched no outcome marker.`,
      `${spentInWindow(budget)}.`,
      facts.exhausted !== "none" && `The cap on ${facts.exhausted} is reached. ${resumption(decision.freesAt)}`,
      wake_at !== null &&
        facts.exhausted === "none" &&
        live.length === 0 &&
        `Time alone changes this at ${localTime(wake_at)}.`,
      !decision.shouldRun &&
        interval_minutes !== null &&
        `A poller should ask again in ${plural(interval_minutes, "minute")}.`,
      others.length > 0 && `Other agents have decisions of their own: ${Text.oneLine(others.join(", "))}.`,
    ]),
    next_command: yield* Remedy.forDecision(spell, decision),
  }
})
