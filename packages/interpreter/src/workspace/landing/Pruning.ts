/** Removing what a goal no longer needs: its worktrees and its private refs. */
import { rmdir } from "node:fs/promises"
import { dirname, join } from "node:path"
import { Effect } from "effect"
import type { RefScope, Removed, RemovedRefs } from "../Branches.ts"
import * as GitCheckout from "../checkout/GitCheckout.ts"
import type { Repo } from "../git/Git.ts"
import { type Steps, type Task, exists, remove } from "../git/Io.ts"
import * as Refs from "../git/Refs.ts"
import * as Repository from "../git/Repository.ts"
import * as Kept from "../recovery/Kept.ts"
import * as Worktrees from "../worktree/Worktrees.ts"

const removeIfEmpty = (folder: string): Task<void> => Effect.ignore(Effect.tryPromise(() => rmdir(folder)))

export const removeWorktrees = Effect.fnUntraced(function* (
  repo: Repo,
  goalId: string,
  { dryRun = false, keep = true, only }: { dryRun?: boolean; keep?: boolean; only?: string } = {},
): Steps<Removed> {
  const [worktrees, kept]: [Array<string>, Array<string>] = [[], []]
  for (const agentId of only === undefined ? yield* Worktrees.agentsOf(repo, goalId) : [only]) {
    const place = { goalId, agentId, mode: "worktree" } as const
    const home = Worktrees.homeOf(repo, place)
    const worktree = yield* Worktrees.find(repo, place)
    if (worktree) worktrees.push(worktree.top)
    if (dryRun) continue
    if (worktree && keep) {
      // Unfinished edits come back with their todo.
      yield* GitCheckout.setAside({ repo: worktree, place, mode: "worktree", home })
      kept.push(...(yield* Worktrees.keepUncommitted(repo, { repo: worktree, place })))
    }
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

/** These say what happened. Other kinds hold edits or files that are nowhere else. */
const recordKinds = ["turns", "done", "commits", "merged", "remote"]

export const removeRefs = Effect.fnUntraced(function* (
  repo: Repo,
  goalId: string,
  scope: RefScope,
  dryRun: boolean,
): Steps<RemovedRefs> {
  const refs = [...(yield* Refs.read(repo, dirname(Refs.privateRef(goalId, "turns")))).keys()]
  const partsOf = (ref: string): ReadonlyArray<string> => ref.split("/").slice(3)
  const isRecord = (ref: string): boolean => recordKinds.includes(partsOf(ref)[0] ?? "")
  const turns = new Set(typeof scope === "string" ? [] : scope.map((id) => `turns/${Refs.segment(id)}`))
  const due = refs.filter(
    (ref) => scope === "all" || (scope === "records" ? isRecord(ref) : turns.has(partsOf(ref).slice(0, 2).join("/"))),
  )
  if (!dryRun && due.length > 0) yield* Refs.write(repo, Object.fromEntries(due.map((ref) => [ref, undefined])))
  const folder = Kept.folderOf(repo, goalId)
  if (scope === "all") return yield* Effect.as(dryRun ? Effect.void : remove(folder), { removed: due.length, kept: [] })
  const copies = (yield* exists(join(folder, "kept"))) ? [join(folder, "kept")] : []
  return { removed: due.length, kept: [...refs.filter((ref) => !isRecord(ref)), ...copies] }
})
