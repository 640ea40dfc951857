/** A goal's branch as a whole, with git. */
import { join, resolve } from "node:path"
import { Effect, FileSystem } from "effect"
import type { LoopxError } from "@loopx/core"
import * as Base from "./branch/Base.ts"
import * as Branch from "./branch/Branch.ts"
import { type Branches, type Comparison, type Contents, type Survey, type Target, noRepository } from "./Branches.ts"
import type { Checker } from "./Checker.ts"
import { type Repo, ask, decoded, git, shown } from "./git/Git.ts"
import type { Steps, Task } from "./git/Io.ts"
import * as Refs from "./git/Refs.ts"
import * as Snapshot from "./git/Snapshot.ts"
import * as Trees from "./git/Trees.ts"
import * as Landing from "./landing/Landing.ts"
import * as Pruning from "./landing/Pruning.ts"
import * as PullRequest from "./landing/PullRequest.ts"
import * as Rewritten from "./landing/Rewritten.ts"
import * as ProjectFiles from "./worktree/ProjectFiles.ts"
import * as Setup from "./worktree/Setup.ts"

export interface Tools {
  readonly root: string
  readonly checker: Checker["Service"]
  /** Undefined outside git. */
  readonly repository: Task<Repo | undefined>
  readonly run: <A>(task: Task<A>) => Effect.Effect<A, LoopxError>
}

const nameBase = Effect.fnUntraced(function* (repo: Repo, base: string | undefined, goalId?: string): Steps<string> {
  if (base !== undefined) return yield* Base.lastingName(repo, base)
  const hasBranch = goalId !== undefined && (yield* Refs.readOne(repo, Refs.branchRef(goalId))) !== undefined
  return yield* hasBranch ? Base.inferred(repo, goalId) : Base.current(repo)
})

const compare = Effect.fnUntraced(function* (repo: Repo, target: Target): Steps<Comparison | undefined> {
  const tip = yield* Refs.readOne(repo, Refs.branchRef(target.goalId))
  if (tip === undefined) return undefined
  const ofGoal = target.base && (yield* Base.findCommit(repo, target.base))
  // A base is often deleted once it has been merged itself.
  const base = ofGoal ? target.base : yield* Effect.orElseSucceed(Base.inferred(repo, target.goalId), () => undefined)
  const commit = ofGoal || (base && (yield* Base.findCommit(repo, base)))
  if (!base || !commit) return undefined
  const counts = yield* git(repo, ["rev-list", "--count", "--left-right", `${commit}...${tip}`, "--"])
  const [behind = 0, ahead = 0] = counts.split("\t").map(Number)
  return { base, branch: Refs.branchName(target.goalId), ahead, behind }
})

/** Another machine may have made the branch, or moved it. */
const exists = Effect.fnUntraced(function* (branch: Branch.Branch): Steps<boolean> {
  if ((yield* Branch.tip(branch)) !== undefined) yield* Branch.ensure(branch)
  return (yield* Refs.readOne(branch.repo, Refs.branchRef(branch.goalId))) !== undefined
})

const catchUp = Effect.fnUntraced(function* (repo: Repo, target: Target): Steps<void> {
  const branch = { repo, ...target }
  const [tip, base] = [yield* Branch.tip(branch), target.base && (yield* Base.findCommit(repo, target.base))]
  if (tip && base && tip !== base && (yield* Refs.contains(repo, base, tip))) yield* Branch.advance(branch, tip, base)
})

const contents = Effect.fnUntraced(function* (
  repo: Repo,
  { goalId, base }: Target & { base: string },
  deliveries: ReadonlyArray<string>,
): Steps<Contents> {
  const [tip, baseCommit] = [Refs.branchRef(goalId), yield* Base.commitOf(repo, base)]
  const commits = yield* git(repo, ["rev-list", `${baseCommit}..${tip}`, "--"])
  const rewritten = yield* Rewritten.find(repo, base, tip)
  const start = rewritten?.fork ?? (yield* ask(repo, "merge-base", baseCommit, tip)) ?? baseCommit
  const changes = yield* Trees.changes(repo, start, tip)
  const files = changes.map(({ path, insertions, deletions }) => ({ path: shown(repo, path), insertions, deletions }))
  const listing = ["log", "--no-merges", "--no-show-signature", "--encoding=UTF-8", "--reverse", "--format=%H %s"]
  const lines = decoded(yield* git(repo, [...listing, tip, `^${baseCommit}`, `^${start}`, "--"]))
  const log = Array.from(lines.matchAll(/^([\da-f]{40,}) (.*)/gm), ([, commit = "", subject = ""]) => ({
    commit,
    subject,
  }))
  const stdin = `${[...deliveries.filter((id) => /^[\da-f]+$/.test(id)), `^${tip}`, `^${baseCommit}`].join("\n")}\n`
  const missing = yield* git(repo, ["rev-list", "--ignore-missing", "--stdin"], { stdin })
  return { commits: new Set(commits.split("\n")), log, missing: new Set(missing.split("\n")), files }
})

