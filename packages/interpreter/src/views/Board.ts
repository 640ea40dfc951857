/** A goal's todos, a lane and a page at a time, so that what a page costs does not depend on the length of the list. */
import { Effect, Schema } from "effect"
import { inRunningOrder } from "../facts/Upcoming.ts"
import { idOf, text } from "../model/Fields.ts"
import { Todo } from "../model/Todo.ts"
import { inspect } from "../services/Transactions.ts"
import { listed } from "../services/Todos.ts"
import { lanes as allLanes } from "../store/Index.ts"
import type { Steps } from "../store/Rows.ts"
import type { Request } from "../store/Store.ts"
import type { Caller } from "../store/Transaction.ts"
import type { View } from "../store/View.ts"

/** A part of the list, such as the todos that are ready or those that wait. */
export const Lane = Schema.Literals(allLanes)
export type Lane = typeof Lane.Type

/** A todo with its state in the todo machine. */
export const Card = Schema.Struct({ ...Todo.fields, state: Schema.String, handoff_state: text })
export type Card = typeof Card.Type

/** A page of each lane. */
export const Board = Schema.Struct({
  seq: Schema.Int,
  lanes: Schema.Array(
    Schema.Struct({
      lane: Lane,
      /** Of all agents together. */
      total: Schema.Int,
      todos: Schema.Array(Card),
      more: Schema.Boolean,
      /** With a search: how many match. */
      found: Schema.optional(Schema.Int),
      /** The todos just before and just after the page. */
      previous: text,
      next: text,
    }),
  ),
})
export type Board = typeof Board.Type

/** Which lanes, and which page of them. */
export interface BoardOptions {
  /** Default: every lane. */
  readonly lanes?: ReadonlyArray<Lane> | undefined
  /** An agent, or "" for the todos that nobody has claimed. */
  readonly claimedBy?: string | undefined
  /** A todo's number, or words that its text or background has to hold. A search reads the whole lane. */
  readonly search?: string | undefined
  readonly offset?: number | undefined
  /** For each lane. Default 20. */
  readonly limit?: number | undefined
}

const mostSorted = 500

const folded = (words: string): string => words.normalize("NFKC").toLowerCase()

/** The todo with that number first. */
const matching = (todos: ReadonlyArray<Todo>, search: string): ReadonlyArray<Todo> => {
  const id = idOf("todo", search)
  const words = folded(search).split(/\s+/)
  const holdsWords = (todo: Todo): boolean => {
    const all = folded(`${todo.text} ${todo.context ?? ""}`)
    return words.every((word) => all.includes(word))
  }
  return [...new Set([...todos.filter(({ todo_id }) => todo_id === id), ...todos.filter(holdsWords)])]
}

const wholeLane = Effect.fnUntraced(function* (
  view: View,
  lane: Lane,
  owner: string | undefined,
): Steps<ReadonlyArray<Todo>> {
  const todos = yield* view.lane(lane, { owner, limit: Infinity })
  return lane === "waiting" ? inRunningOrder(todos) : todos
})

/** Each lane in running order. More than 500 waiting todos are in order of priority and place. */
export const board = (caller: Caller, options: BoardOptions = {}): Request<Board> =>
  inspect(caller, function* (view) {
    const { lanes = Lane.literals, claimedBy: owner, offset = 0, limit = 20 } = options
    const search = options.search?.trim()
    const start = Math.max(0, offset - 1)
    const pageOf = Effect.fnUntraced(function* (lane: Lane) {
      const isSorted = lane === "waiting" && view.count(lane) <= mostSorted
      const whole = search || isSorted ? yield* wholeLane(view, lane, owner) : undefined
      const kept = whole && search ? matching(whole, search) : whole
      const around = kept?.slice(start) ?? (yield* view.lane(lane, { owner, offset: start, limit: limit + 2 }))
      const [previous, todos] = offset === 0 ? [undefined, around] : [around[0], around.slice(1)]
      return {
        lane,
        total: view.count(lane),
        todos: todos.length === 0 ? [] : yield* listed(view, todos.slice(0, limit)),
        more: todos.length > limit,
        found: search ? kept?.length : undefined,
        previous: previous?.todo_id,
        next: todos[limit]?.todo_id,
      }
    })
    return { seq: view.seq, lanes: yield* Effect.forEach(new Set(lanes), pageOf) }
  })
