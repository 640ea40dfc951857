/** What `progress` remembers beside the windows, and how it weighs a result against that. */
import { mix, small } from "./hash.ts"
import type { Intent } from "./intent.ts"
import { append } from "./lists.ts"
import { type Novelty, noveltyOf, resultKey, screenLines } from "./novelty.ts"
import { formKey, gainOfOldAnswer, receiptChars } from "./oldAnswer.ts"
import { type Output, ownLines } from "./output.ts"
import { hasSeen, nothingSeen, remember, type Seen } from "./seen.ts"

/** How often one call has had one answer. */
interface Tally {
  readonly sig: number
  readonly digest: number
  readonly total: number
  /** Of those, the runs since the latest event that excuses one more, which `excuses` identifies. */
  readonly unchanged: number
  readonly excuses: number
  readonly outline?: number
  readonly sum?: number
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
  /** The rounds since the last new words or real edit, whatever excuses they had, and the latest of them. */
  readonly idle: number
  readonly idleRound: number
  readonly compactions: number
  /** What the model has taken in since the latest compaction. */
  readonly regained: "nothing" | "old" | "new"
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
  idle: 0,
  idleRound: 0,
  compactions: 0,
  regained: "nothing",
}

/**
 * What a result brought. Without news: a `receipt` confirms a new action, a `miss` is a fair question with an empty or
 * known answer, an `echo` gives back what the model had, a `retry` is a new try with an old outcome, and a
 * `recall` brings back what a compaction took.
 */
export type Gain = "change" | "news" | "trickle" | "wait" | "recall" | "receipt" | "miss" | "echo" | "retry" | "nothing"

/** What each gain adds to the stall. A change or news ends it. */
const weights: Readonly<Record<Gain, number>> = {
  change: 0,
  news: 0,
  wait: 0,
  recall: 0,
  receipt: 0,
  miss: 5 / 16,
  echo: 7 / 16,
  trickle: 0.5,
  retry: 0.75,
  nothing: 1,
}

/** A compaction after which the model only read again what it had read before. */
const wastedCompaction = 2.5

const tallyLimit = 24
/** A shorter command that changes something carries no work of its own. */
const workChars = 200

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
  /** The same call had another answer before. */
  readonly differs: boolean
  /** This wait used up the allowance. */
  readonly overdue: boolean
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

/** The novelty of a result that differs from an earlier one, `like`, only in its numbers. */
const noveltyOfNumbers = (
  { changes, effects }: Progress,
  { intent, output, error }: Observation,
  like: Tally,
): Novelty => {
  const rise = output.sum - (like.sum ?? 0)
  const renumbered = rise === 0 && output.lines.length > 2
  const counted = rise >= 0 && rise <= 2 && output.chars > 20
  if (like.sig !== intent.sig) return counted ? "marks" : "clear"
  const failsAlike =
    like.excuses === changes + (error ? 0 : effects) && (error || (output.troubled && !/\b\d+\b/.test(output.verdict)))
  return renumbered ? "none" : counted || failsAlike ? "slight" : "clear"
}

/** The share of the allowance that the call really used. */
const shareOf = ({ intent, output, waitShare }: Observation, attempt: boolean, differs: boolean): number => {
  const { kind } = intent.waiting
  if (kind === "step") return attempt || output.troubled ? 0 : waitShare
  // A stream that moves is no hurried poll, even if an earlier run printed the same.
  if (kind === "poll") return differs && !output.troubled ? Math.min(waitShare, 1 / 1000) : waitShare
  // A new question, or an install that is run again, may be slow but waits for nothing.
  return kind !== "sleep" && (intent.change === "command" || (kind === "no" && attempt)) ? 0 : waitShare
}

interface Reading {
  readonly attempt: boolean
  readonly novelty: Novelty
  readonly waits: boolean
  readonly recalled: boolean
}

const gainOf = (before: Progress, observation: Observation, { attempt, novelty, waits, recalled }: Reading): Gain => {
  const { intent, output, error } = observation
  if (attempt ? intent.change === "edit" && error : isRefusal(intent, output, error)) return "nothing"
  // A new plan is neither work nor a sign of a loop.
  if (intent.change === "edit" && intent.remark && attempt) return "receipt"
  // A host may print the start of a long command, and nothing else.
  const terse = (): boolean => output.chars <= receiptChars || (output.chars <= intent.chars && ownLines(output) <= 2)
  const confirmed = novelty === "clear" || (!output.troubled && terse())
  if (attempt && !error && (intent.change === "edit" || (intent.change === "command" && confirmed))) return "change"
  if (novelty === "clear") return "news"
  // A progress bar moves without a new word.
  const moves = (novelty === "marks" || novelty === "echo") && output.lines.length < screenLines
  if (moves && hasSeen(before.seen, sigKey(intent)) && intent.change === "none") return "news"
  if (waits) return "wait"
  if (recalled) return "recall"
  if (novelty === "slight") return "trickle"
  if (!attempt) return hasSeen(before.seen, sigKey(intent)) ? gainOfRerun(before, observation) : "nothing"
  const again = before.tallies.slice(-3).some(({ digest }) => digest === output.digest) || novelty !== "none"
  return gainOfOldAnswer(before.seen, { intent, output, error, novelty, again })
}

