/** The figures of the two meters. */

/** What the goal has used in its rolling window, beside its caps. */
export interface Budget {
  readonly window_hours: number
  readonly allowed_slots: number
  readonly spent_slots: number
  readonly reserved_slots: number
  readonly cost_usd: number
  readonly max_cost_usd: number
  /** Cache reads count at the goal's weight. */
  readonly tokens: number
  /** In full. Left out when there were none. */
  readonly cache_read_tokens?: number | undefined
  readonly max_tokens: number
  readonly time_ms: number
  readonly max_time_ms: number | null
}
