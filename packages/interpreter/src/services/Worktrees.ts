/** Getting a project ready for a goal that works in a worktree of its own. */
import { Effect } from "effect"
import { InvalidInput, type LoopxError } from "@loopx/core"
import type { Goal } from "../model/Goal.ts"
import type { Settings } from "../model/Settings.ts"
import { isOnPath } from "../model/System.ts"
import { type Toolchain, detect } from "../model/Toolchain.ts"
import type { Branches } from "../workspace/Branches.ts"
import * as Places from "../workspace/Places.ts"
import { Workspace } from "../workspace/Workspace.ts"

/** What a new goal would find. */
export interface Survey {
  readonly in_git: boolean
  /** The base that a worktree would start from. */
  readonly base: string | undefined
  /** Of the base for a worktree, else of the project folder. */
  readonly toolchain: Toolchain | undefined
  /** The owner's changed files, which a worktree would not have. */
  readonly uncommitted: ReadonlyArray<string>
  /** Untracked files that a worktree would have all the same, as copies. */
  readonly copied: ReadonlyArray<string>
  /** The patterns of `copy` that find nothing in the project folder. */
  readonly unmatched: ReadonlyArray<string>
}

/** A goal's branch against its base. */
export interface Branch {
  readonly name: string
  readonly base: string
  /** Commits that only the goal's branch has. */
  readonly ahead: number
  /** Commits that only the base has. */
  readonly behind: number
}

const onBranches = <A>(
  use: (branches: Branches) => Effect.Effect<A, LoopxError>,
): Effect.Effect<A, LoopxError, Workspace> => Workspace.use(({ branches }) => use(branches))

/** Looks at the project for a goal with these settings, and changes nothing. */
export const survey = ({ workspace, base, copy }: Pick<Settings, "workspace" | "base" | "copy"> = {}): Effect.Effect<
  Survey,
  LoopxError,
  Workspace
> =>
  Effect.zipWith(
    onBranches((branches) => branches.survey(workspace === "worktree" ? { base } : undefined, copy)),
    isOnPath,
    ({ inGit, files, copied = [], unmatched = [], ...found }, isInstalled) => ({
      ...found,
      copied,
      unmatched,
      in_git: inGit,
      toolchain: detect(files, isInstalled),
    }),
  )

/** The names of the repository's commit hooks. loopx runs only `pre-commit`, and only with the setting `commitHooks`. */
export const commitHooks: Effect.Effect<ReadonlyArray<string>, LoopxError, Workspace> = onBranches(
  (branches) => branches.commitHooks,
)

/** How the goal's branch and its base stand to each other. Nothing, if it has no branch. */
export const compare = (goal: Goal): Effect.Effect<Branch | undefined, LoopxError, Workspace> =>
  Effect.map(
    onBranches((branches) => branches.compare(Places.targetOf(goal))),
    (found) => found && { name: found.branch, base: found.base, ahead: found.ahead, behind: found.behind },
  )

/** Moves a goal's branch that has nothing of its own up to its base. */
export const catchUp = (goal: Goal): Effect.Effect<void, LoopxError, Workspace> =>
  onBranches((branches) => branches.catchUp(Places.targetOf(goal)))

/** For `Goals.connect` and `Goals.configure`: the settings with their base checked, or chosen if a worktree needs one. */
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

/** Makes an agent's worktree, runs its set-up and gives its path. If that fails for a new goal, nothing is left of it. */
export const prepare = Effect.fnUntraced(function* (
  goal: Goal,
  agentId: string = "main",
): Effect.fn.Return<string, LoopxError, Workspace> {
  const workspace = yield* Workspace
  const isNew = !(yield* workspace.branches.exists(Places.targetOf(goal)))
  const place = Places.placeOf(goal, agentId, "worktree")
  if (!isNew) yield* catchUp(goal)
  const discard = isNew ? Effect.ignore(workspace.branches.discard(goal.goal_id)) : Effect.void
  return (yield* Effect.onError(workspace.open(place), () => discard)).cwd
})
