/** The list of a user's goals across projects. It only points at stores, and holds nothing that they do not. */
import { join } from "node:path"
import { Context, Effect, FileSystem, Layer, Option, type PlatformError, Schema } from "effect"
import { Fault } from "@loopx/core"
import { digest } from "../model/Digest.ts"
import { reasonOf, replaceFile } from "../model/System.ts"

/** A goal, and the folder of its project. */
export const Entry = Schema.Struct({ root: Schema.String, goal_id: Schema.String })
export type Entry = typeof Entry.Type

/** What a registry implements. */
export interface RegistryService {
  /** By project, then by goal. */
  readonly list: Effect.Effect<ReadonlyArray<Entry>, Fault>
  readonly put: (entry: Entry) => Effect.Effect<void, Fault>
  readonly remove: (entry: Entry) => Effect.Effect<void, Fault>
}

/** The list of a user's goals across projects. */
export class Registry extends Context.Service<Registry, RegistryService>()("@loopx/interpreter/Registry") {}

const keyOf = ({ root, goal_id }: Entry): string => digest(root, goal_id)

const sorted = (entries: Iterable<Entry>): ReadonlyArray<Entry> =>
  [...entries].sort((a, b) => a.root.localeCompare(b.root) || a.goal_id.localeCompare(b.goal_id))

const decodeEntry = Schema.decodeUnknownOption(Schema.fromJsonString(Entry))

/** A file for each entry, renamed into place. Writers share no file, so they need no lock and lose nothing. */
export const layer = (folder: string): Layer.Layer<Registry, never, FileSystem.FileSystem> =>
  Layer.effect(
    Registry,
    FileSystem.FileSystem.useSync((fs) => {
      const fileOf = (entry: Entry): string => join(folder, `${keyOf(entry)}.json`)
      const failing = Effect.mapError(
        (cause: PlatformError.PlatformError) =>
          new Fault({
            code: "registry_failed",
            problem: `Could not use ${folder}: ${reasonOf(cause)}.`,
            hint: "Make it writable, or point LOOPX_HOME to a folder that is. Then run `loopx sync-global`.",
            cause,
          }),
      )
      const read = (name: string): Effect.Effect<ReadonlyArray<Entry>> =>
        fs.readFileString(join(folder, name)).pipe(
          Effect.map((json) => Option.toArray(decodeEntry(json))),
          // Somebody removed it since the folder was listed.
          Effect.orElseSucceed(() => []),
        )
      const list = Effect.gen(function* () {
        const names = (yield* fs.exists(folder)) ? yield* fs.readDirectory(folder) : []
        const entries = yield* Effect.forEach(
          names.filter((name) => name.endsWith(".json")),
          read,
        )
        return sorted(entries.flat())
      })
      return Registry.of({
        list: failing(list),
        put: (entry) =>
          failing(Effect.provideService(replaceFile(fileOf(entry), JSON.stringify(entry)), FileSystem.FileSystem, fs)),
        remove: (entry) => failing(fs.remove(fileOf(entry), { force: true })),
      })
    }),
  )

/** A registry that lasts as long as its layer. */
export const layerMemory: Layer.Layer<Registry> = Layer.sync(Registry, () => {
  const entries = new Map<string, Entry>()
  return Registry.of({
    list: Effect.sync(() => sorted(entries.values())),
    put: (entry) => Effect.sync(() => void entries.set(keyOf(entry), entry)),
    remove: (entry) => Effect.sync(() => void entries.delete(keyOf(entry))),
  })
})
