/** The port through which a turn sees and keeps files. It decides nothing: it reports facts and does as it is told. */
import { Context, type Effect } from "effect"
import type { LoopxError } from "@loopx/core"
import type { FileChange } from "../model/change/Roles.ts"
import type { ChangedFile } from "../model/ChangedFile.ts"
import type { CheckResult } from "../model/CheckResult.ts"
import type { FileNote } from "../model/FileNote.ts"
import type { DiffSize } from "../model/Turn.ts"
import type { Branches } from "./Branches.ts"

type Result<A> = Effect.Effect<A, LoopxError>

/** Where one agent works on one goal. */
export interface Place {
  readonly goalId: string
  readonly agentId: string
  /**
   * `branch`: the project folder, on `loopx/GOAL`. `worktree`: a git worktree of the agent's own. `in_place`: the
   * project folder as it stands, with no commits. Outside git, all three work in place.
   */
  readonly mode: "branch" | "worktree" | "in_place"
  /** Prepares a new worktree. */
  readonly setupCommand?: string | undefined
  /** The git remote through which machines share the goal's branch. Only with `worktree`. */
  readonly remote?: string | undefined
  /** The worktree lies outside the project folder. */
  readonly outside?: boolean | undefined
  /** Where the goal's branch starts, for a worktree. */
  readonly base?: string | undefined
  /** Untracked files that a worktree gets from the project folder. */
  readonly copy?: ReadonlyArray<string> | undefined
}

/** One turn at one piece of work. */
export interface Attempt {
  readonly turnId: string
  /** Shared by the attempts that build on each other's edits. */
  readonly work: string
  /** In a worktree: a commit of the base that the work merges in. Its files start out merged, conflicts included. */
  readonly merges?: string | undefined
}

export interface Protection {
  /** Paths that no attempt may change. */
  readonly globs: ReadonlyArray<string>
  /** The checks that will judge the work. The package scripts that they run may not change either. */
  readonly commands: ReadonlyArray<string>
  /** Paths that this work may change all the same. */
  readonly allowed?: ReadonlyArray<string> | undefined
  /** Files that may be added, and may not change if they were there before the work. */
  readonly frozen?: ((path: string) => boolean) | undefined
}

/** Something that the work wrote and its commit lacks. */
export interface LeftOut {
  /** A folder ends in a slash. */
  readonly path: string
  /** `local`: it was there before the work, untracked or hidden with `skip-worktree`. */
  readonly reason: "ignored" | "nested" | "too_large" | "secret" | "dependencies" | "local"
  /** It did not exist before the work. */
  readonly created: boolean
  /** Ignored build output, caches and installed packages, which honest work writes all the time. */
  readonly routine: boolean
}

export interface Changes {
  /** What this turn changed. */
  readonly turn: DiffSize
  /** What all attempts at the work changed, taken together. */
  readonly work: DiffSize
  readonly paths: ReadonlyArray<string>
  /** Protected paths that differed from their state before the first attempt. */
  readonly violations: ReadonlyArray<string>
  /** Tests that existed before the first attempt and were edited or deleted. */
  readonly editedTests: ReadonlyArray<string>
  /** Only where the mode commits. */
  readonly leftOut?: ReadonlyArray<LeftOut> | undefined
  /** The size of the commit that the work would make, as `git show` counts it. */
  readonly committed?: DiffSize | undefined
  /** Git trees without the work and with it. Where the mode commits, `after` is the commit's. */
  readonly trees?: TreePair | undefined
}

export interface TreePair {
  readonly before: string
  readonly after: string
}

/** How the files are to differ from the work's while something runs. */
export interface Alteration {
  readonly turnId: string
  readonly trees?: TreePair | undefined
  /** Files to have as they were before the work. */
  readonly takeBack?: ReadonlyArray<string> | undefined
  /** Files to fill with a syntax error. */
  readonly spoil?: ((path: string) => boolean) | undefined
}

/** Ways to examine a finished attempt. Whatever they do to the files is undone, also after a kill. */
export interface Trials {
  readonly files: (trees: TreePair) => Result<ReadonlyArray<FileChange>>
  readonly patch: (trees: TreePair) => Result<string>
  /** The patch from before the earliest of `commits`, or with none from the start of a turn, to the files as they are. */
  readonly patchSince: (start: { readonly commits: ReadonlyArray<string>; readonly turnId: string }) => Result<string>
  /** Runs with files that no commit holds set aside: `hidden`, and with `fresh` the work's build output and caches. */
  readonly without: <A>(
    hidden: ReadonlyArray<string>,
    fresh: boolean,
    run: Result<A>,
  ) => Result<{ readonly result: A; readonly hadOutput: boolean }>
  /** Runs on altered files. Edits that `run` makes are dropped, and kept under the ref `dropped`. */
  readonly altered: <A>(
    alteration: Alteration,
    run: Result<A>,
  ) => Result<{ readonly result: A; readonly dropped: string | undefined }>
}

/** A change that loopx itself makes to a tracked file as the work reaches the goal's branch, so that it cannot conflict. */
export interface Rewrite {
  /** From the project folder. */
  readonly path: string
  readonly apply: (bytes: Uint8Array) => Effect.Effect<Uint8Array>
}

export type Merge =
  /** After a rewrite, `fingerprint` is that of the files and `size` that of the commit. */
  | {
      readonly result: "merged"
      readonly commit: string
      readonly fingerprint?: string | undefined
      readonly size?: DiffSize | undefined
    }
  | { readonly result: "conflict"; readonly paths: ReadonlyArray<string> }
  | { readonly result: "check_failed" }

