/** Everything that the guard holds: a snapshot of each machine, and the facts that feed them. All of it is plain JSON. */
import type { Machine } from "@loopx/core"
import { type Flow, noFlow } from "./facts/flood.ts"
import type { Intent } from "./facts/intent.ts"
import { noProgress, type Progress } from "./facts/progress.ts"
import { acknowledgement, type AckTypes } from "./machines/ack.ts"
import { enablement, type EnablementTypes } from "./machines/enablement.ts"
import { failureStreak, type FailureTypes } from "./machines/failure.ts"
import { type LadderTypes, textLadder } from "./machines/ladder.ts"
import { type RepeatTypes, signatureBlock } from "./machines/repeat.ts"
import { type ScriptTypes, scriptWindows } from "./machines/scripts.ts"
import type { StallTypes } from "./machines/stall.ts"
import { promptWindow, type WindowTypes } from "./machines/window.ts"
import type { Settings } from "./settings.ts"

/** A top-level call whose result has not arrived. */
export interface Flight {
  readonly id: string
  readonly tool: string
  readonly sig: number
  readonly seq: number
  readonly round: number
  readonly at: number
  readonly blocked: boolean
  /** Null under `strict`, and for an excluded tool. */
  readonly intent: Intent | null
}

/** Totals for the session. */
export interface Counters {
  readonly steers: number
  readonly blocks: number
  readonly aborts: number
  readonly nestedCalls: number
  readonly nestedBlocks: number
  /** An estimate of the tokens spent on repeats: their characters divided by four. */
  readonly repeatedTokens: number
}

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

/** The types of each machine, by the key that middleware uses for it. */
export interface GuardMachines {
  readonly window: WindowTypes
  readonly repeat: RepeatTypes
  readonly ack: AckTypes
  readonly failure: FailureTypes
  readonly ladder: LadderTypes
  readonly scripts: ScriptTypes
  readonly enablement: EnablementTypes
  readonly stall: StallTypes
}

/** The machines that keep a state. */
export type Parts = Omit<GuardMachines, "stall">
type Snapshots = { -readonly [K in keyof Parts]: Machine.Snapshot<Parts[K]> }

/** A step's private copy of the state. Its fields are replaced, never changed in place. */
export interface Draft extends Snapshots {
  version: typeof version
  seq: number
  /** Counts the model's messages: the calls of one batch share a round. */
  round: number
  /** Messages up to this `seq` have already been answered for their likeness. */
  textsFrom: number
  batch: { readonly id: string | number | null; readonly sigs: ReadonlyArray<number> }
  flights: ReadonlyArray<Flight>
  progress: Progress
  /** The message that is streaming. `flooded` is set once it has been dealt with. */
  stream: { readonly text: Flow; readonly thinking: Flow; readonly flooded: boolean }
  counters: Counters
  faulted: boolean
  /** The guard cannot stop calls, so an error that follows a block may be real. */
  onlooker: boolean
}

/** Save it with `JSON.stringify` and read it back with `restoreState`. Its other fields are not part of the API. */
export interface State {
  readonly version: number
}

const version = 2

/** The `seq` from which failures count. A streak with one cause may outlast the window, unless time limits it. */
export const oldestFailure = (state: Draft, { policy, timeWindowMs }: Settings): number =>
  policy === "progress" && timeWindowMs === 0 ? 0 : (state.window.memory.results[0]?.seq ?? state.seq + 1)

export const blank: Readonly<Draft> = {
  version,
  window: promptWindow.initial,
  repeat: signatureBlock.initial,
  ack: acknowledgement.initial,
  failure: failureStreak.initial,
  ladder: textLadder.initial,
  scripts: scriptWindows.initial,
  enablement: enablement.initial,
  seq: 0,
  round: 0,
  textsFrom: 0,
  batch: { id: null, sigs: [] },
  flights: [],
  progress: noProgress,
  stream: { text: noFlow, thinking: noFlow, flooded: false },
  counters: { steers: 0, blocks: 0, aborts: 0, nestedCalls: 0, nestedBlocks: 0, repeatedTokens: 0 },
  faulted: false,
  onlooker: false,
}

/** A guard that has seen nothing. */
export const initialState: State = blank

const isCurrent = (state: State): state is Draft => state.version === version

/** What a state holds. */
export const open = (state: State): Readonly<Draft> => (isCurrent(state) ? state : blank)

/** Whether a value has the template's fields, with their types. Lists are taken on trust: `step` survives bad ones. */
const resembles = (value: unknown, template: unknown): boolean => {
  if (template === null) return value !== undefined
  if (Array.isArray(template)) return Array.isArray(value)
  if (typeof template !== "object") return typeof value === typeof template
  if (typeof value !== "object" || value === null) return false
  return Object.entries(template).every(([key, field]) => resembles(Reflect.get(value, key), field))
}

const isState = (value: unknown): value is State =>
  resembles(value, initialState) && Reflect.get(Object(value), "version") === version

/** A saved state, from its JSON text or the parsed value. One that is damaged or of another version starts afresh. */
export const restoreState = (saved: unknown): State => {
  try {
    const value: unknown = typeof saved === "string" ? JSON.parse(saved) : saved
    // Counts that were added since the state was saved start from nothing.
    const progress: unknown = Reflect.get(Object(value), "progress")
    const whole: unknown = { ...Object(value), progress: progress && { ...noProgress, ...Object(progress) } }
    return isState(whole) ? whole : initialState
  } catch {
    return initialState
  }
}
