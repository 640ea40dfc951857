/** The port through which loopx has a change read before it is committed. Without a layer for it, nothing is reviewed. */
import { Context, Effect, Layer, Option, type Stream } from "effect"
import { AgentHost, type Fault, type HostEvent, type InvalidInput, type TurnRequest } from "@loopx/core"
import type { Concern, Proof } from "../model/Assurance.ts"
import type { Goal } from "../model/Goal.ts"
import type { Todo } from "../model/Todo.ts"

/** What a reviewer is given. `prompt` puts the rest into words for a model. */
export interface ReviewRequest extends TurnRequest {
  readonly goal: Goal
  /** Left out for the final review, which holds the whole branch against the objective. */
  readonly todo: Todo | undefined
  readonly diff: string
  readonly proof: Proof | undefined
  readonly concerns: ReadonlyArray<Concern>
}

/** The verdict of a reviewer that runs in this process. An agent gives its own with `loopx review`. */
export interface VerdictEvent {
  readonly type: "verdict"
  readonly verdict: "approved" | "rejected"
  readonly findings: ReadonlyArray<string>
}

/** What a reviewer implements. */
export interface ReviewerService {
  readonly name: string
  /** Fails when the reviewer cannot run at all. Runs before any turn. */
  readonly preflight: Effect.Effect<void, InvalidInput | Fault>
  /** One review, in a session of its own. Its usage counts under the caps, and its edits are dropped. */
  readonly review: (request: ReviewRequest) => Stream.Stream<HostEvent | VerdictEvent, Fault>
}

/** Reads a change that has passed its checks, and approves it or sends it back. */
export class Reviewer extends Context.Service<Reviewer, ReviewerService>()("@loopx/interpreter/Reviewer") {
  /** @internal The preflight of the reviewer that is provided, if one is. */
  static readonly preflight: Effect.Effect<void, InvalidInput | Fault> = Effect.flatMap(
    Effect.serviceOption(Reviewer),
    (found) => Option.getOrUndefined(found)?.preflight ?? Effect.void,
  )

  /** Makes any agent the reviewer. */
  static readonly layerHost: Layer.Layer<Reviewer, never, AgentHost> = Layer.effect(
    Reviewer,
    AgentHost.useSync(({ name, preflight, run }) => ({ name, preflight, review: run })),
  )
}
