/** Scripted reviewers. */
import { Effect, Stream } from "effect"
import type { LoopxError } from "@loopx/core"
import { type ReviewRequest, Reviewer, type ReviewerService, type Store } from "../../src/index.ts"

export const verdict = (verdict: "approved" | "rejected", ...findings: Array<string>) =>
  Stream.succeed({ type: "verdict", verdict, findings } as const)

/** Runs `effect` with a reviewer that answers as `script` says, and gives what it was asked too. */
export const reviewedBy = <A extends object, E, R>(
  effect: Effect.Effect<A, E, R>,
  script: (request: ReviewRequest, number: number) => ReturnType<ReviewerService["review"]>,
) => {
  const asked: Array<ReviewRequest> = []
  return effect.pipe(
    Effect.provideService(Reviewer, {
      name: "scripted",
      preflight: Effect.void,
      review: (request) => script(request, asked.push(request)),
    }),
    Effect.map((result) => ({ ...result, asked })),
  )
}

/** Runs `effect` with a reviewer that approves, while `act` happens during the reviews that `when` picks. */
export const duringReview = <A extends object, E, R>(
  effect: Effect.Effect<A, E, R>,
  act: Effect.Effect<unknown, LoopxError, Store>,
  when: (request: ReviewRequest) => boolean = () => true,
) =>
  Effect.flatMap(Effect.context<Store>(), (services) => {
    const acted = Effect.as(Effect.orDie(Effect.provideContext(act, services)), verdict("approved"))
    return reviewedBy(effect, (request) => (when(request) ? Stream.unwrap(acted) : verdict("approved")))
  })
