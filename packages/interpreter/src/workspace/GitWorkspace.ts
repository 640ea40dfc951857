/** The workspace on real files, kept with git. docs/git.md describes what it does to a repository. */
import { resolve } from "node:path"
import { Context, Effect, FiberMap, Layer, Semaphore } from "effect"
import { Fault, type LoopxError, Refused } from "@loopx/core"
import type { FileNote } from "../model/FileNote.ts"
import { sizeOf } from "../model/Turn.ts"
import { markOf } from "./branch/MovedBranches.ts"
import { Checker } from "./Checker.ts"
import * as GitCheckout from "./checkout/GitCheckout.ts"
import * as LeftOutFiles from "./checkout/LeftOutFiles.ts"
import * as Trials from "./checkout/Trials.ts"
import * as WithoutGit from "./checkout/WithoutGit.ts"
import { projectFolder, type Repo, succeeds } from "./git/Git.ts"
import { type Platform, type Steps, type Task, exists, toLoopxError } from "./git/Io.ts"
import * as Launcher from "./git/Launcher.ts"
import * as Repository from "./git/Repository.ts"
import * as Snapshot from "./git/Snapshot.ts"
import * as Trees from "./git/Trees.ts"
import * as GitBranches from "./GitBranches.ts"
import * as Changes from "./history/Changes.ts"
import * as Patches from "./history/Patches.ts"
import * as Rollback from "./history/Rollback.ts"
import * as Kept from "./recovery/Kept.ts"
import * as Ledger from "./recovery/Ledger.ts"
import {
  type Attempt,
  type Checkout,
  type PastTurn,
  type Place,
  type Protection,
  Workspace,
  type WorkspaceService,
} from "./Workspace.ts"
import * as WorktreeCheckout from "./worktree/WorktreeCheckout.ts"

export interface Options {
  /** The project folder. It may lie inside a repository, or outside git. */
  readonly root: string
  /** Its `.loopx` folder, which never counts as a change. */
  readonly stateDir: string
}

const outsideGit = (root: string): Refused =>
  new Refused({
    code: "not_in_git",
    problem: `${root} is not in a git repository, so its turns have no commits and cannot be rolled back.`,
    hint: "Undo the change by hand. Run `git init` and commit the files to have both from now on.",
  })

const stateDeleted = (stateDir: string): Fault =>
  new Fault({
    code: "state_deleted",
    problem: `${stateDir} was deleted during the turn, as \`git clean -x\` does.`,
    hint: "Run again to carry on.",
  })

