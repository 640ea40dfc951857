/** A tool call: gathers the facts, and asks the machines whether it may run. */
import type { Trace } from "@loopx/core"
import { decide, type Pass } from "./decide.ts"
import { identify, type Identity } from "./facts/arguments.ts"
import { type Intent, readIntent } from "./facts/intent.ts"
import { append } from "./facts/lists.ts"
import { consumed, isNewAttempt } from "./facts/progress.ts"
import { nearCalls } from "./facts/similarity.ts"
import { ackTool, climb, countRepeated, type Finding, intervene, type Intervention, quote } from "./interventions.ts"
import type { ResultEntry } from "./machines/schemas.ts"
import { scriptLimits } from "./machines/scripts.ts"
import { failuresToBlock, type Settings, windowSize } from "./settings.ts"
import { type Draft, oldestFailure } from "./state.ts"

const flightLimit = 64
const batchLimit = 256

const named = (tool: string, { excerpt }: Identity): string => quote(`${tool} ${excerpt}`)

interface Evidence {
  readonly seqs: ReadonlyArray<number>
  readonly near: boolean
}

/** `strict`: the equal calls in the window or, if those are too few, the near ones. */
const sameCalls = (draft: Draft, tool: string, { sig, tokens }: Identity, settings: Settings): Evidence => {
  const { calls } = draft.window.memory
  const equal = calls.filter((call) => call.sig === sig)
  const near = equal.length + 1 < settings.repeats && tool !== "codemode"
  const matches = near ? calls.filter((call) => call.sig === sig || nearCalls(call.tokens, tokens)) : equal
  return { seqs: matches.map(({ seq }) => seq), near }
}

/** `progress`: the runs of this call that had one answer, with nothing new since. */
const sameAnswers = (draft: Draft, sig: number): Evidence => {
  const { progress, flights } = draft
  const runs = draft.window.memory.results.filter((result) => result.sig === sig && result.epoch === progress.epoch)
  const last = runs.at(-1)
  // An edit earlier in the same batch has no result yet, and excuses the call all the same.
  const excused =
    last === undefined ||
    flights.some(
      ({ seq, blocked, intent }) =>
        seq > last.seq &&
        !blocked &&
        intent !== null &&
        (intent.waiting.kind === "sleep" || isNewAttempt(progress, intent)),
    )
  return { seqs: excused ? [] : runs.filter(({ digest }) => digest === last.digest).map(({ seq }) => seq), near: false }
}

const failureRate = (results: ReadonlyArray<ResultEntry>, tool: string, settings: Settings): number => {
  const own = results.filter((result) => result.tool === tool)
  return own.length < settings.failRateMinCalls ? 0 : own.filter(({ error }) => error).length / own.length
}

const checkFailures = (pass: Pass, tool: string): Finding | undefined => {
  const { draft, settings } = pass
  const { results } = draft.window.memory
  const rate = settings.failRate > 0 ? failureRate(results, tool, settings) : 0
  const { decision, next } = decide(
    pass,
    "failure",
    {
      _tag: "Call",
      tool,
      oldest: oldestFailure(draft, settings),
      blockAt: failuresToBlock(settings),
      rateExceeded: rate > 0 && rate >= settings.failRate,
    },
    ["allow", "block"],
  )
  if (decision === "allow") return undefined
  decide(pass, "window", { _tag: "ForgetFailures", tool }, ["forget"])
  const error = results.findLast((result) => result.tool === tool && result.error)?.excerpt
  const cause = error ? ` The error was ${quote(error)}.` : ""
  return next[0] === undefined
    ? { signal: "failure_rate", what: `${Math.round(rate * 100)}% of the recent ${quote(tool)} calls failed.${cause}` }
    : { signal: "failure_streak", what: `${next[0]} calls in a row have failed, the last to ${quote(tool)}.${cause}` }
}

const describeRepeat = (call: string, { seqs, near }: Evidence, last: ResultEntry | undefined): Finding => {
  if (near) return { signal: "near_repeat", what: `${call} is nearly the same as ${seqs.length} recent calls.` }
  const answer = last?.excerpt ? `the same result, ending in ${quote(last.excerpt)}` : "no output"
  const outcome = last ? `, each time with ${answer}, and nothing has changed since` : ""
  return { signal: "repeat", what: `${call} has already run ${seqs.length} times${outcome}.` }
}

