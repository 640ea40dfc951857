/** A tool's result: records it and, under `progress`, weighs what it brought. */
import type { Trace } from "@loopx/core"
import { decide, decideStall, type Pass } from "./decide.ts"
import { hashText } from "./facts/hash.ts"
import type { Intent } from "./facts/intent.ts"
import { type Output, readOutput } from "./facts/output.ts"
import { consumed, type Gain, judge } from "./facts/progress.ts"
import { followsPause, waitShare } from "./facts/waiting.ts"
import {
  ackTool,
  climb,
  countRepeated,
  type Finding,
  intervene,
  type Intervention,
  quote,
  reasonPrefix,
} from "./interventions.ts"
import { nestedCall } from "./machines/scripts.ts"
import type { StallTypes } from "./machines/stall.ts"
import { windowSize } from "./settings.ts"
import { type Draft, type Flight, oldestFailure } from "./state.ts"

/** Rounds that a steer gets to take effect. */
const grace = 3

const record = (pass: Pass, { tool, sig }: Flight, result: Trace.Result, digest: number, excerpt: string): void => {
  const { draft, settings } = pass
  const { epoch } = draft.progress
  const entry = { seq: ++draft.seq, at: result.at ?? 0, tool, sig, error: result.isError, digest, epoch, excerpt }
  decide(pass, "window", { _tag: "Result", entry, size: windowSize(settings) }, ["record"])
}

/** Adds the latest result to its streak, and says so if that calls for a warning. */
const fail = (pass: Pass, { tool, round }: Flight, keys: ReadonlyArray<number>): string | undefined => {
  const { draft, settings } = pass
  const { seq } = draft
  const strict = settings.policy === "strict"
  const oldest = oldestFailure(draft, settings)
  const warnAt = strict ? 0 : Math.ceil(settings.fails) + 2
  const failed = { _tag: "Failed", keys, tool, seq, round: strict ? seq : round, oldest, warnAt } as const
  const { decision, next } = decide(pass, "failure", failed, ["count", "warn"])
  return decision === "count" ? undefined : `${next[0] ?? "Some"} calls failed for one cause.`
}

/** Puts a finding to the ladder. An answer uses its evidence up. */
const signal = (pass: Pass, { round }: Flight, finding: Finding): Intervention | undefined => {
  const intervention = climb(pass, { _tag: "Signal", round, grace }, finding)
  if (intervention) pass.draft.progress = { ...consumed(pass.draft.progress), idle: 0 }
  return intervention
}

const outcomeOf = (intent: Intent, error: boolean, gain: Gain): StallTypes["input"]["outcome"] =>
  gain === "news" ? "news" : error ? "failure" : intent.change === "none" ? "answer" : "change"

/** A call whose answer differs from that of an equal call was no copy of it. */
const dropCopy = (draft: Draft, sig: number): void => {
  const { id, sigs } = draft.batch
  const first = sigs.indexOf(sig)
  if (first !== sigs.lastIndexOf(sig)) draft.batch = { id, sigs: sigs.toSpliced(first, 1) }
}

/** When a call began to wait, and how. One that does not say that it waits may be a poll by another name. */
const waitOf = (draft: Draft, { at }: Flight, { waiting, change }: Intent, text: string, output: Output) => {
  if (waiting.kind !== "no" && waiting.kind !== "maybe") return { at, waiting }
  const since = draft.window.memory.results.at(-1)?.at || at
  if (change === "none" && !output.troubled && followsPause(at - since, text))
    return { at: since, waiting: { kind: "sleep", sleepMs: 0 } as const }
  return { at, waiting: output.chars === 0 ? ({ kind: "maybe", sleepMs: 0 } as const) : waiting }
}

