/** The views for readers other than the owner at a terminal: a reviewer, the public and a manager. */
import { Effect, Schema } from "effect"
import { Text } from "@loopx/core"
import { Freshness } from "../facts/Freshness.ts"
import * as Leases from "../facts/Leases.ts"
import { spellerFor } from "../facts/Remedy.ts"
import { Proof, concernLine } from "../model/Assurance.ts"
import { passed } from "../model/CheckResult.ts"
import { Grade, Instant } from "../model/Fields.ts"
import { DiffSize, Outcome, type Turn } from "../model/Turn.ts"
import { inspect } from "../services/Transactions.ts"
import type { Steps } from "../store/Rows.ts"
import type { Request } from "../store/Store.ts"
import type { Caller } from "../store/Transaction.ts"
import type { View } from "../store/View.ts"
import { Counts, type GoalStatus, Grades, Need, Phase, Spending } from "./GoalStatus.ts"
import { PublicTodo, publicText, publicTodo } from "./Public.ts"
import { status, statusIn } from "./Status.ts"

const string = Schema.String
const maybe = Schema.NullOr(string)
const heading = {
  goal_id: string,
  objective: string,
  phase: Phase,
  seq: Schema.Int,
  at: Instant,
  projection: Freshness,
}

const headingOf = ({
  goal_id,
  objective,
  phase,
  seq,
  at,
  projection,
}: GoalStatus): Pick<GoalStatus, keyof typeof heading> => ({
  goal_id,
  objective: publicText(objective),
  phase,
  seq,
  at,
  projection,
})

const Change = Schema.Struct({
  turn_id: string,
  todo_id: maybe,
  text: string,
  outcome: Outcome,
  grade: Schema.NullOr(Grade),
  proof: Schema.optional(Proof),
  commit: maybe,
  diff: Schema.NullOr(DiffSize),
  checks: Schema.Array(Schema.Struct({ command: string, passed: Schema.Boolean })),
  /** Reasons to read this change with more care. */
  cautions: Schema.Array(string),
})

/** What somebody needs to review the latest turns. */
export const ReviewPacket = Schema.Struct({
  ...heading,
  needs_you: Schema.Array(Need),
  /** Newest first. */
  changes: Schema.Array(Change),
  /** How many of the goal's latest turns this covers, and how many it has had. */
  turns_read: Schema.Int,
  turns: Schema.Int,
  grades: Grades,
  quota: Spending,
})
export type ReviewPacket = typeof ReviewPacket.Type

const changeOf = Effect.fnUntraced(function* (view: View, turn: Turn, outcome: Outcome): Steps<typeof Change.Type> {
  const todo = yield* view.todo(turn.todo_id)
  const attempts = todo ? yield* view.turns({ todoId: todo.todo_id, before: turn.number + 1, limit: 10 }) : [turn]
  const failures = attempts.filter((attempt) => attempt.outcome === "failed").length
  // A turn from before there were concerns has only this to show.
  const editedTests = turn.concerns ? [] : [...new Set(attempts.flatMap(({ edited_tests = [] }) => edited_tests))]
  const cautions = [
    ...(turn.concerns ?? []).map(concernLine),
    turn.grade === "claimed" && "No check stands behind it.",
    editedTests.length > 0 && `Existing tests were edited: ${Text.oneLine(editedTests.join(", "), 200)}`,
    attempts.some(({ flags }) => flags?.includes("protected_paths")) && "An attempt changed protected paths.",
    failures > 0 && `Failed attempts before it: ${failures}.`,
    turn.rolled_back && "It was rolled back.",
  ]
  return {
    turn_id: turn.turn_id,
    todo_id: turn.todo_id ?? null,
    text: Text.oneLine(todo?.text ?? turn.summary ?? "", 200),
    outcome,
    grade: turn.grade ?? null,
    proof: turn.proof,
    commit: turn.commit ?? null,
    diff: turn.diff ?? null,
    checks: (turn.checks ?? []).map((check) => ({ command: Text.redact(check.command), passed: passed(check) })),
    cautions: cautions.filter((caution) => typeof caution === "string"),
  }
})

/** What the latest `turns` turns changed, how far each change can be trusted, and what is open. It is private. */
export const reviewPacket = (
  caller: Caller,
  { turns = 100 }: { readonly turns?: number | undefined } = {},
): Request<ReviewPacket> =>
  Effect.flatMap(spellerFor(caller), (spell) =>
    inspect(caller, function* (view) {
      const goal = yield* statusIn(view, spell, 20)
      const read = yield* view.turns({ limit: turns })
      const changes = []
      for (const turn of read) {
        if (turn.outcome === "delivered" || turn.outcome === "in_review")
          changes.push(yield* changeOf(view, turn, turn.outcome))
      }
      const { needs_you, grades, quota, counts } = goal
      return { ...headingOf(goal), needs_you, changes, turns_read: read.length, turns: counts.turns, grades, quota }
    }),
  )

/** A goal's progress, in a form that is fit to share. */
export const Frontstage = Schema.Struct({
  ...heading,
  counts: Counts,
  grades: Grades,
  questions: Schema.Array(PublicTodo),
  running: Schema.Array(PublicTodo),
  next: Schema.Array(PublicTodo),
  delivered: Schema.Array(PublicTodo),
})
export type Frontstage = typeof Frontstage.Type

/** Progress for anybody to see: no spending, no commands and no reasons. */
export const frontstage = (caller: Caller): Request<Frontstage> =>
  inspect(caller, function* (view) {
    const goal = yield* statusIn(view, () => "", 5)
    const { live } = yield* Leases.survey(view)
    const shown = Effect.fnUntraced(function* (items: ReadonlyArray<{ readonly todo_id: string | null }>) {
      const todos = yield* Effect.forEach(
        items.flatMap(({ todo_id }) => todo_id ?? []),
        (id) => view.todo(id),
      )
      return todos.flatMap((todo) => (todo ? [publicTodo(view, todo, live)] : []))
    })
    return {
      ...headingOf(goal),
      counts: goal.counts,
      grades: goal.grades,
      questions: yield* shown(goal.needs_you),
      running: yield* shown(goal.running),
      next: yield* shown(goal.next),
      delivered: yield* shown(goal.delivered),
    }
  })

/** Every goal in a row. */
export const ManagerSummary = Schema.Struct({
  goals: Schema.Array(Schema.Struct({ ...heading, counts: Counts, grades: Grades, quota: Spending })),
})
export type ManagerSummary = typeof ManagerSummary.Type

/** A row for each goal: progress, trust and cost. Its only free text is the objectives, made public. */
export const managerSummary: Request<ManagerSummary> = Effect.map(status({ limit: 1 }), ({ goals }) => ({
  goals: goals.map((goal) => ({ ...headingOf(goal), counts: goal.counts, grades: goal.grades, quota: goal.quota })),
}))
