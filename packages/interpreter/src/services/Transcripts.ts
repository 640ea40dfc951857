/** Reading a turn's transcript. */
import { Effect, Option, Schema, Stream } from "effect"
import type { LoopxError } from "@loopx/core"
import * as Leases from "../facts/Leases.ts"
import { findTurn } from "../facts/Lookup.ts"
import { Entry } from "../model/Transcript.ts"
import type { Request, Store } from "../store/Store.ts"
import type { Caller } from "../store/Transaction.ts"
import { Storage } from "../store/TranscriptStorage.ts"
import { requireOwner } from "./Authority.ts"
import { inspect } from "./Transactions.ts"

const decode = Schema.decodeUnknownOption(Schema.fromJsonString(Entry))

/** A line that a full disk has cut short is passed over. */
const readFrom = Effect.fnUntraced(function* (caller: Caller, id: string, position: number) {
  yield* requireOwner(caller, "read a transcript")
  const { turnId, isLive } = yield* inspect(caller, function* (view) {
    const { turn_id } = yield* findTurn(view, id)
    return { turnId: turn_id, isLive: (yield* Leases.survey(view)).live.some((lease) => lease.turn_id === turn_id) }
  })
  const storage = yield* Storage
  const { lines, next } = storage
    ? yield* storage.read({ goalId: caller.goalId, turnId }, position)
    : { lines: "", next: position }
  return { entries: lines.split("\n").flatMap((line) => Option.toArray(decode(line))), next, isLive }
})

/** The transcript so far. It is empty once it has been pruned, and on another machine than the turn's. */
export const read = (caller: Caller, turnId: string): Request<ReadonlyArray<Entry>> =>
  Effect.map(readFrom(caller, turnId, 0), ({ entries }) => entries)

/** The transcript from its start, and then as it grows. It ends when the turn has settled or its process has died. */
export const follow = (caller: Caller, turnId: string): Stream.Stream<Entry, LoopxError, Store> =>
  Stream.paginate(
    { position: 0, pauseMs: 0, wasLive: false },
    Effect.fnUntraced(function* ({ position, pauseMs, wasLive }) {
      if (pauseMs > 0) yield* Effect.sleep(pauseMs)
      const { entries, next, isLive } = yield* readFrom(caller, turnId, position)
      // The outcome is written just after the settlement, so a turn that was live is looked at once more.
      const isOver = entries.at(-1)?.type === "outcome" || !(isLive || wasLive)
      return [entries, isOver ? Option.none() : Option.some({ position: next, pauseMs: 250, wasLive: isLive })] as const
    }),
  )
