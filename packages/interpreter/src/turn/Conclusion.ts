/** From the end of the agent's part to the settled turn: look at the files, run the checks, keep or park the edits. */
import { Effect } from "effect"
import { type LoopxError, Text } from "@loopx/core"
import * as Handoffs from "../facts/Handoffs.ts"
import * as Validation from "../facts/Validation.ts"
import { passed } from "../model/CheckResult.ts"
import type { Goal } from "../model/Goal.ts"
import type { Todo } from "../model/Todo.ts"
import type { Turn } from "../model/Turn.ts"
import { amend, inspect } from "../services/Authority.ts"
import * as Telemetry from "../services/Telemetry.ts"
import type { Request, Store } from "../store/Store.ts"
import type { Caller } from "../store/Transaction.ts"
import type { Checker } from "../workspace/Checker.ts"
import type { Workspace } from "../workspace/Workspace.ts"
import { type Desk, attemptOf, protectionOf } from "./Desk.ts"
import { type Findings, type Report, blocks, isWithdrawn, judge } from "./Judgement.ts"
import { holding, liveTurn } from "./Renewal.ts"
import { settle } from "./Settlement.ts"

type Work<A> = Effect.fn.Return<A, LoopxError, Store | Workspace | Checker>

const messageOf = (todo: Todo, turn: Turn, grade: string): string =>
  [
    Text.oneLine(todo.text, 72),
    turn.claim?.note && Text.printable(turn.claim.note),
    `Loopx-Todo: ${todo.todo_id}\nLoopx-Turn: ${turn.turn_id}\nLoopx-Grade: ${grade}`,
  ]
    .filter(Boolean)
    .join("\n\n")

/** Validates again on the merged files. */
const merge = Effect.fnUntraced(function* ({ checkout }: Desk, goal: Goal, todo: Todo, commit: string): Work<Findings> {
  const context = yield* Effect.context<Checker>()
  let merged: Validation.Results | undefined
  const check = Validation.validate(goal, todo, checkout.cwd).pipe(
    Effect.map((results) => Validation.failureOf((merged = results)) === undefined),
    Effect.provideContext(context),
  )
  const landing = yield* checkout.merge(commit, check)
  return { commit, landing, mergedResults: merged }
})

const land = Effect.fnUntraced(function* (
  desk: Desk,
  goal: Goal,
  todo: Todo,
  turn: Turn,
  grade: string,
  { changes }: Findings,
): Work<Findings> {
  const commit = yield* desk.checkout.commit(attemptOf(turn), messageOf(todo, turn, grade))
  if (commit === undefined || changes === undefined || desk.checkout.mode !== "worktree")
    return { landing: { result: "kept", commit } }
  const { interpretation: rule } = yield* Handoffs.route(goal, changes)
  return rule.decision === "review"
    ? { landing: { result: "review", commit, rule } }
    : yield* merge(desk, goal, todo, commit)
})

/** The turn as it stands now, since the agent and the owner may both have written during it. */
const look = (caller: Caller, turnId: string): Request<{ goal: Goal; turn: Turn; todo: Todo | undefined }> =>
  inspect(caller, function* (view) {
    const { turn } = yield* liveTurn(view, caller, turnId)
    return { goal: view.goal, turn, todo: yield* view.todo(turn.todo_id) }
  })

const examine = Effect.fnUntraced(function* (
  caller: Caller,
  desk: Desk,
  turnId: string,
  report: Report,
): Work<Findings> {
  const { checkout } = desk
  const { goal, turn, todo } = yield* look(caller, turnId)
  const ended = (report.ending ?? "completed") === "completed"
  if (turn.kind === "merge")
    return ended && todo?.review && !isWithdrawn(turn, todo)
      ? yield* merge(desk, goal, todo, todo.review.commit)
      : report
  const { fingerprint, ...changes } = yield* checkout.finish(attemptOf(turn), protectionOf(goal, todo))
  if (todo === undefined || turn.kind !== "deliver") {
    // Nothing checks the edits of a turn that only plans or looks.
    const parkedRef = changes.work.files > 0 ? yield* checkout.park(attemptOf(turn).work) : undefined
    return {
      ...report,
      changes,
      detail: [report.detail, parkedRef && `Its edits were set aside under ${parkedRef}.`].filter(Boolean).join(" "),
    }
  }

  // The table gives no grade to any other turn, so its checks would be wasted.
  const checkable = ended && turn.blocker === undefined && changes.violations.length === 0 && !isWithdrawn(turn, todo)
  const results = checkable ? yield* Validation.validate(goal, todo, checkout.cwd) : {}
  const green = Validation.listOf(results).find(
    (result) => result.command === goal.validation_command && passed(result),
  )
  desk.green = green && fingerprint !== undefined ? { command: green.command, fingerprint } : undefined
  const resolves =
    checkable && changes.work.files === 0 && (yield* Validation.anyResolves(checkout.cwd, turn.claim?.evidence ?? []))
  const findings: Findings = { ...report, changes, results, resolves }

  const judgement = yield* inspect(caller, function* (view) {
    const { turn, lease } = yield* liveTurn(view, caller, turnId)
    return yield* judge(view, turn, lease.writebacks ?? [], findings)
  })
  if (blocks(judgement)) return { ...findings, parkedRef: yield* checkout.park(attemptOf(turn).work) }
  const grade = checkable ? Validation.gradeOf(judgement.rule.decision) : undefined
  return grade ? { ...findings, ...(yield* land(desk, goal, todo, turn, grade, findings)) } : findings
})

const mostInterventions = 20

/** What an agent printed is kept only masked and cut short. */
const storable = (report: Report): Report => ({
  ending: report.ending,
  usage: report.usage,
  detail: report.detail ? Text.oneLine(Text.redact(report.detail), 1500) : undefined,
  output: Text.tail(Text.redact(Text.printable(Text.tail(report.output ?? "", 16_000))).trim(), 2000) || undefined,
  interventions: report.interventions?.slice(-mostInterventions).map(({ kind, finding, reason }) => ({
    kind,
    finding: Text.oneLine(Text.redact(finding), 1000),
    reason: Text.oneLine(Text.redact(reason), 1000),
  })),
})

/** Settles a turn on findings that are complete. */
export const record = (caller: Caller, turnId: string, findings: Findings): Request<Turn> =>
  amend(caller, function* (tx) {
    const { turn, lease } = yield* liveTurn(tx, caller, turnId)
    return yield* settle(tx, turn, lease, findings)
  }).pipe(
    Effect.tap((turn) => Telemetry.describeTurn(caller.goalId, turn)),
    Effect.tap((turn) => Telemetry.countTurn(caller.goalId, turn)),
  )

export const conclude = (
  caller: Caller,
  desk: Desk,
  turnId: string,
  report: Report,
): Request<Turn, Workspace | Checker> =>
  Effect.flatMap(holding(caller, turnId, examine(caller, desk, turnId, storable(report))), (findings) =>
    record(caller, turnId, findings),
  )

/** Settles a turn that loopx itself could not see through. It is no attempt, and its edits wait for the next turn. */
export const giveUp = Effect.fnUntraced(function* (
  caller: Caller,
  desk: Desk,
  turnId: string,
  report: Report,
): Work<Turn> {
  const { goal, turn, todo } = yield* look(caller, turnId)
  const changes =
    turn.kind === "merge"
      ? undefined
      : yield* Effect.orElseSucceed(desk.checkout.finish(attemptOf(turn), protectionOf(goal, todo)), () => undefined)
  return yield* record(caller, turnId, { ...storable(report), ending: "interrupted", changes })
})
