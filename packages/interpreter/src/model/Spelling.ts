/** Values as people type them. A spelling with two readings is refused, never guessed. */
import { Effect } from "effect"
import { InvalidInput, Text } from "@loopx/core"

type Reader<A> = (text: string, name: string) => Effect.Effect<A, InvalidInput>

/** Why a spelling was turned down. */
class Problem {
  readonly ambiguous: boolean
  readonly hint: string
  constructor(hint: string, ambiguous = false) {
    this.hint = hint
    this.ambiguous = ambiguous
  }
}

const longestSpelling = 100

const reader =
  <A>(kind: string, examples: string, read: (text: string, now: number) => A | Problem | undefined): Reader<A> =>
  (text, name) =>
    Effect.clockWith((clock) => {
      // NFKC folds full-width digits and no-break spaces.
      const plain = text.normalize("NFKC").trim().toLowerCase().replace(/\s+/g, " ")
      const value = plain.length > longestSpelling ? undefined : read(plain, clock.currentTimeMillisUnsafe())
      if (value !== undefined && !(value instanceof Problem)) return Effect.succeed(value)
      const { ambiguous, hint } = value instanceof Problem ? value : new Problem(`Write it like ${examples}.`)
      return Effect.fail(
        new InvalidInput({
          code: `${ambiguous ? "ambiguous" : "invalid"}_${kind}`,
          problem: `${name}: "${Text.oneLine(text, 60)}" is ${ambiguous ? "an ambiguous" : "not a valid"} ${kind}.`,
          hint,
        }),
      )
    })

