/** Stage 5, review: a reviewer reads the change, and loopx finds out whether the owner has to as well. */
import { Effect, Option } from "effect"
import { Text } from "@loopx/core"
import type { Findings } from "../facts/Findings.ts"
import * as Handoffs from "../facts/Handoffs.ts"
import * as Validation from "../facts/Validation.ts"
import { about } from "../machines/Subject.ts"
import { type Concern, concern } from "../model/Assurance.ts"
import type { Todo } from "../model/Todo.ts"
import { inspect } from "../services/Transactions.ts"
import type { LiveTurn, Stage } from "./LiveTurn.ts"
import { Reviewer } from "./Reviewer.ts"
import { type ReviewOptions, type Reviewed, ask } from "./ReviewSession.ts"

const concernsOf = ({ review, detail }: Reviewed, who: string): ReadonlyArray<Concern> => {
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

const mostTurnsRead = 2000

/** Once the last of several todos is on the branch, and before the goal can close, the reviewer reads all of it. */
export const finalReview = Effect.fnUntraced(function* (
  live: LiveTurn,
  findings: Findings,
  options: ReviewOptions = {},
): Stage<Findings> {
  const { caller, turn, copy } = live
  const { landing, concerns = [] } = findings
  const reviewer = Option.getOrUndefined(yield* Effect.serviceOption(Reviewer))
  if (reviewer === undefined || (landing?.result !== "kept" && landing?.result !== "merged")) return findings
  const { goal, turns } = yield* inspect(caller, function* (view) {
    const isDue = view.count("work") === 1 && view.goal.final_review === undefined
    return { goal: view.goal, turns: isDue ? (yield* view.turns({ limit: mostTurnsRead })).toReversed() : [] }
  })
  const earlier = turns.filter(({ outcome, rolled_back }) => outcome === "delivered" && !rolled_back)
  if (earlier.length === 0) return findings

  const commits = [...earlier, landing].flatMap(({ commit }) => commit ?? [])
  const turnId = turns.find(({ todo_id }) => todo_id === earlier[0]?.todo_id)?.turn_id ?? turn.turn_id
  const diff = yield* copy.checkout.trials?.patchSince({ commits, turnId }) ?? Effect.succeed("")
  const account = [...earlier, turn]
    .slice(-200)
    .map(({ title = "", concerns = [] }) =>
      [Text.oneLine(title), ...concerns.map(({ kind }) => `(concern: ${kind})`)].join(" "),
    )
  const material = { goal, todo: undefined, diff, proof: undefined, concerns: [], account }
  const reviewed = yield* ask(live, reviewer, material, findings, options)
  return {
    ...reviewed.findings,
    finalReview: reviewed.review,
    concerns: [...concerns, ...concernsOf(reviewed, "The final review of the whole goal")],
  }
})
