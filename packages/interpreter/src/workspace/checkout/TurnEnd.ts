/** The end of a turn: takes stock of what the agent did, and undoes what it was not allowed to do. */
import { join } from "node:path"
import { Effect } from "effect"
import { isTest } from "../../model/change/Roles.ts"
import { digest } from "../../model/Digest.ts"
import * as MovedBranches from "../branch/MovedBranches.ts"
import * as Disk from "../git/Disk.ts"
import { isRoutine } from "../git/FileKinds.ts"
import { type Repo, ask, decoded, shown } from "../git/Git.ts"
import { type Steps, type Task, changedAfter, discard, modifiedAt, readJson } from "../git/Io.ts"
import * as Locks from "../git/Locks.ts"
import * as Refs from "../git/Refs.ts"
import * as Snapshot from "../git/Snapshot.ts"
import * as Trees from "../git/Trees.ts"
import * as Copies from "../protection/Copies.ts"
import * as Restoring from "../protection/Restoring.ts"
import * as IgnoredFiles from "../recovery/IgnoredFiles.ts"
import * as Kept from "../recovery/Kept.ts"
import * as Ledger from "../recovery/Ledger.ts"
import * as Metadata from "../recovery/Metadata.ts"
import type { Protection } from "../Workspace.ts"
import { uncommit } from "./AgentCommits.ts"
import * as CommitContents from "./CommitContents.ts"

type Open = Ledger.Ledger & { readonly work: Ledger.Work; readonly turn: Ledger.Turn }

/** Holds the metadata of the files as the agent found them. */
export const metadataFile = (site: Ledger.Site): string => join(Ledger.backupOf(site), "metadata.json")

/** Changes whenever one of the files is written. */
export const stampOf = (repo: Repo, edits: Trees.Edits): string =>
  digest(edits.map(({ path }) => Disk.statOf(repo.top, path)).map((stat) => [stat?.ctimeMs, stat?.size]))

/** Whether someone moved HEAD after a time. */
const headMovedAfter = Effect.fnUntraced(function* (repo: Repo, time: number): Steps<boolean> {
  if (!Refs.areInTable(repo)) return ((yield* modifiedAt(join(repo.gitDir, "logs", "HEAD"))) ?? 0) > time
  const last = yield* ask(repo, "log", "--walk-reflogs", "-1", "--date=unix", "--format=%gd", "HEAD", "--")
  return Number(last?.match(/@\{(\d+)\}/)?.[1]) * 1000 > time
})

/** A file that only came into view, because an ignore rule went, is not the agent's: it may hold the owner's secrets. */
const isUncovered = (repo: Repo, { work, turn }: Open): ((edit: Trees.Edit) => boolean) => {
  const [wasUnseen, isNew] = [Snapshot.within(turn.unseen), IgnoredFiles.isNewIn(repo, turn)]
  const wasWritten = Snapshot.within((work.unseen ?? []).filter(({ created }) => created).map(({ path }) => path))
  return ({ path, before }) => before === null && wasUnseen(path) && !wasWritten(path) && !isNew(path)
}

