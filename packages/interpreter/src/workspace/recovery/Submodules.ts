/** The work inside submodules, of which a snapshot holds only the commit's id. All paths are raw. */
import { cpSync } from "node:fs"
import { join } from "node:path"
import { Effect } from "effect"
import * as Disk from "../git/Disk.ts"
import { type Repo, decoded, records, runIn } from "../git/Git.ts"
import { type Steps, type Task, discard, onDisk } from "../git/Io.ts"
import * as Kept from "./Kept.ts"

const isCheckedOut = (repo: Repo, path: string): boolean => Disk.inspector(repo.top)(`${path}/.git`) !== undefined

/** Only `protocol` may be used, since even a look can make git fetch a missing object. */
const askIn = (repo: Repo, path: string, args: ReadonlyArray<string>, protocol = "none"): Task<string> => {
  const folder = join(repo.top, decoded(path))
  const env = { GIT_WORK_TREE: folder, GIT_ALLOW_PROTOCOL: protocol }
  return Effect.map(runIn(folder, args, { env }), ({ code, stdout }) => (code === 0 ? stdout : ""))
}

/** A confined agent can write a submodule's settings, so no program that they name may run. */
const statusIn = Effect.fnUntraced(function* (repo: Repo, path: string): Steps<ReadonlyArray<string>> {
  const listing = yield* askIn(repo, path, ["config", "-z", "--name-only", "--get-regexp", "^filter\\."])
  const names = [...records(listing).map(decoded), "core.fsmonitor"]
  // `-c` cannot name such a filter.
  if (names.some((name) => name.includes("=") || name.includes("\ufffd"))) return [path]
  const flags = ["--porcelain", "-z", "--no-renames", "--untracked-files=all", "--ignore-submodules=all"]
  const lines = yield* askIn(repo, path, [...names.flatMap((name) => ["-c", `${name}=`]), "status", ...flags])
  return records(lines).map((line) => `${path}/${line.slice(3)}`)
})

/** The files in these submodules that are changed or untracked there. */
export const uncommitted = (repo: Repo, submodules: ReadonlyArray<string>): Task<ReadonlyArray<string>> =>
  Effect.map(
    Effect.forEach(submodules, (path) => (isCheckedOut(repo, path) ? statusIn(repo, path) : Effect.succeed([]))),
    (found) => found.flat(),
  )

/**
 * A worktree has clones of its own, and the goal's branch may point to a commit that is only there. This moves those
 * with unpushed commits or uncommitted files to `folder`, and gives the owner's clone the commit. Gives their paths.
 */
export const keep = Effect.fnUntraced(function* (
  project: Repo,
  { repo, place }: Kept.Keeper,
  submodules: ReadonlyArray<string>,
  folder: string,
): Steps<ReadonlyArray<string>> {
  const kept: Array<string> = []
  for (const path of submodules.filter((each) => isCheckedOut(repo, each))) {
    const unpushed = yield* askIn(repo, path, ["rev-list", "-1", "--reflog", "HEAD", "--not", "--remotes", "--tags"])
    if (unpushed === "" && (yield* statusIn(repo, path)).length === 0) continue
    const [gitDir, head] = decoded(yield* askIn(repo, path, ["rev-parse", "--absolute-git-dir", "HEAD"])).split("\n")
    if (!gitDir || !head) continue
    if (unpushed !== "" && isCheckedOut(project, path)) {
      const flags = ["--quiet", "--no-tags", "--no-write-fetch-head"]
      yield* askIn(project, path, ["fetch", ...flags, "--", gitDir, `HEAD:${Kept.refFor(place.goalId, head)}`], "file")
    }
    yield* onDisk(() => Disk.move(repo.top, folder, path))
    kept.push(path)
    if (!gitDir.startsWith(`${repo.gitDir}/`)) continue
    // The copy becomes a repository that stands by itself.
    const ownDir = join(folder, decoded(path), ".git")
    yield* discard(ownDir)
    yield* onDisk(() => cpSync(gitDir, ownDir, { recursive: true }))
    yield* runIn("/", ["config", "--file", join(ownDir, "config"), "--unset", "core.worktree"])
  }
  return kept
})
