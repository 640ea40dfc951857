/** Where a goal's agents work. */
import { Effect } from "effect"
import type { LoopxError } from "@loopx/core"
import { union } from "../model/Fields.ts"
import type { Goal } from "../model/Goal.ts"
import { followedFiles, isProjectFile } from "../model/PlanRecord.ts"
import type { Turn } from "../model/Turn.ts"
import type { Target } from "./Branches.ts"
import type { Checkout, PastTurn, Place } from "./Workspace.ts"

export const modeFor = (goal: Goal, agents: number, commit = true): Place["mode"] =>
  !commit
    ? "in_place"
    : goal.workspace === "worktree" || agents > 1 || goal.remote !== undefined
      ? "worktree"
      : "branch"

/** A plan and its documents may not be committed yet, and the agent is sent to read them. */
const planDocuments = (goal: Goal): ReadonlyArray<string> =>
  goal.follow_plan
    ? [...followedFiles(goal), ...(goal.plans ?? []).flatMap(({ beside = [] }) => beside.filter(isProjectFile))].map(
        (path) => `/${path.replace(/[*?[\\]/g, "\\$&")}`,
      )
    : []

export const placeOf = (goal: Goal, agentId: string, mode: Place["mode"]): Place => ({
  goalId: goal.goal_id,
  agentId,
  mode,
  setupCommand: goal.setup_command,
  remote: mode === "worktree" ? goal.remote : undefined,
  outside: goal.workspace === "worktree",
  base: goal.base,
  copy: union(goal.copy, planDocuments(goal)),
})

export const targetOf = (goal: Goal): Target => ({ goalId: goal.goal_id, base: goal.base, remote: goal.remote })

/** The folder of the goal's files as they stand, with no unfinished edits, for a check that belongs to no turn. */
export const cleared = (checkout: Checkout): Effect.Effect<string, LoopxError> =>
  Effect.as(checkout.start({ turnId: "check", work: "check" }), checkout.cwd)

export const pastTurnOf = ({ turn_id, work, mode, grade, commit }: Turn): PastTurn => ({
  turnId: turn_id,
  work,
  mode,
  ...(grade && { accepted: true, commit }),
})
