/** The one command that would get things moving, with real ids where the tables have placeholders. */
import { Effect } from "effect"
import { Text } from "@loopx/core"
import { asksFor } from "../machines/Next.ts"
import type { Todo } from "../model/Todo.ts"
import type { Steps } from "../store/Rows.ts"
import { type Request, Store } from "../store/Store.ts"
import type { Caller } from "../store/Transaction.ts"
import type { Decision } from "./Decision.ts"
import * as Holds from "./Holds.ts"

/** Turns words into a command line. It names the goal only where the project has several. */
export type Spell = (...words: ReadonlyArray<string | number>) => string

export const spellerFor = ({ goalId }: Caller): Request<Spell> =>
  Effect.map(
    Store.use((store) => store.goals),
    (goals): Spell =>
      (...words) =>
        ["loopx", ...words, ...(goals.length > 1 ? ["--goal-id", goalId] : [])]
          .map((word) => Text.shellQuote(String(word)))
          .join(" "),
  )

export const approve = (spell: Spell, gate: Todo): string => spell("gate", "approve", "--todo-id", gate.todo_id)

export const reopen = (spell: Spell, todo: Todo): string => spell("todo", "reopen", "--todo-id", todo.todo_id)

export const forHold = (spell: Spell, todo: Todo, hold: Holds.Hold): string => {
  switch (hold.kind) {
    case "gate":
      return approve(spell, hold.by)
    case "handoff":
      return spell("explain", hold.by.todo_id)
    case "refused":
      return spell("explain", todo.todo_id)
    case "bridge":
      return spell("run")
    default:
      return todo.required_capabilities?.includes(hold.need)
        ? spell("configure-goal", "--capability", hold.need)
        : spell("gate", "open", "--text", `Allow ${hold.need}?`, "--decision-scope", hold.need)
  }
}

/** Twice the cap, and at least twice what is used, so that the command does lift it. */
const doubled = (cap: number | null, used: number): number => Math.max(1, Math.ceil(2 * Math.max(cap ?? 0, used)))

/** Null when there is nothing to do but wait. */
export const forDecision = Effect.fnUntraced(function* (spell: Spell, decision: Decision): Steps<string | null> {
  const { budget, frontier, scene, questions, transition, agent } = decision
  const { view } = scene
  const advice = asksFor(transition.interpretation, "Advise")
  const answer = (gate: Todo | undefined): string => (gate ? approve(spell, gate) : spell("inbox"))
  const raise = (flag: string, value: string | number): string => spell("configure-goal", flag, value)
  if (decision.shouldRun) return spell("run", ...(scene.agents.length > 1 ? ["--agent-id", agent.agent_id] : []))

  switch (advice?.about) {
    case "slots":
      return raise("--allowed-slots", doubled(budget.allowed_slots, budget.spent_slots + budget.reserved_slots))
    case "money":
      return raise("--max-cost-usd", doubled(budget.max_cost_usd, budget.cost_usd))
    case "tokens":
      return raise("--max-tokens", doubled(budget.max_tokens, budget.tokens))
    case "time":
      return raise("--max-time", `${Math.ceil(doubled(budget.max_time_ms, budget.time_ms) / 60_000)}m`)
    case "red_check":
      return answer(questions.find(({ topic }) => topic === "red_check") ?? questions[0])
    case "unscoped_gate":
      return answer((yield* Holds.wholeGates(scene)).find(({ unscoped }) => unscoped)?.gate)
    case "whole_gate": {
      const gates = (yield* Holds.wholeGates(scene)).map(({ gate }) => gate)
      return answer(gates.find((gate) => questions.includes(gate)) ?? gates[0])
    }
    case "blocked_streak":
      return questions[0] ? answer(questions[0]) : spell("resume")
    case "scoped_gate": {
      const holding = frontier.held.flatMap(({ hold }) => (hold.kind === "gate" ? [hold.by] : []))
      const mine = questions.filter((gate) => Holds.reachOf(gate, agent.agent_id) !== "other_agent")
      return answer(mine.find((gate) => holding.includes(gate)) ?? mine[0])
    }
    case "unasked": {
      const held = frontier.held.find(({ hold }) => hold.kind === decision.facts.unasked)
      return held ? forHold(spell, held.todo, held.hold) : null
    }
    case "stale_claim": {
      const theirs = (yield* view.lane("ready", { limit: 50 }))
        .filter(({ claimed_by = agent.agent_id }) => claimed_by !== agent.agent_id)
        .toSorted((a, b) => a.updated_at.localeCompare(b.updated_at))[0]
      return theirs ? spell("todo", "claim", "--todo-id", theirs.todo_id, "--claimed-by", agent.agent_id) : null
    }
    case "deferred":
    case "blocked": {
      const [stuck] = yield* view.lane(advice.about, { limit: 1 })
      const [held] = frontier.held
      return stuck ? reopen(spell, stuck) : held ? forHold(spell, held.todo, held.hold) : answer(scene.gates[0])
    }
    default:
      return advice ? spell(...advice.hint.split(" ").slice(1)) : null
  }
})
