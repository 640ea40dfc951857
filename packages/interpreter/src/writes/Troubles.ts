/** Keeps a goal's troubles up to date. The events `host_trouble` and `run_failed` are those that the owner is told of. */
import { Effect } from "effect"
import type { Findings } from "../facts/Findings.ts"
import { hostOf, isRetry, troubleOf } from "../facts/Troubles.ts"
import { iso, present } from "../model/Fields.ts"
import { type Trouble, needsOwner, troubleLine } from "../model/Trouble.ts"
import type { Ending, Turn } from "../model/Turn.ts"
import type { Query } from "../store/Rows.ts"
import type { Transaction } from "../store/Transaction.ts"

/** A weekly limit fits. A later reset may be a mistake, so the host is asked again by then. */
const longestWaitMs = 8 * 86_400_000

const note = (tx: Transaction, news: Pick<Trouble, "cause" | "host" | "detail" | "until">): Query<void> => {
  const before = troubleOf(tx.goal, news.host)
  const goesOn =
    before?.cause === news.cause &&
    (news.until === undefined || (before.until ?? "") > tx.at) &&
    (news.cause !== "fault" || before.detail === news.detail)
  const trouble: Trouble = {
    ...news,
    // Of two turns that meet one limit, only one may have been told when it ends.
    until: news.until ?? (before?.until !== undefined && before.until > tx.at ? before.until : undefined),
    since: goesOn ? before.since : tx.at,
    failures: goesOn ? before.failures + 1 : 1,
    after_turn: tx.count("turns"),
  }
  const isNews = news.cause === "launch" ? goesOn && !needsOwner(before) : !goesOn
  return tx.record({
    kind: !isNews ? "trouble_noted" : news.cause === "fault" ? "run_failed" : "host_trouble",
    summary: troubleLine(trouble),
    goal: { ...tx.goal, troubles: [...(tx.goal.troubles ?? []).filter((other) => other !== before), trouble] },
  })
}

export const clear = (tx: Transaction, isOver: (trouble: Trouble) => boolean): Query<void> =>
  tx.goal.troubles?.some(isOver)
    ? tx.record({
        kind: "trouble_over",
        summary: "The trouble is over.",
        goal: { ...tx.goal, troubles: present(tx.goal.troubles.filter((trouble) => !isOver(trouble))) },
      })
    : Effect.void

export const noteFault = (tx: Transaction, detail: string): Query<void> => note(tx, { cause: "fault", detail })

const hostWorked: ReadonlyArray<Ending | undefined> = ["completed", "failed", "looped", "timed_out", "over_budget"]

export const afterTurn = (tx: Transaction, turn: Turn, { failure }: Findings): Query<void> => {
  if (turn.cause === undefined || failure === undefined) {
    return turn.kind !== "merge" && hostWorked.includes(turn.ending)
      ? clear(tx, (trouble) => isRetry(tx.goal, trouble, turn))
      : Effect.void
  }
  const { cause, detail = "", resetsAt = 0 } = failure
  const until = cause === "limit" && resetsAt > tx.now ? iso(Math.min(resetsAt, tx.now + longestWaitMs)) : undefined
  return note(tx, { cause, host: hostOf(tx.goal, turn), detail, until })
}
