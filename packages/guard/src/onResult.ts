/** A tool's result: records it and, under `progress`, weighs what it brought. */
import type { Trace } from "@loopx/core"

import { hashText } from "./facts/hash.ts"
import type { Intent } from "./facts/intent.ts"
import { readOutput } from "./facts/output.ts"
import { consumed, judge, type Judgement, waitShare } from "./facts/progress.ts"
import { ackTool, climb, countRepeated, type Finding, type Intervention, quote, reasonPrefix } from "./interventions.ts"
import { nestedCall } from "./machines/scripts.ts"
import { type Settings, windowSize } from "./settings.ts"
import { type Draft, type Flight, oldestFailure, send } from "./state.ts"

/** Rounds that a steer gets to take effect. */
const grace = 3

const record = (draft: Draft, flight: Flight, result: Trace.Result, digest: number, verdict: string, size: number) => {
  const { tool, sig } = flight
  const { epoch } = draft.progress
  const entry = {
    seq: ++draft.seq,
    at: result.at ?? 0,
    tool,
    sig,
    error: result.isError,
    digest,
    epoch,
    excerpt: verdict,
  }
  send(draft, "window", { _tag: "Result", entry, size })
}

/** Adds the latest result to its streak. */
const fail = (draft: Draft, { tool, round }: Flight, keys: ReadonlyArray<number>, settings: Settings) => {
  const { seq } = draft
  const strict = settings.policy === "strict"
  const oldest = oldestFailure(draft, settings)
  const warnAt = strict ? 0 : Math.ceil(settings.fails) + 2
  return send(draft, "failure", { _tag: "Failed", keys, tool, seq, round: strict ? seq : round, oldest, warnAt })
}

/** The evidence that is too soft for a block. Its limits scale with the user's thresholds. */
const softFinding = (
  { progress, tally, gain }: Judgement,
  { change }: Intent,
  error: boolean,
  last: () => string,
  { repeats, fails }: Settings,
): Finding | undefined => {
  const patience = 2 * repeats - 1
  if (progress.stall >= patience)
    return { signal: "stall", what: `The last ${progress.stalled} calls brought nothing new. ${last()}` }
  const runs = gain === "news" ? patience + 1 : error ? fails + 1 : change === "none" ? patience : repeats + 1
  if (tally.unchanged >= runs)
    return { signal: "stall", what: `One call has run ${tally.unchanged} times with no change between. ${last()}` }
  if (error && tally.total >= 3 * fails)
    return { signal: "failure_streak", what: `One call has failed the same way ${tally.total} times. ${last()}` }
  if (progress.failures >= 4 * fails)
    return { signal: "failure_streak", what: `The last ${progress.failures} attempts all failed. ${last()}` }
  return undefined
}

const weigh = (
  draft: Draft,
  flight: Flight,
  intent: Intent,
  result: Trace.Result,
  settings: Settings,
): Intervention | undefined => {
  const { tool, round } = flight
  const error = result.isError
  const output = readOutput(result.output, intent.words)
  // An install that is run again is slow, but waits for nothing.
  const works = intent.change === "command" && intent.waiting.kind !== "sleep"
  const waited = works ? 0 : waitShare({ at: flight.at, waiting: intent.waiting }, result, settings.waitAllowanceMs)
  const judgement = judge(draft.progress, { intent, output, error, round, waitShare: waited })
  const { gain, progress } = judgement

  if (settings.excludedTools.includes(tool)) {
    // An excluded tool is never held against the agent, but what it achieves still counts.
    if (gain === "change" || gain === "news") draft.progress = progress
    return undefined
  }
  draft.progress = progress
  const { verdict } = output
  record(draft, flight, result, output.digest, verdict, windowSize(settings))
  if (gain === "nothing") countRepeated(draft, intent.chars + result.output.length)
  if (gain === "news" && !error && draft.ladder.state !== "IDLE") send(draft, "ladder", { _tag: "Progressed" })
  if (!error && draft.failure.state !== "HEALTHY")
    send(draft, "failure", gain === "change" || gain === "wait" ? { _tag: "Progressed" } : { _tag: "Succeeded", tool })

  const last = (): string =>
    `The latest was ${quote(`${tool} ${intent.excerpt}`)}, with ${verdict ? quote(verdict) : "no output"}.`
  let finding: Finding | undefined
  // A failure that prints nothing is an answer, as from a search without a match.
  if (error && output.chars > 0 && gain !== "wait") {
    const { decision, next } = fail(draft, flight, [output.digest, output.residueDigest], settings)
    if (decision === "warn")
      finding = { signal: "failure_streak", what: `${next[0]} calls failed for one cause. ${last()}` }
  }
  finding ??= softFinding(judgement, intent, error, last, settings)
  if (finding === undefined) return undefined
  const intervention = climb(draft, { _tag: "Signal", round, grace }, finding)
  if (intervention) draft.progress = consumed(progress)
  return intervention
}

const onNestedResult = (draft: Draft, result: Trace.Result, settings: Settings): void => {
  const call = nestedCall(draft.scripts.memory, result.id)
  if (call === undefined) return
  send(draft, "scripts", {
    _tag: "Result",
    id: result.id,
    error: result.isError,
    digest: settings.policy === "progress" ? readOutput(result.output, []).digest : 0,
    waitShare: waitShare(call, result, settings.waitAllowanceMs),
  })
}

/** Takes the call that a result answers out of flight, and ends its script if it ran one. */
export const land = (draft: Draft, id: string): Flight | undefined => {
  const flight = draft.flights.findLast((other) => other.id === id)
  if (flight) draft.flights = draft.flights.filter((other) => other !== flight)
  if (draft.scripts.memory.live.length > 0) send(draft, "scripts", { _tag: "Finish", parent: id })
  return flight
}

export const onResult = (draft: Draft, result: Trace.Result, settings: Settings): Intervention | undefined => {
  const flight = land(draft, result.id)
  if (flight === undefined) {
    onNestedResult(draft, result, settings)
    return undefined
  }
  const { tool, intent, blocked } = flight
  // The guard's own answer is no news: a refused acknowledgement would otherwise excuse the repeat.
  if (intent !== null && !tool.endsWith(ackTool)) {
    // Where the guard only watches, a blocked call runs anyway, and its answer may show that the work has moved on.
    const refused = blocked && (result.output.includes(reasonPrefix) || (result.isError && !draft.onlooker))
    return refused ? undefined : weigh(draft, flight, intent, result, settings)
  }
  if (blocked) return undefined
  record(draft, flight, result, 0, "", windowSize(settings))
  if (settings.excludedTools.includes(tool)) return undefined
  if (result.isError) fail(draft, flight, [hashText(tool)], settings)
  else send(draft, "failure", { _tag: "Succeeded", tool })
  return undefined
}