/** What became of edits that were held for review. */
export type Released =
  | Exclude<Merge, { result: "merged" }>
  | { readonly result: "kept"; readonly commit: string | undefined }

/** Where a turn works: on the goal's branch, in a worktree, in place without commits, or outside git (`plain`). */
export type Mode = "branch" | "worktree" | "in_place" | "plain"

export interface Checkout {
  readonly cwd: string
  readonly mode: Mode
  /** Left out where there is no git to compare with. */
  readonly trials?: Trials | undefined
  /** For the agent's environment. It marks what the agent does with git, so that the owner's work is told from it. */
  readonly env: Readonly<Record<string, string>>
  /**
   * Readies the files for an attempt: other work's unfinished edits are set aside and this work's are brought back.
   * Gives a fingerprint of the files, where one can be had.
   */
  readonly start: (attempt: Attempt) => Result<string | undefined>
  /**
   * Marks the moment at which the agent takes over, so that what a check wrote before is not counted as its change.
   * Protected files that git ignores can be restored only if `protection` names them here.
   */
  readonly handOver: (attempt: Attempt, protection?: Protection) => Result<void>
  /** Records the end of an attempt, restores protected paths, and says what changed. Safe to repeat. */
  readonly finish: (attempt: Attempt, protection: Protection) => Result<Changes & { readonly fingerprint?: string }>
  /** Puts the files of the coming commit back as `finish` saw them, keeping a copy, and gives those that differed. */
  readonly reinstate: (attempt: Attempt) => Result<ReadonlyArray<string>>
  /** Accepts the work's edits as `finish` saw them: commits them where the mode commits. Safe to repeat, also after a crash. */
  readonly commit: (attempt: Attempt, message: string, rewrite?: Rewrite) => Result<string | undefined>
  /** Brings a worktree's commit onto the goal's branch, if `check` passes in `cwd` on the merged files. */
  readonly merge: (commit: string, check: Result<boolean>, attempt?: Attempt, rewrite?: Rewrite) => Result<Merge>
  /** The size of a commit, as `git show` counts it. */
  readonly sizeOf: (commit: string) => Result<DiffSize | undefined>
  /** Keeps the work's edits under a ref, which it gives, and restores the files that they touched. */
  readonly park: (work: string) => Result<string | undefined>
  /** In the project folder: takes the work's edits out of it until they are reviewed. Gives a commit that shows them. */
  readonly hold?: (attempt: Attempt, message: string) => Result<string | undefined>
  /** Brings held edits back, and accepts them if `check` passes. Nothing for work that was not held. */
  readonly release?: (attempt: Attempt, check: Result<boolean>) => Result<Released | undefined>
  /** In a worktree: runs the set-up again if a lockfile has changed, and gives its result if it fails. */
  readonly setUp?: Result<CheckResult | undefined>
  /** In a worktree: sets the unfinished edits aside, so that they come back with their work in any agent's. */
  readonly setAside?: Result<unknown>
  /** In a worktree: what it lacks of the owner's folder, in words, for a check that failed with this output. */
  readonly probablyMissing?: (output: string) => Result<string | undefined>
  /** Leaves the folder to the owner after a turn or a check, and gives what they have not been told yet. */
  readonly leave: Result<ReadonlyArray<FileNote>>
}

/** A settled turn, as far as its files are concerned. */
export interface PastTurn {
  readonly turnId: string
  readonly work?: string | undefined
  readonly mode?: Place["mode"] | undefined
  /** Its work was accepted, so its change is that of all the work's attempts. */
  readonly accepted?: boolean | undefined
  /** The commit that holds the accepted work. */
  readonly commit?: string | undefined
}

export interface Rollback {
  /** The ref that holds the files as they were, where no commit does. */
  readonly kept?: string | undefined
  readonly paths: ReadonlyArray<string>
  readonly commit: string | undefined
}

/** Only loopx's own layers make a workspace: `Project.layer`, and `layerWorkspace` for tests. */
export interface WorkspaceService {
  /** The project folder. */
  readonly root: string
  /** @internal Refuses uncommitted changes that are not an attempt's own, unless `midTurn` or the mode leaves them alone. */
  readonly open: (place: Place, options?: { readonly midTurn?: boolean }) => Result<Checkout>
  /** @internal */
  readonly branches: Branches
  /** @internal Whether a reference names a file or a commit that exists. */
  readonly resolves: (cwd: string, reference: string) => Result<boolean>
  /** @internal */
  readonly hasUncommittedChanges: (cwd: string) => Result<boolean>
  /** @internal What has changed in the project folder since a time, in commits or not. */
  readonly changesSince: (time: number) => Result<ReadonlyArray<FileChange>>
  /** @internal A turn's changes as a patch, in which long files are cut. Empty where none was kept. */
  readonly diff: (goalId: string, turn: PastTurn) => Result<string>
  /** @internal */
  readonly files: (goalId: string, turn: PastTurn) => Result<ReadonlyArray<ChangedFile>>
  /** @internal The whole patch of one of those files. */
  readonly fileDiff: (goalId: string, turn: PastTurn, path: string) => Result<string | undefined>
  /** @internal Undoes a turn, or the whole commit that it delivered. Refuses, changing nothing, if that would lose later edits. */
  readonly rollback: (
    goalId: string,
    turn: PastTurn,
    options: { readonly message: string; readonly dryRun: boolean; readonly remote?: string | undefined },
  ) => Result<Rollback>
}

/** The project's files, as turns see and keep them. */
export class Workspace extends Context.Service<Workspace, WorkspaceService>()("@loopx/interpreter/Workspace") {}
