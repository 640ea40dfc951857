/** Branches that moved during a turn. The reflog tells the agent's moves from the owner's, by the name that it ran under. */
import { Effect } from "effect"
import type { FileNote } from "../../model/FileNote.ts"
import * as Disk from "../git/Disk.ts"
import { type Repo, agentMark, attempt, decoded, git, succeeds } from "../git/Git.ts"
import type { Steps, Task } from "../git/Io.ts"
import * as Refs from "../git/Refs.ts"
import * as Kept from "../recovery/Kept.ts"
import type { Site } from "../recovery/Ledger.ts"

export type Tips = Readonly<Record<string, string>>

export const tips = (repo: Repo): Task<Tips> => Effect.map(Refs.read(repo, "refs/heads"), Object.fromEntries)

/** Only the reflog holds the older stashes. */
export const stashes = ({ commonDir }: Repo): ReadonlyArray<string> =>
  Disk.read(commonDir, "logs/refs/stash")?.match(/(?<=^[\da-f]+ )[\da-f]+/gm) ?? []

/** All working trees share one list of stashes, so an agent can drop the owner's. */
export const keepDropped = Effect.fnUntraced(function* (site: Site, before: ReadonlyArray<string>): Steps<void> {
  const now = new Set(stashes(site.repo))
  for (const [at, id] of before.toReversed().entries()) {
    if (now.has(id) || !(yield* succeeds(site.repo, ["cat-file", "-e", id]))) continue
    yield* Kept.tell(site, Kept.noteOf("stash_dropped", [`stash@{${at}}`], yield* Kept.object(site, id)))
  }
})

export const markOf = ({ goalId, agentId }: Kept.Keeper["place"]): string =>
  `${agentMark}(${Refs.segment(goalId)}/${Refs.segment(agentId)})`

interface Move {
  readonly to: string
  readonly by: string
}

/** Newest first, back to when the branch was at `since`. */
const movesOf = Effect.fnUntraced(function* (repo: Repo, ref: string, since?: string): Steps<ReadonlyArray<Move>> {
  const args = ["log", "--walk-reflogs", "--no-show-signature", "-n", "1000", "--format=%H %gn", decoded(ref), "--"]
  const lines = (yield* attempt(repo, args)).stdout.matchAll(/^([\da-f]+) (.*)$/gm)
  const moves = Array.from(lines, ([, to = "", by = ""]) => ({ to, by }))
  const end = moves.findIndex(({ to, by }) => to === since && !by.startsWith(agentMark))
  return end < 0 ? moves : moves.slice(0, end)
})

const tell = Effect.fnUntraced(function* (
  keeper: Kept.Keeper,
  kind: FileNote["kind"],
  ref: string,
  commit: string,
): Steps<void> {
  // A `git gc` may have removed it since the branch left it.
  if (!(yield* succeeds(keeper.repo, ["cat-file", "-e", commit]))) return
  const where = yield* Kept.object(keeper, commit)
  yield* Kept.tell(keeper, Kept.noteOf(kind, [decoded(ref.slice("refs/heads/".length))], where))
})

/** It leaves a branch that someone else has moved meanwhile. */
const putBack = Effect.fnUntraced(function* (keeper: Kept.Keeper, ref: string, from: string, to: string): Steps<void> {
  yield* tell(keeper, "branch_restored", ref, from)
  yield* attempt(keeper.repo, ["update-ref", "-m", "loopx: put back", "--stdin"], {
    stdin: `update ${ref} ${to} ${from}\n`,
  })
})

/**
 * Puts back the branches that the agent moved, and names those that may have been its doing. The owner goes on working
 * beside a worktree, so their own commits are no news there. `checkedOut` is the branch on which the turn ended.
 */
export const restore = Effect.fnUntraced(function* (
  site: Site,
  goalId: string,
  before: Tips,
  checkedOut: string | undefined,
): Steps<void> {
  const { repo, mode } = site
  const goalRef = Refs.branchRef(goalId)
  const mark = markOf({ ...site.place, goalId })
  const now = yield* tips(repo)
  for (const [ref, was] of Object.entries(before)) {
    const is = now[ref]
    if (is === was || (ref === goalRef && mode === "branch")) continue
    const isLoopxOwn = ref.startsWith("refs/heads/loopx/")
    if (is === undefined) {
      if (ref === goalRef || !isLoopxOwn) yield* tell(site, "branch_deleted", ref, was)
      if (ref === goalRef) yield* git(repo, ["update-ref", "-m", "loopx: put back", ref, was])
      continue
    }
    const moves = yield* movesOf(repo, ref, was)
    const wasHere = mode === "worktree" && ref === goalRef && checkedOut === Refs.branchName(goalId)
    const others = moves.filter(({ by }) => by !== mark)
    const isAgents = moves[0]?.by === mark || (wasHere && others.length === moves.length)
    const rightful = !isAgents ? is : moves[0]?.by === mark ? (others[0]?.to ?? was) : was
    if (rightful !== is) yield* putBack(site, ref, is, rightful)
    if (rightful === was) continue
    const builtOnAgents = moves.slice(moves.findIndex(({ by }) => by !== mark)).some(({ by }) => by === mark)
    const suspect = ref === goalRef ? !(yield* Refs.contains(repo, rightful, was)) : mode !== "worktree" && !isLoopxOwn
    if (suspect || (builtOnAgents && !isLoopxOwn)) yield* tell(site, "branch_moved", ref, was)
  }
})

/** The tip of the goal's branch without what an agent that is still at work has done to it, so that nobody builds on that. */
export const vettedTip = Effect.fnUntraced(function* (repo: Repo, goalId: string): Steps<string | undefined> {
  const ref = Refs.branchRef(goalId)
  const tip = yield* Refs.readOne(repo, ref)
  const log = Disk.read(repo.commonDir, `logs/${ref}`)?.trimEnd()
  if (tip === undefined || log?.includes(agentMark, log.lastIndexOf("\n")) === false) return tip
  const moves = yield* movesOf(repo, ref)
  const agentId = /\/(.+)\)$/.exec(moves[0]?.by ?? "")?.[1]
  const rightful = moves.find(({ by }) => !by.startsWith(agentMark))?.to
  if (agentId === undefined || rightful === undefined || rightful === tip) return tip
  yield* putBack({ repo, place: { goalId, agentId } }, ref, tip, rightful)
  return yield* Refs.readOne(repo, ref)
})
