/** A goal's open questions, with all that each holds and what a no would do. */
import { Effect, Schema } from "effect"
import { isAsking, sceneOf, weigh } from "../facts/Holds.ts"
import { openGates } from "../facts/Lookup.ts"
import { machine } from "../machines/GateMachine.ts"
import { consult } from "../machines/Rules.ts"
import { idOf, text } from "../model/Fields.ts"
import { Todo } from "../model/Todo.ts"
import { inspect } from "../services/Transactions.ts"
import { heldBy } from "../services/Gates.ts"
import { Link } from "../store/Index.ts"
import type { Steps } from "../store/Rows.ts"
import type { Request } from "../store/Store.ts"
import type { Caller } from "../store/Transaction.ts"
import type { View } from "../store/View.ts"

const Briefs = Schema.Array(Schema.Struct({ todo_id: Schema.String, text: Schema.String }))

/** An undecided gate, with all that waits for it and what a no would do. */
export const Question = Schema.Struct({
  goal_id: Schema.String,
  gate: Todo,
  /** False while it is deferred. */
  asking: Schema.Boolean,
  /** The todos that it holds by name or by scope. */
  holds: Briefs,
  /** The todos that come after those, and so wait too. */
  behind: Briefs,
  /** The two lists leave some out. */
  more: Schema.Boolean,
  /** The agents that can do nothing at all until it is answered. */
  holds_agents: Schema.Array(Schema.String),
  /** What rejecting it does, in words. */
  rejecting: Schema.String,
  /** The turn whose change it asks about. */
  turn_id: text,
})
export type Question = typeof Question.Type

/** Stops once it has found more than `limit`, since a plan is a chain of any length. */
const dependentsOf = Effect.fnUntraced(function* (
  view: View,
  held: ReadonlyArray<Todo>,
  limit: number,
): Steps<ReadonlyArray<Todo>> {
  const found = new Map(held.map((todo) => [todo.todo_id, todo]))
  for (const id of found.keys()) {
    if (found.size > limit) break
    for (const todo of yield* view.linked(Link.dependsOn(id), { limit: limit + 1 })) found.set(todo.todo_id, todo)
  }
  return [...found.values()].slice(held.length)
})

const fateOf = Effect.fnUntraced(function* (gate: Todo, target: Todo, hasDependents: boolean): Steps<string> {
  const input = { byOwner: true, compensated: false, inPassing: gate.action_kind === "question" }
  const { interpretation } = yield* consult(machine, "ask", { _tag: "Reject", ...input })
  const id = target.todo_id
  if (interpretation.decision !== "supersede") return `Rejecting lets ${id} carry on, with your answer.`
  if (gate.topic === "command" && !target.monitor) return `Rejecting lets ${id} run without that command.`
  return `Rejecting drops ${id}.${hasDependents ? " The todos after it then run without it." : ""}`
})

const fateAtLarge = ({ topic, decision_scope: scope }: Todo, holdsAgents: boolean): string => {
  if (topic === "red_check") return "Rejecting makes the goal's check its acceptance command, and lets the work start."
  if (topic === "replan") return "Rejecting pauses the goal, unless you give a todo to do instead."
  if (topic === "plan")
    return "Rejecting discards the plan. With an answer the agent plans again, and without one the goal pauses."
  if (scope !== undefined)
    return `Rejecting blocks the todos that need \`${scope}\`.${holdsAgents ? " All other work then starts." : ""}`
  return "Rejecting drops nothing: all work starts, and the agent is told your no. To keep it waiting, defer this or pause the goal."
}

/** The goal's undecided gates, with up to ten todos for each. `todoId` asks for one gate, with all of them. */
export const questions = (
  caller: Caller,
  { todoId }: { readonly todoId?: string | undefined } = {},
): Request<ReadonlyArray<Question>> =>
  inspect(caller, function* (view) {
    const limit = todoId === undefined ? 10 : Infinity
    const gates = (yield* openGates(view)).filter((gate) => gate.todo_id === idOf("todo", todoId ?? gate.todo_id))
    if (gates.length === 0) return []
    const scene = yield* sceneOf(view, "")
    const questionOf = Effect.fnUntraced(function* (gate: Todo): Steps<Question> {
      const held = yield* heldBy(view, gate, todoId === undefined ? 200 : Infinity)
      const behind = yield* dependentsOf(view, held, limit)
      const agents = yield* Effect.filter(scene.agents, ({ agent_id: agentId }) =>
        Effect.map(Effect.result(weigh({ ...scene, agentId }, gate)), (weighed) =>
          weighed._tag === "Success" ? weighed.success.interpretation.decision !== "allow" : true,
        ),
      )
      const target = held.find(({ todo_id }) => todo_id === gate.unblocks_todo_id)
      const others = agents.length > 0 ? " All other work then starts." : ""
      const briefs = (todos: ReadonlyArray<Todo>, most: number) =>
        todos.slice(0, Math.max(0, most)).map(({ todo_id, text }) => ({ todo_id, text }))
      return {
        goal_id: view.goal.goal_id,
        gate,
        asking: isAsking(view, gate),
        holds: briefs(held, limit),
        behind: briefs(behind, limit - held.length),
        more: held.length + behind.length > limit,
        holds_agents: agents.map(({ agent_id }) => agent_id),
        rejecting: target
          ? `${yield* fateOf(gate, target, behind.length > 0)}${others}`
          : fateAtLarge(gate, agents.length > 0),
        turn_id: gate.topic === "review" ? target?.review?.turn_id : undefined,
      }
    })
    return yield* Effect.forEach(gates, questionOf)
  })
