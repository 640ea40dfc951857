/** A Python state file's todos into the store, under their own ids and with their links. */
import { Effect, Result } from "effect"
import { Text } from "@loopx/core"
import { resolve } from "../../facts/Condition.ts"
import { digest } from "../../model/Digest.ts"
import { present, union } from "../../model/Fields.ts"
import * as Scope from "../../model/Scope.ts"
import { type Todo, isFinished, isHandoff } from "../../model/Todo.ts"
import type { Checks, Steps } from "../../store/Rows.ts"
import type { Transaction } from "../../store/Transaction.ts"
import { evidenceOf } from "../../writes/Evidence.ts"
import { type Converted, convert } from "./Conversion.ts"
import type { Note } from "./Source.ts"
import type { Item } from "./StateFile.ts"

const imported = "todo_import"

/** Positions share a number with priorities in a todo's rank, and no goal counts this far. */
const highestReachable = 1e8

/** An id of the kind that loopx gives is made of a position, so the positions have to start beyond it. */
const numberIn = (todoId: string): number => {
  const number = Number(/^todo_(\d+)$/.exec(todoId)?.[1] ?? 0)
  return number < highestReachable ? number : 0
}

/** The items that no earlier import brought in. */
const newItems = Effect.fnUntraced(function* (
  tx: Transaction,
  items: ReadonlyArray<Item>,
  notes: Array<Note>,
): Steps<ReadonlyArray<Converted>> {
  const found: Array<Converted> = []
  const seen = new Set<string>()
  for (const item of items) {
    const skip = (reason: string): void =>
      void notes.push({ subject: `line ${item.line}`, reason: `Left out "${Text.oneLine(item.text, 60)}". ${reason}` })
    let id = item.metadata.get("todo_id")
    if (id === undefined || !/^todo_[a-z0-9_-]{3,64}$/.test(id)) {
      let repeat = 0
      do id = `todo_${digest(item.text, repeat++).slice(0, 12)}`
      while (seen.has(id))
    }
    const isRepeat = seen.has(id)
    seen.add(id)
    const taken = yield* tx.todo(id)
    const [first] = taken ? (yield* tx.history(id, { limit: Infinity })).slice(-1) : []
    if (isRepeat) skip(`An earlier item has the id ${id}.`)
    else if (taken && first?.kind !== imported) skip(`A todo that was made in loopx has the id ${id}.`)
    else {
      const result = yield* Effect.result(convert(item, id, tx.at, taken ? [] : notes))
      if (Result.isFailure(result)) skip(result.failure.problem)
      else if (!taken) found.push(result.success)
      else if (first?.records.todos?.some((then) => hasMoved(then, result.success.todo)))
        notes.push({ subject: id, reason: "It has changed since it was imported, and is left as loopx has it." })
    }
  }
  return found
})

const hasMoved = (then: Todo, now: Converted["todo"]): boolean => then.text !== now.text || then.status !== now.status

/** Drops links to todos that are not there, and tells the two meanings of `unblocks_todo_id` apart. */
const link = Effect.fnUntraced(function* (
  tx: Transaction,
  todo: Todo,
  all: ReadonlyArray<Todo>,
  notes: Array<Note>,
): Checks<Todo> {
  const note = (reason: string): void => void notes.push({ subject: todo.todo_id, reason })
  const find = Effect.fnUntraced(function* (id: string | undefined): Steps<Todo | undefined> {
    const other = yield* tx.todo(id)
    if (id !== undefined && !other) note(`Left out its link to ${Text.oneLine(id, 80)}, which is not in the file.`)
    return other
  })
  const target = yield* find(todo.unblocks_todo_id)
  const follows = todo.task_class !== "user_gate" && !isHandoff(todo) && target !== undefined && isFinished(target)
  const successors = yield* Effect.forEach(todo.successor_todo_ids ?? [], find)
  const waiting =
    isHandoff(todo) && isFinished(todo)
      ? all.filter(
          (other) =>
            (other.todo_id === target?.todo_id && !isFinished(other)) ||
            other.unblocks_todo_id === todo.todo_id ||
            other.resume_when === `todo_done:${todo.todo_id}`,
        )
      : []
  const linked: Todo = {
    ...todo,
    unblocks_todo_id: follows ? undefined : target?.todo_id,
    predecessor_todo_id: follows ? target.todo_id : undefined,
    superseded_by: (yield* find(todo.superseded_by))?.todo_id,
    successor_todo_ids: union(
      successors.flatMap((other) => other?.todo_id ?? []),
      waiting.map((other) => other.todo_id),
    ),
  }
  if (todo.resume_when === undefined || isFinished(todo)) return linked
  const status = todo.status === "blocked" ? "blocked" : "deferred"
  const condition = yield* resolve(
    tx,
    todo.resume_when.replace(/^(monitor_changed:[^@]*)@.*/, "$1"),
    todo.todo_id,
  ).pipe(
    Effect.catchTag("InvalidInput", ({ problem }) => {
      note(`Left out resume_when, so it waits until you reopen it. ${problem}`)
      return Effect.succeed({ resume_when: undefined })
    }),
  )
  return { ...linked, ...condition, status }
})

/** The latest answer for each wide scope and agent keeps holding. */
const keepStandingDecisions = Effect.fnUntraced(function* (tx: Transaction, todos: ReadonlyArray<Todo>): Steps<void> {
  let decisions = tx.goal.standing_decisions ?? []
  for (const gate of todos) {
    const { decision_scope: scope, decision_outcome: outcome, todo_id: gate_id } = gate
    const agent_id = gate.global_gate ? undefined : gate.blocks_agent
    if (!scope || !outcome || !isFinished(gate) || gate.unblocks_todo_id || !Scope.isStanding(scope)) continue
    if (!gate.global_gate && agent_id === undefined) continue
    decisions = Scope.withStanding(decisions, { scope, agent_id, approved: outcome === "approve", gate_id })
  }
  if (!present(decisions) || decisions === tx.goal.standing_decisions) return
  const goal = { ...tx.goal, standing_decisions: decisions }
  yield* tx.record({ kind: "goal_update", summary: "Standing decisions were imported.", goal })
})

/** Gives the todos that were added. */
export const bringIn = Effect.fnUntraced(function* (
  tx: Transaction,
  items: ReadonlyArray<Item>,
  notes: Array<Note>,
): Checks<ReadonlyArray<Todo>> {
  const found = yield* newItems(tx, items, notes)
  let position = found.reduce((highest, { todo }) => Math.max(highest, numberIn(todo.todo_id)), tx.count("position"))
  const added: Array<Todo> = []
  for (const { todo: fields, evidence: summary } of found) {
    const { todo_id, grade, claimed_by: agent_id } = fields
    const evidence = summary ? evidenceOf(tx, { kind: "bundle", summary, todo_id, agent_id, grade }) : undefined
    const todo: Todo = { ...fields, position: ++position, evidence_id: evidence?.evidence_id }
    yield* tx.record({
      kind: imported,
      summary: Text.oneLine(todo.text),
      todos: [todo],
      evidence: evidence && [evidence],
    })
    added.push(todo)
  }
  for (const todo of added) {
    const linked = yield* link(tx, todo, added, notes)
    if (JSON.stringify(linked) !== JSON.stringify(todo))
      yield* tx.record({ kind: "todo_update", summary: "Its links were imported.", todos: [linked] })
  }
  yield* keepStandingDecisions(tx, added)
  return added
})
