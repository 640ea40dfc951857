/** Accepts a work's edits: as one commit where the mode commits. */
import { Effect } from "effect"
import { Refused } from "@loopx/core"
import * as Branch from "./Branch.ts"
import { git, terminated } from "./Git.ts"
import * as Refs from "./Refs.ts"
import * as Snapshot from "./Snapshot.ts"
import type { Steps, Task } from "./Task.ts"
import * as Trees from "./Trees.ts"
import * as WorkRecords from "./WorkRecords.ts"

const accepted = (work: WorkRecords.Work, commit: string | undefined): WorkRecords.Work => ({
  ...work,
  edits: [],
  accepted: Trees.combined(work.accepted, work.edits),
  commit,
})

export const requireOnBranch = ({ mode, place }: WorkRecords.Site, now: Snapshot.Status): Task<void> =>
  mode !== "branch" || now.branch === Refs.branchName(place.goalId)
    ? Effect.void
    : new Refused({
        code: "branch_switched",
        problem: `Someone switched the project folder away from ${Refs.branchName(place.goalId)} during the turn.`,
        hint: "Nothing was lost. Run loopx again to carry on.",
      })

/** Makes the commit that the ledger announces HEAD, unless HEAD has gone elsewhere since. */
export const completeLanding = Effect.fnUntraced(function* (
  site: WorkRecords.Site,
  ledger: WorkRecords.Ledger,
  known?: Snapshot.Status,
): Steps<WorkRecords.Ledger> {
  const { repo, home, mode, place } = site
  const { work, landing } = ledger
  if (work === undefined || landing === undefined) return ledger
  const { commit, from } = landing
  const { head, branch } = known ?? (yield* Snapshot.status(repo))
  const onCourse = mode === "worktree" || branch === Refs.branchName(work.goalId)
  if (!onCourse || (head !== from && head !== commit))
    return yield* WorkRecords.save(home, { ...ledger, landing: undefined })

  const kept = Refs.privateRef(work.goalId, "commits", commit)
  const updates = [
    head === commit ? "" : from === undefined ? `create HEAD ${commit}\n` : `update HEAD ${commit} ${from}\n`,
    `update ${Refs.privateRef(work.goalId, "done", work.id)} ${commit}\n`,
    mode === "worktree" ? `update ${kept} ${commit}\n` : "",
  ]
  const locksSince = work.since
  yield* git(repo, ["update-ref", "-m", "loopx: commit", "--stdin"], { stdin: updates.join(""), locksSince })
  const stdin = terminated(Trees.pathsOf(work.edits).map((path) => `:(literal)${path}`))
  yield* git(repo, ["reset", "--quiet", "--pathspec-from-file=-", "--pathspec-file-nul"], { stdin, locksSince })
  // Lets another machine merge it after a review. A remote that is down is reported by the merge.
  if (mode === "worktree" && place.remote !== undefined) yield* Branch.push(repo, place.remote, `${commit}:${kept}`)
  return yield* WorkRecords.save(home, { ...ledger, work: accepted(work, commit), landing: undefined })
})

export const deliver = Effect.fnUntraced(function* (
  site: WorkRecords.Site,
  ledger: WorkRecords.Ledger & { readonly work: WorkRecords.Work },
  message: string,
): Steps<string | undefined> {
  const { repo, home } = site
  const { work } = ledger
  if (!WorkRecords.commits(site)) {
    if (work.edits.length === 0) return undefined
    const next = accepted(work, undefined)
    const record = yield* Trees.bundle(repo, next.accepted, message)
    yield* Refs.write(repo, { [Refs.privateRef(work.goalId, "done", work.id)]: record })
    return yield* Effect.as(WorkRecords.save(home, { ...ledger, work: next }), undefined)
  }

  const now = yield* Snapshot.take(repo)
  yield* requireOnBranch(site, now)
  const touched = new Map(work.edits.map((edit) => [edit.path, edit]))
  const uncommitted = yield* Trees.diff(repo, now.head ?? (yield* Trees.edited(repo, undefined, [])), now.tree)
  // A file that HEAD lacks belongs in the commit only if the work created it.
  const own = uncommitted.filter(({ path, before }) =>
    before === null ? touched.get(path)?.before === null : touched.has(path),
  )
  const tolerated = [...new Set([...ledger.tolerated, ...now.dirty])].filter((path) => !touched.has(path))
  if (own.length === 0) {
    yield* WorkRecords.save(home, { ...ledger, tolerated, work: accepted(work, work.commit) })
    return work.commit
  }

  // More edits after a commit that the store never heard of go into that commit, as long as it is on no other branch.
  const amends = work.commit !== undefined && work.commit === now.head && (yield* isPrivate(site, work.commit))
  const parent = amends ? (yield* git(repo, ["rev-parse", `${now.head}^@`])) || undefined : now.head
  const tree = own.length === uncommitted.length ? now.tree : yield* Trees.edited(repo, now.head, own)
  const commit = yield* Trees.commit(repo, { tree, parent, message }, true)
  const announced = yield* WorkRecords.save(home, { ...ledger, tolerated, landing: { commit, from: now.head } })
  yield* completeLanding(site, announced, now)
  return commit
})

const isPrivate = Effect.fnUntraced(function* (
  { repo, mode, place }: WorkRecords.Site,
  commit: string,
): Steps<boolean> {
  const shared = ["refs/heads", "refs/remotes", "refs/tags", Refs.privateRef(place.goalId, "remote")]
  const holders = yield* git(repo, ["for-each-ref", "--format=%(refname)", "--contains", commit, ...shared])
  return holders === (mode === "branch" ? Refs.branchRef(place.goalId) : "")
})
