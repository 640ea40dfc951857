/** Reads one session of a host, and ends it so that the usage which is still on its way counts. */
import { Deferred, Effect, Fiber, Stream } from "effect"

/** How long a host may take to end its agent. */
const stoppingMs = 5000

/**
 * Gives each event to `take`, until that says false, the stream ends or `cutOff` gives a reason to end it. Then, and
 * after a failure or an interruption, a host that heeds `stop` is still read until it has ended its agent.
 */
export const read = Effect.fnUntraced(function* <Event, Reason, E1, E2, E3, R>(
  open: (stop: Effect.Effect<void>) => Stream.Stream<Event, E1>,
  take: (event: Event) => Effect.Effect<boolean, E2, R>,
  cutOff: Effect.Effect<Reason, E3, R>,
): Effect.fn.Return<Reason | undefined, E1 | E2 | E3, R> {
  const stopping = yield* Deferred.make<undefined>()
  const requestStop = Deferred.succeed(stopping, undefined)
  let heeded = false
  const stop = Effect.suspend(() => ((heeded = true), Deferred.await(stopping)))
  const takeAll = Effect.fnUntraced(function* (events: ReadonlyArray<Event>) {
    let wanted = true
    for (const event of events) wanted = (yield* take(event)) && wanted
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
