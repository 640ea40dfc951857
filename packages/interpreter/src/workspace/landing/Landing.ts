/** Brings a goal's branch onto its base. The merge is made and checked in a new worktree, and only then does the base move. */
import { join } from "node:path"
import { Effect, FileSystem } from "effect"
import { InvalidInput, Refused } from "@loopx/core"
import { listed } from "../../model/Words.ts"
import * as Base from "../branch/Base.ts"
import * as BaseMerge from "../branch/BaseMerge.ts"
import * as Branch from "../branch/Branch.ts"
import * as Merging from "../branch/Merging.ts"
import * as Ticks from "../branch/Ticks.ts"
import type { Landed, LandingRequest, Stand } from "../Branches.ts"
import * as Disk from "../git/Disk.ts"
import { type Repo, ask, attempt, decoded, git, projectFolder, shown } from "../git/Git.ts"
import { type Steps, type Task } from "../git/Io.ts"
import * as Refs from "../git/Refs.ts"
import * as Snapshot from "../git/Snapshot.ts"
import * as Trees from "../git/Trees.ts"
import * as Ledger from "../recovery/Ledger.ts"
import * as Writes from "../recovery/Writes.ts"
import * as Setup from "../worktree/Setup.ts"
import type { Tools } from "../worktree/WorktreeCheckout.ts"
import * as Worktrees from "../worktree/Worktrees.ts"
import * as Pruning from "./Pruning.ts"
import * as Rewritten from "./Rewritten.ts"

const notABranch = (base: string): InvalidInput =>
  new InvalidInput({
    code: "base_not_a_branch",
    problem: `The goal's base ${base} is not a local branch, so there is nothing to merge into.`,
    hint: "Name the branch to land on with --base BRANCH.",
  })

interface Carried {
  readonly checkout: Repo
  /** The landing's change to the file, and the same ticks in the owner's uncommitted version. */
  readonly landing: Trees.Edit
  readonly onDisk: Trees.Edit
}

/** The owner may well be editing the plan in which the goal ticks boxes. Staged edits are left alone. */
const carried = Effect.fnUntraced(function* (checkout: Repo, landing: Trees.Edit): Steps<Carried | undefined> {
  const { path, before: from, after: to } = landing
  if (from === null || (yield* ask(checkout, "rev-parse", `:0:${decoded(path)}`)) !== from.slice(7)) return undefined
  const blob = yield* ask(checkout, "hash-object", "-w", "--", decoded(path))
  const onDisk = blob && (yield* Ticks.withTicks(checkout, path, { from, to, other: `${from.slice(0, 6)} ${blob}` }))
  return onDisk ? { checkout, landing, onDisk } : undefined
})

/** Git has the last word when the base moves. This says it before the checks have taken their time. */
const refuseOverwriting = Effect.fnUntraced(function* (
  base: Branch.Branch,
  from: string,
  to: string,
): Steps<ReadonlyArray<Carried>> {
  const { checkout } = yield* Branch.local(base)
  yield* Branch.requireNoOperation(checkout ?? base.repo, "then land again")
  if (checkout === undefined) return []
  const dirty = new Set((yield* Snapshot.status(checkout)).dirty)
  const overlapping = (yield* Trees.diff(checkout, from, to)).filter(
    ({ path, before }) =>
      dirty.has(path) || (before === null && Disk.statOf(checkout.top, path)?.isDirectory() === false),
  )
  const ticked = yield* Effect.forEach(overlapping, (edit) => carried(checkout, edit))
  const clashing = overlapping.filter((_, at) => ticked[at] === undefined)
  if (clashing.length === 0) return ticked.filter((each) => each !== undefined)
  const nameOf = ({ path }: Trees.Edit): string =>
    checkout.top === base.repo.top ? shown(checkout, path) : join(checkout.top, decoded(path))
  return yield* new Refused({
    code: "uncommitted_changes",
    problem: `Landing would overwrite your uncommitted work in ${listed(clashing.map(nameOf))}.`,
    hint: "Commit, stash or move it, then land again. Nothing was changed.",
  })
})

/** Git passes over an edited file whose entry in the index is the new one already. */
const moveBase = Effect.fnUntraced(function* (base: Branch.Branch, from: string, to: string): Steps<boolean> {
  const ticked = yield* refuseOverwriting(base, from, to)
  const stage = (side: "before" | "after"): Task<unknown> =>
    Effect.forEach(ticked, ({ checkout, landing }) =>
      git(checkout, ["update-index", "-z", "--index-info"], { stdin: `${landing[side]}\t${landing.path}\0` }),
    )
  yield* stage("after")
  const moved = yield* Effect.onError(Branch.advance(base, from, to), () => Effect.ignore(stage("before")))
  if (!moved) return yield* Effect.as(stage("before"), false)
  for (const { checkout, onDisk } of ticked) yield* Writes.amend(checkout, onDisk)
  return true
}, Effect.uninterruptible)

