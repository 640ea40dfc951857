/** Getting a project ready for a goal that works in a worktree of its own. */
import { Effect } from "effect"
import { InvalidInput, type LoopxError } from "@loopx/core"
import type { Goal } from "../model/Goal.ts"
import type { Settings } from "../model/Settings.ts"
import type { Branches, Comparison, Survey } from "../workspace/Branches.ts"
import * as Places from "../workspace/Places.ts"
import { Workspace } from "../workspace/Workspace.ts"

export { type Toolchain, detect } from "../model/Toolchain.ts"
export type { Comparison, Survey } from "../workspace/Branches.ts"

type Work<A> = Effect.Effect<A, LoopxError, Workspace>

const onBranches = <A>(use: (branches: Branches) => Effect.Effect<A, LoopxError>): Work<A> =>
  Workspace.use(({ branches }) => use(branches))

/** The base that a new goal would start from, the files that it has, and what is not committed. */
export const survey = (worktree: Pick<Settings, "base"> | undefined): Work<Survey> =>
  onBranches((branches) => branches.survey(worktree))

export const commitHooks: Work<ReadonlyArray<string>> = onBranches((branches) => branches.commitHooks)

/** How the goal's branch and its base stand to each other. */
export const compare = (goal: Goal): Work<Comparison | undefined> =>
  onBranches((branches) => branches.compare(Places.targetOf(goal)))

/** Moves a goal's branch that has nothing of its own up to its base. */
export const catchUp = (goal: Goal): Work<void> => onBranches((branches) => branches.catchUp(Places.targetOf(goal)))

/** The settings with their base checked and named, or chosen if a goal gets a worktree and has none. */
export const withBase = Effect.fnUntraced(function* <S extends Settings>(
  settings: S,
  goal?: Goal,
): Effect.fn.Return<S, LoopxError, Workspace> {
  const asked = settings.base || undefined
  const needsOne = (settings.workspace ?? goal?.workspace) === "worktree" && !(settings.base ?? goal?.base)
  if (asked === undefined && !needsOne) return settings
  const base = yield* onBranches((branches) => branches.nameBase(asked, goal?.goal_id))
  if (asked === undefined || base !== undefined) return { ...settings, base }
  return yield* new InvalidInput({
    code: "unknown_base",
    problem: "This folder is not in a git repository, so it has no base to start from.",
    hint: "Leave out --base to work in place.",
  })
})

/** Makes the first worktree and runs its set-up. If that fails for a goal that had no branch, nothing is left of it. */
export const prepare = Effect.fnUntraced(function* (
  goal: Goal,
  agentId = "main",
): Effect.fn.Return<string, LoopxError, Workspace> {
  const workspace = yield* Workspace
  const isNew = !(yield* workspace.branches.exists(Places.targetOf(goal)))
  const place = Places.placeOf(goal, agentId, "worktree")
  if (!isNew) yield* catchUp(goal)
  const discard = isNew ? Effect.ignore(workspace.branches.discard(goal.goal_id)) : Effect.void
  return (yield* Effect.onError(workspace.open(place), () => discard)).cwd
})
