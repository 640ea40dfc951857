/** The guard as an Effect service, and as a layer around any `AgentHost`. */
import { AgentHost, type AgentHostService, type HostEvent } from "@loopx/core"
import { Context, Effect, Layer, Stream } from "effect"
import { createGuard } from "./createGuard.ts"
import { createReplay } from "./replay.ts"
import { resolveSettings, type Settings } from "./settings.ts"
import type { Status } from "./status.ts"
import type { Input, Verdict } from "./step.ts"

/** `send` takes each event, a call before it runs, and gives what to act on. */
export interface GuardService {
  readonly send: (input: Input) => Effect.Effect<Verdict>
  readonly status: Effect.Effect<Status>
}

const usable = (given: Partial<Settings>): Effect.Effect<Settings> =>
  Effect.suspend(() => {
    const { settings, warnings } = resolveSettings(given)
    return Effect.as(
      Effect.forEach(warnings, (warning) => Effect.logWarning(warning)),
      settings,
    )
  })

/** One session's guard. Bad settings, and a failure of the guard itself, are logged as warnings. */
export class Guard extends Context.Service<Guard, GuardService>()("@loopx/guard/Guard") {
  static readonly layer = (settings: Partial<Settings> = {}): Layer.Layer<Guard> =>
    Layer.effect(
      Guard,
      Effect.map(usable(settings), (resolved) => {
        const guard = createGuard(resolved)
        return {
          send: (input: Input) =>
            Effect.sync(() => guard.send(input)).pipe(
              Effect.tap(({ fault }) => (fault === undefined ? Effect.void : Effect.logWarning(fault))),
            ),
          status: Effect.sync(guard.status),
        }
      }),
    )
}

/** Follows one turn, and gives for each of the host's events the events to pass on. */
const onlooker = (settings: Partial<Settings>): ((event: HostEvent) => ReadonlyArray<HostEvent>) => {
  const faults: Array<HostEvent> = []
  const { push } = createReplay(settings, (text) => faults.push({ type: "log", text }))
  return (event) => {
    if (event.type === "usage" || event.type === "log" || event.type === "intervention" || event.type === "end")
      return [event]
    const found = push(event)
    if (found === undefined) return [event, ...faults.splice(0)]
    const { kind, finding, reason, resume } = found
    const told: ReadonlyArray<HostEvent> = [event, { type: "intervention", kind, finding, reason }]
    // A host with a guard of its own recovers from a steer, a block or a resumed abort, so only a final abort ends it.
    return kind === "abort" && resume === undefined
      ? [...told, { type: "end", outcome: "looped", detail: finding }]
      : told
  }
}

/** A host whose turns end as `looped` when the guard gives up on them. Each turn has a fresh guard. */
export const guardHost = (host: AgentHostService, settings: Partial<Settings> = {}): AgentHostService => ({
  ...host,
  run: (request) =>
    Stream.suspend(() =>
      host.run(request).pipe(
        Stream.map(onlooker(settings)),
        Stream.flattenIterable,
        Stream.takeUntil((event) => event.type === "end" && event.outcome === "looped"),
      ),
    ),
})

/** Puts `guardHost` around the `AgentHost` that it is provided with. */
export const guardHostLayer = (settings: Partial<Settings> = {}): Layer.Layer<AgentHost, never, AgentHost> =>
  Layer.effect(
    AgentHost,
    Effect.gen(function* () {
      return guardHost(yield* AgentHost, yield* usable(settings))
    }),
  )
