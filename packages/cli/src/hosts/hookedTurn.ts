/**
 * A turn of a host that runs loopx's hook. The hook guards the tool calls, which it can deny. This hears of what it did,
 * guards the text, which no hook sees, and ends a turn that loops.
 */
import type { EndEvent, Fault, HostEvent, InterventionEvent, TurnRequest } from "@loopx/core"
import { createReplay, readSettings } from "@loopx/guard"
import { Clock, Deferred, Effect, type FileSystem, Option, Schema, Stream } from "effect"
import { join } from "node:path"
import { reportFile, turnFolderVariable } from "../hook/wiring.ts"
import { guardVariables } from "../shell/environment.ts"
import { newLinesOf } from "./newLines.ts"
import { scratchFolder } from "./self.ts"

const decodeReport = Schema.decodeUnknownOption(
  Schema.fromJsonString(
    Schema.Union([
      Schema.Struct({
        type: Schema.Literal("intervention"),
        kind: Schema.Literals(["steer", "block", "abort"]),
        finding: Schema.String,
        reason: Schema.String,
      }),
      Schema.Struct({ type: Schema.Literal("transcript"), path: Schema.String }),
    ]),
  ),
)

export interface HookedTurn<R> {
  /** Starts the host with these variables added, and ends it when `stop` completes. */
  readonly start: (hooked: Required<Pick<TurnRequest, "env" | "stop">>) => Stream.Stream<HostEvent, Fault, R>
  readonly stop: TurnRequest["stop"]
  /** How long the host gets to stop by itself, and so to report its usage, once the guard has given up on it. */
  readonly graceMillis: number
  /** Makes the reader of one of the host's transcripts, subagents' included. Left out: transcripts are not read. */
  readonly transcriptReader?: () => (line: string) => ReadonlyArray<HostEvent>
}

const unguarded: HostEvent = {
  type: "log",
  level: "warning",
  text: "loopx's hook did not run, so repeated calls could not be denied. Does a policy or a --host-arg turn hooks off?",
}

export const hookedTurn = <R>({
  start,
  stop = Effect.never,
  graceMillis,
  transcriptReader,
}: HookedTurn<R>): Stream.Stream<HostEvent, Fault, R | FileSystem.FileSystem> =>
  Effect.gen(function* () {
    const folder = yield* scratchFolder
    const reports = newLinesOf(join(folder, reportFile))
    const transcripts = new Map<string, () => ReadonlyArray<HostEvent>>()
    const overdue = yield* Deferred.make<void>()
    const replay = createReplay(readSettings(yield* guardVariables).settings)
    let looped: { readonly end: EndEvent; readonly deadline: number } | undefined
    let heardFromHook = false
    let calledTools = false

    const note = (intervention: InterventionEvent, deadline: number): ReadonlyArray<HostEvent> => {
      if (looped !== undefined) return []
      const { kind, finding } = intervention
      if (kind === "abort") looped = { end: { type: "end", outcome: "looped", detail: finding }, deadline }
      return [intervention]
    }

    const catchUp = Effect.fnUntraced(function* (end?: EndEvent) {
      const events: Array<HostEvent> = []
      const now = yield* Clock.currentTimeMillis
      for (const report of reports().flatMap((line) => Option.toArray(decodeReport(line)))) {
        heardFromHook = true
        if (report.type === "intervention") events.push(...note(report, now + graceMillis))
        else if (transcriptReader && !transcripts.has(report.path)) {
          const [lines, read] = [newLinesOf(report.path), transcriptReader()]
          transcripts.set(report.path, () => lines().flatMap(read))
        }
      }
      for (const transcript of transcripts.values()) {
        for (const event of transcript()) events.push(...(event.type === "intervention" ? note(event, 0) : [event]))
      }
      if (looped !== undefined && now >= looped.deadline) yield* Deferred.succeed(overdue, undefined)
      if (end === undefined) return events
      return [...events, ...(calledTools && !heardFromHook ? [unguarded] : []), looped?.end ?? end]
    })

    const watch = Effect.fnUntraced(function* (event: HostEvent) {
      if (event.type === "end") return yield* catchUp(event)
      if (event.type === "usage" || event.type === "log" || event.type === "intervention") return [event]
      calledTools ||= event.type === "call"
      const found = replay.push(event)
      if (found === undefined) return [event]
      const earlier = yield* catchUp()
      // Calls are the hook's to judge, since it knows of acknowledgements and subagents. It cannot see a batch.
      const theHooks = heardFromHook && (event.type === "call" || event.type === "result")
      if (theHooks && found.signal !== "duplicate_batch") return [event, ...earlier]
      const kind = found.resume === undefined ? found.kind : "steer"
      return [
        event,
        ...earlier,
        ...note({ type: "intervention", kind, finding: found.finding, reason: found.reason }, 0),
        ...(yield* catchUp()),
      ]
    })

    const polls = Stream.tick("200 millis")
    const running = start({ env: { [turnFolderVariable]: folder }, stop: Effect.race(stop, Deferred.await(overdue)) })
    return Stream.merge(running, polls, { haltStrategy: "left" }).pipe(
      Stream.mapEffect((event) => (event === undefined ? catchUp() : watch(event))),
      Stream.flattenIterable,
      Stream.takeUntil((event) => event.type === "end"),
    )
  }).pipe(Stream.unwrap)
