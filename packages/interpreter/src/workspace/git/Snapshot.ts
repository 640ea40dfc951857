/** Reads the state of a working tree, and stores its files as a git tree without touching the owner's index. */
import { join, relative } from "node:path"
import { Effect } from "effect"
import * as Disk from "./Disk.ts"
import * as FileKinds from "./FileKinds.ts"
import { decoded, git, raw, records, type Repo, runIn, terminated } from "./Git.ts"
import * as Index from "./Index.ts"
import { type Steps, type Task } from "./Io.ts"
import * as Trees from "./Trees.ts"

/** All paths are raw. */
export interface Status {
  /** Undefined before the first commit. */
  readonly head: string | undefined
  /** Undefined when HEAD is detached. */
  readonly branch: string | undefined
  /** Tracked files that differ from HEAD, in the index or on disk. */
  readonly dirty: ReadonlyArray<string>
  readonly staged: boolean
  /** Files that are staged in a version which is neither HEAD's nor the one on disk. */
  readonly onlyStaged: ReadonlyArray<string>
  readonly untracked: ReadonlyArray<string>
  /** What git ignores. In a snapshot, also what it `omitted`. A folder ends in a slash. */
  readonly unseen: ReadonlyArray<string>
}

export type Omission = "nested" | "too_large" | "dependencies"

export interface Snapshot extends Status {
  readonly tree: string
  readonly tracked: Index.Tracked
  /** What git does not ignore and the tree lacks all the same. */
  readonly omitted: ReadonlyMap<string, Omission>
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
  const lists: Record<"dirty" | "untracked" | "unseen" | "onlyStaged", Array<string>> = {
    dirty: [],
    untracked: [],
    unseen: [],
    onlyStaged: [],
  }
  let staged = false
  for (const record of records(output)) {
    const fields = record.split(" ")
    const kind = record.charAt(0)
    const path = fields.slice(fieldsBeforePath[kind]).join(" ")
    if (kind === "#") headers.set(fields[1], fields[2])
    else if (path.startsWith(stateDir)) continue
    else if (kind === "!") lists.unseen.push(path)
    else if (kind === "?") lists.untracked.push(path)
    else {
      lists.dirty.push(path)
      staged ||= !fields[1]?.startsWith(".") || fields[1] === ".A"
      if (kind === "1" && /^[AMT][^.]/.test(fields[1] ?? "")) lists.onlyStaged.push(path)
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

/** Whether a path is one of `paths`, or lies in one of its folders. */
export const within = (paths: Iterable<string>): ((path: string) => boolean) => {
  const known = new Set(paths)
  return (path) => known.size > 0 && (known.has(path) || Disk.foldersAbove(path).some((folder) => known.has(folder)))
}

/** A folder outside git may hold repositories. Their files are its files, but for those that they ignore. */
const withNestedFiles = Effect.fnUntraced(function* (
  repo: Repo,
  untracked: ReadonlyArray<string>,
): Steps<ReadonlyArray<string>> {
  const list = ["ls-files", "-z", "--cached", "--others", "--exclude-standard"]
  const expanded = yield* Effect.forEach(untracked, (path) =>
    path.endsWith("/")
      ? Effect.map(runIn(join(repo.top, decoded(path)), list), ({ stdout }) =>
          records(stdout).map((file) => path + file),
        )
      : Effect.succeed([path]),
  )
  return expanded.flat()
})

const omissionsOf = Effect.fnUntraced(function* (
  repo: Repo,
  untracked: ReadonlyArray<string>,
  tracked: Index.Tracked,
): Steps<ReadonlyMap<string, Omission>> {
  const candidates = FileKinds.packageFolders(untracked)
  // A project that tracks files in such a folder means to.
  const inUse = new Set(candidates.length === 0 ? [] : tracked.paths.flatMap(Disk.foldersAbove))
  const unused = candidates.filter((folder) => !inUse.has(folder))
  const packages = yield* FileKinds.unlessWanted(repo, unused)
  const omitted = new Map<string, Omission>(packages.map((folder) => [folder, "dependencies"]))
  const isPackaged = within(packages)
  for (const path of untracked.filter((path) => !isPackaged(path))) {
    if (path.endsWith("/")) omitted.set(path, "nested")
    else if ((Disk.statOf(repo.top, path)?.size ?? 0) > maxFileBytes) omitted.set(path, "too_large")
  }
  return omitted
})

/** The index as a tree, with these paths as they are on disk. They are named one by one, which takes linear time. */
const treeWith = (repo: Repo, tracked: Index.Tracked, paths: ReadonlySet<string>): Task<string> =>
  Index.withCopy(
    repo,
    tracked,
    Effect.fnUntraced(function* (index) {
      const update = (flags: ReadonlyArray<string>, some: ReadonlyArray<string>): Task<unknown> =>
        some.length === 0
          ? Effect.void
          : git(repo, ["update-index", ...flags, "-z", "--stdin"], { index, stdin: terminated(some) })

      const statOf = Disk.inspector(repo.top)
      const submodules = new Set(tracked.submodules)
      const [present, gone]: [Array<string>, Array<string>] = [[], []]
      for (const path of [...paths].sort()) {
        const stat = statOf(path)
        // A file that cannot be read is as good as ignored.
        if (stat?.isFile() && !Disk.isReadable(repo.top, path)) continue
        if (stat?.isFile() || stat?.isSymbolicLink() || (stat && submodules.has(path))) present.push(path)
        else gone.push(path)
      }
      yield* update(["--no-skip-worktree"], tracked.hidden)
      yield* update(["--no-assume-unchanged"], tracked.hidden)
      yield* update(["--force-remove"], gone)
      yield* update(["--add", "--remove", "--replace"], present)
      return yield* git(repo, ["write-tree"], { index })
    }),
  )

const store = Effect.fnUntraced(function* (
  repo: Repo,
  known: Status | undefined,
  follow: ReadonlyArray<string>,
): Steps<Snapshot> {
  const [now, tracked] = [known ?? (yield* status(repo)), yield* Index.tracked(repo)]
  const found = repo.shadow ? yield* withNestedFiles(repo, now.untracked) : now.untracked
  const omitted = yield* omissionsOf(repo, found, tracked)
  const isOmitted = within(omitted.keys())
  const untracked = found.filter((path) => !isOmitted(path))
  const unseen = [...now.unseen, ...omitted.keys()]
  const followed = follow
    .filter(within(unseen))
    .filter((path) => (Disk.statOf(repo.top, path)?.size ?? Infinity) <= maxFileBytes)
  const paths = new Set([...now.dirty, ...untracked, ...tracked.hidden, ...followed])
  const tree = yield* paths.size === 0 && now.head ? Trees.treeOf(repo, now.head) : treeWith(repo, tracked, paths)
  return { ...now, tree, tracked, untracked, unseen, omitted }
})

/**
 * Tracked and untracked files as they are on disk. `known` saves a second look. The files to `follow` are taken even if
 * git has been told to ignore them since, because leaving its view does not delete a file.
 */
export const take = (repo: Repo, known?: Status, follow: ReadonlyArray<string> = []): Task<Snapshot> =>
  // Git gives up when a file vanishes while it reads.
  Effect.catchTag(store(repo, known, follow), "Fault", () => Effect.retry(store(repo, undefined, follow), { times: 2 }))

/** Whether a file is on disk although a snapshot lacks it, as one does that has outgrown the limit. */
export const isOutOfView = (repo: Repo): ((path: string) => boolean) => {
  const statOf = Disk.inspector(repo.top)
  return (path) => statOf(path)?.isDirectory() === false
}
