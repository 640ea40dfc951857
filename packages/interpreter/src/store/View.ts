/** One goal's current state, read from the indexes. */
import { Effect, Schema } from "effect"
import type { SqlClient } from "effect/sql"
import { Agent } from "../model/Agent.ts"
import { Event } from "../model/Event.ts"
import { Evidence } from "../model/Evidence.ts"
import { iso } from "../model/Fields.ts"
import type { Goal } from "../model/Goal.ts"
import { LedgerEntry } from "../model/LedgerEntry.ts"
import { Todo } from "../model/Todo.ts"
import { Lease, Turn } from "../model/Turn.ts"
import { type Lane, type Totals, amountsOf, linkTally, rankOf, totals } from "./Index.ts"
import { type Query, type Row, bodies, decoder, first } from "./Rows.ts"

/** The row that a goal's writers lock. A transaction keeps it current. */
export interface Head {
  goal: Goal
  seq: number
  counts: Record<string, number>
  /** The rows that were read with it, until a write outdates them. */
  agents?: ReadonlyArray<Row> | undefined
  leases?: ReadonlyArray<Row> | undefined
}

export interface Page {
  /** Default 100. */
  readonly limit?: number | undefined
}

export interface View {
  readonly goal: Goal
  /** The number of the last event. */
  readonly seq: number
  readonly now: number
  /** `now`, as records write it. */
  readonly at: string
  readonly count: (name: string) => number
  readonly agents: Query<ReadonlyArray<Agent>>
  /** Nothing for an id that is left out, as most links between records may be. */
  readonly todo: (todoId: string | undefined) => Query<Todo | undefined>
  /** In running order. `owner` is an agent, or "" for the unclaimed. */
  readonly lane: (
    lane: Lane,
    page?: Page & { readonly owner?: string | undefined; readonly after?: Todo | undefined; readonly offset?: number },
  ) => Query<ReadonlyArray<Todo>>
  /** The queues in which an owner has ready todos, with the rank of each one's first, best first. */
  readonly queues: (owner: string) => Query<ReadonlyArray<{ readonly queue: string; readonly rank: number }>>
  /** One queue's ready todos, in running order. */
  readonly queued: (
    owner: string,
    queue: string,
    page: Page & { readonly after?: Todo | undefined },
  ) => Query<ReadonlyArray<Todo>>
  /** Soonest first, due or not. */
  readonly timed: (
    lane: Lane,
    page?: Page & { readonly after?: string; readonly until?: string },
  ) => Query<ReadonlyArray<Todo>>
  readonly linked: (link: string, page?: Page) => Query<ReadonlyArray<Todo>>
  readonly turn: (turnId: string) => Query<Turn | undefined>
  /** Newest first. */
  readonly turns: (
    page?: Page & { readonly todoId?: string | undefined; readonly before?: number | undefined },
  ) => Query<ReadonlyArray<Turn>>
  /** The turns that were taken back. */
  readonly rolledBack: Query<ReadonlyArray<Turn>>
  readonly leases: Query<ReadonlyArray<Lease>>
  /** Newest first. */
  readonly evidence: (
    page?: Page & { readonly todoId?: string | undefined; readonly before?: number | undefined },
  ) => Query<ReadonlyArray<Evidence>>
  /** The anchors on record that start with a prefix. */
  readonly anchors: (prefix: string) => Query<ReadonlyArray<string>>
  /** What was spent after a moment, less voids, and when the first of it was. It costs the same at any length. */
  readonly spentSince: (epochMs: number) => Query<Totals & { readonly oldest: number | undefined }>
  /** Oldest first. */
  readonly ledger: (page: Page & { readonly since: number }) => Query<ReadonlyArray<LedgerEntry>>
  readonly ledgerOf: (evidenceId: string) => Query<ReadonlyArray<LedgerEntry>>
  /** Oldest first. */
  readonly events: (page: Page & { readonly after: number }) => Query<ReadonlyArray<Event>>
  /** Newest first. */
  readonly history: (subject: string, page?: Page) => Query<ReadonlyArray<Event>>
  /** A note that is no part of the goal's history, such as how far a sink has got. */
  readonly mark: (name: string) => Query<string | undefined>
}

