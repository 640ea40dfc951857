/** The end of a turn: takes stock of what the agent did, and undoes what it was not allowed to do. */
import { join } from "node:path"
import { Effect } from "effect"
import * as Branch from "./Branch.ts"
import * as Copies from "./Copies.ts"
import { type Repo, attempt, decoded, git, raw, shown } from "./Git.ts"
import * as PackageScripts from "./PackageScripts.ts"
import { forbids, isTest, protects } from "./Protection.ts"
import * as Refs from "./Refs.ts"
import * as Snapshot from "./Snapshot.ts"
import { type Steps, type Task, changedAfter, modifiedAt } from "./Task.ts"
import * as Trees from "./Trees.ts"
import * as WorkRecords from "./WorkRecords.ts"
import type { Protection } from "./Workspace.ts"

/** An agent that switched to an older branch left earlier commits' files behind. This puts them back, if they fit. */
const catchUp = Effect.fnUntraced(function* (repo: Repo, now: Snapshot.Status, head: string): Steps<void> {
  const base = now.head && (yield* attempt(repo, ["merge-base", head, now.head])).stdout.trim()
  if (!base || base === head) return
  const { tree } = yield* Snapshot.take(repo, now)
  const target = yield* Trees.merged(repo, tree, yield* Trees.diff(repo, base, head))
  yield* Trees.checkOut(repo, yield* Trees.diff(repo, tree, target ?? tree))
})

/** Puts HEAD and the index back where the agent found them. Its commits and branch switches become plain edits. */
const foldBack = Effect.fnUntraced(function* (
  site: WorkRecords.Site,
  work: WorkRecords.Work,
  head: string | undefined,
): Steps<Snapshot.Snapshot> {
  const { repo, mode } = site
  const now = yield* Snapshot.status(repo)
  if (!WorkRecords.commits(site)) return yield* Snapshot.take(repo, now)
  const operation = yield* Branch.operationInProgress(repo)
  const branch = mode === "branch" ? Refs.branchName(work.goalId) : undefined
  if (now.head === head && now.branch === branch && !now.staged && !operation) return yield* Snapshot.take(repo, now)

  if (head !== undefined && now.branch !== branch) yield* catchUp(repo, now, head)
  const options = { locksSince: work.since }
  if (operation) yield* attempt(repo, [operation, "--quit"], options)
  const ref = branch === undefined ? "HEAD" : Refs.branchRef(work.goalId)
  yield* git(
    repo,
    ["update-ref", "--no-deref", "-m", "loopx: fold back", ...(head ? [ref, head] : ["-d", ref])],
    options,
  )
  if (branch !== undefined) yield* git(repo, ["symbolic-ref", "HEAD", ref], options)
  yield* git(repo, ["reset", "--quiet"], options)
  return yield* Snapshot.take(repo)
})

const textOf = (repo: Repo, object: string | undefined): Task<string | undefined> =>
  object === undefined
    ? Effect.succeed(undefined)
    : Effect.map(attempt(repo, ["cat-file", "blob", object]), ({ code, stdout }) =>
        code === 0 ? decoded(stdout) : undefined,
      )

/** The edits that undo whatever `edits` did to protected paths and scripts. */
const corrections = Effect.fnUntraced(function* (
  repo: Repo,
  start: string,
  edits: Trees.Edits,
  protection: Protection,
): Steps<Trees.Edits> {
  const { commands, globs, allowed = [] } = protection
  const [isForbidden, isSettled] = [forbids(protection), protects([...globs, ...allowed])]
  const undo = [...Trees.reversed(edits.filter((edit) => isForbidden(shown(repo, edit.path), edit.before !== null)))]
  const manifests = edits.filter(
    ({ path }) =>
      PackageScripts.isManifest(path) && !isSettled(shown(repo, path)) && !undo.some((edit) => edit.path === path),
  )
  for (const { path, before, after } of PackageScripts.runsScripts(commands) ? manifests : []) {
    const old = yield* textOf(repo, before?.slice(7))
    if (before === null || old === undefined) continue
    const run =
      shown(repo, path) === "package.json"
        ? commands
        : PackageScripts.commandsElsewhere(commands, yield* textOf(repo, `${start}:${repo.prefix}package.json`))
    const text = PackageScripts.repaired(run, old, yield* textOf(repo, after?.slice(7)))
    if (text === undefined) continue
    const blob = yield* git(repo, ["hash-object", "-w", "--stdin"], { stdin: raw(text) })
    undo.push({ path, before: after, after: text === old ? before : `${before.slice(0, 7)}${blob}` })
  }
  return undo
})

export const projectFolder = (repo: Repo): string => join(repo.top, repo.prefix.slice(0, -1))

