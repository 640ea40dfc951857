/** The two meters over the rolling window, with what live turns have reserved and used so far. */
import { Effect } from "effect"
import type { Facts } from "../machines/QuotaMachine.ts"
import type { Budget } from "../model/Budget.ts"
import { type Usage, addUsage, cacheReads } from "../model/Fields.ts"
import type { Limits } from "../model/Goal.ts"
import type { LedgerEntry } from "../model/LedgerEntry.ts"
import type { Lease } from "../model/Turn.ts"
import type { Totals } from "../store/Index.ts"
import type { Steps } from "../store/Rows.ts"
import type { Transaction } from "../store/Transaction.ts"
import type { View } from "../store/View.ts"

export type { Budget }

export const allowedSlots = ({ allowed_slots, window_hours, slot_minutes, compute }: Limits): number =>
  allowed_slots ?? Math.round(((window_hours * 60) / slot_minutes) * compute)

/** What counts under the token cap. */
export const tokensOf = (
  { cache_read_weight = 1 }: Limits,
  usage: Pick<Usage, "input_tokens" | "cache_read_tokens" | "output_tokens">,
): number =>
  Math.round(usage.input_tokens + usage.output_tokens - (1 - cache_read_weight) * (usage.cache_read_tokens ?? 0))

interface Leases {
  readonly live: ReadonlyArray<Lease>
  readonly lapsed: ReadonlyArray<Lease>
}

/** A lapsed lease's usage counts, and its slot does not. */
const budgetOf = (limits: Limits, spent: Totals, leases: Leases): Budget => {
  const used = [...leases.live, ...leases.lapsed].reduce<Usage>((sum, lease) => addUsage(sum, lease.usage), {
    input_tokens: spent.input_tokens,
    cache_read_tokens: spent.cache_read_tokens,
    output_tokens: spent.output_tokens,
    cost_usd: spent.nano_usd / 1e9,
    time_ms: spent.time_ms,
  })
  return {
    window_hours: limits.window_hours,
    allowed_slots: allowedSlots(limits),
    spent_slots: spent.slots,
    reserved_slots: leases.live.filter(({ kind }) => kind !== "merge").length,
    cost_usd: used.cost_usd,
    max_cost_usd: limits.max_cost_usd,
    tokens: tokensOf(limits, used),
    ...cacheReads(used.cache_read_tokens ?? 0),
    max_tokens: limits.max_tokens,
    time_ms: used.time_ms,
    max_time_ms: limits.max_time_ms ?? null,
  }
}

/** `freesAt` is when enough has left the window for a turn to begin, if a cap is reached and time alone will lift it. */
export const measure = Effect.fnUntraced(function* (
  view: View,
  leases: Leases,
): Steps<{ readonly budget: Budget; readonly freesAt: number | undefined }> {
  const { limits } = view.goal
  const window = limits.window_hours * 3_600_000
  const budget = budgetOf(limits, yield* view.spentSince(view.now - window), leases)
  if (exhausted(budget) === "none") return { budget, freesAt: undefined }
  const spentUp = (spent: Totals): boolean => exhausted(budgetOf(limits, spent, leases)) !== "none"
  // Bisects for the first entry whose leaving is enough.
  let [early, late] = [Math.floor(view.now - window), Math.max(view.now, view.count("ledger_at"))]
  if (spentUp(yield* view.spentSince(late))) return { budget, freesAt: undefined }
  while (late - early > 1) {
    const middle = Math.floor((early + late) / 2)
    if (spentUp(yield* view.spentSince(middle))) early = middle
    else late = middle
  }
  return { budget, freesAt: late + window }
})

/** The caps on usage, which also end a live turn. */
export const capReached = (budget: Budget): Exclude<Facts["exhausted"], "slots"> => {
  if (budget.cost_usd >= budget.max_cost_usd) return "money"
  if (budget.tokens >= budget.max_tokens) return "tokens"
  return budget.time_ms >= (budget.max_time_ms ?? Infinity) ? "time" : "none"
}

export const hasSlot = (budget: Budget): boolean => budget.spent_slots + budget.reserved_slots < budget.allowed_slots

export const exhausted = (budget: Budget): Facts["exhausted"] => (hasSlot(budget) ? capReached(budget) : "slots")

/** The goal's next line of the ledger. */
export const entryOf = (tx: Transaction, fields: Omit<LedgerEntry, "number" | "at">): LedgerEntry => ({
  number: tx.count("ledger") + 1,
  at: tx.at,
  ...fields,
})
