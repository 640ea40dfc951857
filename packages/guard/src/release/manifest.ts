/** The part of a package.json that a release depends on. */
import { InvalidInput, Text } from "@loopx/core"
import { Effect, FileSystem, Path, Schema } from "effect"

const Manifest = Schema.Struct({
  // The name is handed to npm, which would take anything else for a flag, a path or an address.
  name: Schema.String.check(Schema.isPattern(/^(?:@[\w~-][\w.~-]*\/)?[\w~][\w.~-]*$/)),
  version: Schema.String,
  publishConfig: Schema.optional(Schema.Record(Schema.String, Schema.Unknown)),
})
/** The fields of a package.json that the gate reads. */
export type Manifest = typeof Manifest.Type

export const readManifest = Effect.fnUntraced(function* (
  dir: string,
): Effect.fn.Return<Manifest, InvalidInput, FileSystem.FileSystem | Path.Path> {
  const file = (yield* Path.Path).resolve(dir, "package.json")
  const bytes = yield* (yield* FileSystem.FileSystem).readFile(file).pipe(
    Effect.mapError(
      ({ reason }) =>
        new InvalidInput({
          code: "no_manifest",
          problem: reason._tag === "NotFound" ? `There is no ${file}.` : `${file} cannot be read (${reason._tag}).`,
          hint: "Run this in the package's folder, or name that folder with --dir.",
        }),
    ),
  )
  return yield* Schema.decodeUnknownEffect(Schema.fromJsonString(Manifest))(yield* Text.decode(bytes, file)).pipe(
    Effect.mapError(
      ({ message }) =>
        new InvalidInput({
          code: "bad_manifest",
          problem: `${file} is not a package's manifest: ${Text.oneLine(message, 200)}.`,
          hint: 'It must be JSON with a valid "name" and a "version".',
        }),
    ),
  )
})
