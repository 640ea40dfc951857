/** What someone did in a working tree between turns. No work answers for it, and moving HEAD would discard it. */
import { Effect } from "effect"
import * as Branch from "../branch/Branch.ts"
import * as Disk from "../git/Disk.ts"
import { git, terminated } from "../git/Git.ts"
import type { Steps } from "../git/Io.ts"
import * as Refs from "../git/Refs.ts"
import type * as Snapshot from "../git/Snapshot.ts"
import * as Trees from "../git/Trees.ts"
import * as Kept from "../recovery/Kept.ts"
import type * as Ledger from "../recovery/Ledger.ts"

/** Whether HEAD is a commit that was made by hand here and that nothing else holds. */
export const isStrayCommit = Effect.fnUntraced(function* ({ repo, place }: Kept.Keeper, head: string): Steps<boolean> {
  const lastMove = Disk.read(repo.gitDir, "logs/HEAD")?.trimEnd().split("\t").at(-1)
  if (lastMove !== undefined && /^(loopx|checkout):/.test(lastMove)) return false
  if ((yield* Refs.readOne(repo, Refs.privateRef(place.goalId, "commits", head))) !== undefined) return false
  const own = (["commits", "merged", "kept", "remote"] as const).map((kind) => Refs.privateRef(place.goalId, kind))
  const holders = ["refs/heads", "refs/remotes", "refs/tags", ...own]
  return (yield* git(repo, ["for-each-ref", "--count=1", "--contains", head, ...holders])) === ""
})

/** Keeps such a commit, before HEAD leaves it. */
export const keepCommits = Effect.fnUntraced(function* (
  site: Ledger.Site,
  { head, branch }: Snapshot.Status,
): Steps<void> {
  if (head === undefined || branch !== undefined || !(yield* isStrayCommit(site, head))) return
  const name = `the commits made ${site.mode === "worktree" ? "in the worktree" : "on a detached HEAD"}`
  yield* Kept.tell(site, Kept.noteOf("replaced", [name], yield* Kept.object(site, head)))
})

/** In a worktree, also changes to tracked files, and untracked files that stand where the goal's branch has its own. */
export const keep = Effect.fnUntraced(function* (site: Ledger.Site, now: Snapshot.Snapshot): Steps<void> {
  const { repo, place } = site
  const { head, untracked, tracked } = now
  yield* keepCommits(site, now)
  const tip = untracked.length > 0 ? yield* Refs.readOne(repo, Refs.branchRef(place.goalId)) : undefined
  const towardsTip = tip === undefined || tip === head ? [] : yield* Trees.diff(repo, now.tree, tip)
  const coming = Trees.pathsOf(towardsTip.filter(({ after }) => after !== null))
  const [files, folders] = [new Set(coming), new Set(coming.flatMap(Disk.foldersAbove))]
  const inTheWay = untracked.filter(
    (path) =>
      files.has(path) ||
      folders.has(`${path}/`) ||
      Disk.foldersAbove(path).some((above) => files.has(above.slice(0, -1))),
  )
  const changed = new Set([...now.dirty, ...tracked.hidden, ...inTheWay])
  if (changed.size === 0) return
  const all = yield* Trees.diff(repo, yield* Trees.treeOf(repo, head), now.tree)
  const stray = Trees.pathsOf(all.filter(({ path, after }) => changed.has(path) && after !== null))
  if (stray.length > 0) yield* Kept.note(site, "replaced", stray, yield* Kept.object(site, now.tree))
  for (const flag of tracked.hidden.length > 0 ? ["--no-skip-worktree", "--no-assume-unchanged"] : [])
    yield* git(repo, ["update-index", flag, "-z", "--stdin"], { stdin: terminated(tracked.hidden) })
})

/** Makes the commits that someone put on top of unfinished work part of its edits, to be checked and delivered with them. */
export const adopt = Effect.fnUntraced(function* (
  site: Ledger.Site,
  work: Ledger.Work,
  { from, to }: { readonly from: string; readonly to: string },
): Steps<Ledger.Work | undefined> {
  const { repo } = site
  if (!(yield* isStrayCommit(site, to)) || !(yield* Refs.contains(repo, to, from))) return undefined
  const committed = yield* Trees.diff(repo, from, to)
  yield* Kept.tell(site, Kept.noteOf("uncommitted", ["the worktree"], yield* Kept.object(site, to)))
  yield* Branch.putHeadBack(repo, { head: from })
  const shared = [...new Set([...(work.shared ?? []), ...Trees.pathsOf(committed)])]
  return { ...work, edits: Trees.combined(work.edits, committed), shared }
})
