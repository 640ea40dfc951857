/** A goal under its lock. Recording an event appends it to the journal and writes its records to the indexes. */
import { Effect } from "effect"
import type { SqlClient } from "effect/sql"
import type { Event, Records } from "../model/Event.ts"
import { type Citation, cite } from "../model/Fields.ts"
import type { LedgerEntry } from "../model/LedgerEntry.ts"
import type { Todo } from "../model/Todo.ts"
import type { Lease } from "../model/Turn.ts"
import {
  Link,
  queueOf,
  amountsOf,
  cacheTotals,
  dueAtOf,
  laneOf,
  linkTally,
  linksOf,
  rankOf,
  talliesOf,
  totals,
} from "./Index.ts"
import type { Query } from "./Rows.ts"
import * as View from "./View.ts"

/** Who is asking. Without `agentId` it is the owner. With `turnId` the turn has to be live. */
export interface Caller {
  readonly goalId: string
  readonly agentId?: string | undefined
  readonly turnId?: string | undefined
}

export interface Entry extends Records {
  readonly kind: string
  readonly summary: string
  /** Default: the first todo among the records. */
  readonly subject?: string | undefined
  readonly rule?: Citation | undefined
}

export interface Transaction extends View.View {
  readonly caller: Caller
  /** The kinds of the events recorded so far. */
  readonly recorded: ReadonlyArray<string>
  readonly record: (entry: Entry) => Query<void>
  /** Writes an event's records to the indexes alone, as replay does. */
  readonly apply: (records: Records) => Query<void>
  readonly putLease: (lease: Lease) => Query<void>
  readonly dropLease: (turnId: string) => Query<void>
  readonly putMark: (name: string, value: string) => Query<void>
}

const json = JSON.stringify

export const append = (sql: SqlClient.SqlClient, event: Event): Query<unknown> =>
  sql`INSERT INTO loopx_events (goal_id, seq, subject, body)
    VALUES (${event.goal_id}, ${event.seq}, ${event.subject ?? null}, ${json(event)})`

