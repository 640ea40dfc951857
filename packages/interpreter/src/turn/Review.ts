/** Stage 5, review: finds out who has to read the change before it reaches the goal's branch. */
import { Effect } from "effect"
import type { Findings } from "../facts/Findings.ts"
import * as Handoffs from "../facts/Handoffs.ts"
import * as Validation from "../facts/Validation.ts"
import { about } from "../machines/Subject.ts"
import type { LiveTurn, Stage } from "./LiveTurn.ts"

export const review = Effect.fnUntraced(function* (
  { goal, turn, todo, copy }: LiveTurn,
  findings: Findings,
): Stage<Findings> {
  const { changes, results } = findings
  if (changes === undefined || results === undefined || Validation.failureOf(results)) return findings
  if (copy.checkout.mode !== "worktree") return findings
  const subject = { goal, agentId: turn.agent_id, todo, paths: changes.paths }
  return { ...findings, route: yield* about(subject, Handoffs.route(goal, changes)) }
})
