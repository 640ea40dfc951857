/** The part of the workspace port that concerns a goal's branch as a whole: starting it, landing it and clearing up. */
import { Effect } from "effect"
import type { LoopxError } from "@loopx/core"
import type { ProjectFiles } from "../model/Toolchain.ts"

type Result<A> = Effect.Effect<A, LoopxError>

/** A goal's branch, and the base that it lands on. */
export interface Target {
  readonly goalId: string
  /** Left out: the branch that the owner's folder left for the goal's. */
  readonly base?: string | undefined
  readonly remote?: string | undefined
}

export interface Survey {
  readonly inGit: boolean
  /** Only for a worktree. */
  readonly base: string | undefined
  readonly files: ProjectFiles
  readonly uncommitted: ReadonlyArray<string>
}

export interface Comparison {
  readonly base: string
  readonly branch: string
  /** Commits that only the goal's branch has. */
  readonly ahead: number
  /** Commits that only the base has. */
  readonly behind: number
}

export interface Removed {
  readonly worktrees: ReadonlyArray<string>
  /** Refs that hold files which were in those worktrees and in no commit. */
  readonly kept: ReadonlyArray<string>
}

/** For a workspace that has no repository. */
export const none: Branches = {
  nameBase: () => Effect.undefined,
  survey: () => Effect.succeed({ inGit: false, base: undefined, files: { names: [], texts: {} }, uncommitted: [] }),
  commitHooks: Effect.succeed([]),
  exists: () => Effect.succeed(false),
  compare: () => Effect.undefined,
  catchUp: () => Effect.void,
  removeWorktrees: () => Effect.succeed({ worktrees: [], kept: [] }),
  discard: () => Effect.void,
}

/** Each of these answers with nothing outside git. */
export interface Branches {
  /** The lasting name of `base`, or of the base that the goal would get. Refuses one that does not exist. */
  readonly nameBase: (base: string | undefined, goalId?: string) => Result<string | undefined>
  /** The project as a new worktree would have it, or else as it is in its folder. */
  readonly survey: (worktree: Pick<Target, "base"> | undefined) => Result<Survey>
  readonly commitHooks: Result<ReadonlyArray<string>>
  readonly exists: (goalId: string) => Result<boolean>
  /** Nothing while the goal has no branch, or its base is gone. */
  readonly compare: (target: Target) => Result<Comparison | undefined>
  /** Moves a branch that has nothing of its own up to its base. */
  readonly catchUp: (target: Target) => Result<void>
  readonly removeWorktrees: (goalId: string, dryRun: boolean) => Result<Removed>
  /** Takes away the branch and the worktrees of a goal that never came to be. */
  readonly discard: (goalId: string) => Result<void>
}
