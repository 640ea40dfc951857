/** Accepts a work's edits: as one commit where the mode commits. */
import { join } from "node:path"
import { Effect } from "effect"
import { Refused } from "@loopx/core"
import * as Branch from "../branch/Branch.ts"
import * as Ticks from "../branch/Ticks.ts"
import * as Disk from "../git/Disk.ts"
import { attempt, git, shown } from "../git/Git.ts"
import * as Index from "../git/Index.ts"
import type { Steps, Task } from "../git/Io.ts"
import * as Refs from "../git/Refs.ts"
import * as Snapshot from "../git/Snapshot.ts"
import * as Trees from "../git/Trees.ts"
import * as Kept from "../recovery/Kept.ts"
import * as Ledger from "../recovery/Ledger.ts"
import * as Metadata from "../recovery/Metadata.ts"
import * as Writes from "../recovery/Writes.ts"
import type { Rewrite } from "../Workspace.ts"
import * as CommitContents from "./CommitContents.ts"
import { stampOf } from "./TurnEnd.ts"

type Position = Pick<Snapshot.Status, "head" | "branch" | "staged" | "dirty">

const accepted = (work: Ledger.Work, commit: string | undefined): Ledger.Work => ({
  ...work,
  edits: [],
  accepted: Trees.combined(work.accepted, work.edits),
  commit,
})

const switched = (goalId: string): Refused =>
  new Refused({
    code: "branch_switched",
    problem: `Someone switched the project folder away from ${Refs.branchName(goalId)}, or reset it, during the turn.`,
    hint: "Nothing was lost. Run loopx again to carry on.",
  })

export const requireOnBranch = ({ mode, place }: Ledger.Site, now: Position): Task<void> =>
  mode !== "branch" || now.branch === Refs.branchName(place.goalId) ? Effect.void : switched(place.goalId)

/** Makes the commit that the ledger announces HEAD, unless HEAD has gone elsewhere since. */
export const completeLanding = Effect.fnUntraced(function* (
  site: Ledger.Site,
  ledger: Ledger.Ledger,
  known?: Position,
): Steps<Ledger.Ledger> {
  const { repo, home, mode, place } = site
  const { work, landing } = ledger
  if (work === undefined || landing === undefined) return ledger
  const { commit, from } = landing
  const { head, branch, staged } = known ?? (yield* Snapshot.status(repo))
  const onCourse = mode === "worktree" || branch === Refs.branchName(work.goalId)
  if (!onCourse || (head !== from && head !== commit))
    return yield* Ledger.save(home, { ...ledger, landing: undefined })

  const kept = Refs.privateRef(work.goalId, "commits", commit)
  const done = Refs.privateRef(work.goalId, "done", work.id)
  const locksSince = work.since
  const move = (stdin: string): Task<unknown> =>
    git(repo, ["update-ref", "-m", "loopx: commit", "--stdin"], { stdin, locksSince })
  if (head !== commit && mode === "branch") yield* move(`update HEAD ${commit} ${from ?? "0".repeat(commit.length)}\n`)
  else if (head !== commit && !(repo.isStandard && Disk.writeLocked(join(repo.gitDir, "HEAD"), `${commit}\n`)))
    yield* move(`option no-deref\nupdate HEAD ${commit}\n`)
  yield* Refs.write(repo, { [done]: commit, ...(mode === "worktree" && { [kept]: commit }) })
  // Resetting path by path would take quadratic time. What the owner has staged meanwhile stays staged.
  if (staged && mode === "branch") {
    yield* attempt(repo, ["update-index", "-q", "--refresh"], { locksSince })
    yield* Trees.stage(repo, undefined, yield* Trees.diff(repo, yield* Trees.treeOf(repo, from), commit))
  } else yield* Index.reset(repo, yield* Trees.treeOf(repo, commit), { locksSince })
  const where = commit.slice(0, 7)
  yield* Kept.tell(site, ledger.turn?.ifCommitted?.map((note) => ({ ...note, where })) ?? [])
  // Lets another machine merge it after a review. A remote that is down is reported by the merge.
  if (mode === "worktree" && place.remote !== undefined) yield* Branch.push(repo, place.remote, `${commit}:${kept}`)
  return yield* Ledger.save(home, { ...ledger, work: accepted(work, commit), landing: undefined })
})

