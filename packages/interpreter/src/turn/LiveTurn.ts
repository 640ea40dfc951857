/** A turn between its beginning and its settlement: what every stage is given. */
import { Effect } from "effect"
import type { LoopxError } from "@loopx/core"
import { Presence } from "../facts/Leases.ts"
import type { Goal } from "../model/Goal.ts"
import type { Todo } from "../model/Todo.ts"
import type { Turn } from "../model/Turn.ts"
import type { Store } from "../store/Store.ts"
import type { Caller } from "../store/Transaction.ts"
import type { Checker } from "../workspace/Checker.ts"
import { type Attempt, type Checkout, type Place, Workspace } from "../workspace/Workspace.ts"

/** The records are as they were last read: at the beginning, and again when the agent has ended. */
export interface LiveTurn {
  readonly caller: Caller
  readonly goal: Goal
  readonly turn: Turn
  /** Left out for a planning turn. */
  readonly todo: Todo | undefined
  readonly copy: WorkingCopy
}

/** The body of a stage. */
export type Stage<A> = Effect.fn.Return<A, LoopxError, Store | Workspace | Checker>

/** The files that one agent works on, kept open from turn to turn. */
export interface WorkingCopy {
  readonly place: Place
  readonly checkout: Checkout
  /** Names a checkout that agents share and so have to take turns at. */
  readonly shared: string | undefined
  /** The files on which the goal's check last passed, so that it need not run twice between two turns. */
  green: { readonly command: string; readonly fingerprint: string } | undefined
}

export const openCopy = Effect.fnUntraced(function* (
  place: Place,
  midTurn = false,
): Effect.fn.Return<WorkingCopy, LoopxError, Workspace> {
  const checkout = yield* (yield* Workspace).open(place, { midTurn })
  const isShared = checkout.mode === "branch" || checkout.mode === "in_place"
  return {
    place,
    checkout,
    shared: isShared ? `${(yield* Presence).self.machine}:${checkout.cwd}` : undefined,
    green: undefined,
  }
})

export const attemptOf = ({ turn_id, work = turn_id }: Turn, todo?: Todo): Attempt => ({
  turnId: turn_id,
  work,
  merges: todo?.merges,
})

export const environmentOf = ({ caller, turn }: LiveTurn): Record<string, string> => ({
  LOOPX_GOAL_ID: caller.goalId,
  LOOPX_AGENT_ID: turn.agent_id,
  LOOPX_TODO_ID: turn.todo_id ?? "",
  LOOPX_TURN_ID: turn.turn_id,
})
