/** Usage over time. It is read from the ledger's running totals, so it costs the same for any number of turns. */
import { Effect, Schema } from "effect"
import { tokensOf } from "../facts/Budget.ts"
import { Instant, iso } from "../model/Fields.ts"
import type { Limits } from "../model/Goal.ts"
import { inspect } from "../services/Authority.ts"
import type { Totals } from "../store/Index.ts"
import type { Request } from "../store/Store.ts"
import type { Caller } from "../store/Transaction.ts"

/** `validated` bought work that passed validation. `wasted` is the rest. */
const Split = Schema.Struct({ validated: Schema.Finite, wasted: Schema.Finite })
const Meters = Schema.Struct({ cost_usd: Split, tokens: Split, time_ms: Split })
type Meters = typeof Meters.Type

export const Spend = Schema.Struct({
  step_ms: Schema.Finite,
  window_hours: Schema.Finite,
  /** As they stand now. */
  caps: Schema.Struct({ cost_usd: Schema.Finite, tokens: Schema.Finite, time_ms: Schema.NullOr(Schema.Finite) }),
  /** Of settled turns, oldest first: `step` in the step that ends `at`, `window` in the rolling window that does. */
  points: Schema.Array(Schema.Struct({ at: Instant, step: Meters, window: Meters })),
})
export type Spend = typeof Spend.Type

const steps = 48
const minute = 60_000
const day = 1440 * minute
const roundSteps = [1000, 5000, 15_000, ...[1, 2, 5, 10, 15, 30, 60, 120, 240, 360, 720].map((n) => n * minute)]

/** What was used after the first moment and not after the second. */
const between = (limits: Limits, early: Totals, late: Totals): Meters => {
  const used = (name: keyof Totals): number => early[name] - late[name]
  const split = (all: number, validated: number, unit = 1) => ({
    validated: validated / unit,
    wasted: (all - validated) / unit,
  })
  const weighed = (input_tokens: number, cache_read_tokens: number): number =>
    tokensOf(limits, { input_tokens, cache_read_tokens, output_tokens: 0 })
  return {
    cost_usd: split(used("nano_usd"), used("validated_nano_usd"), 1e9),
    tokens: split(
      weighed(used("input_tokens") + used("output_tokens"), used("cache_read_tokens")),
      weighed(used("validated_tokens"), used("validated_cache_read_tokens")),
    ),
    time_ms: split(used("time_ms"), used("validated_time_ms")),
  }
}

/** The last `hours`, in at most 49 steps. Default: the last day, or the goal's life if that is shorter. */
export const spend = (caller: Caller, hours?: number): Request<Spend> =>
  inspect(caller, function* (view) {
    const { limits, created_at } = view.goal
    const age = Math.max(view.now - Date.parse(created_at), 10_000)
    const span = hours === undefined ? Math.min(age, day) : hours * 60 * minute
    const step_ms = roundSteps.find((step) => step * steps >= span) ?? Math.ceil(span / steps / day) * day
    const count = Math.ceil(span / step_ms) + 1
    const end = Math.ceil(view.now / step_ms) * step_ms
    const moments = Array.from({ length: count + 1 }, (_, index) => Math.min(view.now, end - (count - index) * step_ms))
    const since = yield* Effect.forEach(moments, view.spentSince)
    const points: Array<Spend["points"][number]> = []
    for (const [index, at] of moments.entries()) {
      const [previous, current] = [since[index - 1], since[index]]
      if (!previous || !current) continue
      const windowStart = yield* view.spentSince(at - limits.window_hours * 60 * minute)
      points.push({
        at: iso(at),
        step: between(limits, previous, current),
        window: between(limits, windowStart, current),
      })
    }
    const caps = { cost_usd: limits.max_cost_usd, tokens: limits.max_tokens, time_ms: limits.max_time_ms ?? null }
    return { step_ms, window_hours: limits.window_hours, caps, points }
  })