/** The tree that was settled when the turn ended, on top of whatever the owner has committed since. */
const passedTree = Effect.fnUntraced(function* (
  { repo }: Ledger.Site,
  { work, turn }: Ledger.Ledger & { readonly work: Ledger.Work },
  head: string | undefined,
): Steps<string> {
  const passed = turn?.outcome?.trees?.after
  // A turn that loopx 0.1 ended has no such tree.
  if (turn === undefined || passed === undefined)
    return (yield* CommitContents.of(repo, work, yield* Snapshot.take(repo))).trees.after
  if (head === turn.head) return passed
  if (head === undefined || (turn.head && !(yield* Refs.contains(repo, head, turn.head))))
    return yield* switched(work.goalId)
  return yield* Trees.edited(repo, head, yield* Trees.diff(repo, yield* Trees.treeOf(repo, turn.head), passed))
})

/** Puts the work's files back as they were when its turn ended, and gives those that had changed since. */
export const reinstate = Effect.fnUntraced(function* (
  site: Ledger.Site,
  { work, turn }: Ledger.Ledger,
): Steps<ReadonlyArray<string>> {
  const { repo } = site
  if (work === undefined || turn?.stamp === undefined || turn.stamp === stampOf(repo, work.edits)) return []
  const { tree } = yield* Snapshot.take(repo, undefined, Trees.pathsOf(work.edits))
  const now = yield* Trees.entries(repo, tree)
  const committed = yield* Trees.entries(repo, turn.outcome?.trees?.after ?? tree)
  const edits = work.edits
    .filter(({ path, after }) => committed(path) === after && now(path) !== after)
    .map(({ path, after }) => ({ path, before: now(path), after }))
  if (edits.length === 0) return []
  yield* Kept.note(site, "replaced", Trees.pathsOf(edits), yield* Kept.object(site, tree))
  yield* Writes.make(site, edits, yield* Metadata.recall(repo, work))
  return edits.map(({ path }) => shown(repo, path))
})

export const deliver = Effect.fnUntraced(function* (
  site: Ledger.Site,
  ledger: Ledger.Ledger & { readonly work: Ledger.Work },
  message: string,
  rewrite?: Rewrite,
): Steps<string | undefined> {
  const { repo, home } = site
  const { work } = ledger
  if (!Ledger.commits(site)) {
    if (work.edits.length === 0) return undefined
    const next = accepted(work, undefined)
    const record = yield* Trees.bundle(repo, next.accepted, message)
    yield* Refs.write(repo, { [Refs.privateRef(work.goalId, "done", work.id)]: record })
    return yield* Effect.as(Ledger.save(home, { ...ledger, work: next }), undefined)
  }

  const { turn } = ledger
  // Nobody else has a say in a worktree's HEAD.
  const now: Position =
    site.mode === "worktree" && turn
      ? { head: turn.head, branch: undefined, staged: false, dirty: [] }
      : yield* Snapshot.status(repo)
  yield* requireOnBranch(site, now)
  const touched = new Set(Trees.pathsOf(work.edits))
  const tolerated = [...new Set([...ledger.tolerated, ...now.dirty])].filter((path) => !touched.has(path))
  const tree = work.edits.length === 0 ? undefined : yield* passedTree(site, ledger, now.head)
  if (tree === undefined || tree === (yield* Trees.treeOf(repo, now.head))) {
    yield* Ledger.save(home, { ...ledger, tolerated, work: accepted(work, work.commit) })
    return work.commit
  }

  // More edits after a commit that the store never heard of go into that commit, as long as it is on no other branch.
  const amends = work.commit !== undefined && work.commit === now.head && (yield* isPrivate(site, work.commit))
  const parent = amends ? (yield* Trees.readCommit(repo, "HEAD")).parent : now.head
  const rewritten = yield* Ticks.applied(repo, tree, rewrite)
  const commit = yield* Trees.commit(repo, { tree: rewritten?.tree ?? tree, parent, message }, true)
  // Edits that the owner has in that file stay as they are.
  if (rewritten && ![...tolerated, ...(work.hidden ?? [])].includes(rewritten.edit.path))
    yield* Writes.amend(repo, rewritten.edit)
  const announced = yield* Ledger.save(home, { ...ledger, tolerated, landing: { commit, from: now.head } })
  yield* completeLanding(site, announced, now)
  return commit
})

const isPrivate = Effect.fnUntraced(function* ({ repo, mode, place }: Ledger.Site, commit: string): Steps<boolean> {
  const shared = ["refs/heads", "refs/remotes", "refs/tags", Refs.privateRef(place.goalId, "remote")]
  const holders = yield* git(repo, ["for-each-ref", "--format=%(refname)", "--contains", commit, ...shared])
  return holders === (mode === "branch" ? Refs.branchRef(place.goalId) : "")
})
