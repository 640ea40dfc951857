/** Numbers, times and names of states, as the page says them. */
import type { Concern, Grade, Outcome, Projections, Proof, Review } from "@loopx/interpreter"

export type Tone = "neutral" | "accent" | "good" | "warn" | "bad"

export interface Label {
  readonly text: string
  readonly tone: Tone
  readonly meaning?: string
}

export const phases: Record<Projections.GoalStatus["phase"], Label> = {
  needs_you: { text: "Needs you", tone: "warn" },
  running: { text: "Running", tone: "accent" },
  ready: { text: "Ready to run", tone: "neutral" },
  throttled: { text: "Budget spent", tone: "bad" },
  waiting: { text: "Waiting", tone: "neutral" },
  paused: { text: "Paused", tone: "neutral" },
  closed: { text: "Closed", tone: "good" },
}

export const grades: Record<Grade, Label> = {
  proven: { text: "Proven", tone: "good", meaning: "Its check failed before and passes now." },
  no_regression: { text: "No regression", tone: "accent", meaning: "Its check passed before and still does." },
  claimed: { text: "Claimed", tone: "warn", meaning: "It has no check, so this is the agent's word." },
  owner: { text: "Your word", tone: "neutral", meaning: "You marked it as done." },
}

export const outcomes: Record<Outcome | "running", Label> = {
  running: { text: "Running", tone: "accent" },
  delivered: { text: "Delivered", tone: "good" },
  in_review: { text: "In review", tone: "warn" },
  conflict: { text: "Conflict", tone: "bad" },
  planned: { text: "Planned", tone: "neutral" },
  observed: { text: "Observed", tone: "neutral" },
  unchanged: { text: "Unchanged", tone: "neutral" },
  failed: { text: "Failed", tone: "bad" },
  blocked: { text: "Blocked", tone: "bad" },
  asked: { text: "Asked you", tone: "warn" },
  progressed: { text: "Progress", tone: "neutral" },
  released: { text: "Released", tone: "neutral" },
  abandoned: { text: "Abandoned", tone: "neutral" },
}

export const deferredQuestion: Label = { text: "Question deferred", tone: "neutral" }

export const proofs: Record<Proof, Label> = {
  owner_check: { text: "Your check", tone: "good", meaning: "It would fail again if the change were taken away." },
  new_tests: { text: "New tests", tone: "good", meaning: "They fail without the rest of the change." },
  none: { text: "None", tone: "neutral", meaning: "No check is known to notice if the change were taken away." },
}

export const verdicts: Record<Review["verdict"], Label> = {
  approved: { text: "Approved", tone: "good" },
  rejected: { text: "Rejected", tone: "bad" },
  none: { text: "No verdict", tone: "warn" },
}

export const concernNames: Record<Concern["kind"], string> = {
  tests_removed: "Tests removed",
  check_config: "Test set-up changed",
  hollow_tests: "Hollow tests",
  stub: "Stub",
  no_change: "No change",
  left_out: "Left out of the commit",
  unreviewed: "Not reviewed",
  review_note: "Reviewer's remark",
  new_dependency: "New dependency",
  old_tests_fail: "Old tests fail",
}

export const interventions: Record<"steer" | "block" | "abort", Label> = {
  steer: { text: "Guard steered", tone: "warn" },
  block: { text: "Guard blocked", tone: "warn" },
  abort: { text: "Guard stopped it", tone: "bad" },
}

export const checkLabel = ({ exit_code }: { readonly exit_code: number | null }): Label =>
  exit_code === 0
    ? { text: "Passed", tone: "good" }
    : { text: exit_code === null ? "Timed out" : `Exit ${exit_code}`, tone: "bad" }

const dollars = new Intl.NumberFormat("en", { style: "currency", currency: "USD" })
const short = new Intl.NumberFormat("en", { notation: "compact", maximumFractionDigits: 1 })
const grouped = new Intl.NumberFormat("en")

export const money = (usd: number): string => (usd > 0 && usd < 0.005 ? "<$0.01" : dollars.format(usd))
export const compact = (amount: number): string => short.format(amount)
export const count = (amount: number): string => grouped.format(amount)
export const plural = (amount: number, noun: string): string => `${count(amount)} ${noun}${amount === 1 ? "" : "s"}`
export const spaced = (name: string): string => name.replaceAll(/[_-]/g, " ")
export const sentence = (name: string): string => spaced(name).replace(/^./, (first) => first.toUpperCase())

