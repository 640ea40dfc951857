/** The steps of a turn in one working tree. Each begins by completing whatever a killed process left half done. */
import { join } from "node:path"
import { Effect } from "effect"
import { Refused } from "@loopx/core"
import { listed } from "../../model/Words.ts"
import * as BaseMerge from "../branch/BaseMerge.ts"
import * as Branch from "../branch/Branch.ts"
import * as Merging from "../branch/Merging.ts"
import * as MovedBranches from "../branch/MovedBranches.ts"
import { type Repo, decoded, shown } from "../git/Git.ts"
import { type Steps, type Task, changedAfter, discard, writeJson } from "../git/Io.ts"
import * as Locks from "../git/Locks.ts"
import * as Refs from "../git/Refs.ts"
import * as Snapshot from "../git/Snapshot.ts"
import * as Trees from "../git/Trees.ts"
import * as Restoring from "../protection/Restoring.ts"
import * as IgnoredFiles from "../recovery/IgnoredFiles.ts"
import * as Ledger from "../recovery/Ledger.ts"
import * as Metadata from "../recovery/Metadata.ts"
import * as Writes from "../recovery/Writes.ts"
import type { Attempt, Merge, Protection, Released, Rewrite } from "../Workspace.ts"
import * as Committing from "./Committing.ts"
import * as Parking from "./Parking.ts"
import * as Strays from "./Strays.ts"
import * as Trials from "./Trials.ts"
import * as TurnEnd from "./TurnEnd.ts"

const branchOf = ({ repo, place, mode }: Ledger.Site): Branch.Branch => ({
  repo,
  goalId: place.goalId,
  remote: mode === "worktree" ? place.remote : undefined,
  base: place.base,
})

const workAt = (site: Ledger.Site, ledger: Ledger.Ledger, id: string): Ledger.Work | undefined =>
  ledger.work?.id === id && ledger.work.goalId === site.place.goalId ? ledger.work : undefined

const load = (site: Ledger.Site): Task<Ledger.Ledger> =>
  Trials.recover(site).pipe(
    Effect.andThen(Ledger.load(site.home)),
    Effect.flatMap((ledger) => Writes.complete(site, ledger)),
    Effect.flatMap((ledger) => Committing.completeLanding(site, ledger)),
  )

/** The ledger with no turn open, and without the edits that the owner has committed to a branch since the last one. */
const settled = Effect.fnUntraced(function* (site: Ledger.Site): Steps<Ledger.Ledger> {
  if (yield* Ledger.isBusy(site.home)) {
    return yield* new Refused({
      code: "workspace_busy",
      problem: `Another loopx process is in the middle of a turn in ${site.repo.top}.`,
      hint: "Wait for it or stop it. To run agents side by side, give one `loopx run` several --agent-id flags.",
    })
  }
  let ledger = yield* load(site)
  if (ledger.work && ledger.turn?.ended === false) {
    ledger = yield* TurnEnd.end(site, { ...ledger, work: ledger.work, turn: ledger.turn })
  }
  const { work, turn } = ledger
  if (work === undefined || turn === undefined || work.edits.length === 0) return ledger
  const now = yield* Snapshot.status(site.repo)
  if (now.head === turn.head) return ledger
  const moved = site.mode === "worktree" && turn.head && now.head && { from: turn.head, to: now.head }
  const adopted = moved && (yield* Strays.adopt(site, work, moved))
  if (adopted) return yield* Ledger.save(site.home, { ...ledger, work: adopted })
  const uncommitted = new Set([...now.dirty, ...now.untracked])
  return { ...ledger, work: { ...work, edits: work.edits.filter((edit) => uncommitted.has(edit.path)) } }
})

const orInPlace = "or use --no-commit to work in place"

/** Refuses uncommitted files that are the owner's. */
const requireClean = Effect.fnUntraced(function* (
  repo: Repo,
  { tolerated, leftAt = Infinity, work, writing = [] }: Ledger.Ledger,
  dirty: ReadonlyArray<string>,
): Steps<void> {
  const untouched = yield* Effect.filter(tolerated, (path) =>
    Effect.map(changedAfter(leftAt, join(repo.top, decoded(path))), (changed) => !changed),
  )
  const known = new Set([...untouched, ...Trees.pathsOf([...(work?.edits ?? []), ...writing])])
  const foreign = dirty.filter((path) => !known.has(path)).map((path) => shown(repo, path))
  if (foreign.length === 0) return
  return yield* new Refused({
    code: "uncommitted_changes",
    problem: `There are uncommitted changes to ${listed(foreign)}.`,
    hint: "Commit or stash them, or use --no-commit to work in place without commits.",
  })
})

