/** The one way in which loopx changes files on disk. It replaces nothing of which it holds no copy. */
import { Effect } from "effect"
import * as Disk from "../git/Disk.ts"
import { type Repo, git } from "../git/Git.ts"
import { type Steps, type Task } from "../git/Io.ts"
import * as Snapshot from "../git/Snapshot.ts"
import * as Trees from "../git/Trees.ts"
import * as Kept from "./Kept.ts"
import * as Ledger from "./Ledger.ts"
import * as Metadata from "./Metadata.ts"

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

/** Makes the edits on disk, whatever those files hold now. `make` is for a folder that may be the owner's. */
export const checkOut = Effect.fnUntraced(function* (
  repo: Repo,
  edits: Trees.Edits,
  metadata: Metadata.ByFile = {},
): Steps<void> {
  if (edits.length === 0) return
  const replaced = Metadata.measure(repo, Trees.pathsOf(edits))
  const target = yield* Trees.edited(repo, undefined, edits)
  yield* Trees.withIndex(repo, undefined, (index) =>
    Effect.andThen(
      Trees.stage(repo, index, Trees.reversed(edits)),
      git(repo, ["read-tree", "--reset", "-u", "--no-sparse-checkout", target], { index }),
    ),
  )
  yield* Metadata.apply(repo, edits, metadata, replaced)
})

/** Makes an edit within a file's lines, such as a tick. Their ends stay, whatever git would convert them to. */
export const amend = Effect.fnUntraced(function* (repo: Repo, edit: Trees.Edit): Steps<void> {
  const before = Disk.read(repo.top, edit.path) ?? ""
  yield* checkOut(repo, [edit])
  yield* Metadata.copyLineEnds(repo, edit.path, before)
})

/** Each edit's `before` has to be what a snapshot holds of the file now. Anything else in the way is moved out. */
export const make = (keeper: Kept.Keeper, edits: Trees.Edits, metadata?: Metadata.ByFile): Task<void> =>
  Effect.suspend(() => Kept.move(keeper, "replaced", keeper.repo.top, obstacles(keeper.repo, edits))).pipe(
    Effect.andThen(checkOut(keeper.repo, edits, metadata)),
  )

const done = ({ home }: Ledger.Site, ledger: Ledger.Ledger): Task<Ledger.Ledger> =>
  Ledger.save(home, { ...ledger, writing: undefined, writingFor: undefined })

/** Saves the ledger and makes the edits, so that whoever comes after a crash completes them. */
export const announced = Effect.fnUntraced(function* (
  site: Ledger.Site,
  ledger: Ledger.Ledger,
  { goalId, id }: Metadata.Work,
  edits: Trees.Edits,
): Steps<Ledger.Ledger> {
  if (edits.length === 0) return yield* done(site, ledger)
  yield* Ledger.save(site.home, { ...ledger, writing: edits, writingFor: { goalId, id } })
  yield* make(site, edits, yield* Metadata.recall(site.repo, { goalId, id }))
  return yield* done(site, ledger)
})

/** Makes the edits that the ledger announces, except to files that have changed since. */
export const complete = Effect.fnUntraced(function* (site: Ledger.Site, ledger: Ledger.Ledger): Steps<Ledger.Ledger> {
  const { repo } = site
  const { writing, writingFor } = ledger
  if (writing === undefined) return ledger
  const now = yield* Trees.entries(repo, (yield* Snapshot.take(repo, undefined, Trees.pathsOf(writing))).tree)
  const metadata = writingFor ? yield* Metadata.recall(repo, writingFor) : {}
  // Git removes a file before it writes it anew.
  const due = writing.filter(({ path, before }) => now(path) === before || now(path) === null)
  const written = writing.filter(({ path, after }) => now(path) === after)
  const fromNow = due.map((edit) => ({ ...edit, before: now(edit.path) }))
  yield* make(site, Trees.combined([], fromNow), metadata)
  yield* Metadata.apply(repo, written, metadata)
  return yield* done(site, ledger)
})
