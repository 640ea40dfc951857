/** The process's arguments and standard streams, as Effect's `Stdio`. */
import { writeSync } from "node:fs"
import * as NodeStdio from "@effect/platform-node/NodeStdio"
import { Effect, Layer, PlatformError, Sink, Stdio, Stream } from "effect"

type Data = string | Uint8Array
type Written = Effect.Effect<void, PlatformError.PlatformError>

const ignore = (): void => {}

/** Unlike Effect's own sink, this waits for the write itself, and so learns of a full disk or a closed pipe. */
const write = (method: "stdout" | "stderr", data: Data): Written =>
  Effect.callback((resume) => {
    const stream = process[method]
    if (!stream.listeners("error").includes(ignore)) stream.on("error", ignore)
    stream.write(data, (cause) =>
      resume(
        cause
          ? Effect.fail(PlatformError.systemError({ _tag: "Unknown", module: "Stdio", method, cause }))
          : Effect.void,
      ),
    )
  })

let hasPrinted = false

/** Most commands print one short line, and `process.stdout` takes milliseconds to set up. Gives the bytes written. */
const writeFirstDirectly = (bytes: Uint8Array): number => {
  const isFirst = !hasPrinted
  hasPrinted = true
  try {
    return isFirst && bytes.length <= 16_384 ? writeSync(1, bytes) : 0
  } catch {
    // The stream meets the same error, and knows which ones to wait out.
    return 0
  }
}

const writeOut = (data: Data): Written => {
  const bytes = typeof data === "string" ? Buffer.from(data) : data
  const rest = bytes.subarray(writeFirstDirectly(bytes))
  return rest.length === 0 ? Effect.void : write("stdout", rest)
}

export const layerStdio: Layer.Layer<Stdio.Stdio> = Layer.effect(
  Stdio.Stdio,
  Stdio.Stdio.useSync((node) =>
    Stdio.make({
      ...node,
      stdout: () => Sink.forEach(writeOut),
      stderr: () => Sink.forEach((data: Data) => write("stderr", data)),
    }),
  ),
).pipe(Layer.provide(NodeStdio.layer))

/** The bytes of standard input, for readers that take a file's stream too. */
export const standardInput: Effect.Effect<AsyncIterable<Uint8Array>, never, Stdio.Stdio> = Stdio.Stdio.useSync(
  ({ stdin }) => Stream.toAsyncIterable(Stream.mapError(stdin, (error) => error.reason.cause ?? error)),
)
