/** Where a goal's worktrees are, and making them. */
import { renameSync } from "node:fs"
import { homedir, tmpdir, userInfo } from "node:os"
import { basename, join, resolve } from "node:path"
import { Config, Effect, FileSystem, Schema } from "effect"
import { digest } from "../../model/Digest.ts"
import * as Base from "../branch/Base.ts"
import * as Branch from "../branch/Branch.ts"
import { isStrayCommit } from "../checkout/Strays.ts"
import * as Disk from "../git/Disk.ts"
import { type Repo, failure, git } from "../git/Git.ts"
import { type Steps, type Task, exists, onDisk, readJson, remove, writeJson } from "../git/Io.ts"
import * as Refs from "../git/Refs.ts"
import * as Repository from "../git/Repository.ts"
import * as Snapshot from "../git/Snapshot.ts"
import * as Trees from "../git/Trees.ts"
import * as Kept from "../recovery/Kept.ts"
import * as Ledger from "../recovery/Ledger.ts"
import * as Submodules from "../recovery/Submodules.ts"
import type { Place } from "../Workspace.ts"

type Owner = Pick<Place, "goalId" | "agentId">

/** Written once a worktree is whole. */
const Marker = Schema.Struct({
  /** Left out: in the state folder. */
  folder: Schema.optional(Schema.String),
  /** The set-up that last passed there, and the lockfiles' digests before and after it. */
  setupCommand: Schema.optional(Schema.String),
  lockfiles: Schema.optional(Schema.Array(Schema.String)),
})
export type Marker = typeof Marker.Type

export const homeOf = (repo: Repo, owner: Owner): string =>
  Ledger.homeOf(repo.stateDir, "worktree", { ...owner, mode: "worktree" })

export const readMarker = (home: string): Task<Marker | undefined> => readJson(join(home, "prepared.json"), Marker)

export const writeMarker = (home: string, marker: Marker): Task<void> => writeJson(join(home, "prepared.json"), marker)

const below = (parent: string, { goalId, agentId }: Owner): string =>
  join(parent, Refs.segment(goalId), Refs.segment(agentId))

const inStateFolder = (repo: Repo, owner: Owner): string => below(join(repo.stateDir, "worktrees"), owner)

const variable = (name: string): Effect.Effect<string> => Effect.orElseSucceed(Config.String(name), () => "")

/** Under `LOOPX_HOME`, unless that lies in the repository, as it does where a home folder is one. */
const outsideProject = Effect.fnUntraced(function* (repo: Repo, owner: Owner): Steps<string> {
  const fs = yield* FileSystem.FileSystem
  const stateHome = (yield* variable("XDG_STATE_HOME")) || join(homedir(), ".local", "state")
  const home = resolve((yield* variable("LOOPX_HOME")) || join(stateHome, "loopx"))
  const real = yield* Effect.orElseSucceed(fs.realPath(home), () => home)
  const parent = `${real}/`.startsWith(`${repo.top}/`) ? join(tmpdir(), `loopx-${userInfo().uid}`) : home
  const project = join(parent, "worktrees", `${Refs.segment(basename(repo.top))}-${digest(repo.stateDir).slice(0, 8)}`)
  // Private, since copies of files such as `.env` go there.
  yield* fs.makeDirectory(project, { recursive: true, mode: 0o700 })
  return below(project, owner)
})

const at = Effect.fnUntraced(function* (repo: Repo, folder: string): Steps<Repo | undefined> {
  if (!(yield* exists(join(folder, ".git")))) return undefined
  const found = yield* Repository.find(folder, repo.stateDir)
  return typeof found === "object" && found.commonDir === repo.commonDir && found.gitDir !== repo.gitDir
    ? { ...found, prefix: repo.prefix, owned: true }
    : undefined
})

/** The agent's worktree, if it has one that is intact. */
export const find = Effect.fnUntraced(function* (repo: Repo, owner: Owner): Steps<Repo | undefined> {
  const marker = yield* readMarker(homeOf(repo, owner))
  return marker && (yield* at(repo, marker.folder ?? inStateFolder(repo, owner)))
})

