/** Sets files that no commit holds aside while something runs, and puts them back, also after a kill. */
import { dirname, join, relative } from "node:path"
import { Effect, FileSystem, Schema } from "effect"
import * as Disk from "../git/Disk.ts"
import { isRoutine } from "../git/FileKinds.ts"
import { projectFolder, raw, shown } from "../git/Git.ts"
import { type Steps, type Task, exists, modifiedAt, readJson, remove, writeJson } from "../git/Io.ts"
import * as Snapshot from "../git/Snapshot.ts"
import * as Kept from "../recovery/Kept.ts"
import * as Ledger from "../recovery/Ledger.ts"

const listIn = (home: string): string => join(home, "hidden.json")
const placeIn = (home: string, index: number): string => join(home, "hidden", String(index))

const move = Effect.fnUntraced(function* (from: string, to: string): Steps<void> {
  const fs = yield* FileSystem.FileSystem
  yield* fs.makeDirectory(dirname(to), { recursive: true })
  yield* remove(to)
  // Between two file systems it has to be copied, and only a whole copy may have the name.
  const copy = fs
    .copy(from, `${to}.part`, { preserveTimestamps: true, overwrite: true })
    .pipe(Effect.andThen(fs.rename(`${to}.part`, to)), Effect.andThen(remove(from)))
  yield* Effect.catch(fs.rename(from, to), () => copy)
})

/** Puts back whatever is set aside. What has taken its place in the owner's folder is kept, and named unless a build wrote it. */
export const putBack = Effect.fnUntraced(function* (site: Ledger.Site): Steps<void> {
  const { repo, home, mode } = site
  const paths = yield* readJson(listIn(home), Schema.Array(Schema.String))
  if (paths === undefined) return
  for (const [index, path] of paths.entries()) {
    if ((yield* modifiedAt(placeIn(home, index))) === undefined) continue
    const target = join(projectFolder(repo), path)
    if (mode !== "worktree" && (yield* exists(target))) {
      yield* isRoutine(path) || isRoutine(`${path}/`)
        ? move(target, join(home, "displaced", path))
        : Kept.move(site, "replaced", repo.top, [raw(relative(repo.top, target))])
    }
    yield* move(placeIn(home, index), target)
  }
  yield* remove(listIn(home))
})

/** Installed packages, and the files that pin them, are no output of the project's own code. */
const installed =
  /(^|\/)(node_modules|\.?venv|site-packages|[^/]+\.egg-info|vendor|Pods|\.(git|tox|nox|yarn|bundle|pixi|env[^/]*|pnp\.\w+))(\/|$)|^deps\/|[.-]lock(\.\w+)?$/

/** The files and folders outside the work's edits that were made since it began: build output and caches. */
const outputOf = Effect.fnUntraced(function* ({ repo, home }: Ledger.Site): Steps<ReadonlyArray<string>> {
  const { work } = yield* Ledger.load(home)
  if (work === undefined) return []
  // The record is dated a second early, which would take in the end of the set-up.
  const since = work.since + 1000
  const search = (path: string): ReadonlyArray<string> => {
    const stat = installed.test(shown(repo, path)) ? undefined : Disk.statOf(repo.top, path)
    if (stat === undefined) return []
    const names = stat.isDirectory() ? Disk.namesIn(repo.top, path) : []
    if (names.includes("pyvenv.cfg") || names.includes(".git")) return []
    const isNew = Math.round(stat.birthtimeMs || stat.mtimeMs) > since
    return isNew ? [shown(repo, path)] : names.flatMap((name) => search(`${path}/${name}`))
  }
  const own = new Set(work.edits.map((edit) => edit.path))
  const { unseen, untracked } = yield* Snapshot.status(repo)
  const candidates = [...unseen, ...untracked].filter((path) => !own.has(path))
  return candidates.flatMap((path) => search(path.replace(/\/$/, "")))
})

/** With `fresh`, the work's build output is set aside too, and what `run` leaves of its own is removed. */
export const without = Effect.fnUntraced(function* <A>(
  site: Ledger.Site,
  hidden: ReadonlyArray<string>,
  fresh: boolean,
  run: Task<A>,
): Steps<{ readonly result: A; readonly hadOutput: boolean }> {
  const { repo, home } = site
  const placeOf = (path: string): string => join(projectFolder(repo), path)
  const own = hidden.map((path) => path.replace(/\/$/, ""))
  const named = [...own, ...(fresh ? yield* outputOf(site) : [])]
  const isInside = Snapshot.within(named.map((path) => `${path}/`))
  const paths = [...new Set(named)].filter((path) => !isInside(path))
  const setAside = Effect.gen(function* () {
    yield* writeJson(listIn(home), paths)
    for (const [index, path] of paths.entries())
      if ((yield* modifiedAt(placeOf(path))) !== undefined) yield* move(placeOf(path), placeIn(home, index))
  })
  const sweep = Effect.flatMap(outputOf(site), (made) => Effect.forEach(made, (path) => remove(placeOf(path))))
  return yield* setAside.pipe(
    Effect.andThen(fresh ? Effect.onExit(run, () => sweep) : run),
    Effect.onExit(() => putBack(site)),
    Effect.map((result) => ({ result, hadOutput: paths.some((path) => !own.includes(path)) })),
  )
})