/** Reads 1234.5, 1,234.5, 1.234,5, 1 234, 1_234 and 1,5. A lone comma before three digits groups thousands. */
const decimal = (text: string): number | undefined => {
  if (/^(\d+\.?\d*|\.\d+)(e\+?\d{1,2})?$/.test(text)) return Number(text)
  const grouped = /^([1-9]\d{0,2}([,. _'’])(?:\d{2,3}\2)*\d{3})(?:(?!\2)[.,](\d+))?$/.exec(text)
  if (grouped) return Number(`${grouped[1]?.replace(/\D/g, "")}.${grouped[3] ?? 0}`)
  return /^\d+,\d+$/.test(text) ? Number(text.replace(",", ".")) : undefined
}

/** 1.500 is one and a half in London and fifteen hundred in Berlin. */
const groupedOrDecimal = (text: string, marks: RegExp, unit = ""): Problem | undefined =>
  /^[1-9]\d{0,2}[.,]\d{3}$/.test(text) && marks.test(text)
    ? new Problem(`Write ${text.replace(/\D/, "")}${unit} or ${Number(text.replace(",", "."))}${unit}.`, true)
    : undefined

const second = 1000
const minute = 60 * second
const hour = 60 * minute
const day = 24 * hour

const units: ReadonlyArray<readonly [RegExp, number]> = [
  [/^(ms|msecs?|millis|milliseconds?)$/, 1],
  [/^(s|secs?|seconds?)$/, second],
  [/^(m|mins?|minutes?)$/, minute],
  [/^(h|hrs?|hours?)$/, hour],
  [/^(d|days?)$/, day],
  [/^(w|wks?|weeks?)$/, 7 * day],
]
const cadences = new Map([
  ["hourly", hour],
  ["daily", day],
  ["weekly", 7 * day],
])

const readDuration = (text: string): number | Problem | undefined => {
  if (text === "0") return 0
  if (decimal(text) !== undefined) return new Problem(`Add a unit: ${text}s, ${text}m or ${text}h.`, true)
  const clock = /^(\d+):([0-5]\d)(?::([0-5]\d))?$/.exec(text)
  if (clock) {
    const [, first, middle, last] = clock
    if (last === undefined) return new Problem(`Write ${first}h${middle}m or ${first}m${middle}s.`, true)
    return Number(first) * hour + Number(middle) * minute + Number(last) * second
  }
  if (/(\d ?|\b)(mo|months?|monthly|y|yrs?|years?|yearly)(?![a-z])|^p[^t]*m/.test(text)) {
    return new Problem("Months and years differ in length: give days, such as 30d.", true)
  }
  const spelled = text
    .replace(/^p(?=t?\d)([\d.wd]*)t?/, "$1")
    .replace(/^half an? /, "0.5 ")
    .replace(/^(an?|one) /, "1 ")
    .replace(/^(\d+h)([0-5]\d)$/, "$1$2m")
  let total = 0
  let consumed = 0
  for (const [whole, digits = "", word = ""] of spelled.matchAll(/([\d.,]+)[ -]?([a-z]+)\.?,? ?(?:and )?/gy)) {
    const amount = decimal(digits)
    const size = units.find(([pattern]) => pattern.test(word))?.[1]
    if (amount === undefined || size === undefined) return undefined
    const problem = groupedOrDecimal(digits, size === 1 ? /\./ : /[.,]/, word)
    if (problem) return problem
    total += amount * size
    consumed += whole.length
  }
  if (consumed === 0 || consumed < spelled.length) return cadences.get(text)
  return total > 36_500 * day ? new Problem("The limit is 100 years.") : Math.round(total)
}

/** Milliseconds, from 90s, 1h30m, 1.5 hours, 01:30:00 or PT90M. */
export const duration: Reader<number> = reader("duration", "90s, 30m, 1h30m or 2 days", readDuration)

/** The spelling that `duration` reads back to the same whole number of milliseconds, such as 1h30m. */
export const formatDuration = (ms: number): string => {
  let rest = Math.max(0, Math.round(ms))
  let text = ""
  for (const [unit, size] of Object.entries({ d: day, h: hour, m: minute, s: second, ms: 1 })) {
    if (rest >= size) text += `${Math.floor(rest / size)}${unit}`
    rest %= size
  }
  return text || "0s"
}

const months = "january february march april may june july august september october november december".split(" ")
const weekday = /^(?:mon|tues?|wed(?:nes)?|thu(?:rs?)?|fri|sat(?:ur)?|sun)(?:day)?\.?,? /
const timeOfDay =
  /(?:^|,? (?:at )?|(?<=\d)t)(\d{1,2})(?=:| ?[ap]\.?m)(?::(\d\d)(?::(\d\d)(?:[.,](\d+))?)?)? ?(?:([ap])\.?m\.?)? ?(z|utc|gmt)? ?(?:([+-])(\d\d?):?(\d\d)?)?$/

type CalendarDay = readonly [year: number, month: number, day: number]

const readDay = (text: string, today: CalendarDay): CalendarDay | Problem | undefined => {
  if (text === "today") return today
  if (text === "tomorrow") {
    const next = new Date(Date.UTC(today[0], today[1] - 1, today[2] + 1))
    return [next.getUTCFullYear(), next.getUTCMonth() + 1, next.getUTCDate()]
  }
  const fields = text
    .replace(weekday, "")
    .replace(/(?<=\d)(st|nd|rd|th)\b( of)?/, "")
    .replace(/^(\d{4})(\d\d)(\d\d)$/, "$1-$2-$3")
    .split(/[-/., 年月日]+/)
    .filter((field) => field !== "")
  const named = fields.map((field) => (field.length < 3 ? 0 : months.findIndex((name) => name.startsWith(field)) + 1))
  const month = named.find((index) => index > 0)
  const numbers = fields.filter((field) => /^\d+$/.test(field))
  if (numbers.length + (month === undefined ? 0 : 1) !== fields.length || fields.length < 2) return undefined
  const year = numbers.find((field) => field.length === 4)
  if (year === undefined) return new Problem("Give the year in four digits, as in 2027-03-04.", true)
  if (fields.length !== 3) return undefined
  const [first = 0, last = 0] = numbers.filter((field) => field !== year).map(Number)
  if (month !== undefined) return [Number(year), month, first]
  if (numbers[0] === year || last > 12 || first === last) return [Number(year), first, last]
  if (first > 12) return [Number(year), last, first]
  const iso = (...parts: Array<number>) => [year, ...parts.map((part) => String(part).padStart(2, "0"))].join("-")
  return new Problem(`Write ${iso(first, last)} or ${iso(last, first)} (year-month-day).`, true)
}

const readInstant = (text: string, now: number): number | Problem | undefined => {
  if (text === "now") return now
  const relative = /^(?:in |\+)(.+)$|^(.+) from now$/.exec(text)
  const delay = readDuration(relative?.[1] ?? relative?.[2] ?? text)
  if (relative || (typeof delay === "number" && /\d ?[a-z]/.test(text))) {
    return typeof delay === "number" ? now + delay : delay
  }
  if (/^\d{10}$/.test(text)) return Number(text) * second
  if (/^\d{13}$/.test(text)) return Number(text)
  if (/[\dm] (?!utc|gmt)[a-z]{1,3}t$/.test(text) && /:|\d ?[ap]m/.test(text)) {
    return new Problem("Zone abbreviations name several zones: give an offset, such as -05:00, or UTC.", true)
  }

  const spelled = text.replace(/^(\d{8}t\d\d)(\d\d)(\d\d)/, "$1:$2:$3")
  const time = timeOfDay.exec(spelled)
  const [, hh = "0", mm = "0", ss = "0", fraction = "0", half, utc, sign, zoneHours = "0", zoneMinutes = "0"] =
    time ?? []
  if (Number(hh) > (half ? 12 : 23) || Number(mm) > 59 || Number(ss) > 59) return undefined
  if (Number(zoneHours) > 14 || Number(zoneMinutes) > 59) return undefined
  const offset =
    utc || sign ? (sign === "-" ? -1 : 1) * (Number(zoneHours) * hour + Number(zoneMinutes) * minute) : undefined

  const dayText = spelled.slice(0, time?.index)
  if (time && dayText === "") return new Problem(`Add the day: today ${text} or tomorrow ${text}.`, true)
  const wall = new Date(now + (offset ?? -new Date(now).getTimezoneOffset() * minute))
  const date = readDay(dayText, [wall.getUTCFullYear(), wall.getUTCMonth() + 1, wall.getUTCDate()])
  if (date === undefined || date instanceof Problem) return date
  const [year, month, dayOfMonth] = date
  const midnight = new Date(Date.UTC(year, month - 1, dayOfMonth))
  if (year < 1000 || midnight.getUTCMonth() !== month - 1 || midnight.getUTCDate() !== dayOfMonth) {
    return new Problem("The calendar has no such day.")
  }
  const hours = half ? (Number(hh) % 12) + (half === "p" ? 12 : 0) : Number(hh)
  const millis = Number(fraction.padEnd(3, "0").slice(0, 3))
  const parts = [year, month - 1, dayOfMonth, hours, Number(mm), Number(ss), millis] as const
  return offset === undefined ? new Date(...parts).getTime() : Date.UTC(...parts) - offset
}

/** Epoch milliseconds. Without a zone the time is local, and without a time it is the start of the day. */
export const instant: Reader<number> = reader(
  "date",
  "2027-03-04, 2027-03-04T09:00Z, 4 March 2027 9am, tomorrow 9:00 or in 2h",
  readInstant,
)

type Priority = "P0" | "P1" | "P2" | "P3" | "P4"

const priorities: ReadonlyArray<readonly [Priority, RegExp]> = [
  ["P0", /^(0|critical|urgent|blocker|highest)$/],
  ["P1", /^(1|high)$/],
  ["P2", /^(2|medium|med|normal)$/],
  ["P3", /^(3|low)$/],
  ["P4", /^(4|lowest|backlog)$/],
]

export const readPriority = (text: string): Priority | undefined => {
  const bare = text.replace(/^[[(](.*)[\])]$/, "$1").replace(/^p[ -]?(?=\d)/, "")
  return priorities.find(([, pattern]) => pattern.test(bare))?.[0]
}

export const priority: Reader<Priority> = reader("priority", "P0 (first) to P4 (last), or high or low", readPriority)

/** Takes a leading `[P1]` off a todo's text. */
export const splitPriority = (text: string): { readonly priority: Priority | undefined; readonly text: string } => {
  const tag = /^\s*(\*\*|`|)\[(p[0-4])\]\1(?!\():?\s*/i.exec(text)
  return { priority: readPriority(tag?.[2]?.toLowerCase() ?? ""), text: text.slice(tag?.[0].length ?? 0) }
}

/** A number from zero up, from 0.5, 0,5 or 1,000. */
export const number: Reader<number> = reader("number", "24 or 0.5", decimal)

/** US dollars, from 25, $25.50, 25,50 USD or $1,000. */
export const money: Reader<number> = reader("amount", "25, $2.50 or 1,000 USD", (text) => {
  if (/[€£¥₹]|eur|gbp|jpy|cny/.test(text)) return new Problem("Give the amount in US dollars.")
  const [, digits = "", thousands] = /^(?:us\$|\$|usd)? ?(.*?)(k)? ?(?:\$|usd|dollars?)?$/.exec(text) ?? []
  const amount = decimal(digits)
  if (amount === undefined) return undefined
  return groupedOrDecimal(digits, /\./) ?? amount * (thousands ? 1000 : 1)
})

const magnitudes: ReadonlyArray<readonly [RegExp, number]> = [
  [/^$/, 1],
  [/^(k|thousand)$/, 1e3],
  [/^(m|million)$/, 1e6],
  [/^(b|bn|g|billion)$/, 1e9],
]

/** A whole number from zero up, from 1000, 1,000, 1 000, 1e6, 50M or 1.5 million. */
export const count: Reader<number> = reader("count", "20, 1,000 or 50M", (text) => {
  const [, digits = "", word = ""] = /^(.*?) ?([a-z]*)$/.exec(text) ?? []
  const amount = decimal(digits)
  const size = magnitudes.find(([pattern]) => pattern.test(word))?.[1]
  if (amount === undefined || size === undefined) return undefined
  const total = size === 1 ? amount : Number((amount * size).toPrecision(15))
  return groupedOrDecimal(digits, size === 1 ? /\./ : /[.,]/, word) ?? (Number.isSafeInteger(total) ? total : undefined)
})
