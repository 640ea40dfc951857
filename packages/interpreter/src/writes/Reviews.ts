/** What the final review of a goal leaves behind. */
import { Effect } from "effect"
import type { Findings } from "../facts/Findings.ts"
import { plural } from "../model/Words.ts"
import type { Checks } from "../store/Rows.ts"
import type { Transaction } from "../store/Transaction.ts"
import { enlist } from "./NewTodos.ts"
import { fresh } from "./TodoRecords.ts"

const context = "The final review found this when it held all of the goal's work against the objective."

/** The findings of a rejection become todos. A goal has one final review, so this cannot go round and round. */
export const recordFinal = Effect.fnUntraced(function* (
  tx: Transaction,
  { covers, ...review }: NonNullable<Findings["finalReview"]>,
): Checks<void> {
  const wanted = review.verdict === "rejected" ? review.findings : []
  const came = { approved: "approves", rejected: `adds ${plural(wanted.length, "todo")}`, none: "gave no verdict" }
  const summary = `The final review ${came[review.verdict]}.`
  yield* tx.record({
    kind: "goal_update",
    summary,
    goal: { ...tx.goal, final_review: review, final_review_covers: covers },
  })
  // Not in the name of the turn's agent, which could then drop or reword what was found in its own work.
  for (const text of wanted) yield* enlist(tx, fresh(tx, { text, context, action_kind: "review_finding" }), "todo_add")
})
