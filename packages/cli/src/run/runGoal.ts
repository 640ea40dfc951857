/** What `run` and `start` share: the flags of a run, the run itself, and its closing words. */
import { AgentHost, type LoopxError, Refused, Text } from "@loopx/core"
import { type Goal, Goals, Project, Runner, type Turn, Turns, Worktrees } from "@loopx/interpreter"
import { Spelling } from "@loopx/interpreter/internal"
import { Effect, type Scope } from "effect"
import type { Command } from "effect/cli"
import { baseMoved, landCommand } from "../control/branches.ts"
import type { ReviewChoice } from "../control/review.ts"
import { lines } from "../control/words.ts"
import { hostFlags, hostLayer, sandboxNotice } from "../hosts/index.ts"
import * as Delivery from "../notify/Delivery.ts"
import { toggle } from "../shell/command.ts"
import { variable } from "../shell/environment.ts"
import { listFlag, spelledFlag } from "../shell/flags.ts"
import type { Platform } from "../shell/platform.ts"
import { callerOf, withWorkspace } from "../shell/project.ts"
import { keepAwake } from "./awake.ts"
import * as Detached from "./detached.ts"
import { buildFallback, fallbackFlags, fallbackOf } from "./fallback.ts"
import { workerFlags, turnOptionsOf } from "./flags.ts"
import { closingOf, limitsOf, totalsOf } from "./lines.ts"
import { noticesOf, unmetered } from "./metering.ts"
import { progress } from "./progress.ts"
import { reviewerLayer } from "./reviewer.ts"
import { withSaved } from "./savedHost.ts"

export const runFlags = {
  ...hostFlags,
  fallback: fallbackFlags,
  untilIdle: toggle("until-idle", "Stop at the first verdict not to run"),
  maxTurns: spelledFlag("max-turns", "N", Spelling.count, "Stop after this many turns"),
  ...workerFlags,
  agentIds: listFlag("agent-id", "ID", "The agent to run. Several run side by side, each in a git worktree"),
}

export type RunFlags = Command.Command.Config.Infer<typeof runFlags>

/** The flags that a goal does not save, as arguments for a run in the background. */
export const argumentsOf = Effect.fnUntraced(function* (flags: RunFlags) {
  const maxTurns = yield* flags.maxTurns
  return [
    ...(flags.untilIdle ? ["--until-idle"] : []),
    ...(flags.noCommit ? ["--no-commit"] : []),
    ...(maxTurns === undefined ? [] : [`--max-turns=${maxTurns}`]),
    ...(flags.capabilities ?? []).map((name) => `--available-capability=${name}`),
    ...(flags.agentIds ?? []).map((id) => `--agent-id=${id}`),
  ]
})

export const refuseInsideTurn: Effect.Effect<void, Refused> = Effect.flatMap(variable("LOOPX_TURN_ID"), (turnId) =>
  turnId === undefined
    ? Effect.void
    : new Refused({
        code: "inside_a_turn",
        problem: "This process is inside a turn, and a turn cannot start a run.",
        hint: "Finish the turn's todo. loopx starts the next turn itself.",
      }),
)

export interface Ran extends Runner.Summary {
  /** Where this run's commits went, if it made any. */
  readonly branch: string | null
  /** The command that lands the goal, if its branch has something to land. */
  readonly land_command: string | null
}

