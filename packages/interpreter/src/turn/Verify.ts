/** Stage 4, verify: loopx sees for itself what the turn changed, and runs the checks. */
import { Effect } from "effect"
import type { Findings } from "../facts/Findings.ts"
import { isWithdrawn } from "../facts/Judgement.ts"
import * as Validation from "../facts/Validation.ts"
import { passed } from "../model/CheckResult.ts"
import { type LiveTurn, type Stage, attemptOf, protectionOf } from "./LiveTurn.ts"

export const verify = Effect.fnUntraced(function* (
  { goal, turn, todo, copy }: LiveTurn,
  report: Findings,
): Stage<Findings> {
  const { checkout } = copy
  const { fingerprint, ...changes } = yield* checkout.finish(attemptOf(turn), protectionOf(goal, todo))
  if (todo === undefined || turn.kind !== "deliver") {
    // Nothing checks the edits of a turn that only plans or looks.
    const parkedRef = changes.work.files > 0 ? yield* checkout.park(attemptOf(turn).work) : undefined
    const detail = [report.detail, parkedRef && `Its edits were set aside under ${parkedRef}.`]
    return { ...report, changes, detail: detail.filter(Boolean).join(" ") }
  }

  // The table gives no grade to any other turn, so its checks would be wasted.
  const ended = (report.ending ?? "completed") === "completed"
  const checkable = ended && turn.blocker === undefined && changes.violations.length === 0 && !isWithdrawn(turn, todo)
  const results = checkable ? yield* Validation.validate(goal, todo, checkout.cwd) : {}
  const green = Validation.listOf(results).find(
    (result) => result.command === goal.validation_command && passed(result),
  )
  copy.green = green && fingerprint !== undefined ? { command: green.command, fingerprint } : undefined
  const resolves =
    checkable && changes.work.files === 0 && (yield* Validation.anyResolves(checkout.cwd, turn.claim?.evidence ?? []))
  return { ...report, changes, results, resolves }
})
