/** A goal's todos, a lane and a page at a time, so that what a page costs does not depend on the length of the list. */
import { Effect, Schema } from "effect"
import { text } from "../model/Fields.ts"
import { Todo } from "../model/Todo.ts"
import { inspect } from "../services/Authority.ts"
import { listed } from "../services/Todos.ts"
import { lanes as allLanes } from "../store/Index.ts"
import type { Request } from "../store/Store.ts"
import type { Caller } from "../store/Transaction.ts"

export const Lane = Schema.Literals(allLanes)
export type Lane = typeof Lane.Type

/** A todo with its state in the todo machine. */
export const Card = Schema.Struct({ ...Todo.fields, state: Schema.String, handoff_state: text })
export type Card = typeof Card.Type

export const Board = Schema.Struct({
  seq: Schema.Int,
  lanes: Schema.Array(
    Schema.Struct({
      lane: Lane,
      /** Of all agents together. */
      total: Schema.Int,
      todos: Schema.Array(Card),
      more: Schema.Boolean,
    }),
  ),
})
export type Board = typeof Board.Type

export interface BoardOptions {
  /** Default: every lane. */
  readonly lanes?: ReadonlyArray<Lane> | undefined
  /** An agent, or "" for the todos that nobody has claimed. */
  readonly claimedBy?: string | undefined
  readonly offset?: number | undefined
  /** For each lane. Default 20. */
  readonly limit?: number | undefined
}

/** Each lane in running order. */
export const board = (caller: Caller, options: BoardOptions = {}): Request<Board> =>
  inspect(caller, function* (view) {
    const { lanes = Lane.literals, claimedBy: owner, offset = 0, limit = 20 } = options
    const pageOf = Effect.fnUntraced(function* (lane: Lane) {
      const todos = yield* view.lane(lane, { owner, offset, limit: limit + 1 })
      const cards = todos.length === 0 ? [] : yield* listed(view, todos.slice(0, limit))
      return { lane, total: view.count(lane), todos: cards, more: todos.length > limit }
    })
    return { seq: view.seq, lanes: yield* Effect.forEach(new Set(lanes), pageOf) }
  })