/** Protected files that snapshots leave out. */
export const protectedUnseen = (
  repo: Repo,
  now: Snapshot.Status,
  globs: ReadonlyArray<string>,
): Task<ReadonlyArray<string>> =>
  Copies.protectedAmong(
    projectFolder(repo),
    now.unseen.map((path) => shown(repo, path).replace(/\/?$/, path.endsWith("/") ? "/" : "")),
    globs,
  )

const unseenViolations = Effect.fnUntraced(function* (
  { repo, home }: WorkRecords.Site,
  now: Snapshot.Status,
  edits: Trees.Edits,
): Steps<ReadonlyArray<Copies.Difference>> {
  const kept = yield* Copies.kept(home)
  if (kept === undefined) return []
  // A file that the agent had git ignore is not new: the snapshots know it.
  const known = new Set(edits.map((edit) => shown(repo, edit.path)))
  const present = (yield* protectedUnseen(repo, now, kept.globs)).filter((path) => !known.has(path))
  return yield* Copies.differences(projectFolder(repo), home, kept.paths, present)
})

/** Whether someone moved HEAD after a time. */
const headMovedAfter = (repo: Repo, time: number): Task<boolean> =>
  Effect.map(modifiedAt(join(repo.gitDir, "logs", "HEAD")), (movedAt) => (movedAt ?? 0) > time)

/**
 * Records the end of the ledger's turn. Without `protection` the turn is a dead one: the next attempt answers for its
 * edits, and what happened in the project folder after its death is the owner's doing.
 */
export const end = Effect.fnUntraced(function* (
  site: WorkRecords.Site,
  ledger: WorkRecords.Ledger & { readonly work: WorkRecords.Work; readonly turn: WorkRecords.Turn },
  protection?: Protection,
): Steps<WorkRecords.Ledger> {
  const { repo, home } = site
  const { work, turn } = ledger
  const diedAt = protection || site.mode === "worktree" ? undefined : yield* WorkRecords.agentUntil(home)
  const cameLater = (path: string): Task<boolean> =>
    diedAt === undefined ? Effect.succeed(false) : changedAfter(diedAt, path)
  const now = yield* (yield* headMovedAfter(repo, diedAt ?? Infinity))
    ? Snapshot.take(repo)
    : foldBack(site, work, turn.head)

  const all = yield* Trees.diff(repo, turn.tree, now.tree)
  // A file that only came into view, because an ignore rule went, is not the agent's: it may hold the owner's secrets.
  const wasUnseen = Snapshot.within(turn.unseen)
  const foreign = new Set(
    yield* Effect.filter(all, ({ path, before }) =>
      before === null && wasUnseen(path) ? Effect.succeed(true) : cameLater(join(repo.top, decoded(path))),
    ),
  )
  const made = all.filter((edit) => !foreign.has(edit))
  const undo = protection ? yield* corrections(repo, turn.tree, Trees.combined(work.edits, made), protection) : []
  const unseen = yield* Effect.filter(yield* unseenViolations(site, now, all), ({ path }) =>
    Effect.map(cameLater(join(projectFolder(repo), path)), (later) => !later),
  )
  const tree = yield* Trees.edited(repo, now.tree, undo)
  const start = yield* Trees.edited(repo, turn.tree, [...foreign])
  const byTurn = undo.length === 0 ? made : yield* Trees.diff(repo, start, tree)
  const edits = Trees.combined(work.edits, byTurn)
  const byWork =
    work.accepted.length + work.edits.length === 0
      ? byTurn
      : yield* Trees.diff(
          repo,
          yield* Trees.edited(repo, tree, Trees.reversed(Trees.combined(work.accepted, edits))),
          tree,
        )

  const ref = (...name: ReadonlyArray<string>): string => Refs.privateRef(work.goalId, "turns", turn.id, ...name)
  yield* Refs.write(repo, {
    [ref("start")]: start,
    [ref("end")]: tree,
    ...(undo.length > 0 && { [ref("rejected")]: now.tree }),
    ...(site.mode === "worktree" && { [ref("worktree", site.place.agentId)]: tree }),
  })
  const show = (some: Trees.Edits): ReadonlyArray<string> => some.map((edit) => shown(repo, edit.path))
  const outcome: WorkRecords.Outcome = {
    turn: Trees.sizeOf(byTurn),
    work: Trees.sizeOf(byWork),
    paths: show(byWork),
    violations: [...show(undo), ...unseen.map((difference) => difference.path)].sort(),
    editedTests: show(byWork.filter((edit) => edit.before !== null)).filter(isTest),
    fingerprint: tree,
  }
  for (const difference of unseen) yield* difference.restore
  yield* Copies.forget(home)
  return yield* WorkRecords.save(home, {
    ...ledger,
    work: { ...work, edits },
    turn: {
      ...turn,
      head: WorkRecords.commits(site) ? turn.head : now.head,
      unseen: [],
      ended: true,
      outcome: protection && outcome,
    },
    writing: undo.length > 0 ? undo : undefined,
  })
})
