/** Where a goal's notices go, and how far each place has got. Channels are marks, so the journal never holds one. */
import { Effect, Schema } from "effect"
import * as Check from "../../model/Check.ts"
import { Instant, flag, text } from "../../model/Fields.ts"
import { requireOwner } from "../../services/Authority.ts"
import { amend, inspect } from "../../services/Transactions.ts"
import { type Query, decoder } from "../../store/Rows.ts"
import { DryRun, type Request } from "../../store/Store.ts"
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

/** A receiver of notices, with how far delivery has got. */
export const Channel = Schema.Struct({
  name: Schema.String,
  target: Target,
  on: Schema.Array(Kind),
  /** Left out by a release that knew only the first kinds, where naming all of those meant every kind. */
  on_exactly: flag,
  /** The event of the last notice that arrived. A sink's cursor moves by whole updates, and this within one. */
  sent: Schema.Int,
  /** The tries in a row that failed. */
  failures: Schema.Int,
  last_error: text,
  retry_at: Schema.optional(Instant),
  /** The receiver itself asked for the wait until `retry_at`. */
  throttled: flag,
  /** The one process that is sending. */
  claim: Schema.optional(Schema.Struct({ token: Schema.String, until: Instant })),
})
export type Channel = typeof Channel.Type

const mark = "notify/channels"
const decode = decoder(Schema.Array(Channel))

export const sinkOf = (name: string): string => `notify/${name}`

const widened = (channel: Channel): Channel =>
  !channel.on_exactly && firstKinds.every((kind) => channel.on.includes(kind))
    ? { ...channel, on: Kind.literals }
    : channel

export const all = (view: View): Query<ReadonlyArray<Channel>> =>
  Effect.flatMap(view.mark(mark), (json) => Effect.map(decode(json ?? "[]"), (channels) => channels.map(widened)))

export const named = (view: View, name: string): Query<Channel | undefined> =>
  Effect.map(all(view), (channels) => channels.find((channel) => channel.name === name))

/** Without a channel, removes the one of that name. */
export const put = (tx: Transaction, name: string, channel?: Channel): Query<void> =>
  Effect.flatMap(all(tx), (channels) => {
    const next = [...channels.filter((other) => other.name !== name), ...(channel ? [channel] : [])]
    return tx.putMark(mark, JSON.stringify(next.toSorted((a, b) => (a.name < b.name ? -1 : 1))))
  })

/** What `set` takes. */
export interface Setting {
  readonly name: string
  readonly target: Target
  /** Default: as before, or every kind. */
  readonly on?: ReadonlyArray<Kind> | undefined
}

/** A new channel starts at the present. One that exists keeps what it has not delivered, and tries again at once. */
export const set = Effect.fnUntraced(function* (caller: Caller, { name, target, on }: Setting) {
  yield* requireOwner(caller, "set up notifications")
  yield* Check.name(name)
  if (target.type === "command") yield* Check.text(target.command, "command")
  const isNew =
    (yield* inspect(caller, function* (view) {
      return yield* named(view, name)
    })) === undefined
  const start =
    isNew && !(yield* DryRun) ? yield* Sinks.sync(caller, { name: sinkOf(name), write: () => Effect.void }) : undefined
  return yield* amend(caller, function* (tx) {
    const replaced = yield* named(tx, name)
    const channel: Channel = {
      name,
      target,
      on: on?.length ? [...new Set(on)] : (replaced?.on ?? Kind.literals),
      on_exactly: on?.length ? true : replaced?.on_exactly,
      sent: replaced?.sent ?? start?.cursor ?? tx.seq,
      failures: 0,
      claim: replaced?.claim,
    }
    yield* put(tx, name, channel)
    return { channel, replaced }
  })
})

/** The goal's channels. */
export const list = (caller: Caller): Request<ReadonlyArray<Channel>> =>
  inspect(caller, function* (view) {
    return yield* all(view)
  })

/** For the owner only, since a channel's command may hold a secret. Without a name it gives every channel. */
export const get = Effect.fnUntraced(function* (caller: Caller, name?: string) {
  yield* requireOwner(caller, "manage notifications")
  const channels = (yield* list(caller)).filter((channel) => channel.name === (name ?? channel.name))
  if (name === undefined || channels.length > 0) return channels
  return yield* Check.invalid(
    "unknown_channel",
    `Goal ${caller.goalId} has no channel ${Check.quoted(name)}.`,
    "Run `loopx notify status` to see the channels.",
  )
})

/** Removes a channel, with what it has not delivered. */
export const remove = (caller: Caller, name: string): Request<ReadonlyArray<Channel>> =>
  Effect.tap(get(caller, name), () =>
    amend(caller, function* (tx) {
      yield* put(tx, name)
    }),
  )

/** Oldest first. */
export const undelivered = Effect.fnUntraced(function* (caller: Caller, channel: Channel) {
  const { cursor } = yield* Sinks.freshness(caller, sinkOf(channel.name))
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
