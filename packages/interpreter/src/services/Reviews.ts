/** A reviewer's verdict on the turn that it was asked about. */
import { Effect } from "effect"
import { Refused, Text } from "@loopx/core"
import type { Review } from "../model/Assurance.ts"
import * as Check from "../model/Check.ts"
import { digest } from "../model/Digest.ts"
import type { Request } from "../store/Store.ts"
import type { Caller } from "../store/Transaction.ts"
import { amend } from "./Transactions.ts"

const mostFindings = 20

const notTheReviewer = new Refused({
  code: "reviewer_only",
  problem: "Only the reviewer that loopx has started may give a verdict, and only while it is asked for one.",
  hint: "A worker reports with `loopx todo complete`, and the owner answers questions with `loopx gate`.",
})

/** `key` is the reviewer's `LOOPX_REVIEW_KEY`. Findings add up, and a rejection cannot be taken back. */
export const give = (
  caller: Caller,
  key: string,
  verdict: "approved" | "rejected",
  findings: ReadonlyArray<string> = [],
): Request<Review> =>
  amend(caller, function* (tx) {
    const lease = (yield* tx.leases).find(({ review }) => review?.key === digest(key))
    if (lease?.review === undefined) return yield* notTheReviewer
    const given = yield* Effect.forEach(findings, (finding) =>
      Check.text(Text.redact(Text.printable(finding)), "finding"),
    )
    if (verdict === "rejected" && given.length === 0)
      return yield* Check.invalid(
        "finding_needed",
        "A rejection has to say what is wrong.",
        "Give --finding TEXT for each fault.",
      )
    const { review } = lease
    if (review.verdict === "rejected" && verdict === "approved") {
      return yield* new Refused({
        code: "already_rejected",
        problem: "This change has been rejected already.",
        hint: "End your reply. The next attempt gets a new review.",
      })
    }
    const all = [...new Set([...review.findings, ...given.map((finding) => finding.slice(0, 2000).toWellFormed())])]
    const result: Review = { verdict, findings: all.slice(0, mostFindings) }
    yield* tx.putLease({ ...lease, review: { ...review, ...result } })
    return result
  })
