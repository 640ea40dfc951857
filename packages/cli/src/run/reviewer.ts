/** From the review flags and the goal's settings to the run's `Reviewer`. */
import type { InvalidInput, LoopxError } from "@loopx/core"
import { type Goal, Reviewer } from "@loopx/interpreter"
import { Effect, Layer } from "effect"
import type { ReviewChoice } from "../control/review.ts"
import { type HostOptions, hostLayer, hostNameOf, hostNames } from "../hosts/index.ts"
import { badUsage } from "../shell/flags.ts"
import type { Platform } from "../shell/platform.ts"

/** The reviewer's host, if there is to be one. With the worker's host it has the worker's flags too. */
const reviewHostOf = Effect.fnUntraced(function* (
  given: ReviewChoice,
  goal: Goal,
  worker: HostOptions,
): Effect.fn.Return<HostOptions | undefined, InvalidInput> {
  const namesProgram = Boolean(given.reviewHost || given.reviewCommand)
  if (!(given.review ?? (namesProgram || Boolean(given.reviewModel) || goal.reviewed))) return undefined
  const { review_host, review_model, review_command } = namesProgram
    ? { review_host: given.reviewHost, review_model: undefined, review_command: given.reviewCommand }
    : goal
  const [command, model] = [review_command || undefined, given.reviewModel || review_model]
  const name = review_host || (command === undefined ? hostNameOf(worker) : "exec")
  if (name === undefined) return undefined
  const host = hostNames.find((known) => known === name)
  if (host === undefined)
    return yield* badUsage(`There is no host ${name} to review.`, `Give --review-host one of ${hostNames.join(", ")}.`)
  if (host === "exec" && command === undefined)
    return yield* badUsage(
      "A command that works cannot review as well.",
      "Add --review-command CMD or --review-host HOST, or --no-review.",
    )
  if (host === "exec" && model !== undefined)
    return yield* badUsage("A review command takes no --review-model.", "Write the model into --review-command.")
  const shared =
    host === hostNameOf(worker) ? worker : { ...worker, command: undefined, model: undefined, hostArgs: [] }
  return {
    ...shared,
    host,
    command: command ?? shared.command,
    model: host === "exec" ? undefined : (model ?? shared.model),
  }
})

/** It gives no service where there is no reviewer. */
export const reviewerLayer = (
  given: ReviewChoice,
  goal: Goal,
  worker: HostOptions,
  root: string,
): Layer.Layer<never, LoopxError, Platform> =>
  Layer.unwrap(
    Effect.map(reviewHostOf(given, goal, worker), (host) =>
      // Fresh, or it would share the worker's host.
      host ? Layer.fresh(Layer.provide(Reviewer.layerHost, hostLayer(host, root))) : Layer.empty,
    ),
  )