/** Names the files whose content the turn replaced although no commit had it. What it only added to is still there. */
const noteOverwritten = Effect.fnUntraced(function* (
  site: Ledger.Site,
  { work, turn }: Open,
  made: ReadonlyArray<Trees.CountedEdit>,
  where: Task<string>,
): Steps<void> {
  const uncommitted = new Set(turn.uncommitted)
  // Every build overwrites its output. A file that is gone from such a place, as from `tmp`, may have been the owner's.
  const isRebuilt = ({ path, after }: Trees.Edit): boolean => after !== null && isRoutine(path)
  const lost = made.filter(
    (edit) =>
      edit.before !== null &&
      uncommitted.has(edit.path) &&
      (edit.deletions > 0 || edit.insertions === 0) &&
      !isRebuilt(edit),
  )
  // The owner may have had a hand in an earlier attempt's edits, so those are named too.
  const isReworked = Snapshot.within(Trees.pathsOf(work.edits))
  const others = lost.filter(({ path }) => !isReworked(path))
  const isOutOfView = Snapshot.isOutOfView(site.repo)
  const isGone = ({ path, after }: Trees.Edit): boolean => after === null && !isOutOfView(path)
  // Outside git no file is committed, and changing them is what the agent is there for.
  const changed = site.mode === "plain" ? [] : others.filter((edit) => !isGone(edit))
  const reworked = site.mode === "plain" ? [] : Trees.pathsOf(lost).filter(isReworked)
  const deleted = others.filter(isGone)
  if (changed.length + reworked.length + deleted.length === 0) return
  const ref = yield* where
  yield* Kept.note(site, "changed", Trees.pathsOf(changed), ref)
  yield* Kept.note(site, "deleted", Trees.pathsOf(deleted), ref)
  yield* Kept.note(site, "reworked", reworked, ref)
})

/** The work's edits with each file as `tree` has it, since the owner may have edited or rolled back between attempts. */
const refreshed = Effect.fnUntraced(function* (repo: Repo, recorded: Trees.Edits, tree: string): Steps<Trees.Edits> {
  const paths = new Set(Trees.pathsOf(recorded))
  const edits = yield* Trees.diff(repo, yield* Trees.edited(repo, tree, Trees.reversed(recorded)), tree)
  return Trees.combined(
    [],
    edits.filter(({ path }) => paths.has(path)),
  )
})

/** The files of the work that were not as its last attempt left them, when the turn began or when it ended. */
const sharedOf = (work: Ledger.Work, byTurn: Trees.Edits, edits: Trees.Edits): ReadonlyArray<string> => {
  const found = new Map([
    ...edits.map(({ path, after }) => [path, after] as const),
    ...byTurn.map(({ path, before }) => [path, before] as const),
  ])
  const others = work.edits.filter(({ path, after }) => found.has(path) && found.get(path) !== after)
  return [...new Set([...(work.shared ?? []), ...Trees.pathsOf(others)])]
}

/**
 * Records the end of the ledger's turn. Without `protection` the turn is a dead one: the next attempt answers for its
 * edits, and what happened in the project folder after its death is the owner's doing.
 */
