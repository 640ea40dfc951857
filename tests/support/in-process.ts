/**
 * Runs a command line inside the test's process, which costs a fraction of starting one. The command runs on a thread
 * while the test waits, so a test needs no `await` and nothing else sees the command's folder and environment.
 */
import { MessageChannel, receiveMessageOnPort, SHARE_ENV, Worker } from "node:worker_threads"
import * as Argv from "../../packages/cli/src/shell/argv.ts"

type Variables = Record<string, string | undefined>

/** These own a process: others watch its id or signal it, or it speaks a protocol on its streams. */
const ownProcess = new Set(["run", "start", "stop", "demo", "turn", "hook", "mcp", "dashboard"])

/** Node reads some variables only as it starts, and telemetry is set up around the whole process. */
export const needsProcess = (args: ReadonlyArray<string>, env: Variables) =>
  ownProcess.has(Argv.read(args).name ?? "") ||
  env.TZ !== "UTC" ||
  Object.keys(env).some((name) => /^(NODE_|OTEL_)/.test(name))

const startThread = (program: string) => {
  const { port1, port2: port } = new MessageChannel()
  const answered = new Int32Array(new SharedArrayBuffer(4))
  const thread = new URL("command-thread.ts", import.meta.url)
  const workerData = { port, answered, program }
  // The thread replaces its standard streams, so Node must not ask the original ones for data.
  const streams = { stdout: true, stderr: true }
  const worker = new Worker(thread, { env: SHARE_ENV, workerData, transferList: [port], ...streams })
  worker.unref()
  return { worker, port: port1, answered }
}

let current: ReturnType<typeof startThread> | undefined

const setEnvironment = (env: Variables) => {
  for (const name of Object.keys({ ...process.env, ...env })) {
    if (env[name] === undefined) delete process.env[name]
    else process.env[name] = env[name]
  }
}

/** `program` is what the command takes for its own path. */
export const runInProcess = (
  program: string,
  args: ReadonlyArray<string>,
  { cwd, env, input, timeout }: { cwd: string; env: Variables; input?: string | Uint8Array; timeout: number },
) => {
  const before = { cwd: process.cwd(), env: { ...process.env } }
  const { worker, port, answered } = (current ??= startThread(program))
  // Relative paths, and the programs that the command starts, take these two from the process.
  process.chdir(cwd)
  setEnvironment(env)
  try {
    port.postMessage({ args, env, input })
    Atomics.wait(answered, 0, 0, timeout)
    Atomics.store(answered, 0, 0)
    const { result, error = "It did not end in time." } = receiveMessageOnPort(port)?.message ?? {}
    if (result) return result
    current = undefined
    void worker.terminate()
    throw new Error(`loopx ${args.join(" ")} failed in process: ${error}`)
  } finally {
    setEnvironment(before.env)
    process.chdir(before.cwd)
  }
}
