/** Turns running totals into usage events. */
import type { HostEvent, ProcessHost } from "@loopx/core"

export interface Totals {
  /** With `cached`. */
  readonly input?: number
  readonly cached?: number
  readonly output?: number
  readonly cost?: number
}

export const plus = (a: Totals, b: Totals): Totals => ({
  input: (a.input ?? 0) + (b.input ?? 0),
  cached: (a.cached ?? 0) + (b.cached ?? 0),
  output: (a.output ?? 0) + (b.output ?? 0),
})

/**
 * A host tells its usage in several ways, some early and some complete. Each is a total that the turn has at least
 * reached, so the meter reports only what exceeds the highest so far, and nothing is counted twice.
 * Warnings about odd amounts go along.
 */
export const makeMeter = ({ warnings }: ProcessHost.Amounts): ((totals: Totals) => ReadonlyArray<HostEvent>) => {
  const reported = { input: 0, cached: 0, output: 0, cost: 0 }
  return (totals) => {
    const advance = (field: keyof Totals): number => {
      const more = Math.max(0, (totals[field] ?? 0) - reported[field])
      reported[field] += more
      return more
    }
    const [input_tokens, output_tokens, cost_usd] = [advance("input"), advance("output"), advance("cost")]
    if (input_tokens + output_tokens + cost_usd === 0) return warnings()
    const cost = totals.cost === undefined ? {} : { cost_usd }
    return [
      { type: "usage", input_tokens, cache_read_tokens: advance("cached"), output_tokens, ...cost },
      ...warnings(),
    ]
  }
}
