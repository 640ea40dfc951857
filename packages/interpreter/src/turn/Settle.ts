/** Stage 6, settle: the tables judge the turn once, git does as they say, and one transaction records it all. */
import { Effect, Exit, Option } from "effect"
import { type LoopxError, Text } from "@loopx/core"
import type { Findings } from "../facts/Findings.ts"
import { type Judgement, judge } from "../facts/Judgement.ts"
import * as Validation from "../facts/Validation.ts"
import { asksFor, carryOut } from "../machines/Next.ts"
import { underProtest } from "../machines/Policies.ts"
import { about } from "../machines/Subject.ts"
import { byUrgency, concernLine } from "../model/Assurance.ts"
import type { FileNote } from "../model/FileNote.ts"
import type { Todo } from "../model/Todo.ts"
import type { Lease, Turn } from "../model/Turn.ts"
import { amend, inspect } from "../services/Transactions.ts"
import * as Plans from "../services/Plans.ts"
import * as Telemetry from "../services/Telemetry.ts"
import type { Checks } from "../store/Rows.ts"
import type { Request, Store } from "../store/Store.ts"
import type { Transaction } from "../store/Transaction.ts"
import type { Checker } from "../workspace/Checker.ts"
import type { Workspace } from "../workspace/Workspace.ts"
import { recordSettlement } from "../writes/Turns.ts"
import * as FinalReview from "./FinalReview.ts"
import { holding, leased } from "./Lease.ts"
import { type LiveTurn, type Stage, attemptOf } from "./LiveTurn.ts"
import { Reviewer } from "./Reviewer.ts"
import type { ReviewOptions } from "./ReviewSession.ts"

/** The subject is the todo's first line. The whole text follows where that leaves something out. */
const wordsOf = ({ text, title = text.split("\n")[0] ?? "" }: Todo): ReadonlyArray<string> => [
  ...new Set([Text.oneLine(title, 72), Text.oneLine(text, 2000)]),
]

const messageOf = (
  todo: Todo,
  turn: Turn,
  grade: string,
  { proof = "none", concerns = [], review }: Findings,
): string =>
  [
    ...wordsOf(todo),
    turn.claim?.note && Text.printable(turn.claim.note),
    [
      `Loopx-Todo: ${todo.todo_id}\nLoopx-Turn: ${turn.turn_id}\nLoopx-Grade: ${grade}\nLoopx-Proof: ${proof}`,
      ...(review ? [`Loopx-Review: ${review.verdict}`] : []),
      ...byUrgency(concerns).map((each) => `Loopx-Concern: ${concernLine(each)}`),
    ].join("\n"),
  ]
    .filter(Boolean)
    .join("\n\n")

/** Validates again on the merged files. */
const merge = Effect.fnUntraced(function* (
  { goal, turn, copy }: LiveTurn,
  todo: Todo,
  commit: string,
): Stage<Findings> {
  const context = yield* Effect.context<Checker>()
  let merged: Validation.Results | undefined
  const check = Validation.afterSetUp(goal, todo, copy.checkout).pipe(
    Effect.map((results) => Validation.failureOf((merged = results)) === undefined),
    Effect.provideContext(context),
  )
  const attempt = attemptOf(turn, todo)
  const released = copy.checkout.release && (yield* copy.checkout.release(attempt, check))
  const landing = released ?? (yield* copy.checkout.merge(commit, check, attempt, yield* Plans.tickOf(goal, todo)))
  // A tick is no reason to run the check again.
  if (copy.green && landing.result === "merged" && landing.fingerprint !== undefined)
    copy.green = { ...copy.green, fingerprint: landing.fingerprint }
  const landed = landing.result === "merged" || landing.result === "kept" ? landing.commit : undefined
  const isMeasured = landed === undefined || (landed === commit && turn.kind === "deliver")
  const size = landing.result === "merged" ? landing.size : undefined
  const committed = size ?? (isMeasured ? undefined : yield* copy.checkout.sizeOf(landed))
  return { commit, landing, mergedResults: merged, committed }
})

const commitWork = Effect.fnUntraced(function* (
  live: LiveTurn,
  todo: Todo,
  { rule }: Judgement,
  findings: Findings,
): Stage<Findings> {
  const { route } = findings
  const { turn, copy } = live
  if (turn.kind === "merge") return todo.review ? yield* merge(live, todo, todo.review.commit) : {}
  const [attempt, message] = [attemptOf(turn, todo), messageOf(todo, turn, rule.decision, findings)]
  const needsOwner = route && asksFor(route, "AskOwner")
  const held = needsOwner && copy.checkout.hold ? yield* copy.checkout.hold(attempt, message) : undefined
  const tick = copy.checkout.mode === "branch" ? yield* Plans.tickOf(live.goal, todo) : undefined
  const commit = held ?? (yield* copy.checkout.commit(attempt, message, tick))
  if (commit === undefined || (!held && copy.checkout.mode !== "worktree")) {
    const committed = commit !== undefined && tick ? yield* copy.checkout.sizeOf(commit) : undefined
    return { landing: { result: "kept", commit }, committed }
  }
  return needsOwner ? { landing: { result: "review", commit, rule: route } } : yield* merge(live, todo, commit)
})

