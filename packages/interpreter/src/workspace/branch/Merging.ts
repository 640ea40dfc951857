/** An agent's own working tree: moving it, and bringing its commits onto the goal's branch. */
import { Effect, Fiber } from "effect"
import { InvalidInput, Text } from "@loopx/core"
import * as Disk from "../git/Disk.ts"
import { type Repo, attempt, failure, git, shown, succeeds } from "../git/Git.ts"
import type { Steps, Task } from "../git/Io.ts"
import * as Objects from "../git/Objects.ts"
import * as Refs from "../git/Refs.ts"
import * as Trees from "../git/Trees.ts"
import type { Merge, Rewrite } from "../Workspace.ts"
import * as Branch from "./Branch.ts"
import * as Ticks from "./Ticks.ts"

/**
 * Discards changes to tracked files. What set-up and checks left beside them stays, except untracked files that stand
 * where the commit `byWayOf` has its own.
 */
export const moveTo = (worktree: Repo, commit: string, byWayOf?: string): Task<void> =>
  Effect.forEach(
    byWayOf === undefined ? [commit] : [byWayOf, commit],
    (stop) => git(worktree, ["checkout", "--quiet", "--force", "--detach", stop, "--"]),
    { discard: true },
  )

/** Moves the worktree to a copy of `commit` on top of `tip`, or to `tip` if there is a conflict. */
const replay = Effect.fnUntraced(function* (worktree: Repo, commit: string, tip: string): Steps<Merge> {
  yield* moveTo(worktree, tip, commit)
  const picked = yield* attempt(worktree, ["cherry-pick", "--no-commit", commit])
  if (picked.code !== 0) {
    const paths = yield* Trees.unmerged(worktree)
    yield* moveTo(worktree, tip)
    if (paths.length === 0) return yield* failure("cherry-pick", picked)
    return { result: "conflict", paths: paths.map((path) => shown(worktree, path)) }
  }
  const tree = yield* git(worktree, ["write-tree"])
  const message = yield* Trees.messageOf(worktree, commit)
  const copy = yield* Trees.commit(worktree, { tree, parent: tip, message }, true)
  return yield* Effect.as(moveTo(worktree, copy), { result: "merged", commit: copy } as const)
})

const obtain = Effect.fnUntraced(function* ({ repo, goalId, remote }: Branch.Branch, commit: string): Steps<void> {
  if (/^[\da-f]{7,64}$/.test(commit)) {
    if (Objects.readLoose(repo, "commit", commit) || (yield* succeeds(repo, ["cat-file", "-e", `${commit}^{commit}`])))
      return
    const ref = Refs.privateRef(goalId, "commits", commit)
    if (remote !== undefined && (yield* Branch.fetch(repo, remote, ref, ref))) return
  }
  return yield* new InvalidInput({
    code: "unknown_commit",
    problem: `This repository has no commit ${Text.oneLine(commit)}.`,
    hint: "Merge it on the machine that made it.",
  })
})

/** `keepStray` runs before the worktree moves. */
export const merge = Effect.fnUntraced(function* (
  branch: Branch.Branch,
  commit: string,
  check: Task<boolean>,
  keepStray: Task<void>,
  rewrite?: Rewrite,
): Steps<Merge> {
  const { repo: worktree, goalId } = branch
  yield* obtain(branch, commit)
  const { parent: base } = yield* Trees.readCommit(worktree, commit)
  // Each further round means that someone else's merge went in, so this ends.
  for (;;) {
    const tip = yield* Branch.ensure(branch)
    if (tip === base) {
      const copy = yield* Ticks.amended(worktree, commit, rewrite)
      const last = copy?.commit ?? commit
      if (copy) yield* Refs.write(worktree, { [Refs.privateRef(goalId, "merged", commit)]: last })
      const isThere = Disk.read(worktree.gitDir, "HEAD")?.trim() === last
      const follow = isThere
        ? Effect.succeed(true)
        : succeeds(worktree, ["checkout", "--quiet", "--detach", last, "--"])
      // Neither depends on the other. If the branch cannot move, the next step moves the worktree again.
      const following = yield* Effect.forkChild(follow, { startImmediately: true })
      const hasMoved = yield* Effect.ensuring(Branch.advance(branch, tip, last), Fiber.await(following))
      const hasFollowed = yield* Fiber.join(following)
      if (!hasMoved) continue
      if (!hasFollowed) yield* Effect.andThen(keepStray, moveTo(worktree, last))
      return { result: "merged", commit: last, fingerprint: copy?.tree, size: copy?.size }
    }
    yield* keepStray
    const landed = yield* Refs.landedAs(worktree, goalId, commit, tip)
    if (landed !== undefined)
      return yield* Effect.as(moveTo(worktree, tip), { result: "merged", commit: landed } as const)

    const replayed = yield* replay(worktree, commit, tip)
    if (replayed.result !== "merged") return replayed
    if (!(yield* check)) return yield* Effect.as(moveTo(worktree, tip), { result: "check_failed" } as const)
    const copy = yield* Ticks.amended(worktree, replayed.commit, rewrite)
    const last = copy?.commit ?? replayed.commit
    if (copy) yield* moveTo(worktree, last)
    yield* Refs.write(worktree, { [Refs.privateRef(goalId, "merged", commit)]: last })
    if (yield* Branch.advance(branch, tip, last)) return { result: "merged", commit: last }
  }
})
