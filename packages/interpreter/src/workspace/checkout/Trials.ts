/** Runs something on altered files, which are then put back, also after a kill. */
import { join } from "node:path"
import { Effect, Schema } from "effect"
import * as Branch from "../branch/Branch.ts"
import * as MovedBranches from "../branch/MovedBranches.ts"
import { type Repo, git, records, shown } from "../git/Git.ts"
import { type Steps, type Task, readJson, remove, writeJson } from "../git/Io.ts"
import * as Objects from "../git/Objects.ts"
import * as Snapshot from "../git/Snapshot.ts"
import * as Trees from "../git/Trees.ts"
import * as Kept from "../recovery/Kept.ts"
import * as Ledger from "../recovery/Ledger.ts"
import * as Writes from "../recovery/Writes.ts"
import type { Alteration } from "../Workspace.ts"
import { keepOwners } from "./AgentCommits.ts"
import * as LeftOutFiles from "./LeftOutFiles.ts"

/** How the working tree stood before it was altered. */
const Before = Schema.Struct({
  turnId: Schema.String,
  tree: Schema.String,
  head: Schema.optional(Schema.String),
  branch: Schema.optional(Schema.String),
  staged: Schema.Boolean,
  unseen: Schema.Array(Schema.String),
  branches: Schema.optional(Schema.Record(Schema.String, Schema.String)),
  stashes: Schema.optional(Schema.Array(Schema.String)),
})

const recordIn = (home: string): string => join(home, "trial.json")

/** Gives the ref under which what it overwrote is kept, if that was anything but `expected`. */
const restore = Effect.fnUntraced(function* (
  site: Ledger.Site,
  { expected, afterKill }: { readonly expected?: string; readonly afterKill: boolean },
): Steps<string | undefined> {
  const { repo, home, mode } = site
  const was = yield* readJson(recordIn(home), Before)
  if (was === undefined) return undefined
  // What has happened in the owner's folder since a kill may be the owner's doing, and no trial alters files there.
  if (afterKill && mode !== "worktree") return yield* Effect.as(remove(recordIn(home)), undefined)
  const now = yield* Snapshot.take(repo)
  const { goalId } = site.place
  if (was.branches) yield* MovedBranches.restore(site, was.branches, { goalId, checkedOut: now.branch })
  yield* MovedBranches.keepDropped(site, was.stashes ?? [])
  const wasUnseen = Snapshot.within(was.unseen)
  const made = (yield* Trees.diff(repo, was.tree, now.tree)).filter(
    ({ path, before }) => before !== null || !wasUnseen(path),
  )
  const isNews = made.length > 0 && now.tree !== expected
  const edits = isNews ? yield* Trees.bundle(repo, made, `Edits dropped in ${was.turnId}`) : undefined
  const ref = edits && (yield* Kept.ofTurn(site, [was.turnId, "dropped"], edits))
  if (ref && mode !== "worktree") yield* Kept.note(site, "replaced", Trees.pathsOf(made), ref)
  // A reviewer may have committed, or switched branches, and so may the owner in their own folder.
  const moved = now.head !== was.head || now.branch !== was.branch || (now.staged && !was.staged)
  if (moved && mode === "branch") yield* keepOwners(site, goalId, was.head, now)
  if (moved && was.head !== undefined && Ledger.commits(site)) yield* Branch.putHeadBack(repo, was)
  yield* Writes.make(site, Trees.reversed(made))
  return yield* Effect.as(remove(recordIn(home)), ref)
})

/** Undoes what a killed process left altered or set aside. */
export const recover = (site: Ledger.Site): Task<void> =>
  Effect.andThen(restore(site, { afterKill: true }), LeftOutFiles.putBack(site))

/** A syntax error in every language. */
const spoiledText = ")]} loopx is seeing whether this test can fail ((\n"

const editsFor = Effect.fnUntraced(function* (
  repo: Repo,
  { trees, takeBack = [], spoil }: Alteration,
): Steps<Trees.Edits> {
  if (trees === undefined) return []
  const named = new Set(takeBack)
  const made = named.size === 0 ? [] : yield* Trees.diff(repo, trees.before, trees.after)
  const undo = Trees.reversed(made.filter(({ path }) => named.has(shown(repo, path))))
  if (spoil === undefined) return undo
  const blob = yield* Objects.write(repo, "blob", spoiledText)
  const spoiled = records(yield* git(repo, ["ls-tree", "-r", "-z", trees.after])).flatMap((record) => {
    const [, mode, id, path = ""] = /^(100\d+) blob (\w+)\t(.*)$/s.exec(record) ?? []
    return mode && spoil(shown(repo, path)) ? [{ path, before: `${mode} ${id}`, after: `${mode} ${blob}` }] : []
  })
  return [...undo, ...spoiled]
})

export const altered = Effect.fnUntraced(function* <A>(
  site: Ledger.Site,
  alteration: Alteration,
  run: Task<A>,
): Steps<{ readonly result: A; readonly dropped: string | undefined }> {
  const { repo, home } = site
  const { tree, head, branch, staged, unseen } = yield* Snapshot.take(repo)
  const edits = yield* editsFor(repo, alteration)
  const expected = yield* Trees.edited(repo, tree, edits)
  let dropped: string | undefined
  const branches = site.mode === "plain" ? undefined : yield* MovedBranches.tips(repo)
  const stashes = yield* MovedBranches.stashes(repo)
  const before = { turnId: alteration.turnId, tree, head, branch, staged, unseen, branches, stashes }
  const result = yield* writeJson(recordIn(home), before).pipe(
    Effect.andThen(Writes.checkOut(repo, edits)),
    Effect.andThen(run),
    Effect.onExit(() => Effect.map(restore(site, { expected, afterKill: false }), (ref) => void (dropped = ref))),
  )
  return { result, dropped }
})
