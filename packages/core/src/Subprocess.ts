/** Runs a program that loopx does not trust to behave: it may flood, hang, or leave other processes behind. */
import { Cause, Context, Deferred, Effect, Exit as Exits, type PlatformError, Queue, Scope, Stream } from "effect"
import { ChildProcess, type ChildProcessSpawner } from "effect/process"
import { Fault } from "./Errors.ts"

/** A command and its arguments, which no shell reads. */
export interface Program {
  readonly command: string
  readonly args: ReadonlyArray<string>
}

/** A program, with where and how it runs. */
export interface Options extends Program {
  readonly cwd: string
  /** Added to the environment of this process. */
  readonly env?: Readonly<Record<string, string>> | undefined
  /** Left out: standard input is empty. A stream keeps it open until the stream ends. */
  readonly stdin?: string | Stream.Stream<string> | undefined
  /** When it completes, the program is ended. Unlike an interruption, this still reads all that the program printed. */
  readonly stop?: Effect.Effect<void> | undefined
  /** Suspends the program while this process is suspended, as by Ctrl-Z, so that it never runs unwatched. */
  readonly followSuspension?: boolean | undefined
  /** It is an agent, or runs an agent's code, and so starts under the `Confinement`. */
  readonly confined?: boolean | undefined
  /** For the `Confinement`: the name of the host, if the program is one. */
  readonly host?: string | undefined
}

/** Changes how a `confined` program starts, as to put it into a sandbox. The scope closes once the program has ended. */
export type Confine = (options: Options) => Effect.Effect<Options, Fault, Scope.Scope>

/** None by default. */
export const Confinement: Context.Reference<Confine | undefined> = Context.Reference("@loopx/core/Confinement", {
  defaultValue: (): Confine | undefined => undefined,
})

/** A line that the program printed. */
export interface Line {
  readonly type: "line"
  readonly source: "stdout" | "stderr"
  /** Without its line end, and cut off after four million characters. */
  readonly text: string
}

/** The lines that one read completed. A flood costs far less this way than a line at a time. */
export interface Block extends Omit<Line, "type" | "text"> {
  readonly type: "block"
  /** The lines, with `\n` between them. */
  readonly text: string
}

/** The last event. A program that a signal ended has the code that a shell would report: 128 and the signal's number. */
export interface Exit {
  readonly type: "exit"
  readonly code: number
}

/** What a running program reports. */
export type Event = Line | Exit

/** A script for the POSIX shell. */
export const shell = (script: string): Program => ({ command: "/bin/sh", args: ["-c", script] })

const maxLineLength = 4_000_000

const signalNumbers: Readonly<Record<string, number>> = {
  SIGHUP: 1,
  SIGINT: 2,
  SIGQUIT: 3,
  SIGILL: 4,
  SIGABRT: 6,
  SIGKILL: 9,
  SIGSEGV: 11,
  SIGPIPE: 13,
  SIGALRM: 14,
  SIGTERM: 15,
}

// Waits for a second line, or for the end of its input when loopx dies, then ends the program's process group. Agents
// put each command into a group of its own, so it also ends whatever inherited the program's mark. After a death the
// grace is short, because nothing keeps the next run from starting in the same folder. It watches for a suspension
// from outside, because no process can catch its own SIGSTOP. A shared one that found nothing left prints a line, and
// waits for the next program. Process ids count upwards, so what a program that ended within the second has left can
// only have one of the next few. If none of those is in use, and none was given out during the look, as to a daemon
// that forks and exits, it was `alone`, and no process need be searched.
const reaper = `
mark="LOOPX_PROCESS_\${REAP:?}="
marked() {
  if [ -r /proc/self/environ ]; then
    for file in $(grep -lsF "$mark" /proc/[0-9]*/environ); do file=\${file#/proc/}; echo "\${file%/*}"; done
  else
    ps -AEww -o pid=,command= | while read -r pid rest; do case $rest in *"$mark"*) echo "$pid";; esac; done
  fi
}
signal() {
  missed=1
  for target in \${group:+-$group} $(marked); do kill -s "$1" -- "$target" && missed=0; done
  return $missed
}
second() { read -r now _ < /proc/uptime && now=\${now%.*}; }
alone() {
  second && [ "$now" = "$began" ] && read -r _ _ _ _ last < /proc/loadavg || return 1
  [ "$last" -ge "$group" ] && [ $((last - group)) -le 100 ] || return 1
  id=$last
  while [ $id -ge $group ]; do [ -e /proc/$id ] && return 1; id=$((id - 1)); done
  read -r _ _ _ _ id < /proc/loadavg && [ "$id" = "$last" ]
}
follow() {
  held=; trap 'kill -s KILL $!; wait; exit' TERM
  while sleep 0.2 & wait $!; do
    if [ -r /proc/$PPID/stat ]; then read -r state < /proc/$PPID/stat; state=\${state##*) }
    else state=$(ps -o stat= -p $PPID); fi
    case $held$state in
      T*) signal STOP; signal STOP; held=held;;
      held[!T]*) signal CONT; held=;;
    esac
  done
}
while :; do
  read -r group FOLLOW
  second; began=$now
  if [ -n "$FOLLOW" ]; then follow >/dev/null & fi
  grace="0.02 0.03"
  read -r _ && grace="$grace 0.05 0.1 0.1 0.2 0.5 0.5 0.5" || SHARED=
  [ -z "$FOLLOW" ] || { kill $!; wait; }
  alone || ! signal TERM || break
  [ -n "$SHARED" ] && echo || exit 0
done
[ -z "$FOLLOW" ] || signal CONT
for pause in $grace; do sleep $pause; [ -n "$(marked)" ] || break; done
signal KILL && signal KILL
exit 0`

