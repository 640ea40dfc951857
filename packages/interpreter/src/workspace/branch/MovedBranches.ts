/** Branches that moved during a turn. The reflog tells the agent's moves from the owner's, by the name that it ran under. */
import { Effect } from "effect"
import type { FileNote } from "../../model/FileNote.ts"
import * as Disk from "../git/Disk.ts"
import { type Repo, agentMark, attempt, decoded, git, raw, succeeds } from "../git/Git.ts"
import type { Steps, Task } from "../git/Io.ts"
import * as Refs from "../git/Refs.ts"
import * as Repository from "../git/Repository.ts"
import * as Kept from "../recovery/Kept.ts"
import * as Ledger from "../recovery/Ledger.ts"

export type Tips = Readonly<Record<string, string>>

export const tips = (repo: Repo): Task<Tips> => Effect.map(Refs.read(repo, "refs/heads"), Object.fromEntries)

/** Only the reflog holds the older stashes. */
export const stashes = (repo: Repo): Task<ReadonlyArray<string>> =>
  Refs.areInTable(repo)
    ? Effect.map(movesOf(repo, "refs/stash"), (moves) => moves.map(({ to }) => to).toReversed())
    : Effect.sync(() => Disk.read(repo.commonDir, "logs/refs/stash")?.match(/(?<=^[\da-f]+ )[\da-f]+/gm) ?? [])

/** All working trees share one list of stashes, so an agent can drop the owner's. */
export const keepDropped = Effect.fnUntraced(function* (site: Ledger.Site, before: ReadonlyArray<string>): Steps<void> {
  const now = new Set(before.length === 0 ? [] : yield* stashes(site.repo))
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
  const format = "--format=%H %gn%x00%gs"
  const args = ["log", "--walk-reflogs", "--no-show-signature", "-n", "1000", format, decoded(ref), "--"]
  const lines = (yield* attempt(repo, args)).stdout.matchAll(/^([\da-f]+) (.*)\0(.*)$/gm)
  const moves: Array<Move> = []
  for (const [, to = "", by = "", how = ""] of lines) {
    if (to === since && !by.startsWith(agentMark)) break
    moves.push({ to, by })
    // What follows is the log of the branch that took this one's name.
    if (/^Branch: (renamed|copied) /.test(how)) break
  }
  return moves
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

/**
 * It leaves a branch that someone else has moved meanwhile. If the owner's folder has the branch checked out, its files
 * go back too, unless they are those of a turn that is not `abandoned`.
 */
const putBack = Effect.fnUntraced(function* (
  keeper: Kept.Keeper,
  ref: string,
  { from, to, abandoned }: { readonly from: string; readonly to: string; readonly abandoned?: boolean },
): Steps<void> {
  const { repo } = keeper
  yield* tell(keeper, "branch_restored", ref, from)
  const stdin = `update ${ref} ${to} ${from}\n`
  if (!(yield* succeeds(repo, ["update-ref", "-m", "loopx: put back", "--stdin"], { stdin }))) return
  if (!abandoned && (yield* Ledger.agentUntil(Ledger.branchHome(repo.stateDir))) !== undefined) return
  const checkout = yield* Repository.checkoutOf(repo, decoded(ref))
  if (checkout === undefined || !repo.stateDir.startsWith(`${checkout.top}/`)) return
  yield* attempt(checkout, ["update-index", "-q", "--refresh"])
  // Git declines where that would overwrite an uncommitted change.
  yield* attempt(checkout, ["read-tree", "-m", "-u", from, to])
})

/**
 * Puts back the branches that the agent moved, and names those that may have been its doing. The owner goes on working
 * beside a worktree, and in the folder of a turn that a crash left `abandoned`, so their own commits are no news there.
 * `checkedOut` is the branch on which the turn ended.
 */
export const restore = Effect.fnUntraced(function* (
  site: Ledger.Site,
  before: Tips,
  { goalId, checkedOut, abandoned = false }: { goalId: string; checkedOut?: string | undefined; abandoned?: boolean },
): Steps<void> {
  const { repo, mode } = site
  const goalRef = Refs.branchRef(goalId)
  const mark = markOf({ ...site.place, goalId })
  const now = yield* tips(repo)
  for (const [ref, was] of Object.entries(before)) {
    const is = now[ref]
    if (is === was || (ref === goalRef && mode === "branch" && !abandoned)) continue
    const isLoopxOwn = ref.startsWith("refs/heads/loopx/")
    if (is === undefined) {
      if (ref === goalRef || !isLoopxOwn) yield* tell(site, "branch_deleted", ref, was)
      if (ref === goalRef) yield* git(repo, ["update-ref", "--create-reflog", "-m", "loopx: put back", ref, was])
      continue
    }
    const moves = yield* movesOf(repo, ref, was)
    const wasHere = mode === "worktree" && ref === goalRef && checkedOut === Refs.branchName(goalId)
    const others = moves.filter(({ by }) => by !== mark)
    const isAgents = moves[0]?.by === mark || (wasHere && others.length === moves.length)
    const rightful = !isAgents ? is : moves[0]?.by === mark ? (others[0]?.to ?? was) : was
    if (rightful !== is) yield* putBack(site, ref, { from: is, to: rightful, abandoned })
    if (rightful === was) continue
    const builtOnAgents = moves.slice(moves.findIndex(({ by }) => by !== mark)).some(({ by }) => by === mark)
    // With no reflog, nothing says who it was.
    const mayBeAgents = builtOnAgents || moves.length === 0 || (mode !== "worktree" && !abandoned)
    const suspect =
      ref === goalRef
        ? (abandoned && builtOnAgents) || !(yield* Refs.contains(repo, rightful, was))
        : mayBeAgents && !isLoopxOwn
    if (suspect) yield* tell(site, "branch_moved", ref, was)
  }
})

/** A branch's tip without what an agent has done to it in a turn that has not ended, so that nobody builds on that. */
export const vettedTip = Effect.fnUntraced(function* (
  repo: Repo,
  goalId: string,
  name: string,
): Steps<string | undefined> {
  const [decodedRef, ref] = [`refs/heads/${name}`, raw(`refs/heads/${name}`)]
  const tip = yield* Refs.readOne(repo, decodedRef)
  const log = Disk.read(repo.commonDir, `logs/${ref}`)?.trimEnd()
  if (tip === undefined || log?.includes(agentMark, log.lastIndexOf("\n")) === false) return tip
  const moves = yield* movesOf(repo, ref)
  const by = moves[0]?.by ?? ""
  const agentId = by.startsWith(agentMark) ? /\/(.+)\)$/.exec(by)?.[1] : undefined
  const rightful = moves.find(({ by }) => !by.startsWith(agentMark))?.to
  if (agentId === undefined || rightful === undefined || rightful === tip) return tip
  yield* putBack({ repo, place: { goalId, agentId } }, ref, { from: tip, to: rightful })
  return yield* Refs.readOne(repo, decodedRef)
})
