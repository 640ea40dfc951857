/** What the owner's yes or no does to the todos and the goal. */
import { Effect } from "effect"
import { Text } from "@loopx/core"
import { holdOn, sceneOf } from "../facts/Holds.ts"
import { machine } from "../machines/GateMachine.ts"
import { enforce } from "../machines/Rules.ts"
import { present, union } from "../model/Fields.ts"
import type { Goal } from "../model/Goal.ts"
import * as Scope from "../model/Scope.ts"
import { type Todo, isFinished } from "../model/Todo.ts"
import { Link } from "../store/Index.ts"
import type { Checks, Query, Steps } from "../store/Rows.ts"
import type { Transaction } from "../store/Transaction.ts"
import * as Drafts from "./Drafts.ts"
import { create } from "./NewTodos.ts"
import { fresh, reopened, save, withdraw } from "./TodoRecords.ts"
import { reopenIn, supersedeIn } from "./Todos.ts"

export interface Answer {
  readonly approved: boolean
  /** A no that takes the todo off the list. */
  readonly drops: boolean
  /** The owner's words, for the agent's next prompt. */
  readonly note: string | undefined
  /** With a no: the todo to do instead. */
  readonly instead: string | undefined
}

const mostAnswers = 5

const withAnswer = (
  answers: ReadonlyArray<string> | undefined,
  gate: Todo,
  { approved, note }: Answer,
): ReadonlyArray<string> | undefined =>
  note === undefined && gate.topic !== undefined
    ? answers
    : [
        ...(answers ?? []),
        `Asked: ${Text.oneLine(gate.text, 300)}\n${approved ? "Approved" : "Rejected"}${note ? `: ${note}` : "."}`,
      ].slice(-mostAnswers)

const change = (tx: Transaction, summary: string, fields: Partial<Goal>): Query<void> =>
  tx.record({ kind: "goal_update", summary, goal: { ...tx.goal, ...fields } })

const consumed = (todo: Todo, scope: string | undefined): Todo =>
  scope === undefined
    ? todo
    : {
        ...todo,
        required_decision_scopes: present(todo.required_decision_scopes?.filter((need) => !Scope.covers(scope, need))),
      }

const answerRedCheck = Effect.fnUntraced(function* (
  tx: Transaction,
  gate: Todo,
  answer: Answer,
): Steps<ReadonlyArray<Todo>> {
  const { red_check, validation_command: command, acceptance_command: acceptance } = tx.goal
  if (!red_check || command === undefined) return []
  if (!answer.approved) {
    const acceptance_command =
      acceptance === undefined || acceptance === command ? command : `(${acceptance}\n) && (${command}\n)`
    yield* change(tx, "The goal's check is now its acceptance command.", {
      red_check: undefined,
      validation_command: undefined,
      acceptance_command,
    })
    return []
  }
  const repair = yield* create(
    tx,
    fresh(tx, {
      text: "Make the goal's check pass",
      priority: "P0",
      action_kind: "repair",
      validation_command: command,
      context: `It was failing before any other work began, and printed:\n${red_check.output}`,
      answers: withAnswer(undefined, gate, answer),
    }),
  )
  yield* change(tx, `${repair.todo_id} repairs the goal's check.`, {
    red_check: { ...red_check, repair_todo_id: repair.todo_id },
  })
  return [repair]
})

/** The answer to a gate that names one todo. */
const answerFor = Effect.fnUntraced(function* (
  tx: Transaction,
  gate: Todo,
  target: Todo,
  answer: Answer,
): Checks<ReadonlyArray<Todo>> {
  const { approved, note, instead } = answer
  let todo: Todo = { ...target, answers: withAnswer(target.answers, gate, answer) }
  if (gate.wanted_paths) {
    const allowed_paths = approved ? union(todo.allowed_paths, gate.wanted_paths) : todo.allowed_paths
    todo = { ...todo, allowed_paths, wanted_paths: undefined }
  }
  if (gate.topic === "command") {
    const command = approved ? todo.proposed_command : undefined
    const monitor = todo.monitor && { ...todo.monitor, command }
    todo = {
      ...todo,
      monitor,
      validation_command: monitor ? undefined : (command ?? todo.validation_command),
      proposed_command: undefined,
    }
  }
  // Without its own command a todo is still worth doing under the goal's check. A monitor is not.
  if (answer.drops && (gate.topic !== "command" || todo.monitor)) {
    const heir =
      instead === undefined
        ? undefined
        : {
            text: instead,
            task_class: "advancement_task" as const,
            monitor: undefined,
            proposed_command: undefined,
            required_decision_scopes: undefined,
            required_capabilities: undefined,
            validation_command: undefined,
          }
    const { todo: dropped, replacement } = yield* supersedeIn(
      tx,
      todo,
      note ?? `The owner rejected ${gate.todo_id}.`,
      heir,
    )
    return replacement ? [dropped, replacement] : [dropped]
  }
  todo = consumed(todo, gate.decision_scope)
  const hold = yield* holdOn(yield* sceneOf(tx, todo.claimed_by ?? ""), todo)
  const { interpretation: rule } = yield* enforce(
    machine,
    "consumed",
    {
      _tag: "Unblock",
      otherwiseReady: hold?.kind !== "gate",
      aboutBlock: gate.topic === "blocked",
    },
    todo.todo_id,
  )
  if (todo.status === "blocked" && rule.decision === "allow") return [yield* reopenIn(tx, todo)]
  return [yield* save(tx, todo, { kind: "todo_update", summary: `${gate.todo_id} was answered.`, rule })]
})

