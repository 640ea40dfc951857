/** What the guard says when it steps in, and the bookkeeping that goes with it. */
import { Text } from "@loopx/core"
import { decide, type Pass } from "./decide.ts"
import type { LadderTypes } from "./machines/ladder.ts"
import type { Draft } from "./state.ts"

/** The kind of loop that the guard saw. */
export type Signal =
  | "repeat"
  | "near_repeat"
  | "failure_streak"
  | "failure_rate"
  | "stall"
  | "duplicate_batch"
  | "nested_repeat"
  | "text_repeat"
  | "flood"

/** What the guard does about a loop. */
export interface Intervention {
  /** `steer`: show the reason to the model. `block`: refuse the call. `abort`: refuse any call and end the turn. */
  readonly kind: "steer" | "block" | "abort"
  readonly signal: Signal
  /** Written for people: what the agent did, without advice. */
  readonly finding: string
  /** Written for the model: what it repeated, what came back, and what to do instead. */
  readonly reason: string
  /** On an abort: start the agent once more, with this message. */
  readonly resume?: string
}

export interface Finding {
  readonly signal: Signal
  readonly what: string
}

/** The tool through which a model acknowledges a block. */
export const ackTool = "loop_ack"

/** Starts every reason, which also tells a refusal from a real result. */
export const reasonPrefix = "Loop guard:"

/** Text from the agent, fit to be shown and stored. */
export const quote = (text: string): string => `\`${Text.oneLine(Text.redact(text), 160)}\``

const rethink = "Use what you already have, try a different approach, or stop and say what is in your way."
const fixCause = "Read the error and fix its cause first. If you cannot, stop and say what is in your way."
const stopTalking = "Do not say it again. Take the next concrete step, or give your answer."

const advice: Readonly<Record<Signal, string>> = {
  repeat: `${rethink} If you are waiting for something, sleep between checks.`,
  near_repeat: rethink,
  failure_streak: fixCause,
  failure_rate: fixCause,
  stall: `${rethink} If you are waiting for something, wait longer between checks.`,
  duplicate_batch: "Send a call once, and read its result before you send it again.",
  nested_repeat: "Make the call once and keep its result, or make the script wait between checks.",
  text_repeat: stopTalking,
  flood: stopTalking,
}

const counterOf = { steer: "steers", block: "blocks", abort: "aborts" } as const

export const intervene = (pass: Pass, kind: Intervention["kind"], finding: Finding, note = ""): Intervention => {
  const { draft, overruled } = pass
  const counter = counterOf[kind]
  draft.counters = { ...draft.counters, [counter]: draft.counters[counter] + 1 }
  const what = overruled ?? finding.what
  const reason = `${reasonPrefix} ${what} ${advice[finding.signal]}${note && ` ${note}`}`
  return { kind, signal: finding.signal, finding: what, reason }
}

/** Lets the ladder decide how to answer a finding. A call can be blocked, and anything else can draw a steer. */
export const climb = (pass: Pass, input: LadderTypes["input"], finding: Finding): Intervention | undefined => {
  const mildest = input._tag === "Batch" ? "block" : "steer"
  const { decision } = decide(pass, "ladder", input, ["pass", mildest, "abort_and_resume", "abort"])
  if (decision === "pass") return undefined
  if (decision !== "abort_and_resume") return intervene(pass, decision, finding)
  const abort = intervene(pass, "abort", finding)
  return { ...abort, resume: `${abort.reason} Your turn was stopped for this. Carry on from here, in a different way.` }
}

export const countRepeated = (draft: Draft, chars: number): void => {
  draft.counters = { ...draft.counters, repeatedTokens: draft.counters.repeatedTokens + Math.ceil(chars / 4) }
}
