/**
 * Keeps what loopx takes from a folder, and the notes that say where it is. All of it lies in the git folder, which
 * `git clean -x` does not reach.
 */
import { appendFileSync, existsSync, readFileSync, rmSync } from "node:fs"
import { join } from "node:path"
import { Effect, Option, Schema } from "effect"
import { FileNote } from "../../model/FileNote.ts"
import * as Disk from "../git/Disk.ts"
import { type Repo, shown } from "../git/Git.ts"
import { type Task, onDisk, withFolder } from "../git/Io.ts"
import * as Refs from "../git/Refs.ts"

/** An agent at a goal, in one working tree. */
export interface Keeper {
  readonly repo: Repo
  readonly place: { readonly goalId: string; readonly agentId: string }
}

export const folderOf = (repo: Repo, goalId: string): string => join(repo.commonDir, "loopx", Refs.segment(goalId))

/** A folder for copies that nothing else will write to. It is made with the first of them. */
export const newFolder = (parent: string): string =>
  join(
    parent,
    "kept",
    `${new Date().toISOString().slice(0, 19).replaceAll(":", "")}-${crypto.randomUUID().slice(0, 4)}`,
  )

/** A ref that holds this commit or tree for good. */
export const refFor = (goalId: string, object: string): string => Refs.privateRef(goalId, "kept", object.slice(0, 12))

export const object = ({ repo, place }: Keeper, id: string): Task<string> =>
  Effect.as(Refs.write(repo, { [refFor(place.goalId, id)]: id }), refFor(place.goalId, id))

/** Keeps what loopx undid in a turn. A turn's refs are pruned, so what may be the owner's gets a lasting one. */
export const ofTurn = (keeper: Keeper, name: ReadonlyArray<string>, id: string): Task<string> => {
  const ref = Refs.privateRef(keeper.place.goalId, "turns", ...name)
  return Effect.andThen(
    Refs.write(keeper.repo, { [ref]: id }),
    keeper.repo.owned ? Effect.succeed(ref) : object(keeper, id),
  )
}

/** No note where there is nothing to name. */
export const noteOf = (kind: FileNote["kind"], names: ReadonlyArray<string>, where: string): ReadonlyArray<FileNote> =>
  names.length === 0 ? [] : [{ kind, names: names.slice(0, 100), count: names.length, where }]

const notesOf = ({ repo, place }: Keeper): string =>
  join(folderOf(repo, place.goalId), `${Refs.segment(place.agentId)}.notes`)

export const tell = (keeper: Keeper, notes: ReadonlyArray<FileNote>): Task<void> =>
  onDisk(() => {
    if (notes.length === 0) return
    appendFileSync(withFolder(notesOf(keeper), 0o700), notes.map((note) => `\n${JSON.stringify(note)}`).join(""))
  })

/** Notes that some raw paths go to a new folder of copies, and moves them there from `from`. */
export const move = (
  keeper: Keeper,
  kind: FileNote["kind"],
  from: string,
  paths: ReadonlyArray<string>,
): Task<void> => {
  if (paths.length === 0) return Effect.void
  const folder = newFolder(folderOf(keeper.repo, keeper.place.goalId))
  return Effect.andThen(
    note(keeper, kind, paths, folder),
    onDisk(() => paths.forEach((path) => Disk.move(from, folder, path))),
  )
}

/** Notes what happened to some raw paths. */
export const note = (
  keeper: Keeper,
  kind: FileNote["kind"],
  paths: ReadonlyArray<string>,
  where: string,
): Task<void> => {
  const { repo } = keeper
  const names = paths.map((path) => shown(repo, path))
  return tell(
    keeper,
    noteOf(kind, names, repo.shadow && where.startsWith("refs/") ? `${where} of ${repo.gitDir}` : where),
  )
}

const decodeNote = Schema.decodeUnknownOption(Schema.fromJsonString(FileNote))

/** The notes that nobody has taken yet, a killed run's too. A step that was repeated after a crash is told once. */
export const takeNotes = (keeper: Keeper): Task<ReadonlyArray<FileNote>> =>
  onDisk(() => {
    if (!existsSync(notesOf(keeper))) return []
    const lines = readFileSync(notesOf(keeper), "utf8").split("\n")
    rmSync(notesOf(keeper), { force: true })
    return [...new Set(lines)].flatMap((line) => (line === "" ? [] : Option.toArray(decodeNote(line))))
  })
