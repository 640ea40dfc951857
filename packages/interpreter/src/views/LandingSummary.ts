/** The morning's summary: what a goal has delivered, what backs it, what to read first and what is left. */
import { Effect, Schema } from "effect"
import { Text } from "@loopx/core"
import { whereabouts } from "../facts/Unmerged.ts"
import { Concern, Proof, Review, concernLine, urgencyOf } from "../model/Assurance.ts"
import { Grade, Usage, addUsage, noUsage } from "../model/Fields.ts"
import { type FileNote, sentenceOf } from "../model/FileNote.ts"
import { type Goal, hadFinalReview } from "../model/Goal.ts"
import { Status, type Todo, isFinished } from "../model/Todo.ts"
import { DiffSize, type Turn, rollbackSubject } from "../model/Turn.ts"
import { listed, plural } from "../model/Words.ts"
import { inspect } from "../services/Transactions.ts"
import type { Request } from "../store/Store.ts"
import type { Caller } from "../store/Transaction.ts"
import type { Contents } from "../workspace/Branches.ts"
import * as Places from "../workspace/Places.ts"
import { Workspace } from "../workspace/Workspace.ts"

const string = Schema.String
const maybe = Schema.NullOr(string)

const Delivered = Schema.Struct({
  todo_id: string,
  text: string,
  /** Null for work that was completed outside a turn. */
  turn_id: maybe,
  commit: maybe,
  /** The base has its commit already. */
  landed: Schema.Boolean,
  grade: Grade,
  proof: Schema.NullOr(Proof),
  concerns: Schema.Array(Concern),
  review: Schema.NullOr(Review),
  /** Reasons to read it first, in words: its concerns and more. */
  cautions: Schema.Array(string),
  diff: Schema.NullOr(DiffSize),
  /** What the agent said of it. */
  note: maybe,
  attempts: Schema.Int,
  /** Of all its attempts. */
  cost_usd: Schema.Finite,
})
/** One delivered todo, with what backs it. */
export type Delivered = typeof Delivered.Type

const Listed = Schema.Struct({ todo_id: string, text: string, status: Status, reason: maybe })

/** What `loopx land` shows. It is private: `markdown` gives the form that may be published. */
export const Summary = Schema.Struct({
  goal_id: string,
  objective: string,
  closed: Schema.Boolean,
  /** Null where the goal has no branch. `ahead` counts the commits to land, and `behind` those that the base has gained. */
  branch: Schema.NullOr(Schema.Struct({ name: string, base: string, ahead: Schema.Int, behind: Schema.Int })),
  check: maybe,
  /** In the order of delivery. */
  delivered: Schema.Array(Delivered),
  /** The ids of the delivered todos that have cautions and have not landed, the most urgent first. */
  read_first: Schema.Array(string),
  /** Commits that would land too, though no turn delivered them and no check of loopx's stands behind them. */
  other_commits: Schema.Array(Schema.Struct({ commit: string, subject: string })),
  /** What landing would change. */
  files: Schema.Array(Schema.Struct({ path: string, insertions: Schema.Int, deletions: Schema.Int })),
  /** Lessons that the agents wrote down for later turns. */
  notes: Schema.Array(string),
  /** What the reviewer said of the whole branch. */
  final_review: Schema.NullOr(Review),
  /** In a reviewed goal with several deliveries: how many of them no final review has read. */
  without_final_review: Schema.Int,
  /** Closed on the owner's word, dropped or rolled back: no delivery stands behind these. */
  closed_without_work: Schema.Array(Listed),
  open: Schema.Array(Listed),
  questions: Schema.Array(Listed),
  turns: Schema.Int,
  usage: Usage,
})
export type Summary = typeof Summary.Type

const routineNotes: ReadonlySet<FileNote["kind"]> = new Set(["added", "set_aside", "parked", "restored"])

/** `turns` are the todo's, newest first. */
const cautionsOf = (todo: Todo, turns: ReadonlyArray<Turn>): ReadonlyArray<string> => {
  const failures = turns.filter(({ outcome }) => outcome === "failed").length
  // Turns from before there were concerns have only this.
  const editedTests = todo.concerns ? [] : [...new Set(turns.flatMap(({ edited_tests = [] }) => edited_tests))]
  return [
    ...(todo.concerns ?? []).map(concernLine),
    editedTests.length > 0 && `Existing tests were edited: ${listed(editedTests)}.`,
    todo.grade === "claimed" && "No check stands behind it.",
    turns.some(({ flags }) => flags?.includes("protected_paths")) && "An attempt changed protected paths.",
    ...turns.flatMap(({ file_notes = [] }) => file_notes.filter(({ kind }) => !routineNotes.has(kind)).map(sentenceOf)),
    todo.merges !== undefined && "It decides between your changes and the goal's.",
    failures > 1 && `It took ${plural(failures + 1, "attempt")}.`,
  ].filter((caution) => typeof caution === "string")
}

const missingCommit =
  "Its commit is on neither the goal's branch nor the base. Unless it was squashed or rebased, its work will not land."

const deliveredOf = (todo: Todo, turns: ReadonlyArray<Turn>, contents: Contents | undefined): Delivered => {
  const last = turns.find(({ outcome }) => outcome === "delivered")
  // A change that waited for the owner's review was made in an earlier turn than the one that merged it.
  const work = last?.kind === "merge" ? turns.find(({ outcome }) => outcome === "in_review") : last
  const commit = last?.commit
  const isMissing = commit !== undefined && contents?.missing.has(commit) === true
  return {
    todo_id: todo.todo_id,
    text: Text.oneLine(todo.text, 200),
    turn_id: last?.turn_id ?? null,
    commit: commit ?? null,
    landed: commit !== undefined && contents?.commits.has(commit) === false && !isMissing,
    grade: todo.grade ?? "claimed",
    proof: todo.proof ?? null,
    concerns: todo.concerns ?? [],
    review: work?.review ?? null,
    cautions: [...(isMissing ? [missingCommit] : []), ...cautionsOf(todo, turns)],
    diff: work?.diff ?? null,
    note: work?.claim?.note ?? null,
    attempts: turns.filter(({ outcome }) => outcome === "failed" || outcome === "blocked").length + 1,
    cost_usd: usageOf(turns).cost_usd,
  }
}

