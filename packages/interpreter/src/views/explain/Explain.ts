/** The rules that fired and the facts behind them, in plain words. Nothing here writes. */
import { Effect } from "effect"
import { type Decision, decide } from "../../facts/Decision.ts"
import * as Handoffs from "../../facts/Handoffs.ts"
import { find, findTurn } from "../../facts/Lookup.ts"
import { type Spell, spellerFor } from "../../facts/Remedy.ts"
import { type Todo, isFinished } from "../../model/Todo.ts"
import { inspect } from "../../services/Transactions.ts"
import type { Checks } from "../../store/Rows.ts"
import type { Request } from "../../store/Store.ts"
import type { Caller } from "../../store/Transaction.ts"
import type { View } from "../../store/View.ts"
import { type Explanation, distinct } from "./Explanation.ts"
import { type MachineStates, statesOf } from "./States.ts"
import { whyDecision } from "./WhyDecision.ts"
import { whyTodo } from "./WhyTodo.ts"
import { turnFacts, turnSummary } from "./WhyTurn.ts"

export { Explanation } from "./Explanation.ts"
export { MachineState, MachineStates } from "./States.ts"

/** For the caller's agent. With none named, for the first that could take the todo, `main` before the others. */
const decideFor = Effect.fnUntraced(function* (view: View, caller: Caller, todo?: Todo): Checks<Decision> {
  const agents = (yield* view.agents).map(({ agent_id }) => agent_id)
  const fitting = agents.filter((id) => todo === undefined || Handoffs.isFor(todo, id))
  return yield* decide(view, caller.agentId ?? fitting.find((id) => id === "main") ?? fitting[0] ?? agents[0])
})

const explaining = (caller: Caller, body: (view: View, spell: Spell) => Checks<Explanation>): Request<Explanation> =>
  Effect.flatMap(spellerFor(caller), (spell) => inspect(caller, (view) => body(view, spell)))

/** Why the next turn runs, or does not. */
export const decision = (caller: Caller): Request<Explanation> =>
  explaining(caller, function* (view, spell) {
    return yield* whyDecision(spell, yield* decideFor(view, caller))
  })

/** Why a todo, a gate or a monitor stands where it does. */
export const todo = (caller: Caller, todoId: string): Request<Explanation> =>
  explaining(caller, function* (view, spell) {
    const found = yield* find(view, todoId)
    return yield* whyTodo(spell, yield* decideFor(view, caller, found), found)
  })

/** The rules that let a turn begin and that judged it, as they were recorded then. The command is for its todo today. */
export const turn = (caller: Caller, turnId: string): Request<Explanation> =>
  explaining(caller, function* (view, spell) {
    const found = yield* findTurn(view, turnId)
    const work = yield* view.todo(found.todo_id)
    const today =
      work && !isFinished(work) ? yield* whyTodo(spell, yield* decideFor(view, caller, work), work) : undefined
    return {
      goal_id: view.goal.goal_id,
      about: "turn",
      id: found.turn_id,
      summary: turnSummary(found),
      rules: distinct(found.rules),
      facts: turnFacts(found, work),
      next_command: today?.next_command ?? null,
    }
  })

/** Each control-plane machine's current state. */
export const machines = (caller: Caller): Request<MachineStates> =>
  inspect(caller, function* (view) {
    return yield* statesOf(yield* decideFor(view, caller))
  })
