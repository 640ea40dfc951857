/** A checkout in a worktree: one that is there, has the owner's ignored files and is set up whenever it is used. */
import { join } from "node:path"
import { Effect, FileSystem } from "effect"
import type { LoopxError } from "@loopx/core"
import type { Checker } from "./Checker.ts"
import { type Repo, projectFolder } from "./Git.ts"
import * as Setup from "./Setup.ts"
import { type Steps, type Task, exists } from "./Task.ts"
import * as WorkRecords from "./WorkRecords.ts"
import type { Checkout, Place } from "./Workspace.ts"
import * as WorktreeFolders from "./WorktreeFolders.ts"

export interface Tools {
  readonly checker: Checker["Service"]
  readonly run: <A>(task: Task<A>) => Effect.Effect<A, LoopxError>
  readonly checkoutOf: (site: WorkRecords.Site) => Checkout
}

export const open = Effect.fnUntraced(function* (
  project: Repo,
  place: Place,
  midTurn: boolean,
  { checker, run, checkoutOf }: Tools,
): Steps<Checkout> {
  const fs = yield* FileSystem.FileSystem
  const home = WorktreeFolders.homeOf(project, place)
  const made = Effect.gen(function* () {
    const worktree = yield* WorktreeFolders.ensure(project, place)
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
    if (failure && !(yield* WorkRecords.load(home)).work?.edits.length) return yield* Setup.failed(failure)
  })
  if (!midTurn && (yield* WorktreeFolders.readMarker(home))?.setupCommand !== place.setupCommand) yield* ready

  const checkout = checkoutOf({
    get repo() {
      return worktree
    },
    place,
    mode: "worktree",
    home,
  })
  return {
    ...checkout,
    start: (attempt) => run(restored.pipe(Effect.andThen(checkout.start(attempt)), Effect.tap(ready))),
    merge: (commit, check) => {
      const setUpAndCheck = Effect.flatMap(run(refreshed), (failure) => (failure ? Effect.succeed(false) : check))
      return Effect.andThen(run(restored), checkout.merge(commit, setUpAndCheck))
    },
    setUp: run(refreshed),
    probablyMissing: (output) => run(Setup.probablyMissing({ project, worktree, place }, output)),
  }
})
