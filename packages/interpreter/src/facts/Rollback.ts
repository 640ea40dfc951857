/** What taking a turn back would come to, as far as the records say. */
import { Effect } from "effect"
import type { Types } from "../machines/EvidenceMachine.ts"
import { type Todo, isFinished } from "../model/Todo.ts"
import type { Turn } from "../model/Turn.ts"
import type { Checks } from "../store/Rows.ts"
import type { View } from "../store/View.ts"
import { findTurn } from "./Lookup.ts"

/**
 * `revert` takes back delivered work, `withdraw` a change that waits for review, and `restore` an attempt's edits.
 * With `tell` the edits are out of the folder already, and only the reason is passed on.
 */
export type Action = "revert" | "withdraw" | "restore" | "tell"

export interface Situation {
  readonly turn: Turn
  readonly state: Types["state"]
  readonly action: Action
  /** The turns that are taken back together: one whose change waited for review, and the one that merged it. */
  readonly together: ReadonlyArray<Turn>
  readonly delivery: Turn | undefined
  readonly todo: Todo | undefined
  /** The todo under which the work is still wanted. */
  readonly wanted: Todo | undefined
  /** The turn delivered nothing, and its todo has been completed since. */
  readonly overtaken: boolean
  /** It has no edits to take back, and there is no todo to tell. */
  readonly empty: boolean
}

/** How far along the evidence chain a turn has come. */
const stateOf = ({ rolled_back, outcome, commit, grade }: Turn): Types["state"] => {
  if (rolled_back) return "rollback"
  if (!outcome) return "hypothesis"
  if (commit) return "mutation_anchor"
  return grade ? "rollout_event" : "blocker"
}

const lastHeirOf = Effect.fnUntraced(function* (view: View, first: Todo | undefined): Checks<Todo | undefined> {
  let todo = first
  while (todo?.superseded_by !== undefined) todo = yield* view.todo(todo.superseded_by)
  return todo
})

export const situationOf = Effect.fnUntraced(function* (view: View, turnId: string): Checks<Situation> {
  const turn = yield* findTurn(view, turnId)
  const { todo_id, work, grade, outcome, kind } = turn
  const todo = kind === "observe" ? undefined : yield* view.todo(todo_id)
  const siblings = todo === undefined ? [turn] : yield* view.turns({ todoId: todo_id })
  const validated = siblings.filter((each) => each.work === work && each.grade !== undefined)
  const together = grade === undefined ? [turn] : [turn, ...validated.filter((each) => each.turn_id !== turn.turn_id)]
  const delivery = together.find((each) => each.outcome === "delivered")
  const heir = yield* lastHeirOf(view, todo)
  const wanted = heir && !isFinished(heir) ? heir : undefined
  const isInFolder = kind === "deliver" && outcome !== "blocked" && outcome !== "in_review" && outcome !== "conflict"
  const waits = wanted?.review?.turn_id === turn.turn_id
  const action = delivery ? "revert" : waits ? "withdraw" : isInFolder ? "restore" : "tell"
  const isAttempt = action === "restore" || action === "tell"
  return {
    turn,
    state: stateOf(turn),
    action,
    together,
    delivery,
    todo,
    wanted,
    overtaken: isAttempt && (heir?.status === "done" || (grade === undefined && validated.length > 0)),
    empty: isAttempt && wanted === undefined && (action === "tell" || turn.diff?.files === 0),
  }
})
