/** What git does not record of a file and a restore has to keep: its permissions and its line ends. */
import { chmodSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { Effect, Schema } from "effect"
import * as Disk from "../git/Disk.ts"
import type { Repo } from "../git/Git.ts"
import { type Steps, type Task, readJson, writeJson, onDisk } from "../git/Io.ts"
import { segment } from "../git/Refs.ts"
import type { Edit, Edits } from "../git/Trees.ts"
import * as Kept from "./Kept.ts"

/**
 * A file's permissions and size. The size tells which line ends it had, without its being read. A file that mixes them
 * also has a letter for each: `c` for CRLF, `l` for LF. A folder's path ends in a slash, and only its permissions count.
 */
export const ByFile = Schema.Record(
  Schema.String,
  Schema.Tuple([Schema.Int, Schema.Int, Schema.optionalKey(Schema.String)]),
)
export type ByFile = typeof ByFile.Type

const keyOf = (path: string, entry: Edit["after"]): string => `${entry}\t${path}`

const mostBytesRead = 1024 * 1024

const mixedEndsOf = (text = ""): string | undefined =>
  text.includes("\r\n") && /(?<!\r)\n/.test(text) && !text.includes("\0")
    ? Array.from(text.matchAll(/\r?\n/g), ([end]) => (end === "\n" ? "l" : "c")).join("")
    : undefined

/** Git takes a file for clean if it converts its mixed line ends. Such a file was edited here, so it is among the newest. */
const mostCleanRead = 100

const foldersOf = (paths: ReadonlyArray<string>): ReadonlySet<string> => {
  const parents = new Set(paths.map((path) => path.slice(0, path.lastIndexOf("/") + 1)))
  return new Set([...parents].flatMap((parent) => Disk.foldersAbove(`${parent}.`)))
}

/** The metadata of files and their folders as they are now, by path. Line ends are read only if `uncommitted` is given. */
export const measure = (repo: Repo, paths: ReadonlyArray<string>, uncommitted?: ReadonlyArray<string>): ByFile => {
  const metadata: Record<string, ByFile[string]> = {}
  const all = [...new Set([...paths, ...(uncommitted ?? [])])]
  const files = all.flatMap((path) => {
    const stat = Disk.statOf(repo.top, path)
    return stat?.isFile() ? [{ path, mode: stat.mode & 0o7777, size: stat.size, time: stat.mtimeMs }] : []
  })
  const newest = uncommitted && !repo.owned ? files.toSorted((a, b) => b.time - a.time).slice(0, mostCleanRead) : []
  const toRead = new Set([...(uncommitted ?? []), ...newest.map(({ path }) => path)])
  for (const { path, mode, size } of files) {
    const ends =
      toRead.has(path) && size > 2 && size <= mostBytesRead ? mixedEndsOf(Disk.read(repo.top, path)) : undefined
    metadata[`/${path}`] = ends === undefined ? [mode, size] : [mode, size, ends]
  }
  for (const folder of foldersOf(all)) {
    const stat = Disk.statOf(repo.top, folder.slice(0, -1))
    if (stat?.isDirectory()) metadata[`/${folder}`] = [stat.mode & 0o7777, 0]
  }
  return metadata
}

/** Ties measured metadata to the contents that the files had then. */
export const ofVersions = (measured: ByFile, edits: Edits, side: "before" | "after"): ByFile => {
  const present = edits.filter((edit) => edit[side] !== null)
  const keys = [
    ...present.map((edit) => [keyOf(edit.path, edit[side]), edit.path] as const),
    ...Array.from(foldersOf(present.map(({ path }) => path)), (folder) => [`/${folder}`, folder] as const),
  ]
  return Object.fromEntries(
    keys.flatMap(([key, path]) => {
      const entry = measured[`/${path}`]
      return entry ? [[key, entry]] : []
    }),
  )
}

export interface Work {
  readonly goalId: string
  readonly id: string
}

const fileOf = (repo: Repo, { goalId, id }: Work): string =>
  join(Kept.folderOf(repo, goalId), "metadata", `${segment(id)}.json`)

/** The metadata of the versions that a work has replaced or written. */
export const recall = (repo: Repo, work: Work): Task<ByFile> =>
  Effect.map(readJson(fileOf(repo, work), ByFile), (metadata) => metadata ?? {})

/** Adds the files that `edits` wrote, as they are now, and `more`. What was first seen of a version stands. */
export const remember = Effect.fnUntraced(function* (
  repo: Repo,
  work: Work,
  edits: Edits,
  more: ByFile = {},
): Steps<void> {
  if (edits.length === 0) return
  const paths = edits.map((edit) => edit.path)
  const now = ofVersions(measure(repo, [], paths), edits, "after")
  yield* writeJson(fileOf(repo, work), { ...now, ...more, ...(yield* recall(repo, work)) })
})

const withLineEnds = (text: string, size: number, ends = ""): string | undefined => {
  const bare = text.replaceAll("\r\n", "\n")
  let line = 0
  const mixed = bare.replaceAll("\n", () => (ends[line++] === "c" ? "\r\n" : "\n"))
  return [mixed, bare.replaceAll("\n", "\r\n")].find((candidate) => candidate.length === size)
}

/**
 * Gives files that git has just written their known metadata, or else the permissions of the files that they `replaced`.
 * Gives the paths whose line ends it changed.
 */
export const apply = (repo: Repo, edits: Edits, known: ByFile, replaced: ByFile = {}): Task<ReadonlyArray<string>> =>
  onDisk(() => {
    const rewritten: Array<string> = []
    for (const { path, after } of edits) {
      const stat = after === null ? undefined : Disk.statOf(repo.top, path)
      if (!stat?.isFile()) continue
      const [mode, size = stat.size, ends] = known[keyOf(path, after)] ?? []
      const text = size === stat.size ? undefined : withLineEnds(Disk.read(repo.top, path) ?? "", size, ends)
      if (text !== undefined) {
        writeFileSync(Disk.at(repo.top, path), text, "latin1")
        rewritten.push(path)
      }
      const last = replaced[`/${path}`]?.[0]
      const runs = (stat.mode & 0o100) !== 0
      const wanted = mode ?? (last && (last & 0o666) | (runs ? (last & 0o444) >> 2 : 0))
      if (wanted !== undefined && wanted !== (stat.mode & 0o7777)) chmodSync(Disk.at(repo.top, path), wanted)
    }
    // Git removes a folder with its last file, and makes it anew for the next.
    for (const folder of foldersOf(edits.flatMap(({ path, after }) => (after === null ? [] : path)))) {
      const [stat, wanted] = [
        Disk.statOf(repo.top, folder.slice(0, -1)),
        (replaced[`/${folder}`] ?? known[`/${folder}`])?.[0],
      ]
      if (stat?.isDirectory() && wanted !== undefined && wanted !== (stat.mode & 0o7777))
        chmodSync(Disk.at(repo.top, folder), wanted)
    }
    return rewritten
  })

/** Gives each line of a file the end that it has in `model`, if they have as many lines. */
export const copyLineEnds = (repo: Repo, path: string, model: string): Task<void> =>
  onDisk(() => {
    const [text, ends] = [Disk.read(repo.top, path) ?? "", model.match(/\r?\n/g) ?? []]
    const lines = text.split(/\r?\n/)
    const wanted = lines.length === ends.length + 1 ? lines.map((line, at) => line + (ends[at] ?? "")).join("") : text
    if (wanted !== text) writeFileSync(Disk.at(repo.top, path), wanted, "latin1")
  })