const isOnBranch = (site: Ledger.Site, now: Snapshot.Status): boolean =>
  now.branch === Refs.branchName(site.place.goalId)

/** A new branch starts where HEAD is, and so leaves no commit behind. */
const switchOver = Effect.fnUntraced(function* (site: Ledger.Site, now: Snapshot.Status): Steps<void> {
  if (yield* Refs.readOne(site.repo, Refs.branchRef(site.place.goalId))) yield* Strays.keepCommits(site, now)
  yield* Branch.switchTo(branchOf(site))
})

/** Puts the project folder on the goal's branch, unless a turn or its edits are in it: those are for `start` to move. */
export const enter = Effect.fnUntraced(function* (site: Ledger.Site): Steps<void> {
  const { repo, home } = site
  const now = yield* Snapshot.status(repo)
  const ledger = yield* Ledger.load(home)
  const until = yield* Ledger.agentUntil(home)
  if (until !== undefined) {
    const later = yield* Effect.filter(now.dirty, (path) =>
      changedAfter(until, join(repo.top, decoded(path)), ledger.work?.since),
    )
    return yield* requireClean(repo, ledger, later)
  }
  yield* Branch.requireNoOperation(repo, orInPlace)
  yield* requireClean(repo, ledger, now.dirty)
  yield* Locks.requireNone(repo, ledger.landing && ledger.work)
  const idle = !ledger.work?.edits.length && ledger.writing === undefined
  if (idle && !isOnBranch(site, now)) yield* switchOver(site, now)
})

/** Brings a worktree to `tip`. Gives its files where they were there already. */
const moveWorktree = Effect.fnUntraced(function* (
  site: Ledger.Site,
  tip: string,
  { work, merges }: Attempt,
): Steps<Snapshot.Snapshot | undefined> {
  const { repo } = site
  // A merge that broke off may have left this work's new files untracked, where no commit would take them.
  const unmerged = yield* Refs.readOne(repo, Refs.privateRef(site.place.goalId, "done", work))
  const now = yield* Snapshot.take(repo)
  const isClean = now.dirty.length + now.tracked.hidden.length === 0
  if (isClean && now.head === tip && now.branch === undefined && (unmerged ?? merges) === undefined) return now
  yield* Strays.keep(site, now)
  const onto = merges === undefined ? tip : yield* BaseMerge.draft(repo, tip, merges)
  return yield* Effect.as(Merging.moveTo(repo, onto, unmerged), undefined)
})

/** Brings the project folder onto the goal's branch. Gives its files where it was there already. */
const moveCheckout = Effect.fnUntraced(function* (
  site: Ledger.Site,
  ledger: Ledger.Ledger,
): Steps<Snapshot.Snapshot | undefined> {
  const now = yield* Snapshot.take(site.repo)
  if (isOnBranch(site, now)) return now
  yield* requireClean(site.repo, ledger, now.dirty)
  return yield* Effect.as(switchOver(site, now), undefined)
})

export const start = Effect.fnUntraced(function* (site: Ledger.Site, attempt: Attempt): Steps<string> {
  const { repo, mode, home } = site
  let ledger = yield* settled(site)
  if (mode === "branch") yield* Branch.requireNoOperation(repo, orInPlace)
  if (Ledger.commits(site)) yield* Locks.requireNone(repo)
  const work = workAt(site, ledger, attempt.work)
  // Work that has nothing to show begins anew, so that a worktree catches up with the branch.
  const resumed = work !== undefined && work.edits.length + work.accepted.length > 0
  if (!resumed) ledger = yield* Parking.clear(site, ledger, "aside")

  const tip = mode === "worktree" && !resumed ? yield* Branch.ensure(branchOf(site)) : undefined
  let now = tip === undefined ? undefined : yield* moveWorktree(site, tip, attempt)
  if (mode === "branch") now = yield* moveCheckout(site, ledger)
  ledger = { ...ledger, turn: undefined, leftAt: undefined }
  ledger = yield* resumed ? Ledger.save(home, ledger) : Parking.bringBack(site, ledger, attempt.work, tip)
  // What earlier attempts wrote beside the snapshots is still there, and still theirs.
  if (!resumed && work?.unseen?.length && ledger.work)
    ledger = yield* Ledger.save(home, { ...ledger, work: { ...ledger.work, unseen: work.unseen } })
  const own = Trees.pathsOf(ledger.work?.edits ?? [])
  return (now !== undefined && own.length === 0 ? now : yield* Snapshot.take(repo, undefined, own)).tree
})

