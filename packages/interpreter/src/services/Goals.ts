/** Starting a goal, its settings and agents, and pausing it. */
import { Effect } from "effect"
import type { LoopxError } from "@loopx/core"
import * as Validation from "../facts/Validation.ts"
import type { Agent } from "../model/Agent.ts"
import { forbidWrite } from "../machines/Policies.ts"
import * as Check from "../model/Check.ts"
import { passed } from "../model/CheckResult.ts"
import { iso } from "../model/Fields.ts"
import { type Goal, defaultLimits } from "../model/Goal.ts"
import * as Settings from "../model/Settings.ts"
import type { Checks } from "../store/Rows.ts"
import { type Request, Store } from "../store/Store.ts"
import type { Caller, Transaction } from "../store/Transaction.ts"
import type { Checker } from "../workspace/Checker.ts"
import { reconcile } from "../writes/Closing.ts"
import * as Parallel from "../writes/Parallel.ts"
import * as Questions from "../writes/Questions.ts"
import { withdraw } from "../writes/TodoRecords.ts"
import { requireOwner, transact } from "./Authority.ts"
import { amend, inspect } from "./Transactions.ts"

export { accept, close } from "./Closing.ts"
export type { Settings } from "../model/Settings.ts"

/** A goal's id from the first words of its objective. */
const slugOf = (objective: string): string => {
  const words =
    objective
      .normalize("NFKD")
      .replace(/\p{M}/gu, "")
      .toLowerCase()
      .match(/[a-z0-9]+/g) ?? []
  return words.slice(0, 5).join("-").slice(0, 40).replace(/-$/, "") || "goal"
}

const configureIn = Effect.fnUntraced(function* (tx: Transaction, settings: Settings.Settings): Checks<Goal> {
  const before = tx.goal
  const goal = yield* Settings.apply(before, settings)
  if (JSON.stringify(goal) === JSON.stringify(before)) return before
  yield* tx.record({ kind: "goal_configure", summary: "The goal's settings changed.", goal })
  if (goal.parallel !== before.parallel) yield* Parallel.apply(tx)
  if (goal.validation_command !== before.validation_command)
    yield* Questions.clearRedCheck(tx, "The goal's check was changed.")
  yield* withdraw(
    tx,
    ({ capability }) => capability !== undefined && goal.capabilities?.includes(capability) === true,
    "The capability is available.",
  )
  yield* reconcile(tx)
  return tx.goal
})

/** The goal that `connect` started or found. */
export interface Connected {
  readonly goal: Goal
  /** False when the goal existed, and only its settings were applied. */
  readonly created: boolean
}

/** Starts a goal with the agent `main`. Connecting the same objective again keeps the goal and all of its work. */
export const connect = Effect.fnUntraced(function* (
  options: Settings.Settings &
    Omit<Caller, "goalId"> & { readonly objective: string; readonly goalId?: string | undefined },
): Effect.fn.Return<Connected, LoopxError, Store> {
  yield* requireOwner(options, "connect a goal")
  yield* forbidWrite
  const store = yield* Store
  const objective = yield* Check.text(options.objective, "objective")
  const goals = yield* store.goals
  let goalId = options.goalId ?? goals.find((goal) => goal.objective === objective)?.goal_id
  for (let n = 1; goalId === undefined; n++) {
    const candidate = n === 1 ? slugOf(objective) : `${slugOf(objective)}-${n}`
    if (!goals.some((goal) => goal.goal_id === candidate)) goalId = candidate
  }
  const goal_id = yield* Check.goalId(goalId)
  return yield* store.write(
    { goalId },
    Effect.fnUntraced(function* (tx) {
      if (tx.seq > 0) return { goal: yield* configureIn(tx, options), created: false }
      const goal = yield* Settings.apply(tx.goal, options)
      yield* tx.record({
        kind: "goal_connect",
        summary: objective,
        goal,
        agents: [{ agent_id: "main", registered_at: tx.at }],
      })
      yield* Parallel.apply(tx)
      return { goal, created: true }
    }),
    (now) => ({ goal_id, objective, created_at: iso(now), limits: defaultLimits }),
  )
})