const checkCall = (pass: Pass, tool: string, identity: Identity): Intervention | undefined => {
  const { draft, settings } = pass
  const { sig } = identity
  const strict = settings.policy === "strict"
  const { results } = draft.window.memory
  const evidence = strict ? sameCalls(draft, tool, identity, settings) : sameAnswers(draft, sig)
  const failure = checkFailures(pass, tool)
  const { decision } = decide(
    pass,
    "repeat",
    {
      _tag: "Call",
      sig,
      tool,
      // Near calls are looked for only when nothing else has fired.
      evidence: failure && evidence.near ? [] : evidence.seqs,
      threshold: settings.repeats,
      round: strict ? draft.seq : draft.round,
    },
    ["allow", "block", "abort"],
  )
  const last = strict ? undefined : results.findLast((result) => result.sig === sig)
  const repeat = decision === "allow" ? undefined : describeRepeat(named(tool, identity), evidence, last)
  const finding = failure && repeat ? { ...failure, what: `${repeat.what} ${failure.what}` } : (failure ?? repeat)
  if (finding === undefined) return undefined

  countRepeated(draft, identity.chars)
  draft.progress = consumed(draft.progress)
  const failing = Boolean(failure || last?.error || results.findLast((result) => result.tool === tool)?.error)
  const offer = decide(pass, "ack", { _tag: "Block", tool, failing }, ["offer", "withhold"]).decision === "offer"
  const cost = `Repeats have cost about ${draft.counters.repeatedTokens} tokens so far.`
  if (decision === "abort")
    return intervene(pass, "abort", finding, `It was sent again after a block, so the turn ends here. ${cost}`)
  const override =
    offer && settings.offerAck
      ? ` If the repeat is intended, call ${ackTool} with your reason and then send it again.`
      : ""
  return intervene(pass, "block", finding, `${cost}${override}`)
}

/** How many copies of this call its message holds so far. */
const joinBatch = (draft: Draft, call: Trace.Call, sig: number, intent: Intent | null): number => {
  const id = call.batch ?? null
  const continues = id !== null && id === draft.batch.id
  // Hooks know of no batches, but a call that starts while the one before it still runs was sent with it.
  const previous = draft.flights.at(-1)
  const overlaps = id === null && previous?.seq === draft.seq - 1 && !previous.blocked
  if (!continues && !overlaps) draft.round++
  if (id === null && draft.batch.id === null) return 1
  const earlier = continues ? draft.batch.sigs : []
  const copies = earlier.filter((other) => other === sig).length + 1
  // A new change, a sleep or a step between two copies makes the second a different question.
  const kind = intent?.waiting.kind
  const divides = kind === "sleep" || kind === "step" || (intent !== null && intent.change !== "none" && copies === 1)
  draft.batch = { id, sigs: append(divides ? [] : earlier, sig, batchLimit) }
  return copies
}

const onNestedCall = (pass: Pass, call: Trace.Call, parent: string): Intervention | undefined => {
  const { draft, settings } = pass
  const intent = settings.policy === "progress" ? readIntent(call.tool, call.args) : undefined
  const identity = intent ?? identify(call.tool, call.args, scriptLimits.argumentChars)
  const { decision } = decide(
    pass,
    "scripts",
    {
      _tag: "Call",
      parent,
      id: call.id,
      sig: identity.sig,
      tokens: identity.tokens,
      at: call.at ?? 0,
      waiting: intent?.waiting ?? { kind: "no", sleepMs: 0 },
      byResult: intent !== undefined,
      excerpt: `${call.tool} ${identity.excerpt}`,
    },
    ["allow", "block", "abort"],
  )
  draft.counters = { ...draft.counters, nestedCalls: draft.counters.nestedCalls + 1 }
  if (decision === "allow") return undefined
  draft.counters = { ...draft.counters, nestedBlocks: draft.counters.nestedBlocks + 1 }
  countRepeated(draft, identity.chars)
  decide(pass, "ack", { _tag: "NestedBlock" }, ["clear"])
  const what = `The script repeats ${named(call.tool, identity)}${intent ? ", which keeps giving the same result" : ""}.`
  return intervene(pass, decision, { signal: "nested_repeat", what })
}

export const onCall = (pass: Pass, call: Trace.Call): Intervention | undefined => {
  const { draft, settings } = pass
  const { id, tool } = call
  const at = call.at ?? 0
  const excluded = settings.excludedTools.includes(tool)
  if (call.parent !== undefined) return excluded ? undefined : onNestedCall(pass, call, call.parent)

  // A new reason does not make a new acknowledgement.
  const intent = settings.policy === "progress" ? readIntent(tool, tool.endsWith(ackTool) ? {} : call.args) : null
  const identity = intent ?? identify(tool, call.args, Infinity)
  const { sig, tokens, excerpt } = identity
  const seq = ++draft.seq
  const copies = joinBatch(draft, call, sig, intent)
  let intervention: Intervention | undefined
  if (!excluded) {
    if (copies > 1) {
      const what = `One message holds ${copies} copies of ${named(tool, identity)}.`
      // Copies of a call that only looks do no harm, and their results may yet differ.
      const harmless =
        intent?.change === "none" && intent.looks !== "no" && draft.flights.some((other) => other.sig === sig)
      const batch = { _tag: "Batch", copies, threshold: settings.textRepeats * (harmless ? 3 : 1) } as const
      intervention = climb(pass, batch, { signal: "duplicate_batch", what })
    }
    intervention ??= checkCall(pass, tool, identity)
    if (intervention === undefined)
      decide(
        pass,
        "window",
        {
          _tag: "Call",
          entry: { seq, at, tool, sig, tokens, excerpt },
          size: windowSize(settings),
        },
        ["record"],
      )
  }
  const flight = { id, tool, sig, seq, round: draft.round, at, blocked: intervention !== undefined, intent }
  draft.flights = append(draft.flights, flight, flightLimit)
  return intervention
}
