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
    Effect.withSpan("loopx.decision", { attributes: { "loopx.goal_id": goalId } }, { captureStackTrace: false }),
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

const counter = (name: string, description: string): Metric.Counter<number> =>
  Metric.counter(name, { description, incremental: true })

const turns = counter("loopx.turns", "Settled turns")
const slots = counter("loopx.spend.slots", "Slots spent on validated work")
const money = counter("loopx.spend.usd", "Money that turns used, in US dollars")
const tokens = counter("loopx.spend.tokens", "Tokens that turns used")
const inputTokens = Metric.withAttributes(tokens, { "loopx.direction": "input" })
const outputTokens = Metric.withAttributes(tokens, { "loopx.direction": "output" })
const seconds = counter("loopx.spend.seconds", "Time that turns took")
const interventions = counter("loopx.interventions", "Times that the guard stepped in")

const count = Effect.fnUntraced(function* (turn: Turn): Effect.fn.Return<void> {
  const usage = turn.usage ?? noUsage
  yield* Metric.update(turns, 1)
  yield* Metric.update(slots, turn.spent ? 1 : 0)
  yield* Metric.update(money, usage.cost_usd)
  yield* Metric.update(inputTokens, usage.input_tokens)
  yield* Metric.update(outputTokens, usage.output_tokens)
  yield* Metric.update(seconds, usage.time_ms / 1000)
  for (const { kind } of turn.interventions ?? [])
    yield* Metric.update(Metric.withAttributes(interventions, { "loopx.intervention": kind }), 1)
})

/** Call it once for a turn, after its settlement has been committed. */
export const countTurn = (goalId: string, turn: Turn): Effect.Effect<void> =>
  Effect.updateService(count(turn), Metric.CurrentMetricAttributes, (outer) => ({
    ...outer,
    "loopx.goal_id": goalId,
    "loopx.agent_id": turn.agent_id,
    "loopx.outcome": turn.outcome ?? "",
  }))
