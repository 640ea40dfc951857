/** A stored todo as the todo machine sees it. */
import { Effect } from "effect"
import type { Machine } from "@loopx/core"
import { enforce } from "../machines/Rules.ts"
import { about } from "../machines/Subject.ts"
import { type Types, machine } from "../machines/TodoMachine.ts"
import { type Todo, isHandoff, isReminder } from "../model/Todo.ts"
import type { Lease } from "../model/Turn.ts"
import type { Checks, Steps } from "../store/Rows.ts"
import type { Transaction } from "../store/Transaction.ts"
import type { View } from "../store/View.ts"
import { isMet } from "./Condition.ts"
import { isFor, project } from "./Handoffs.ts"
import * as Leases from "./Leases.ts"

/** The states of the todo table, which are finer than a todo's `status`. */
export type State = (typeof machine)["initial"]["state"]
export type Actor = "owner" | "agent" | "peer" | "bystander"

export const stateOf = (view: View, todo: Todo, live: ReadonlyArray<Lease>): State => {
  if (todo.archived) return "archived"
  switch (todo.status) {
    case "open":
      return live.some((lease) => lease.todo_id === todo.todo_id) ? "running" : todo.claimed_by ? "claimed" : "open"
    case "deferred":
      return isMet(view, todo) ? "resume_ready" : "deferred"
    case "done":
      return todo.successor_todo_ids ? "successor_open" : "done"
    case "superseded":
      return todo.superseded_by ? "replacement_open" : "superseded"
    default:
      return todo.status
  }
}

/** A todo with what is derived about it. */
export type Listed = Todo & { readonly state: State; readonly handoff_state?: string | undefined }

export const asListed = Effect.fnUntraced(function* (
  view: View,
  todo: Todo,
  live: ReadonlyArray<Lease>,
): Steps<Listed> {
  const handoff = isHandoff(todo) ? yield* project(todo) : undefined
  return { ...todo, state: stateOf(view, todo, live), handoff_state: handoff?.state }
})

const actorOf = (agentId: string | undefined, todo: Todo): Actor => {
  if (agentId === undefined) return "owner"
  if ((todo.claimed_by ?? agentId) !== agentId) return "peer"
  return isReminder(todo) || !isFor(todo, agentId) ? "bystander" : "agent"
}

/** Puts a caller's request to the table, and gives the rule that allowed it. */
export const permit = Effect.fnUntraced(function* (
  tx: Transaction,
  todo: Todo,
  input: (by: Actor) => Types["input"],
): Checks<Machine.Interpretation<Types>> {
  const state = stateOf(tx, todo, (yield* Leases.survey(tx)).live)
  return (yield* about({ todo }, enforce(machine, state, input(actorOf(tx.caller.agentId, todo)), todo.todo_id)))
    .interpretation
})
