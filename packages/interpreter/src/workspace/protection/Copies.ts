/** Guards protected files that no snapshot holds, with plain copies. Secrets stay out of git. */
import type { Buffer } from "node:buffer"
import { type Stats, chmodSync, copyFileSync, readFileSync, readlinkSync, statSync, symlinkSync } from "node:fs"
import { basename, join } from "node:path"
import { Effect, Schema } from "effect"
import * as Disk from "../git/Disk.ts"
import { generatedFolders } from "../git/FileKinds.ts"
import { decoded, raw } from "../git/Git.ts"
import { discard, readJson, type Steps, type Task, writeJson, onDisk, withFolder } from "../git/Io.ts"
import { maxFileBytes, within } from "../git/Snapshot.ts"
import { anchorOf, names, protects } from "./Globs.ts"

/** What a copy does not say of its file: the permissions, and where it is a link, the target. */
const Traits = Schema.Struct({ mode: Schema.optional(Schema.Int), link: Schema.optional(Schema.String) })

const List = Schema.Struct({
  globs: Schema.Array(Schema.String),
  paths: Schema.Array(Schema.String),
  traits: Schema.optional(Schema.Array(Traits)),
})

const listIn = (home: string): string => join(home, "copies", "list.json")
const copyIn = (home: string, at: number): string => join(home, "copies", String(at))

const targetOf = (link: string): string | undefined => Disk.orNothing(() => readlinkSync(link))
const statThrough = (path: string): Stats | undefined => Disk.orNothing(() => statSync(path))

/** The files and links to files at or below a path, outside folders of dependencies and caches. Their paths are not raw. */
export const walk = (root: string, start: string): ReadonlyArray<Disk.File> => {
  const isWanted = (path: string): boolean => !generatedFolders.includes(basename(path.slice(raw(start).length)))
  const files = [...Disk.filesAt(root, raw(start), isWanted)].filter(
    ({ path, stat }) => (stat.isFile() || statThrough(join(root, decoded(path)))?.isFile()) && isWanted(path),
  )
  return files.map(({ path, stat }) => ({ path: decoded(path), stat }))
}

/** Of what snapshots leave out, the files that a glob names and those in a left-out folder that a glob points into. */
export const protectedAmong = (
  root: string,
  unseen: ReadonlyArray<string>,
  globs: ReadonlyArray<string>,
): ReadonlyArray<string> => {
  const isUnseen = within(unseen)
  const starts = [
    ...unseen.filter((path) => !path.endsWith("/")).filter(names(globs)),
    ...globs.map(anchorOf).filter((anchor) => isUnseen(`${anchor}/`)),
  ]
  return [...new Set(starts.flatMap((start) => walk(root, start).map(({ path }) => path)))].filter(protects(globs))
}

export const forget = (home: string): Task<void> => Effect.andThen(discard(listIn(home)), discard(join(home, "copies")))

/** Replaces the copies in `home`. */
export const keep = Effect.fnUntraced(function* (root: string, home: string, kept: typeof List.Type): Steps<void> {
  yield* forget(home)
  if (kept.globs.length + kept.paths.length === 0) return
  for (const [at, path] of kept.paths.entries()) {
    const size = statThrough(join(root, path))?.size ?? Infinity
    if (size <= maxFileBytes) yield* onDisk(() => copyFileSync(join(root, path), withFolder(copyIn(home, at), 0o700)))
  }
  const files = kept.paths.map((path) => join(root, path))
  const traits = files.map((file) => ({ mode: statThrough(file)?.mode, link: targetOf(file) }))
  yield* writeJson(listIn(home), { ...kept, traits })
})

export const kept = (home: string): Task<typeof List.Type | undefined> => readJson(listIn(home), List)

const bytesOf = (path: string): Buffer | undefined => Disk.orNothing(() => readFileSync(path))

export interface Difference {
  readonly path: string
  /** Undefined where the file did not exist. */
  readonly before: Buffer | undefined
  readonly after: Buffer | undefined
  /** Moves what is there to a folder first, in case it was the owner who edited it. */
  readonly restore: (displaced: string) => Task<void>
}

/** How the files differ from their copies. Those of `present` that have no copy are new. */
export const differences = (
  root: string,
  home: string,
  { paths: copied, traits = [] }: Pick<typeof List.Type, "paths" | "traits">,
  present: ReadonlyArray<string>,
): ReadonlyArray<Difference> => {
  const found: Array<Difference> = []
  for (const [at, path] of [...new Set([...copied, ...present])].entries()) {
    const file = join(root, path)
    const before = at < copied.length ? bytesOf(copyIn(home, at)) : undefined
    if (at < copied.length && before === undefined) continue
    const after = bytesOf(file)
    const { mode, link } = traits[at] ?? {}
    const isAsCopied = (): boolean =>
      before !== undefined && bytesOf(file)?.equals(before) === true && (!mode || statThrough(file)?.mode === mode)
    if (isAsCopied() && targetOf(file) === link) continue
    const restore = (displaced: string): Task<void> =>
      onDisk(() => {
        const statOf = Disk.inspector(root)
        const above = Disk.foldersAbove(raw(path)).map((folder) => folder.slice(0, -1))
        const inTheWay = above.find((folder) => statOf(folder)?.isFile()) ?? raw(path)
        const isLinked = link !== undefined && targetOf(file) === link
        if (!isLinked && Disk.statOf(root, inTheWay)) Disk.move(root, displaced, inTheWay)
        if (!isLinked && link !== undefined) symlinkSync(link, withFolder(file))
        if (before === undefined || isAsCopied()) return
        // What a link leads to is written over where it is.
        if (statThrough(file)?.isFile())
          copyFileSync(file, withFolder(join(displaced, isLinked ? path : `${path}.linked`), 0o700))
        copyFileSync(copyIn(home, at), withFolder(file))
        if (mode && statThrough(file)?.mode !== mode) chmodSync(file, mode)
      })
    found.push({ path, before, after, restore })
  }
  return found
}
