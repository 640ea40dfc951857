/** Which goal a `start` means, so that starting again never makes a twin. */
import { existsSync } from "node:fs"
import { dirname, relative, resolve } from "node:path"
import { InvalidInput, type LoopxError, Text } from "@loopx/core"
import { type Goal, Goals, Project } from "@loopx/interpreter"
import { Effect } from "effect"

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

/** A plan that was started from a folder further down has its goal in that folder's store. */
export const refuseTwin = Effect.fnUntraced(function* (
  root: string,
  planFile: string,
): Effect.fn.Return<void, LoopxError> {
  const path = resolve(root, planFile)
  const inner = yield* Project.locate(dirname(path), { create: true })
  if (!inner.exists || !inner.root.startsWith(`${root}/`)) return
  const goals = yield* Effect.provide(Goals.list, Project.layerStore({ cwd: inner.root }), { local: true })
  const goal = goals.find(({ plan_file }) => plan_file === relative(inner.root, path))
  if (goal === undefined || goal.closed_at !== undefined) return
  return yield* new InvalidInput({
    code: "goal_elsewhere",
    problem: `${planFile} has the goal ${goal.goal_id} already, which was started in ${inner.root}.`,
    hint: `Carry on from there: cd ${Text.shellQuote(inner.root)} && loopx start ${Text.shellQuote(relative(inner.root, path))}`,
  })
})