/** The answer to a gate that names no todo goes to all that its scope covers, and to later ones if it is wide enough. */
const answerAtLarge = Effect.fnUntraced(function* (
  tx: Transaction,
  gate: Todo,
  answer: Answer,
): Checks<ReadonlyArray<Todo>> {
  const { decision_scope: scope, blocks_agent: agent_id } = gate
  const { approved, instead } = answer
  const stands = scope !== undefined && Scope.isStanding(scope)
  yield* change(tx, `${gate.todo_id} was answered.`, {
    answers: withAnswer(tx.goal.answers, gate, answer),
    ...(stands && {
      standing_decisions: Scope.withStanding(tx.goal.standing_decisions, {
        scope,
        agent_id,
        approved,
        gate_id: gate.todo_id,
      }),
    }),
    ...((gate.topic === "replan" || (gate.topic === "plan" && answer.note === undefined)) &&
      !approved &&
      instead === undefined && { paused: true }),
  })
  const changed =
    instead === undefined ? [] : [yield* create(tx, fresh(tx, { text: instead, predecessor_todo_id: gate.todo_id }))]
  if (scope === undefined) return changed
  for (const todo of yield* tx.linked(Link.needsScope(scope))) {
    const need = todo.required_decision_scopes?.find((each) => Scope.covers(scope, each))
    if (
      need === undefined ||
      todo.status === "suggested" ||
      (agent_id !== undefined && (todo.claimed_by ?? agent_id) !== agent_id)
    )
      continue
    // A standing approval stays on the goal, where a later rejection can take it back.
    const granted = stands ? todo : consumed(todo, scope)
    if (!approved) {
      const reason = `The owner rejected ${scope} in ${gate.todo_id}.`
      // A todo that is blocked for another cause keeps that one.
      if (todo.status === "blocked") continue
      const blocked: Todo = { ...reopened(todo), status: "blocked", reason, denied: need }
      changed.push(yield* save(tx, blocked, { kind: "todo_block", summary: reason }))
    } else if (todo.status === "blocked" && todo.denied !== undefined && Scope.covers(scope, todo.denied)) {
      changed.push(yield* reopenIn(tx, granted))
    } else if (!stands) {
      changed.push(yield* save(tx, granted, { kind: "todo_update", summary: `${scope} was granted.` }))
    }
  }
  return changed
})

/** The turn that asked may not have been settled yet. It stopped for the answer, so it has not failed. */
const tellAskingTurn = Effect.fnUntraced(function* (tx: Transaction, gate: Todo): Steps<void> {
  const lease = gate.created_by && (yield* tx.leases).find(({ agent_id }) => agent_id === gate.created_by)
  const turn = lease ? yield* tx.turn(lease.turn_id) : undefined
  if (turn === undefined || gate.created_at < turn.started_at || !lease || !lease.writebacks?.includes("gate_open"))
    return
  if ((gate.unblocks_todo_id ?? turn.todo_id) !== turn.todo_id) return
  const summary = `${gate.todo_id} was answered during ${turn.turn_id}.`
  yield* tx.record({
    kind: "turn_answered",
    summary,
    subject: turn.todo_id ?? turn.turn_id,
    turns: [{ ...turn, answered: true }],
  })
})

/** Gives the todos that the answer changed. */
export const apply = Effect.fnUntraced(function* (
  tx: Transaction,
  gate: Todo,
  answer: Answer,
): Checks<ReadonlyArray<Todo>> {
  if (gate.topic === "red_check") return yield* answerRedCheck(tx, gate, answer)
  if (gate.topic === "plan")
    return [...(yield* Drafts.answer(tx, gate, answer.approved)), ...(yield* answerAtLarge(tx, gate, answer))]
  yield* tellAskingTurn(tx, gate)
  const { capability } = gate
  if (capability !== undefined) {
    const field = answer.approved ? "capabilities" : "denied_capabilities"
    yield* change(tx, `${capability} is ${answer.approved ? "available" : "denied"}.`, {
      [field]: union(tx.goal[field], [capability]),
    })
    yield* withdraw(tx, (other) => other.capability === capability, `${gate.todo_id} answered this.`)
  }
  if (gate.unblocks_todo_id === undefined) return yield* answerAtLarge(tx, gate, answer)
  const target = yield* tx.todo(gate.unblocks_todo_id)
  return target && !isFinished(target) ? yield* answerFor(tx, gate, target, answer) : []
})
