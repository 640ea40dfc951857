/** Past turns: showing what one changed, and undoing it. */
import { Effect } from "effect"
import { Refused, Text } from "@loopx/core"
import { listed } from "../model/Words.ts"
import * as Branch from "./Branch.ts"
import { type Repo, decoded, git, shown } from "./Git.ts"
import * as Refs from "./Refs.ts"
import * as Snapshot from "./Snapshot.ts"
import type { Steps } from "./Task.ts"
import * as Trees from "./Trees.ts"
import type { Rollback } from "./Workspace.ts"
import * as WorktreeFolders from "./WorktreeFolders.ts"

const maxPatchBytes = 200_000

const recordOf = Effect.fnUntraced(function* (repo: Repo, goalId: string, turnId: string) {
  const base = Refs.privateRef(goalId, "turns", turnId)
  const refs = yield* Refs.read(repo, base)
  const [start, end] = [refs.get(`${base}/start`), refs.get(`${base}/end`)]
  const agent = [...refs.keys()]
    .find((ref) => ref.startsWith(`${base}/worktree/`))
    ?.split("/")
    .at(-1)
  return start === undefined || end === undefined ? undefined : { start, end, agent }
})

export const patch = Effect.fnUntraced(function* (repo: Repo, goalId: string, turnId: string): Steps<string> {
  const turn = yield* recordOf(repo, goalId, turnId)
  if (turn === undefined) return ""
  const readable = { ...repo, settings: [...repo.settings, "core.quotePath=false"] }
  const text = yield* git(readable, ["diff-tree", "-p", "-M", turn.start, turn.end], { limit: maxPatchBytes })
  if (text.length <= maxPatchBytes) return text && `${decoded(text)}\n`
  const shortened = decoded(text.slice(0, text.lastIndexOf("\n", maxPatchBytes)))
  return `${shortened}\n… cut short. For all of it: git diff ${turn.start} ${turn.end}\n`
})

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
  if (changed.length > 0) return yield* laterEdits(repo, Trees.pathsOf(changed))
  const undo = Trees.reversed(present)
  const displaced = yield* Trees.displaced(repo, tree, undo)
  return displaced.length > 0 ? yield* laterEdits(repo, displaced) : undo
})

/** Restores the files of a turn that delivered no commit, in the working tree where it ran. */
export const undoTurn = Effect.fnUntraced(function* (
  repo: Repo,
  goalId: string,
  turnId: string,
  dryRun: boolean,
): Steps<Rollback> {
  const turn = yield* recordOf(repo, goalId, turnId)
  if (turn === undefined) {
    return yield* new Refused({
      code: "no_snapshot",
      problem: `This repository holds no record of how the turn ${turnId} ended.`,
      hint: "Wait for the turn to end, or roll it back on the machine that ran it.",
    })
  }
  const where = turn.agent
    ? yield* WorktreeFolders.find(repo, { goalId, agentId: decodeURIComponent(turn.agent) })
    : repo
  if (where === undefined) return { paths: [], commit: undefined }
  const undo = yield* undoing(where, (yield* Snapshot.take(where)).tree, yield* Trees.diff(repo, turn.start, turn.end))
  if (!dryRun) yield* Trees.checkOut(where, undo)
  return { paths: undo.map((edit) => shown(repo, edit.path)), commit: undefined }
})

/** Adds a commit to the goal's branch that takes back everything that `delivered` brought. */
export const undoCommit = Effect.fnUntraced(function* (
  branch: Branch.Branch,
  delivered: string,
  { message, dryRun }: { readonly message: string; readonly dryRun: boolean },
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
    if (yield* Branch.advance(branch, tip, commit)) return { paths, commit }
  }
})
