/** Which files a scan reads. */
import { homedir } from "node:os"
import { join } from "node:path"
import { InvalidInput } from "@loopx/core"
import { Effect, FileSystem, Option } from "effect"

export interface Source {
  readonly file: string
  /** Named on the command line, and not just found in a folder. */
  readonly named: boolean
}

const transcriptName = /\.(jsonl?|ndjson|traj)(\.gz|\.zst)?$/i
const neverEntered = new Set(["node_modules", ".git"])

/** Where pi, Claude Code and Codex keep their sessions. */
export const historyFolders = (env: NodeJS.ProcessEnv): ReadonlyArray<string> => {
  const home = homedir()
  const folder = (set: string | undefined, usual: string) => set?.replace(/^~(?=\/|$)/, home) || join(home, usual)
  const codex = folder(env.CODEX_HOME, ".codex")
  return [
    env.PI_CODING_AGENT_SESSION_DIR
      ? folder(env.PI_CODING_AGENT_SESSION_DIR, "")
      : join(folder(env.PI_CODING_AGENT_DIR, ".pi/agent"), "sessions"),
    join(folder(env.CLAUDE_CONFIG_DIR, ".claude"), "projects"),
    join(codex, "sessions"),
    join(codex, "archived_sessions"),
  ]
}

/**
 * The files at and under `paths`, each once. In folders, only files last written after `since` count. With no paths,
 * the sessions in `history` are taken.
 */
export const find = Effect.fnUntraced(function* (
  paths: ReadonlyArray<string>,
  history: ReadonlyArray<string>,
  since: number,
): Effect.fn.Return<{ sources: Array<Source>; notes: Array<string> }, InvalidInput, FileSystem.FileSystem> {
  const fs = yield* FileSystem.FileSystem
  // The hosts keep indexes and tool output beside their sessions, as plain JSON.
  const wanted = paths.length > 0 ? transcriptName : /\.jsonl(\.gz|\.zst)?$/
  const sources: Array<Source> = []
  const notes: Array<string> = []
  const visited = new Set<string>()

  const visit = Effect.fnUntraced(function* (path: string, named: boolean): Effect.fn.Return<void> {
    const info = Option.getOrUndefined(yield* Effect.option(fs.stat(path)))
    if (info?.type !== "Directory") {
      const written = info?.type === "File" ? Option.getOrUndefined(info.mtime)?.getTime() : undefined
      if (named || (wanted.test(path) && written !== undefined && written >= since)) sources.push({ file: path, named })
      return
    }
    // A link may lead back to a folder above it.
    const real = yield* Effect.orElseSucceed(fs.realPath(path), () => path)
    if (visited.has(real)) return
    visited.add(real)
    const names = yield* Effect.option(fs.readDirectory(path))
    if (Option.isNone(names)) return void notes.push(`Cannot list ${path}, so it was skipped.`)
    for (const name of names.value.toSorted()) if (!neverEntered.has(name)) yield* visit(join(path, name), false)
  })

  for (const path of paths) yield* visit(path, true)
  if (paths.length === 0) for (const folder of history) yield* visit(folder, false)
  if (paths.length > 0 && sources.length === 0) {
    return yield* new InvalidInput({
      code: "no_transcripts",
      problem: `No ${since > 0 ? "recent enough " : ""}.jsonl, .ndjson, .json or .traj file is in ${paths.join(", ")}.`,
      hint: "Name a file to scan it whatever it is called.",
    })
  }
  return { sources: [...new Map(sources.map((source) => [source.file, source])).values()], notes }
})
