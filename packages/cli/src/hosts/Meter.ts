/** Turns running totals into usage events. */
import type { UsageEvent } from "@loopx/core"

export interface Totals {
  readonly input: number
  readonly output: number
  readonly cost?: number
}

/**
 * A host tells its usage in several ways, some early and some complete. Each is a total that the turn has at least
 * reached, so the meter reports only what exceeds the highest so far, and nothing is counted twice.
 */
export const makeMeter = (): ((totals: Totals) => ReadonlyArray<UsageEvent>) => {
  const reported = { input: 0, output: 0, cost: 0 }
  const advance = (field: keyof Totals, total = 0): number => {
    const more = Math.max(0, total - reported[field])
    reported[field] += more
    return more
  }
  return ({ input, output, cost }) => {
    const [input_tokens, output_tokens] = [advance("input", input), advance("output", output)]
    const cost_usd = advance("cost", cost)
    if (input_tokens + output_tokens + cost_usd === 0) return []
    return [{ type: "usage", input_tokens, output_tokens, ...(cost === undefined ? {} : { cost_usd }) }]
  }
}
