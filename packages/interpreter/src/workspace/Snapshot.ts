/** Reads the state of a working tree, and stores its files as a git tree without touching the owner's index. */
import { join, relative } from "node:path"
import { Effect, FileSystem } from "effect"
import { attempt, decoded, failure, git, raw, records, type Repo, terminated } from "./Git.ts"
import { withScratch } from "./Repository.ts"
import { infoOf, modifiedAt, type Steps, type Task } from "./Task.ts"

/** All paths are raw. */
export interface Status {
  /** Undefined before the first commit. */
  readonly head: string | undefined
  /** Undefined when HEAD is detached. */
  readonly branch: string | undefined
  /** Tracked files that differ from HEAD, in the index or on disk. */
  readonly dirty: ReadonlyArray<string>
  readonly staged: boolean
  readonly untracked: ReadonlyArray<string>
  /** What a snapshot leaves out: ignored paths, nested repositories, huge files. A folder ends in a slash. */
  readonly unseen: ReadonlyArray<string>
  /** Files of the state folder that git does not ignore. */
  readonly own: ReadonlyArray<string>
}

export interface Snapshot extends Status {
  readonly tree: string
}

export const maxFileBytes: number = 100 * 1024 * 1024

const fieldsBeforePath: Readonly<Record<string, number>> = { "1": 8, u: 10, "?": 1, "!": 1 }

export const status = Effect.fnUntraced(function* (repo: Repo): Steps<Status> {
  const output = yield* git(repo, [
    "status",
    "--porcelain=v2",
    "-z",
    "--branch",
    "--no-ahead-behind",
    "--no-renames",
    "--untracked-files=all",
    "--ignored=matching",
    "--ignore-submodules=dirty",
  ])
  const stateDir = raw(`${relative(repo.top, repo.stateDir)}/`)
  const headers = new Map<string | undefined, string | undefined>()
  const lists: Record<"dirty" | "untracked" | "unseen" | "own", Array<string>> = {
    dirty: [],
    untracked: [],
    unseen: [],
    own: [],
  }
  let staged = false
  for (const record of records(output)) {
    const fields = record.split(" ")
    const kind = record.charAt(0)
    const path = fields.slice(fieldsBeforePath[kind]).join(" ")
    if (kind === "#") headers.set(fields[1], fields[2])
    else if (path.startsWith(stateDir)) lists.own.push(...(kind === "!" ? [] : [path]))
    else if (kind === "!") lists.unseen.push(path)
    else if (kind === "?") lists.untracked.push(path)
    else {
      lists.dirty.push(path)
      staged ||= !fields[1]?.startsWith(".") || fields[1] === ".A"
    }
  }
  const head = headers.get("branch.oid")
  const branch = headers.get("branch.head")
  return {
    ...lists,
    staged,
    head: head === "(initial)" ? undefined : head,
    branch: branch === "(detached)" ? undefined : branch,
  }
})

const isLeftOut = (repo: Repo, path: string): Task<boolean> =>
  path.endsWith("/")
    ? Effect.succeed(true)
    : Effect.map(infoOf(join(repo.top, decoded(path))), (info) => Number(info?.size ?? 0) > maxFileBytes)

const store = (repo: Repo, known?: Status): Task<Snapshot> =>
  withScratch(
    repo.stateDir,
    Effect.fnUntraced(function* (folder) {
      const fs = yield* FileSystem.FileSystem
      const now = known ?? (yield* status(repo))
      const index = join(folder, "index")
      const original = join(repo.gitDir, "index")
      const writtenAt = yield* modifiedAt(original)
      if (writtenAt !== undefined) {
        yield* fs.copyFile(original, index)
        // Git trusts a file's recorded size and time only if the index is newer, so the copy must not look newer.
        yield* fs.utimes(index, new Date(writtenAt - 1), new Date(writtenAt - 1))
      }
      const leftOut = yield* Effect.filter(now.untracked, (path) => isLeftOut(repo, path), { concurrency: 16 })
      const added = now.dirty.length + now.untracked.length > leftOut.length
      if (added) {
        const stdin = terminated([".", ...[...leftOut, ...now.own].map((path) => `:(exclude,literal)${path}`)])
        const args = ["add", "--all", "--sparse", "--ignore-errors", "--pathspec-from-file=-", "--pathspec-file-nul"]
        const output = yield* attempt(repo, args, { index, stdin })
        // Exit code 1 stands for files that could not be read, which are as good as ignored.
        if (output.code > 1 || /insert into database/.test(output.stderr)) return yield* failure("add", output)
      }
      const tree = yield* git(repo, ["write-tree"], { index })
      // A shadow repository's index is loopx's own, and spares the next snapshot from reading every file.
      if (repo.shadow && added) yield* fs.rename(index, original)
      return { ...now, tree, unseen: [...now.unseen, ...leftOut] }
    }),
  )

/** Tracked and untracked files as they are on disk. `known` saves a second look. */
export const take = (repo: Repo, known?: Status): Task<Snapshot> =>
  // Git gives up when a file vanishes while it reads.
  Effect.catchTag(store(repo, known), "Fault", () => Effect.retry(store(repo), { times: 2 }))

/** Whether a path is one of `paths`, or lies in one of its folders. */
export const within = (paths: ReadonlyArray<string>): ((path: string) => boolean) => {
  const known = new Set(paths)
  return (path) => known.has(path) || [...path.matchAll(/\//g)].some(({ index }) => known.has(path.slice(0, index + 1)))
}
