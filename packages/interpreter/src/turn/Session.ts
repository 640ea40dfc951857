/** Reads one session of a host, and ends it so that the usage which is still on its way counts. */
import { Deferred, Effect, Fiber, Stream } from "effect"
import { type HostEvent, ProcessHost, type UsageEvent } from "@loopx/core"

/** How long a host may take to end its agent. */
const stoppingMs = 5000

const isUsage = (event: { readonly type: string }): event is UsageEvent => event.type === "usage"

/** A host in this process may have computed `NaN` or a negative amount, which the ledger could not hold. */
const countable = (event: UsageEvent, { read, warnings }: ProcessHost.Amounts): ReadonlyArray<HostEvent> => {
  const isAmount = (value: unknown): boolean => value === undefined || (typeof value === "number" && value >= 0)
  const odd = Object.entries(event).filter(([field, value]) => /_(tokens|usd)$/.test(field) && !isAmount(value))
  return [{ ...event, ...Object.fromEntries(odd.map(([field]) => [field, read(event, field)])) }, ...warnings()]
}

/**
 * Gives each event to `take`, until that says false, the stream ends or `cutOff` gives a reason to end it. Then, and
 * after a failure or an interruption, a host that heeds `stop` is still read until it has ended its agent.
 */
export const read = Effect.fnUntraced(function* <Event extends { readonly type: string }, Reason, E1, E2, E3, R>(
  open: (stop: Effect.Effect<void>) => Stream.Stream<Event | HostEvent, E1>,
  take: (event: Event | HostEvent) => Effect.Effect<boolean, E2, R>,
  cutOff: Effect.Effect<Reason, E3, R>,
): Effect.fn.Return<Reason | undefined, E1 | E2 | E3, R> {
  const stopping = yield* Deferred.make<undefined>()
  const requestStop = Deferred.succeed(stopping, undefined)
  const amounts = ProcessHost.amounts()
  let heeded = false
  const stop = Effect.suspend(() => ((heeded = true), Deferred.await(stopping)))
  const takeAll = Effect.fnUntraced(function* (events: ReadonlyArray<Event | HostEvent>) {
    let wanted = true
    for (const event of events)
      for (const each of isUsage(event) ? countable(event, amounts) : [event]) wanted = (yield* take(each)) && wanted
    if (!wanted) yield* requestStop
    return wanted || heeded
  })
  const reading = yield* Effect.forkChild(Stream.runForEachWhile(Stream.chunks(open(stop)), takeAll))
  const drain = requestStop.pipe(
    Effect.andThen(() => (heeded ? Effect.timeoutOption(Fiber.await(reading), stoppingMs) : Effect.void)),
    Effect.andThen(Fiber.interrupt(reading)),
  )
  const over = Effect.raceFirst(Deferred.await(stopping), Effect.as(Fiber.join(reading), undefined))
  return yield* Effect.ensuring(Effect.raceFirst(cutOff, over), drain)
})
