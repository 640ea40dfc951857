/**
 * Delivers each channel's notices in order and at least once. A process claims a channel for one notice at a time, and
 * sends outside any transaction, so two runners never both send one and a slow receiver holds up nothing else.
 */
import { randomUUID } from "node:crypto"
import { Clock, Data, Deferred, Effect, FiberMap, type Scope } from "effect"
import type { LoopxError } from "@loopx/core"
import { iso } from "../../model/Fields.ts"
import { amend } from "../../services/Transactions.ts"
import { type Request, Store } from "../../store/Store.ts"
import type { Caller } from "../../store/Transaction.ts"
import * as Sinks from "../Sinks.ts"
import * as Channels from "./Channels.ts"
import { type Notice, noticeOf } from "./Notice.ts"

/** A `Sender`'s failure. `reason` is stored and shown, so it must hold no secret. */
export class Undelivered extends Data.TaggedError("Undelivered")<{
  readonly reason: string
  /** How long the receiver asked to be left alone. */
  readonly retryAfterMs?: number | undefined
}> {}

/** How notices leave this machine. */
export interface Sender<R> {
  /** False for a channel that only another machine can serve. */
  readonly reaches: (target: Channels.Target) => boolean
  readonly send: (target: Channels.Target, notice: Notice) => Effect.Effect<void, Undelivered, R>
}

const sendTimeoutMs = 30_000
/** After this long a claim counts as that of a dead process. */
const claimMs = 2 * sendTimeoutMs
const longestBackoffMs = 10 * 60_000
const longestThrottleMs = 60 * 60_000
/** Changes to channels are no events, so they are looked for. */
const lookAgainMs = 3000
/** A process that is about to end still sits out a pause this short. */
const shortPauseMs = 2000

/** The channel cannot be served now. */
class Wait extends Data.TaggedError("Wait")<{ readonly ms: number }> {}

/** One try, with the time limit that every try has. */
const attempt = <R>(sender: Sender<R>, target: Channels.Target, notice: Notice): Effect.Effect<void, Undelivered, R> =>
  Effect.timeoutOrElse(sender.send(target, notice), {
    duration: sendTimeoutMs,
    orElse: () => new Undelivered({ reason: `It took longer than ${sendTimeoutMs / 1000} seconds.` }),
  })

const change = (goalId: string, name: string, edit: (channel: Channels.Stored, now: number) => Channels.Stored) =>
  amend({ goalId }, function* (tx) {
    const channel = yield* Channels.named(tx, name)
    if (channel) yield* Channels.put(tx, name, edit(channel, tx.now))
  })

const failed = (channel: Channels.Stored, now: number, { reason, retryAfterMs }: Undelivered): Channels.Stored => {
  const backoffMs = Math.min(1000 * 2 ** channel.failures, longestBackoffMs)
  return {
    ...channel,
    failures: channel.failures + 1,
    last_error: reason,
    retry_at: iso(now + Math.max(backoffMs, Math.min(retryAfterMs ?? 0, longestThrottleMs))),
    throttled: retryAfterMs === undefined ? undefined : true,
  }
}

const waitFor = ({ claim, retry_at, throttled }: Channels.Stored, now: number, early: boolean): number => {
  if (claim && Date.parse(claim.until) > now) return 250
  return retry_at === undefined || (early && !throttled) ? 0 : Date.parse(retry_at) - now
}

/** Sends the notice of event `seq`, unless somebody has. With `early` it does not wait for its own backoff. */
const deliverOne = <R>(
  goalId: string,
  name: string,
  seq: number,
  early: boolean,
  send: (channel: Channels.Stored) => Effect.Effect<void, Undelivered, R>,
): Effect.Effect<void, Wait | LoopxError, R | Store> => {
  const token = randomUUID()
  const claim = amend({ goalId }, function* (tx) {
    const channel = yield* Channels.named(tx, name)
    if (channel === undefined || channel.sent >= seq) return "skip" as const
    const ms = waitFor(channel, tx.now, early)
    if (ms > 0) return ms
    yield* Channels.put(tx, name, { ...channel, claim: { token, until: iso(tx.now + claimMs) } })
    return channel
  })
  const release = (edit: Parameters<typeof change>[2]): Request<void> =>
    change(goalId, name, (channel, now) =>
      channel.claim?.token === token ? { ...edit(channel, now), claim: undefined } : channel,
    )
  return Effect.uninterruptibleMask((restore) =>
    Effect.gen(function* () {
      const claimed = yield* claim
      if (claimed === "skip") return
      if (typeof claimed === "number") return yield* new Wait({ ms: claimed })
      yield* restore(send(claimed)).pipe(
        Effect.onInterrupt(() => Effect.ignore(release((channel) => channel))),
        Effect.matchEffect({
          onSuccess: () =>
            release(({ target, on, on_exactly }) => ({ name, target, on, on_exactly, sent: seq, failures: 0 })),
          onFailure: (error) =>
            Effect.andThen(
              release((channel, now) => failed(channel, now, error)),
              new Wait({ ms: 0 }),
            ),
        }),
      )
    }),
  )
}

