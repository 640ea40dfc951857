/** Writes records to the tables of current state, and keeps the goal's counts. */
import { Effect } from "effect"
import type { Records } from "../model/Event.ts"
import type { LedgerEntry } from "../model/LedgerEntry.ts"
import type { Todo } from "../model/Todo.ts"
import {
  Link,
  amountsOf,
  cacheTotals,
  dueAtOf,
  laneOf,
  linkTally,
  linksOf,
  queueOf,
  rankOf,
  talliesOf,
  totals,
} from "./Index.ts"
import type { Queries, Query, Sql } from "./Rows.ts"
import type { Head, View } from "./View.ts"

/** One goal's tables, inside a transaction. */
export interface Tables {
  readonly sql: Sql
  readonly head: Head
  readonly view: View
  /** The todos that the transaction has read or written, as they now are. */
  readonly known: Map<string, Todo>
}

const json = JSON.stringify

const add = ({ counts }: Head, name: string, amount: number): void => {
  const sum = (counts[name] ?? 0) + amount
  if (sum === 0) delete counts[name]
  else counts[name] = sum
}

const reach = (head: Head, name: string, value: number): void =>
  add(head, name, Math.max(0, value - (head.counts[name] ?? 0)))

const queueFor = ({ sql, view }: Tables, todo: Todo): Query<string> => {
  const link = Link.gateOn(todo.todo_id)
  if (laneOf(todo) !== "ready" || view.count(linkTally(link)) === 0) return Effect.succeed(queueOf(todo, false))
  return Effect.map(
    sql`SELECT 1 AS found FROM loopx_links WHERE goal_id = ${view.goal.goal_id} AND link = ${link} LIMIT 1`,
    (gates) => queueOf(todo, gates.length > 0),
  )
}

const requeue = Effect.fnUntraced(function* (tables: Tables, todoId: string): Queries<void> {
  const { sql, view } = tables
  const todo = yield* view.todo(todoId)
  if (todo === undefined || laneOf(todo) !== "ready") return
  yield* sql`UPDATE loopx_todos SET queue = ${yield* queueFor(tables, todo)}
    WHERE goal_id = ${view.goal.goal_id} AND todo_id = ${todoId}`
})

const standsAlike = (a: Todo, b: Todo): boolean =>
  laneOf(a) === laneOf(b) &&
  a.claimed_by === b.claimed_by &&
  queueOf(a, false) === queueOf(b, false) &&
  rankOf(a) === rankOf(b) &&
  dueAtOf(a) === dueAtOf(b)

const putTodo = Effect.fnUntraced(function* (tables: Tables, todo: Todo): Queries<void> {
  const { sql, head, view, known } = tables
  const [id, { todo_id }] = [head.goal.goal_id, todo]
  const before = known.get(todo_id) ?? (todo.position > view.count("position") ? undefined : yield* view.todo(todo_id))
  known.set(todo_id, todo)
  reach(head, "position", todo.position)
  // Setting an indexed column rewrites its indexes, even to the value that it has.
  yield* before && standsAlike(before, todo)
    ? sql`UPDATE loopx_todos SET body = ${json(todo)} WHERE goal_id = ${id} AND todo_id = ${todo_id}`
    : sql`INSERT INTO loopx_todos (goal_id, todo_id, lane, owner, queue, rank, due_at, body)
        VALUES (${id}, ${todo_id}, ${laneOf(todo)}, ${todo.claimed_by ?? ""}, ${yield* queueFor(tables, todo)},
          ${rankOf(todo)}, ${dueAtOf(todo) ?? null}, ${json(todo)})
        ON CONFLICT (goal_id, todo_id) DO UPDATE SET lane = excluded.lane, owner = excluded.owner,
          queue = excluded.queue, rank = excluded.rank, due_at = excluded.due_at, body = excluded.body`
  for (const name of talliesOf(todo)) add(head, name, 1)
  for (const name of before ? talliesOf(before) : []) add(head, name, -1)
  const had = before ? linksOf(before) : []
  const has = linksOf(todo)
  for (const link of had.filter((link) => !has.includes(link))) {
    yield* sql`DELETE FROM loopx_links WHERE goal_id = ${id} AND link = ${link} AND todo_id = ${todo_id}`
    add(head, linkTally(link), -1)
  }
  for (const link of has.filter((link) => !had.includes(link))) {
    yield* sql`INSERT INTO loopx_links (goal_id, link, todo_id) VALUES (${id}, ${link}, ${todo_id})`
    add(head, linkTally(link), 1)
  }
  for (const named of new Set([before?.unblocks_todo_id, todo.unblocks_todo_id])) {
    if (named && had.includes(Link.gateOn(named)) !== has.includes(Link.gateOn(named))) yield* requeue(tables, named)
  }
})

const putLedger = ({ sql, head, view }: Tables, entry: LedgerEntry): Query<unknown> => {
  const before = Object.fromEntries(totals.map((name) => [name, view.count(`total/${name}`)]))
  for (const name of cacheTotals) if (before[name] === 0) delete before[name]
  const amounts = amountsOf(entry)
  for (const name of totals) add(head, `total/${name}`, amounts[name])
  if (entry.voids_at !== undefined) add(head, "voids", 1)
  reach(head, "ledger", entry.number)
  // Running totals need entries in order of time, also after the clock has jumped back.
  reach(head, "ledger_at", Date.parse(entry.at))
  return sql`INSERT INTO loopx_ledger (goal_id, at_ms, number, evidence_id, voids_at, totals_before, body)
    VALUES (${head.goal.goal_id}, ${view.count("ledger_at")}, ${entry.number}, ${entry.evidence_id ?? null},
      ${entry.voids_at ?? null}, ${json(before)}, ${json(entry)})`
}

export const put = Effect.fnUntraced(function* (tables: Tables, records: Records): Queries<void> {
  const { sql, head } = tables
  const id = head.goal.goal_id
  if (records.goal) head.goal = records.goal
  for (const agent of records.agents ?? []) {
    head.agents = undefined
    yield* sql`INSERT INTO loopx_agents (goal_id, agent_id, body) VALUES (${id}, ${agent.agent_id}, ${json(agent)})
      ON CONFLICT (goal_id, agent_id) DO UPDATE SET body = excluded.body`
  }
  for (const todo of records.todos ?? []) yield* putTodo(tables, todo)
  for (const turn of records.turns ?? []) {
    reach(head, "turns", turn.number)
    yield* sql`INSERT INTO loopx_turns (goal_id, turn_id, number, todo_id, body)
      VALUES (${id}, ${turn.turn_id}, ${turn.number}, ${turn.todo_id ?? null}, ${json(turn)})
      ON CONFLICT (goal_id, turn_id) DO UPDATE SET body = excluded.body`
  }
  for (const evidence of records.evidence ?? []) {
    reach(head, "evidence", evidence.number)
    yield* sql`INSERT INTO loopx_evidence (goal_id, number, todo_id, anchor, body)
      VALUES (${id}, ${evidence.number}, ${evidence.todo_id ?? null}, ${evidence.anchor ?? null}, ${json(evidence)})`
  }
  for (const entry of records.ledger ?? []) yield* putLedger(tables, entry)
})