/** Keeps what is in a worktree, on no branch and not in the project folder. Gives the ref and the folder that hold it. */
export const keepUncommitted = Effect.fnUntraced(function* (
  project: Repo,
  { repo, place }: Kept.Keeper,
): Steps<ReadonlyArray<string>> {
  const now = yield* Snapshot.take(repo)
  const isSameSize = (path: string): boolean =>
    Disk.statOf(repo.top, path)?.size === Disk.statOf(project.top, path)?.size
  const unstored = [...now.omitted].filter(
    ([path, why]) => why === "nested" || (why === "too_large" && !isSameSize(path)),
  )
  const folder = Kept.newFolder(Kept.folderOf(repo, place.goalId))
  yield* onDisk(() => unstored.forEach(([path]) => Disk.move(repo.top, folder, path.replace(/\/$/, ""))))
  const submodules = yield* Submodules.keep(project, { repo, place }, now.tracked.submodules, folder)
  const folders = unstored.length + submodules.length > 0 ? [folder] : []
  const isCopy = (path: string): boolean => Disk.read(repo.top, path) === Disk.read(project.top, path)
  const isStray = now.head !== undefined && (yield* isStrayCommit({ repo, place }, now.head))
  if (!isStray && now.dirty.length === 0 && now.untracked.every(isCopy)) return folders
  const message = `Uncommitted files in the worktree of ${place.agentId}`
  const commit = yield* Trees.commit(repo, { tree: now.tree, parent: now.head, message }, false)
  return [yield* Kept.object({ repo, place }, commit), ...folders]
})

/** Makes the worktree in place of whatever is there, which git may no longer know as one. */
const create = Effect.fnUntraced(function* (repo: Repo, place: Place, tip: string): Steps<Repo> {
  const home = homeOf(repo, place)
  const folder = place.outside ? yield* outsideProject(repo, place) : inStateFolder(repo, place)
  // Its records go with the state folder, which `git clean -x` removes.
  const forgotten = yield* at(repo, folder)
  let kept =
    forgotten && (yield* Effect.orElseSucceed(keepUncommitted(repo, { repo: forgotten, place }), () => undefined))
  if (kept === undefined && Disk.namesIn(folder, "").length > 0) {
    const aside = `${folder}.${Date.now()}`
    kept = yield* onDisk(() => (renameSync(folder, aside), [aside]))
  }
  yield* Kept.tell(
    { repo, place },
    (kept ?? []).flatMap((where) => Kept.noteOf("replaced", ["the worktree"], where)),
  )
  yield* remove(home)
  yield* remove(folder)
  yield* git(repo, ["worktree", "add", "--quiet", "--force", "--force", "--detach", folder, tip])
  const worktree = yield* at(repo, folder)
  if (worktree === undefined) return yield* failure("worktree", { code: 1, stdout: "", stderr: `${folder} is gone` })
  return yield* Effect.as(writeMarker(home, place.outside ? { folder } : {}), worktree)
})

/** The agent's worktree, made if need be, and the goal's branch with it. */
export const ensure = Effect.fnUntraced(function* (repo: Repo, place: Place): Steps<Repo> {
  const intact = yield* find(repo, place)
  if (intact !== undefined) return intact
  const base = place.base ?? (place.outside ? yield* Base.current(repo) : undefined)
  const tip = yield* Branch.ensure({ repo, goalId: place.goalId, remote: place.remote, base })
  return yield* Repository.exclusively(
    repo,
    Effect.flatMap(find(repo, place), (found) => (found ? Effect.succeed(found) : create(repo, place, tip))),
  )
})

/** The agents that have had a worktree for the goal. */
export const agentsOf = (repo: Repo, goalId: string): Task<ReadonlyArray<string>> =>
  FileSystem.FileSystem.use((fs) =>
    fs.readDirectory(join(homeOf(repo, { goalId, agentId: "any" }), "..")).pipe(
      Effect.map((names) => names.map(decodeURIComponent)),
      Effect.orElseSucceed(() => []),
    ),
  )
