/** Git's index: what it says beyond `git status`, and copies of it from which snapshots are made. */
import type { Buffer } from "node:buffer"
import { copyFileSync, readFileSync, renameSync, statSync, utimesSync } from "node:fs"
import { join } from "node:path"
import { Effect } from "effect"
import * as Disk from "./Disk.ts"
import { type Options, type Repo, git, records } from "./Git.ts"
import { type Steps, type Task, onDisk } from "./Io.ts"
import { withScratch } from "./Repository.ts"

/** All paths are raw. */
export interface Tracked {
  readonly paths: ReadonlyArray<string>
  /** Files whose changes git is told to overlook, with `skip-worktree` or `assume-unchanged`. */
  readonly hidden: ReadonlyArray<string>
  readonly submodules: ReadonlyArray<string>
}

const fileOf = (repo: Repo): string => join(repo.gitDir, "index")

/** The paths in an index of git's usual form, unless it has a submodule, a flag or a part in another file. */
const plainPaths = (index: Buffer): ReadonlyArray<string> | undefined => {
  if (index.toString("latin1", 0, 8) !== "DIRC\0\0\0\x02") return undefined
  const paths: Array<string> = []
  let at = 12
  for (let left = index.readUInt32BE(8); left > 0; left--) {
    const [mode, flags, end] = [index.readUInt32BE(at + 24), index.readUInt16BE(at + 60), index.indexOf(0, at + 62)]
    if (mode === 0o160000 || flags >= 0x1000) return undefined
    paths.push(index.toString("latin1", at + 62, end))
    at += (end - at + 8) & ~7
  }
  // An extension whose name is in lower case changes what the entries mean.
  for (; at < index.length - 20; at += 8 + index.readUInt32BE(at + 4)) if (index.readUInt8(at) > 0x5a) return undefined
  return paths
}

export const tracked = Effect.fnUntraced(function* (repo: Repo): Steps<Tracked> {
  const paths = repo.isStandard ? Disk.orNothing(() => plainPaths(readFileSync(fileOf(repo)))) : undefined
  if (paths !== undefined) return { paths, hidden: [], submodules: [] }
  const lines = records(yield* git(repo, ["ls-files", "-v", "--stage", "-z"]))
  const pathOf = (line: string): string => line.slice(line.indexOf("\t") + 1)
  // A sparse checkout marks the files that it leaves out in the same way.
  const isSparse = Disk.statOf(repo.gitDir, "info/sparse-checkout") !== undefined
  const isLeftOut = (line: string): boolean =>
    isSparse && /^s/i.test(line) && Disk.statOf(repo.top, pathOf(line)) === undefined
  return {
    paths: lines.map(pathOf),
    hidden: lines.filter((line) => /^[a-zS]/.test(line) && !isLeftOut(line)).map(pathOf),
    submodules: lines.filter((line) => line.startsWith("160000", 2)).map(pathOf),
  }
})

/** Git trusts a file's recorded size and time only if the index is newer, so a copy must not look newer. */
const timeFor = (index: string): Date => new Date(statSync(index).mtimeMs - 1)

/** In a worktree of loopx's own, the last copy and the tree that it holds. */
const lastCopy = new WeakMap<Repo, { readonly tree: string; readonly bytes: Buffer; readonly time: Date }>()

/** Gives the tree that `build` makes in a copy of the index. */
export const withCopy = (repo: Repo, { hidden }: Tracked, build: (index: string) => Task<string>): Task<string> =>
  withScratch(repo.stateDir, (index) => {
    const copy = onDisk(() => {
      if (Disk.statOf(repo.gitDir, "index") === undefined) return
      const time = timeFor(fileOf(repo))
      copyFileSync(fileOf(repo), index)
      utimesSync(index, time, time)
    })
    const keep = (tree: string): void => {
      // A shadow repository's index is loopx's own, and spares the next snapshot from reading every file.
      if (repo.shadow) Disk.orNothing(() => renameSync(index, fileOf(repo)))
      else if (repo.owned && repo.isStandard && hidden.length === 0)
        lastCopy.set(repo, { tree, bytes: readFileSync(index), time: timeFor(index) })
    }
    return Effect.tap(Effect.andThen(copy, build(index)), (tree) => onDisk(() => keep(tree)))
  })

/** Makes the index hold HEAD, whose tree is given. A snapshot of that tree has done most of the work already. */
export const reset = (repo: Repo, tree: string, options: Options): Task<unknown> =>
  Effect.suspend(() => {
    const last = lastCopy.get(repo)
    lastCopy.delete(repo)
    const isDone = last?.tree === tree && Disk.writeLocked(fileOf(repo), last.bytes, last.time)
    return isDone ? Effect.void : git(repo, ["reset", "--quiet"], options)
  })