const make = Effect.fnUntraced(function* ({ root, stateDir }: Options) {
  const checker = yield* Checker
  const context = Context.add(yield* Effect.context<Platform>(), Launcher.Launcher, yield* Launcher.make)
  const pulses = yield* FiberMap.make<string>()
  const merges = new Map<string, Semaphore.Semaphore>()
  const run = <A>(task: Task<A>): Effect.Effect<A, LoopxError> =>
    task.pipe(Effect.mapError(toLoopxError), Effect.provideContext(context))
  const repoAt = (folder: string): Task<Repo | undefined> =>
    Effect.map(Repository.find(folder, stateDir), (found) => (typeof found === "object" ? found : undefined))

  const withGit = (site: Ledger.Site): Checkout => {
    const stopPulse = FiberMap.remove(pulses, site.home)
    let openTurn: Ledger.Ledger | undefined
    let hasWorked = false
    const worked = Effect.sync(() => void (hasWorked = true))

    /** `git clean -x` takes the ledger with the state folder. The files are put right before the run hears of it. */
    const finish = Effect.fnUntraced(function* (attempt: Attempt, protection: Protection): Steps<Ledger.Outcome> {
      const lost = (yield* Ledger.isSaved(site.home)) || site.repo.shadow ? undefined : openTurn
      openTurn = undefined
      if (lost !== undefined) yield* Effect.andThen(Repository.prepareStateDir(stateDir), Ledger.save(site.home, lost))
      const outcome = yield* Effect.tap(GitCheckout.finish(site, attempt, protection), worked)
      return lost === undefined ? outcome : yield* stateDeleted(stateDir)
    })

    return {
      cwd: site.mode === "worktree" ? projectFolder(site.repo) : root,
      mode: site.mode,
      trials: {
        files: (trees) => run(Changes.files(site.repo, trees)),
        patch: (trees) => run(Changes.patch(site.repo, trees)),
        patchSince: (start) => run(Changes.patchSince(site, start)),
        without: (hidden, fresh, work) => run(LeftOutFiles.without(site, hidden, fresh, work)),
        altered: (alteration, work) => run(Trials.altered(site, alteration, work)),
      },
      env: Ledger.commits(site) ? { GIT_COMMITTER_NAME: markOf(site.place) } : {},
      start: (attempt) => stopPulse.pipe(Effect.andThen(run(GitCheckout.start(site, attempt))), Effect.tap(worked)),
      handOver: (attempt, protection) =>
        run(GitCheckout.handOver(site, attempt, protection)).pipe(
          Effect.map((ledger) => void (openTurn = ledger)),
          Effect.tap(FiberMap.run(pulses, site.home, run(Ledger.pulse(site.home, attempt.turnId)))),
        ),
      finish: (attempt, protection) => Effect.ensuring(run(finish(attempt, protection)), stopPulse),
      reinstate: () => run(GitCheckout.reinstate(site)),
      commit: (attempt, message, rewrite) => run(GitCheckout.commit(site, attempt, message, rewrite)),
      merge: (commit, check, attempt, rewrite) => run(GitCheckout.merge(site, commit, check, attempt, rewrite)),
      sizeOf: (commit) => run(Effect.map(Trees.changes(site.repo, commit), sizeOf)),
      park: (work) => run(GitCheckout.park(site, work)),
      leave: run(
        Effect.gen(function* () {
          // After a refusal, the changes in the folder are the owner's that it was about.
          if (hasWorked) yield* GitCheckout.leave(site)
          hasWorked = false
          return yield* Kept.takeNotes(site)
        }),
      ),
      ...(site.mode !== "worktree" && {
        hold: (attempt, message) => run(GitCheckout.hold(site, attempt, message)),
        release: (attempt, check) => run(GitCheckout.release(site, attempt, check)),
      }),
    }
  }

  const withoutGit = (home: string): Checkout => {
    const notes: Array<FileNote> = []
    const folder: WithoutGit.Folder = { root, home, tell: (more) => notes.push(...more) }
    return {
      cwd: root,
      mode: "plain",
      env: {},
      start: () => Effect.succeed(undefined),
      handOver: (attempt, protection) => run(WithoutGit.handOver(folder, attempt, protection)),
      finish: (attempt, protection) => run(WithoutGit.finish(folder, attempt, protection)),
      reinstate: () => Effect.succeed([]),
      commit: () => Effect.succeed(undefined),
      merge: () => Effect.fail(outsideGit(root)),
      sizeOf: () => Effect.succeed(undefined),
      park: () => Effect.succeed(undefined),
      leave: Effect.sync(() => notes.splice(0)),
    }
  }

  const open = Effect.fnUntraced(function* (place: Place, midTurn: boolean): Steps<Checkout> {
    yield* Repository.prepareStateDir(stateDir)
    const repo = yield* Repository.find(root, stateDir)
    const plainHome = Ledger.homeOf(stateDir, "plain", place)
    if (repo === "no_git") return withoutGit(plainHome)
    // A turn that began outside git ends there, even if its agent ran `git init`.
    if (repo === "outside" || (midTurn && (yield* Ledger.load(plainHome)).turn?.ended === false)) {
      return withGit({ repo: yield* Repository.shadow(root, stateDir), place, mode: "plain", home: plainHome })
    }
    const { mode } = place
    const site = { repo, place, mode, home: Ledger.homeOf(stateDir, mode, place) }
    if (repo.signs && mode !== "in_place" && !midTurn) {
      // Better to learn now that signing fails than after a turn has been paid for.
      const tree = yield* Trees.edited(repo, undefined, [])
      yield* Trees.commit(repo, { tree, parent: undefined, message: "Signing test" }, true)
    }
    if (mode === "branch" && !midTurn) yield* GitCheckout.enter(site)
    if (mode !== "worktree") return withGit(site)
    const merging = merges.get(place.goalId) ?? Semaphore.makeUnsafe(1)
    merges.set(place.goalId, merging)
    return yield* WorktreeCheckout.open(repo, place, midTurn, { checker, run, checkoutOf: withGit, merging })
  })

  const resolves = Effect.fnUntraced(function* (cwd: string, reference: string): Steps<boolean> {
    if (reference.trim() === "" || reference.includes("\0")) return false
    const file = reference.replace(/(:\d+(?:[-:]\d+)?|#L\d+(?:-L?\d+)?)$/, "")
    if ((yield* exists(resolve(cwd, reference))) || (file !== "" && (yield* exists(resolve(cwd, file))))) return true
    const repo = yield* repoAt(cwd)
    const verify = ["rev-parse", "--quiet", "--verify", "--end-of-options", `${reference}^{commit}`]
    return repo !== undefined && (yield* succeeds(repo, verify))
  })

  const hasUncommittedChanges = Effect.fnUntraced(function* (cwd: string): Steps<boolean> {
    const repo = yield* repoAt(cwd)
    return repo !== undefined && (yield* Snapshot.status(repo)).dirty.length > 0
  })

  /** Gives `none` on a machine without git. */
  const ofHistory = Effect.fnUntraced(function* <A>(none: A, read: (repo: Repo) => Task<A>): Steps<A> {
    const found = yield* Repository.find(root, stateDir)
    return found === "no_git"
      ? none
      : yield* read(found === "outside" ? yield* Repository.shadow(root, stateDir) : found)
  })

  /** Reads a past turn's change, or gives `none` where there is no record of it. */
  const ofChange = <A>(goalId: string, turn: PastTurn, none: A, read: (repo: Repo, range: Patches.Range) => Task<A>) =>
    ofHistory(none, (repo) =>
      Effect.flatMap(Patches.rangeOf(repo, goalId, turn), (range) =>
        range ? read(repo, range) : Effect.succeed(none),
      ),
    )

  return {
    root,
    open: (place, options) => run(open(place, options?.midTurn === true)),
    branches: GitBranches.make({ root, repository: repoAt(root), run, checker }),
    resolves: (cwd, reference) => run(resolves(cwd, reference)),
    hasUncommittedChanges: (cwd) => run(hasUncommittedChanges(cwd)),
    changesSince: (time) => run(ofHistory([], (repo) => Changes.since(repo, time))),
    diff: (goalId, turn) => run(ofChange(goalId, turn, "", (repo, range) => Patches.whole(repo, range, turn.turnId))),
    files: (goalId, turn) => run(ofChange(goalId, turn, [], Patches.files)),
    fileDiff: (goalId, turn, path) =>
      run(ofChange(goalId, turn, undefined, (repo, range) => Patches.ofFile(repo, range, path))),
    rollback: (goalId, turn, options) =>
      run(
        Effect.flatMap(repoAt(root), (repo) => {
          if (repo === undefined) return Effect.fail(outsideGit(root))
          return turn.commit === undefined
            ? Rollback.undoTurn(repo, goalId, turn, options.dryRun)
            : Rollback.undoCommit({ repo, goalId, remote: options.remote }, turn.commit, {
                ...options,
                work: turn.work,
              })
        }),
      ),
  } satisfies WorkspaceService
})

/** Building it runs no git command. */
export const layer = (options: Options): Layer.Layer<Workspace, never, Platform | Checker> =>
  Layer.effect(Workspace, make(options))
