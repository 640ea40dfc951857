/** Guards protected files that no snapshot holds, with plain copies. Secrets stay out of git. */
import { Buffer } from "node:buffer"
import { dirname, join } from "node:path"
import { Effect, FileSystem, Schema } from "effect"
import * as Disk from "../git/Disk.ts"
import { generatedFolders } from "../git/FileKinds.ts"
import { raw } from "../git/Git.ts"
import { infoOf, discard, readJson, type Steps, type Task, writeJson, onDisk } from "../git/Io.ts"
import { maxFileBytes, within } from "../git/Snapshot.ts"
import { anchorOf, names, protects } from "./Globs.ts"

const Kept = Schema.Struct({ globs: Schema.Array(Schema.String), paths: Schema.Array(Schema.String) })

const listIn = (home: string): string => join(home, "copies", "list.json")
const copyIn = (home: string, at: number): string => join(home, "copies", String(at))

/** The regular files at or below a path, outside folders of dependencies and caches. */
export const walk = Effect.fnUntraced(function* (root: string, path: string): Steps<ReadonlyArray<string>> {
  const fs = yield* FileSystem.FileSystem
  const info = yield* infoOf(join(root, path, "."))
  if (info?.type === "File") return [path]
  if (info?.type !== "Directory") return []
  const children = yield* Effect.orElseSucceed(fs.readDirectory(join(root, path)), () => [])
  const wanted = children.filter((name) => !generatedFolders.includes(name)).sort()
  return (yield* Effect.forEach(wanted, (name) => walk(root, join(path, name)))).flat()
})

/** Of what snapshots leave out, the files that a glob names and those in a left-out folder that a glob points into. */
export const protectedAmong = Effect.fnUntraced(function* (
  root: string,
  unseen: ReadonlyArray<string>,
  globs: ReadonlyArray<string>,
): Steps<ReadonlyArray<string>> {
  const isUnseen = within(unseen)
  const starts = [
    ...unseen.filter((path) => !path.endsWith("/")).filter(names(globs)),
    ...globs.map(anchorOf).filter((anchor) => isUnseen(`${anchor}/`)),
  ]
  const found = yield* Effect.forEach(starts, (start) => walk(root, start))
  return [...new Set(found.flat())].filter(protects(globs))
})

export const forget = (home: string): Task<void> => Effect.andThen(discard(listIn(home)), discard(join(home, "copies")))

/** Replaces the copies in `home`. */
export const keep = Effect.fnUntraced(function* (root: string, home: string, kept: typeof Kept.Type): Steps<void> {
  const fs = yield* FileSystem.FileSystem
  yield* forget(home)
  if (kept.globs.length + kept.paths.length === 0) return
  if (kept.paths.length > 0) yield* fs.makeDirectory(join(home, "copies"), { recursive: true, mode: 0o700 })
  for (const [at, path] of kept.paths.entries()) {
    const size = Number((yield* infoOf(join(root, path)))?.size ?? Infinity)
    if (size <= maxFileBytes) yield* fs.copyFile(join(root, path), copyIn(home, at))
  }
  yield* writeJson(listIn(home), kept)
})

export const kept = (home: string): Task<typeof Kept.Type | undefined> => readJson(listIn(home), Kept)

const copy = (from: string, to: string): Task<void> =>
  FileSystem.FileSystem.use((fs) =>
    Effect.andThen(fs.makeDirectory(dirname(to), { recursive: true }), fs.copyFile(from, to)),
  )

const bytesOf = (path: string): Task<Buffer | undefined> =>
  FileSystem.FileSystem.use((fs) => fs.readFile(path)).pipe(
    Effect.map((bytes) => Buffer.from(bytes)),
    Effect.orElseSucceed(() => undefined),
  )

export interface Difference {
  readonly path: string
  /** Undefined where the file did not exist. */
  readonly before: Buffer | undefined
  readonly after: Buffer | undefined
  /** Moves what is there to a folder first, in case it was the owner who edited it. */
  readonly restore: (displaced: string) => Task<void>
}

/** How the files differ from their copies. Those of `present` that have no copy are new. */
export const differences = Effect.fnUntraced(function* (
  root: string,
  home: string,
  copied: ReadonlyArray<string>,
  present: ReadonlyArray<string>,
): Steps<ReadonlyArray<Difference>> {
  const found: Array<Difference> = []
  for (const [at, path] of [...new Set([...copied, ...present])].entries()) {
    const file = join(root, path)
    const before = at < copied.length ? yield* bytesOf(copyIn(home, at)) : undefined
    if (at < copied.length && before === undefined) continue
    const after = yield* bytesOf(file)
    if (before !== undefined && after?.equals(before)) continue
    const restore = Effect.fnUntraced(function* (displaced: string): Steps<void> {
      const statOf = Disk.inspector(root)
      const above = Disk.foldersAbove(raw(path)).map((folder) => folder.slice(0, -1))
      const inTheWay = above.find((folder) => statOf(folder)?.isFile()) ?? raw(path)
      if (Disk.statOf(root, inTheWay)) yield* onDisk(() => Disk.move(root, displaced, inTheWay))
      if (before !== undefined) yield* copy(copyIn(home, at), file)
    })
    found.push({ path, before, after, restore })
  }
  return found
})