export const make = (sql: SqlClient.SqlClient, head: View.Head, now: number, caller: Caller): Transaction => {
  const id = head.goal.goal_id
  const { counts } = head
  const known = new Map<string, Todo>()
  const view = View.make(sql, head, now, (todo) => known.set(todo.todo_id, todo))
  const recorded: Array<string> = []

  const add = (name: string, amount: number): void => {
    const sum = view.count(name) + amount
    if (sum === 0) delete counts[name]
    else counts[name] = sum
  }
  const reach = (name: string, value: number): void => add(name, Math.max(0, value - view.count(name)))

  const queueFor = Effect.fnUntraced(function* (todo: Todo) {
    const link = Link.gateOn(todo.todo_id)
    if (laneOf(todo) !== "ready" || view.count(linkTally(link)) === 0) return queueOf(todo, false)
    const gates = yield* sql`SELECT 1 AS found FROM loopx_links WHERE goal_id = ${id} AND link = ${link} LIMIT 1`
    return queueOf(todo, gates.length > 0)
  })

  const requeue = Effect.fnUntraced(function* (todoId: string) {
    const todo = known.get(todoId) ?? (yield* view.todo(todoId))
    if (todo === undefined || laneOf(todo) !== "ready") return
    yield* sql`UPDATE loopx_todos SET queue = ${yield* queueFor(todo)} WHERE goal_id = ${id} AND todo_id = ${todoId}`
  })

  const putTodo = Effect.fnUntraced(function* (todo: Todo) {
    const { todo_id } = todo
    const before =
      known.get(todo_id) ?? (todo.position > view.count("position") ? undefined : yield* view.todo(todo_id))
    known.set(todo_id, todo)
    reach("position", todo.position)
    yield* sql`INSERT INTO loopx_todos (goal_id, todo_id, lane, owner, queue, rank, due_at, body)
      VALUES (${id}, ${todo_id}, ${laneOf(todo)}, ${todo.claimed_by ?? ""}, ${yield* queueFor(todo)}, ${rankOf(todo)},
        ${dueAtOf(todo) ?? null}, ${json(todo)})
      ON CONFLICT (goal_id, todo_id) DO UPDATE SET lane = excluded.lane, owner = excluded.owner, queue = excluded.queue,
        rank = excluded.rank, due_at = excluded.due_at, body = excluded.body`
    for (const name of before ? talliesOf(before) : []) add(name, -1)
    for (const name of talliesOf(todo)) add(name, 1)
    const had = before ? linksOf(before) : []
    const has = linksOf(todo)
    for (const link of had.filter((link) => !has.includes(link))) {
      yield* sql`DELETE FROM loopx_links WHERE goal_id = ${id} AND link = ${link} AND todo_id = ${todo_id}`
      add(linkTally(link), -1)
    }
    for (const link of has.filter((link) => !had.includes(link))) {
      yield* sql`INSERT INTO loopx_links (goal_id, link, todo_id) VALUES (${id}, ${link}, ${todo_id})`
      add(linkTally(link), 1)
    }
    for (const named of new Set([before?.unblocks_todo_id, todo.unblocks_todo_id])) {
      if (named && had.includes(Link.gateOn(named)) !== has.includes(Link.gateOn(named))) yield* requeue(named)
    }
  })

  const putLedger = (entry: LedgerEntry): Query<unknown> => {
    const before = Object.fromEntries(totals.map((name) => [name, view.count(`total/${name}`)]))
    for (const name of cacheTotals) if (before[name] === 0) delete before[name]
    const amounts = amountsOf(entry)
    for (const name of totals) add(`total/${name}`, amounts[name])
    if (entry.voids_at !== undefined) add("voids", 1)
    reach("ledger", entry.number)
    // Running totals need entries in order of time, also after the clock has jumped back.
    reach("ledger_at", Date.parse(entry.at))
    return sql`INSERT INTO loopx_ledger (goal_id, at_ms, number, evidence_id, voids_at, totals_before, body)
      VALUES (${id}, ${view.count("ledger_at")}, ${entry.number}, ${entry.evidence_id ?? null},
        ${entry.voids_at ?? null}, ${json(before)}, ${json(entry)})`
  }

  const apply = Effect.fnUntraced(function* (records: Records) {
    if (records.goal) head.goal = records.goal
    for (const agent of records.agents ?? []) {
      head.agents = undefined
      yield* sql`INSERT INTO loopx_agents (goal_id, agent_id, body) VALUES (${id}, ${agent.agent_id}, ${json(agent)})
        ON CONFLICT (goal_id, agent_id) DO UPDATE SET body = excluded.body`
    }
    for (const todo of records.todos ?? []) yield* putTodo(todo)
    for (const turn of records.turns ?? []) {
      reach("turns", turn.number)
      yield* sql`INSERT INTO loopx_turns (goal_id, turn_id, number, todo_id, body)
        VALUES (${id}, ${turn.turn_id}, ${turn.number}, ${turn.todo_id ?? null}, ${json(turn)})
        ON CONFLICT (goal_id, turn_id) DO UPDATE SET body = excluded.body`
    }
    for (const evidence of records.evidence ?? []) {
      reach("evidence", evidence.number)
      yield* sql`INSERT INTO loopx_evidence (goal_id, number, todo_id, anchor, body)
        VALUES (${id}, ${evidence.number}, ${evidence.todo_id ?? null}, ${evidence.anchor ?? null}, ${json(evidence)})`
    }
    for (const entry of records.ledger ?? []) yield* putLedger(entry)
  })

  const record = Effect.fnUntraced(function* ({ kind, summary, subject, rule, ...records }: Entry) {
    yield* apply(records)
    recorded.push(kind)
    const event: Event = {
      goal_id: id,
      seq: ++head.seq,
      at: view.at,
      kind,
      summary,
      subject: subject ?? records.todos?.[0]?.todo_id,
      agent_id: caller.agentId,
      turn_id: caller.turnId,
      rule: rule && cite(rule),
      records,
    }
    yield* append(sql, event)
  })

  const changingLeases = (write: Query<unknown>): Query<void> => Effect.map(write, () => (head.leases = undefined))

  const read = view.todo
  return Object.assign(view, {
    caller,
    recorded,
    record,
    apply,
    todo: (todoId: string | undefined) =>
      Effect.suspend(() =>
        todoId !== undefined && known.has(todoId) ? Effect.succeed(known.get(todoId)) : read(todoId),
      ),
    putLease: (lease: Lease) =>
      changingLeases(sql`INSERT INTO loopx_leases (goal_id, turn_id, body) VALUES (${id}, ${lease.turn_id}, ${json(lease)})
        ON CONFLICT (goal_id, turn_id) DO UPDATE SET body = excluded.body`),
    dropLease: (turnId: string) =>
      changingLeases(sql`DELETE FROM loopx_leases WHERE goal_id = ${id} AND turn_id = ${turnId}`),
    putMark: (name: string, value: string) =>
      Effect.asVoid(sql`INSERT INTO loopx_marks (goal_id, name, body) VALUES (${id}, ${name}, ${value})
        ON CONFLICT (goal_id, name) DO UPDATE SET body = excluded.body`),
  })
}
