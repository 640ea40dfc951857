/** The live stream. It says that a goal has changed and leaves the reading to the client, so a slow one costs nothing. */
import type { LoopxError } from "@loopx/core"
import { Goals, Store } from "@loopx/interpreter"
import { Effect, Schema, Stream } from "effect"
import type { SessionService } from "./Access.ts"

export const Change = Schema.Union([
  Schema.Struct({ type: Schema.Literal("changed"), goal_id: Schema.String, seq: Schema.Int }),
  Schema.Struct({ type: Schema.Literal("alive") }),
])
export type Change = typeof Change.Type

/** Where the goal stands now, and again whenever it has moved. */
const changesOf = (goalId: string): Stream.Stream<Change, LoopxError, Store> =>
  Stream.unfold(
    0,
    Effect.fnUntraced(function* (seen) {
      const store = yield* Store
      yield* store.changed(goalId, seen)
      const seq = yield* store.read(goalId, (view) => Effect.succeed(view.seq))
      return [{ type: "changed", goal_id: goalId, seq }, seq] as const
    }),
  )

const newGoals: Stream.Stream<string, LoopxError, Store> = Stream.suspend(() => {
  const known = new Set<string>()
  return Stream.tick("2 seconds").pipe(
    Stream.mapEffect(() => Goals.list),
    Stream.flattenIterable,
    Stream.map((goal) => goal.goal_id),
    Stream.filter((goalId) => !known.has(goalId) && known.add(goalId).has(goalId)),
  )
})

/** It ends when the token is revoked or the store fails, so that silence is never mistaken for "no change". */
export const changes = ({ bearer, isValid }: SessionService): Stream.Stream<Change, never, Store> =>
  (bearer === "owner" ? newGoals : Stream.make(bearer.goal_id)).pipe(
    Stream.flatMap(changesOf, { concurrency: "unbounded" }),
    Stream.merge(Stream.map(Stream.tick("5 seconds"), (): Change => ({ type: "alive" }))),
    Stream.takeWhileEffect(() => isValid),
    Stream.ignore,
  )
