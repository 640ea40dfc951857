/** Where a goal's notices go, and how far each place has got. Channels are marks, so the journal never holds one. */
import type { LoopxError } from "@loopx/core"
import { Effect, Schema, Struct } from "effect"
import * as Check from "../../model/Check.ts"
import { Instant, flag, text } from "../../model/Fields.ts"
import { requireOwner } from "../../services/Authority.ts"
import { amend, inspect } from "../../services/Transactions.ts"
import { type Query, decoder } from "../../store/Rows.ts"
import { DryRun, type Request, type Store } from "../../store/Store.ts"
import type { Caller, Transaction } from "../../store/Transaction.ts"
import type { View } from "../../store/View.ts"
import * as Sinks from "../Sinks.ts"
import { Kind, type Notice, firstKinds, noticeOf } from "./Notice.ts"

/** Where a channel's notices go. */
export const Target = Schema.Union([
  /** `secret` names the place where the sender keeps the address. */
  Schema.Struct({ type: Schema.Literal("webhook"), secret: Schema.String }),
  Schema.Struct({ type: Schema.Literal("command"), command: Schema.String }),
])
export type Target = typeof Target.Type

/** A receiver of notices, and how delivery to it goes. */
export interface Channel {
  readonly name: string
  readonly target: Target
  readonly on: ReadonlyArray<Kind>
  /** The tries in a row that failed. */
  readonly failures: number
  readonly last_error?: string | undefined
  readonly retry_at?: string | undefined
}

/** A channel with how far delivery has got. */
export const Stored = Schema.Struct({
  name: Schema.String,
  target: Target,
  on: Schema.Array(Kind),
  /** Left out by a release that knew only the first kinds, where naming all of those meant every kind. */
  on_exactly: flag,
  /** The event of the last notice that arrived. A sink's cursor moves by whole updates, and this within one. */
  sent: Schema.Int,
  failures: Schema.Int,
  last_error: text,
  retry_at: Schema.optional(Instant),
  /** The receiver itself asked for the wait until `retry_at`. */
  throttled: flag,
  /** The one process that is sending. */
  claim: Schema.optional(Schema.Struct({ token: Schema.String, until: Instant })),
})
export type Stored = typeof Stored.Type

const mark = "notify/channels"
const decode = decoder(Schema.Array(Stored))

export const sinkOf = (name: string): string => `notify/${name}`

const widened = (channel: Stored): Stored =>
  !channel.on_exactly && firstKinds.every((kind) => channel.on.includes(kind))
    ? { ...channel, on: Kind.literals }
    : channel

export const all = (view: View): Query<ReadonlyArray<Stored>> =>
  Effect.flatMap(view.mark(mark), (json) => Effect.map(decode(json ?? "[]"), (channels) => channels.map(widened)))

export const named = (view: View, name: string): Query<Stored | undefined> =>
  Effect.map(all(view), (channels) => channels.find((channel) => channel.name === name))

/** Without a channel, removes the one of that name. */
export const put = (tx: Transaction, name: string, channel?: Stored): Query<void> =>
  Effect.flatMap(all(tx), (channels) => {
    const next = [...channels.filter((other) => other.name !== name), ...(channel ? [channel] : [])]
    return tx.putMark(mark, JSON.stringify(next.toSorted((a, b) => (a.name < b.name ? -1 : 1))))
  })

const shown = (channel: Stored): Channel => Struct.omit(channel, ["on_exactly", "sent", "throttled", "claim"])

export const stored = (caller: Caller): Request<ReadonlyArray<Stored>> =>
  inspect(caller, function* (view) {
    return yield* all(view)
  })

const find = Effect.fnUntraced(function* (caller: Caller, name: string) {
  const channel = (yield* stored(caller)).find((each) => each.name === name)
  if (channel) return channel
  return yield* Check.invalid(
    "unknown_channel",
    `Goal ${caller.goalId} has no channel ${Check.quoted(name)}.`,
    "Run `loopx notify status` to see the channels.",
  )
})

/** What `set` takes. */
export interface NewChannel {
  readonly name: string
  readonly target: Target
  /** Default: as before, or every kind. */
  readonly on?: ReadonlyArray<Kind> | undefined
}

/** A new channel starts at the present. One that exists keeps what it has not delivered, and tries again at once. */
export const set = Effect.fnUntraced(function* (
  caller: Caller,
  given: NewChannel,
): Effect.fn.Return<{ readonly channel: Channel; readonly replaced: Channel | undefined }, LoopxError, Store> {
  const { name, target, on } = given
  yield* requireOwner(caller, "set up notifications")
  yield* Check.name(name)
  if (target.type === "command") yield* Check.text(target.command, "command")
  const isNew = !(yield* stored(caller)).some((channel) => channel.name === name)
  const start =
    isNew && !(yield* DryRun) ? yield* Sinks.sync(caller, { name: sinkOf(name), write: () => Effect.void }) : undefined
  return yield* amend(caller, function* (tx) {
    const replaced = yield* named(tx, name)
    const channel: Stored = {
      name,
      target,
      on: on?.length ? [...new Set(on)] : (replaced?.on ?? Kind.literals),
      on_exactly: on?.length ? true : replaced?.on_exactly,
      sent: replaced?.sent ?? start?.cursor ?? tx.seq,
      failures: 0,
      claim: replaced?.claim,
    }
    yield* put(tx, name, channel)
    return { channel: shown(channel), replaced: replaced && shown(replaced) }
  })
})

/** The goal's channels. Only the owner may see them, since a channel's command may hold a secret. */
export const list = (caller: Caller): Request<ReadonlyArray<Channel>> =>
  Effect.andThen(
    requireOwner(caller, "manage notifications"),
    Effect.map(stored(caller), (channels) => channels.map(shown)),
  )

/** One channel. Only the owner may see it. */
export const get = (caller: Caller, name: string): Request<Channel> =>
  Effect.andThen(requireOwner(caller, "manage notifications"), Effect.map(find(caller, name), shown))

/** Removes a channel, with what it has not delivered. */
export const remove = (caller: Caller, name: string): Request<Channel> =>
  Effect.tap(get(caller, name), () =>
    amend(caller, function* (tx) {
      yield* put(tx, name)
    }),
  )

/** The notices that the channel of this name has yet to deliver, oldest first. */
export const undelivered = Effect.fnUntraced(function* (
  caller: Caller,
  name: string,
): Effect.fn.Return<ReadonlyArray<Notice>, LoopxError, Store> {
  const channel = yield* find(caller, name)
  const { cursor } = yield* Sinks.freshness(caller, sinkOf(name))
  const notices: Array<Notice> = []
  for (let after = Math.max(cursor ?? 0, channel.sent); ;) {
    const events = yield* inspect(caller, function* (view) {
      return yield* view.events({ after })
    })
    const last = events.at(-1)
    if (last === undefined) return notices
    notices.push(...events.flatMap((event) => noticeOf(event, channel.on) ?? []))
    after = last.seq
  }
})
