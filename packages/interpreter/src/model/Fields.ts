/** The small types that records share. Records are stored, exported and printed as the same JSON. */
import { Schema } from "effect"

/** A moment, as `Date#toISOString` writes it, so that text order is time order. */
export const Instant = Schema.String

export const iso = (epochMs: number): string => new Date(epochMs).toISOString()

export const text = Schema.optional(Schema.String)
export const flag = Schema.optional(Schema.Boolean)
export const count = Schema.optional(Schema.Finite)
export const list = Schema.optional(Schema.Array(Schema.String))

/** How much a completed todo can be trusted, from most to least. `owner` is the owner's own word. */
export const Grade = Schema.Literals(["proven", "no_regression", "claimed", "owner"])
export type Grade = typeof Grade.Type

/** Tokens, money and time. */
export const Usage = Schema.Struct({
  input_tokens: Schema.Finite,
  /** How many of `input_tokens` were read from the provider's cache. Left out when none were. */
  cache_read_tokens: count,
  output_tokens: Schema.Finite,
  cost_usd: Schema.Finite,
  time_ms: Schema.Finite,
})
export type Usage = typeof Usage.Type

export const noUsage: Usage = { input_tokens: 0, output_tokens: 0, cost_usd: 0, time_ms: 0 }

/** The field for a usage, which leaves it out at zero. */
export const cacheReads = (tokens: number): Pick<Usage, "cache_read_tokens"> =>
  tokens > 0 ? { cache_read_tokens: tokens } : {}

export const addUsage = (a: Usage, b: Partial<Usage>): Usage => ({
  input_tokens: a.input_tokens + (b.input_tokens ?? 0),
  ...cacheReads((a.cache_read_tokens ?? 0) + Math.min(b.cache_read_tokens ?? 0, b.input_tokens ?? 0)),
  output_tokens: a.output_tokens + (b.output_tokens ?? 0),
  // Rounded to a billionth of a dollar, so that sums of decimal prices stay decimal.
  cost_usd: Math.round((a.cost_usd + (b.cost_usd ?? 0)) * 1e9) / 1e9,
  time_ms: a.time_ms + (b.time_ms ?? 0),
})

/** `todo_007`, `turn_012`: short to type, and in order. */
export const numbered = (kind: string, number: number): string => `${kind}_${String(number).padStart(3, "0")}`

/** The id that a person means by `7` or `#7`. Any other text is an id already. */
export const idOf = (kind: string, text: string): string =>
  /^#?\d{1,9}$/.test(text) ? numbered(kind, Number(text.replace("#", ""))) : text

/** A rule that fired, as `loopx explain` cites it. */
export const Citation = Schema.Struct({ machine: Schema.String, rule: Schema.String, observation: Schema.String })
export type Citation = typeof Citation.Type

export const cite = ({ machine, rule, observation }: Citation): Citation => ({ machine, rule, observation })

/** The distinct items of two lists, or nothing when there are none, since records leave empty lists out. */
export const union = (
  first: ReadonlyArray<string> | undefined,
  second: ReadonlyArray<string> | undefined,
): ReadonlyArray<string> | undefined => present([...new Set([...(first ?? []), ...(second ?? [])])])

export const present = <A>(items: ReadonlyArray<A> | undefined): ReadonlyArray<A> | undefined =>
  items?.length ? items : undefined
