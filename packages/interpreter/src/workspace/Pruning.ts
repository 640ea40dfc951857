/** Removing what a goal no longer needs: its worktrees and its private refs. */
import { rmdir } from "node:fs/promises"
import { dirname } from "node:path"
import { Effect } from "effect"
import type { Removed } from "./Branches.ts"
import type { Repo } from "./Git.ts"
import * as GitCheckout from "./GitCheckout.ts"
import * as Refs from "./Refs.ts"
import * as Repository from "./Repository.ts"
import * as Snapshot from "./Snapshot.ts"
import { type Steps, type Task, remove } from "./Task.ts"
import * as Trees from "./Trees.ts"
import * as WorkRecords from "./WorkRecords.ts"
import * as WorktreeFolders from "./WorktreeFolders.ts"

const removeIfEmpty = (folder: string): Task<void> => Effect.ignore(Effect.tryPromise(() => rmdir(folder)))

/** Unfinished edits come back with their todo. Gives the ref of whatever else no commit holds. */
const keepContents = Effect.fnUntraced(function* (site: WorkRecords.Site): Steps<string | undefined> {
  const { repo, place } = site
  yield* GitCheckout.setAside(site)
  const now = yield* Snapshot.take(repo)
  if (now.dirty.length + now.untracked.length === 0) return undefined
  const message = `Uncommitted files in the worktree of ${place.agentId}`
  const commit = yield* Trees.commit(repo, { tree: now.tree, parent: now.head, message }, false)
  const ref = Refs.privateRef(place.goalId, "leftovers", now.tree.slice(0, 12))
  return yield* Effect.as(Refs.write(repo, { [ref]: commit }), ref)
})

export const removeWorktrees = Effect.fnUntraced(function* (
  repo: Repo,
  goalId: string,
  { dryRun = false, keep = true, only }: { dryRun?: boolean; keep?: boolean; only?: string } = {},
): Steps<Removed> {
  const [worktrees, kept]: [Array<string>, Array<string>] = [[], []]
  for (const agentId of only === undefined ? yield* WorktreeFolders.agentsOf(repo, goalId) : [only]) {
    const place = { goalId, agentId, mode: "worktree" } as const
    const home = WorktreeFolders.homeOf(repo, place)
    const worktree = yield* WorktreeFolders.find(repo, place)
    if (worktree) worktrees.push(worktree.top)
    if (dryRun) continue
    const ref = worktree && keep ? yield* keepContents({ repo: worktree, place, mode: "worktree", home }) : undefined
    if (ref !== undefined) kept.push(ref)
    if (worktree) {
      // `git worktree prune` would also forget a worktree of the owner's on a disk that is not mounted.
      yield* remove(worktree.top)
      yield* Repository.exclusively(repo, remove(worktree.gitDir))
      yield* Effect.forEach([dirname(worktree.top), dirname(dirname(worktree.top))], removeIfEmpty)
    }
    yield* Effect.andThen(remove(home), removeIfEmpty(dirname(home)))
  }
  return { worktrees, kept }
})
