/** The steps of a turn in one working tree. Each begins by completing whatever a killed process left half done. */
import { join } from "node:path"
import { Effect } from "effect"
import { Refused } from "@loopx/core"
import { listed } from "../model/Words.ts"
import * as Branch from "./Branch.ts"
import * as Copies from "./Copies.ts"
import * as Delivery from "./Delivery.ts"
import * as Ending from "./Ending.ts"
import { type Repo, decoded, shown } from "./Git.ts"
import * as Parking from "./Parking.ts"
import * as Refs from "./Refs.ts"
import * as Snapshot from "./Snapshot.ts"
import { type Steps, type Task, changedAfter } from "./Task.ts"
import * as Trees from "./Trees.ts"
import * as Trials from "./Trials.ts"
import * as WorkRecords from "./WorkRecords.ts"
import type { Attempt, Merge, Protection } from "./Workspace.ts"
import * as Worktree from "./Worktree.ts"

const branchOf = ({ repo, place, mode }: WorkRecords.Site): Branch.Branch => ({
  repo,
  goalId: place.goalId,
  remote: mode === "worktree" ? place.remote : undefined,
  base: place.base,
})

const workAt = (site: WorkRecords.Site, ledger: WorkRecords.Ledger, id: string): WorkRecords.Work | undefined =>
  ledger.work?.id === id && ledger.work.goalId === site.place.goalId ? ledger.work : undefined

const load = (site: WorkRecords.Site): Task<WorkRecords.Ledger> =>
  Trials.recover(site).pipe(
    Effect.andThen(WorkRecords.load(site.home)),
    Effect.flatMap((ledger) => Parking.completeWrites(site, ledger)),
    Effect.flatMap((ledger) => Delivery.completeLanding(site, ledger)),
  )

/** The ledger with no turn open, and without the edits that the owner has committed since the last one. */
const settled = Effect.fnUntraced(function* (site: WorkRecords.Site): Steps<WorkRecords.Ledger> {
  if (yield* WorkRecords.isBusy(site.home)) {
    return yield* new Refused({
      code: "workspace_busy",
      problem: `Another loopx process is in the middle of a turn in ${site.repo.top}.`,
      hint: "Wait for it or stop it. To run agents side by side, give one `loopx run` several --agent-id flags.",
    })
  }
  let ledger = yield* load(site)
  if (ledger.work && ledger.turn?.ended === false) {
    ledger = yield* Ending.end(site, { ...ledger, work: ledger.work, turn: ledger.turn })
  }
  const { work, turn } = ledger
  if (work === undefined || turn === undefined || work.edits.length === 0) return ledger
  const now = yield* Snapshot.status(site.repo)
  if (now.head === turn.head) return ledger
  const uncommitted = new Set([...now.dirty, ...now.untracked])
  return { ...ledger, work: { ...work, edits: work.edits.filter((edit) => uncommitted.has(edit.path)) } }
})

const requireNoOperation = Effect.fnUntraced(function* (repo: Repo): Steps<void> {
  const operation = yield* Branch.operationInProgress(repo)
  if (operation === undefined) return
  return yield* new Refused({
    code: "git_operation_in_progress",
    problem: `A git ${operation} is in progress in ${repo.top}.`,
    hint: `Finish it or run \`git ${operation} --abort\`, or use --no-commit to work in place.`,
  })
})

/** Refuses uncommitted files that are the owner's. */
const requireClean = (repo: Repo, ledger: WorkRecords.Ledger, dirty: ReadonlyArray<string>): Task<void> => {
  const { tolerated, work, writing = [] } = ledger
  const known = new Set([...tolerated, ...Trees.pathsOf([...(work?.edits ?? []), ...writing])])
  const foreign = dirty.filter((path) => !known.has(path)).map((path) => shown(repo, path))
  return foreign.length === 0
    ? Effect.void
    : new Refused({
        code: "uncommitted_changes",
        problem: `There are uncommitted changes to ${listed(foreign)}.`,
        hint: "Commit or stash them, or use --no-commit to work in place without commits.",
      })
}

const isOnBranch = (site: WorkRecords.Site, now: Snapshot.Status): boolean =>
  now.branch === Refs.branchName(site.place.goalId)

/** Puts the project folder on the goal's branch, unless a turn or its edits are in it: those are for `start` to move. */
export const enter = Effect.fnUntraced(function* (site: WorkRecords.Site): Steps<void> {
  const { repo, home } = site
  const now = yield* Snapshot.status(repo)
  const ledger = yield* WorkRecords.load(home)
  const until = yield* WorkRecords.agentUntil(home)
  if (until !== undefined) {
    const later = yield* Effect.filter(now.dirty, (path) => changedAfter(until, join(repo.top, decoded(path))))
    return yield* requireClean(repo, ledger, later)
  }
  yield* requireNoOperation(repo)
  yield* requireClean(repo, ledger, now.dirty)
  const idle = !ledger.work?.edits.length && ledger.writing === undefined
  if (idle && !isOnBranch(site, now)) yield* Branch.switchTo(branchOf(site))
})

