/** Puts HEAD, the index and the branches back where the agent found them. What it did with git becomes plain edits. */
import { Effect } from "effect"
import * as Branch from "../branch/Branch.ts"
import * as MovedBranches from "../branch/MovedBranches.ts"
import { type Repo, attempt, git } from "../git/Git.ts"
import type { Steps } from "../git/Io.ts"
import * as Refs from "../git/Refs.ts"
import * as Snapshot from "../git/Snapshot.ts"
import * as Trees from "../git/Trees.ts"
import * as Kept from "../recovery/Kept.ts"
import * as Ledger from "../recovery/Ledger.ts"
import * as Writes from "../recovery/Writes.ts"

/** The commit on which the agent's own commits and edits stand: the newest one below HEAD that was there before. */
const footingOf = Effect.fnUntraced(function* (
  { repo, mode }: Ledger.Site,
  { goalId }: Ledger.Work,
  turn: Ledger.Turn,
  head: string,
): Steps<string | undefined> {
  const others = Object.entries(yield* MovedBranches.tips(repo)).filter(
    ([ref]) => turn.branches?.[ref] !== undefined && (mode !== "branch" || ref !== Refs.branchRef(goalId)),
  )
  const stdin = [head, `^${turn.head}`, ...others.map(([, tip]) => `^${tip}`), ""].join("\n")
  const age = `--max-age=${Math.max(Math.floor((turn.at ?? 0) / 1000) - 1, 0)}`
  const own = yield* git(repo, ["rev-list", "--first-parent", "--parents", age, "--stdin"], { stdin })
  return own === "" ? head : own.split("\n").at(-1)?.split(" ")[1]
})

/** Whether each file of `tree` differs less from its version in `near` than from that in `far`. */
const closerTo = Effect.fnUntraced(function* (repo: Repo, tree: string, near: string, far: string) {
  const distances = (from: string) =>
    Effect.map(
      Trees.diff(repo, from, tree),
      (edits) => new Map(edits.map((edit) => [edit.path, edit.insertions + edit.deletions])),
    )
  const [toNear, toFar] = [yield* distances(near), yield* distances(far)]
  return (path: string): boolean => (toNear.get(path) ?? 0) < (toFar.get(path) ?? 0)
})

/** Merges what is `missing` into a tree file by file. Where a file conflicts, it takes `head`'s, and says so. */
const mergedOrReplaced = Effect.fnUntraced(function* (
  repo: Repo,
  tree: string,
  missing: Trees.Edits,
  { head, footing }: { readonly head: string; readonly footing: string },
): Steps<{ readonly target: string; readonly replaced: Trees.Edits }> {
  const whole = yield* Trees.merged(repo, tree, missing)
  if (whole !== undefined) return { target: whole, replaced: [] }
  const now = yield* Trees.entries(repo, tree)
  // After a soft reset or an amendment, a file has the delivered work still, beneath the new edits.
  const hasIt = yield* closerTo(repo, tree, head, footing)
  const replaced: Array<Trees.Edit> = []
  const untouched = missing.filter(({ path, before }) => now(path) === before)
  let target = yield* Trees.edited(repo, tree, untouched)
  for (const edit of missing.filter(({ path, before, after }) => now(path) !== before && now(path) !== after)) {
    const merged: string | undefined = yield* Trees.merged(repo, target, [edit])
    if (merged === undefined && !hasIt(edit.path)) replaced.push({ ...edit, before: now(edit.path) })
    target = merged ?? target
  }
  return { target: yield* Trees.edited(repo, target, replaced), replaced }
})

/**
 * A switch or a reset to another commit takes delivered work out of the files, and may bring another branch's in. This
 * moves the agent's edits from `footing` onto `head`. Where they do not fit, the delivered work stands.
 */
const catchUp = Effect.fnUntraced(function* (
  site: Ledger.Site,
  { tree }: Snapshot.Snapshot,
  footing: string,
  head: string,
): Steps<void> {
  const { repo } = site
  const missing = yield* Trees.diff(repo, footing, head)
  const { target, replaced } = yield* mergedOrReplaced(repo, tree, missing, { head, footing })
  const writes = yield* Trees.diff(repo, tree, target)
  const lost = [...Trees.pathsOf(replaced), ...Trees.beyond(missing, writes)]
  if (lost.length > 0) yield* Kept.note(site, "replaced", lost, yield* Kept.object(site, tree))
  yield* Writes.make(site, writes)
})

/** The owner may have committed or staged during the turn too, so what only the branch or the index holds is kept. */
export const keepOwners = Effect.fnUntraced(function* (
  site: Ledger.Site,
  goalId: string,
  head: string | undefined,
  { onlyStaged }: Snapshot.Status,
): Steps<void> {
  const { repo } = site
  const tip = yield* Refs.readOne(repo, Refs.branchRef(goalId))
  if (tip !== undefined && !(head !== undefined && (yield* Refs.contains(repo, head, tip))))
    yield* Kept.tell(site, Kept.noteOf("uncommitted", [Refs.branchName(goalId)], yield* Kept.object(site, tip)))
  const staged = onlyStaged.length > 0 ? yield* attempt(repo, ["write-tree"]) : undefined
  if (staged?.code === 0) yield* Kept.note(site, "unstaged", onlyStaged, yield* Kept.object(site, staged.stdout.trim()))
})

/** Gives the files as they then are. */
export const uncommit = Effect.fnUntraced(function* (
  site: Ledger.Site,
  work: Ledger.Work,
  turn: Ledger.Turn,
  follow: ReadonlyArray<string>,
): Steps<Snapshot.Snapshot> {
  const { repo, mode } = site
  const { head } = turn
  const now = yield* Snapshot.status(repo)
  if (turn.branches) yield* MovedBranches.restore(site, turn.branches, { goalId: work.goalId, checkedOut: now.branch })
  yield* MovedBranches.keepDropped(site, turn.stashes ?? [])
  if (!Ledger.commits(site)) return yield* Snapshot.take(repo, now, follow)
  const operation = yield* Branch.operationInProgress(repo)
  const branch = mode === "branch" ? Refs.branchName(work.goalId) : undefined
  if (now.head === head && now.branch === branch && !now.staged && !operation)
    return yield* Snapshot.take(repo, now, follow)

  if (mode === "branch") yield* keepOwners(site, work.goalId, head, now)
  // What the agent merged in without leaving its place is its work.
  if (head && now.head && !(now.branch === branch && (yield* Refs.contains(repo, now.head, head)))) {
    const footing = yield* footingOf(site, work, turn, now.head)
    if (footing !== undefined && footing !== head)
      yield* catchUp(site, yield* Snapshot.take(repo, undefined, follow), footing, head)
  }
  const options = { locksSince: work.since }
  if (operation) yield* attempt(repo, [operation, "--quit"], options)
  yield* Branch.putHeadBack(repo, { head, branch }, options)
  return yield* Snapshot.take(repo, undefined, follow)
})
