/** What `progress` remembers beside the windows, and how it weighs a result against that. */
import type { Waiting } from "../machines/schemas.ts"
import { append } from "../machines/window.ts"
import { mix, small } from "./hash.ts"
import type { Intent } from "./intent.ts"
import type { Output } from "./output.ts"
import { hasSeen, nothingSeen, remember, type Seen } from "./seen.ts"

/** How often one call has had one answer. */
interface Tally {
  readonly sig: number
  readonly digest: number
  readonly total: number
  /** Of those, the runs since the latest event that excuses one more, which `excuses` identifies. */
  readonly unchanged: number
  readonly excuses: number
}

export interface Progress {
  readonly seen: Seen
  readonly epoch: number
  /** The new changes that were tried, and those of them that seem to have worked. */
  readonly changes: number
  readonly effects: number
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
  effects: 0,
  stall: 0,
  stalled: 0,
  stallRound: 0,
  failureRound: 0,
  failures: 0,
  waited: 0,
  tallies: [],
}

/**
 * What a result brought. Without news: a `receipt` confirms a new action, a `miss` is a fair question with an empty or
 * known answer, an `echo` gives back what the model had, and a `retry` is a new change with an old outcome.
 */
export type Gain = "change" | "news" | "trickle" | "wait" | "receipt" | "miss" | "echo" | "retry" | "nothing"

/** What each gain adds to the stall. A change or news ends it. */
const weights: Readonly<Record<Gain, number>> = {
  change: 0,
  news: 0,
  wait: 0,
  receipt: 0,
  miss: 5 / 16,
  echo: 7 / 16,
  trickle: 0.5,
  retry: 0.75,
  nothing: 1,
}

/** An answer this short may do no more than confirm an action. */
const receiptChars = 600
/** An answer this short is a value, which different questions may well share. */
const valueChars = 40
const screenLines = 12
const tallyLimit = 24
const linesKept = 1000
/** Remembering a line is dear, so a result may leave this many hashes, and one more for so many characters. */
const leastHashes = 64
const charsPerHash = 24

const leastWaitMs: Readonly<Record<Waiting["kind"], number>> = { poll: 0, sleep: 900, maybe: 900, no: 10_000 }

