/** The guard as an Effect service, and as a layer around any `AgentHost`. */
import { AgentHost, type AgentHostService, type Fault, type HostEvent, type TurnRequest } from "@loopx/core"
import { Context, Deferred, Effect, Layer, Option, Stream } from "effect"
import { createGuard } from "./createGuard.ts"
import type { Middleware } from "./middleware.ts"
import { ackOf, onlookerState } from "./replay.ts"
import { resolveSettings, type Settings } from "./settings.ts"
import type { Status } from "./status.ts"
import type { Input, Verdict } from "./step.ts"

/** `send` takes each event, a call before it runs, and gives what to act on. */
export interface GuardService {
  readonly send: (input: Input) => Effect.Effect<Verdict>
  readonly status: Effect.Effect<Status>
  /**
   * A new guard with this one's middleware and settings, but for `changes`, to follow a turn whose calls it cannot
   * stop. Without it, a guarded host sends each turn to this guard as a new session.
   * @internal
   */
  readonly onlooker?: (changes: Partial<Settings>) => Effect.Effect<GuardService>
}

const usable = (given: Partial<Settings>): Effect.Effect<Settings> =>
  Effect.suspend(() => {
    const { settings, warnings } = resolveSettings(given)
    return Effect.as(
      Effect.forEach(warnings, (warning) => Effect.logWarning(warning)),
      settings,
    )
  })

const onlookerOf = (settings: Partial<Settings>, middleware: ReadonlyArray<Middleware>): Effect.Effect<GuardService> =>
  Effect.sync(() => {
    const { send, status } = createGuard(settings, onlookerState, middleware)
    return { send: (input) => Effect.sync(() => send(input)), status: Effect.sync(status) }
  })

/** One session's guard. Bad settings, and a failure of the guard itself, are logged as warnings. */
export class Guard extends Context.Service<Guard, GuardService>()("@loopx/guard/Guard") {
  /** The first middleware is the outermost. */
  static readonly layer = (
    settings: Partial<Settings> = {},
    ...middleware: ReadonlyArray<Middleware>
  ): Layer.Layer<Guard> =>
    Layer.effect(
      Guard,
      Effect.map(usable(settings), (resolved) => {
        const guard = createGuard(resolved, undefined, middleware)
        return {
          send: (input: Input) =>
            Effect.sync(() => guard.send(input)).pipe(
              Effect.tap(({ fault }) => (fault === undefined ? Effect.void : Effect.logWarning(fault))),
            ),
          status: Effect.sync(guard.status),
          onlooker: (changes: Partial<Settings>) => onlookerOf({ ...resolved, ...changes }, middleware),
        }
      }),
    )
}

/** The guard for one turn: from the `Guard` service where there is one, else with the settings alone. */
const guardForTurn = Effect.fnUntraced(function* (settings: Partial<Settings>, provided: Option.Option<GuardService>) {
  const guard = Option.getOrUndefined(Option.isSome(provided) ? provided : yield* Effect.serviceOption(Guard))
  if (guard === undefined) return yield* onlookerOf(settings, [])
  return yield* guard.onlooker?.(settings) ?? Effect.as(guard.send({ type: "session" }), guard)
})

/** The events to pass on for one of the host's. */
const follow = Effect.fnUntraced(function* (
  guard: GuardService,
  event: HostEvent,
): Effect.fn.Return<ReadonlyArray<HostEvent>> {
  if (event.type === "usage" || event.type === "log" || event.type === "intervention" || event.type === "end")
    return [event]
  const { intervention, fault } = yield* guard.send(event)
  if (intervention === undefined) {
    const ack = ackOf(event)
    if (ack) yield* guard.send(ack)
    return fault === undefined ? [event] : [event, { type: "log", text: fault }]
  }
  const { kind, finding, reason, resume } = intervention
  const told: ReadonlyArray<HostEvent> = [event, { type: "intervention", kind, finding, reason }]
  // A host with a guard of its own recovers from a steer, a block or a resumed abort, so only a final abort ends it.
  return kind === "abort" && resume === undefined
    ? [...told, { type: "end", outcome: "looped", detail: finding }]
    : told
})

/** A host that listens for `stop` is heard out once it has looped, for the usage that is still on its way. */
const watch = (host: AgentHostService, request: TurnRequest, guard: GuardService): Stream.Stream<HostEvent, Fault> => {
  const givenUp = Deferred.makeUnsafe<void>()
  let listens = false
  let looped: HostEvent | undefined
  const stop = Effect.suspend(() => {
    listens = true
    return Effect.race(request.stop ?? Effect.never, Deferred.await(givenUp))
  })
  const pass = Effect.fnUntraced(function* (event: HostEvent) {
    if (looped !== undefined) return event.type === "usage" ? [event] : []
    const events = yield* follow(guard, event)
    if (!listens || event.type === "end" || events.at(-1)?.type !== "end") return events
    looped = events.at(-1)
    yield* Deferred.succeed(givenUp, undefined)
    return events.slice(0, -1)
  })
  return host.run({ ...request, stop }).pipe(
    Stream.mapEffect(pass),
    Stream.flattenIterable,
    Stream.interruptWhen(Effect.andThen(Deferred.await(givenUp), Effect.sleep("5 seconds"))),
    Stream.concat(Stream.suspend(() => Stream.fromIterable(looped === undefined ? [] : [looped]))),
    Stream.takeUntil((event) => event.type === "end" && event.outcome === "looped"),
  )
}

const guarded = (
  host: AgentHostService,
  settings: Partial<Settings>,
  provided: Option.Option<GuardService>,
): AgentHostService => ({
  ...host,
  run: (request) => Stream.unwrap(Effect.map(guardForTurn(settings, provided), (guard) => watch(host, request, guard))),
})

/**
 * A host whose turns end as `looped` when the guard gives up on them. Each turn has a fresh guard, which comes from the
 * `Guard` service if the turn runs with one. `settings` then take the place of that service's own.
 */
export const guardHost = (host: AgentHostService, settings: Partial<Settings> = {}): AgentHostService =>
  guarded(host, settings, Option.none())

/** Puts `guardHost` around the `AgentHost` that it is provided with. A `Guard` may be provided to it or beside it. */
export const guardHostLayer = (settings: Partial<Settings> = {}): Layer.Layer<AgentHost, never, AgentHost> =>
  Layer.effect(
    AgentHost,
    Effect.gen(function* () {
      yield* usable(settings)
      return guarded(yield* AgentHost, settings, yield* Effect.serviceOption(Guard))
    }),
  )
