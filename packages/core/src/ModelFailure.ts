/** Sorts a model's failure by whose doing it is. */
import type { EndEvent, FailureCause } from "./AgentHost.ts"
import * as Text from "./Text.ts"

/** What a host's structured fields say of a failure. They count for more than its words. */
export interface FailureFacts {
  readonly cause?: FailureCause | undefined
  /** The HTTP status. */
  readonly status?: number | undefined
  /** Epoch milliseconds. */
  readonly resetsAt?: number | undefined
}

/** Providers send these under any status. */
const certain: ReadonlyArray<readonly [FailureCause, RegExp]> = [
  ["limit", /hit your [\w -]{0,30}limit|usage[ _]?limit|\bper[ _]?(?:minute|day)\b/i],
  [
    "credits",
    /insufficient[ _](?:quota|credits|balance|funds)|credit balance|out of (?:credits|extra usage|budget)|(?:more|no) credits|spend(?:ing)? (?:cap|limit)|quota exceeded\. check your plan|payment required/i,
  ],
  [
    "sign_in",
    /(?:organi[sz]ation|account) (?:has been|is|was) (?:disabled|deactivated|suspended)|disabled organi[sz]ation|could not be refreshed|(?:oauth|token) refresh failed|failed to refresh|invalid_grant|(?:sign|log) in again|api key not valid/i,
  ],
  ["setup", /cannot be used with root/i],
]

const likely: ReadonlyArray<readonly [FailureCause, RegExp]> = [
  ["model", /model_not_found|\bmodel\b.{0,80}(?:is not supported when|not found|does not exist)|unknown model/i],
  [
    "sign_in",
    /\bunauthori[sz]ed\b|authenticat|\bapi[ _-]?key\b|not logged in|\/login\b|missing environment variable|no models available/i,
  ],
  ["limit", /rate[ _-]?limit|too many requests|throttl|resource[ _]exhausted|quota exceeded/i],
  [
    "outage",
    /overloaded|high demand|at capacity|(?:service|temporarily|capacity is) unavailable|(?:server|internal|network|api)[ _]error(?!:)|connection (?:error|refused|reset|failed|closed|lost)|(?:unable to|cannot) connect|error sending request|stream (?:disconnected|ended|closed)|fetch failed|socket (?:hang up|connection was closed)|other side closed|^terminated\b|timed out|\bE(?:CONN[A-Z]+|NOTFOUND|TIMEDOUT|AI_AGAIN|PIPE|NETUNREACH)\b/i,
  ],
]

const byStatus: Readonly<Record<number, FailureCause>> = {
  401: "sign_in",
  402: "credits",
  403: "sign_in",
  404: "model",
  408: "outage",
  429: "limit",
}

const causeOf = (words: string, given: number | undefined): FailureCause | undefined => {
  const status = given ?? Number(/^(?:\D{0,60}[ (:])?([45]\d\d)\b/.exec(words)?.[1])
  const among = (patterns: typeof certain): FailureCause | undefined =>
    patterns.find(([, pattern]) => pattern.test(words))?.[0]
  // An overloaded service may well mention the key, so the status comes before the looser patterns.
  return among(certain) ?? (status >= 500 ? "outage" : byStatus[status]) ?? among(likely)
}

const minute = 60_000
const unitMillis: Readonly<Record<string, number>> = { d: 1440 * minute, h: 60 * minute, m: minute, s: 1000 }

/** A reset that the words give as a wait, as an ISO time, or as Codex does: in local time, cut to the minute. */
const resetIn = (words: string, now: number): number | undefined => {
  const when = /(?:try again|retry|resets?) (?:in|after|at) ~?(.{1,60})/i.exec(words)?.[1] ?? ""
  const wait = /^(?:[\d.]+ ?(?:d|h|m(?!s|illi)|s)[a-z]*[ ,]*)+/i.exec(when)?.[0]
  if (wait !== undefined) {
    const parts = [...wait.toLowerCase().matchAll(/([\d.]+) ?([dhms])/g)]
    return parts.reduce((at, [, count, unit = ""]) => at + Number(count) * (unitMillis[unit] ?? 0), now)
  }
  const iso = /^\d{4}-\d\d-\d\dT[\d:.]+(?:Z|[+-]\d\d:\d\d)/.exec(when)?.[0]
  if (iso !== undefined) return Date.parse(iso)
  const [, day, year, time] = /^(?:([a-z]{3} \d\d?)[a-z]*, (\d{4}) )?(\d\d?:\d\d [AP]M)/i.exec(when) ?? []
  if (time === undefined) return undefined
  return Date.parse(`${day === undefined ? new Date(now).toDateString() : `${day} ${year}`} ${time}`) + minute
}

/** The end of a turn whose model could not be asked, sorted by what is known of it, and else by the host's words. */
export const modelFailure = (message: string, facts: FailureFacts = {}): EndEvent => {
  const words = Text.oneLine(Text.redact(message), 2000)
  const detail = Text.oneLine(words, 400)
  const cause = facts.cause ?? causeOf(words, facts.status)
  if (cause === undefined) return { type: "end", outcome: "failed", detail }
  if (cause === "outage") return { type: "end", outcome: "unavailable", detail, cause }
  if (cause !== "limit") return { type: "end", outcome: "auth_failed", detail, cause }
  const resetsAt = Math.ceil(facts.resetsAt ?? resetIn(words, Date.now()) ?? Number.NaN)
  return { type: "end", outcome: "unavailable", detail, cause, ...(Number.isFinite(resetsAt) && { resetsAt }) }
}
