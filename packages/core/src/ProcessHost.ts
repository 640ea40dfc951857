/** The parts of an `AgentHost` whose agent is a program that prints one JSON value a line. */
import { Effect, Layer, Schema, Stream } from "effect"
import type { ChildProcessSpawner } from "effect/process"
import { AgentHost, type EndEvent, type HostEvent, type TurnRequest } from "./AgentHost.ts"
import { type Fault, InvalidInput } from "./Errors.ts"
import { modelFailure } from "./ModelFailure.ts"
import * as Subprocess from "./Subprocess.ts"
import * as Text from "./Text.ts"

export { type Amounts, amounts } from "./Amounts.ts"
export { type FailureFacts, modelFailure } from "./ModelFailure.ts"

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

const parse = (text: string): unknown => {
  if (!text.trimStart().startsWith("{")) return undefined
  try {
    return JSON.parse(text)
  } catch {
    // Python writes these for a number that it lacks.
    const mended = text.replace(/(?<=": ?)(?:NaN|-?Infinity)(?= ?[,}])/g, "null")
    return mended === text ? undefined : parse(mended)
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
    let begun = false
    const end = (code: number): EndEvent => {
      const last = Text.oneLine(Text.redact(complaints), 400)
      const said = reader.end(code, last)
      if (said !== undefined) return said
      const detail = `${name} exited with status ${code} before it finished the turn.${last && ` It said: ${last}`}`
      // A host that cannot sign in says so on standard error, before any event.
      const failure = modelFailure(last)
      return failure.outcome === "auth_failed" && !begun
        ? { ...failure, detail }
        : { type: "end", outcome: "failed", detail }
    }
    let logged = 0
    const read = (source: Subprocess.Line["source"], line: string): ReadonlyArray<HostEvent> => {
      const record = source === "stdout" ? parse(line) : undefined
      const events = record === undefined ? undefined : reader.read(record)
      begun ||= events?.some(({ type }) => type === "call" || type === "usage") === true
      if (events !== undefined) return events
      const text = line.slice(0, maxLogLength)
      if (source === "stderr") complaints = Text.tail(`${complaints}\n${text}`, 400)
      logged++
      return [{ type: "log", text }]
    }
    return Subprocess.blocks({ confined: true, host: name, followSuspension: true, ...options }).pipe(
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
  readonly reportsActivity?: boolean | undefined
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
