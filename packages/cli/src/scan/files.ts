/** Which files a scan reads. */
import { basename, join } from "node:path"
import { InvalidInput } from "@loopx/core"
import { Effect, FileSystem, Option, Result } from "effect"
import type { History } from "./histories.ts"
import { sessionsInDatabase, sessionsInStorage, type StoredSession } from "./openCodeStore.ts"

export interface Source {
  readonly file: string
  /** Named on the command line, and not just found in a folder. */
  readonly named: boolean
  /** For a session that is not one file. */
  readonly lines?: StoredSession["lines"]
}

const anyTranscript = {
  sessions: /\.(jsonl?|ndjson|traj)(\.gz|\.zst)?$|(^|\/)opencode[\w.-]*\.db$/i,
  depth: Infinity,
}
const neverEntered = new Set(["node_modules", ".git"])
/** A database, or one session in it. */
const databasePath = /^(.+\.db)(?:#(\w+))?$/

/**
 * The transcripts at and under `paths`, each once. In folders and databases, only those last written after `since`
 * count. With no paths, the sessions in `histories` are taken.
 */
export const find = Effect.fnUntraced(function* (
  paths: ReadonlyArray<string>,
  histories: ReadonlyArray<History>,
  since: number,
): Effect.fn.Return<{ sources: Array<Source>; notes: Array<string> }, InvalidInput, FileSystem.FileSystem> {
  const fs = yield* FileSystem.FileSystem
  /** OpenCode's sessions go by their id, since it leaves its files behind when it moves them into the database. */
  const sources = new Map<string, Source>()
  const notes: Array<string> = []
  const visited = new Set<string>()

  const addSessions = (sessions: ReadonlyArray<StoredSession>, named: boolean) => {
    for (const { id, file, written, lines } of sessions)
      if ((named || written >= since) && !sources.has(id)) sources.set(id, { file, named, lines })
  }

  const addFile = (file: string, named: boolean) => {
    const [, database, only] = databasePath.exec(file) ?? []
    const stored = database === undefined ? undefined : Result.try(() => sessionsInDatabase(database))
    const sessions = stored && Result.getOrUndefined(stored)?.filter(({ id }) => only === undefined || id === only)
    if (sessions && (only === undefined || sessions.length > 0)) addSessions(sessions, only !== undefined)
    else if (stored && Result.isFailure(stored) && !named) notes.push(`Cannot read ${file}: ${String(stored.failure)}.`)
    else sources.set(file, { file, named })
  }

  const visit = Effect.fnUntraced(function* (
    path: string,
    within: ReadonlyArray<string>,
    wanted: Omit<History, "folder">,
  ): Effect.fn.Return<void> {
    const info = Option.getOrUndefined(yield* Effect.option(fs.stat(path)))
    if (info?.type !== "Directory") {
      if (within.length === 0) return paths.length > 0 ? addFile(path, true) : undefined
      if (info?.type !== "File" || !wanted.sessions.test(within.join("/"))) return
      // A database's latest writes are in its log, so its own date says little.
      const written = databasePath.test(path) ? Infinity : (Option.getOrUndefined(info.mtime)?.getTime() ?? Infinity)
      return written >= since ? addFile(path, false) : undefined
    }
    const stored = basename(path) === "storage" ? Result.getOrUndefined(Result.try(() => sessionsInStorage(path))) : []
    if (stored?.length) return addSessions(stored, false)
    if (within.length > wanted.depth) return
    // A link may lead back to a folder above it.
    const real = yield* Effect.orElseSucceed(fs.realPath(path), () => path)
    if (visited.has(real)) return
    visited.add(real)
    const listed = yield* Effect.option(fs.readDirectory(path))
    if (Option.isNone(listed)) return void notes.push(`Cannot list ${path}, so it was skipped.`)
    const names = new Set(listed.value.toSorted())
    for (const name of names) {
      // On resuming an old session, Gemini CLI copies it to a `.jsonl` file and goes on there.
      const superseded = basename(path) === "chats" && names.has(`${name}l`)
      if (!neverEntered.has(name) && !superseded) yield* visit(join(path, name), [...within, name], wanted)
    }
  })

  for (const path of paths) yield* visit(path, [], anyTranscript)
  if (paths.length === 0) for (const history of histories) yield* visit(history.folder, [], history)
  if (paths.length > 0 && sources.size === 0) {
    const recent = since > 0 ? "recent enough " : ""
    return yield* new InvalidInput({
      code: "no_transcripts",
      problem: [
        `No ${recent}.jsonl, .ndjson, .json or .traj file or OpenCode session is in ${paths.join(", ")}.`,
        ...notes,
      ].join(" "),
      hint: "Name a file to scan it whatever it is called.",
    })
  }
  return { sources: [...sources.values()], notes }
})