export const start = Effect.fnUntraced(function* (site: WorkRecords.Site, attempt: Attempt): Steps<string> {
  const { repo, mode, home } = site
  let ledger = yield* settled(site)
  if (mode === "branch") yield* requireNoOperation(repo)
  const work = workAt(site, ledger, attempt.work)
  // Work that has nothing to show begins anew, so that a worktree catches up with the branch.
  const resumed = work !== undefined && work.edits.length + work.accepted.length > 0
  if (!resumed) ledger = yield* Parking.clear(site, ledger, "aside")

  const tip = mode === "worktree" && !resumed ? yield* Branch.ensure(branchOf(site)) : undefined
  if (tip !== undefined) {
    // A merge that broke off may have left this work's new files untracked, where no commit would take them.
    const unmerged = yield* Refs.readOne(repo, Refs.privateRef(site.place.goalId, "done", attempt.work))
    yield* Worktree.moveTo(repo, tip, unmerged)
  }
  let now = mode === "branch" ? yield* Snapshot.status(repo) : undefined
  if (now !== undefined && !isOnBranch(site, now)) {
    yield* requireClean(repo, ledger, now.dirty)
    yield* Branch.switchTo(branchOf(site))
    now = undefined
  }
  ledger = { ...ledger, turn: undefined }
  ledger = yield* resumed ? WorkRecords.save(home, ledger) : Parking.bringBack(site, ledger, attempt.work, tip)
  return (yield* Snapshot.take(repo, ledger.work?.edits.length ? undefined : now)).tree
})

const notStarted = (attempt: Attempt): Refused =>
  new Refused({
    code: "turn_not_here",
    problem: `The turn ${attempt.turnId} is not the one under way in this folder.`,
    hint: "Settle a turn where it began, with the same options, before another one starts there.",
  })

export const handOver = Effect.fnUntraced(function* (
  site: WorkRecords.Site,
  attempt: Attempt,
  protection: Protection | undefined,
): Steps<void> {
  const { repo, home } = site
  const ledger = yield* load(site)
  const work = workAt(site, ledger, attempt.work)
  if (work === undefined) return yield* notStarted(attempt)
  if (ledger.turn?.id === attempt.turnId) return
  const now = yield* Snapshot.take(repo)
  yield* Delivery.requireOnBranch(site, now)
  yield* Refs.write(repo, { [Refs.privateRef(work.goalId, "turns", attempt.turnId, "start")]: now.tree })
  if (protection !== undefined) {
    const paths = yield* Ending.protectedUnseen(repo, now, protection.globs)
    yield* Copies.keep(Ending.projectFolder(repo), home, { globs: protection.globs, paths })
  }
  const own = new Set(Trees.pathsOf(work.edits))
  const earlier = new Set(ledger.tolerated)
  const uncommitted = [...now.dirty, ...now.untracked].filter((path) => !own.has(path))
  const dirty = new Set(WorkRecords.commits(site) ? now.dirty : [])
  yield* WorkRecords.save(home, {
    work,
    tolerated: uncommitted.filter((path) => dirty.has(path) || earlier.has(path)),
    turn: { id: attempt.turnId, pid: process.pid, head: now.head, tree: now.tree, unseen: now.unseen, ended: false },
  })
})

const noChange = { files: 0, insertions: 0, deletions: 0 }

export const finish = Effect.fnUntraced(function* (
  site: WorkRecords.Site,
  attempt: Attempt,
  protection: Protection,
): Steps<WorkRecords.Outcome> {
  let ledger = yield* load(site)
  // An agent that never took over changed nothing, and the work's earlier edits are still to be reported.
  if (ledger.turn === undefined) ledger = yield* Effect.andThen(handOver(site, attempt, undefined), load(site))
  const { work, turn } = ledger
  if (work === undefined || turn?.id !== attempt.turnId) return yield* notStarted(attempt)
  if (turn.outcome !== undefined) return turn.outcome
  const ended = yield* Parking.completeWrites(site, yield* Ending.end(site, { ...ledger, work, turn }, protection))
  return ended.turn?.outcome ?? { turn: noChange, work: noChange, paths: [], violations: [], editedTests: [] }
})

export const commit = Effect.fnUntraced(function* (
  site: WorkRecords.Site,
  attempt: Attempt,
  message: string,
): Steps<string | undefined> {
  const ledger = yield* load(site)
  const work = workAt(site, ledger, attempt.work)
  if (work !== undefined && ledger.turn?.ended !== false)
    return yield* Delivery.deliver(site, { ...ledger, work }, message)
  const done = work
    ? undefined
    : yield* Refs.readOne(site.repo, Refs.privateRef(site.place.goalId, "done", attempt.work))
  if (done === undefined) return yield* notStarted(attempt)
  return WorkRecords.commits(site) ? done : undefined
})

/** Takes unfinished edits out of the working tree. They come back with their work. */
export const setAside = (site: WorkRecords.Site): Task<unknown> =>
  Effect.flatMap(settled(site), (ledger) => Parking.clear(site, ledger, "aside"))

export const merge = Effect.fnUntraced(function* (
  site: WorkRecords.Site,
  id: string,
  check: Task<boolean>,
): Steps<Merge> {
  if (site.mode === "worktree") {
    yield* setAside(site)
    return yield* Worktree.merge(branchOf(site), id, check)
  }
  const landed = yield* Refs.landedAs(site.repo, site.place.goalId, id, Refs.branchRef(site.place.goalId))
  if (landed !== undefined) return { result: "merged", commit: landed }
  return yield* new Refused({
    code: "merge_needs_worktree",
    problem: `The commit ${id} waits to be merged, which is done in a worktree.`,
    hint: "Run the goal the way it ran when that commit was made.",
  })
})

export const park = (site: WorkRecords.Site, work: string): Task<string | undefined> =>
  Effect.flatMap(settled(site), (ledger) => Parking.park(site, ledger, work))
