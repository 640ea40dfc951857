/** Reads the numbers of a host's usage one by one, so that an odd field does not take the others with it. */
import { Predicate } from "effect"
import type { LogEvent } from "./AgentHost.ts"
import * as Text from "./Text.ts"

/** For one turn. */
export interface Amounts {
  /** A field of `usage`, or 0 where it is missing or no amount. A number in quotes counts. */
  readonly read: (usage: unknown, field: string) => number
  /** The warnings since the last call. Each field gets at most one. */
  readonly warnings: () => ReadonlyArray<LogEvent>
}

/** A new reader of amounts. */
export const amounts = (): Amounts => {
  const warned = new Set<string>()
  const pending: Array<LogEvent> = []
  return {
    warnings: () => pending.splice(0),
    read: (usage, field) => {
      const value = Predicate.hasProperty(usage, field) ? usage[field] : undefined
      // Providers without a cache send null for it.
      if (value === undefined || (value === null && /cache/i.test(field))) return 0
      const amount = Predicate.isString(value) && value.trim() !== "" ? Number(value) : value
      const counts = Predicate.isNumber(amount) && amount >= 0 && amount <= Number.MAX_SAFE_INTEGER
      if ((!counts || amount !== value) && !warned.has(field)) {
        warned.add(field)
        const shown = Text.oneLine(Predicate.isNumber(value) ? `${value}` : JSON.stringify(value), 40)
        const effect = counts ? "It was read as a number" : "It was left out, so the caps may bind late"
        pending.push({ type: "log", level: "warning", text: `The host's usage gave ${field} as ${shown}. ${effect}.` })
      }
      return counts ? amount : 0
    },
  }
}
