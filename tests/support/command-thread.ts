/** The thread behind `in-process.ts`. The test cannot hear of an error while it waits, so this answers whatever happens. */
import { flushCompileCache } from "node:module"
import { workerData } from "node:worker_threads"

const { port, answered, program } = workerData

const answer = (message: unknown) => {
  port.postMessage(message)
  Atomics.store(answered, 0, 1)
  Atomics.notify(answered, 0)
}

process.argv[1] = program
process.on("uncaughtException", (error) => answer({ error: error?.stack ?? String(error) }))
port.on("message", async (request) => {
  const { runCommand } = await import("./run-command.ts")
  answer({ result: await runCommand(request) })
  flushCompileCache()
})
