/** One goal's current state, read from the indexes. */
import { Effect, Schema } from "effect"
import { Agent } from "../model/Agent.ts"
import { Event } from "../model/Event.ts"
import { Evidence } from "../model/Evidence.ts"
import { iso } from "../model/Fields.ts"
import type { Goal } from "../model/Goal.ts"
import { LedgerEntry } from "../model/LedgerEntry.ts"
import { Todo } from "../model/Todo.ts"
import { Lease, Turn } from "../model/Turn.ts"
import { type Lane, type Totals, amountsOf, linkTally, rankOf, totals } from "./Index.ts"
import { type Query, type Row, type Sql, bodies, decoder, first } from "./Rows.ts"

/** The row that a goal's writers lock. A transaction keeps it current. */
export interface Head {
  goal: Goal
  seq: number
  counts: Record<string, number>
  /** The rows that were read with it, until a write outdates them. */
  agents?: ReadonlyArray<Row> | undefined
  leases?: ReadonlyArray<Row & { readonly name: string }> | undefined
}

export interface Page {
  /** Default 100. */
  readonly limit?: number | undefined
}

type Todos = Query<ReadonlyArray<Todo>>
type After = Page & { readonly after?: Todo | undefined }
type Latest = Page & { readonly todoId?: string | undefined; readonly before?: number | undefined }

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
const atMost = (limit = 100): number => Math.min(limit, last)
const rankAfter = (todo: Todo | undefined): number => (todo ? rankOf(todo) : -1)

const spentSince = Effect.fnUntraced(function* (view: View, sql: Sql, epochMs: number) {
  const id = view.goal.goal_id
  const [start] = yield* sql<{ at_ms: number; totals_before: string }>`SELECT at_ms, totals_before FROM loopx_ledger
    WHERE goal_id = CAST(${id} AS TEXT) AND at_ms > ${epochMs} ORDER BY at_ms, number LIMIT 1`
  const before = start ? yield* decodeCounts(start.totals_before) : undefined
  const voids = yield* view.count("voids") === 0
    ? none
    : ledgerRows(sql`SELECT body FROM loopx_ledger WHERE goal_id = ${id} AND voids_at > ${iso(epochMs)}`)
  const spent = { ...amountsOf({ slots: 0 }), oldest: start?.at_ms }
  if (before) for (const name of totals) spent[name] = view.count(`total/${name}`) - (before[name] ?? 0)
  for (const { slots } of voids) spent.slots = Math.max(0, spent.slots + slots)
  return spent
})

/** The casts are for SQLite, which plans an ordered query anew each time if a bare parameter starts its index or is its limit. */
export class View {
  protected readonly sql: Sql
  protected readonly head: Head
  protected readonly id: string
  readonly now: number
  /** `now`, as records write it. */
  readonly at: string

  constructor(sql: Sql, head: Head, now: number) {
    this.sql = sql
    this.head = head
    this.id = head.goal.goal_id
    this.now = now
    this.at = iso(now)
  }

  get goal(): Goal {
    return this.head.goal
  }

  /** The number of the last event. */
  get seq(): number {
    return this.head.seq
  }

  readonly count = (name: string): number => this.head.counts[name] ?? 0

  get agents(): Query<ReadonlyArray<Agent>> {
    return agentRows(
      Effect.suspend(() =>
        this.head.agents
          ? Effect.succeed(this.head.agents)
          : this.sql`SELECT body FROM loopx_agents WHERE goal_id = CAST(${this.id} AS TEXT) ORDER BY agent_id`,
      ),
    )
  }

  get leases(): Query<ReadonlyArray<Lease>> {
    return leaseRows(
      Effect.suspend(() =>
        this.head.leases
          ? Effect.succeed(this.head.leases)
          : this.sql`SELECT body FROM loopx_leases WHERE goal_id = CAST(${this.id} AS TEXT) ORDER BY turn_id`,
      ),
    )
  }

  protected todosIn(rows: Query<ReadonlyArray<Row>>): Todos {
    return todoRows(rows)
  }

  /** Nothing for an id that is left out, as most links between records may be. */
  todo(todoId: string | undefined): Query<Todo | undefined> {
    if (todoId === undefined) return Effect.undefined
    return first(
      this.todosIn(this.sql`SELECT body FROM loopx_todos WHERE goal_id = ${this.id} AND todo_id = ${todoId}`),
    )
  }

