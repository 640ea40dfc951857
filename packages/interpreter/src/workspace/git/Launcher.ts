/**
 * Starts short commands from a shell that stays open for a burst of them. Node takes several times longer to start a
 * process than git takes to answer, because it has to copy its own large one first.
 */
import { Buffer } from "node:buffer"
import { resolve } from "node:path"
import { type Cause, Context, Effect, Exit, FiberSet, type PlatformError, Queue, Scope, Stream } from "effect"
import { ChildProcess, type ChildProcessSpawner } from "effect/process"

export interface Command {
  readonly cwd: string
  readonly words: ReadonlyArray<string>
  /** Added to the environment of this process. `undefined` removes a variable. */
  readonly env: Readonly<Record<string, string | undefined>>
  /** Raw, as the output is. */
  readonly stdin: string | undefined
}

export interface Output {
  readonly code: number
  readonly stdout: string
  /** Only of a failure. */
  readonly stderr: string
}

/** Gives nothing where the command was not started, and has to be started in the usual way. */
export type Launch = (command: Command) => Effect.Effect<Output | undefined>

export const Launcher: Context.Reference<Launch> = Context.Reference("@loopx/interpreter/Launcher", {
  defaultValue: (): Launch => () => Effect.undefined,
})

const mostInputBytes = 32_000
const idleMs = 1_000
/** What a shell exits with when it finds no such program. */
const notFound = 127

const quoted = (text: string): string => `'${text.replaceAll("'", `'\\''`)}'`
const escaped = (bytes: string): string =>
  bytes.replace(/[^\w ./]/g, (byte) => `\\${byte.charCodeAt(0).toString(8).padStart(3, "0")}`)

/** Standard output ends in `end` and the exit code, in three digits. After a failure, so does standard error. */
const scriptOf = ({ cwd, words, env, stdin }: Command, end: string): string => {
  const variables = Object.entries(env)
  const set = variables.flatMap(([name, value]) => (value === undefined ? [] : `${name}=${quoted(value)}`))
  const unset = variables.flatMap(([name, value]) => (value === undefined && name in process.env ? ["-u", name] : []))
  // With no subshell around it, a command starts in half the time.
  const program = [...set, ...(unset.length > 0 ? ["env", ...unset] : []), ...words.map(quoted)].join(" ")
  const fed = stdin ? `printf '${escaped(stdin)}' 2>/dev/null | ${program}` : `${program} </dev/null`
  const run = `code=${notFound}; cd ${quoted(resolve(cwd))} && { ${fed} && code=0 || code=$?; }`
  return `${run}; printf '${end}%03d' $code; [ $code = 0 ] || printf '${end}%03d' $code >&2\n`
}

interface Shell {
  /** A shell has the environment that this process had when it opened. */
  readonly environment: string
  readonly run: (command: Command) => Effect.Effect<Output>
  /** Also ends a command that is under way. */
  readonly close: Effect.Effect<void>
}

const open = Effect.fnUntraced(function* (
  parent: Scope.Scope,
  environment: string,
): Effect.fn.Return<Shell, PlatformError.PlatformError, ChildProcessSpawner.ChildProcessSpawner> {
  const scope = yield* Scope.fork(parent)
  const scripts = yield* Queue.unbounded<Uint8Array>()
  const options = { cwd: "/", stdin: Stream.fromQueue(scripts), forceKillAfter: "2 seconds" } as const
  const child = yield* Scope.provide(ChildProcess.make("/bin/sh", ["-s"], options), scope)
  const end = crypto.randomUUID().replaceAll("-", "")
  const endLength = end.length + 3

  const killed = { code: 137, text: "it was killed" }

  /** Reads a pipe all the time, so that it never fills. Gives the way to wait for its next end. */
  const listen = Effect.fnUntraced(function* (pipe: typeof child.stdout) {
    const outputs = yield* Queue.unbounded<typeof killed, Cause.Done>()
    let [text, tail] = ["", ""]
    const hear = (chunk: Uint8Array): Effect.Effect<unknown> => {
      const more = Buffer.from(chunk).toString("latin1")
      ;[text, tail] = [text + more, (tail + more).slice(-endLength)]
      if (tail.length < endLength || !tail.startsWith(end)) return Effect.void
      const output = { code: Number(tail.slice(-3)), text: text.slice(0, -endLength) }
      ;[text, tail] = ["", ""]
      return Queue.offer(outputs, output)
    }
    yield* Stream.runForEach(pipe, hear).pipe(Effect.ignore, Effect.ensuring(Queue.end(outputs)), Effect.forkIn(scope))
    return { next: Effect.orElseSucceed(Queue.take(outputs), () => killed), forget: () => void (text = "") }
  })
  const [stdout, stderr] = [yield* listen(child.stdout), yield* listen(child.stderr)]
  const run = Effect.fnUntraced(function* (command: Command) {
    stderr.forget()
    yield* Queue.offer(scripts, Buffer.from(scriptOf(command, end)))
    const { code, text } = yield* stdout.next
    return { code, stdout: text, stderr: code === 0 ? "" : (yield* stderr.next).text }
  })
  return { environment, run, close: Scope.close(scope, Exit.void) }
})

export const make: Effect.Effect<Launch, never, Scope.Scope | ChildProcessSpawner.ChildProcessSpawner> = Effect.gen(
  function* () {
    const scope = yield* Effect.scope
    const context = yield* Effect.context<ChildProcessSpawner.ChildProcessSpawner>()
    const inBackground = yield* FiberSet.makeRuntime()
    const idle = new Map<Shell, NodeJS.Timeout>()
    yield* Effect.addFinalizer(() => Effect.sync(() => idle.forEach(clearTimeout)))

    // An open shell would keep the process alive. The timer is a real one, since a test's clock may never move.
    const rest = (shell: Shell): void =>
      void idle.set(
        shell,
        setTimeout(() => idle.delete(shell) && inBackground(shell.close), idleMs),
      )
    const take = Effect.suspend(() => {
      const environment = JSON.stringify(process.env)
      const shell = [...idle.keys()].findLast((each) => each.environment === environment)
      if (shell === undefined) return Effect.orElseSucceed(open(scope, environment), () => undefined)
      clearTimeout(idle.get(shell))
      idle.delete(shell)
      return Effect.succeed(shell)
    }).pipe(Effect.provideContext(context))

    return Effect.fnUntraced(function* (command: Command) {
      if ((command.stdin?.length ?? 0) > mostInputBytes || command.words.some((word) => word.includes("\0"))) return
      const shell = yield* take
      if (shell === undefined) return
      const result = yield* Effect.onExit(shell.run(command), (exit) =>
        Exit.isSuccess(exit) && exit.value.code <= 129 ? Effect.sync(() => rest(shell)) : shell.close,
      )
      return result.code === notFound ? undefined : result
    })
  },
)
