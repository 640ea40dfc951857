/** The few things that several parts of loopx ask of the operating system. */
import { accessSync, constants, statSync } from "node:fs"
import { delimiter, dirname, join } from "node:path"
import { Config, Effect, FileSystem, PlatformError, Predicate } from "effect"

/** What went wrong, in the system's own words where there are any. */
export const reasonOf = (error: unknown): string => {
  const cause = error instanceof PlatformError.PlatformError ? (error.reason.cause ?? error) : error
  return cause instanceof Error ? cause.message : String(cause)
}

/** Another user's process counts too, though it takes no signal from this one. */
export const isRunning = (pid: number): boolean => {
  try {
    return process.kill(pid, 0)
  } catch (error) {
    return Predicate.hasProperty(error, "code") && error.code === "EPERM"
  }
}

const isProgram = (path: string): boolean => {
  try {
    accessSync(path, constants.X_OK)
    return statSync(path).isFile()
  } catch {
    return false
  }
}

/** Tells whether a program is on the PATH, without running it. */
export const isOnPath: Effect.Effect<(program: string) => boolean> = Effect.suspend(() => Config.String("PATH")).pipe(
  Effect.orElseSucceed(() => ""),
  Effect.map(
    (path) => (program) => path.split(delimiter).some((folder) => folder !== "" && isProgram(join(folder, program))),
  ),
)

/** Readers see the old content or the new, whenever this process dies. A folder that has to be made is private. */
export const replaceFile = Effect.fnUntraced(function* (
  path: string,
  text: string,
  mode = 0o600,
): Effect.fn.Return<void, PlatformError.PlatformError, FileSystem.FileSystem> {
  const fs = yield* FileSystem.FileSystem
  const draft = `${path}.${crypto.randomUUID()}.draft`
  yield* fs.makeDirectory(dirname(path), { recursive: true, mode: 0o700 })
  yield* fs.writeFileString(draft, text, { mode }).pipe(
    Effect.andThen(fs.rename(draft, path)),
    Effect.onError(() => Effect.ignore(fs.remove(draft))),
  )
})
