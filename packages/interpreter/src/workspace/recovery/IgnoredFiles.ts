/** Files that no snapshot holds: which of them a turn wrote, and copies of the owner's in case it harms them. */
import type { Stats } from "node:fs"
import { join } from "node:path"
import { Effect, Iterable } from "effect"
import * as Disk from "../git/Disk.ts"
import { isRoutine } from "../git/FileKinds.ts"
import type { Repo } from "../git/Git.ts"
import { type Steps, onDisk } from "../git/Io.ts"
import { type Snapshot, within } from "../git/Snapshot.ts"
import type { LeftOut } from "../Workspace.ts"
import * as Kept from "./Kept.ts"
import * as Ledger from "./Ledger.ts"
import * as Submodules from "./Submodules.ts"

/** How many files of one folder are looked at, and how many are named before the folder stands for them. */
const mostSearched = 5_000
const mostNamed = 20

const isNotGit = (folder: string): boolean => !folder.endsWith("/.git/")

/** A new link to a file changes its `ctime` too. */
const writtenAt = (stat: Stats): number => (stat.nlink > 1 ? stat.mtimeMs : stat.ctimeMs)

/** What a snapshot leaves out, with the insides of submodules. */
export const pathsOf = ({ unseen, tracked }: Snapshot): ReadonlyArray<string> => [
  ...unseen,
  ...tracked.submodules.map((path) => `${path}/`),
]

/** Whether a path came into being during the turn. */
export const isNewIn = (repo: Repo, turn: Ledger.Turn): ((path: string) => boolean) => {
  const listed = new Set([...turn.unseen, ...(turn.uncommitted ?? [])])
  const wasUnseen = within(turn.unseen)
  return (path) => {
    // Not every file system knows when a file was made.
    const madeAt = Disk.statOf(repo.top, path)?.birthtimeMs
    return !listed.has(path) && (madeAt ? madeAt > (turn.at ?? Infinity) : !wasUnseen(path))
  }
}

export const reasonFor = ({ omitted, tracked }: Snapshot, path: string): LeftOut["reason"] => {
  const places = [...Disk.foldersAbove(path), path]
  if (places.some((place) => tracked.submodules.includes(place.slice(0, -1)))) return "nested"
  return places.map((place) => omitted.get(place)).find(Boolean) ?? "ignored"
}

/** What the turn wrote outside the snapshots, and what `earlier` attempts did that is still there. Paths are raw. */
export const written = (
  repo: Repo,
  turn: Ledger.Turn,
  now: Snapshot,
  earlier: ReadonlyArray<LeftOut>,
): ReadonlyArray<LeftOut> => {
  const isNew = isNewIn(repo, turn)
  const places = pathsOf(now)
  const found = places.flatMap((place) => {
    if (isNew(place)) return [place]
    const files = Iterable.take(Disk.filesAt(repo.top, place, isNotGit), mostSearched)
    const changed = [...files].filter(({ stat }) => writtenAt(stat) > (turn.at ?? Infinity))
    return changed.length > mostNamed ? [place] : changed.map(({ path }) => path)
  })
  const isUnseen = within(places)
  const standing = earlier.filter(({ path }) => isUnseen(path) && Disk.statOf(repo.top, path) !== undefined)
  const isKnown = within(standing.map(({ path }) => path))
  const fresh = found
    .filter((path) => !isKnown(path))
    .map((path) => {
      const reason = reasonFor(now, path)
      return { path, reason, created: isNew(path), routine: reason === "ignored" && isRoutine(path) }
    })
  return [...standing, ...fresh]
}

const mostBackedUp = 2_000
const mostPerFolder = 500
/** A larger file gets a second name in place of a copy. That outlasts its deletion, but not a write to it. */
const mostCopiedBytes = 1024 * 1024

const backupIn = (site: Ledger.Site): string => join(Ledger.backupOf(site), "unseen")

/** Copies what no snapshot holds of the owner's folder, apart from what a build or an install would bring back. */
export const backUp = Effect.fnUntraced(function* (site: Ledger.Site, now: Snapshot): Steps<void> {
  const inSubmodules = yield* Submodules.uncommitted(site.repo, now.tracked.submodules)
  yield* onDisk(() => {
    const { top } = site.repo
    const enters = (folder: string): boolean => isNotGit(folder) && !isRoutine(folder)
    const places = [...now.unseen.filter((path) => now.omitted.get(path) !== "dependencies"), ...inSubmodules]
    const filesFirst = places.toSorted((a, b) => Number(a.endsWith("/")) - Number(b.endsWith("/")))
    const files = Iterable.flatMap(filesFirst, (place) =>
      Iterable.take(Disk.filesAt(top, place, enters), mostPerFolder),
    )
    const worthwhile = Iterable.filter(files, ({ path }) => !isRoutine(path) && Disk.isReadable(top, path))
    for (const file of Iterable.take(worthwhile, mostBackedUp)) {
      if (file.stat.size > mostCopiedBytes) Disk.link(top, backupIn(site), file.path)
      else Disk.copy(top, backupIn(site), file)
    }
  })
})

/** Keeps and names the copies of files that the turn changed or deleted, unless they were the work's own. */
export const keepHarmed = Effect.fnUntraced(function* (site: Ledger.Site, work: Ledger.Work): Steps<void> {
  const { repo } = site
  const backup = backupIn(site)
  const created = (work.unseen ?? []).filter((each) => each.created).map(({ path }) => path)
  const isOwn = within([...created, ...work.edits.filter(({ before }) => before === null).map(({ path }) => path)])
  const harmed: Record<"changed" | "deleted", Array<string>> = { changed: [], deleted: [] }
  for (const { path, stat } of Disk.filesAt(backup, "")) {
    const now = Disk.statOf(repo.top, path)
    if (isOwn(path) || (now?.ino === stat.ino && now.dev === stat.dev)) continue
    const isSame = (): boolean => stat.size <= mostCopiedBytes && Disk.read(repo.top, path) === Disk.read(backup, path)
    if (now === undefined) harmed.deleted.push(path)
    else if (now.size !== stat.size || !isSame()) harmed.changed.push(path)
  }
  for (const kind of ["changed", "deleted"] as const) yield* Kept.move(site, kind, backup, harmed[kind])
})
