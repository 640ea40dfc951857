/** Which goal a `start` means, so that starting again never makes a twin. */
import { existsSync } from "node:fs"
import { resolve } from "node:path"
import type { Goal } from "@loopx/interpreter"

export interface Asked {
  readonly goalId: string | undefined
  readonly objective: string | undefined
  readonly planFile: string | undefined
  readonly root: string
}

/**
 * A plan's open goal is its goal whatever its title says now. Otherwise the objective decides, unless that goal has
 * another plan that is still there: two plans may well be called "Tasks".
 */
export const goalMeant = (
  goals: ReadonlyArray<Goal>,
  { goalId, objective, planFile, root }: Asked,
): Goal | undefined => {
  if (goalId !== undefined) return goals.find((goal) => goal.goal_id === goalId)
  const ofPlan = goals.filter((goal) => planFile !== undefined && goal.plan_file === planFile)
  const hasOtherPlan = ({ plan_file }: Goal): boolean =>
    planFile !== undefined && plan_file !== undefined && existsSync(resolve(root, plan_file))
  return (
    ofPlan.find((goal) => goal.closed_at === undefined) ??
    ofPlan.find((goal) => goal.objective === objective) ??
    goals.find((goal) => goal.objective === objective && !hasOtherPlan(goal))
  )
}
