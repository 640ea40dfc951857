/** An export on disk: written whole or not at all, and read as lines however it was saved or compressed. */
import { createReadStream } from "node:fs"
import { basename, dirname, join } from "node:path"
import { createGunzip } from "node:zlib"
import { pipeline } from "node:stream"
import { Fault, InvalidInput, type LoopxError, Text } from "@loopx/core"
import { Effect, FileSystem, Option, type PlatformError, type Scope, type Stdio, Stream } from "effect"
import { reasonOf } from "@loopx/interpreter/internal"
import { standardInput } from "../shell/stdio.ts"

const unreadable = (file: string, error: unknown): InvalidInput =>
  new InvalidInput({
    code: "unreadable_file",
    problem: `Cannot read ${file}: ${reasonOf(error)}.`,
    hint: "Name a file that `loopx export` wrote.",
  })

const maxLineLength = 256 * 1024 * 1024

async function* textOf(path: string, compressed: boolean): AsyncGenerator<string> {
  const file = createReadStream(path)
  // A failure reaches the loop through the inflater.
  const chunks: AsyncIterable<Uint8Array> = compressed ? pipeline(file, createGunzip(), () => {}) : file
  let decoder: InstanceType<typeof TextDecoder> | undefined
  let lineLength = 0
  for await (const chunk of chunks) {
    decoder ??= new TextDecoder(Text.encodingOf(chunk), { fatal: true })
    const text = decoder.decode(chunk, { stream: true })
    lineLength = /[\n\r]/.test(text) ? 0 : lineLength + text.length
    if (lineLength > maxLineLength) throw new Error("a line is longer than 256 MiB")
    yield text
  }
  yield decoder?.decode() ?? ""
}

const firstBytes = (fs: FileSystem.FileSystem, path: string): Effect.Effect<Buffer, PlatformError.PlatformError> =>
  Effect.map(Stream.runCollect(fs.stream(path, { bytesToRead: 32 })), (chunks) => Buffer.concat(chunks))

/** The lines of a file, or of standard input for `-`. They can be read many times, because a pipe is copied first. */
export const linesOf = (
  file: string,
): Effect.Effect<
  Stream.Stream<string, InvalidInput>,
  InvalidInput,
  FileSystem.FileSystem | Stdio.Stdio | Scope.Scope
> =>
  Effect.gen(function* () {
    const fs = yield* FileSystem.FileSystem
    const isPipe = file === "-" || ["FIFO", "Socket"].includes((yield* fs.stat(file)).type)
    const path = isPipe ? yield* fs.makeTempFileScoped() : file
    if (isPipe) {
      const source: AsyncIterable<Uint8Array> = file === "-" ? yield* standardInput : createReadStream(file)
      yield* Stream.run(
        Stream.fromAsyncIterable(source, (error) => error),
        fs.sink(path),
      )
    }
    const compressed = (yield* firstBytes(fs, path)).toString("hex").startsWith("1f8b")
    return Stream.splitLines(
      Stream.suspend(() => Stream.fromAsyncIterable(textOf(path, compressed), (error) => unreadable(file, error))),
    )
  }).pipe(Effect.mapError((error) => unreadable(file, error)))

/** Runs `produce` with a way to write text, and puts the file in place only once all of it is on the disk. */
export const writeWhole = <A, R>(
  file: string,
  produce: (write: (text: string) => Effect.Effect<void, Fault>) => Effect.Effect<A, LoopxError, R>,
): Effect.Effect<A, LoopxError, R | FileSystem.FileSystem | Scope.Scope> => {
  const onDisk = Effect.mapError(
    (cause: PlatformError.PlatformError) =>
      new Fault({
        code: "export_failed",
        problem: `Could not write ${file}: ${reasonOf(cause)}.`,
        hint: "Check that its folder exists and has free space. An earlier export there is unchanged.",
        cause,
      }),
  )
  return Effect.gen(function* () {
    const fs = yield* FileSystem.FileSystem
    const existing = Option.getOrUndefined(yield* Effect.option(fs.stat(file)))
    const start = existing?.type === "File" ? String(yield* onDisk(firstBytes(fs, file))) : undefined
    if (existing && start !== "" && !start?.startsWith('{"loopx_journal"')) {
      return yield* new InvalidInput({
        code: "file_exists",
        problem: `${file} exists and is not an earlier export.`,
        hint: "Name another file, or leave it out to print the export.",
      })
    }
    const partial = join(dirname(file), `.${basename(file)}.${process.pid}.partial`)
    yield* Effect.addFinalizer(() => Effect.ignore(fs.remove(partial, { force: true })))
    const handle = yield* onDisk(fs.open(partial, { flag: "w", mode: 0o600 }))
    const result = yield* produce((text) => onDisk(handle.writeAll(Buffer.from(text))))
    yield* onDisk(Effect.andThen(handle.sync, fs.rename(partial, file)))
    return result
  })
}
