/** What `progress` remembers beside the windows, and how it weighs a result against that. */
import { append } from "../machines/window.ts"
import { mix, small } from "./hash.ts"
import { type Intent, someWait } from "./intent.ts"
import type { Output } from "./output.ts"
import { hasSeen, nothingSeen, remember, type Seen } from "./seen.ts"

/** How often one call has had one answer. */
interface Tally {
  readonly sig: number
  readonly digest: number
  readonly total: number
  /** Of those, the runs since the last new change, which `changes` identifies. */
  readonly unchanged: number
  readonly changes: number
}

export interface Progress {
  readonly seen: Seen
  readonly epoch: number
  readonly changes: number
  /** The weight of the results since the last progress, and how many they were. */
  readonly stall: number
  readonly stalled: number
  /** The latest round that added to `stall`, and to `failures`. A batch counts once. */
  readonly stallRound: number
  readonly failureRound: number
  readonly failures: number
  /** The share of the waiting allowance that is used. */
  readonly waited: number
  readonly tallies: ReadonlyArray<Tally>
}

export const noProgress: Progress = {
  seen: nothingSeen,
  epoch: 0,
  changes: 0,
  stall: 0,
  stalled: 0,
  stallRound: 0,
  failureRound: 0,
  failures: 0,
  waited: 0,
  tallies: [],
}

/** What a result brought. */
export type Gain = "change" | "news" | "wait" | "receipt" | "miss" | "retry" | "nothing"

/** What each gain adds to the stall. A change or news ends it. */
const weights: Readonly<Record<Gain, number>> = {
  change: 0,
  news: 0,
  wait: 0,
  receipt: 0,
  miss: 0.375,
  retry: 0.75,
  nothing: 1,
}

/** An answer this short confirms an action. It is not there to be read. */
const receiptChars = 120
const tallyLimit = 24
const linesKept = 1000

/** The share of the allowance that a call used by waiting, or 0 if it did not wait. */
export const waitShare = (
  call: { readonly at: number; readonly sleepMs: number },
  result: { readonly at?: number | undefined; readonly isError: boolean },
  allowanceMs: number,
): number => {
  const took = call.at > 0 && result.at !== undefined ? result.at - call.at : call.sleepMs
  // A slow failure is no wait unless the call set out to sleep.
  const waited = took >= (call.sleepMs > 0 ? 900 : 10_000) && (!result.isError || call.sleepMs > someWait)
  // Each poll costs tokens however short it is, so short ones are charged more than their time.
  return waited ? Math.min(2, Math.max(took / allowanceMs, took < 5000 ? 1 / 6 : 1 / 24)) : 0
}

const sigKey = (intent: Intent): number => small(intent.sig % 2 ** 30)

/** Whether the call tries something that was not tried before. An empty edit and an undo do not. */
export const isNewAttempt = ({ seen }: Progress, intent: Intent): boolean => {
  if (intent.replaces && (intent.replaces[0] === intent.replaces[1] || hasSeen(seen, intent.replaces[1]))) return false
  return !hasSeen(seen, intent.change === "none" ? intent.wording : sigKey(intent))
}

export interface Observation {
  readonly intent: Intent
  readonly output: Output
  readonly error: boolean
  readonly round: number
  readonly waitShare: number
}

export interface Judgement {
  readonly progress: Progress
  readonly gain: Gain
  readonly tally: Tally
}

const ends = (hashes: ReadonlyArray<number>): ReadonlyArray<number> =>
  hashes.length <= linesKept ? hashes : [...hashes.slice(0, linesKept / 2), ...hashes.slice(-linesKept / 2)]

const gainOf = (before: Progress, { intent, output, error, waitShare }: Observation, news: boolean): Gain => {
  const attempt = isNewAttempt(before, intent)
  const brief = output.chars <= receiptChars
  if (attempt && !error && (intent.change === "edit" || (intent.change === "command" && (brief || news))))
    return "change"
  if (news) return "news"
  if (waitShare > 0 && before.waited + waitShare <= 1) return "wait"
  if (!attempt) return "nothing"
  if (intent.change === "command") return "retry"
  if (output.blank || output.residues.length === 0) {
    // Silence may confirm an action, but a search that finds nothing as only a number changes has learnt nothing.
    if (output.chars === 0 && !error) return "receipt"
    return hasSeen(before.seen, intent.shape) ? "nothing" : "miss"
  }
  return error || output.lines.length > 1 || !brief ? "nothing" : "receipt"
}

export const judge = (before: Progress, observation: Observation): Judgement => {
  const { intent, output, error, round } = observation
  const whole = small(mix(output.digest, 1))
  const unseen = (hash: number): boolean => !hasSeen(before.seen, hash)
  const known = !unseen(whole)
  const lines = known ? [] : ends(output.lines).filter(unseen)
  const residues = known ? [] : ends(output.residues).filter(unseen)
  // The middle of a long result is not remembered, so any difference in one may be news.
  const news = (lines.length > 0 && residues.length > 0) || (!known && output.lines.length > linesKept)
  const gain = gainOf(before, observation, news)

  const moved = gain === "change" || gain === "news"
  const changes = before.changes + (gain === "change" || gain === "retry" ? 1 : 0)
  const last = before.tallies.find(({ sig }) => sig === intent.sig)
  // A repeated change is the same change, whatever it prints.
  const again = last !== undefined && gain !== "wait" && (last.digest === output.digest || intent.change !== "none")
  const tally: Tally = {
    sig: intent.sig,
    digest: output.digest,
    total: again && last.digest === output.digest ? last.total + 1 : 1,
    unchanged: again && last.changes === changes ? last.unchanged + 1 : 1,
    changes,
  }
  const counts = weights[gain] > 0 && round !== before.stallRound
  const failing = error && !output.blank && gain !== "wait"
  const tried = error || intent.replaces === null ? [] : [intent.replaces[0]]
  // A change that failed has not been made, so it is still new when it succeeds.
  const asked = error && intent.change === "edit" ? [] : [sigKey(intent), intent.wording, intent.shape]
  const progress: Progress = {
    seen: remember(before.seen, lines.concat(residues, tried, asked, whole)),
    epoch: before.epoch + (gain !== "nothing" || lines.length > 0 ? 1 : 0),
    changes,
    stall: moved ? 0 : before.stall + (counts ? weights[gain] : 0),
    stalled: moved ? 0 : before.stalled + 1,
    stallRound: moved || counts ? round : before.stallRound,
    failureRound: failing ? round : before.failureRound,
    failures: failing ? before.failures + (round === before.failureRound ? 0 : 1) : error ? before.failures : 0,
    waited: moved ? 0 : Math.min(2, before.waited + observation.waitShare),
    tallies: append(last ? before.tallies.filter((other) => other !== last) : before.tallies, tally, tallyLimit),
  }
  return { progress, gain, tally }
}

/** With the soft evidence used up, so that one loop draws one answer at a time. */
export const consumed = (progress: Progress): Progress => ({
  ...progress,
  stall: 0,
  stalled: 0,
  failures: 0,
  tallies: [],
})
