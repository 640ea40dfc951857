/** What a settled turn does to its todo. */
import { Effect } from "effect"
import type { SqlError } from "effect/sql"
import type { LoopxError } from "@loopx/core"
import type { Findings, Landing } from "../facts/Findings.ts"
import { type Judgement, isWithdrawn } from "../facts/Judgement.ts"
import { find } from "../facts/Lookup.ts"
import { machine as evidenceMachine } from "../machines/EvidenceMachine.ts"
import { asksFor, cannotCarryOut, carryOut } from "../machines/Next.ts"
import { consult } from "../machines/Rules.ts"
import { type Citation, union } from "../model/Fields.ts"
import { type Todo, isFinished, workOf } from "../model/Todo.ts"
import type { Turn } from "../model/Turn.ts"
import type { Checks, Steps } from "../store/Rows.ts"
import type { Transaction } from "../store/Transaction.ts"
import { evidenceOf } from "./Evidence.ts"
import * as Questions from "./Questions.ts"
import { finish, reopened, save, startingOver } from "./TodoRecords.ts"
import { supersedeIn } from "./Todos.ts"

const released = (turn: Turn, todo: Todo): Todo =>
  turn.took_claim ? { ...todo, claimed_by: undefined, claimed_at: undefined } : todo

const assured = ({ proof, concerns, review }: Turn, todo: Todo): Todo => ({
  ...todo,
  proof,
  concerns,
  review_verdict: review?.verdict ?? (todo.review && todo.review_verdict),
  wanted_paths: undefined,
})

/** Notes the protected paths that the attempt changed, so that the todo's question can offer them. */
const wanting = (todo: Todo, { changes, voided }: Findings): Todo => ({
  ...todo,
  wanted_paths: union(todo.wanted_paths, [
    ...(changes?.violations ?? []),
    ...(voided?.cause === "disarmed" ? voided.paths : []),
  ])?.slice(0, 50),
})

const complete = Effect.fnUntraced(function* (tx: Transaction, turn: Turn, todo: Todo, rule: Citation): Steps<void> {
  const { turn_id, grade, commit, claim, summary = "" } = turn
  const anchoring =
    commit === undefined ? undefined : yield* consult(evidenceMachine, "rollout_event", { _tag: "Anchor" })
  const anchored = anchoring && asksFor(anchoring.interpretation, "Save")
  const evidence = anchored && [
    evidenceOf(tx, {
      kind: "mutation_anchor",
      summary: `Committed as ${commit?.slice(0, 12)}.`,
      todo_id: todo.todo_id,
      turn_id,
      anchor: `commit:${commit}`,
    }),
  ]
  const done: Todo = {
    ...reopened(assured(turn, todo)),
    status: "done",
    grade,
    completed_at: tx.at,
    evidence_id: turn.evidence_id ?? todo.evidence_id,
    no_followup: claim?.no_followup ?? todo.no_followup,
    last_failure: undefined,
    review: undefined,
  }
  yield* finish(tx, done, { kind: "todo_complete", summary: claim?.note ?? summary, rule, evidence })
})

const redo = Effect.fnUntraced(function* (tx: Transaction, turn: Turn, todo: Todo): Checks<void> {
  const text = todo.action_kind === "resolve_conflict" ? todo.text : `Resolve a merge conflict: ${todo.text}`
  const note = `${turn.summary} Do the work again on the files as they are now. \`git show ${turn.commit}\` has the earlier change.`
  yield* supersedeIn(tx, todo, turn.summary, {
    text,
    action_kind: "resolve_conflict",
    context: [todo.context, note].filter(Boolean).join("\n\n"),
  })
})

const awaitReview = Effect.fnUntraced(function* (
  tx: Transaction,
  turn: Turn,
  todo: Todo,
  { commit, rule }: Extract<Landing, { result: "review" }>,
): Steps<unknown> {
  const { summary = "", turn_id, grade = "claimed", evidence_id } = turn
  const waiting = { ...released(turn, assured(turn, todo)), evidence_id, review: { commit, grade, turn_id } }
  const saved = yield* save(tx, waiting, { kind: "todo_update", summary, rule })
  return yield* Questions.aboutReview(tx, saved, commit, rule)
})

const saveMove = (
  tx: Transaction,
  turn: Turn,
  todo: Todo,
  rule: NonNullable<Judgement["move"]>,
  { failure, check }: Judgement,
  { landing, parkedRef }: Findings,
): Effect.Effect<unknown, LoopxError | SqlError.SqlError> => {
  const { summary = "" } = turn
  const attempted: Todo = failure ? { ...todo, attempts: (todo.attempts ?? 0) + 1, last_failure: failure.record } : todo
  switch (rule.decision) {
    case "done":
      if (landing === undefined) return cannotCarryOut(rule, rule.decision)
      // Its words or its check changed after the judgement. What was delivered stays, and the new ones get a turn.
      if (turn.reworded || check !== todo.validation_command)
        return save(tx, startingOver(released(turn, todo)), { kind: "todo_reopen", summary: "It was edited." })
      if (landing.result === "review") return awaitReview(tx, turn, todo, landing)
      return turn.outcome === "conflict" ? redo(tx, turn, todo) : complete(tx, turn, todo, rule)
    case "claimed":
      if (failure) return save(tx, attempted, { kind: "validation_failed", summary, rule })
      return save(
        tx,
        { ...todo, progress_turns: (todo.progress_turns ?? 0) + 1 },
        { kind: "todo_progress", summary, rule },
      )
    case "blocked": {
      const reason = failure ? `${rule.observation} ${summary}` : summary
      const blocked: Todo = { ...released(turn, attempted), status: "blocked", reason, parked_ref: parkedRef }
      return save(tx, blocked, { kind: "todo_block", summary: reason, rule })
    }
    case "superseded":
      return finish(tx, { ...todo, status: "superseded", reason: summary }, { kind: "todo_supersede", summary, rule })
    case "open":
      return save(tx, released(turn, todo), { kind: "todo_unclaim", summary: rule.observation, rule })
    case "deferred":
    case "keep":
    case "refuse":
      return cannotCarryOut(rule, rule.decision)
  }
}

/** Carries out what the todo table decided, as far as it concerns records. The turn has dealt with the files. */
export const record = Effect.fnUntraced(function* (
  tx: Transaction,
  turn: Turn,
  todo: Todo | undefined,
  judgement: Judgement,
  findings: Findings,
): Checks<void> {
  const { move } = judgement
  if (todo === undefined || move === undefined) return
  // Somebody may have put the todo aside since the judgement. Work that is on the branch by now completes it all the same.
  const stillWanted = turn.outcome === "delivered" && !isFinished(todo) && workOf(todo) === turn.work
  if (isWithdrawn(turn, todo) && !stillWanted) return
  const wanted = wanting(todo, findings)
  if (turn.outcome === "asked") yield* Questions.offerPaths(tx, turn, wanted)
  yield* carryOut<LoopxError | SqlError.SqlError>(move, {
    Commit: Effect.void,
    Park: Effect.void,
    Save: saveMove(tx, turn, wanted, move, judgement, findings),
    AskOwner: Effect.flatMap(find(tx, todo.todo_id), (saved) => Questions.aboutBlocker(tx, saved)),
  })
})
