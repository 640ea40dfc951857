/** The one way in which loopx changes files on disk. It replaces nothing of which it holds no copy. */
import { Effect } from "effect"
import * as Disk from "./Disk.ts"
import * as Forms from "./Forms.ts"
import type { Repo } from "./Git.ts"
import * as Kept from "./Kept.ts"
import * as Snapshot from "./Snapshot.ts"
import { type Steps, type Task, onDisk } from "./Task.ts"
import * as Trees from "./Trees.ts"
import * as WorkRecords from "./WorkRecords.ts"

/** Files that the edits would remove although no snapshot holds them: huge ones, and those where a folder or file goes. */
export const obstacles = (repo: Repo, edits: Trees.Edits): ReadonlyArray<string> => {
  const statOf = Disk.inspector(repo.top)
  const held = new Set(Trees.pathsOf(edits.filter((edit) => edit.before !== null)))
  const found = new Set<string>()
  for (const { path, before, after } of edits) {
    if (Trees.isSubmodule(before) || Trees.isSubmodule(after)) continue
    const stat = statOf(path)
    if (stat?.isDirectory()) {
      for (const file of after === null ? [] : Disk.filesAt(repo.top, path))
        if (!held.has(file.path)) found.add(file.path)
    } else if (stat !== undefined) {
      if (before === null) found.add(path)
    } else if (after !== null) {
      const above = Disk.foldersAbove(path).map((folder) => folder.slice(0, -1))
      for (const file of above) if (!held.has(file) && statOf(file)?.isDirectory() === false) found.add(file)
    }
  }
  return [...found]
}

/** Each edit's `before` has to be what a snapshot holds of the file now. Anything else in the way is moved out. */
export const make = Effect.fnUntraced(function* (
  keeper: Kept.Keeper,
  edits: Trees.Edits,
  forms: Forms.Forms = {},
): Steps<void> {
  const { repo, place } = keeper
  const inTheWay = obstacles(repo, edits)
  const folder = Kept.newFolder(Kept.folderOf(repo, place.goalId))
  yield* Kept.note(keeper, "replaced", inTheWay, folder)
  yield* onDisk(() => inTheWay.forEach((path) => Disk.move(repo.top, folder, path)))
  yield* Trees.checkOut(repo, edits, forms)
})

const done = ({ home }: WorkRecords.Site, ledger: WorkRecords.Ledger): Task<WorkRecords.Ledger> =>
  WorkRecords.save(home, { ...ledger, writing: undefined, writingFor: undefined })

/** Saves the ledger and makes the edits, so that whoever comes after a crash completes them. */
export const announced = Effect.fnUntraced(function* (
  site: WorkRecords.Site,
  ledger: WorkRecords.Ledger,
  { goalId, id }: Forms.Work,
  edits: Trees.Edits,
): Steps<WorkRecords.Ledger> {
  if (edits.length === 0) return yield* done(site, ledger)
  yield* WorkRecords.save(site.home, { ...ledger, writing: edits, writingFor: { goalId, id } })
  yield* make(site, edits, yield* Forms.recall(site.repo, { goalId, id }))
  return yield* done(site, ledger)
})

/** Makes the edits that the ledger announces, except to files that have changed since. */
export const complete = Effect.fnUntraced(function* (
  site: WorkRecords.Site,
  ledger: WorkRecords.Ledger,
): Steps<WorkRecords.Ledger> {
  const { repo } = site
  const { writing, writingFor } = ledger
  if (writing === undefined) return ledger
  const now = yield* Trees.entries(repo, (yield* Snapshot.take(repo, undefined, Trees.pathsOf(writing))).tree)
  const forms = writingFor ? yield* Forms.recall(repo, writingFor) : {}
  // Git removes a file before it writes it anew.
  const due = writing.filter(({ path, before }) => now(path) === before || now(path) === null)
  const written = writing.filter(({ path, after }) => now(path) === after)
  const fromNow = due.map((edit) => ({ ...edit, before: now(edit.path) }))
  yield* make(site, Trees.combined([], fromNow), forms)
  yield* Forms.apply(repo, written, forms)
  return yield* done(site, ledger)
})
