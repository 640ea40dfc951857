/**
 * Merging a goal's branch with its base, in a worktree. For a todo that resolves a conflict, the worktree stands on a
 * draft of the merge, markers and all. The turn's changes are then the resolution alone, and the draft reaches no branch.
 */
import { Effect } from "effect"
import { type Repo, attempt, failure, git, shown } from "../git/Git.ts"
import type { Steps, Task } from "../git/Io.ts"
import * as Refs from "../git/Refs.ts"
import * as Trees from "../git/Trees.ts"
import type { Merge } from "../Workspace.ts"
import * as Branch from "./Branch.ts"
import * as Merging from "./Merging.ts"
import * as Ticks from "./Ticks.ts"

export interface Merged {
  readonly tree: string
  readonly conflicts: ReadonlyArray<string>
}

/** The files of `ours` and `theirs` together. The worktree is left at `ours`. */
export const mergeFiles = Effect.fnUntraced(function* (worktree: Repo, ours: string, theirs: string): Steps<Merged> {
  yield* Merging.moveTo(worktree, ours, theirs)
  const flags = ["--no-commit", "--no-ff", "--no-squash", "--no-autostash", "--no-verify-signatures", "--no-gpg-sign"]
  const output = yield* attempt(worktree, ["merge", "--quiet", ...flags, theirs])
  const paths = yield* Trees.unmerged(worktree)
  if (output.code !== 0 && paths.length === 0) return yield* failure("merge", output)
  // A tick on the goal's branch and the owner's edit of the next line are no conflict.
  const resolved = (yield* Effect.forEach(paths.slice(0, 20), (path) => Ticks.resolution(worktree, path))).flatMap(
    (edit) => edit ?? [],
  )
  yield* git(worktree, ["add", "--update"])
  const tree = yield* Trees.edited(worktree, yield* git(worktree, ["write-tree"]), resolved)
  const conflicts = paths.filter((path) => !Trees.pathsOf(resolved).includes(path))
  yield* git(worktree, ["reset", "--quiet", "--hard", ours])
  return { tree, conflicts: conflicts.map((path) => shown(worktree, path)) }
})

const draftSubject = "Draft of a merge with the base"

/** The commit on which to resolve the merge of `base` into `tip`. */
export const draft = Effect.fnUntraced(function* (worktree: Repo, tip: string, base: string): Steps<string> {
  if (yield* Refs.contains(worktree, tip, base)) return tip
  const { tree } = yield* mergeFiles(worktree, tip, base)
  return yield* Trees.commit(worktree, { tree, parent: tip, secondParent: base, message: draftSubject }, false)
})

/** The draft that `commit` is, or resolves. */
export const draftUnder = Effect.fnUntraced(function* (repo: Repo, commit: string) {
  const lines = yield* git(repo, ["rev-list", "-2", "--first-parent", "--format=%H %P %s", commit, "--"])
  const [, id, tip, base] = new RegExp(`^(\\w+) (\\w+) (\\w+) ${draftSubject}$`, "m").exec(lines) ?? []
  return id && tip && base ? { id, tip, base } : undefined
})

/** Brings a resolved draft onto the goal's branch as one merge commit. Any other commit is merged as usual. */
export const deliver = Effect.fnUntraced(function* (
  branch: Branch.Branch,
  commit: string,
  check: Task<boolean>,
): Steps<Merge> {
  const { repo: worktree, goalId } = branch
  const under = yield* draftUnder(worktree, commit)
  if (under === undefined) return yield* Merging.merge(branch, commit, check, Effect.void)
  const message = under.id === commit ? "Merge the base" : yield* Trees.messageOf(worktree, commit)
  const commitOn = (parent: string, tree: string): Task<string> =>
    Trees.commit(worktree, { tree, parent, secondParent: under.base, message }, true)
  const resolved = yield* commitOn(under.tip, `${commit}^{tree}`)
  for (;;) {
    const tip = yield* Branch.ensure(branch)
    const landed = yield* Refs.landedAs(worktree, goalId, commit, tip)
    if (landed !== undefined) return { result: "merged", commit: landed }
    const merged = tip === under.tip ? undefined : yield* mergeFiles(worktree, tip, resolved)
    if (merged?.conflicts.length) return { result: "conflict", paths: merged.conflicts }
    const result = merged ? yield* commitOn(tip, merged.tree) : resolved
    yield* Merging.moveTo(worktree, result)
    if (merged && !(yield* check))
      return yield* Effect.as(Merging.moveTo(worktree, tip), { result: "check_failed" } as const)
    yield* Refs.write(worktree, { [Refs.privateRef(goalId, "merged", commit)]: result })
    if (yield* Branch.advance(branch, tip, result)) return { result: "merged", commit: result }
  }
})