export const runGoal = Effect.fnUntraced(function* (
  input: RunFlags & {
    readonly goalId: string | undefined
    readonly reviewer?: ReviewChoice | undefined
    readonly turnTimeoutMs?: number | undefined
    /** The goal and its caps have been printed. */
    readonly introduced?: boolean
  },
): Effect.fn.Return<Ran, LoopxError, Platform | Scope.Scope> {
  const { turnTimeoutMs } = input
  const maxTurns = yield* input.maxTurns
  yield* refuseInsideTurn
  const { root, stateDir } = yield* Project.locate()
  const { say, show } = yield* progress()
  let onBranch = false
  const run = Effect.fnUntraced(function* (goal: Goal, agentId: string | undefined) {
    const goalId = goal.goal_id
    yield* Effect.forEach(input.agentIds ?? [], (id) => callerOf({ goalId, agentId: id }))
    const host = yield* AgentHost
    const fallbackOptions = fallbackOf(input.fallback, goal.fallback_host, withSaved(input, goal.host))
    const fallback = fallbackOptions && (yield* buildFallback(fallbackOptions, input.reviewer ?? {}, goal, root))
    const hosts = fallback ? [host, fallback.host] : [host]
    const [lastTurn] = yield* Turns.list({ goalId }, { limit: 1 })
    const told = new Set<string | undefined>([undefined])
    const warn = (turn: Turn | undefined): Effect.Effect<void> => {
      const warning = turn && unmetered(turn, hosts)
      return told.has(warning) ? Effect.void : (told.add(warning), say(warning ?? ""))
    }
    const moved = baseMoved(goal.base === undefined ? undefined : yield* Worktrees.compare(goal))
    if (moved !== undefined && goal.workspace === "worktree") yield* Worktrees.catchUp(goal)
    const introduce = Effect.fnUntraced(function* (event: Extract<Runner.Event, { type: "started" }>) {
      const heading = lines(
        !input.introduced &&
          `${goalId}: ${Text.oneLine(event.goal.objective)}  (${host.name}, as ${event.agentIds.join(", ")})`,
        !input.introduced && limitsOf(event.goal, turnTimeoutMs),
        !input.introduced && fallback && `While ${host.name} cannot work, ${fallback.host.name} takes over.`,
        ...new Set((yield* Effect.forEach(hosts, noticesOf)).flat()),
        sandboxNotice(withSaved(input, goal.host)),
        moved,
      )
      if (heading !== "") yield* say(heading)
      yield* warn(lastTurn)
    })
    const onEvent = (event: Runner.Event): Effect.Effect<void> => {
      if (event.type === "started") return Effect.andThen(introduce(event), show(event))
      if (event.type !== "turn_settled") return show(event)
      if (event.turn.commit !== undefined) onBranch = true
      return Effect.andThen(show(event), warn(event.turn))
    }
    const agentIds = agentId === undefined ? input.agentIds : [agentId]
    const env = { LOOPX_STATE_DIR: stateDir }
    yield* Effect.addFinalizer(() => Detached.forget(stateDir, goalId))
    yield* Delivery.inBackground({ goalId })
    yield* keepAwake(say)
    const summary = yield* Runner.run({
      ...turnOptionsOf(input),
      goalId,
      agentIds,
      untilIdle: input.untilIdle,
      maxTurns,
      turnTimeoutMs,
      env,
      fallback,
      onEvent,
    })
    const comparison = yield* Effect.orElseSucceed(Worktrees.compare(goal), () => undefined)
    const movedSince = comparison?.ahead ? baseMoved(comparison) : undefined
    if (movedSince !== undefined && movedSince !== moved) yield* say(`\n${movedSince}`)
    return {
      ...summary,
      branch: onBranch ? `loopx/${goalId}` : null,
      land_command: comparison?.ahead ? yield* landCommand(goalId) : null,
    }
  })
  return yield* withWorkspace(input, (caller) =>
    Effect.flatMap(Goals.get(caller), ({ goal }) =>
      run(goal, caller.agentId).pipe(
        Effect.scoped,
        Project.withStoreRescue,
        Effect.provide(reviewerLayer(input.reviewer ?? {}, goal, withSaved(input, goal.host), root)),
        Effect.provide(hostLayer(withSaved(input, goal.host), root)),
        Effect.onInterrupt(() => say("\nInterrupted. Nothing is lost: run again to carry on.")),
      ),
    ),
  )
})

export const describeRun = (ran: Ran): string =>
  lines(
    "",
    totalsOf(ran),
    ran.branch && `The commits are on the branch ${ran.branch}. \`loopx log\` has the turns.`,
    ran.land_command && `\`${ran.land_command}\` sums up the work, and lands it with --merge or --pr.`,
    closingOf(ran),
  )
