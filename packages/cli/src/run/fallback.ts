/** The host that takes over while the first is under a limit, is down or cannot sign in. */
import { AgentHost, type LoopxError } from "@loopx/core"
import { type Goal, type Goals, Reviewer, type Runner } from "@loopx/interpreter"
import { Context, Effect, Layer, Option, type Scope } from "effect"
import { type Command, Flag } from "effect/cli"
import type { ReviewChoice } from "../control/review.ts"
import { type HostOptions, hostLayer, hostNames } from "../hosts/index.ts"
import { optional } from "../shell/command.ts"
import { textFlag } from "../shell/flags.ts"
import type { Platform } from "../shell/platform.ts"
import { reviewerLayer } from "./reviewer.ts"
import { toSaved, withSaved } from "./savedHost.ts"

export const fallbackFlags = {
  host: optional(
    Flag.Literals("fallback-host", [...hostNames, "none"]),
    "The agent that takes over while the first is under a limit, is down or cannot sign in",
  ),
  command: textFlag("fallback-command", "CMD", "As --command, for the fallback host"),
  model: textFlag("fallback-model", "MODEL", "As --model, for the fallback host"),
}

export type FallbackFlags = Command.Command.Config.Infer<typeof fallbackFlags>

/** The flags, with the goal's fallback for what they leave out. A model alone means the first host with that model. */
export const fallbackOf = (given: FallbackFlags, saved: Goal["host"], first: HostOptions): HostOptions | undefined => {
  if (given.host === "none") return undefined
  const { host, command, model, hostArgs = [] } = withSaved({ ...given, host: given.host }, saved)
  if (host === undefined && command === undefined) return model === undefined ? undefined : { ...first, model }
  return { ...first, host, command, model, hostArgs }
}

export const savedFallback = (fallback: HostOptions | undefined): Goals.Settings["fallbackHost"] =>
  (fallback && toSaved(fallback)) ?? null

/** It also reviews its own turns, wherever the first host would have. */
export const buildFallback = Effect.fnUntraced(function* (
  options: HostOptions,
  review: ReviewChoice,
  goal: Goal,
  root: string,
): Effect.fn.Return<NonNullable<Runner.Options["fallback"]>, LoopxError, Platform | Scope.Scope> {
  const host = Context.get(yield* Layer.build(Layer.fresh(hostLayer(options, root))), AgentHost)
  // A command cannot be told to review, so its turns keep the run's reviewer.
  if (host.name === "exec") return { host }
  const reviewing = yield* Layer.build(reviewerLayer(review, goal, options, root))
  return { host, reviewer: Option.getOrUndefined(Context.getOption(reviewing, Reviewer)) }
})
