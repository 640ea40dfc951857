/** Scripted reviewers. */
import { Effect, Stream } from "effect"
import { type ReviewRequest, Reviewer, type ReviewerService } from "../../src/index.ts"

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