const tallyOf = (
  last: Tally | undefined,
  { intent, output, error }: Observation,
  gain: Gain,
  excuses: number,
): Tally => {
  const same = last?.digest === output.digest
  // An action such as "next page" is confirmed in the same few words each time, and its effect shows elsewhere.
  const acts =
    !error && !output.troubled && intent.change === "none" && intent.looks === "no" && output.chars <= receiptChars
  // A change made again is the same change, whatever it prints.
  const repeated = intent.change !== "none" || (gain !== "news" && (same || gain === "trickle"))
  const again = last?.excuses === excuses && !acts && repeated
  return {
    sig: intent.sig,
    digest: output.digest,
    total: last && same ? last.total + 1 : 1,
    unchanged: again ? last.unchanged + 1 : 1,
    excuses,
    outline: output.outline,
    sum: output.sum,
  }
}

/** An edit that did not go through. Its reason may be worded anew each time. */
const isRefusal = (intent: Intent, output: Output, error: boolean): boolean =>
  (error || (output.troubled && output.lines.length < 3)) &&
  (intent.change === "edit" || intent.excerpt.includes("apply_patch"))

const uncounted = (tallies: ReadonlyArray<Tally>): ReadonlyArray<Tally> =>
  tallies.map((tally) => (tally.total === 0 ? tally : { ...tally, total: 0, unchanged: 0 }))

export const judge = (before: Progress, observation: Observation): Judgement => {
  const { intent, output, error, round } = observation
  const { seen, compactions } = before
  const attempt = isNewAttempt(before, intent)
  const newShape = !hasSeen(seen, intent.shape)
  const paged = attempt && !newShape && intent.pages === true
  const unseen: Array<number> = []
  const found = noveltyOf(seen, output, unseen, paged)
  let like: Tally | undefined
  let previous: Tally | undefined
  for (const tally of before.tallies) {
    if (tally.outline === output.outline) like = tally
    if (tally.sig === intent.sig) previous = tally
  }
  const novelty = found === "clear" && like ? noveltyOfNumbers(before, observation, like) : found
  const recalled =
    compactions > 0 && found !== "clear" && noveltyOf(seen, output, unseen, paged, compactions) === "clear"
  if (compactions > 0) unseen.push(resultKey(output, compactions))
  const differs = previous !== undefined && previous.digest !== output.digest
  const share = shareOf(observation, attempt, differs)
  // Steps get a second allowance after their steer, since they cost no time and may really be needed.
  const waits = share > 0 && before.waited <= (intent.waiting.kind === "step" ? 2 : 1)
  const gain = gainOf(before, observation, { attempt, novelty, waits, recalled })

  const moved = gain === "change" || gain === "news"
  const excused = moved || gain === "wait"
  // An unknown tool that confirms a new action may well have changed something.
  const effect = gain === "change" || (gain === "receipt" && newShape && !intent.remark)
  const effects = before.effects + (effect ? 1 : 0)
  const changes = before.changes + (attempt && intent.change !== "none" && gain !== "nothing" ? 1 : 0)
  const tallies = excused && share > 0 ? uncounted(before.tallies) : before.tallies
  const last = previous && tallies.find(({ sig }) => sig === intent.sig)
  // A mere receipt does not excuse a call that fails, and nothing excuses an edit that keeps being refused.
  const excuses = isRefusal(intent, output, error) ? -1 : error ? changes : changes + effects
  const tally = tallyOf(last, observation, gain, excuses)
  const counts = weights[gain] > 0 && round !== before.stallRound
  const stale = gain === "nothing" || (!attempt && !excused && gain !== "recall")
  const failing = error && !output.blank && gain !== "wait"
  const taught =
    gain === "news" ? like === undefined : gain === "change" && (intent.change === "edit" || intent.chars > workChars)
  const waited = moved || effect ? 0 : Math.min(3, before.waited + share)
  // An edit that failed has not been made, so it is still new when it succeeds.
  if (!error || intent.change !== "edit") unseen.push(sigKey(intent), intent.wording, intent.shape)
  unseen.push(runKey(intent, effects, hasSeen(seen, runKey(intent, effects, 1)) ? 2 : 1))
  if (!error && intent.replaces) unseen.push(intent.replaces[0])
  if (attempt && !excused && intent.shell) unseen.push(formKey(intent, output))
  const progress: Progress = {
    seen: remember(seen, unseen),
    epoch: before.epoch + (stale && (novelty === "none" || novelty === "marks") ? 0 : 1),
    changes,
    effects,
    stall: excused ? 0 : before.stall + (counts ? weights[gain] : 0),
    stalled: excused ? 0 : before.stalled + 1,
    stallRound: excused || counts ? round : before.stallRound,
    failureRound: failing ? round : before.failureRound,
    failures: failing ? before.failures + (round === before.failureRound ? 0 : 1) : error ? before.failures : 0,
    waited,
    tallies: append(last ? tallies.filter((other) => other !== last) : tallies, tally, tallyLimit),
    idle: taught ? 0 : before.idle + (round === before.idleRound ? 0 : 1),
    idleRound: round,
    compactions,
    regained: excused || before.regained === "new" ? "new" : gain === "recall" ? "old" : before.regained,
  }
  return { progress, gain, tally, differs, overdue: gain === "wait" && before.waited <= 1 && waited > 1 }
}

/** The model has lost what it read, so it may read each thing once more. That it keeps having to is a stall. */
export const compacted = (before: Progress): Progress => {
  const wasted = before.regained === "old"
  return {
    ...consumed(before),
    ...(wasted && { stall: before.stall + wastedCompaction, stalled: before.stalled }),
    epoch: before.epoch + 1,
    effects: before.effects + 1,
    waited: 0,
    compactions: before.compactions + 1,
    regained: "nothing",
  }
}

/** With the soft evidence used up, so that one loop draws one answer at a time. */
export const consumed = (progress: Progress): Progress => ({
  ...progress,
  stall: 0,
  stalled: 0,
  failures: 0,
  tallies: uncounted(progress.tallies),
})
