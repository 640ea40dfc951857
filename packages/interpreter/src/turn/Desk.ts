/** One agent's checkout, and what a turn does there before the agent takes over. */
import { Effect } from "effect"
import type { LoopxError } from "@loopx/core"
import { Presence } from "../facts/Leases.ts"
import { find } from "../facts/Lookup.ts"
import * as Validation from "../facts/Validation.ts"
import { passed } from "../model/CheckResult.ts"
import type { Goal } from "../model/Goal.ts"
import type { Todo } from "../model/Todo.ts"
import type { Turn } from "../model/Turn.ts"
import { amend } from "../services/Authority.ts"
import type { Store } from "../store/Store.ts"
import type { Caller } from "../store/Transaction.ts"
import type { Checker } from "../workspace/Checker.ts"
import { type Attempt, type Checkout, type Place, type Protection, Workspace } from "../workspace/Workspace.ts"
import { save } from "../writes/TodoRecords.ts"
import type { Findings } from "./Judgement.ts"
import type { Opened } from "./Opening.ts"
import { liveTurn } from "./Renewal.ts"

export interface Desk {
  readonly place: Place
  readonly checkout: Checkout
  /** Names a checkout that agents share and so have to take turns at. */
  readonly shared: string | undefined
  /** The files on which the goal's check last passed, so that it need not run twice between two turns. */
  green: { readonly command: string; readonly fingerprint: string } | undefined
}

export const open = Effect.fnUntraced(function* (
  place: Place,
  midTurn = false,
): Effect.fn.Return<Desk, LoopxError, Workspace> {
  const checkout = yield* (yield* Workspace).open(place, { midTurn })
  const isShared = checkout.mode === "branch" || checkout.mode === "in_place"
  return {
    place,
    checkout,
    shared: isShared ? `${(yield* Presence).self.machine}:${checkout.cwd}` : undefined,
    green: undefined,
  }
})

export const attemptOf = ({ turn_id, work = turn_id }: Turn): Attempt => ({ turnId: turn_id, work })

export const protectionOf = (goal: Goal, todo: Todo | undefined): Protection => ({
  globs: goal.protect ?? [],
  commands: [todo?.validation_command, goal.validation_command, goal.acceptance_command].filter(
    (command) => command !== undefined,
  ),
})

/** A pass after the turn means little unless it is known how the checks stood before the first attempt. */
const takeBaseline = Effect.fnUntraced(function* (
  caller: Caller,
  desk: Desk,
  { goal, turn }: Opened,
  todo: Todo,
  fingerprint: string | undefined,
): Effect.fn.Return<Findings | undefined, LoopxError, Store | Checker> {
  const { cwd } = desk.checkout
  const shared = todo.attempts ? undefined : Validation.goalCommandFor(goal, todo)
  if (shared !== undefined && (desk.green?.command !== shared || desk.green.fingerprint !== fingerprint)) {
    const result = yield* Validation.run(goal, shared, cwd)
    if (!passed(result)) return { ending: "check_red", results: { goal: result } }
  }
  const own =
    todo.validation_command === undefined ? undefined : yield* Validation.run(goal, todo.validation_command, cwd)
  if (own && passed(own) && goal.red_check?.repair_todo_id === todo.todo_id)
    return { ending: "already_green", results: { own } }
  if (own === undefined && shared === undefined) return undefined
  const baseline = own && !passed(own) ? "failing" : "passing"
  yield* amend(caller, function* (tx) {
    yield* liveTurn(tx, caller, turn.turn_id)
    const current = yield* find(tx, todo.todo_id)
    if (current.validation_command !== todo.validation_command) return
    yield* save(
      tx,
      { ...current, baseline },
      { kind: "baseline_taken", summary: `Its check is ${baseline} before the first attempt.` },
    )
  })
  return undefined
})

/** Readies the files for the agent. Gives findings instead where there is no point in calling one. */
export const prepare = Effect.fnUntraced(function* (
  caller: Caller,
  desk: Desk,
  opened: Opened,
): Effect.fn.Return<Findings | undefined, LoopxError, Store | Checker> {
  const { goal, todo, turn } = opened
  const fingerprint = yield* desk.checkout.start(attemptOf(turn))
  const needsBaseline = todo !== undefined && turn.kind === "deliver" && todo.baseline === undefined
  const findings = needsBaseline ? yield* takeBaseline(caller, desk, opened, todo, fingerprint) : undefined
  if (findings === undefined) yield* desk.checkout.handOver(attemptOf(turn), protectionOf(goal, todo))
  return findings
})
