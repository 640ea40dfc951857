/** Pretend files, and the differences between two sets of them. */
import type { ChangedFile } from "../model/ChangedFile.ts"
import type { DiffSize } from "../model/Turn.ts"

/** Contents by path. */
export type Tree = Readonly<Record<string, string>>

/** New contents by path. `null` deletes a file. */
export type Edits = Readonly<Record<string, string | null>>

export interface Change {
  readonly path: string
  readonly before: string | undefined
  readonly after: string | undefined
}

export type Patch = ReadonlyArray<Change>

export const edited = (tree: Tree, edits: Edits): Tree =>
  Object.fromEntries(
    Object.entries({ ...tree, ...edits }).flatMap(([path, text]) => (text === null ? [] : [[path, text]])),
  )

export const between = (from: Tree, to: Tree): Patch =>
  Object.keys({ ...from, ...to })
    .filter((path) => from[path] !== to[path])
    .toSorted()
    .map((path) => ({ path, before: from[path], after: to[path] }))

export const applied = (tree: Tree, patch: Patch): Tree =>
  edited(tree, Object.fromEntries(patch.map(({ path, after }) => [path, after ?? null])))

export const reversed = (patch: Patch): Patch =>
  patch.map(({ path, before, after }) => ({ path, before: after, after: before }))

export const pathsOf = (patch: Patch): ReadonlyArray<string> => patch.map(({ path }) => path)

/** Pretend files conflict as wholes, not line by line. */
export const conflicts = (tree: Tree, patch: Patch): ReadonlyArray<string> =>
  pathsOf(patch.filter(({ path, before, after }) => tree[path] !== before && tree[path] !== after))

const linesOf = (text: string | undefined): ReadonlyArray<string> => (text ? text.replace(/\n$/, "").split("\n") : [])

const missingFrom = (text: string | undefined, other: string | undefined): ReadonlyArray<string> => {
  const shared = new Set(linesOf(other))
  return linesOf(text).filter((line) => !shared.has(line))
}

export const sizeOf = (patch: Patch): DiffSize => ({
  files: patch.length,
  insertions: patch.flatMap(({ before, after }) => missingFrom(after, before)).length,
  deletions: patch.flatMap(({ before, after }) => missingFrom(before, after)).length,
})

export const describe = (change: Change): ChangedFile => {
  const { insertions, deletions } = sizeOf([change])
  const status = change.before === undefined ? "added" : change.after === undefined ? "deleted" : "modified"
  return { path: change.path, status, insertions, deletions, binary: false }
}

export const render = (patch: Patch): string =>
  patch
    .flatMap(({ path, before, after }) => [
      `--- a/${path}\n+++ b/${path}\n`,
      ...missingFrom(before, after).map((line) => `-${line}\n`),
      ...missingFrom(after, before).map((line) => `+${line}\n`),
    ])
    .join("")
