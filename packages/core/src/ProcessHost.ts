/** The parts of an `AgentHost` whose agent is a program that prints one JSON value a line. */
import { Effect, Layer, Schema, Stream } from "effect"
import type { ChildProcessSpawner } from "effect/process"
import { AgentHost, type EndEvent, type HostEvent, type TurnRequest } from "./AgentHost.ts"
import { type Fault, InvalidInput } from "./Errors.ts"
import * as Subprocess from "./Subprocess.ts"
import * as Text from "./Text.ts"

/** Reads one turn, and may keep state while it does. */
export interface Reader {
  /** The events in one line of output. `undefined` has the line logged as it is. */
  readonly read: (record: unknown) => ReadonlyArray<HostEvent> | undefined
  /** How the turn ended, given the last of standard error. `undefined`, when the program never said, fails the turn. */
  readonly end: (code: number, complaints: string) => EndEvent | undefined
}

/** The schema of one type of output line. */
export const record = <const Type extends string, const Fields extends Schema.Struct.Fields>(
  type: Type,
  fields: Fields,
): Schema.Struct<{ readonly type: Schema.Literal<Type> } & Fields> =>
  Schema.Struct({ type: Schema.Literal(type), ...fields })

/** The end of a turn in which nothing went wrong. */
export const completed: EndEvent = { type: "end", outcome: "completed", detail: "" }

const authentication =
  /^(?:\D{0,60}[ (:])?40[13]\b|\bunauthori[sz]ed\b|authenticat|\bapi[ _-]?key\b|not logged in|\/login\b|credit balance|insufficient[ _]quota|missing environment variable|no models available/i
const outage =
  /^(?:\D{0,60}[ (:])?(?:408|429|5\d\d)\b|rate[ _-]?limit|too many requests|usage limit|overloaded|high demand|at capacity|service unavailable|connection (?:error|refused|reset|failed)|unable to connect|error sending request|stream disconnected|fetch failed|socket hang up|timed out|\bE(?:CONN[A-Z]+|NOTFOUND|TIMEDOUT|AI_AGAIN)\b/i

/** The end of a turn whose model could not be asked, sorted by the host's words or by the HTTP status before them. */
export const modelFailure = (message: string): EndEvent => {
  const detail = Text.oneLine(Text.redact(message), 400)
  // An overloaded service may well mention the key, so the status decides first.
  const throttled = /^(?:\D{0,60}[ (:])?(?:429|5\d\d)\b/.test(detail) && !/insufficient[ _]quota/i.test(detail)
  if (!throttled && authentication.test(detail)) return { type: "end", outcome: "auth_failed", detail }
  return { type: "end", outcome: outage.test(detail) ? "unavailable" : "failed", detail }
}

const parse = (text: string): unknown => {
  if (!text.trimStart().startsWith("{")) return undefined
  try {
    return JSON.parse(text)
  } catch {
    return undefined
  }
}

const maxLogLength = 4000

/** Past this many lines of log in a turn, it is a flood. */
const maxLogLines = 10_000

/** Of a flood, only the lines that may be events, and the last few, which may say how it ended. */
const skimmed = (text: string): ReadonlyArray<string> => {
  let cut = text.length
  for (let kept = 0; kept < 5 && cut > 0; kept++) cut = text.lastIndexOf("\n", cut - 1)
  if (cut <= 0) return text.split("\n")
  const records = text.includes("{") ? text.slice(0, cut).match(/(?<![^\n])[ \t]*\{[^\n]*/g) : null
  return [...(records ?? []), ...text.slice(cut + 1).split("\n")]
}

/** Runs one turn. It always closes with an `end` event. */
export const turn = (
  name: string,
  options: Subprocess.Options,
  makeReader: () => Reader,
): Stream.Stream<HostEvent, Fault, ChildProcessSpawner.ChildProcessSpawner> =>
  Stream.suspend(() => {
    const reader = makeReader()
    let complaints = ""
    const end = (code: number): EndEvent => {
      const last = Text.oneLine(Text.redact(complaints), 400)
      const said = reader.end(code, last)
      if (said !== undefined) return said
      const detail = `${name} exited with status ${code} before it finished the turn.${last && ` It said: ${last}`}`
      // A host that cannot sign in says so on standard error, before any event.
      return { type: "end", outcome: modelFailure(last).outcome === "auth_failed" ? "auth_failed" : "failed", detail }
    }
    let logged = 0
    const read = (source: Subprocess.Line["source"], line: string): ReadonlyArray<HostEvent> => {
      const record = source === "stdout" ? parse(line) : undefined
      const events = record === undefined ? undefined : reader.read(record)
      if (events !== undefined) return events
      const text = line.slice(0, maxLogLength)
      if (source === "stderr") complaints = Text.tail(`${complaints}\n${text}`, 400)
      logged++
      return [{ type: "log", text }]
    }
    return Subprocess.blocks(options).pipe(
      Stream.map((event): ReadonlyArray<HostEvent> => {
        if (event.type === "exit") return [end(event.code)]
        const lines = logged < maxLogLines ? event.text.split("\n") : skimmed(event.text)
        return lines.flatMap((line) => read(event.source, line))
      }),
      Stream.flattenIterable,
    )
  })

/** The version that a host's program reports, or `unknown`. Refuses a program that is missing or does not start. */
export const version = (
  command: string,
  install: string,
): Effect.Effect<string, InvalidInput, ChildProcessSpawner.ChildProcessSpawner> => {
  const refuse = (code: string, problem: string): Effect.Effect<never, InvalidInput> =>
    Effect.fail(new InvalidInput({ code, problem, hint: `Install it with \`${install}\`, and put it on the PATH.` }))
  return Subprocess.lines({ command, args: ["--version"], cwd: "." }).pipe(
    Stream.take(100),
    Stream.runCollect,
    // A program that is this slow is at least there, and a turn has a time limit of its own.
    Effect.timeoutOrElse({ duration: "10 seconds", orElse: () => Effect.succeed([]) }),
    Effect.catch(({ code, problem }) => refuse(code === "program_missing" ? "host_missing" : "host_broken", problem)),
    Effect.flatMap((events) => {
      const output = (source: string): string =>
        events.flatMap((event) => (event.type === "line" && event.source === source ? [event.text] : [])).join(" ")
      return events.some((event) => event.type === "exit" && event.code !== 0)
        ? refuse("host_broken", `\`${command} --version\` failed: ${Text.oneLine(output("stderr"), 200)}`)
        : Effect.succeed(/\d+\.\d+\.\d+[\w.+-]*/.exec(`${output("stdout")} ${output("stderr")}`)?.[0] ?? "unknown")
    }),
  )
}

/** A host whose `preflight` and `run` need services, as a layer that needs them. */
export const layer = <R1 = never, R2 = never>(host: {
  readonly name: string
  readonly reportsCost: boolean
  readonly preflight: Effect.Effect<unknown, InvalidInput | Fault, R1>
  readonly notices?: Effect.Effect<ReadonlyArray<string>, never, R1> | undefined
  readonly run: (request: TurnRequest) => Stream.Stream<HostEvent, Fault, R2>
}): Layer.Layer<AgentHost, never, R1 | R2> =>
  Layer.effect(
    AgentHost,
    Effect.map(Effect.context<R1 | R2>(), (context) => ({
      ...host,
      preflight: Effect.asVoid(Effect.provide(host.preflight, context)),
      notices: host.notices && Effect.provide(host.notices, context),
      run: (request) => Stream.provideContext(host.run(request), context),
    })),
  )
