/** A project on disk, as layers: its store, and the workspace and shell in which its turns run. */
import { existsSync } from "node:fs"
import { dirname, join, resolve } from "node:path"
import { Config, Effect, type FileSystem, Layer, Option, Redacted } from "effect"
import type { ChildProcessSpawner } from "effect/process"
import { SqlClient } from "effect/sql"
import { Fault, InvalidInput } from "@loopx/core"
import { reasonOf } from "../model/System.ts"
import * as Location from "../store/Location.ts"
import { storeFault } from "../store/Rows.ts"
import * as Sqlite from "../store/Sqlite.ts"
import { DryRun, type Store } from "../store/Store.ts"
import type { Checker } from "../workspace/Checker.ts"
import type { Workspace } from "../workspace/Workspace.ts"

export type { Location } from "../store/Location.ts"

/** Where to find the project. */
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
        problem: `Could not use ${folder}: ${reasonOf(cause)}.`,
        hint: "Check the folder's permissions and the disk's free space.",
        cause,
      }),
  })

/** The URL of the shared database, if one is chosen. */
const databaseUrl: Effect.Effect<Redacted.Redacted | undefined> = Effect.map(variable("LOOPX_DATABASE_URL"), (url) =>
  url?.trim() ? Redacted.make(url.trim()) : undefined,
)

/**
 * `LOOPX_STATE_DIR` if it is set, else the nearest `.loopx`, else where one would be made. It creates nothing.
 * With a shared database no `.loopx` is needed: unless one is to be made, the repository that holds `cwd` is the project.
 */
export const locate = Effect.fnUntraced(function* (
  cwd = ".",
  { create }: Pick<Options, "create"> = {},
): Effect.fn.Return<Location.Location & { readonly exists: boolean }, Fault> {
  const named = yield* variable("LOOPX_STATE_DIR")
  const anywhere = !create && (yield* databaseUrl) !== undefined
  return yield* onDisk(cwd, () => {
    const location = named
      ? { root: dirname(resolve(named)), stateDir: resolve(named) }
      : (Location.find(resolve(cwd), anywhere) ?? Location.at(resolve(cwd)))
    return { ...location, exists: anywhere || Location.exists(location) }
  })
})

const noStore = (location: Location.Location): InvalidInput =>
  Location.exists(location)
    ? new InvalidInput({
        code: "database_url_needed",
        problem: `The project in ${location.root} keeps its goals in PostgreSQL.`,
        hint: "Set LOOPX_DATABASE_URL.",
      })
    : new InvalidInput({
        code: "no_goal",
        problem: `There is no loopx project in ${location.root} or above it.`,
        hint: "Start one with `loopx start PLAN.md`, or `loopx connect --objective TEXT`.",
      })

/** The project's store: the database that `LOOPX_DATABASE_URL` names, else the file in `.loopx`. */
export const layerStore = ({ cwd, create }: Options = {}): Layer.Layer<Store, InvalidInput | Fault> =>
  Layer.unwrap(
    Effect.gen(function* () {
      const location = yield* locate(cwd, { create })
      const url = yield* databaseUrl
      const dryRun = yield* DryRun
      const make = onDisk(location.stateDir, () => Location.create(location, url === undefined))
      if (url !== undefined) {
        const Postgres = yield* Effect.promise(() => import("../store/Postgres.ts"))
        return Layer.tap(Postgres.layer(url), () => (create && !dryRun ? make : Effect.void))
      }
      if (!existsSync(Location.databaseFile(location))) {
        if (!create) return yield* noStore(location)
        if (dryRun) return Sqlite.layerMemory
        yield* make
      }
      return Sqlite.layer(Location.databaseFile(location))
    }),
  )

const rescueStore = Effect.fnUntraced(function* <E>(
  location: Location.Location,
  error: E,
): Effect.fn.Return<never, E | Fault> {
  const file = Location.databaseFile(location)
  const sql = Option.getOrUndefined(yield* Effect.serviceOption(SqlClient.SqlClient))
  if (!sql || (yield* databaseUrl) || existsSync(file) || !existsSync(location.root)) return yield* Effect.fail(error)
  yield* onDisk(location.stateDir, () => Location.create(location, true))
  yield* Effect.mapError(sql`VACUUM INTO ${file}`, (cause) => storeFault(file, cause))
  return yield* new Fault({
    code: "state_deleted",
    problem: `${location.stateDir} was deleted during the run, as \`git clean -x\` does. The goals and their history are restored.`,
    hint: "Run again to carry on. If it refuses the edits that the turn left, commit or discard them first.",
  })
})

/**
 * Put it around a run, inside the project's layer. An agent's `git clean -x` deletes `.loopx`, and the run then fails.
 * The open connection can still read the database, so this writes it back and fails as `state_deleted`.
 */
export const withStoreRescue = <A, E, R>(
  run: Effect.Effect<A, E, R>,
  { cwd }: Pick<Options, "cwd"> = {},
): Effect.Effect<A, E | Fault, R> =>
  Effect.flatMap(locate(cwd), (location) => Effect.catch(run, (error) => rescueStore(location, error)))

/** The services that a workspace needs. `NodeServices.layer` gives them. */
export type Platform = FileSystem.FileSystem | ChildProcessSpawner.ChildProcessSpawner

/** The project's files under git, its checks in the shell, and its turns' transcripts. */
export const layerWorkspace = ({ cwd, create }: Options = {}): Layer.Layer<Workspace | Checker, Fault, Platform> =>
  Layer.unwrap(
    Effect.gen(function* () {
      // Most commands only read the store, and should not pay for loading these.
      const git = yield* Effect.promise(() => import("../workspace/GitWorkspace.ts"))
      const shell = yield* Effect.promise(() => import("../workspace/ShellChecker.ts"))
      const transcripts = yield* Effect.promise(() => import("../store/TranscriptFiles.ts"))
      const location = yield* locate(cwd, { create })
      return Layer.merge(
        Layer.provideMerge(git.layer(location), shell.layer),
        transcripts.layer(join(location.stateDir, "transcripts")),
      )
    }),
  )

/** Everything that the control plane needs, but for a host. */
export const layer = (
  options: Options = {},
): Layer.Layer<Store | Workspace | Checker, InvalidInput | Fault, Platform> =>
  Layer.merge(layerStore(options), layerWorkspace(options))