const notStarted = (attempt: Attempt): Refused =>
  new Refused({
    code: "turn_not_here",
    problem: `The turn ${attempt.turnId} is not the one under way in this folder.`,
    hint: "Settle a turn where it began, with the same options, before another one starts there.",
  })

/** Gives the ledger of the open turn. */
export const handOver = Effect.fnUntraced(function* (
  site: Ledger.Site,
  attempt: Attempt,
  protection: Protection | undefined,
): Steps<Ledger.Ledger> {
  const { repo, home, mode } = site
  const at = Date.now() + 1
  const ledger = yield* load(site)
  const work = workAt(site, ledger, attempt.work)
  if (work === undefined) return yield* notStarted(attempt)
  if (ledger.turn?.id === attempt.turnId) return ledger
  const own = Trees.pathsOf(work.edits)
  const now = yield* Snapshot.take(repo, undefined, own)
  yield* Committing.requireOnBranch(site, now)
  const hidden = mode === "worktree" ? [] : now.tracked.hidden
  const uncommitted = [...new Set([...now.dirty, ...now.untracked, ...hidden, ...own])]
  // Until the turn ends, HEAD holds clean files just as well.
  if (uncommitted.length > 0)
    yield* Refs.write(repo, { [Refs.privateRef(work.goalId, "turns", attempt.turnId, "start")]: now.tree })

  // A turn that lost its ledger may have left the only copies of some files here.
  yield* IgnoredFiles.keepHarmed(site, work)
  yield* discard(Ledger.backupOf(site))
  yield* writeJson(TurnEnd.metadataFile(site), Metadata.measure(repo, now.tracked.paths, uncommitted))
  if (protection !== undefined) yield* Restoring.copyUnseen(site, now, protection, own)
  if (mode !== "worktree") yield* IgnoredFiles.backUp(site, now)
  const [isOwn, earlier] = [new Set(own), new Set(ledger.tolerated)]
  const dirty = new Set(Ledger.commits(site) ? now.dirty : [])
  return yield* Ledger.save(home, {
    work,
    tolerated: uncommitted.filter((path) => !isOwn.has(path) && (dirty.has(path) || earlier.has(path))),
    turn: {
      id: attempt.turnId,
      pid: process.pid,
      at,
      head: now.head,
      tree: now.tree,
      unseen: IgnoredFiles.pathsOf(now),
      uncommitted,
      hidden,
      stashes: yield* MovedBranches.stashes(repo),
      branches: mode === "plain" ? undefined : yield* MovedBranches.tips(repo),
      ended: false,
    },
  })
})

const noChange = { files: 0, insertions: 0, deletions: 0 }

export const finish = Effect.fnUntraced(function* (
  site: Ledger.Site,
  attempt: Attempt,
  protection: Protection,
): Steps<Ledger.Outcome> {
  let ledger = yield* load(site)
  // An agent that never took over changed nothing, and the work's earlier edits are still to be reported.
  if (ledger.turn === undefined) ledger = yield* handOver(site, attempt, undefined)
  const { work, turn } = ledger
  if (work === undefined || turn?.id !== attempt.turnId) return yield* notStarted(attempt)
  if (turn.outcome !== undefined) return turn.outcome
  const ended = yield* Writes.complete(site, yield* TurnEnd.end(site, { ...ledger, work, turn }, protection))
  return ended.turn?.outcome ?? { turn: noChange, work: noChange, paths: [], violations: [], editedTests: [] }
})

export const commit = Effect.fnUntraced(function* (
  site: Ledger.Site,
  attempt: Attempt,
  message: string,
  rewrite?: Rewrite,
): Steps<string | undefined> {
  const ledger = yield* load(site)
  const work = workAt(site, ledger, attempt.work)
  if (work !== undefined && ledger.turn?.ended !== false)
    return yield* Committing.deliver(site, { ...ledger, work }, message, site.mode === "branch" ? rewrite : undefined)
  const done = work
    ? undefined
    : yield* Refs.readOne(site.repo, Refs.privateRef(site.place.goalId, "done", attempt.work))
  if (done === undefined) return yield* notStarted(attempt)
  return Ledger.commits(site) ? done : undefined
})

