/** A checkout in a worktree: one that is there, has the owner's ignored files and is set up whenever it is used. */
import { join } from "node:path"
import { Effect, FileSystem, type Semaphore } from "effect"
import type { LoopxError } from "@loopx/core"
import * as BaseMerge from "../branch/BaseMerge.ts"
import type { Checker } from "../Checker.ts"
import * as GitCheckout from "../checkout/GitCheckout.ts"
import { type Repo, projectFolder } from "../git/Git.ts"
import { type Steps, type Task, exists } from "../git/Io.ts"
import * as Ledger from "../recovery/Ledger.ts"
import type { Checkout, Place } from "../Workspace.ts"
import * as Setup from "./Setup.ts"
import * as Worktrees from "./Worktrees.ts"

export interface Tools {
  readonly checker: Checker["Service"]
  readonly run: <A>(task: Task<A>) => Effect.Effect<A, LoopxError>
  /** Of merges that run at once only one can win, and the others would run their checks again. */
  readonly merging: Semaphore.Semaphore
  readonly checkoutOf: (site: Ledger.Site) => Checkout
}

export const open = Effect.fnUntraced(function* (
  project: Repo,
  place: Place,
  midTurn: boolean,
  { checker, run, checkoutOf, merging }: Tools,
): Steps<Checkout> {
  const fs = yield* FileSystem.FileSystem
  const home = Worktrees.homeOf(project, place)
  const made = Effect.gen(function* () {
    const worktree = yield* Worktrees.ensure(project, place)
    yield* fs.makeDirectory(projectFolder(worktree), { recursive: true })
    if (!midTurn) yield* Setup.copyFiles({ project, worktree, place })
    return worktree
  })
  let worktree = yield* made
  // Landing removes the worktrees of a run that is waiting.
  const restored = Effect.gen(function* () {
    if (!(yield* exists(join(worktree.top, ".git")))) worktree = yield* made
  })
  const refreshed = Effect.suspend(() => Setup.refresh({ project, worktree, place }, checker))
  const ready = Effect.gen(function* () {
    const failure = yield* refreshed
    // Where unfinished edits broke the set-up, the next attempt has to mend it.
    if (failure && !(yield* Ledger.load(home)).work?.edits.length) return yield* Setup.failed(failure)
  })
  if (!midTurn && (yield* Worktrees.readMarker(home))?.setupCommand !== place.setupCommand) yield* ready

  const site: Ledger.Site = {
    get repo() {
      return worktree
    },
    place,
    mode: "worktree",
    home,
  }
  const checkout = checkoutOf(site)
  return {
    ...checkout,
    start: (attempt) =>
      // A merge may start with a conflict in a lockfile, which is the agent's to resolve.
      run(restored.pipe(Effect.andThen(checkout.start(attempt)), Effect.tap(attempt.merges ? refreshed : ready))),
    commit: (attempt, message) =>
      Effect.flatMap(checkout.commit(attempt, message), (commit) =>
        commit === undefined && attempt.merges
          ? Effect.map(run(BaseMerge.draftUnder(worktree, "HEAD")), (draft) => draft?.id)
          : Effect.succeed(commit),
      ),
    merge: (...given) => merging.withPermits(1)(Effect.andThen(run(restored), checkout.merge(...given))),
    setAside: run(Effect.suspend(() => GitCheckout.setAside(site))),
    setUp: run(refreshed),
    probablyMissing: (output) => run(Setup.probablyMissing({ project, worktree, place }, output)),
  }
})
