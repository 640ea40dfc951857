/** What the commands that act on a goal share: their flags, who is asking, and the project's layers. */
import { type LoopxError, Refused } from "@loopx/core"
import { type Caller, type Checker, DryRun, Goals, Project, type Store, type Workspace } from "@loopx/interpreter"
import { Effect } from "effect"
import { Flag } from "effect/cli"
import { requireOwner } from "@loopx/interpreter/internal"
import { optional, toggle } from "./command.ts"
import { variable } from "./environment.ts"
import type { Platform } from "./platform.ts"

export const goalFlag = {
  goalId: optional(Flag.withMetavar(Flag.String("goal-id"), "ID"), "The goal, if there are several"),
}

export const callerFlags = {
  ...goalFlag,
  agentId: optional(Flag.withMetavar(Flag.String("agent-id"), "ID"), "Act as this agent, not as the owner"),
}

export const dryRunFlag = { dryRun: toggle("dry-run", "Show the result, and change nothing") }

export const writeFlags = { ...callerFlags, ...dryRunFlag }

export interface CallerFlags {
  readonly goalId?: string | undefined
  readonly agentId?: string | undefined
  readonly dryRun?: boolean | undefined
}

/** What a turn tells the processes that it starts. */
const ownTurn = Effect.all({
  goalId: variable("LOOPX_GOAL_ID"),
  agentId: variable("LOOPX_AGENT_ID"),
  todoId: variable("LOOPX_TODO_ID"),
  turnId: variable("LOOPX_TURN_ID"),
})

/** Who is asking, for a request that concerns no goal yet. */
export const whoAsks = (given: CallerFlags): Effect.Effect<Omit<Caller, "goalId">> =>
  Effect.map(ownTurn, ({ agentId, turnId }) => ({ agentId: agentId ?? given.agentId, turnId }))

/** Refuses an agent, for a request that concerns the whole store. */
export const ownerOnly = (action: string): Effect.Effect<void, Refused> =>
  Effect.flatMap(ownTurn, ({ agentId }) => requireOwner({ agentId }, action))

/** The todo of the turn that this process is in, unless the request is about another goal. */
export const turnTodoId = ({ goalId }: CallerFlags): Effect.Effect<string | undefined> =>
  Effect.map(ownTurn, (own) => (goalId === undefined || goalId === own.goalId ? own.todoId : undefined))

/** Inside a turn the environment says who is asking, and no flag overrides it. */
export const callerOf = Effect.fnUntraced(function* (given: CallerFlags): Effect.fn.Return<Caller, LoopxError, Store> {
  const { goalId: ownGoal, agentId: inTurn, turnId: ownTurnId } = yield* ownTurn
  if (inTurn !== undefined && (given.agentId ?? inTurn) !== inTurn) {
    return yield* new Refused({
      code: "agent_mismatch",
      problem: `This process acts as agent ${inTurn}, so it cannot act as another.`,
      hint: "Leave out --agent-id.",
    })
  }
  const goalId = yield* Goals.resolve(given.goalId ?? ownGoal)
  const turnId = (ownGoal ?? goalId) === goalId ? ownTurnId : undefined
  return { goalId, agentId: inTurn ?? given.agentId, turnId }
})

/** Runs `body` with the project's store, as the caller that the flags and the environment name. */
export const withGoal = <A, R>(
  given: CallerFlags,
  body: (caller: Caller) => Effect.Effect<A, LoopxError, R>,
): Effect.Effect<A, LoopxError, Exclude<R, Store>> =>
  Effect.flatMap(callerOf(given), body).pipe(
    Effect.provide(Project.layerStore()),
    Effect.provideService(DryRun, given.dryRun === true),
  )

/** As `withGoal`, for a body that also touches files or runs checks. */
export const withWorkspace = <A>(
  given: CallerFlags,
  body: (caller: Caller) => Effect.Effect<A, LoopxError, Store | Workspace | Checker | Platform>,
): Effect.Effect<A, LoopxError, Platform> => Effect.provide(withGoal(given, body), Project.layerWorkspace())

/** Runs a write that may make the project. There a dry run comes first, so that a refusal leaves no state folder behind. */
export const creatingProject = Effect.fnUntraced(function* <A, R>(
  write: Effect.Effect<A, LoopxError, R>,
  dryRun: boolean,
): Effect.fn.Return<A, LoopxError, R> {
  if (!dryRun && !(yield* Project.locate(".", { create: true })).exists)
    yield* Effect.provideService(write, DryRun, true)
  return yield* Effect.provideService(write, DryRun, dryRun)
})
