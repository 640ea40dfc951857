/** What a decision is about. A table sees only facts; a policy may want to know whose they are. */
import { Context, Effect } from "effect"
import type { Goal } from "../model/Goal.ts"
import type { Todo } from "../model/Todo.ts"

/** What is known when a table is consulted. A field is left out where the decision is not about such a thing. */
export interface Subject {
  readonly goal?: Goal | undefined
  /** The agent that asks, or that would take the turn. Left out for the owner. */
  readonly agentId?: string | undefined
  /** The todo or gate. For the quota table's `Decide`, the todo that the turn would take. */
  readonly todo?: Todo | undefined
  /** The paths that the work has changed, once a turn's agent has ended, or where an agent completes it outside a turn. */
  readonly paths?: ReadonlyArray<string> | undefined
}

/** Read it in middleware, with `yield* Subject`. */
export const Subject: Context.Reference<Subject> = Context.Reference<Subject>("@loopx/interpreter/Subject", {
  defaultValue: () => ({}),
})

/** Adds to the subject of every decision in `effect`. */
export const about = <A, E, R>(subject: Subject, effect: Effect.Effect<A, E, R>): Effect.Effect<A, E, R> =>
  Effect.updateService(effect, Subject, (outer) => ({ ...outer, ...subject }))
