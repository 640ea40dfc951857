/** Turns on a machine without git. Changes are told by size and time, and only protected files can be restored. */
import { join } from "node:path"
import { Effect, FileSystem, Schema } from "effect"
import { isTest } from "../../model/change/Roles.ts"
import type { FileNote } from "../../model/FileNote.ts"
import { type Steps, readJson, writeJson } from "../git/Io.ts"
import * as Copies from "../protection/Copies.ts"
import { forbids, protects } from "../protection/Globs.ts"
import * as PackageScripts from "../protection/PackageScripts.ts"
import * as Kept from "../recovery/Kept.ts"
import { Outcome } from "../recovery/Ledger.ts"
import type { Attempt, Protection } from "../Workspace.ts"

export interface Folder {
  readonly root: string
  readonly home: string
  readonly tell: (notes: ReadonlyArray<FileNote>) => void
}

const Listing = Schema.Array(Schema.Tuple([Schema.String, Schema.String]))
type Listing = typeof Listing.Type

const Notes = Schema.Struct({
  work: Schema.String,
  turnId: Schema.String,
  /** The files before the first attempt, and when this one began. */
  first: Listing,
  start: Listing,
  /** What earlier attempts changed. */
  paths: Schema.Array(Schema.String),
  outcome: Schema.optional(Outcome),
})

const notesIn = (home: string): string => join(home, "listing.json")

const list = (root: string): Listing =>
  Copies.walk(root, "").map(({ path, stat }) => [path, `${stat.size} ${stat.mode} ${stat.mtime.getTime()}`])

const changed = (before: Listing, after: Listing): ReadonlyArray<string> => {
  const [old, now] = [new Map(before), new Map(after)]
  return [...new Set([...old.keys(), ...now.keys()])].filter((path) => old.get(path) !== now.get(path))
}

export const handOver = Effect.fnUntraced(function* (
  { root, home }: Folder,
  { work, turnId }: Attempt,
  protection: Protection | undefined,
): Steps<void> {
  const last = yield* readJson(notesIn(home), Notes)
  const earlier = last?.work === work ? last : undefined
  const start = list(root)
  // A dead turn's copies show the files as they were before it.
  if (earlier === undefined || earlier.outcome !== undefined) {
    const globs = protection?.globs ?? []
    const isProtected = protection ? (path: string) => forbids(protection)(path, true) : protects([])
    const paths = start.map(([path]) => path).filter((path) => isProtected(path) || PackageScripts.isManifest(path))
    yield* Copies.keep(root, home, { globs, paths })
  }
  const paths = earlier ? (earlier.outcome?.paths ?? [...earlier.paths, ...changed(earlier.start, start)]) : []
  yield* writeJson(notesIn(home), { work, turnId, first: earlier?.first ?? start, start, paths })
})

export const finish = Effect.fnUntraced(function* (
  folder: Folder,
  attempt: Attempt,
  protection: Protection,
): Steps<Outcome> {
  const fs = yield* FileSystem.FileSystem
  const { root, home } = folder
  const notes = yield* readJson(notesIn(home), Notes)
  if (notes?.turnId !== attempt.turnId) {
    return yield* Effect.andThen(handOver(folder, attempt, protection), finish(folder, attempt, protection))
  }
  if (notes.outcome !== undefined) return notes.outcome

  const byTurn = changed(notes.start, list(root))
  const byWork = [...new Set([...notes.paths, ...byTurn])].sort()
  const existed = new Set(notes.first.map(([path]) => path))
  const [isForbidden, isAllowed] = [forbids(protection), protects(protection.allowed ?? [])]
  const isProtected = (path: string): boolean => isForbidden(path, existed.has(path))
  const copied = (yield* Copies.kept(home)) ?? { globs: [], paths: [] }
  const atStart = new Set(notes.start.map(([path]) => path))
  const created = byWork.filter((path) => isProtected(path) && !existed.has(path))
  const differences = Copies.differences(root, home, copied, created)
  const own = yield* Effect.orElseSucceed(fs.readFileString(join(root, "package.json")), () => undefined)

  const displaced = Kept.newFolder(home)
  const restored = new Set<string>()
  const violations = new Set(
    byTurn.filter((path) => isProtected(path) && atStart.has(path) && !copied.paths.includes(path)),
  )
  for (const { path, before, after, restore } of differences.filter((each) => !isAllowed(each.path))) {
    const { commands } = protection
    const run = path === "package.json" ? commands : PackageScripts.commandsElsewhere(commands, own)
    const text = before && PackageScripts.repaired(run, before.toString(), after?.toString())
    if (isProtected(path) || (text !== undefined && text === before?.toString())) {
      yield* restore(displaced)
      restored.add(path)
    } else if (text !== undefined) yield* fs.writeFileString(join(root, path), text)
    else continue
    violations.add(path)
  }
  const overwritten = differences.flatMap(({ path, after }) => (restored.has(path) && after !== undefined ? path : []))
  folder.tell(Kept.noteOf("restored", overwritten, displaced))
  const paths = byWork.filter((path) => !restored.has(path))
  const outcome: Outcome = {
    turn: { files: byTurn.filter((path) => !restored.has(path)).length, insertions: 0, deletions: 0 },
    work: { files: paths.length, insertions: 0, deletions: 0 },
    paths,
    violations: [...violations].sort(),
    editedTests: paths.filter((path) => existed.has(path) && isTest(path)),
  }
  return yield* Effect.as(writeJson(notesIn(home), { ...notes, outcome }), outcome)
})
