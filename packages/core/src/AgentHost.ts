/** The port through which loopx runs an agent for one turn. The guard wraps it; the control plane calls it. */
import { Context, type Effect, Schema, type Stream } from "effect"
import type { Fault, InvalidInput } from "./Errors.ts"
import type * as Trace from "./Trace.ts"

const amount = Schema.optional(Schema.Finite.check(Schema.isGreaterThanOrEqualTo(0)))

/** What was used since the last such event. Input tokens include cached ones. */
export const UsageEvent = Schema.Struct({
  type: Schema.Literal("usage"),
  input_tokens: amount,
  /** How many of `input_tokens` were read from the provider's cache. */
  cache_read_tokens: amount,
  output_tokens: amount,
  cost_usd: amount,
})
export type UsageEvent = typeof UsageEvent.Type

/** Output of the host that is no other event. */
export interface LogEvent {
  readonly type: "log"
  readonly text: string
  /** Set when the owner should see it, as when a usage event could not be read in full. */
  readonly level?: "warning" | undefined
}

/** The guard stepped in. */
export interface InterventionEvent {
  readonly type: "intervention"
  readonly kind: "steer" | "block" | "abort"
  /** What the agent did, in words for a person. */
  readonly finding: string
  /** What the model was told. */
  readonly reason: string
}

/**
 * How the agent stopped. `auth_failed` and `unavailable` (a rate limit or an outage) are not the agent's doing, so they
 * never count as an attempt at the work.
 */
export const HostOutcome = Schema.Literals(["completed", "failed", "looped", "auth_failed", "unavailable"])
export type HostOutcome = typeof HostOutcome.Type

/**
 * Why a turn failed through no doing of the agent's. `limit` (a rate or usage limit) and `outage` pass by themselves,
 * and come with the outcome `unavailable`. The others need the owner, and come with `auth_failed`: `sign_in`, `credits`
 * (an empty balance or a spend cap), `model` (unknown, or closed to the account) and `setup` (the host refuses to start).
 */
export const FailureCause = Schema.Literals(["limit", "outage", "sign_in", "credits", "model", "setup"])
export type FailureCause = typeof FailureCause.Type

/** The last event of a turn. A stream that ends without one counts as `failed`. */
export interface EndEvent {
  readonly type: "end"
  readonly outcome: HostOutcome
  /** The cause, in words for a person. Empty for a normal end. */
  readonly detail: string
  /** With `unavailable` and `auth_failed`, where the host can tell. */
  readonly cause?: FailureCause | undefined
  /** When the host says that its limit ends, in epoch milliseconds. */
  readonly resetsAt?: number | undefined
}

/** Anything that a host reports during a turn. */
export type HostEvent = Trace.Event | UsageEvent | LogEvent | InterventionEvent | EndEvent

/** What a host is given for one turn. */
export interface TurnRequest {
  readonly prompt: string
  /** The workspace. */
  readonly cwd: string
  /** Added to the agent's environment: `LOOPX_GOAL_ID`, `LOOPX_AGENT_ID`, `LOOPX_TODO_ID`, `LOOPX_TURN_ID` and more. */
  readonly env: Readonly<Record<string, string>>
  /** Whose turn it is. A host that runs in this process gives it to the services and to `AgentTools`. */
  readonly caller?:
    | { readonly goalId: string; readonly agentId?: string | undefined; readonly turnId?: string | undefined }
    | undefined
  /** What is left under the money cap, for hosts that can stop themselves. loopx enforces the cap either way. */
  readonly maxCostUsd?: number | undefined
  /** The model for this turn, as the host names it, in place of the one that the host was set up with. */
  readonly model?: string | undefined
  /**
   * Completes when the caller wants the turn over. A host that heeds it ends its agent, reports the usage that is still
   * on its way, and ends the stream. The caller interrupts a stream that has not ended a few seconds later.
   */
  readonly stop?: Effect.Effect<void> | undefined
}

/** What a host implements. */
export interface AgentHostService {
  readonly name: string
  /** False when the host never reports money, so that only the token and time caps can bind. */
  readonly reportsCost: boolean
  /**
   * True when the host reports every token or tool call, so that a turn without one never began. False when its agents
   * may work without a word, so that only an early death with a message counts as the host's failure.
   */
  readonly reportsActivity?: boolean | undefined
  /** Fails when the host cannot run at all, as when its program is missing. Runs before anything is written. */
  readonly preflight: Effect.Effect<void, InvalidInput | Fault>
  /** Sentences for the owner as a run starts, such as which account pays. Asked after `preflight`. */
  readonly notices?: Effect.Effect<ReadonlyArray<string>> | undefined
  /** One turn. Ending or interrupting the stream ends every process that the agent started. */
  readonly run: (request: TurnRequest) => Stream.Stream<HostEvent, Fault>
}

/** The agent that `Runner` calls. Provide your own with `Layer.succeed`, or with `ProcessHost` for a program. */
export class AgentHost extends Context.Service<AgentHost, AgentHostService>()("@loopx/core/AgentHost") {}
