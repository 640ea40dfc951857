/** How another process starts this very loopx. */
import { Fault, Text } from "@loopx/core"
import { Context, Effect, FileSystem, type Scope } from "effect"
import { join } from "node:path"

/** The words that start loopx, whatever is on the PATH. */
export const Self: Context.Reference<ReadonlyArray<string>> = Context.Reference("@loopx/cli/Self", {
  defaultValue: (): ReadonlyArray<string> => [process.execPath, ...process.argv.slice(1, 2)],
})

export const shellWords = (words: ReadonlyArray<string>): string => words.map(Text.shellQuote).join(" ")

/** A temporary folder that holds a `loopx` program. */
export const shimFolder: Effect.Effect<string, Fault, FileSystem.FileSystem | Scope.Scope> = Effect.gen(function* () {
  const fs = yield* FileSystem.FileSystem
  const folder = yield* scratchFolder
  yield* fs
    .writeFileString(join(folder, "loopx"), `#!/bin/sh\nexec ${shellWords(yield* Self)} "$@"\n`, { mode: 0o755 })
    .pipe(Effect.mapError(noScratch))
  return folder
})

const noScratch = (cause: Error): Fault =>
  new Fault({
    code: "no_temporary_folder",
    problem: `Could not write to the temporary folder: ${cause.message}.`,
    hint: "Free some space, or point TMPDIR to a folder that you may write.",
    cause,
  })

/** A temporary folder for one turn. The agent may have removed it by the end, which is no failure. */
export const scratchFolder: Effect.Effect<string, Fault, FileSystem.FileSystem | Scope.Scope> = Effect.flatMap(
  FileSystem.FileSystem,
  (fs) =>
    Effect.acquireRelease(Effect.mapError(fs.makeTempDirectory({ prefix: "loopx-turn-" }), noScratch), (folder) =>
      Effect.ignore(fs.remove(folder, { recursive: true, force: true })),
    ),
)
