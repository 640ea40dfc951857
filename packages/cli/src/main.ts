/** The process: runs one command line, turns signals into interruption, and sets the exit status. */
import { Effect, Exit, Layer, Logger } from "effect"
import { runCommandLine } from "./shell/app.ts"
import { platform } from "./shell/platform.ts"
import { telemetrySettings } from "./telemetry/settings.ts"

const statusAfter = { SIGHUP: 129, SIGINT: 130, SIGTERM: 143 }
/** A terminal and a wrapper such as npm both pass on one Ctrl-C, so only a later signal means "stop now". */
const echoMillis = 1000

let stopping: { readonly status: number; readonly since: number } | undefined
const abort = new AbortController()

const stop = (status: number): void => {
  if (stopping !== undefined && Date.now() - stopping.since > echoMillis) process.exit(status)
  stopping ??= { status, since: Date.now() }
  abort.abort()
}

for (const [signal, status] of Object.entries(statusAfter)) process.on(signal, () => stop(status))

// A command that waits on another fiber holds nothing that Node knows to wait for.
const keepAlive = setInterval(() => {}, 2 ** 30)
const services = Layer.merge(platform, Layer.succeed(Logger.LogToStderr, true))

const command = runCommandLine(process.argv.slice(2))
const telemetry = telemetrySettings(process.env)
const program =
  telemetry === undefined
    ? command
    : Effect.flatMap(
        Effect.promise(() => import("./telemetry/Export.ts")),
        ({ exported }) => exported(command, telemetry),
      )

Effect.runFork(Effect.provide(program, services), { signal: abort.signal }).addObserver((exit) => {
  if (stopping !== undefined) process.exit(stopping.status)
  clearInterval(keepAlive)
  for (const signal of Object.keys(statusAfter)) process.removeAllListeners(signal)
  process.exitCode = Exit.isSuccess(exit) ? exit.value : 1
})
