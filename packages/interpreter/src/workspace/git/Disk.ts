/**
 * Files by their raw paths. This goes to Node's own calls, since the `FileSystem` service takes only names that are
 * UTF-8, and looking at every file of a project through it would take seconds.
 */
import { Buffer } from "node:buffer"
import * as fs from "node:fs"
import { posix } from "node:path"
import { raw } from "./Git.ts"
import { withFolder } from "./Io.ts"

export interface File {
  readonly path: string
  readonly stat: fs.Stats
}

/** A raw path below a folder, as Node takes it. */
export const at = (folder: string, path: string): Buffer => Buffer.from(`${raw(folder)}/${path}`, "latin1")

export const orNothing = <A>(look: () => A): A | undefined => {
  try {
    return look()
  } catch {
    return undefined
  }
}

export const statOf = (folder: string, path: string): fs.Stats | undefined =>
  orNothing(() => fs.lstatSync(at(folder, path), { throwIfNoEntry: false }))

/** A file's bytes as a raw string. Undefined where it cannot be read. */
export const read = (folder: string, path: string): string | undefined =>
  orNothing(() => fs.readFileSync(at(folder, path), "latin1"))

export const namesIn = (folder: string, path: string): ReadonlyArray<string> =>
  orNothing(() => fs.readdirSync(at(folder, path), "latin1")) ?? []

export const isReadable = (folder: string, path: string): boolean =>
  orNothing(() => (fs.accessSync(at(folder, path), fs.constants.R_OK), true)) === true

/** The folders above a path, outermost first, each with its slash. */
export const foldersAbove = (path: string): ReadonlyArray<string> =>
  Array.from(path.matchAll(/\/(?!$)/g), ({ index }) => path.slice(0, index + 1))

/** Looks at paths as git does, for which nothing lies behind a link. */
export const inspector = (folder: string): ((path: string) => fs.Stats | undefined) => {
  const known = new Map<string, boolean>()
  const isFolder = (path: string): boolean => {
    if (!known.has(path)) known.set(path, statOf(folder, path.slice(0, -1))?.isDirectory() === true)
    return known.get(path) === true
  }
  return (path) => (foldersAbove(path).every(isFolder) ? statOf(folder, path) : undefined)
}

/** The files and links at or below a path, nearest first, outside the folders that `enters` turns down. */
export function* filesAt(
  folder: string,
  start: string,
  enters: (path: string) => boolean = () => true,
): Generator<File> {
  const queue = [start.replace(/\/$/, "")]
  for (const path of queue) {
    const stat = statOf(folder, path)
    if (stat?.isFile() || stat?.isSymbolicLink()) yield { path, stat }
    if (!stat?.isDirectory() || !enters(`${path}/`)) continue
    for (const name of namesIn(folder, path)) queue.push(path === "" ? name : `${path}/${name}`)
  }
}

/** Gives a file its content all at once, by way of a `draft`. False where that is taken, or anything else fails. */
export const writeVia = (
  draft: string,
  file: string,
  content: string | Uint8Array,
  { modifiedAt, mode }: { readonly modifiedAt?: Date | undefined; readonly mode?: number },
): boolean => {
  const descriptor = orNothing(() => fs.openSync(withFolder(draft), "wx", mode))
  if (descriptor === undefined) return false
  try {
    fs.writeFileSync(descriptor, content)
    if (modifiedAt) fs.futimesSync(descriptor, modifiedAt, modifiedAt)
    fs.renameSync(draft, file)
    return true
  } catch {
    fs.rmSync(draft, { force: true })
    return false
  } finally {
    fs.closeSync(descriptor)
  }
}

/** Writes a ref or an index as git does, by way of its lock file. */
export const writeLocked = (file: string, content: string | Uint8Array, modifiedAt?: Date): boolean =>
  writeVia(`${file}.lock`, file, content, { modifiedAt })

const placeFor = (folder: string, path: string): Buffer => {
  fs.mkdirSync(at(folder, posix.dirname(path)), { recursive: true, mode: 0o700 })
  return at(folder, path)
}

export const copy = (from: string, to: string, { path, stat }: File): void =>
  stat.isSymbolicLink()
    ? fs.symlinkSync(fs.readlinkSync(at(from, path), "buffer"), placeFor(to, path))
    : fs.copyFileSync(at(from, path), placeFor(to, path), fs.constants.COPYFILE_FICLONE)

/** A second name for a file, where the file system can give it one. */
export const link = (from: string, to: string, path: string): void =>
  orNothing(() => fs.linkSync(at(from, path), placeFor(to, path)))

/** Moves a file, or a folder with all that is in it, to the same path below another folder. */
export const move = (from: string, to: string, path: string): void => {
  if (orNothing(() => (fs.renameSync(at(from, path), placeFor(to, path)), true))) return
  for (const file of filesAt(from, path)) copy(from, to, file)
  fs.rmSync(at(from, path), { recursive: true, force: true })
}