/** Carries out what the todo table decided, as far as it concerns files. The records follow in one transaction. */
const settleFiles = Effect.fnUntraced(function* (
  live: LiveTurn,
  judgement: Judgement,
  findings: Findings,
): Stage<Findings> {
  const { turn, todo, copy } = live
  if (todo === undefined || judgement.move === undefined) return findings
  let settled = findings
  const add = (more: Findings): void => void (settled = { ...settled, ...more })
  yield* carryOut<LoopxError, Store | Workspace | Checker>(judgement.move, {
    Commit: Effect.map(commitWork(live, todo, judgement, findings), add),
    Park: Effect.suspend(() =>
      turn.kind === "deliver"
        ? Effect.map(copy.checkout.park(attemptOf(turn).work), (parkedRef) => add({ parkedRef }))
        : Effect.void,
    ),
    Save: Effect.void,
    AskOwner: Effect.void,
  })
  // Any of the agents may be the next to take it up.
  if (judgement.move.decision === "open" && (live.goal.parallel ?? 1) > 1)
    yield* Effect.ignore(copy.checkout.setAside ?? Effect.void)
  return settled
})

/** A worktree's commit may reach the branch as a copy, and that is the one to name. */
const asLanded = (notes: ReadonlyArray<FileNote>, { commit, landing }: Findings): ReadonlyArray<FileNote> =>
  notes.map((note) =>
    landing?.result === "merged" && commit?.startsWith(note.where)
      ? { ...note, where: landing.commit.slice(0, note.where.length) }
      : note,
  )

/** The turn has to be settled whatever state its folder is in. Notes that are left come with the next one. */
const withFileNotes = ({ copy }: LiveTurn, findings: Findings): Effect.Effect<Findings> =>
  Effect.map(
    Effect.orElseSucceed(copy.checkout.leave, () => []),
    (notes) => ({ ...findings, fileNotes: [...(findings.fileNotes ?? []), ...asLanded(notes, findings)] }),
  )

/** Git has done its part by now, so no policy can keep the turn from being recorded. */
const recording = <A extends Turn | FinalReview.Due>(
  { caller, turn: { turn_id, agent_id }, todo }: LiveTurn,
  { changes }: Findings,
  body: (tx: Transaction, turn: Turn, lease: Lease) => Checks<A>,
): Request<A> => {
  const written = amend(caller, function* (tx) {
    const { turn, lease } = yield* leased(tx, caller, turn_id)
    return yield* body(tx, turn, lease)
  })
  const measure = (result: Turn | FinalReview.Due): Effect.Effect<void> =>
    "turn_id" in result
      ? Effect.andThen(Telemetry.describeTurn(caller.goalId, result), Telemetry.countTurn(caller.goalId, result))
      : Effect.void
  return about({ agentId: agent_id, todo, paths: changes?.paths }, underProtest(Effect.tap(written, measure)))
}

export const settle = Effect.fnUntraced(function* (
  live: LiveTurn,
  findings: Findings,
  reviews?: ReviewOptions,
): Stage<Turn> {
  const { caller } = live
  const { turn_id } = live.turn
  const judgement = yield* inspect(caller, function* (view) {
    const { turn, lease } = yield* leased(view, caller, turn_id)
    return yield* judge(view, turn, lease.writebacks ?? [], findings)
  })
  const reviewer = Option.getOrUndefined(yield* Effect.serviceOption(Reviewer))
  // Work that has reached the branch is recorded, whatever stops the run from then on.
  return yield* Effect.uninterruptibleMask(
    Effect.fnUntraced(function* (restore) {
      const carriedOut = yield* restore(holding(caller, turn_id, settleFiles(live, judgement, findings)))
      const filed = yield* withFileNotes(live, carriedOut)
      const settledOrDue = yield* recording(live, filed, function* (tx, turn, lease) {
        const due = reviewer && (yield* FinalReview.claim(tx, lease, reviewer, filed))
        return due ?? (yield* recordSettlement(tx, turn, lease, judgement, filed))
      })
      if ("turn_id" in settledOrDue) return settledOrDue

      const reviewing = holding(caller, turn_id, FinalReview.run(live, settledOrDue, filed, reviews))
      const exit = yield* Effect.exit(restore(reviewing))
      const reviewed = yield* withFileNotes(live, Exit.isSuccess(exit) ? exit.value : filed)
      const settled = yield* recording(live, reviewed, function* (tx, turn, lease) {
        const all = Exit.isSuccess(exit) ? reviewed : FinalReview.cutShort(settledOrDue, reviewed, lease)
        return yield* recordSettlement(tx, turn, lease, judgement, all)
      })
      return yield* Effect.as(exit, settled)
    }),
  )
})