  /** In running order. `owner` is an agent, or "" for the unclaimed. */
  lane(
    lane: Lane,
    { limit, owner, after, offset = 0 }: After & { readonly owner?: string | undefined; readonly offset?: number } = {},
  ): Todos {
    if (this.count(lane) === 0) return none
    return this.todosIn(
      owner === undefined
        ? this.sql`SELECT body FROM loopx_todos WHERE goal_id = CAST(${this.id} AS TEXT) AND lane = CAST(${lane} AS TEXT)
            AND rank > ${rankAfter(after)} ORDER BY rank LIMIT CAST(${atMost(limit)} AS INTEGER) OFFSET ${offset}`
        : this.sql`SELECT body FROM loopx_todos WHERE goal_id = CAST(${this.id} AS TEXT) AND lane = CAST(${lane} AS TEXT)
            AND owner = CAST(${owner} AS TEXT)
            AND rank > ${rankAfter(after)} ORDER BY rank LIMIT CAST(${atMost(limit)} AS INTEGER) OFFSET ${offset}`,
    )
  }

  /** The queues in which an owner has ready todos, with the rank of each one's first, best first. */
  queues(owner: string): Query<ReadonlyArray<{ readonly queue: string; readonly rank: number }>> {
    if (this.count("ready") === 0) return none
    // It hops along the index from each queue to the next, however long they are.
    return this.sql`WITH RECURSIVE ready AS NOT MATERIALIZED (SELECT queue, rank FROM loopx_todos
        WHERE goal_id = CAST(${this.id} AS TEXT) AND lane = 'ready' AND owner = CAST(${owner} AS TEXT)),
      queues (name) AS (SELECT MIN(queue) FROM ready
        UNION ALL SELECT (SELECT MIN(queue) FROM ready WHERE queue > name) FROM queues WHERE name IS NOT NULL)
      SELECT name AS queue, (SELECT MIN(rank) FROM ready WHERE queue = name) AS rank FROM queues
      WHERE name IS NOT NULL ORDER BY 2`
  }

  /** One queue's ready todos, in running order. */
  queued(owner: string, queue: string, { limit, after }: After): Todos {
    return this.todosIn(this.sql`SELECT body FROM loopx_todos WHERE goal_id = CAST(${this.id} AS TEXT) AND lane = 'ready'
      AND owner = CAST(${owner} AS TEXT) AND queue = CAST(${queue} AS TEXT) AND rank > ${rankAfter(after)}
      ORDER BY rank LIMIT CAST(${atMost(limit)} AS INTEGER)`)
  }

  /** Soonest first, due or not. */
  timed(
    lane: Lane,
    { limit, after = "", until = "9999" }: Page & { readonly after?: string; readonly until?: string } = {},
  ): Todos {
    if (this.count(lane) === 0) return none
    return this.todosIn(this.sql`SELECT body FROM loopx_todos WHERE goal_id = CAST(${this.id} AS TEXT)
      AND lane = CAST(${lane} AS TEXT) AND due_at > ${after} AND due_at <= ${until}
      ORDER BY due_at LIMIT CAST(${atMost(limit)} AS INTEGER)`)
  }

  linked(link: string, { limit = last }: Page = {}): Todos {
    if (this.count(linkTally(link)) === 0) return none
    return this.todosIn(this.sql`SELECT body FROM loopx_links AS l CROSS JOIN loopx_todos AS t
      WHERE l.goal_id = CAST(${this.id} AS TEXT) AND link = CAST(${link} AS TEXT)
      AND t.goal_id = l.goal_id AND t.todo_id = l.todo_id ORDER BY l.todo_id LIMIT CAST(${atMost(limit)} AS INTEGER)`)
  }

  turn(turnId: string): Query<Turn | undefined> {
    return first(turnRows(this.sql`SELECT body FROM loopx_turns WHERE goal_id = ${this.id} AND turn_id = ${turnId}`))
  }

