/** A base that was amended, rebased or reset after the goal began, while the goal's branch still has the old commits. */
import { Effect } from "effect"
import { type Repo, ask, git } from "../git/Git.ts"
import type { Steps, Task } from "../git/Io.ts"
import * as Trees from "../git/Trees.ts"

export interface Rewritten {
  /** The newest of the commits that the base has dropped, and their number. */
  readonly fork: string
  readonly dropped: number
}

/** The base's reflog tells. Where it has dropped a delivery, the owner has undone a landing and may land it again. */
export const find = Effect.fnUntraced(function* (repo: Repo, base: string, tip: string): Steps<Rewritten | undefined> {
  const ref = `refs/heads/${base}`
  const fork = yield* ask(repo, "merge-base", "--fork-point", ref, tip)
  if (fork === undefined) return undefined
  const count = (...filter: ReadonlyArray<string>): Task<number> =>
    Effect.map(git(repo, ["rev-list", "--count", ...filter, `${ref}..${fork}`, "--"]), Number)
  const dropped = yield* count()
  return dropped > 0 && (yield* count("--grep=^Loopx-Turn: ")) === 0 ? { fork, dropped } : undefined
})

/** The base's files in a commit that follows the dropped ones too, so that merging it does not bring their changes back. */
export const standIn = (repo: Repo, baseCommit: string, { fork }: Rewritten): Task<string> =>
  Trees.commit(
    repo,
    { tree: `${baseCommit}^{tree}`, parent: baseCommit, secondParent: fork, message: "Supersede rewritten commits" },
    true,
  )
