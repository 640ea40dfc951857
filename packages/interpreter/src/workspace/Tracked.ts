/** What the index says of the tracked files, beyond what `git status` shows. */
import { Effect } from "effect"
import * as Disk from "./Disk.ts"
import { type Repo, git, records } from "./Git.ts"
import type { Steps } from "./Task.ts"

/** All paths are raw. */
export interface Tracked {
  readonly paths: ReadonlyArray<string>
  /** Files whose changes git is told to overlook, with `skip-worktree` or `assume-unchanged`. */
  readonly hidden: ReadonlyArray<string>
  readonly submodules: ReadonlyArray<string>
}

const lastRead = new WeakMap<Repo, { readonly stamp: string; readonly tracked: Tracked }>()

/** Asks git only when the index has been written since the last time. */
export const read = Effect.fnUntraced(function* (repo: Repo): Steps<Tracked> {
  const stat = Disk.statOf(repo.gitDir, "index")
  const stamp = `${stat?.ino} ${stat?.ctimeMs} ${stat?.size}`
  const last = lastRead.get(repo)
  if (last?.stamp === stamp) return last.tracked

  const lines = records(yield* git(repo, ["ls-files", "-v", "--stage", "-z"]))
  const pathOf = (line: string): string => line.slice(line.indexOf("\t") + 1)
  // A sparse checkout marks the files that it leaves out in the same way.
  const isSparse = Disk.statOf(repo.gitDir, "info/sparse-checkout") !== undefined
  const isLeftOut = (line: string): boolean =>
    isSparse && /^s/i.test(line) && Disk.statOf(repo.top, pathOf(line)) === undefined
  const tracked = {
    paths: lines.map(pathOf),
    hidden: lines.filter((line) => /^[a-zS]/.test(line) && !isLeftOut(line)).map(pathOf),
    submodules: lines.filter((line) => line.startsWith("160000", 2)).map(pathOf),
  }
  lastRead.set(repo, { stamp, tracked })
  return tracked
})
