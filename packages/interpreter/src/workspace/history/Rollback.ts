/** Undoes a past turn. */
import { Effect } from "effect"
import { Refused, Text } from "@loopx/core"
import { listed } from "../../model/Words.ts"
import * as Branch from "../branch/Branch.ts"
import * as Ticks from "../branch/Ticks.ts"
import { type Repo, attempt, shown, terminated } from "../git/Git.ts"
import type { Steps, Task } from "../git/Io.ts"
import * as Refs from "../git/Refs.ts"
import * as Snapshot from "../git/Snapshot.ts"
import * as Trees from "../git/Trees.ts"
import * as Metadata from "../recovery/Metadata.ts"
import * as Writes from "../recovery/Writes.ts"
import type { PastTurn, Rollback } from "../Workspace.ts"
import * as Worktrees from "../worktree/Worktrees.ts"
import * as Patches from "./Patches.ts"

const metadataOf = (repo: Repo, goalId: string, work: string | undefined): Task<Metadata.ByFile> =>
  work === undefined ? Effect.succeed({}) : Metadata.recall(repo, { goalId, id: work })

const laterEdits = (repo: Repo, paths: ReadonlyArray<string>): Refused =>
  new Refused({
    code: "later_edits",
    problem: `Rolling back would overwrite later edits to ${listed(paths.map((path) => shown(repo, path)))}.`,
    hint: "Roll back the later turns first, or undo this one by hand. Nothing was changed.",
  })

/** The edits that take `tree` back to before `edits`. */
const undoing = Effect.fnUntraced(function* (repo: Repo, tree: string, edits: Trees.Edits): Steps<Trees.Edits> {
  const now = yield* Trees.entries(repo, tree)
  const present = edits.filter((edit) => now(edit.path) !== edit.before)
  const changed = present.filter((edit) => now(edit.path) !== edit.after)
  // Later turns tick the same plan, which is no reason to keep this one.
  const unticked = yield* Effect.forEach(changed.slice(0, 5), ({ path, before, after }) =>
    Ticks.withTicks(repo, path, { from: after, to: before, other: now(path) }),
  )
  const inTheWay = changed.filter((_, index) => unticked[index] === undefined)
  if (inTheWay.length > 0) return yield* laterEdits(repo, Trees.pathsOf(inTheWay))
  const unchanged = present.filter((edit) => !changed.includes(edit))
  const undo = [
    ...Trees.reversed(unchanged),
    ...unticked.flatMap((edit) => (edit && edit.before !== edit.after ? [edit] : [])),
  ]
  const displaced = yield* Trees.displaced(repo, tree, undo)
  return displaced.length > 0 ? yield* laterEdits(repo, displaced) : undo
})

/** Takes edits out of work that is set aside, so that they do not come back with it. */
const undoAside = Effect.fnUntraced(function* (
  repo: Repo,
  ref: string,
  bundle: string,
  edits: Trees.Edits,
  dryRun: boolean,
): Steps<Trees.Edits> {
  const asideEdits = yield* Trees.diff(repo, bundle)
  const latest = new Map(asideEdits.map(({ path, after }) => [path, after]))
  const present = edits.filter(({ path, before }) => latest.has(path) && latest.get(path) !== before)
  const changed = present.filter(({ path, after }) => latest.get(path) !== after)
  if (changed.length > 0) return yield* laterEdits(repo, Trees.pathsOf(changed))
  const undo = Trees.reversed(present)
  if (dryRun) return undo
  const rest = Trees.combined(asideEdits, undo)
  const next = rest.length === 0 ? undefined : yield* Trees.bundle(repo, rest, yield* Trees.messageOf(repo, bundle))
  return yield* Effect.as(Refs.write(repo, { [ref]: next }), undo)
})

const undoOnDisk = Effect.fnUntraced(function* (
  repo: Repo,
  goalId: string,
  { work, mode }: PastTurn,
  edits: Trees.Edits,
  dryRun: boolean,
): Steps<Trees.Edits> {
  const now = yield* Snapshot.take(repo, undefined, Trees.pathsOf(edits))
  const undo = yield* undoing(repo, now.tree, edits)
  const inHead = mode === "in_place" ? () => null : yield* Trees.entries(repo, yield* Trees.treeOf(repo, now.head))
  const committed = undo.filter(({ path, before }) => before !== null && inHead(path) === before)
  const inTheWay = [...Trees.pathsOf(committed), ...Writes.obstacles(repo, undo)]
  if (inTheWay.length > 0) return yield* laterEdits(repo, inTheWay)
  if (!dryRun) yield* Writes.checkOut(repo, undo, yield* metadataOf(repo, goalId, work))
  return undo
})