/** The share of the allowance that a call used by waiting, or 0 if it did not wait. */
export const waitShare = (
  { at, waiting }: { readonly at: number; readonly waiting: Waiting },
  result: { readonly at?: number | undefined; readonly isError: boolean },
  allowanceMs: number,
): number => {
  const timed = at > 0 && result.at !== undefined
  const took = timed ? result.at - at : waiting.sleepMs
  // A slow failure is no wait unless the call set out to sleep.
  if (took < leastWaitMs[waiting.kind] || (result.isError && waiting.kind !== "sleep")) return 0
  // Each poll costs tokens however short it is, so short ones are charged more than their time.
  const least = timed && took >= 5000 ? 1 / 24 : 1 / 6
  return allowanceMs > 0 ? Math.min(2, Math.max(took / allowanceMs, least)) : 0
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

/**
 * `none`: this very result came before. `marks`: each line's words did. `echo`: the new lines only repeat the call's
 * own words. `slight`: a long, familiar result has a few new lines.
 */
type Novelty = "none" | "marks" | "echo" | "slight" | "clear"

/** How new a result is. Whatever is worth remembering of it is added to `unseen`. */
const noveltyOf = (seen: Seen, { digest, lines, residues, chars }: Output, unseen: Array<number>): Novelty => {
  const whole = small(mix(digest, 1))
  if (hasSeen(seen, whole)) return "none"
  let newLines = 0
  let fresh = 0
  for (let index = Math.max(0, lines.length - linesKept); index < lines.length; index++) {
    const line = lines[index] ?? 0
    const residue = residues[index] ?? 0
    if (hasSeen(seen, line)) continue
    newLines++
    unseen.push(line)
    if (residue === 0 || (residue !== line && hasSeen(seen, residue))) continue
    fresh++
    if (residue !== line) unseen.push(residue)
  }
  unseen.splice(0, unseen.length - leastHashes - Math.floor(chars / charsPerHash))
  unseen.push(whole)
  // Only the end of a very long result is read, so nothing can be said against it.
  if (lines.length > linesKept) return "clear"
  if (fresh === 0) return newLines === 0 ? "marks" : "echo"
  // A drifting screen or a reshuffled list ends as before. A log that grows, or a new verdict, does not.
  const sameEnding = hasSeen(seen, lines.at(-1) ?? 0)
  return lines.length >= screenLines && fresh * 3 <= lines.length && sameEnding ? "slight" : "clear"
}

/** What a new call gained when its answer holds nothing new. */
const gainOfOldAnswer = ({ seen }: Progress, { intent, output, error }: Observation, novelty: Novelty): Gain => {
  if (intent.change === "command") return "retry"
  const onlyNumbersDiffer = hasSeen(seen, intent.shape)
  if (output.blank) {
    if (!error && intent.looks === "no" && output.chars === 0) return "receipt"
    return onlyNumbersDiffer ? "nothing" : "miss"
  }
  // A warning that every run prints is not the answer when something new follows it.
  if (!error && output.goesOn && !hasSeen(seen, output.lines.at(-1) ?? 0)) return "miss"
  // A file may speak of errors without being one.
  const content = intent.looks === "read" && output.lines.length >= screenLines
  if (error || (output.troubled && !content)) return "nothing"
  if (intent.looks === "no") {
    if (output.chars > receiptChars) return "nothing"
    return intent.remark || output.residues.every((residue) => residue === 0) ? "echo" : "receipt"
  }
  // Under a heading that quotes the query, old hits are still old hits.
  const headed = intent.looks === "search" && output.residues.filter((residue) => residue !== 0).length > 2
  if ((novelty === "echo" && !headed) || output.chars <= valueChars) return "miss"
  // Two files may well be equal, while two searches with one answer were the same search.
  return intent.looks === "read" && !onlyNumbersDiffer ? "miss" : "nothing"
}

/** Marks a call's first or second run since the latest change. */
const runKey = (intent: Intent, effects: number, run: 1 | 2): number => small(mix(mix(sigKey(intent), effects), run))

/** What a call that was made before gained when its answer holds nothing new. */
const gainOfRerun = ({ seen, effects }: Progress, { intent, error }: Observation): Gain => {
  if (intent.change === "edit") return "nothing"
  // A check after a change shows that nothing broke, and a model that has lost its context reads things once more.
  if (!hasSeen(seen, runKey(intent, effects, 1))) return "miss"
  return intent.looks === "read" && !error && !hasSeen(seen, runKey(intent, effects, 2)) ? "echo" : "nothing"
}

const gainOf = (before: Progress, observation: Observation, attempt: boolean, novelty: Novelty): Gain => {
  const { intent, output, error, waitShare } = observation
  if (intent.change === "edit" && error) return "nothing"
  const confirmed = novelty === "clear" || (output.chars <= receiptChars && !output.troubled)
  if (attempt && !error && (intent.change === "edit" || (intent.change === "command" && confirmed))) return "change"
  if (novelty === "clear") return "news"
  // A progress bar moves without a new word.
  const brief = output.lines.length < screenLines
  if (novelty !== "none" && brief && hasSeen(before.seen, sigKey(intent)) && intent.change === "none") return "news"
  if (waitShare > 0 && before.waited + waitShare <= 1) return "wait"
  if (novelty === "slight") return "trickle"
  if (attempt) return gainOfOldAnswer(before, observation, novelty)
  return hasSeen(before.seen, sigKey(intent)) ? gainOfRerun(before, observation) : "nothing"
}

const tallyOf = (
  last: Tally | undefined,
  { intent, output, error }: Observation,
  gain: Gain,
  excuses: number,
): Tally => {
  const same = last?.digest === output.digest
  // A step such as "next page" is confirmed in the same few words each time, and its effect shows elsewhere.
  const step =
    !error && !output.troubled && intent.change === "none" && intent.looks === "no" && output.chars <= receiptChars
  // A change made again is the same change, whatever it prints.
  const repeated = intent.change !== "none" || (gain !== "news" && (same || gain === "trickle"))
  const again = last?.excuses === excuses && !step && repeated
  return {
    sig: intent.sig,
    digest: output.digest,
    total: last && same ? last.total + 1 : 1,
    unchanged: again ? last.unchanged + 1 : 1,
    excuses,
  }
}

export const judge = (before: Progress, observation: Observation): Judgement => {
  const { intent, output, error, round } = observation
  const unseen: Array<number> = []
  const novelty = noveltyOf(before.seen, output, unseen)
  const attempt = isNewAttempt(before, intent)
  const gain = gainOf(before, observation, attempt, novelty)

  const moved = gain === "change" || gain === "news"
  const excused = moved || gain === "wait"
  // An unknown tool that confirms a new action may well have changed something.
  const effects = before.effects + (gain === "change" || gain === "receipt" ? 1 : 0)
  const changes = before.changes + (attempt && intent.change !== "none" && gain !== "nothing" ? 1 : 0)
  const tallies = excused && observation.waitShare > 0 ? [] : before.tallies
  const last = tallies.find(({ sig }) => sig === intent.sig)
  // A mere receipt does not excuse a call that fails.
  const tally = tallyOf(last, observation, gain, error ? changes : changes + effects)
  const counts = weights[gain] > 0 && round !== before.stallRound
  const stale = gain === "nothing" || (!attempt && !excused)
  const failing = error && !output.blank && gain !== "wait"
  // An edit that failed has not been made, so it is still new when it succeeds.
  if (!error || intent.change !== "edit") unseen.push(sigKey(intent), intent.wording, intent.shape)
  unseen.push(runKey(intent, effects, hasSeen(before.seen, runKey(intent, effects, 1)) ? 2 : 1))
  if (!error && intent.replaces) unseen.push(intent.replaces[0])
  const progress: Progress = {
    seen: remember(before.seen, unseen),
    epoch: before.epoch + (stale && (novelty === "none" || novelty === "marks") ? 0 : 1),
    changes,
    effects,
    stall: excused ? 0 : before.stall + (counts ? weights[gain] : 0),
    stalled: excused ? 0 : before.stalled + 1,
    stallRound: excused || counts ? round : before.stallRound,
    failureRound: failing ? round : before.failureRound,
    failures: failing ? before.failures + (round === before.failureRound ? 0 : 1) : error ? before.failures : 0,
    waited: moved ? 0 : Math.min(2, before.waited + observation.waitShare),
    tallies: append(last ? tallies.filter((other) => other !== last) : tallies, tally, tallyLimit),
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
