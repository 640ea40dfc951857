/** A project on disk, as layers: its store, and the workspace and shell in which its turns run. */
import { dirname, resolve } from "node:path"
import { Config, Effect, type FileSystem, Layer, Option } from "effect"
import type { ChildProcessSpawner } from "effect/process"
import { Fault, InvalidInput } from "@loopx/core"
import * as Sqlite from "../store/Sqlite.ts"
import { DryRun, type Store } from "../store/Store.ts"
import type { Checker } from "../workspace/Checker.ts"
import type { Workspace } from "../workspace/Workspace.ts"
import * as Location from "./Location.ts"

export type { Location } from "./Location.ts"

export interface Options {
  /** Where the search starts. Default: the working directory. */
  readonly cwd?: string | undefined
  /** Makes a project in `cwd` if there is none. */
  readonly create?: boolean | undefined
}

const variable = (name: string): Effect.Effect<string | undefined> =>
  Config.option(Config.String(name)).pipe(
    Effect.map((value) => Option.getOrUndefined(value) || undefined),
    Effect.orElseSucceed(() => undefined),
  )

const onDisk = <A>(folder: string, work: () => A): Effect.Effect<A, Fault> =>
  Effect.try({
    try: work,
    catch: (cause) =>
      new Fault({
        code: "state_folder_failed",
        problem: `Could not use ${folder}: ${cause instanceof Error ? cause.message : String(cause)}.`,
        hint: "Check the folder's permissions and the disk's free space.",
        cause,
      }),
  })

/** `LOOPX_STATE_DIR` if it is set, else the nearest `.loopx`, else where one would be made. It creates nothing. */
export const locate = Effect.fnUntraced(function* (
  cwd = ".",
): Effect.fn.Return<Location.Location & { readonly exists: boolean }, Fault> {
  const named = yield* variable("LOOPX_STATE_DIR")
  return yield* onDisk(cwd, () => {
    const location = named
      ? { root: dirname(resolve(named)), stateDir: resolve(named) }
      : (Location.find(resolve(cwd)) ?? Location.at(resolve(cwd)))
    return { ...location, exists: Location.exists(location) }
  })
})

/** The project's store. */
export const layerStore = ({ cwd, create }: Options = {}): Layer.Layer<Store, InvalidInput | Fault> =>
  Layer.unwrap(
    Effect.gen(function* () {
      const location = yield* locate(cwd)
      if (!location.exists) {
        if (!create) {
          return yield* new InvalidInput({
            code: "no_goal",
            problem: `There is no loopx project in ${location.root} or above it.`,
            hint: "Start one with `loopx connect --objective TEXT`.",
          })
        }
        if (yield* DryRun) return Sqlite.layerMemory
        yield* onDisk(location.stateDir, () => Location.create(location, true))
      }
      return Sqlite.layer(Location.databaseFile(location))
    }),
  )

type Platform = FileSystem.FileSystem | ChildProcessSpawner.ChildProcessSpawner

/** The project's files under git, and its checks in the shell. */
export const layerWorkspace = ({ cwd }: Options = {}): Layer.Layer<Workspace | Checker, Fault, Platform> =>
  Layer.unwrap(
    Effect.gen(function* () {
      // Most commands only read the store, and should not pay for loading these.
      const git = yield* Effect.promise(() => import("../workspace/GitWorkspace.ts"))
      const shell = yield* Effect.promise(() => import("../workspace/ShellChecker.ts"))
      return Layer.provideMerge(git.layer(yield* locate(cwd)), shell.layer)
    }),
  )

/** Everything that the control plane needs, but for a host. */
export const layer = (
  options: Options = {},
): Layer.Layer<Store | Workspace | Checker, InvalidInput | Fault, Platform> =>
  Layer.merge(layerStore(options), layerWorkspace(options))