export const end = Effect.fnUntraced(function* (
  site: Ledger.Site,
  ledger: Open,
  protection?: Protection,
): Steps<Ledger.Ledger> {
  const { repo, home, mode } = site
  const { work, turn } = ledger
  const commits = Ledger.commits(site)
  const diedAt = protection || mode === "worktree" ? undefined : yield* Ledger.agentUntil(home)
  const cameLater = (file: string): Task<boolean> =>
    diedAt === undefined ? Effect.succeed(false) : changedAfter(diedAt, file, work.since)
  if (commits) yield* Locks.clear(repo, { since: work.since, until: diedAt })
  const follow = [...(turn.uncommitted ?? []), ...Trees.pathsOf(work.edits)]
  // HEAD is the owner's once they have moved it, and the agent's commits still have to come off the branches.
  const abandoned = diedAt !== undefined && (yield* headMovedAfter(repo, diedAt))
  if (abandoned) yield* MovedBranches.restore(site, turn.branches ?? {}, { goalId: work.goalId, abandoned })
  const now = yield* abandoned ? Snapshot.take(repo, undefined, follow) : uncommit(site, work, turn, follow)

  const all = yield* Trees.diff(repo, turn.tree, now.tree)
  const uncovered = isUncovered(repo, ledger)
  const foreign = new Set(
    yield* Effect.filter(all, (edit) =>
      uncovered(edit) ? Effect.succeed(true) : cameLater(join(repo.top, decoded(edit.path))),
    ),
  )
  const made = all.filter((edit) => !foreign.has(edit))
  const undo = protection ? yield* Restoring.undoing(repo, turn.tree, Trees.combined(work.edits, made), protection) : []
  const undone = new Set(Trees.pathsOf(undo))
  const allowed = made.filter(({ path }) => !undone.has(path))
  const isOutOfView = Snapshot.isOutOfView(repo)
  const hasLeftView = ({ path, after }: Trees.Edit): boolean => after === null && isOutOfView(path)
  const outgrown = allowed.filter(hasLeftView)
  const tree = yield* Trees.edited(repo, now.tree, undo)
  const start = yield* Trees.edited(repo, turn.tree, [...foreign, ...outgrown])
  const byTurn = yield* Trees.diff(repo, start, tree)
  const recorded = Trees.combined(work.edits, byTurn)
  const current = protection && work.edits.length > 0 ? yield* refreshed(repo, recorded, tree) : recorded
  const edits = current.filter((edit) => undone.has(edit.path) || !hasLeftView(edit))

  const ref = (...name: ReadonlyArray<string>): string => Refs.privateRef(work.goalId, "turns", turn.id, ...name)
  yield* Refs.write(repo, {
    [ref("start")]: start,
    [ref("end")]: tree,
    ...(mode === "worktree" && { [ref("worktree", site.place.agentId)]: tree }),
  })
  if (undo.length > 0)
    yield* Kept.note(site, "restored", [...undone], yield* Kept.ofTurn(site, [turn.id, "rejected"], now.tree))
  if (mode !== "worktree") yield* noteOverwritten(site, ledger, allowed, Kept.object(site, turn.tree))
  const found = made.some(({ before }) => before !== null)
    ? yield* readJson(metadataFile(site), Metadata.ByFile)
    : undefined
  yield* Metadata.remember(repo, work, made, Metadata.ofVersions(found ?? {}, made, "before"))
  const restored = yield* Restoring.restoreUnseen(site, now, follow, cameLater, protection?.allowed)
  yield* IgnoredFiles.keepHarmed(site, work)

  const wasRestored = new Set(restored)
  const unseen = commits ? IgnoredFiles.written(repo, turn, now, work.unseen ?? []) : []
  const next: Ledger.Work = {
    ...work,
    edits,
    unseen: unseen.filter(({ path }) => !wasRestored.has(shown(repo, path)) && !undone.has(path)),
    hidden: [...new Set([...(work.hidden ?? []), ...(turn.hidden ?? [])])],
    shared: sharedOf(work, byTurn, edits),
  }
  const without =
    work.accepted.length + work.edits.length === 0
      ? start
      : yield* Trees.edited(repo, tree, Trees.reversed(Trees.combined(work.accepted, edits)))
  const byWork = yield* Trees.diff(repo, without, tree)
  const contents = protection && commits ? yield* CommitContents.of(repo, next, { ...now, tree }) : undefined
  const show = (some: Trees.Edits): ReadonlyArray<string> => some.map((edit) => shown(repo, edit.path))
  const size = yield* Trees.measure(repo, start, tree, byTurn)
  const outcome: Ledger.Outcome = {
    turn: size,
    work: without === start ? size : yield* Trees.measure(repo, without, tree, byWork),
    paths: show(byWork),
    violations: [...show(undo), ...restored].sort(),
    editedTests: show(byWork.filter((edit) => edit.before !== null)).filter(isTest),
    ...(contents && { leftOut: contents.leftOut, committed: contents.committed }),
    trees: contents?.trees ?? { before: without, after: tree },
    fingerprint: tree,
  }
  const ended = yield* Ledger.save(home, {
    ...ledger,
    work: next,
    turn: {
      id: turn.id,
      pid: turn.pid,
      head: commits ? turn.head : now.head,
      tree: turn.tree,
      unseen: [],
      ended: true,
      outcome: protection && outcome,
      ifCommitted: contents?.notes,
      stamp: contents && stampOf(repo, edits),
    },
    writing: undo.length > 0 ? undo : undefined,
    writingFor: { goalId: work.goalId, id: work.id },
  })
  yield* Copies.forget(home)
  return yield* Effect.as(discard(Ledger.backupOf(site)), ended)
})
