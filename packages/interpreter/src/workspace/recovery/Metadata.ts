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
 * also has a letter for each: `c` for CRLF, `l` for LF.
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

/** The metadata of files as they are now, by path. Only the `uncommitted` are read: git leaves others' mixed line ends alone. */
export const measure = (repo: Repo, paths: ReadonlyArray<string>, uncommitted: ReadonlyArray<string> = []): ByFile => {
  const metadata: Record<string, ByFile[string]> = {}
  const toRead = new Set(uncommitted)
  for (const path of new Set([...paths, ...uncommitted])) {
    const stat = Disk.statOf(repo.top, path)
    if (!stat?.isFile()) continue
    const [mode, size] = [stat.mode & 0o7777, stat.size]
    const ends =
      toRead.has(path) && size > 2 && size <= mostBytesRead ? mixedEndsOf(Disk.read(repo.top, path)) : undefined
    metadata[`/${path}`] = ends === undefined ? [mode, size] : [mode, size, ends]
  }
  return metadata
}

/** Ties measured metadata to the contents that the files had then. */
export const ofVersions = (measured: ByFile, edits: Edits, side: "before" | "after"): ByFile =>
  Object.fromEntries(
    edits.flatMap((edit) => {
      const entry = measured[`/${edit.path}`]
      return entry && edit[side] !== null ? [[keyOf(edit.path, edit[side]), entry]] : []
    }),
  )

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
    return rewritten
  })
