/** What a new goal needs to know about the project. */
import { join, resolve } from "node:path"
import { Effect, FileSystem } from "effect"
import * as Toolchain from "../../model/Toolchain.ts"
import { type Repo, ask, decoded, git, records, shown } from "../git/Git.ts"
import type { Steps, Task } from "../git/Io.ts"
import * as Snapshot from "../git/Snapshot.ts"
import * as Base from "./Base.ts"

const filesFrom = Effect.fnUntraced(function* (
  names: ReadonlyArray<string>,
  read: (name: string) => Task<string | undefined>,
): Steps<Toolchain.ProjectFiles> {
  const texts: Record<string, string> = {}
  for (const name of Toolchain.telling) if (names.includes(name)) texts[name] = (yield* read(name)) ?? ""
  return { names, texts }
})

export const filesIn = (folder: string): Task<Toolchain.ProjectFiles> =>
  FileSystem.FileSystem.use((fs) =>
    Effect.flatMap(fs.readDirectory(folder), (names) =>
      filesFrom(names, (name) => Effect.orElseSucceed(fs.readFileString(join(folder, name)), () => undefined)),
    ),
  )

/** As they are committed, which is how a worktree will have them. */
export const filesAt = Effect.fnUntraced(function* (repo: Repo, base: string): Steps<Toolchain.ProjectFiles> {
  const commit = yield* Base.commitOf(repo, base)
  const paths = records(yield* git(repo, ["ls-tree", "--name-only", "-z", commit, "--", repo.prefix || "."]))
  const names = paths.map((path) => decoded(path).slice(repo.prefix.length))
  return yield* filesFrom(names, (name) => ask(repo, "cat-file", "blob", `${commit}:${repo.prefix}${name}`))
})

export const uncommitted = (repo: Repo): Task<ReadonlyArray<string>> =>
  Effect.map(Snapshot.status(repo), ({ dirty, untracked }) => [...dirty, ...untracked].map((path) => shown(repo, path)))

/** The hooks that `git commit` would run, and could be refused by. */
export const commitHooks = Effect.fnUntraced(function* (repo: Repo): Steps<ReadonlyArray<string>> {
  const fs = yield* FileSystem.FileSystem
  const path = yield* git(repo, ["rev-parse", "--git-path", "hooks"], { hooks: true })
  const folder = resolve(repo.top, decoded(path))
  return yield* Effect.filter(["pre-commit", "prepare-commit-msg", "commit-msg"], (name) =>
    fs.stat(join(folder, name)).pipe(
      Effect.map(({ mode }) => (mode & 0o111) !== 0),
      Effect.orElseSucceed(() => false),
    ),
  )
})
