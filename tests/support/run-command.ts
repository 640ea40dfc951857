/** Runs one command line from the sources, with its own arguments, variables and standard streams. */
import * as NodeStream from "@effect/platform-node/NodeStream"
import { ConfigProvider, Effect, Layer, Logger, Sink, Stdio } from "effect"
import { Console } from "node:console"
import { Readable, Writable } from "node:stream"
import { registry } from "../../packages/cli/src/commands/registry.ts"
import { runCommandLine } from "../../packages/cli/src/shell/app.ts"
import { platform } from "../../packages/cli/src/shell/platform.ts"

const recorder = () => {
  const chunks: Array<Buffer> = []
  const stream = new Writable({ write: (chunk, _, done) => (chunks.push(chunk), done()) })
  const sink = () => Sink.forEach((data: string | Uint8Array) => Effect.sync(() => stream.write(data)))
  return { stream, sink, text: () => Buffer.concat(chunks).toString() }
}

export const runCommand = async ({ args, env, input }) => {
  const [stdout, stderr] = [recorder(), recorder()]
  const stdin = Readable.from(input?.length ? [Buffer.from(input)] : [], { objectMode: false })
  // What goes around the services would reach the user too, so the test has to see it.
  for (const [name, value] of Object.entries({ stdin, stdout: stdout.stream, stderr: stderr.stream }))
    Object.defineProperty(process, name, { value, configurable: true })
  Object.assign(console, new Console(stdout.stream, stderr.stream))

  const services = Layer.mergeAll(
    Stdio.layerTest({
      args: Effect.succeed(args),
      stdin: NodeStream.fromReadable({ evaluate: () => stdin }),
      stdout: stdout.sink,
      stderr: stderr.sink,
    }),
    ConfigProvider.layer(ConfigProvider.fromEnvRecord(env)),
    Layer.succeed(Logger.LogToStderr, true),
  )
  const status = await runCommandLine(registry).pipe(
    Effect.provide(services),
    Effect.provide(platform),
    Effect.runPromise,
  )
  return { status, signal: null, stdout: stdout.text(), stderr: stderr.text() }
}