/** Takes unfinished edits out of the working tree. They come back with their work. */
export const setAside = (site: Ledger.Site): Task<unknown> =>
  Effect.flatMap(settled(site), (ledger) => Parking.clear(site, ledger, "aside"))

export const merge = Effect.fnUntraced(function* (
  site: Ledger.Site,
  id: string,
  check: Task<boolean>,
  attempt?: Attempt,
  rewrite?: Rewrite,
): Steps<Merge> {
  if (site.mode === "worktree") {
    yield* setAside(site)
    const keepStray = Effect.flatMap(Snapshot.take(site.repo), (now) => Strays.keep(site, now))
    if (attempt?.merges) return yield* Effect.andThen(keepStray, BaseMerge.deliver(branchOf(site), id, check))
    return yield* Merging.merge(branchOf(site), id, check, keepStray, rewrite)
  }
  const landed = yield* Refs.landedAs(site.repo, site.place.goalId, id, Refs.branchRef(site.place.goalId))
  if (landed !== undefined) return { result: "merged", commit: landed }
  return yield* new Refused({
    code: "merge_needs_worktree",
    problem: `The commit ${id} waits to be merged, which is done in a worktree.`,
    hint: "Run the goal the way it ran when that commit was made.",
  })
})

export const park = (site: Ledger.Site, work: string): Task<string | undefined> =>
  Effect.flatMap(settled(site), (ledger) => Parking.park(site, ledger, work))

export const reinstate = (site: Ledger.Site): Task<ReadonlyArray<string>> =>
  Effect.flatMap(load(site), (ledger) => Committing.reinstate(site, ledger))

/** What is uncommitted in the project folder now came about while loopx ran. What changes from now on is the owner's. */
export const leave = Effect.fnUntraced(function* (site: Ledger.Site): Steps<void> {
  if (site.mode !== "branch") return
  const ledger = yield* Ledger.load(site.home)
  if (ledger.turn?.ended === false) return
  const now = yield* Snapshot.status(site.repo)
  if (!isOnBranch(site, now)) return
  const [untracked, own] = [new Set(now.untracked), new Set(Trees.pathsOf(ledger.work?.edits ?? []))]
  const tolerated = [
    ...ledger.tolerated.filter((path) => untracked.has(path)),
    ...now.dirty.filter((path) => !own.has(path)),
  ]
  yield* Ledger.save(site.home, { ...ledger, tolerated, leftAt: Date.now() + 1 })
})

const heldRef = ({ place }: Ledger.Site, { work }: Attempt): string => Refs.privateRef(place.goalId, "held", work)

/** Takes a change out of the project folder while it waits for the owner's review. Gives a commit that shows it. */
export const hold = Effect.fnUntraced(function* (
  site: Ledger.Site,
  attempt: Attempt,
  message: string,
): Steps<string | undefined> {
  const { work } = yield* Ledger.load(site.home)
  if (work?.id !== attempt.work || work.edits.length === 0) return undefined
  const bundle = yield* Trees.bundle(site.repo, work.edits, message)
  yield* Refs.write(site.repo, { [heldRef(site, attempt)]: bundle })
  return yield* Effect.as(setAside(site), bundle)
})

/** Brings the edits back, and accepts them if `check` passes. Nothing where they were not held here. */
export const release = Effect.fnUntraced(function* (
  site: Ledger.Site,
  attempt: Attempt,
  check: Task<boolean>,
): Steps<Released | undefined> {
  const { repo, home } = site
  const held = yield* Refs.readOne(repo, heldRef(site, attempt))
  if (held === undefined) return undefined
  yield* start(site, attempt)
  const { work } = yield* Ledger.load(home)
  if (!work?.edits.length && !work?.accepted.length)
    return { result: "conflict", paths: (yield* Trees.diff(repo, held)).map(({ path }) => shown(repo, path)) }
  yield* finish(site, attempt, { globs: [], commands: [] })
  if (!(yield* check)) return yield* Effect.as(setAside(site), { result: "check_failed" } as const)
  return { result: "kept", commit: yield* commit(site, attempt, yield* Trees.messageOf(repo, held)) }
})