export const stateName = (state: string): string => (state === "superseded" ? "dropped" : spaced(state))

/** `todo_007` as `#7`, which the command line takes too, and `turn_007` as `turn 7`. */
export const shortId = (id: string): string => id.replace(/^todo_0*(?=\d)/, "#").replace(/^turn_0*(?=\d)/, "turn ")

export const shortCommand = (line: string): string =>
  line.startsWith("loopx ") ? line.replaceAll(/(?<=--todo-id |reopen |update )todo_0*(?=\d+(?: |$))/g, "") : line

export const duration = (ms: number): string => {
  const seconds = Math.round(ms / 1000)
  if (seconds < 1) return ms <= 0 ? "0s" : "<1s"
  if (seconds < 60) return `${seconds}s`
  const minutes = Math.round(seconds / 60)
  if (minutes < 60) return `${minutes}m`
  const hours = Math.floor(minutes / 60)
  return hours >= 48 ? `${Math.round(hours / 24)}d` : `${hours}h${minutes % 60 === 0 ? "" : ` ${minutes % 60}m`}`
}

export const relative = (instant: string): string => {
  const ahead = Date.parse(instant) - Date.now()
  const span = duration(Math.abs(ahead)).replace(/ .*/, "")
  return Math.abs(ahead) < 45_000 ? "just now" : ahead > 0 ? `in ${span}` : `${span} ago`
}

const formatter = (options: Intl.DateTimeFormatOptions): ((instant: string) => string) => {
  let format: Intl.DateTimeFormat | undefined
  return (instant) => (format ??= new Intl.DateTimeFormat(undefined, options)).format(new Date(instant))
}

export const clock = formatter({ hour: "numeric", minute: "2-digit" })
export const exactClock = formatter({ hour: "numeric", minute: "2-digit", second: "2-digit" })
export const date = formatter({ month: "short", day: "numeric" })
export const day = formatter({ weekday: "long", month: "long", day: "numeric" })
export const moment = formatter({ dateStyle: "medium", timeStyle: "medium" })

export const dateAndClock = (instant: string): string => `${date(instant)}, ${clock(instant)}`

/** What a deferred todo waits for. */
export const condition = (resumeWhen: string): string => {
  const [, kind = "", rest = ""] = /^(\w+):(.*)$/s.exec(resumeWhen) ?? []
  if (kind === "resume_at") return `Until ${dateAndClock(rest)}`
  if (kind === "todo_done") return `Until ${shortId(rest)} is done`
  if (kind === "monitor_changed") return `Until ${shortId(rest)} sees a change`
  if (kind === "pr_merged") return `Until ${rest} is merged`
  return kind === "capacity_available" ? `Until ${rest} is available` : resumeWhen
}

const inThisZone = (found: string, time: string, hours = "0"): string => {
  const at = Date.parse(`${time.replace(" ", "T")}Z`) - Number(hours) * 3_600_000
  return Number.isNaN(at) ? found : dateAndClock(new Date(at).toISOString())
}

const rewordings: ReadonlyArray<readonly [RegExp, (found: string, first: string, second?: string) => string]> = [
  [
    /\bresumes on (\w+:\S+?)(?=\.?(?:\s|$))/g,
    (_, resumeWhen) => `waits ${condition(resumeWhen).replace("Until", "until")}`,
  ],
  [/(\d{4}-\d\d-\d\d[T ]\d\d:\d\d)(?::[\d.]+Z| UTC([+-]\d+(?:\.\d+)?)?)/g, inThisZone],
  [/(?<![\w/-])(?:todo|turn)_\d+(?![\w/-]|\.\w)/g, shortId],
  [/\b(?:superseded|no_regression|in_review)\b/g, stateName],
]

/** loopx's messages name ids, states and times as the command line does. What they quote stays as it was written. */
export const plain = (message: string): string =>
  message
    .split(/("[^"\n]*")/)
    .map((part, index) =>
      index % 2 === 1 ? part : rewordings.reduce((text, [pattern, reword]) => text.replace(pattern, reword), part),
    )
    .join("")
    .replace(/^turn(?= \d)/, "Turn")
