/** Reads the files by which a project's toolchain is told. */
import { basename, dirname, join } from "node:path"
import { Effect } from "effect"
import * as Toolchain from "../../model/Toolchain.ts"
import * as Disk from "../git/Disk.ts"
import { type Repo, attempt, decoded, records } from "../git/Git.ts"
import type { Steps, Task } from "../git/Io.ts"
import * as Objects from "../git/Objects.ts"

/** Each folder is named from the top, with a slash at its end unless it is the top. */
interface Source {
  readonly names: (folder: string) => Task<ReadonlyArray<string>>
  readonly paths: (folder: string) => Task<ReadonlyArray<string>>
  readonly text: (path: string) => Task<string | undefined>
}

const listing = (repo: Repo, ...args: ReadonlyArray<string>): Task<ReadonlyArray<string>> =>
  Effect.map(attempt(repo, args), ({ stdout }) => records(stdout).map(decoded))

const inCommit = (repo: Repo, commit: string): Source => ({
  names: (folder) => listing(repo, "ls-tree", "--name-only", "-z", `${commit}:${folder}`),
  paths: (folder) => listing(repo, "ls-tree", "-r", "--name-only", "-z", `${commit}:${folder}`),
  text: (path) => Objects.read(repo, "blob", `${commit}:${path}`),
})

const onDisk = (top: string, repo?: Repo): Source => ({
  names: (folder) => Effect.sync(() => Disk.namesIn(join(top, folder), "").map(decoded)),
  paths: (folder) => (repo ? listing(repo, "-C", `./${folder}`, "ls-files", "-z") : Effect.succeed([])),
  text: (path) => Effect.sync(() => Disk.read(join(top, dirname(path)), basename(path))),
})

const mostMembers = 100

const readFolder = Effect.fnUntraced(function* (
  source: Source,
  folder: string,
  apart: boolean,
): Steps<Toolchain.ProjectFiles> {
  const names = yield* source.names(folder)
  const paths = names.includes("package.json") ? yield* source.paths(folder) : []
  const texts: Record<string, string> = {}
  const read = (path: string): Task<string> =>
    Effect.map(source.text(folder + path), (text) => (texts[path] = decoded(text ?? "")))
  const files = { names, texts, paths, apart }
  yield* Effect.forEach(
    Toolchain.telling.filter((name) => names.includes(name)),
    read,
  )
  yield* Effect.forEach(Toolchain.memberManifests(files).slice(0, mostMembers), read)
  if (folder === "") return files
  const above = yield* readFolder(source, folder.replace(/[^/]+\/$/, ""), apart)
  return { ...files, parent: { files: above, child: basename(folder) } }
})

/** As `commit` has them, which is how a worktree will. Without one, as they are in the project folder. */
export const read = (root: string, repo?: Repo, commit?: string): Task<Toolchain.ProjectFiles> =>
  repo && commit
    ? readFolder(inCommit(repo, commit), repo.prefix, true)
    : readFolder(onDisk(repo?.top ?? root, repo), repo?.prefix ?? "", false)
