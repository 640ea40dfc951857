/** The part of the workspace port that concerns a goal's branch as a whole: starting it, landing it and clearing up. */
import type { Effect } from "effect"
import { type LoopxError, Refused } from "@loopx/core"
import type { CheckResult } from "../model/CheckResult.ts"
import type { ProjectFiles } from "../model/Toolchain.ts"
import type { Place } from "./Workspace.ts"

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
  /** Changes that a worktree would lack, and untracked files of which it would have a copy. */
  readonly uncommitted: ReadonlyArray<string>
  readonly copied?: ReadonlyArray<string>
  /** Patterns to copy that name no file. */
  readonly unmatched?: ReadonlyArray<string>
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
  /** Refs and folders that hold files which were in those worktrees and in no commit. */
  readonly kept: ReadonlyArray<string>
}

export interface Contents {
  /** Those that only the goal's branch has. */
  readonly commits: ReadonlySet<string>
  /** Of those, the ones with changes of their own that landing would bring, oldest first. */
  readonly log: ReadonlyArray<{ readonly commit: string; readonly subject: string }>
  /** Has those of the deliveries that are on neither branch. */
  readonly missing: ReadonlySet<string>
  readonly files: ReadonlyArray<{ readonly path: string; readonly insertions: number; readonly deletions: number }>
}

/** A worktree that stands on some commit and has been set up. */
export interface Stand {
  readonly cwd: string
  readonly setupFailure: CheckResult | undefined
}

interface Failure {
  readonly check: CheckResult
  /** It passes on the goal's branch alone. */
  readonly causedByMerge: boolean
}

export interface LandingRequest {
  readonly place: Place
  readonly base: string
  /** For the merge commit, if it takes one. */
  readonly message: string
  readonly dryRun: boolean
  /** `branch` is left out where the goal's branch is the result. Each moves the same worktree. */
  readonly check: (stands: { result: Result<Stand>; branch: Result<Stand> | undefined }) => Result<Failure | undefined>
}

export type Landed =
  | { readonly result: "nothing" }
  | {
      readonly result: "landed"
      readonly commit: string
      readonly baseMoved: boolean
      readonly switched: boolean
      /** The goal's own base is no local branch, so this one takes its place. */
      readonly replacesBase?: boolean
      /** Commits that the goal began on, and that the base no longer has. */
      readonly dropped?: number | undefined
    }
  | { readonly result: "conflict"; readonly baseCommit: string; readonly paths: ReadonlyArray<string> }
  | ({ readonly result: "check_failed"; readonly baseCommit: string; readonly missing?: string | undefined } & Failure)

export interface Proposal extends Target {
  readonly base: string
  readonly title: string
  readonly body: string
  readonly dryRun: boolean
}

export interface Proposed {
  readonly remote: string
  readonly url: string | null
  readonly updated: boolean
  /** Commits of the base that the remote's copy of it lacks, and that go along. */
  readonly unpushed?: number
}

/** Turns' snapshots by the turns' ids; or all refs that only record what happened; or all refs. */
export type RefScope = ReadonlyArray<string> | "records" | "all"

export interface RemovedRefs {
  readonly removed: number
  /** Those that are left and hold more than a record. */
  readonly kept: ReadonlyArray<string>
}

export const noRepository: Refused = new Refused({
  code: "not_in_git",
  problem: "The project is not in a git repository, so it has no branch to land.",
  hint: "Its work is in the project folder already.",
})

/** Each of these answers with nothing outside git. */
export interface Branches {
  /** The lasting name of `base`, or of the base that the goal would get. Refuses one that does not exist. */
  readonly nameBase: (base: string | undefined, goalId?: string) => Result<string | undefined>
  /** The project as a new worktree would have it, or else as it is in its folder. */
  readonly survey: (worktree: Pick<Target, "base"> | undefined, copy?: ReadonlyArray<string>) => Result<Survey>
  readonly commitHooks: Result<ReadonlyArray<string>>
  /** Looks at the remote too, if the goal has one. */
  readonly exists: (target: Target) => Result<boolean>
  /** Nothing while the goal has no branch. For a base that is gone, it takes the one that a goal without any would get. */
  readonly compare: (target: Target) => Result<Comparison | undefined>
  /** Moves a branch that has nothing of its own up to its base. */
  readonly catchUp: (target: Target) => Result<void>
  readonly contents: (
    target: Target & { readonly base: string },
    deliveries: ReadonlyArray<string>,
  ) => Result<Contents | undefined>
  readonly land: (request: LandingRequest) => Result<Landed>
  readonly propose: (proposal: Proposal) => Result<Proposed>
  readonly removeRefs: (goalId: string, scope: RefScope, dryRun: boolean) => Result<RemovedRefs>
  readonly removeWorktrees: (goalId: string, dryRun: boolean) => Result<Removed>
  /** Takes away the branch and the worktrees of a goal that never came to be. */
  readonly discard: (goalId: string) => Result<void>
}