interface Watchdog {
  /** For the environment of the program that it watches. */
  readonly mark: string
  readonly tell: (line: string) => Effect.Effect<unknown>
  /** Waits until it has dealt with its program. */
  readonly outcome: Effect.Effect<"free" | "exited" | "failed">
  readonly isRunning: Effect.Effect<boolean>
  readonly close: Effect.Effect<void>
}

interface Pool {
  readonly free: Array<Watchdog>
  isOpen: boolean
}

const Watchdogs = Context.Reference<Pool | undefined>("@loopx/core/Watchdogs", { defaultValue: () => undefined })

/**
 * Lets the programs that an effect runs take over the watchdog of one that has ended, which saves starting a process
 * for each. Those that are free end with the effect.
 */
export const sharingWatchdogs = <A, E, R>(effect: Effect.Effect<A, E, R>): Effect.Effect<A, E, R> =>
  Effect.acquireUseRelease(
    Effect.sync((): Pool => ({ free: [], isOpen: true })),
    (pool) => Effect.provideService(effect, Watchdogs, pool),
    (pool) => {
      pool.isOpen = false
      return Effect.forEach(pool.free.splice(0), ({ close }) => close, { concurrency: "unbounded", discard: true })
    },
  )

const takeWatchdog = Effect.fnUntraced(function* (
  pool: Pool | undefined,
): Effect.fn.Return<Watchdog, PlatformError.PlatformError, ChildProcessSpawner.ChildProcessSpawner> {
  const free = pool?.free.pop()
  if (free !== undefined) {
    if (yield* free.isRunning) return free
    yield* free.close
  }
  const scope = yield* Scope.make()
  const close = Scope.close(scope, Exits.void)
  const mark = crypto.randomUUID().replaceAll("-", "")
  const input = yield* Queue.unbounded<string>()
  const shell = yield* ChildProcess.make("/bin/sh", ["-c", reaper], {
    env: { REAP: mark, SHARED: pool ? "1" : "", PATH: "/usr/bin:/bin:/run/current-system/sw/bin" },
    stdin: encode(Stream.fromQueue(input)),
    stderr: "ignore",
  }).pipe(
    Scope.provide(scope),
    Effect.onError(() => close),
  )
  const printed = yield* Scope.provide(Stream.toPull(shell.stdout), scope)
  const isRunning = Effect.orElseSucceed(shell.isRunning, () => false)
  return {
    mark,
    // At the end of its input it would start a search, and the spawner would wait a second for that to be collected.
    close: Effect.andThen(Effect.when(Effect.ignore(shell.kill()), isRunning), close),
    tell: (line) => Queue.offer(input, `${line}\n`),
    outcome: Effect.as(printed, "free" as const).pipe(
      Effect.catch(() => Effect.map(shell.exitCode, (code) => (code === 0 ? "exited" : "failed"))),
      Effect.orElseSucceed(() => "failed" as const),
    ),
    isRunning,
  }
})

const encode = (text: string | Stream.Stream<string>): Stream.Stream<Uint8Array> =>
  Stream.encodeText(typeof text === "string" ? Stream.succeed(text) : text)

const inBlocks = <E>(source: Line["source"], bytes: Stream.Stream<Uint8Array, E>): Stream.Stream<Block, E> => {
  const extend = (start: string, more: string): string =>
    start.length >= maxLineLength ? start : start + more.slice(0, maxLineLength - start.length)
  const block = (text: string): Block => ({ type: "block", source, text: text.replace(/\r(?=\n|$)/g, "") })
  return Stream.mapAccum(
    Stream.decodeText(bytes),
    () => "",
    (unfinished, text) => {
      const [first, last] = [text.indexOf("\n"), text.lastIndexOf("\n")]
      if (first < 0) return [extend(unfinished, text), []]
      return [text.slice(last + 1), [block(extend(unfinished, text.slice(0, first)) + text.slice(first, last))]]
    },
    { onHalt: (unfinished) => (unfinished === "" ? [] : [block(unfinished)]) },
  )
}