const agentRows = bodies(Agent)
const todoRows = bodies(Todo)
const turnRows = bodies(Turn)
const leaseRows = bodies(Lease)
const evidenceRows = bodies(Evidence)
const ledgerRows = bodies(LedgerEntry)
const eventRows = bodies(Event)
export const decodeCounts = decoder(Schema.Record(Schema.String, Schema.Finite))

const none = Effect.succeed([])
const last = 2 ** 31 - 1

/** `seen` is told of every todo that is read. */
export const make = (sql: SqlClient.SqlClient, head: Head, now: number, seen?: (todo: Todo) => void): View => {
  const count = (name: string): number => head.counts[name] ?? 0
  const todos = (rows: Query<ReadonlyArray<Row>>): Query<ReadonlyArray<Todo>> =>
    seen ? Effect.tap(todoRows(rows), (all) => Effect.sync(() => all.forEach(seen))) : todoRows(rows)
  const ofTodo = (todoId: string | undefined) => (todoId === undefined ? sql`` : sql`AND todo_id = ${todoId}`)
  // SQLite plans an ordered query anew each time, if a bare parameter is its limit or the start of its index.
  const exactly = (text: string) => sql`CAST(${text} AS TEXT)`
  const id = exactly(head.goal.goal_id)
  const atMost = (limit: number) => sql`LIMIT CAST(${Math.min(limit, last)} AS INTEGER)`

  const spentSince = Effect.fnUntraced(function* (epochMs: number) {
    const [start] = yield* sql<{ at_ms: number; totals_before: string }>`SELECT at_ms, totals_before FROM loopx_ledger
      WHERE goal_id = ${id} AND at_ms > ${epochMs} ORDER BY at_ms, number LIMIT 1`
    const before = start ? yield* decodeCounts(start.totals_before) : undefined
    const voids = yield* count("voids") === 0
      ? none
      : ledgerRows(sql`SELECT body FROM loopx_ledger WHERE goal_id = ${id} AND voids_at > ${iso(epochMs)}`)
    const spent = { ...amountsOf({ slots: 0 }), oldest: start?.at_ms }
    if (before) for (const name of totals) spent[name] = count(`total/${name}`) - (before[name] ?? 0)
    for (const { slots } of voids) spent.slots = Math.max(0, spent.slots + slots)
    return spent
  })

  return {
    get goal() {
      return head.goal
    },
    get seq() {
      return head.seq
    },
    now,
    at: iso(now),
    count,
    agents: agentRows(
      Effect.suspend(() =>
        head.agents
          ? Effect.succeed(head.agents)
          : sql<Row>`SELECT body FROM loopx_agents WHERE goal_id = ${id} ORDER BY agent_id`,
      ),
    ),
    todo: (todoId) =>
      todoId === undefined
        ? Effect.undefined
        : first(todos(sql`SELECT body FROM loopx_todos WHERE goal_id = ${id} AND todo_id = ${todoId}`)),
    lane: (lane, { limit = 100, owner, after, offset = 0 } = {}) =>
      count(lane) === 0
        ? none
        : todos(sql`SELECT body FROM loopx_todos WHERE goal_id = ${id} AND lane = ${exactly(lane)}
            ${owner === undefined ? sql`` : sql`AND owner = ${exactly(owner)}`} AND rank > ${after ? rankOf(after) : -1}
            ORDER BY rank ${atMost(limit)} OFFSET ${offset}`),
    // It hops along the index from each queue to the next, however long they are.
    queues: (owner) => {
      const ready = sql`FROM loopx_todos WHERE goal_id = ${id} AND lane = 'ready' AND owner = ${exactly(owner)}`
      return count("ready") === 0
        ? none
        : sql<{ queue: string; rank: number }>`WITH RECURSIVE queues (name) AS (
            SELECT MIN(queue) ${ready}
            UNION ALL SELECT (SELECT MIN(queue) ${ready} AND queue > name) FROM queues WHERE name IS NOT NULL)
          SELECT name AS queue, (SELECT MIN(rank) ${ready} AND queue = name) AS rank FROM queues
          WHERE name IS NOT NULL ORDER BY 2`
    },
    queued: (owner, queue, { limit = 100, after }) =>
      todos(sql`SELECT body FROM loopx_todos WHERE goal_id = ${id} AND lane = 'ready' AND owner = ${exactly(owner)}
        AND queue = ${exactly(queue)} AND rank > ${after ? rankOf(after) : -1} ORDER BY rank ${atMost(limit)}`),
    timed: (lane, { limit = 100, after = "", until = "9999" } = {}) =>
      count(lane) === 0
        ? none
        : todos(sql`SELECT body FROM loopx_todos WHERE goal_id = ${id} AND lane = ${exactly(lane)} AND due_at > ${after}
            AND due_at <= ${until} ORDER BY due_at ${atMost(limit)}`),
    linked: (link, { limit = last } = {}) =>
      count(linkTally(link)) === 0
        ? none
        : todos(sql`SELECT body FROM loopx_links AS l CROSS JOIN loopx_todos AS t WHERE l.goal_id = ${id}
        AND link = ${exactly(link)} AND t.goal_id = l.goal_id AND t.todo_id = l.todo_id ORDER BY l.todo_id
        ${atMost(limit)}`),
    turn: (turnId) => first(turnRows(sql`SELECT body FROM loopx_turns WHERE goal_id = ${id} AND turn_id = ${turnId}`)),
    turns: ({ limit = 100, todoId, before = last } = {}) =>
      turnRows(sql`SELECT body FROM loopx_turns WHERE goal_id = ${id} ${ofTodo(todoId)} AND number < ${before}
        ORDER BY number DESC ${atMost(limit)}`),
    // The condition is that of an index, to the letter.
    get rolledBack() {
      return turnRows(sql`SELECT body FROM loopx_turns WHERE goal_id = ${id} AND body LIKE '%"rolled_back":true%'`)
    },
    leases: leaseRows(
      Effect.suspend(() =>
        head.leases
          ? Effect.succeed(head.leases)
          : sql<Row>`SELECT body FROM loopx_leases WHERE goal_id = ${id} ORDER BY turn_id`,
      ),
    ),
    evidence: ({ limit = 100, todoId, before = last } = {}) =>
      evidenceRows(sql`SELECT body FROM loopx_evidence WHERE goal_id = ${id} ${ofTodo(todoId)} AND number < ${before}
        ORDER BY number DESC ${atMost(limit)}`),
    anchors: (prefix) =>
      Effect.map(
        sql<{ anchor: string }>`SELECT anchor FROM loopx_evidence WHERE goal_id = ${id} AND anchor IS NOT NULL
          AND substr(anchor, 1, length(${prefix})) = ${prefix} ORDER BY anchor`,
        (rows) => rows.map((row) => row.anchor),
      ),
    spentSince,
    ledger: ({ since, limit = 100 }) =>
      ledgerRows(sql`SELECT body FROM loopx_ledger WHERE goal_id = ${id} AND at_ms > ${since}
        ORDER BY at_ms, number ${atMost(limit)}`),
    ledgerOf: (evidenceId) =>
      ledgerRows(sql`SELECT body FROM loopx_ledger WHERE goal_id = ${id} AND evidence_id = ${evidenceId}
        ORDER BY number`),
    events: ({ after, limit = 100 }) =>
      eventRows(sql`SELECT body FROM loopx_events WHERE goal_id = ${id} AND seq > ${after}
        ORDER BY seq ${atMost(limit)}`),
    history: (subject, { limit = 100 } = {}) =>
      eventRows(sql`SELECT body FROM loopx_events WHERE goal_id = ${id} AND subject = ${subject}
        ORDER BY seq DESC ${atMost(limit)}`),
    mark: (name) =>
      Effect.map(sql<Row>`SELECT body FROM loopx_marks WHERE goal_id = ${id} AND name = ${name}`, ([row]) => row?.body),
  }
}
