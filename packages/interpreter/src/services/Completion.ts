/** `complete`, which means three things: the owner's word, a claim inside a turn, or a request to validate now. */
import { Effect } from "effect"
import { type LoopxError, Refused, Text } from "@loopx/core"
import { around, permissionHold, sceneOf } from "../facts/Holds.ts"
import { readingOf, showingWork, violationsIn } from "../facts/Changes.ts"
import { findWork } from "../facts/Lookup.ts"
import { permit } from "../facts/TodoState.ts"
import { whereabouts } from "../facts/Unmerged.ts"
import * as Validation from "../facts/Validation.ts"
import { machine as evidenceMachine } from "../machines/EvidenceMachine.ts"
import { consult } from "../machines/Rules.ts"
import { about } from "../machines/Subject.ts"
import { byUrgency, concern } from "../model/Assurance.ts"
import { pathsOf } from "../model/change/Reading.ts"
import * as Check from "../model/Check.ts"
import type { CheckResult } from "../model/CheckResult.ts"
import type { Citation, Grade } from "../model/Fields.ts"
import type { Goal } from "../model/Goal.ts"
import type { Todo } from "../model/Todo.ts"
import type { Turn } from "../model/Turn.ts"
import { listed } from "../model/Words.ts"
import type { Checks, Steps } from "../store/Rows.ts"
import type { Store } from "../store/Store.ts"
import type { Caller, Transaction } from "../store/Transaction.ts"
import type { Checker } from "../workspace/Checker.ts"
import { Workspace } from "../workspace/Workspace.ts"
import { evidenceOf } from "../writes/Evidence.ts"
import { finish, reopened, save } from "../writes/TodoRecords.ts"
import { transact } from "./Authority.ts"

/** What came of a claim. */
export interface Completion {
  readonly todo: Todo
  /** Inside a turn: the claim is noted, and loopx validates it when the turn ends. */
  readonly pending: boolean
  /** On the owner's word: where the work of its turns is, since closing the todo merges nothing. */
  readonly warning?: string | undefined
}

/** What is offered to show that a todo is done. */
export interface Claim {
  /** Files, commits or other references. */
  readonly evidence?: ReadonlyArray<string> | undefined
  readonly note?: string | undefined
  readonly noFollowup?: boolean | undefined
}

const mayComplete = Effect.fnUntraced(function* (tx: Transaction, todo: Todo, turn?: Turn): Checks<Citation> {
  const { agentId } = tx.caller
  const scene = yield* around(yield* sceneOf(tx, agentId ?? todo.claimed_by ?? ""), todo)
  // The owner's word settles what loopx asked about a todo. It does not settle a permission that somebody asked for.
  const gates = scene.gates.filter(
    (gate) => agentId !== undefined || (gate.topic === undefined && (gate.unblocks_todo_id ?? gate.decision_scope)),
  )
  const hold = yield* permissionHold({ ...scene, gates }, todo)
  const gated = hold !== undefined && (agentId !== undefined || hold.kind === "gate")
  // A turn was let begin, and runs to its end.
  const paused = turn === undefined && (tx.goal.paused === true || tx.goal.limits.compute === 0)
  const waiting = turn === undefined && todo.waits_for !== undefined
  return yield* permit(tx, todo, (by) => ({ _tag: "Complete", by, gated, validated: true, paused, waiting }))
})

const record = Effect.fnUntraced(function* (
  tx: Transaction,
  todo: Todo,
  claim: Claim,
  grade: Grade,
  rule: Citation,
  check?: CheckResult,
): Checks<Completion> {
  const summary = claim.note ?? rule.observation
  const evidence = evidenceOf(tx, {
    kind: "validated_snapshot",
    summary,
    todo_id: todo.todo_id,
    refs: claim.evidence,
    grade,
    check,
  })
  const done: Todo = {
    ...reopened(todo),
    status: "done",
    grade,
    completed_at: tx.at,
    evidence_id: evidence.evidence_id,
    no_followup: claim.noFollowup || todo.no_followup,
  }
  const goal = tx.goal.blocked_streak ? { ...tx.goal, blocked_streak: undefined } : undefined
  return {
    todo: yield* finish(tx, done, { kind: "todo_complete", summary, rule, evidence: [evidence], goal }),
    pending: false,
  }
})

/** For a caller who is the owner. */
export const closeOnOwnersWord = Effect.fnUntraced(function* (tx: Transaction, todo: Todo, note: string): Checks<Todo> {
  return (yield* record(tx, todo, { note }, "owner", yield* mayComplete(tx, todo))).todo
})

const noteClaim = Effect.fnUntraced(function* (
  tx: Transaction,
  turn: Turn,
  todo: Todo,
  claim: Claim,
): Checks<Completion> {
  if (turn.todo_id !== todo.todo_id || turn.kind !== "deliver") {
    return yield* new Refused({
      code: "not_this_turns_todo",
      problem: `${turn.turn_id} was not given ${todo.todo_id} to deliver.`,
      hint: "Finish what this turn was asked to do. Each todo gets a turn of its own.",
    })
  }
  const claimed = {
    ...turn,
    blocker: undefined,
    progress: undefined,
    answered: undefined,
    claim: { evidence: claim.evidence ?? [], note: claim.note, no_followup: claim.noFollowup },
  }
  yield* tx.record({
    kind: "completion_claimed",
    summary: claim.note ?? "The agent says that it is done.",
    subject: todo.todo_id,
    turns: [claimed],
  })
  return { todo, pending: true }
})

/** With no turn to mark it, the work began once the todo was there and the one before it was done. */
const startOfWork = Effect.fnUntraced(function* (tx: Transaction, todo: Todo): Steps<number> {
  const last = (yield* tx.evidence({ limit: 100 })).find(({ grade }) => grade !== undefined)
  return Math.max(Date.parse(todo.created_at), Date.parse(last?.recorded_at ?? todo.created_at))
})