const weigh = (pass: Pass, flight: Flight, intent: Intent, result: Trace.Result): Intervention | undefined => {
  const { draft, settings } = pass
  const { tool, round } = flight
  const error = result.isError
  const output = readOutput(result.output, intent.words, intent.ends)
  const share = waitShare(waitOf(draft, flight, intent, result.output, output), result, settings.waitAllowanceMs)
  const { gain, progress, tally, differs, overdue } = judge(draft.progress, {
    intent,
    output,
    error,
    round,
    waitShare: share,
  })

  if (settings.excludedTools.includes(tool)) {
    // An excluded tool is never held against the agent, but what it achieves still counts.
    if (gain === "change" || gain === "news") draft.progress = progress
    return undefined
  }
  draft.progress = progress
  const { verdict } = output
  record(pass, flight, result, output.digest, verdict)
  if (differs) dropCopy(draft, flight.sig)
  if (gain === "nothing") countRepeated(draft, intent.chars + result.output.length)
  const outcome = outcomeOf(intent, error, gain)
  if (outcome === "news" && !error && draft.ladder.state !== "IDLE")
    decide(pass, "ladder", { _tag: "Progressed" }, ["pass"])
  if (!error && draft.failure.state !== "HEALTHY") {
    const moved = gain === "change" || gain === "wait"
    decide(pass, "failure", moved ? { _tag: "Progressed" } : { _tag: "Succeeded", tool }, ["clear"])
  }

  const withLatest = (what: string): string =>
    `${what} The latest was ${quote(`${tool} ${intent.excerpt}`)}, with ${verdict ? quote(verdict) : "no output"}.`
  // A failure that prints nothing is an answer, as from a search without a match.
  const warning =
    error && output.chars > 0 && gain !== "wait" && fail(pass, flight, [output.digest, output.residueDigest])
  if (warning) return signal(pass, flight, { signal: "failure_streak", what: withLatest(warning) })

  const { decision, observation } = decideStall(pass, {
    _tag: "Result",
    stall: progress.stall,
    stalled: progress.stalled,
    overdue,
    outcome,
    unchanged: tally.unchanged,
    total: tally.total,
    failures: progress.failures,
    idle: progress.idle,
    repeats: settings.repeats,
    fails: settings.fails,
  })
  switch (decision) {
    case "pass":
      return undefined
    case "stalled":
      return signal(pass, flight, { signal: "stall", what: withLatest(observation) })
    case "failing":
      return signal(pass, flight, { signal: "failure_streak", what: withLatest(observation) })
    case "remark":
      draft.progress = { ...progress, idle: 0 }
      return intervene(pass, "steer", { signal: "stall", what: withLatest(observation) })
  }
}

const onNestedResult = (pass: Pass, result: Trace.Result): void => {
  const { draft, settings } = pass
  const call = nestedCall(draft.scripts.memory, result.id)
  if (call === undefined) return
  const digest = settings.policy === "progress" ? readOutput(result.output, []).digest : 0
  const share = waitShare(call, result, settings.waitAllowanceMs)
  decide(pass, "scripts", { _tag: "Result", id: result.id, error: result.isError, digest, waitShare: share }, [
    "record",
  ])
}

/** Takes the call that a result answers out of flight, and ends its script if it ran one. */
export const takeFlight = (pass: Pass, id: string): Flight | undefined => {
  const { draft } = pass
  const flight = draft.flights.findLast((other) => other.id === id)
  if (flight) draft.flights = draft.flights.filter((other) => other !== flight)
  if (draft.scripts.memory.live.some(({ parent }) => parent === id))
    decide(pass, "scripts", { _tag: "Finish", parent: id }, ["forget"])
  return flight
}

export const onResult = (pass: Pass, result: Trace.Result): Intervention | undefined => {
  const { draft, settings } = pass
  const flight = takeFlight(pass, result.id)
  if (flight === undefined) {
    onNestedResult(pass, result)
    return undefined
  }
  const { tool, intent, blocked } = flight
  // The guard's own answer is no news: a refused acknowledgement would otherwise excuse the repeat.
  if (intent !== null && !tool.endsWith(ackTool)) {
    // Where the guard only watches, a blocked call runs anyway, and its answer may show that the work has moved on.
    const refused = blocked && (result.output.includes(reasonPrefix) || (result.isError && !draft.onlooker))
    return refused ? undefined : weigh(pass, flight, intent, result)
  }
  if (blocked) return undefined
  record(pass, flight, result, 0, "")
  if (settings.excludedTools.includes(tool)) return undefined
  if (!result.isError) {
    decide(pass, "failure", { _tag: "Succeeded", tool }, ["clear"])
    return undefined
  }
  const warning = fail(pass, flight, [hashText(tool)])
  return warning === undefined ? undefined : signal(pass, flight, { signal: "failure_streak", what: warning })
}