/** Every goal in the store, by id. */
export const list: Request<ReadonlyArray<Goal>> = Store.use((store) => store.goals)

/** The id that was given, or that of the only goal, or of the only one that is not closed. */
export const resolve = Effect.fnUntraced(function* (goalId?: string): Effect.fn.Return<string, LoopxError, Store> {
  if (goalId !== undefined) return goalId
  const goals = yield* list
  const open = goals.length === 1 ? goals : goals.filter((goal) => goal.closed_at === undefined)
  if (open[0] && open.length === 1) return open[0].goal_id
  return yield* goals.length === 0
    ? Check.invalid(
        "no_goal",
        "There is no goal here yet.",
        "Start one with `loopx start PLAN.md`, or `loopx connect --objective TEXT`.",
      )
    : Check.invalid(
        "goal_needed",
        `There are several goals: ${goals
          .slice(0, 20)
          .map((goal) => goal.goal_id)
          .join(", ")}.`,
        "Name one with --goal-id.",
      )
})

/** A goal and its agents. */
export const get = (caller: Caller): Request<{ readonly goal: Goal; readonly agents: ReadonlyArray<Agent> }> =>
  inspect(caller, function* (view) {
    return { goal: view.goal, agents: yield* view.agents }
  })

/** Changes the settings that are given. Only the owner may. */
export const configure = (caller: Caller, settings: Settings.Settings): Request<Goal> =>
  transact(caller, function* (tx) {
    yield* requireOwner(caller, "change a goal's budget, checks or protected paths")
    return yield* configureIn(tx, settings)
  })

/** Gives all of the goal's agents. Registering one again changes nothing. */
export const registerAgents = (caller: Caller, agentIds: ReadonlyArray<string>): Request<ReadonlyArray<Agent>> =>
  transact(caller, function* (tx) {
    yield* requireOwner(caller, "register an agent")
    const known = (yield* tx.agents).map((agent) => agent.agent_id)
    const ids = ((yield* Check.list(agentIds, Check.agentId)) ?? []).filter((id) => !known.includes(id))
    const agents = ids.map((agent_id) => ({ agent_id, registered_at: tx.at }))
    if (agents.length > 0) yield* tx.record({ kind: "agent_register", summary: ids.join(", "), agents })
    return yield* tx.agents
  })

/** No turn begins until `resume`. A live turn runs to its end. */
export const pause = (caller: Caller): Request<Goal> =>
  transact(caller, function* (tx) {
    yield* requireOwner(caller, "pause a goal")
    if (!tx.goal.paused)
      yield* tx.record({ kind: "goal_pause", summary: "Paused.", goal: { ...tx.goal, paused: true } })
    return tx.goal
  })

/** Ends a pause, a focus wait and the wait for a host's limit. */
export const resume = (caller: Caller): Request<Goal> =>
  transact(caller, function* (tx) {
    yield* requireOwner(caller, "resume a goal")
    const { limits, paused, blocked_streak, put_off_streak, surface_streak, troubles } = tx.goal
    const goal = {
      ...tx.goal,
      paused: undefined,
      blocked_streak: undefined,
      put_off_streak: undefined,
      surface_streak: undefined,
      troubles: undefined,
      limits: { ...limits, compute: limits.compute || 1 },
    }
    if (paused || blocked_streak || put_off_streak || surface_streak || troubles || limits.compute === 0)
      yield* tx.record({ kind: "goal_resume", summary: "Resumed.", goal })
    return tx.goal
  })

/** Runs the goal's check again while the owner is being asked about it, and withdraws the question if it passes now. */
export const recheck = Effect.fnUntraced(function* (
  caller: Caller,
  cwd: string,
): Effect.fn.Return<void, LoopxError, Store | Checker> {
  const { goal } = yield* get(caller)
  if (!goal.red_check || goal.red_check.repair_todo_id !== undefined || goal.validation_command === undefined) return
  if (!passed(yield* Validation.run(goal, goal.validation_command, cwd))) return
  yield* amend(caller, (tx) => Questions.clearRedCheck(tx, "The goal's check passes again."))
})
