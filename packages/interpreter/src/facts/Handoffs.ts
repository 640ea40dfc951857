/** The facts that the handoff table decides on, and the steps through it. */
import { Effect, Glob } from "effect"
import { Fault, type Machine } from "@loopx/core"
import { type Types, machine } from "../machines/HandoffMachine.ts"
import type { Ruling } from "../machines/Next.ts"
import { consult } from "../machines/Rules.ts"
import { type Goal, defaultLimits } from "../model/Goal.ts"
import type { Todo } from "../model/Todo.ts"
import { Link } from "../store/Index.ts"
import type { Query } from "../store/Rows.ts"
import type { View } from "../store/View.ts"
import type { Changes, Mode } from "../workspace/Workspace.ts"

type Step = Machine.Transition<Types>

export interface Handoff {
  readonly todo: Todo
  /** One of the six states of a handoff. */
  readonly state: Types["state"]
  /** What that means for the agent that waits. */
  readonly outcome: Step["interpretation"]
}

export const project = Effect.fnUntraced(function* (todo: Todo): Effect.fn.Return<Handoff, Fault> {
  const { status } = todo
  const projected = yield* consult(machine, "owner_route_wait", {
    _tag: "Project",
    status: status === "done" || status === "deferred" || status === "superseded" ? status : "unfinished",
    noFollowup: todo.no_followup === true,
    successor: todo.successor_todo_ids !== undefined,
  })
  const followed =
    projected.state === "blocking" ? projected : yield* consult(machine, projected.state, { _tag: "Follow" })
  return { todo, state: projected.state, outcome: followed.interpretation }
})

/** The handoffs that still hold an agent or owe a successor. */
export const pending = (view: View): Query<ReadonlyArray<Handoff>> =>
  Effect.flatMap(
    view.linked(Link.handoff),
    Effect.forEach((todo: Todo) => project(todo)),
  )

export const concerns = ({ todo }: Handoff, agentId: string): boolean =>
  todo.blocks_agent === undefined ? todo.excluded_agents?.includes(agentId) === true : todo.blocks_agent === agentId

/** The finished handoffs for which the agent has to say what comes next. */
export const lackingSuccessor = (view: View, agentId: string): Query<ReadonlyArray<Todo>> =>
  Effect.map(pending(view), (all) =>
    all.filter((each) => each.outcome.decision === "replan" && concerns(each, agentId)).map(({ todo }) => todo),
  )

export const isFor = (todo: Todo, agentId: string): boolean =>
  (todo.claimed_by ?? agentId) === agentId && todo.blocks_agent !== agentId && !todo.excluded_agents?.includes(agentId)

/** Whether an agent may work on a todo where it is. */
export const guard = Effect.fnUntraced(function* (
  ownsIt: boolean,
  workspaceFree: boolean,
): Effect.fn.Return<Step, Fault> {
  const claimed = yield* consult(machine, "open_work", { _tag: "Claim" })
  const asked = yield* consult(machine, claimed.state, { _tag: "Ask" })
  return yield* consult(machine, asked.state, { _tag: "Guard", ownsIt, workspaceFree })
})

/** Whether any path matches a pattern, or lies in a folder that does. */
export const touches = (paths: ReadonlyArray<string>, patterns: ReadonlyArray<string> = []): boolean =>
  patterns
    .flatMap((pattern) => [pattern, `${pattern.replace(/\/$/, "")}/**`])
    .map((pattern) => Glob.make(pattern, { dot: true }))
    .some((glob) => paths.some((path) => Glob.match(glob, path)))

/** A threshold that the owner set. The last release kept no record of that, but one that is not the default was set. */
export const chosen = (
  { limits, review_thresholds }: Goal,
  name: "review_files" | "review_lines",
): number | undefined =>
  review_thresholds?.includes(name) || limits[name] !== defaultLimits[name] ? limits[name] : undefined

/** The defaults are for agents whose worktrees merge into a branch that the owner may have checked out. */
const isBroad = (goal: Goal, { files, insertions, deletions }: Changes["work"], mode: Mode): boolean => {
  const byDefault = mode === "worktree" && goal.workspace !== "worktree"
  const limit = (name: "review_files" | "review_lines"): number =>
    chosen(goal, name) ?? (byDefault ? goal.limits[name] : Infinity)
  return files > limit("review_files") || insertions + deletions > limit("review_lines")
}

/** Whether a validated change goes in by itself or waits for review. */
export const route = (goal: Goal, { work, paths }: Changes, mode: Mode): Effect.Effect<Ruling, Fault> =>
  consult(machine, "agent_delivery", {
    _tag: "Deliver",
    broad: isBroad(goal, work, mode),
    ownerHeld: touches(paths, goal.review_paths),
  }).pipe(Effect.map(({ interpretation }) => interpretation))
