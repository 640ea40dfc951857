/** Why a todo stands where it does. */
import { Effect } from "effect"
import { Text } from "@loopx/core"
import type { Decision } from "../../facts/Decision.ts"
import * as Handoffs from "../../facts/Handoffs.ts"
import * as Holds from "../../facts/Holds.ts"
import * as Remedy from "../../facts/Remedy.ts"
import { tick } from "../../facts/DueMonitors.ts"
import { stateOf } from "../../facts/TodoState.ts"
import { machine } from "../../machines/TodoMachine.ts"
import type { Citation } from "../../model/Fields.ts"
import { type Todo, isFinished, isReminder } from "../../model/Todo.ts"
import { gradeMeanings, localTime, named, plural } from "../../model/Words.ts"
import { questionsIn } from "../../services/Gates.ts"
import type { Steps } from "../../store/Rows.ts"
import type { View } from "../../store/View.ts"
import { type Explanation, distinct, sentences } from "./Explanation.ts"
import { holdInWords } from "./WhyDecision.ts"

interface Obstacle {
  readonly facts: ReadonlyArray<string>
  readonly rules?: ReadonlyArray<Citation>
  readonly command: string | null
}

/** A plan is a chain, so what holds a todo is often far up it. */
const headOfChain = Effect.fnUntraced(function* (view: View, todo: Todo): Steps<Todo> {
  let head = todo
  for (let steps = 0; steps < 500 && head.status === "open" && head.waits_for?.[0]; steps++) {
    const before = yield* view.todo(head.waits_for[0])
    if (!before) break
    head = before
  }
  return head
})

/** What stands between a todo and a turn, leaving its dependencies aside. */
const obstacleOf = Effect.fnUntraced(function* (spell: Remedy.Spell, decision: Decision, todo: Todo): Steps<Obstacle> {
  const { scene, live } = decision
  const { view } = scene
  const id = todo.todo_id
  const lease = live.find(({ todo_id }) => todo_id === id)
  if (lease) return { facts: [`Agent ${lease.agent_id} is working on ${id} in ${lease.turn_id}.`], command: null }
  if (isFinished(todo)) return { facts: [], command: null }
  if (todo.status === "suggested") return { facts: [], command: spell("todo", "promote", "--todo-id", id) }
  if (todo.task_class === "user_gate") {
    const [held] = (yield* questionsIn(view)).find(({ gate }) => gate.todo_id === id)?.holds ?? []
    const target = held && (yield* view.todo(held.todo_id))
    const { interpretation: rule } = yield* Holds.weigh(scene, todo, target)
    const holds = target ? named(target) : (todo.decision_scope ?? todo.blocks_agent ?? "the whole goal")
    return {
      facts: [`It is a question for the owner, about ${holds}.`],
      rules: [rule],
      command: Remedy.approve(spell, todo),
    }
  }
  if (isReminder(todo))
    return { facts: [`${id} is for the owner: no agent runs it.`], command: spell("todo", "complete", "--todo-id", id) }

  // The question about this very todo, rather than a wider one that holds it too.
  const gates = (yield* Holds.around(scene, todo)).gates.toSorted(
    (a, b) => Number(b.unblocks_todo_id === id) - Number(a.unblocks_todo_id === id),
  )
  const hold = yield* Holds.holdOn({ ...scene, gates, unread: 0 }, todo)
  if (hold) return { facts: [holdInWords(todo, hold)], rules: [hold.rule], command: Remedy.forHold(spell, todo, hold) }
  const state = stateOf(view, todo, live)
  if (state === "blocked" || state === "deferred") return { facts: [], command: Remedy.reopen(spell, todo) }
  if (todo.monitor) {
    const { interpretation: rule } = yield* tick(view, todo.monitor)
    const command = rule.decision === "future" ? null : todo.monitor.command ? spell("monitor", "poll") : spell("run")
    return { facts: [`${id} is a monitor, due at ${localTime(todo.monitor.next_due_at)}.`], rules: [rule], command }
  }
  if (!Handoffs.isFor(todo, scene.agentId))
    return { facts: [`${id} is not for agent ${scene.agentId}.`], command: null }

  const { interpretation: rule } = decision.transition
  const place = !decision.shouldRun
    ? `Nothing holds ${id}, but agent ${scene.agentId} may not begin a turn now.`
    : decision.todo?.todo_id === id
      ? `${id} is next for agent ${scene.agentId}.`
      : `Nothing holds ${id}, but ${decision.todo ? named(decision.todo) : "a planning turn"} comes first.`
  return { facts: [place], rules: [rule], command: yield* Remedy.forDecision(spell, decision) }
})

export const whyTodo = Effect.fnUntraced(function* (
  spell: Remedy.Spell,
  decision: Decision,
  todo: Todo,
): Steps<Explanation> {
  const { view } = decision.scene
  const state = stateOf(view, todo, decision.live)
  const head = yield* headOfChain(view, todo)
  const obstacle = yield* obstacleOf(spell, decision, head)
  const history = (yield* view.history(todo.todo_id, { limit: 5 })).toReversed()
  const turns = yield* view.turns({ todoId: todo.todo_id, limit: 3 })
  const waits = head !== todo
  const check = todo.validation_command ?? (todo.task_class === "advancement_task" && view.goal.validation_command)
  return {
    goal_id: view.goal.goal_id,
    about: "todo",
    id: todo.todo_id,
    summary: `${named(todo)} is ${state.replaceAll("_", " ")}. ${machine.states[state]}`,
    rules: distinct([...history.flatMap(({ rule }) => (rule ? [rule] : [])), ...(obstacle.rules ?? [])]),
    facts: sentences([
      todo.grade && `Its grade is ${todo.grade}: ${gradeMeanings[todo.grade]}.`,
      todo.decision_outcome && `The decision: ${todo.decision_outcome}.`,
      todo.reason && `The reason: ${Text.oneLine(todo.reason, 300)}`,
      todo.status === "deferred" && `It resumes on ${todo.resume_when}.`,
      todo.superseded_by && `${todo.superseded_by} replaces it.`,
      todo.claimed_by && `It is claimed by agent ${todo.claimed_by}.`,
      waits && `It comes after ${todo.waits_for?.slice(0, 10).join(", ")}.`,
      waits && `That chain starts at ${named(head)}, which is ${head.status}.`,
      ...obstacle.facts,
      check && `It is checked by \`${Text.oneLine(check)}\`.`,
      (todo.attempts ?? 0) > 0 && `It has had ${plural(todo.attempts ?? 0, "failed attempt")}.`,
      !isFinished(todo) && todo.last_failure && `The last failure: ${Text.oneLine(todo.last_failure.summary, 300)}`,
      todo.parked_ref && `Its edits are kept under ${todo.parked_ref}.`,
      turns.length > 0 &&
        `Its latest turns: ${turns.map((turn) => `${turn.turn_id} ${turn.outcome ?? "live"}`).join(", ")}.`,
    ]),
    next_command: obstacle.command,
  }
})
