/** Usage in total, over time and by todo. Sums come from the ledger's running totals, and cost the same at any length. */
import { Effect, Schema } from "effect"
import { Text } from "@loopx/core"
import { tokensOf } from "../facts/Budget.ts"
import { Instant, type Usage, addUsage, iso, noUsage } from "../model/Fields.ts"
import type { Limits } from "../model/Goal.ts"
import { inspect } from "../services/Transactions.ts"
import type { Totals } from "../store/Index.ts"
import type { Query, Steps } from "../store/Rows.ts"
import type { Request } from "../store/Store.ts"
import type { Caller } from "../store/Transaction.ts"
import type { View } from "../store/View.ts"

const number = Schema.Finite

/** `validated` bought work that passed validation and stands. `running` is of unsettled turns. `wasted` is the rest. */
const Split = Schema.Struct({ validated: number, wasted: number, running: Schema.optional(number) })
const Meters = Schema.Struct({ cost_usd: Split, tokens: Split, time_ms: Split })
type Meters = typeof Meters.Type

/** Usage in total and over time, with what bought validated work apart from the rest. */
export const Spend = Schema.Struct({
  step_ms: number,
  window_hours: number,
  /** As they stand now. */
  caps: Schema.Struct({ cost_usd: number, tokens: number, time_ms: Schema.NullOr(number) }),
  /** `window` is what counts against the caps. */
  totals: Schema.Struct({ window: Meters, today: Meters, all: Meters }),
  /** Oldest first: `step` in the step that ends `at`, `window` in the rolling window that does. */
  points: Schema.Array(Schema.Struct({ at: Instant, step: Meters, window: Meters })),
})
export type Spend = typeof Spend.Type

const steps = 48
const minute = 60_000
const day = 1440 * minute
const roundSteps = [1000, 5000, 15_000, ...[1, 2, 5, 10, 15, 30, 60, 120, 240, 360, 720].map((n) => n * minute)]

/** What was used after a moment. `undone` is the part that was validated and then rolled back. */
interface Since extends Totals {
  readonly undone: Usage
}

const sumOf = (records: ReadonlyArray<{ readonly usage?: Usage | undefined }>): Usage =>
  records.reduce((sum, { usage = {} }) => addUsage(sum, usage), noUsage)

const readerOf = Effect.fnUntraced(function* (view: View): Steps<(at: number) => Query<Since>> {
  const undone = (yield* view.rolledBack).filter(({ grade, kind }) => grade !== undefined && kind !== "merge")
  return (at) =>
    Effect.map(view.spentSince(at), (totals) => ({
      ...totals,
      undone: sumOf(undone.filter(({ settled_at = "" }) => Date.parse(settled_at) > at)),
    }))
})

/** What was used after the first moment and not after the second. */
const between = (limits: Limits, early: Since, late: Since, running: Usage | undefined): Meters => {
  const used = (name: keyof Totals): number => early[name] - late[name]
  const undone = (amount: (usage: Usage) => number): number => amount(early.undone) - amount(late.undone)
  const split = (all: number, passed: number, amount: (usage: Usage) => number, unit = 1) => {
    const validated = Math.max(0, passed - undone(amount))
    return { validated: validated / unit, wasted: (all - validated) / unit, running: running && amount(running) / unit }
  }
  const weighed = (input_tokens: number, cache_read_tokens: number): number =>
    tokensOf(limits, { input_tokens, cache_read_tokens, output_tokens: 0 })
  return {
    cost_usd: split(used("nano_usd"), used("validated_nano_usd"), ({ cost_usd }) => Math.round(cost_usd * 1e9), 1e9),
    tokens: split(
      weighed(used("input_tokens") + used("output_tokens"), used("cache_read_tokens")),
      weighed(used("validated_tokens"), used("validated_cache_read_tokens")),
      (usage) => tokensOf(limits, usage),
    ),
    time_ms: split(used("time_ms"), used("validated_time_ms"), ({ time_ms }) => time_ms),
  }
}

/** Which time `spend` covers. */
export interface SpendOptions {
  /** Default: the rolling window, or the goal's life if that is shorter. */
  readonly hours?: number | undefined
  /** When today began, in epoch milliseconds. Default: this machine's midnight. */
  readonly midnight?: number | undefined
}

/** What the goal has used, in at most 49 steps. */
export const spend = (caller: Caller, { hours, midnight }: SpendOptions = {}): Request<Spend> =>
  inspect(caller, function* (view) {
    const { limits, created_at } = view.goal
    const { now } = view
    const window = limits.window_hours * 60 * minute
    const span =
      hours === undefined ? Math.min(Math.max(now - Date.parse(created_at), 0) + 10_000, window) : hours * 60 * minute
    const step_ms = roundSteps.find((step) => step * steps >= span) ?? Math.ceil(span / steps / day) * day
    const since = yield* readerOf(view)
    const leases = yield* view.leases
    const running = leases.length > 0 ? sumOf(leases) : undefined
    const nothing = yield* since(Number.MAX_SAFE_INTEGER)
    const untilNow = (start: number) => Effect.map(since(start), (early) => between(limits, early, nothing, running))

    const points: Array<Spend["points"][number]> = []
    let [at, previous] = [now - span, yield* since(now - span)]
    while (at < now) {
      at = Math.min(now, (Math.floor(at / step_ms) + 1) * step_ms)
      const [current, live] = at === now ? [nothing, running] : [yield* since(at), undefined]
      const step = between(limits, previous, current, live)
      points.push({ at: iso(at), step, window: between(limits, yield* since(at - window), current, live) })
      previous = current
    }
    const totals = {
      window: yield* untilNow(now - window),
      today: yield* untilNow((midnight ?? new Date(now).setHours(0, 0, 0, 0)) - 1),
      all: yield* untilNow(0),
    }
    const caps = { cost_usd: limits.max_cost_usd, tokens: limits.max_tokens, time_ms: limits.max_time_ms ?? null }
    return { step_ms, window_hours: limits.window_hours, caps, totals, points }
  })

/** Usage for each todo. */
export const SpendByTodo = Schema.Struct({
  /** How many turns were counted, and whether there are older ones. */
  turns: Schema.Int,
  more: Schema.Boolean,
  /** The costliest first. The turns that had no todo share one row, with nulls. */
  todos: Schema.Array(
    Schema.Struct({
      todo_id: Schema.NullOr(Schema.String),
      text: Schema.NullOr(Schema.String),
      turns: Schema.Int,
      cost_usd: number,
      tokens: number,
      time_ms: number,
    }),
  ),
})
export type SpendByTodo = typeof SpendByTodo.Type

/** What each todo used in the latest `turns` turns, by default 100, the running ones included. */
export const spendByTodo = (
  caller: Caller,
  { turns: limit = 100 }: { readonly turns?: number | undefined } = {},
): Request<SpendByTodo> =>
  inspect(caller, function* (view) {
    const live = new Map((yield* view.leases).map((lease) => [lease.turn_id, lease]))
    const turns = yield* view.turns({ limit })
    const todos = [...Map.groupBy(turns, ({ todo_id }) => todo_id ?? null)].map(([todo_id, its]) => {
      const usage = sumOf(its.map((turn) => live.get(turn.turn_id) ?? turn))
      const text = todo_id && Text.oneLine(its[0]?.title ?? "", 200)
      const { cost_usd, time_ms } = usage
      return { todo_id, text, turns: its.length, cost_usd, tokens: tokensOf(view.goal.limits, usage), time_ms }
    })
    return {
      turns: turns.length,
      more: view.count("turns") > limit,
      todos: todos.toSorted((a, b) => b.cost_usd - a.cost_usd),
    }
  })
