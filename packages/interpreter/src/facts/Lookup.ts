/** Finding the agent, turn or todo that a caller names. */
import { Effect } from "effect"
import type { SqlError } from "effect/sql"
import { type Fault, type InvalidInput, Refused } from "@loopx/core"
import type { Agent } from "../model/Agent.ts"
import { invalid, quoted } from "../model/Check.ts"
import { idOf, numbered } from "../model/Fields.ts"
import type { Todo } from "../model/Todo.ts"
import type { Turn } from "../model/Turn.ts"
import type { Checks, Query, Steps } from "../store/Rows.ts"
import type { Transaction } from "../store/Transaction.ts"
import type { View } from "../store/View.ts"

/** The named agent, or the only one. */
export const agentAmong = (
  agents: ReadonlyArray<Agent>,
  agentId: string | undefined,
): Effect.Effect<Agent, InvalidInput> => {
  const meant = agents.filter((agent) => !agent.extra)
  const found =
    agentId === undefined && meant.length === 1 ? meant[0] : agents.find((agent) => agent.agent_id === agentId)
  if (found) return Effect.succeed(found)
  const known = agents
    .slice(0, 20)
    .map((agent) => agent.agent_id)
    .join(", ")
  return agentId === undefined
    ? invalid("agent_needed", `The goal has several agents: ${known}.`, "Name one with --agent-id.")
    : invalid(
        "unknown_agent",
        `Agent ${quoted(agentId)} is not registered. These are: ${known}.`,
        "The owner adds one with `loopx register-agent --agent-id ID`.",
      )
}

export const findAgent = Effect.fnUntraced(function* (view: View, agentId: string | undefined): Checks<Agent> {
  return yield* agentAmong(yield* view.agents, agentId)
})

export const findTurn = Effect.fnUntraced(function* (view: View, turnId: string): Checks<Turn> {
  const turn = yield* view.turn(idOf("turn", turnId))
  if (turn) return turn
  return yield* invalid(
    "unknown_turn",
    `Goal ${view.goal.goal_id} has no turn ${quoted(turnId)}.`,
    "Run `loopx log` to see the turns.",
  )
})

export const find = (view: View, todoId: string): Effect.Effect<Todo, InvalidInput | Fault | SqlError.SqlError> =>
  Effect.flatMap(view.todo(idOf("todo", todoId)), (todo) =>
    todo
      ? Effect.succeed(todo)
      : invalid(
          "unknown_todo",
          `Goal ${view.goal.goal_id} has no todo ${quoted(todoId)}.`,
          "Run `loopx todo list --all` to see the ids.",
        ),
  )

export const openGates = (view: View): Query<ReadonlyArray<Todo>> => view.lane("gate", { limit: Infinity })

/** A gate changes only by being decided. */
export const findWork = Effect.fnUntraced(function* (tx: Transaction, todoId: string): Checks<Todo> {
  const todo = yield* find(tx, todoId)
  if (todo.task_class !== "user_gate") return todo
  return yield* new Refused({
    code: "is_a_gate",
    problem: `${todo.todo_id} is a question for the owner.`,
    hint: "The owner decides it with `loopx gate approve`, `reject` or `defer`.",
  })
})

/** The open work that a turn's agent has put on the list, oldest first. */
export const addedIn = Effect.fnUntraced(function* (view: View, turn: Turn): Steps<ReadonlyArray<Todo>> {
  const added: Array<Todo> = []
  for (let position = view.count("position"); position > 0; position--) {
    const todo = yield* view.todo(numbered("todo", position))
    if (todo === undefined || todo.created_at < turn.started_at) break
    if (todo.created_by === turn.agent_id && todo.status === "open" && todo.task_class === "advancement_task")
      added.unshift(todo)
  }
  return added
})