/** Once `over`, reads what the pipe still holds and then ends, even if a process that got away keeps it open. */
const untilDrained = <A, E>(pipe: Stream.Stream<A, E>, over: Deferred.Deferred<void>): Stream.Stream<A, E> =>
  Stream.transformPull(pipe, (pull) =>
    Effect.sync(() => {
      // Far more reads than a full pipe and its buffers take.
      let readsLeft = 32
      const silence = Deferred.await(over).pipe(Effect.andThen(Effect.sleep("1 second")), Effect.andThen(Cause.done()))
      return Effect.suspend(() =>
        Deferred.isDoneUnsafe(over) && readsLeft-- === 0 ? Cause.done() : Effect.raceFirst(pull, silence),
      )
    }),
  )

const toFault = ({ command, cwd }: Options, cause: PlatformError.PlatformError): Fault =>
  cause.reason._tag === "NotFound" && cause.reason.module === "ChildProcess"
    ? new Fault({
        code: "program_missing",
        problem: `The program ${command} was not found.`,
        hint: "Install it, or put its folder on the PATH.",
        cause,
      })
    : new Fault({
        code: "program_failed",
        problem: `Could not run ${command} in ${cwd}: ${cause.reason._tag}, ${cause.reason.description ?? cause.reason.method}.`,
        hint: "Check that the folder exists and that the program may be executed.",
        cause,
      })

/**
 * A program's output, and then its exit. Nothing that it started outlives the stream: not when the
 * program exits, not when the stream is interrupted, and not when this process is killed.
 */
export const blocks = (given: Options): Stream.Stream<Block | Exit, Fault, ChildProcessSpawner.ChildProcessSpawner> =>
  Effect.gen(function* () {
    const confine = given.confined ? yield* Confinement : undefined
    const options = confine === undefined ? given : yield* confine(given)
    const pool = yield* Watchdogs
    let isFree = false
    const watchdog = yield* Effect.acquireRelease(takeWatchdog(pool), (taken) =>
      pool?.isOpen && isFree ? Effect.sync(() => pool.free.push(taken)) : taken.close,
    )
    const child = yield* ChildProcess.make(options.command, options.args, {
      cwd: options.cwd,
      env: { ...options.env, [`LOOPX_PROCESS_${watchdog.mark}`]: "1" },
      extendEnv: true,
      stdin: options.stdin === undefined ? "ignore" : encode(options.stdin),
      forceKillAfter: "1 second",
    })

    const ending = yield* Deferred.make<void>()
    const over = yield* Deferred.make<void>()
    const reap = Effect.andThen(Deferred.succeed(ending, undefined), Deferred.await(over))
    yield* watchdog.tell(`${child.pid} ${options.followSuspension ? "1" : ""}`).pipe(
      Effect.andThen(Deferred.await(ending)),
      Effect.andThen(watchdog.tell("")),
      Effect.andThen(watchdog.outcome),
      Effect.flatMap((outcome) => {
        isFree = outcome === "free"
        // With everything ended, the spawner need not wait for the system to collect the dead.
        return outcome === "failed" ? Effect.void : child.unref
      }),
      Effect.ignore,
      Effect.ensuring(Deferred.succeed(over, undefined)),
      Effect.forkScoped({ startImmediately: true }),
    )
    yield* Effect.addFinalizer(() => reap)
    yield* Effect.forkScoped(Effect.andThen(Effect.ignore(child.exitStatus), reap))
    if (options.stop) yield* Effect.forkScoped(Effect.andThen(options.stop, reap))

    const exit = Effect.map(child.exitStatus, (status): Exit => ({
      type: "exit",
      code: status._tag === "Exited" ? status.code : 128 + (signalNumbers[status.signal] ?? 0),
    }))
    return Stream.merge(
      inBlocks("stdout", untilDrained(child.stdout, over)),
      inBlocks("stderr", untilDrained(child.stderr, over)),
    ).pipe(Stream.concat(Stream.fromEffect(Effect.tap(exit, reap))))
  }).pipe(
    Stream.unwrap,
    Stream.mapError((cause) => (cause._tag === "Fault" ? cause : toFault(given, cause))),
  )

/** As `blocks`, a line at a time. */
export const lines = (options: Options): Stream.Stream<Event, Fault, ChildProcessSpawner.ChildProcessSpawner> =>
  blocks(options).pipe(
    Stream.map((event): ReadonlyArray<Event> =>
      event.type === "exit" ? [event] : event.text.split("\n").map((text) => ({ ...event, type: "line", text })),
    ),
    Stream.flattenIterable,
  )
