/** Undoes what a turn did to protected paths and package scripts. */
import { join } from "node:path"
import { Effect } from "effect"
import * as Disk from "../git/Disk.ts"
import { type Repo, decoded, projectFolder, raw, shown, shownPlace } from "../git/Git.ts"
import type { Steps, Task } from "../git/Io.ts"
import * as Objects from "../git/Objects.ts"
import type * as Snapshot from "../git/Snapshot.ts"
import * as Trees from "../git/Trees.ts"
import * as IgnoredFiles from "../recovery/IgnoredFiles.ts"
import * as Kept from "../recovery/Kept.ts"
import * as Ledger from "../recovery/Ledger.ts"
import type { Protection } from "../Workspace.ts"
import * as Copies from "./Copies.ts"
import { forbids, protects } from "./Globs.ts"
import * as PackageScripts from "./PackageScripts.ts"

const textOf = (repo: Repo, object: string | undefined): Task<string | undefined> =>
  object === undefined
    ? Effect.undefined
    : Effect.map(Objects.read(repo, "blob", object), (bytes) => bytes && decoded(bytes))

/** The edits that undo whatever `edits` did to protected paths and scripts. */
export const undoing = Effect.fnUntraced(function* (
  repo: Repo,
  start: string,
  edits: Trees.Edits,
  protection: Protection,
): Steps<Trees.Edits> {
  const { commands, globs, allowed = [] } = protection
  const [isForbidden, isSettled] = [forbids(protection), protects([...globs, ...allowed])]
  const undo = [...Trees.reversed(edits.filter((edit) => isForbidden(shown(repo, edit.path), edit.before !== null)))]
  const manifests = edits.filter(
    ({ path }) =>
      PackageScripts.isManifest(path) && !isSettled(shown(repo, path)) && !undo.some((edit) => edit.path === path),
  )
  for (const { path, before, after } of PackageScripts.runsScripts(commands) ? manifests : []) {
    const old = yield* textOf(repo, before?.slice(7))
    if (before === null || old === undefined) continue
    const run =
      shown(repo, path) === "package.json"
        ? commands
        : PackageScripts.commandsElsewhere(commands, yield* textOf(repo, `${start}:${repo.prefix}package.json`))
    const text = PackageScripts.repaired(run, old, yield* textOf(repo, after?.slice(7)))
    if (text === undefined) continue
    const blob = yield* Objects.write(repo, "blob", raw(text))
    undo.push({ path, before: after, after: text === old ? before : `${before.slice(0, 7)}${blob}` })
  }
  return undo
})

/** Protected files that a snapshot leaves out. Those that it has `followed` are in it. */
const protectedUnseen = (
  repo: Repo,
  now: Snapshot.Snapshot,
  globs: ReadonlyArray<string>,
  followed: ReadonlyArray<string>,
): ReadonlyArray<string> => {
  if (globs.length === 0) return []
  const places = IgnoredFiles.pathsOf(now).map((path) => shownPlace(repo, path))
  const seen = new Set(followed.map((path) => shown(repo, path)))
  return Copies.protectedAmong(projectFolder(repo), places, globs).filter((path) => !seen.has(path))
}

export const copyUnseen = (
  site: Ledger.Site,
  now: Snapshot.Snapshot,
  { globs }: Protection,
  followed: ReadonlyArray<string>,
): Task<void> =>
  Copies.keep(projectFolder(site.repo), Ledger.backupOf(site), {
    globs,
    paths: protectedUnseen(site.repo, now, globs, followed),
  })

/** Restores the protected files that only copies hold, unless someone changed them after the turn. Gives their paths. */
export const restoreUnseen = Effect.fnUntraced(function* (
  site: Ledger.Site,
  now: Snapshot.Snapshot,
  followed: ReadonlyArray<string>,
  cameLater: (file: string) => Task<boolean>,
  allowed: ReadonlyArray<string> = [],
): Steps<ReadonlyArray<string>> {
  const { repo, home, place } = site
  const root = projectFolder(repo)
  // A turn that loopx 0.1 began has its copies beside its ledger.
  const folder = Disk.statOf(home, "copies") ? home : Ledger.backupOf(site)
  const kept = yield* Copies.kept(folder)
  if (kept === undefined) return []
  const present = protectedUnseen(repo, now, kept.globs, followed)
  const differences = yield* Effect.filter(Copies.differences(root, folder, kept, present), ({ path }) =>
    Effect.map(cameLater(join(root, path)), (later) => !later && !protects(allowed)(path)),
  )
  const displaced = Kept.newFolder(Kept.folderOf(repo, place.goalId))
  const overwritten = differences.filter(({ after }) => after !== undefined).map(({ path }) => path)
  yield* Kept.tell(site, Kept.noteOf("restored", overwritten, displaced))
  for (const { restore } of differences) yield* restore(displaced)
  return differences.map(({ path }) => path)
})
