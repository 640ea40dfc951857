/** Stage 5, review: a reviewer reads the change, and loopx finds out whether the owner has to as well. */
import { Effect, Option } from "effect"
import type { Findings } from "../facts/Findings.ts"
import * as Handoffs from "../facts/Handoffs.ts"
import * as Validation from "../facts/Validation.ts"
import { about } from "../machines/Subject.ts"
import { type Concern, concern } from "../model/Assurance.ts"
import type { Todo } from "../model/Todo.ts"
import type { LiveTurn, Stage } from "./LiveTurn.ts"
import { Reviewer } from "./Reviewer.ts"
import { type ReviewOptions, type Reviewed, ask } from "./ReviewSession.ts"

export const concernsOf = ({ review, detail }: Reviewed, who: string): ReadonlyArray<Concern> => {
  if (review.verdict === "none") return [concern("unreviewed", [], `${who} gave no verdict. ${detail}`)]
  return review.verdict === "approved" ? review.findings.map((remark) => concern("review_note", [], remark)) : []
}

const byReviewer = Effect.fnUntraced(function* (
  live: LiveTurn,
  todo: Todo,
  findings: Findings,
  options: ReviewOptions,
): Stage<Findings> {
  const { goal, turn, copy } = live
  const { changes, proof, concerns = [], oldTests } = findings
  const reviewer = Option.getOrUndefined(yield* Effect.serviceOption(Reviewer))
  if (reviewer === undefined) {
    const missing = goal.reviewed
      ? [concern("unreviewed", [], "The goal asks for a review, and this run has no reviewer.")]
      : []
    return { ...findings, concerns: [...concerns, ...missing] }
  }
  const { trials } = copy.checkout
  const diff = trials && changes?.trees ? yield* trials.patch(changes.trees) : (changes?.paths ?? []).join("\n")
  const account = [turn.claim?.note, ...(turn.claim?.evidence ?? []).map((ref) => `Evidence: ${ref}`)]
  const material = {
    goal,
    todo,
    diff,
    proof,
    concerns,
    oldTests,
    account: account.filter((line) => line !== undefined),
  }
  const reviewed = yield* ask(live, reviewer, material, findings, options)
  return {
    ...reviewed.findings,
    review: reviewed.review,
    concerns: [...concerns, ...concernsOf(reviewed, "The reviewer")],
  }
})

export const review = Effect.fnUntraced(function* (
  live: LiveTurn,
  verified: Findings,
  options: ReviewOptions = {},
): Stage<Findings> {
  const { goal, turn, todo, copy } = live
  const { changes, results } = verified
  if (changes === undefined || results === undefined || Validation.failureOf(results)) return verified
  // Only work that is about to be delivered has been tried for a proof, and only that is worth a reviewer's time.
  const findings = todo && verified.proof ? yield* byReviewer(live, todo, verified, options) : verified
  const { mode, hold } = copy.checkout
  if (mode !== "worktree" && hold === undefined) return findings
  const subject = { goal, agentId: turn.agent_id, todo, paths: changes.paths }
  return { ...findings, route: yield* about(subject, Handoffs.route(goal, changes, mode)) }
})