/** Takes back the edits of a turn that delivered no commit, wherever they are now. */
export const undoTurn = Effect.fnUntraced(function* (
  repo: Repo,
  goalId: string,
  past: PastTurn,
  dryRun: boolean,
): Steps<Rollback> {
  const { turnId, work = turnId } = past
  const turn = yield* Patches.snapshotsOf(repo, goalId, turnId)
  if (turn === undefined) {
    return yield* new Refused({
      code: "no_snapshot",
      problem: `This repository holds no record of how the turn ${turnId} ended.`,
      hint: "Wait for the turn to end, or roll it back on the machine that ran it.",
    })
  }
  const where = turn.agent ? yield* Worktrees.find(repo, { goalId, agentId: decodeURIComponent(turn.agent) }) : repo
  const edits = yield* Trees.diff(repo, ...((yield* Patches.rangeOf(repo, goalId, past)) ?? turn.range))
  const [asideRef, parkedRef] = [Refs.privateRef(goalId, "aside", work), Refs.privateRef(goalId, "parked", work)]
  const unfinished = yield* Refs.read(repo, asideRef, parkedRef)
  const aside = unfinished.get(asideRef)
  // Parking has restored the files already, and parked edits never come back by themselves.
  const isGone = where === undefined || (unfinished.has(parkedRef) && !past.accepted)
  const undo = aside
    ? yield* undoAside(repo, asideRef, aside, edits, dryRun)
    : isGone
      ? []
      : yield* undoOnDisk(where, goalId, past, edits, dryRun)
  const paths = undo.map((edit) => shown(repo, edit.path))
  return { paths, commit: undefined, ...(paths.length > 0 && { kept: turn.endRef }) }
})

/** Git wrote these files as it would for a new checkout. */
const restoreMetadata = Effect.fnUntraced(function* (
  checkout: Repo,
  undo: Trees.Edits,
  known: Metadata.ByFile,
  replaced: Metadata.ByFile,
): Steps<void> {
  const rewritten = yield* Metadata.apply(checkout, undo, known, replaced)
  // The index has the size of what git wrote, and would take another size for a change.
  if (rewritten.length > 0)
    yield* attempt(checkout, ["update-index", "-z", "--stdin"], { stdin: terminated(rewritten) })
})

/** Adds a commit to the goal's branch that takes back everything that `delivered` brought. */
export const undoCommit = Effect.fnUntraced(function* (
  branch: Branch.Branch,
  delivered: string,
  { message, dryRun, work }: { readonly message: string; readonly dryRun: boolean; readonly work?: string | undefined },
): Steps<Rollback> {
  const { repo, goalId } = branch
  for (;;) {
    const tip = yield* Branch.tip(branch)
    const landed = tip && (yield* Refs.landedAs(repo, goalId, delivered, tip))
    if (!tip || !landed) {
      return yield* new Refused({
        code: "commit_not_on_branch",
        problem: `The commit ${Text.oneLine(delivered)} is not on ${Refs.branchName(goalId)}.`,
        hint: "If it was merged or rewritten elsewhere, undo it there with `git revert`.",
      })
    }
    const undo = yield* undoing(repo, tip, yield* Trees.diff(repo, landed))
    const { checkout } = yield* Branch.local(branch)
    const now = checkout && (yield* Snapshot.status(checkout))
    const uncommitted = Trees.pathsOf(undo).filter(Snapshot.within(now ? [...now.dirty, ...now.untracked] : []))
    if (uncommitted.length > 0) return yield* laterEdits(repo, uncommitted)

    const paths = undo.map((edit) => shown(repo, edit.path))
    if (dryRun || undo.length === 0) return { paths, commit: undefined }
    const commit = yield* Trees.commit(repo, { tree: yield* Trees.edited(repo, tip, undo), parent: tip, message }, true)
    const replaced = checkout && Metadata.measure(checkout, Trees.pathsOf(undo))
    if (!(yield* Branch.advance(branch, tip, commit))) continue
    if (checkout && replaced) yield* restoreMetadata(checkout, undo, yield* metadataOf(repo, goalId, work), replaced)
    return { paths, commit }
  }
})