const survey = Effect.fnUntraced(function* (
  root: string,
  repo: Repo | undefined,
  worktree: Pick<Target, "base"> | undefined,
  copy: ReadonlyArray<string>,
): Steps<Survey> {
  const base = repo && worktree && (yield* nameBase(repo, worktree.base || undefined))
  const files = yield* ProjectFiles.read(root, repo, repo && base && (yield* Base.commitOf(repo, base)))
  if (repo === undefined) return { inGit: false, base, files, uncommitted: [] }
  const { dirty, untracked } = yield* Snapshot.status(repo)
  const wanted = new Set(untracked.length > 0 ? yield* Setup.wantedFiles(repo, copy) : [])
  const show = (paths: ReadonlyArray<string>): ReadonlyArray<string> => paths.map((path) => shown(repo, path))
  return {
    inGit: true,
    base,
    files,
    uncommitted: show([...dirty, ...untracked.filter((path) => !wanted.has(decoded(path)))]),
    copied: show(untracked.filter((path) => wanted.has(decoded(path)))),
    unmatched: yield* Setup.unmatched(repo, copy),
  }
})

/** The hooks that `git commit` would run, and could be refused by. */
const commitHooks = Effect.fnUntraced(function* (repo: Repo): Steps<ReadonlyArray<string>> {
  const fs = yield* FileSystem.FileSystem
  const path = yield* git(repo, ["rev-parse", "--git-path", "hooks"], { hooks: true })
  const folder = resolve(repo.top, decoded(path))
  // Husky has a stub for every hook, which runs the file of that name in the folder above if there is one.
  const isHusky = folder.endsWith("/.husky/_")
  return yield* Effect.filter(["pre-commit", "prepare-commit-msg", "commit-msg"], (name) =>
    fs.stat(join(folder, isHusky ? ".." : ".", name)).pipe(
      Effect.map(({ mode }) => isHusky || (mode & 0o111) !== 0),
      Effect.orElseSucceed(() => false),
    ),
  )
})

export const make = ({ root, repository, run, checker }: Tools): Branches => {
  const inGit = <A, B>(otherwise: B, task: (repo: Repo) => Task<A>): Effect.Effect<A | B, LoopxError> =>
    run(Effect.flatMap(repository, (repo): Task<A | B> => (repo ? task(repo) : Effect.succeed(otherwise))))
  const onlyInGit = <A>(task: (repo: Repo) => Task<A>): Effect.Effect<A, LoopxError> =>
    run(Effect.flatMap(repository, (repo) => (repo ? task(repo) : noRepository)))

  return {
    contents: (target, deliveries) => inGit(undefined, (repo) => contents(repo, target, deliveries)),
    land: (request) => onlyInGit((repo) => Landing.land(repo, request, { checker, run })),
    propose: (proposal) => onlyInGit((repo) => PullRequest.open(repo, proposal)),
    removeRefs: (goalId, scope, dryRun) =>
      inGit({ removed: 0, kept: [] }, (repo) => Pruning.removeRefs(repo, goalId, scope, dryRun)),
    nameBase: (base, goalId) => inGit(undefined, (repo) => nameBase(repo, base, goalId)),
    survey: (worktree, copy = []) => run(Effect.flatMap(repository, (repo) => survey(root, repo, worktree, copy))),
    commitHooks: inGit([], commitHooks),
    exists: (target) => inGit(false, (repo) => exists({ repo, ...target })),
    compare: (target) => inGit(undefined, (repo) => compare(repo, target)),
    catchUp: (target) => inGit(undefined, (repo) => catchUp(repo, target)),
    removeWorktrees: (goalId, dryRun) =>
      inGit({ worktrees: [], kept: [] }, (repo) => Pruning.removeWorktrees(repo, goalId, { dryRun })),
    discard: (goalId) =>
      inGit(undefined, (repo) =>
        Effect.andThen(
          Pruning.removeWorktrees(repo, goalId, { keep: false }),
          Refs.write(repo, { [Refs.branchRef(goalId)]: undefined }),
        ),
      ),
  }
}