/** The goal's branch follows, and a folder that was left on it goes back to the base. Neither has to succeed. */
const follow = Effect.fnUntraced(function* (
  branch: Branch.Branch,
  base: string,
  from: string,
  to: string,
): Steps<boolean> {
  const { repo, goalId } = branch
  const followed = from === to || (yield* Effect.orElseSucceed(Branch.advance(branch, from, to), () => false))
  const isOnIt = (yield* ask(repo, "symbolic-ref", "--quiet", "HEAD")) === Refs.branchRef(goalId)
  const { work } = yield* Ledger.load(Ledger.branchHome(repo.stateDir))
  const inTurn = (yield* Ledger.agentUntil(Ledger.branchHome(repo.stateDir))) !== undefined
  if (!followed || !isOnIt || inTurn || work?.edits.length) return false
  return (yield* attempt(repo, ["checkout", "--quiet", "--no-overwrite-ignore", base, "--"])).code === 0
})

export const land = Effect.fnUntraced(function* (
  repo: Repo,
  { place: goalPlace, base, message, dryRun, check }: LandingRequest,
  { checker, run }: Pick<Tools, "checker" | "run">,
): Steps<Landed> {
  const fs = yield* FileSystem.FileSystem
  // No agent can have this name.
  const place = { ...goalPlace, agentId: `_landing-${crypto.randomUUID().slice(0, 8)}` }
  const { goalId, remote } = place
  const [branch, baseBranch] = [
    { repo, goalId, remote },
    { repo, goalId, name: base },
  ]
  const worktree = yield* Effect.cached(Worktrees.ensure(repo, place))
  const standOn = (commit: string): Task<Stand> =>
    Effect.gen(function* () {
      const pair = { project: repo, worktree: yield* worktree, place }
      yield* Merging.moveTo(pair.worktree, commit)
      yield* fs.makeDirectory(projectFolder(pair.worktree), { recursive: true })
      yield* Setup.copyFiles(pair)
      return { cwd: projectFolder(pair.worktree), setupFailure: yield* Setup.refresh(pair, checker) }
    })

  const steps = Effect.gen(function* (): Steps<Landed> {
    // Each further round means that the base moved during the checks.
    for (;;) {
      const tip = yield* Branch.ensure(branch)
      // An agent whose turn has not ended may have moved the base.
      const baseCommit = yield* dryRun ? Base.branchTip(repo, base) : Branch.tip(baseBranch)
      if (baseCommit === undefined) return yield* Effect.andThen(Base.commitOf(repo, base), notABranch(base))
      if (yield* Refs.contains(repo, baseCommit, tip)) return { result: "nothing" }
      const rewritten = yield* Rewritten.find(repo, base, tip)
      const ours = rewritten ? yield* Rewritten.standIn(repo, baseCommit, rewritten) : baseCommit
      // A todo may have to merge it later.
      if (rewritten && !dryRun) yield* Refs.write(repo, { [Refs.privateRef(goalId, "commits", ours)]: ours })
      const baseMoved = !(yield* Refs.contains(repo, tip, ours))
      const merged = baseMoved ? yield* BaseMerge.mergeFiles(yield* worktree, ours, tip) : undefined
      if (merged?.conflicts.length) return { result: "conflict", baseCommit: ours, paths: merged.conflicts }
      const commit = merged
        ? yield* Trees.commit(repo, { tree: merged.tree, parent: baseCommit, secondParent: tip, message }, true)
        : tip
      yield* refuseOverwriting(baseBranch, baseCommit, commit)
      const landed = { result: "landed", commit, baseMoved, dropped: rewritten?.dropped } as const
      if (dryRun) return { ...landed, switched: false }
      const failure = yield* check({ result: run(standOn(commit)), branch: baseMoved ? run(standOn(tip)) : undefined })
      if (failure !== undefined) {
        const pair = { project: repo, worktree: yield* worktree, place }
        const missing = failure.causedByMerge ? undefined : yield* Setup.probablyMissing(pair, failure.check.output)
        return { result: "check_failed", baseCommit: ours, missing, ...failure }
      }
      if (!(yield* moveBase(baseBranch, baseCommit, commit))) continue
      const replacesBase = place.base !== undefined && (yield* Base.branchTip(repo, place.base)) === undefined
      // Otherwise the goal's branch would carry this branch's commits into its own base.
      const follows = replacesBase || base === (place.base ?? base)
      return { ...landed, replacesBase, switched: follows && (yield* follow(branch, base, tip, commit)) }
    }
  })
  const clearUp = Pruning.removeWorktrees(repo, goalId, { keep: false, only: place.agentId })
  return yield* Effect.ensuring(steps, Effect.ignore(clearUp))
})