const refusalOf = (
  todo: Todo,
  rule: Citation,
  check: CheckResult | undefined,
  paths: ReadonlyArray<string>,
): Refused => {
  const problem = `${todo.todo_id} is not done. ${rule.observation}`
  if (paths.length > 0) {
    return new Refused({
      code: "protected_path_changed",
      problem: `${todo.todo_id} is not done. What is protected, or what runs the checks, has changed: ${listed(paths)}.`,
      hint: `Undo that, or ask the owner: loopx gate open --text WHY --unblocks-todo-id ${todo.todo_id} --allow-path PATH`,
    })
  }
  if (check === undefined)
    return new Refused({
      code: "no_evidence",
      problem,
      hint: "Give --evidence with a file or a commit that shows the work.",
    })
  return new Refused({
    code: "validation_failed",
    problem: problem + (check.output && `\n${Text.tail(check.output, 2000)}\n`),
    hint: `Make \`${Text.oneLine(check.command)}\` pass, then complete it again.`,
  })
}

/** Checks can take minutes, so they run between two transactions, and the second asks the tables again. */
const validateNow = Effect.fnUntraced(function* (
  caller: Caller,
  { goal, todo: asked, since }: { readonly goal: Goal; readonly todo: Todo; readonly since: number },
  claim: Claim,
): Effect.fn.Return<Completion, LoopxError, Store | Workspace | Checker> {
  const workspace = yield* Workspace
  const { root } = workspace
  const files = yield* workspace.changesSince(since)
  const { disarming, onlyTicks, tests, runners, concerns } = readingOf(goal, asked, files)
  const violations = violationsIn(goal, asked, files)
  const forbidden = [...new Set([...violations, ...disarming])]
  const results = forbidden.length > 0 ? {} : yield* Validation.validate(goal, asked, root)
  const substantiated =
    (yield* Validation.anyResolves(root, showingWork(goal, root, claim.evidence))) ||
    (yield* workspace.hasUncommittedChanges(root))
  const settling = transact(caller, function* (tx) {
    const todo = yield* findWork(tx, asked.todo_id)
    yield* mayComplete(tx, todo)
    if (todo.text !== asked.text || Validation.termsOf(tx.goal, todo) !== Validation.termsOf(goal, asked)) {
      return yield* new Refused({
        code: "edited_meanwhile",
        problem: `${todo.todo_id} is not done. Its words or its checks changed while it was being validated.`,
        hint: `Read \`loopx todo show ${todo.todo_id}\`, then complete it again.`,
      })
    }
    const { interpretation: rule } = yield* consult(evidenceMachine, "bundle", {
      _tag: "Judge",
      ending: "completed",
      withdrawn: false,
      blocker: false,
      gated: false,
      protectedChanged: violations.length > 0,
      voided: disarming.length > 0 ? "disarmed" : onlyTicks ? "tick" : undefined,
      claimed: true,
      substantiated,
      ...Validation.factsOf(todo, results),
    })
    const grade = Validation.gradeOf(rule.decision)
    if (grade) {
      const isProof = grade === "proven" && files.length > 0 && tests.length + runners.length === 0
      const unreviewed = goal.reviewed ? [concern("unreviewed", [], "It was completed outside a turn.")] : []
      const assured: Todo = {
        ...todo,
        proof: isProof ? "owner_check" : "none",
        concerns: byUrgency([...concerns, ...unreviewed]),
      }
      return yield* record(tx, assured, claim, grade, rule, Validation.listOf(results)[0])
    }
    const check = Validation.failureOf(results)
    if (check === undefined) return yield* refusalOf(todo, rule, undefined, forbidden)
    const evidence = [evidenceOf(tx, { kind: "blocker", summary: rule.observation, todo_id: todo.todo_id, check })]
    const baseline = check === results.own ? "failing" : todo.baseline
    yield* save(tx, { ...todo, baseline }, { kind: "validation_failed", summary: rule.observation, rule, evidence })
    return refusalOf(todo, rule, check, [])
  })
  const settled = yield* about({ todo: asked, paths: pathsOf(files) }, settling)
  return settled instanceof Refused ? yield* settled : settled
})

/** Validates a todo and completes it. Inside a turn it notes the claim, which is validated when the turn ends. */
export const complete = Effect.fnUntraced(function* (
  caller: Caller,
  todoId: string,
  given: Claim = {},
): Effect.fn.Return<Completion, LoopxError, Store | Workspace | Checker> {
  const claim: Claim = {
    evidence: yield* Check.list(given.evidence, (ref) => Effect.map(Check.text(ref, "evidence"), Text.redact)),
    note: yield* Check.optional(given.note && Text.redact(given.note), "note"),
    noFollowup: given.noFollowup || undefined,
  }
  const first = yield* transact(caller, function* (tx, turn) {
    const todo = yield* findWork(tx, todoId)
    const rule = yield* mayComplete(tx, todo, turn)
    if (turn) return yield* noteClaim(tx, turn, todo, claim)
    if (caller.agentId === undefined) {
      const warning = whereabouts(todo, yield* tx.turns({ todoId: todo.todo_id }))
      return { ...(yield* record(tx, todo, claim, "owner", rule)), ...(warning && { warning }) }
    }
    if (todo.review) {
      return yield* new Refused({
        code: "todo_in_review",
        problem: `The work for ${todo.todo_id} is validated already, and is not done until it is merged.`,
        hint: "`loopx run` or `loopx turn begin` merges it.",
      })
    }
    return { todo, goal: tx.goal, since: yield* startOfWork(tx, todo) }
  })
  return "goal" in first ? yield* validateNow(caller, first, claim) : first
})
