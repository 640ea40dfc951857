/** The guard as one pure, synchronous function. Nothing on this path loads Effect. */
import type { Trace } from "@loopx/core"
import { decide, type Pass } from "./decide.ts"
import { compacted, consumed } from "./facts/progress.ts"
import { type Intervention, quote } from "./interventions.ts"
import type { Middleware } from "./middleware.ts"
import { onCall } from "./onCall.ts"
import { onResult, takeFlight } from "./onResult.ts"
import { onDelta, onText } from "./onText.ts"
import { defaultSettings, type Settings } from "./settings.ts"
import { blank, type Control, type Draft, open, type State } from "./state.ts"

/** Anything that the guard can be told. */
export type Input = Trace.Event | Control

/** The guard's answer to a model that acknowledges a block. */
export interface AckReply {
  readonly acknowledged: boolean
  readonly toolName?: string
  /** The tool's answer to the model. */
  readonly text: string
}

/** What the caller has to act on. It is empty when all is well. */
export interface Verdict {
  readonly intervention?: Intervention
  /** The answer to an `ack`. */
  readonly ack?: AckReply
  /** The guard itself failed and let the event through. A session reports this once. */
  readonly fault?: string
}

/** A verdict, with the state to give to the next `step`. */
export interface Outcome extends Verdict {
  readonly state: State
}

const reset = { _tag: "Reset" } as const

const forgetPrompt = (pass: Pass): void => {
  const { draft } = pass
  decide(pass, "window", reset, ["forget"])
  decide(pass, "repeat", reset, ["allow"])
  decide(pass, "ack", reset, ["clear"])
  decide(pass, "failure", reset, ["clear"])
  decide(pass, "ladder", reset, ["pass"])
  if (draft.scripts.state !== "NONE") decide(pass, "scripts", reset, ["forget"])
  draft.batch = blank.batch
  draft.flights = blank.flights
  draft.progress = blank.progress
  draft.stream = blank.stream
}

const acknowledge = (pass: Pass, why: string): AckReply => {
  const { draft } = pass
  const { tool } = draft.ack.memory
  const { decision, observation } = decide(pass, "ack", { _tag: "Ack" }, ["accept", "refuse"])
  if (decision === "refuse") return { acknowledged: false, text: `Not acknowledged. ${observation}` }
  decide(pass, "window", { _tag: "ForgetTool", tool }, ["forget"])
  decide(pass, "repeat", { _tag: "Acknowledge", tool }, ["allow"])
  draft.progress = consumed(draft.progress)
  return { acknowledged: true, toolName: tool, text: `Acknowledged: ${quote(why)}. You may call ${tool} again.` }
}

/** Lets blocks lapse whose evidence has left the window or, under `progress`, has been overtaken by something new. */
const lapse = (pass: Pass): void => {
  const { draft, settings } = pass
  if (draft.repeat.state === "CLEAN") return
  const { calls, results } = draft.window.memory
  const live = settings.policy === "strict" ? calls : results.filter(({ epoch }) => epoch === draft.progress.epoch)
  decide(pass, "repeat", { _tag: "Evict", live: live.map(({ seq }) => seq) }, ["allow"])
}

const watch = (pass: Pass, event: Trace.Event): Intervention | undefined => {
  const { draft, settings } = pass
  if (settings.timeWindowMs > 0 && event.at !== undefined)
    decide(pass, "window", { _tag: "Expire", before: event.at - settings.timeWindowMs }, ["forget"])
  switch (event.type) {
    case "call":
      draft.stream = blank.stream
      return onCall(pass, event)
    case "result":
      return onResult(pass, event)
    case "text":
      return onText(pass, event)
    case "delta":
      return onDelta(pass, event)
    case "compaction":
      draft.progress = compacted(draft.progress)
      return undefined
    default:
      return undefined
  }
}

const either = ["watch", "bypass"] as const

/** At a prompt, or a request to pause or go on, the decision holds for the rest of the prompt. */
const switchTo = (draft: Draft, decision: (typeof either)[number]): void => {
  const { state } = draft.enablement
  if (decision === "watch") draft.enablement = blank.enablement
  else if (state === "ON" || state === "SUSPENDED") draft.enablement = { state: "SUSPENDED", memory: true }
}

const advance = (state: State, input: Input, settings: Settings, middleware: ReadonlyArray<Middleware>): Outcome => {
  const draft: Draft = { ...(input.type === "session" ? blank : open(state)) }
  const pass: Pass = { draft, settings, middleware, event: input, overruled: undefined }
  if (input.type === "ack") return { ack: acknowledge(pass, input.why), state: draft }
  if (input.type === "suspend" || input.type === "resume") {
    switchTo(
      draft,
      decide(pass, "enablement", { _tag: input.type === "suspend" ? "Suspend" : "Resume" }, either).decision,
    )
    return { state: draft }
  }
  const { offByEnv, offBySettings } = settings
  const fresh = input.type === "prompt" || input.type === "reset" || input.type === "session"
  const { decision } = decide(pass, "enablement", { _tag: "Event", offByEnv, offBySettings, fresh }, either)
  if (fresh) {
    switchTo(draft, decision)
    forgetPrompt(pass)
    return { state: draft }
  }
  if (decision === "bypass") {
    if (input.type === "result") takeFlight(pass, input.id)
    return { state: draft }
  }
  const intervention = watch(pass, input)
  lapse(pass)
  return intervention ? { state: draft, intervention } : { state: draft }
}

/** Never throws and never changes `state`. If the guard fails, the event goes through and the guard starts afresh. */
export const step = (
  state: State,
  input: Input,
  settings: Settings = defaultSettings,
  middleware: ReadonlyArray<Middleware> = [],
): Outcome => {
  try {
    return advance(state, input, settings, middleware)
  } catch (error) {
    const { counters, ladder, enablement, onlooker, faulted } = open(state)
    const next = { ...blank, counters, ladder, enablement, onlooker, faulted: true }
    if (faulted) return { state: next }
    const cause = error instanceof Error ? error.message : "unknown error"
    return { state: next, fault: `The loop guard failed (${cause}). It let the event through and carries on.` }
  }
}
