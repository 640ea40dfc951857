/** Writes a turn's transcript as it happens. A transcript that cannot be written never fails its turn. */
import { Clock, Context, Effect, Option, Stream } from "effect"
import type { Fault, HostEvent } from "@loopx/core"
import { type Entry, lineOf } from "../model/Transcript.ts"
import type { Turn } from "../model/Turn.ts"
import { Storage } from "../store/TranscriptStorage.ts"
import { Checker } from "../workspace/Checker.ts"
import { Reviewer, type ReviewerService } from "./Reviewer.ts"

export interface Recorder {
  /** Starts the transcript of a turn that has just begun. */
  readonly start: Effect.Effect<void>
  /** Written at any size, so it is for the turn's few landmarks. */
  readonly mark: (entry: Entry) => Effect.Effect<void>
  /** What an agent does, of which there may be any amount. */
  readonly hear: (event: HostEvent) => Effect.Effect<void>
  readonly settled: (turn: Turn) => Effect.Effect<void>
  /** Has the checks that `effect` runs, and what its reviewer is asked, written down. */
  readonly around: <A, E, R>(effect: Effect.Effect<A, E, R>) => Effect.Effect<A, E, R>
}

const mostCharacters = 4_000_000

/** Plain output gets less: so much of it is a flood. */
const mostLogCharacters = 250_000

/** Past either size, this many entries are still kept from before each landmark, where an agent's last words are. */
const lastEntries = 30

const silent: Recorder = {
  start: Effect.void,
  mark: () => Effect.void,
  hear: () => Effect.void,
  settled: () => Effect.void,
  around: (effect) => effect,
}

const recordingServices = (context: Context.Context<never>, mark: Recorder["mark"]): Context.Context<never> => {
  const checker = Option.getOrUndefined(Context.getOption(context, Checker))
  const reviewer = Option.getOrUndefined(Context.getOption(context, Reviewer))
  const checking = checker && {
    ...checker,
    run: (request: Parameters<typeof checker.run>[0]) =>
      Effect.tap(checker.run(request), ({ command, exit_code, output }) =>
        mark({ type: "check", command, exit_code, output }),
      ),
  }
  const reviewing: ReviewerService | undefined = reviewer && {
    ...reviewer,
    review: (request) => Stream.onStart(reviewer.review(request), mark({ type: "prompt", text: request.prompt })),
  }
  return Context.merge(
    checking ? Context.make(Checker, checking) : Context.empty(),
    reviewing ? Context.make(Reviewer, reviewing) : Context.empty(),
  )
}

/** `onFault` hears of the first write that fails, after which there are no more. */
export const make = Effect.fnUntraced(function* (
  goalId: string,
  { turn_id, agent_id, todo_id, title, host }: Turn,
  onFault: (fault: Fault) => Effect.Effect<void> = () => Effect.void,
): Effect.fn.Return<Recorder> {
  const storage = yield* Storage
  if (storage === undefined) return silent
  const clock = yield* Clock.Clock
  const place = { goalId, turnId: turn_id }
  let held: Array<Entry> = []
  let [size, logSize, omitted, broken, inKey] = [0, 0, 0, false, false]

  const attempt = (write: Effect.Effect<void, Fault>): Effect.Effect<void> =>
    Effect.catch(write, (fault) => ((broken = true), onFault(fault)))
  const write = (entries: ReadonlyArray<Entry>): Effect.Effect<void> => {
    if (broken) return Effect.void
    const lines = entries.map(lineOf).join("")
    size += lines.length
    if (entries.at(-1)?.type === "log") logSize += lines.length
    return attempt(storage.append(place, lines))
  }
  const dated = (entry: Entry): Entry => ({ ...entry, at: entry.at ?? clock.currentTimeMillisUnsafe() })

  const mark: Recorder["mark"] = (entry) =>
    Effect.suspend(() => {
      const gap: ReadonlyArray<Entry> = omitted > 0 ? [{ type: "omitted", entries: omitted }] : []
      const entries = [...gap, ...held, dated(entry)]
      ;[held, omitted] = [[], 0]
      return write(entries)
    })

  /** A private key that is printed comes a line at a time, and only its first line looks like one. */
  const isKeyLine = (line: string): boolean => {
    const isBody = inKey && /^\s*(?:[\w+/=]*|[\w-]+: .*)\s*$/.test(line)
    inKey = isBody || /-----BEGIN [A-Z ]{0,30}PRIVATE KEY-----\s*$/.test(line)
    return isBody
  }

  const hear: Recorder["hear"] = (event) =>
    Effect.suspend(() => {
      if (event.type === "delta" || event.type === "end") return Effect.void
      if (event.type === "log" && isKeyLine(event.text)) return Effect.void
      if (size < mostCharacters && (event.type !== "log" || logSize < mostLogCharacters)) return mark(event)
      if (held.push(dated(event)) > lastEntries) omitted += held.splice(0, 1).length
      return Effect.void
    })

  return {
    start: Effect.andThen(
      attempt(storage.start(place)),
      mark({ type: "turn", turn_id, agent_id, todo_id, title, host }),
    ),
    mark,
    hear,
    settled: ({ review, outcome, summary = "" }) =>
      Effect.andThen(
        review ? mark({ type: "review", ...review }) : Effect.void,
        outcome ? mark({ type: "outcome", outcome, summary }) : Effect.void,
      ),
    around: (effect) =>
      Effect.contextWith((context: Context.Context<never>) =>
        Effect.provideContext(effect, recordingServices(context, mark)),
      ),
  }
})
