/** What spans and counters say: ids, numbers and words from fixed lists, and never anybody's text. */
import { Effect, Metric } from "effect"
import type { Verdict } from "../facts/Verdict.ts"
import { noUsage } from "../model/Fields.ts"
import type { Turn } from "../model/Turn.ts"

type Attributes = Readonly<Record<string, string | number | boolean | undefined>>

const annotate = (attributes: Attributes): Effect.Effect<void> =>
  Effect.annotateCurrentSpan(Object.fromEntries(Object.entries(attributes).filter(([, value]) => value !== undefined)))

/** Runs a decision in its span. */
export const decision = <A, E, R>(
  goalId: string,
  decide: Effect.Effect<A, E, R>,
  verdictIn: (result: A) => Verdict,
): Effect.Effect<A, E, R> =>
  decide.pipe(
    Effect.tap((result) => {
      const verdict = verdictIn(result)
      return annotate({
        "loopx.agent_id": verdict.agent_id,
        "loopx.todo_id": verdict.selected_todo?.todo_id,
        "loopx.should_run": verdict.should_run,
        "loopx.state": verdict.state,
        "loopx.action": verdict.effective_action,
        "loopx.rule": verdict.rule,
      })
    }),
    Effect.withSpan("loopx.decision", { attributes: { "loopx.goal_id": goalId } }),
  )

/** Puts a settled turn on the current span. */
export const describeTurn = (goalId: string, turn: Turn): Effect.Effect<void> =>
  annotate({
    "loopx.goal_id": goalId,
    "loopx.agent_id": turn.agent_id,
    "loopx.turn_id": turn.turn_id,
    "loopx.todo_id": turn.todo_id,
    "loopx.kind": turn.kind,
    "loopx.host": turn.host,
    "loopx.ending": turn.ending,
    "loopx.outcome": turn.outcome,
    "loopx.grade": turn.grade,
    "loopx.spent": turn.spent,
    "loopx.input_tokens": turn.usage?.input_tokens,
    "loopx.output_tokens": turn.usage?.output_tokens,
    "loopx.cost_usd": turn.usage?.cost_usd,
    "loopx.interventions": turn.interventions?.length ?? 0,
  })

const counters = {
  "loopx.turns": "Settled turns",
  "loopx.spend.slots": "Slots spent on validated work",
  "loopx.spend.usd": "Money that turns used, in US dollars",
  "loopx.spend.tokens": "Tokens that turns used",
  "loopx.spend.seconds": "Time that turns took",
  "loopx.interventions": "Times that the guard stepped in",
}

/** Call it once for a turn, after its settlement has been committed. */
export const countTurn = Effect.fnUntraced(function* (goalId: string, turn: Turn): Effect.fn.Return<void> {
  const add = (name: keyof typeof counters, amount: number, more?: Record<string, string>): Effect.Effect<void> => {
    const attributes = {
      "loopx.goal_id": goalId,
      "loopx.agent_id": turn.agent_id,
      "loopx.outcome": turn.outcome ?? "",
      ...more,
    }
    return Metric.update(Metric.counter(name, { description: counters[name], incremental: true, attributes }), amount)
  }
  const usage = turn.usage ?? noUsage
  yield* add("loopx.turns", 1)
  yield* add("loopx.spend.slots", turn.spent ? 1 : 0)
  yield* add("loopx.spend.usd", usage.cost_usd)
  yield* add("loopx.spend.tokens", usage.input_tokens, { "loopx.direction": "input" })
  yield* add("loopx.spend.tokens", usage.output_tokens, { "loopx.direction": "output" })
  yield* add("loopx.spend.seconds", usage.time_ms / 1000)
  for (const { kind } of turn.interventions ?? []) yield* add("loopx.interventions", 1, { "loopx.intervention": kind })
})
