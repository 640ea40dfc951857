/** How another process starts this very loopx. */
import { AgentHost, Fault, ProcessHost, Text } from "@loopx/core"
import { Context, Effect, FileSystem, Layer, Option, type Scope, Stream } from "effect"
import { realpathSync } from "node:fs"
import { delimiter, join } from "node:path"
import type { HookHost } from "../hook/wiring.ts"
import { guardVariables, variable } from "../shell/environment.ts"

/** The words that start loopx, whatever is on the PATH. */
export const Self: Context.Reference<ReadonlyArray<string>> = Context.Reference("@loopx/cli/Self", {
  defaultValue: (): ReadonlyArray<string> => [
    process.execPath,
    ...process.argv.slice(1, 2).map((path) => realpathSync(path)),
  ],
})

const shellWords = (words: ReadonlyArray<string>): string => words.map(Text.shellQuote).join(" ")

export const hookCommand = (host: HookHost): Effect.Effect<string> =>
  Self.useSync((words) => shellWords([...words, "hook", host]))

/** The `loopx` that a shell of the user's would find. npm and npx add folders that are on the PATH only while they run. */
export const loopxOnPath: Effect.Effect<string | undefined, never, FileSystem.FileSystem> = Effect.gen(function* () {
  const fs = yield* FileSystem.FileSystem
  for (const folder of ((yield* variable("PATH")) ?? "").split(delimiter)) {
    if (folder.endsWith("node_modules/.bin")) continue
    const found = yield* Effect.option(fs.realPath(join(folder, "loopx")))
    if (Option.isSome(found)) return found.value
  }
  return undefined
})

/** A temporary folder that holds a `loopx` program. */
const shimFolder: Effect.Effect<string, Fault, FileSystem.FileSystem | Scope.Scope> = Effect.gen(function* () {
  const fs = yield* FileSystem.FileSystem
  const folder = yield* scratchFolder
  yield* fs
    .writeFileString(join(folder, "loopx"), `#!/bin/sh\nexec ${shellWords(yield* Self)} "$@"\n`, { mode: 0o755 })
    .pipe(Effect.mapError(noScratch))
  return folder
})

/**
 * Puts this loopx on the agent's PATH, so that it can report wherever and however loopx is installed. The guard's
 * settings go along, for a hook or an extension inside the agent.
 */
export const withLoopx: Layer.Layer<AgentHost, never, AgentHost | FileSystem.FileSystem> = Layer.unwrap(
  Effect.zipWith(AgentHost, guardVariables, (host, forGuard) =>
    ProcessHost.layer({
      ...host,
      run: (request) =>
        Stream.unwrap(
          Effect.map(shimFolder, (folder) => {
            const PATH = [folder, request.env.PATH ?? process.env.PATH ?? "/usr/bin:/bin"].join(delimiter)
            return host.run({ ...request, env: { ...forGuard, ...request.env, PATH } })
          }),
        ),
    }),
  ),
)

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