const usageOf = (turns: ReadonlyArray<Turn>): Usage =>
  turns.reduce((sum, { usage = {} }) => addUsage(sum, usage), noUsage)

const listedOf = (todo: Todo, reason = todo.reason): typeof Listed.Type => ({
  todo_id: todo.todo_id,
  text: Text.oneLine(todo.text, 300),
  status: todo.status,
  reason: reason === undefined ? null : Text.oneLine(reason, 300),
})

const whyClosed = (todo: Todo): string =>
  todo.rolled_back
    ? "Rolled back."
    : todo.status === "done"
      ? "Closed on the owner's word."
      : `Dropped. ${todo.reason ?? ""}`.trim()

const closedOf = (todo: Todo, turns: ReadonlyArray<Turn>): typeof Listed.Type => ({
  ...listedOf(todo),
  reason: [Text.oneLine(whyClosed(todo), 300), whereabouts(todo, turns)].filter(Boolean).join(" "),
})

const withoutFinalReview = (goal: Goal, delivered: ReadonlyArray<Delivered>, turns: ReadonlyArray<Turn>): number => {
  // A run may have had a reviewer that the goal's settings lack.
  if (delivered.length < 2 || !(goal.reviewed || turns.some(({ review }) => review))) return 0
  if (!hadFinalReview(goal)) return delivered.length
  const deliveries = turns.filter(({ outcome }) => outcome === "delivered").length
  return deliveries - (goal.final_review_covers ?? deliveries)
}

const lanes = ["ready", "waiting", "blocked", "deferred", "reminder", "done", "superseded", "archived", "gate"] as const

/** The goal's work as it would land on `base`, by default the goal's own. */
export const summary = (
  caller: Caller,
  options: { readonly base?: string | undefined } = {},
): Request<Summary, Workspace> =>
  Effect.gen(function* () {
    const { goal, todos, turns } = yield* inspect(caller, function* (view) {
      const all = yield* Effect.forEach(lanes, (lane) => view.lane(lane, { limit: Infinity }))
      return { goal: view.goal, todos: all.flat(), turns: yield* view.turns({ limit: Infinity }) }
    })
    const { branches } = yield* Workspace
    const base = options.base === undefined ? goal.base : yield* branches.nameBase(options.base)
    const target = { ...Places.targetOf(goal), base }
    const comparison = yield* branches.compare(target)
    const commits = new Set(turns.flatMap(({ commit }) => commit ?? []))
    const contents = comparison && (yield* branches.contents({ ...target, base: comparison.base }, [...commits]))
    const rollbacks = new Set(turns.filter(({ rolled_back }) => rolled_back).map(rollbackSubject))

    const turnsOf = Map.groupBy(turns, ({ todo_id }) => todo_id)
    const work = todos.filter(({ task_class }) => task_class !== "user_gate" && task_class !== "continuous_monitor")
    const stands = (todo: Todo): boolean => todo.status === "done" && todo.grade !== "owner" && !todo.rolled_back
    const isCoveredByHeir = ({ todo_id, superseded_by }: Todo): boolean =>
      superseded_by !== undefined &&
      !turnsOf.get(todo_id)?.some(({ outcome, rolled_back }) => outcome === "delivered" && !rolled_back)
    const delivered = work
      .filter(stands)
      .toSorted((a, b) => (a.completed_at ?? "").localeCompare(b.completed_at ?? ""))
      .map((todo) => deliveredOf(todo, turnsOf.get(todo.todo_id) ?? [], contents))
    return {
      goal_id: goal.goal_id,
      objective: goal.objective,
      closed: goal.closed_at !== undefined,
      branch: comparison
        ? { name: comparison.branch, base: comparison.base, ahead: comparison.ahead, behind: comparison.behind }
        : null,
      check: goal.validation_command ?? null,
      delivered,
      read_first: delivered
        .filter(({ cautions, landed }) => cautions.length > 0 && !landed)
        .toSorted((a, b) => urgencyOf(a.concerns) - urgencyOf(b.concerns))
        .map(({ todo_id }) => todo_id),
      other_commits: (contents?.log ?? [])
        .filter(({ commit, subject }) => !commits.has(commit) && !rollbacks.has(subject))
        .map(({ commit, subject }) => ({ commit, subject: Text.oneLine(subject, 200) })),
      files: contents?.files ?? [],
      notes: [...(goal.notes ?? []), ...work.flatMap(({ notes = [] }) => notes)].flatMap(({ by, text }) =>
        by === undefined ? [] : [Text.oneLine(text, 600)],
      ),
      final_review: goal.final_review ?? null,
      without_final_review: withoutFinalReview(goal, delivered, turns),
      closed_without_work: work
        .filter((todo) => isFinished(todo) && !stands(todo) && !isCoveredByHeir(todo))
        .map((todo) => closedOf(todo, turnsOf.get(todo.todo_id) ?? [])),
      open: work
        .filter((todo) => !isFinished(todo))
        .map((todo) => listedOf(todo, todo.review ? "It waits for your review." : todo.reason)),
      questions: todos
        .filter((todo) => todo.task_class === "user_gate" && !isFinished(todo))
        .map((todo) => listedOf(todo)),
      turns: turns.length,
      usage: usageOf(turns),
    }
  })
