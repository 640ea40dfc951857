/** The guard as one pure, synchronous function. Nothing on this path loads Effect. */
import type { Trace } from "@loopx/core"
import { consumed, noProgress } from "./facts/progress.ts"
import { type Intervention, quote } from "./interventions.ts"
import { onCall } from "./onCall.ts"
import { land, onResult } from "./onResult.ts"
import { onDelta, onText } from "./onText.ts"
import { defaultSettings, type Settings } from "./settings.ts"
import { blank, type Draft, open, send, type State } from "./state.ts"

/** An instruction to the guard, rather than something that the agent did. */
export type Control =
  /** The model's `loop_ack`. */
  | { readonly type: "ack"; readonly why: string }
  /** Forget this prompt and end a suspension. The session's counters and its resume budget stay. */
  | { readonly type: "reset" }
  /** Stop watching until the next prompt, or until `resume`. */
  | { readonly type: "suspend" }
  | { readonly type: "resume" }
  /** A new session: forget everything. */
  | { readonly type: "session" }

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

const forgetPrompt = (draft: Draft): void => {
  for (const part of ["window", "repeat", "ack", "failure", "ladder", "scripts"] as const)
    send(draft, part, { _tag: "Reset" })
  draft.batch = blank.batch
  draft.flights = blank.flights
  draft.progress = blank.progress
  draft.stream = blank.stream
}

const acknowledge = (draft: Draft, why: string): AckReply => {
  const { tool } = draft.ack.memory
  const { decision, observation } = send(draft, "ack", { _tag: "Ack" })
  if (decision !== "accept") return { acknowledged: false, text: `Not acknowledged. ${observation}` }
  send(draft, "window", { _tag: "ForgetTool", tool })
  send(draft, "repeat", { _tag: "Acknowledge", tool })
  draft.progress = consumed(draft.progress)
  return { acknowledged: true, toolName: tool, text: `Acknowledged: ${quote(why)}. You may call ${tool} again.` }
}

/** Lets blocks lapse whose evidence has left the window or, under `progress`, has been overtaken by something new. */
const lapse = (draft: Draft, settings: Settings): void => {
  if (draft.repeat.state === "CLEAN") return
  const { calls, results } = draft.window.memory
  const live = settings.policy === "strict" ? calls : results.filter(({ epoch }) => epoch === draft.progress.epoch)
  send(draft, "repeat", { _tag: "Evict", live: live.map(({ seq }) => seq) })
}

const watch = (draft: Draft, event: Trace.Event, settings: Settings): Intervention | undefined => {
  if (settings.timeWindowMs > 0 && event.at !== undefined)
    send(draft, "window", { _tag: "Expire", before: event.at - settings.timeWindowMs })
  switch (event.type) {
    case "call":
      draft.stream = blank.stream
      return onCall(draft, event, settings)
    case "result":
      return onResult(draft, event, settings)
    case "text":
      return onText(draft, event, settings)
    case "delta":
      return onDelta(draft, event, settings)
    case "compaction":
      // The model has lost what it read, so reading it again is news.
      draft.progress = { ...noProgress, epoch: draft.progress.epoch + 1 }
      return undefined
    default:
      return undefined
  }
}

const advance = (state: State, input: Input, settings: Settings): Outcome => {
  const draft: Draft = { ...(input.type === "session" ? blank : open(state)) }
  if (input.type === "suspend" || input.type === "resume") {
    send(draft, "enablement", { _tag: input.type === "suspend" ? "Suspend" : "Resume" })
    return { state: draft }
  }
  const { offByEnv, offBySettings } = settings
  const fresh = input.type === "prompt" || input.type === "reset" || input.type === "session"
  const { decision } = send(draft, "enablement", { _tag: "Event", offByEnv, offBySettings, fresh })
  if (fresh) {
    forgetPrompt(draft)
    return { state: draft }
  }
  if (input.type === "ack") return { ack: acknowledge(draft, input.why), state: draft }
  if (decision === "bypass") {
    if (input.type === "result") land(draft, input.id)
    return { state: draft }
  }
  const intervention = watch(draft, input, settings)
  lapse(draft, settings)
  return intervention ? { state: draft, intervention } : { state: draft }
}

/** Never throws and never changes `state`. If the guard fails, the event goes through and the guard starts afresh. */
export const step = (state: State, input: Input, settings: Settings = defaultSettings): Outcome => {
  try {
    return advance(state, input, settings)
  } catch (error) {
    const { counters, ladder, enablement, onlooker, faulted } = open(state)
    const next = { ...blank, counters, ladder, enablement, onlooker, faulted: true }
    if (faulted) return { state: next }
    const cause = error instanceof Error ? error.message : "unknown error"
    return { state: next, fault: `The loop guard failed (${cause}). It let the event through and carries on.` }
  }
}
