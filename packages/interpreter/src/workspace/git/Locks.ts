/** Lock files that a killed git left behind, and that would make a commit fail after its turn was paid for. */
import { join } from "node:path"
import { Effect } from "effect"
import { Refused } from "@loopx/core"
import * as Disk from "./Disk.ts"
import { type Repo, isOwnLock, staleLockMs } from "./Git.ts"
import { type Steps, type Task, remove } from "./Io.ts"

/** A span of time in which only a turn worked in the folder. */
export interface Span {
  readonly since: number
  readonly until?: number | undefined
}

/** Waits for fresh locks, removes the stale ones that are loopx's or a turn's, and gives one that is left. */
export const clear = Effect.fnUntraced(function* (repo: Repo, turn?: Span): Steps<string | undefined> {
  for (const name of ["index.lock", "HEAD.lock", "reftable/tables.list.lock"]) {
    const lock = join(repo.gitDir, name)
    const madeAt = (): number | undefined => Disk.statOf(repo.gitDir, name)?.mtimeMs
    const isFresh = (): boolean => Date.now() - (madeAt() ?? 0) < staleLockMs
    for (let waited = 0; waited < 2 * staleLockMs && isFresh(); waited += 50) yield* Effect.sleep(50)
    const time = madeAt()
    if (time === undefined || isFresh()) continue
    if (!isOwnLock(repo, lock) && !(turn && time >= turn.since && time <= (turn.until ?? Infinity))) return lock
    yield* remove(lock)
  }
  return undefined
})

export const requireNone = (repo: Repo, turn?: Span): Task<void> =>
  Effect.flatMap(clear(repo, turn), (lock) =>
    lock === undefined
      ? Effect.void
      : new Refused({
          code: "git_locked",
          problem: `Git's lock file ${lock} is in the way, so nothing could be committed.`,
          hint: "Let the git command that holds it finish. If none is running, delete the file. Then run again.",
        }),
  )