/** What `serve` takes. */
export interface ServeOptions<R> {
  readonly sender: Sender<R>
  /** Left out: every goal in the store, new ones too. */
  readonly goalId?: string | undefined
  /** How long the last flush may take. */
  readonly flushMs: number
  readonly onDelivered?: (channel: string, notice: Notice) => void
}

/** Serves one channel until it is removed, or until `ending` and nothing more can be sent soon. */
const follow = Effect.fnUntraced(function* <R>(
  { sender, onDelivered }: ServeOptions<R>,
  goalId: string,
  name: string,
  ending: Deferred.Deferred<void>,
): Effect.fn.Return<void, LoopxError, R | Store> {
  const store = yield* Store
  let triedEarly = false

  const write = Effect.fnUntraced(function* (channel: Channels.Stored, early: boolean, update: Sinks.Update) {
    if (update.rebuild) return yield* change(goalId, name, (current) => ({ ...current, sent: update.seq }))
    for (const event of update.events) {
      const notice = event.seq > channel.sent ? noticeOf(event, channel.on) : undefined
      if (notice === undefined) continue
      yield* deliverOne(goalId, name, event.seq, early, ({ target }) =>
        Effect.map(attempt(sender, target, notice), () => onDelivered?.(name, notice)),
      )
    }
  })

  while (true) {
    const isLast = Deferred.isDoneUnsafe(ending)
    const early: boolean = isLast && !triedEarly
    triedEarly ||= early
    const channel = (yield* Channels.stored({ goalId })).find((other) => other.name === name)
    if (channel === undefined || !sender.reaches(channel.target)) return
    const waitMs = waitFor(channel, yield* Clock.currentTimeMillis, early)
    const sink = { name: Channels.sinkOf(name), write: (update: Sinks.Update) => write(channel, early, update) }
    const result =
      waitMs > 0
        ? new Wait({ ms: waitMs })
        : yield* Effect.catchTag(Sinks.sync({ goalId }, sink), "Wait", Effect.succeed)
    if (isLast && !(result instanceof Wait && result.ms <= shortPauseMs)) return
    const pause =
      result instanceof Wait
        ? Effect.sleep(Math.min(result.ms, lookAgainMs))
        : // A burst of events costs one pass.
          Effect.andThen(store.changed(goalId, result.cursor ?? 0), Effect.sleep(200))
    yield* isLast ? pause : Effect.raceFirst(pause, Deferred.await(ending))
  }
})

/**
 * Delivers in the background for as long as the scope is open. When it closes, everything undelivered gets a last try
 * of at most `flushMs`. It never fails: what did not arrive stays in the journal for the next process.
 */
export const serve = Effect.fnUntraced(function* <R>(
  options: ServeOptions<R>,
): Effect.fn.Return<void, never, R | Store | Scope.Scope> {
  const store = yield* Store
  const ending = yield* Deferred.make<void>()
  const followers = yield* FiberMap.make<string>()
  const startFollowers = Effect.gen(function* () {
    const goalIds = options.goalId ? [options.goalId] : (yield* store.goals).map((goal) => goal.goal_id)
    for (const goalId of goalIds) {
      for (const { name } of yield* Channels.stored({ goalId })) {
        const follower = Effect.ignore(follow(options, goalId, name, ending))
        yield* FiberMap.run(followers, `${goalId}/${name}`, follower, { onlyIfMissing: true })
      }
    }
  }).pipe(Effect.ignore)
  yield* Effect.addFinalizer(() =>
    Deferred.succeed(ending, undefined).pipe(
      Effect.andThen(startFollowers),
      Effect.andThen(FiberMap.awaitEmpty(followers)),
      Effect.timeout(options.flushMs),
      Effect.ignore,
    ),
  )
  yield* Effect.forkScoped(Effect.forever(Effect.andThen(startFollowers, Effect.sleep(lookAgainMs))))
})

/** Sends a test notice to the channel `name`, or to every one, and says for each whether it arrived. */
export const test = Effect.fnUntraced(function* <R>(
  caller: Caller,
  options: { readonly sender: Sender<R>; readonly name?: string | undefined },
): Effect.fn.Return<
  ReadonlyArray<{ readonly name: string; readonly ok: boolean; readonly error: string | null }>,
  LoopxError,
  R | Store
> {
  const { goalId } = caller
  const channels =
    options.name === undefined ? yield* Channels.list(caller) : [yield* Channels.get(caller, options.name)]
  const notice: Notice = {
    id: `${goalId}/test-${randomUUID()}`,
    kind: "test",
    goal_id: goalId,
    todo_id: null,
    at: iso(yield* Clock.currentTimeMillis),
    title: `${goalId}: a test from loopx`,
    text: "Notices about this goal will arrive here.",
    next: `loopx notify status --goal-id ${goalId}`,
  }
  const tryOne = ({ name, target }: Channels.Channel) =>
    Effect.match(attempt(options.sender, target, notice), {
      onSuccess: () => ({ name, ok: true, error: null }),
      onFailure: ({ reason }) => ({ name, ok: false, error: reason }),
    })
  return yield* Effect.forEach(channels, tryOne, { concurrency: "unbounded" })
})