  /** Newest first. */
  turns({ limit, todoId, before = last }: Latest = {}): Query<ReadonlyArray<Turn>> {
    return turnRows(
      todoId === undefined
        ? this.sql`SELECT body FROM loopx_turns WHERE goal_id = CAST(${this.id} AS TEXT)
            AND number < ${before} ORDER BY number DESC LIMIT CAST(${atMost(limit)} AS INTEGER)`
        : this.sql`SELECT body FROM loopx_turns WHERE goal_id = CAST(${this.id} AS TEXT) AND todo_id = CAST(${todoId} AS TEXT)
            AND number < ${before} ORDER BY number DESC LIMIT CAST(${atMost(limit)} AS INTEGER)`,
    )
  }

  /** The turns that were taken back. */
  get rolledBack(): Query<ReadonlyArray<Turn>> {
    // The condition is that of an index, to the letter.
    return turnRows(this.sql`SELECT body FROM loopx_turns WHERE goal_id = CAST(${this.id} AS TEXT)
      AND replace(body, '"rolled_back":true', '') <> body`)
  }

  /** Newest first. */
  evidence({ limit, todoId, before = last }: Latest = {}): Query<ReadonlyArray<Evidence>> {
    return evidenceRows(
      todoId === undefined
        ? this.sql`SELECT body FROM loopx_evidence WHERE goal_id = CAST(${this.id} AS TEXT)
            AND number < ${before} ORDER BY number DESC LIMIT CAST(${atMost(limit)} AS INTEGER)`
        : this.sql`SELECT body FROM loopx_evidence WHERE goal_id = CAST(${this.id} AS TEXT) AND todo_id = CAST(${todoId} AS TEXT)
            AND number < ${before} ORDER BY number DESC LIMIT CAST(${atMost(limit)} AS INTEGER)`,
    )
  }

  /** The anchors on record that start with a prefix. */
  anchors(prefix: string): Query<ReadonlyArray<string>> {
    return Effect.map(
      this.sql<{ anchor: string }>`SELECT anchor FROM loopx_evidence WHERE goal_id = CAST(${this.id} AS TEXT)
        AND anchor IS NOT NULL AND substr(anchor, 1, length(${prefix})) = ${prefix} ORDER BY anchor`,
      (rows) => rows.map((row) => row.anchor),
    )
  }

  /** What was spent after a moment, less voids, and when the first of it was. It costs the same at any length. */
  spentSince(epochMs: number): Query<Totals & { readonly oldest: number | undefined }> {
    return spentSince(this, this.sql, epochMs)
  }

  /** Oldest first. */
  ledger({ since, limit }: Page & { readonly since: number }): Query<ReadonlyArray<LedgerEntry>> {
    return ledgerRows(this.sql`SELECT body FROM loopx_ledger WHERE goal_id = CAST(${this.id} AS TEXT) AND at_ms > ${since}
      ORDER BY at_ms, number LIMIT CAST(${atMost(limit)} AS INTEGER)`)
  }

  ledgerOf(evidenceId: string): Query<ReadonlyArray<LedgerEntry>> {
    return ledgerRows(this.sql`SELECT body FROM loopx_ledger WHERE goal_id = CAST(${this.id} AS TEXT)
      AND evidence_id = ${evidenceId} ORDER BY number`)
  }

  /** Oldest first. */
  events({ after, limit }: Page & { readonly after: number }): Query<ReadonlyArray<Event>> {
    return eventRows(this.sql`SELECT body FROM loopx_events WHERE goal_id = CAST(${this.id} AS TEXT) AND seq > ${after}
      ORDER BY seq LIMIT CAST(${atMost(limit)} AS INTEGER)`)
  }

  /** Newest first. */
  history(subject: string, { limit }: Page = {}): Query<ReadonlyArray<Event>> {
    return eventRows(this.sql`SELECT body FROM loopx_events WHERE goal_id = CAST(${this.id} AS TEXT) AND subject = ${subject}
      ORDER BY seq DESC LIMIT CAST(${atMost(limit)} AS INTEGER)`)
  }

  /** A note that is no part of the goal's history, such as how far a sink has got. */
  mark(name: string): Query<string | undefined> {
    return Effect.map(
      this.sql`SELECT body FROM loopx_marks WHERE goal_id = ${this.id} AND name = ${name}`,
      ([row]) => row?.body,
    )
  }
}
