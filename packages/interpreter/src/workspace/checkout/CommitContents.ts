/** What a work's commit holds and what it leaves out. This is settled before the checks run, and nothing later adds to it. */
import { Effect } from "effect"
import type { FileNote } from "../../model/FileNote.ts"
import type { DiffSize } from "../../model/Turn.ts"
import * as FileKinds from "../git/FileKinds.ts"
import { type Repo, shown, shownPlace } from "../git/Git.ts"
import type { Steps } from "../git/Io.ts"
import * as Snapshot from "../git/Snapshot.ts"
import * as Trees from "../git/Trees.ts"
import * as IgnoredFiles from "../recovery/IgnoredFiles.ts"
import * as Kept from "../recovery/Kept.ts"
import type * as Ledger from "../recovery/Ledger.ts"
import type { LeftOut } from "../Workspace.ts"

export interface Contents {
  readonly trees: { readonly before: string; readonly after: string }
  readonly committed: DiffSize
  readonly leftOut: ReadonlyArray<LeftOut>
  /** Their `where` is the commit, once there is one. */
  readonly notes: ReadonlyArray<FileNote>
}

export const of = Effect.fnUntraced(function* (repo: Repo, work: Ledger.Work, now: Snapshot.Snapshot): Steps<Contents> {
  const head = yield* Trees.treeOf(repo, now.head)
  const uncommitted = yield* Trees.diff(repo, head, now.tree)
  const found = new Map(work.edits.map(({ path, before }) => [path, before]))
  const touched = uncommitted.filter(({ path }) => found.has(path))
  const [hidden, isUnseen] = [new Set(work.hidden), Snapshot.within(now.unseen)]
  // A file that the project has committed stays committed when it moves.
  const moved = new Set(touched.map((edit) => edit.before))
  const added = touched.filter(({ before, after }) => before === null && !moved.has(after))
  const suspects = Trees.pathsOf(added).filter((path) => FileKinds.isSecret(repo, path))
  const secrets = new Set(yield* FileKinds.unlessWanted(repo, suspects))

  const reasonOf = ({ path, before }: Trees.Edit): LeftOut["reason"] | undefined => {
    if (hidden.has(path)) return "local"
    if (before !== null) return undefined
    if (isUnseen(path)) return IgnoredFiles.reasonFor(now, path)
    // A check or the set-up often makes the lockfile that the agent then has to change.
    if (found.get(path) !== null && !FileKinds.isLockfile(path)) return "local"
    return secrets.has(path) ? "secret" : undefined
  }
  const own = touched.filter((edit) => reasonOf(edit) === undefined)
  const isListed = Snapshot.within((work.unseen ?? []).map(({ path }) => path))
  const held = touched.flatMap((edit): ReadonlyArray<LeftOut> => {
    const [{ path }, reason] = [edit, reasonOf(edit)]
    if (reason === undefined || isListed(path)) return []
    const routine = (reason === "ignored" || reason === "local") && FileKinds.isRoutine(path)
    return [{ path, reason, created: found.get(path) === null, routine }]
  })

  const after = own.length === uncommitted.length ? now.tree : yield* Trees.edited(repo, head, own)
  const before = work.commit ? yield* Trees.edited(repo, head, Trees.reversed(work.accepted)) : head
  const shared = new Set(work.shared)
  const show = (edits: Trees.Edits): ReadonlyArray<string> => edits.map(({ path }) => shown(repo, path))
  const swept = own.filter(({ path, before }) => shared.has(path) || (before !== null && found.get(path) !== before))
  return {
    trees: { before, after },
    committed: yield* Trees.measure(
      repo,
      before,
      after,
      before === head ? own : yield* Trees.diff(repo, before, after),
    ),
    leftOut: [...held, ...(work.unseen ?? [])].map((each) => ({ ...each, path: shownPlace(repo, each.path) })),
    notes: [
      ...Kept.noteOf("added", show(own.filter((edit) => edit.before === null)), ""),
      ...Kept.noteOf("swept", show(swept), ""),
    ],
  }
})
