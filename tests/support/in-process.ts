/**
 * Runs a command line inside the test's process, which costs a fraction of starting one. The command runs on a thread
 * while the test waits, so a test needs no `await` and nothing else sees the command's folder and environment.
 */
import { MessageChannel, receiveMessageOnPort, SHARE_ENV, Worker } from "node:worker_threads"
import * as Argv from "../../packages/cli/src/shell/argv.ts"

type Variables = Record<string, string | undefined>

export const timeout = 110_000

/** These own a process: others watch its id or signal it, or it speaks a protocol on its streams. */
const ownProcess = new Set(["run", "start", "stop", "demo", "turn", "hook", "mcp", "dashboard"])

/** Node reads some variables only as it starts, and telemetry is set up around the whole process. */
export const needsNewNode = (env: Variables) =>
  (env.TZ ?? "UTC") !== "UTC" || Object.keys(env).some((name) => /^(NODE_(?!COMPILE_CACHE)|OTEL_)/.test(name))

export const needsProcess = (args: ReadonlyArray<string>, env: Variables) =>
  ownProcess.has(Argv.read(args).name ?? "") || needsNewNode(env) || isBusy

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

/** The thread takes one command at a time, since the folder and the environment are the whole process's. */
let isBusy = false
let current: ReturnType<typeof startThread> | undefined

const setEnvironment = (env: Variables) => {
  for (const name of Object.keys({ ...process.env, ...env })) {
    if (env[name] === undefined) delete process.env[name]
    else process.env[name] = env[name]
  }
}

interface Request {
  cwd: string
  env: Variables
  input?: string | Uint8Array
}

const send = (program: string, args: ReadonlyArray<string>, { cwd, env, input }: Request) => {
  if (isBusy) throw new Error(`loopx ${args.join(" ")} cannot run in process while another command does.`)
  const before = { cwd: process.cwd(), env: { ...process.env } }
  const { worker, port, answered } = (current ??= startThread(program))
  // Relative paths, and the programs that the command starts, take these two from the process.
  process.chdir(cwd)
  setEnvironment(env)
  isBusy = true
  port.postMessage({ args, env, input })
  const receive = () => {
    isBusy = false
    setEnvironment(before.env)
    process.chdir(before.cwd)
    Atomics.store(answered, 0, 0)
    const { result, error = "It did not end in time." } = receiveMessageOnPort(port)?.message ?? {}
    if (result) return result
    current = undefined
    void worker.terminate()
    throw new Error(`loopx ${args.join(" ")} failed in process: ${error}`)
  }
  return { answered, receive }
}

/** `program` is what the command takes for its own path. */
export const runInProcess = (program: string, args: ReadonlyArray<string>, request: Request) => {
  const { answered, receive } = send(program, args, request)
  Atomics.wait(answered, 0, 0, timeout)
  return receive()
}

/** As `runInProcess`, while the test's own servers go on answering. */
export const awaitInProcess = async (program: string, args: ReadonlyArray<string>, request: Request) => {
  const { answered, receive } = send(program, args, request)
  await Atomics.waitAsync(answered, 0, 0, timeout).value
  return receive()
}
