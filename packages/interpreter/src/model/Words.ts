/** How views and explanations put numbers and todos into words. */
import { Text } from "@loopx/core"
import type { Budget } from "./Budget.ts"
import { type Grade, iso } from "./Fields.ts"
import { formatDuration } from "./Spelling.ts"

export const plural = (count: number, noun: string): string => `${count} ${noun}${count === 1 ? "" : "s"}`

/** The first few names, for a message. */
export const listed = (names: ReadonlyArray<string>): string =>
  names.slice(0, 10).join(", ") + (names.length > 10 ? ` and ${names.length - 10} more` : "")

export const dollars = (amount: number): string => `$${amount.toFixed(amount > 0 && amount < 0.01 ? 4 : 2)}`

/** By hand, because `Intl` takes longer to load than a status takes to build. */
export const compact = (count: number): string => {
  const [size, unit] = count >= 999_950 ? [1e6, "M"] : count >= 1000 ? [1e3, "k"] : [1, ""]
  return `${Number((count / size).toFixed(1))}${unit}`
}

/** To the second below an hour, and to the minute above. */
export const span = (ms: number): string => {
  const unit = ms < 3_600_000 ? 1000 : 60_000
  return ms < 500 ? "0s" : formatDuration(Math.round(ms / unit) * unit)
}

/** By this machine's clock, to the minute, with its zone. */
export const localTime = (instant: string): string => {
  const offset = -new Date(instant).getTimezoneOffset()
  const time = new Date(Date.parse(instant) + offset * 60_000).toISOString().slice(0, 16).replace("T", " ")
  const zone = new Date(Math.abs(offset) * 60_000).toISOString().slice(11, 16)
  return `${time} UTC${offset === 0 ? "" : `${offset > 0 ? "+" : "-"}${zone}`}`
}

/** When a cap that is reached lifts. The minute is rounded up, so that it has lifted by then. */
export const resumption = (freesAt: number | undefined): string =>
  freesAt === undefined
    ? "Waiting will not lift it, so it has to be raised."
    : `Work can resume at ${localTime(iso(Math.ceil(freesAt / 60_000) * 60_000))}, or once the cap is raised.`

export const named = ({ todo_id, text }: { readonly todo_id: string; readonly text: string }): string =>
  text.includes('"') ? `${todo_id} (${Text.oneLine(text, 80)})` : `${todo_id} "${Text.oneLine(text, 80)}"`

/** Every meter against its cap. */
export const spending = (budget: Budget): string =>
  [
    `${dollars(budget.cost_usd)} of ${dollars(budget.max_cost_usd)}`,
    `${compact(budget.tokens)} of ${compact(budget.max_tokens)} tokens`,
    `${budget.spent_slots} of ${plural(budget.allowed_slots, "slot")}`,
    ...(budget.max_time_ms === null ? [] : [`${span(budget.time_ms)} of ${span(budget.max_time_ms)}`]),
  ].join(", ")

export const spentInWindow = (budget: Budget): string =>
  `Spent in the last ${plural(budget.window_hours, "hour")}: ${spending(budget)}`

export const gradeMeanings: Readonly<Record<Grade, string>> = {
  proven: "its own check failed before the work and passes after it",
  no_regression: "the checks pass, but they passed before the work too",
  claimed: "it has no check, so this is the agent's word",
  owner: "it was closed on the owner's word",
}

/** Such as "2 proven, 1 claimed". */
export const gradeCounts = (grades: Readonly<Record<Grade, number>>): string =>
  Object.entries(grades)
    .filter(([, count]) => count > 0)
    .map(([grade, count]) => `${count} ${grade}`)
    .join(", ")
