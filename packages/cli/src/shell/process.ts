/** The process: runs one command line, turns signals into interruption, and sets the exit status. */
import { Effect, Exit, Layer, Logger } from "effect"
import { type Platform, platform } from "./platform.ts"

const statusAfter = { SIGHUP: 129, SIGINT: 130, SIGTERM: 143 }
/** A terminal and a wrapper such as npm both pass on one Ctrl-C, so only a later signal means "stop now". */
const echoMillis = 1000

/** `program` gives the exit status. */
export const start = (program: Effect.Effect<number, never, Platform>): void => {
  let stopping: { readonly status: number; readonly since: number } | undefined

  const stop = (status: number): void => {
    if (stopping !== undefined && Date.now() - stopping.since > echoMillis) process.exit(status)
    stopping ??= { status, since: Date.now() }
    fiber.interruptUnsafe()
  }

  for (const [signal, status] of Object.entries(statusAfter)) process.on(signal, () => stop(status))

  // A command that waits on another fiber holds nothing that Node knows to wait for.
  const keepAlive = setInterval(() => {}, 2 ** 30)
  const services = Layer.merge(platform, Layer.succeed(Logger.LogToStderr, true))

  const fiber = Effect.runFork(Effect.provide(program, services))
  fiber.addObserver((exit) => {
    if (stopping !== undefined) process.exit(stopping.status)
    clearInterval(keepAlive)
    for (const signal of Object.keys(statusAfter)) process.removeAllListeners(signal)
    process.exitCode = Exit.isSuccess(exit) ? exit.value : 1
  })
}
