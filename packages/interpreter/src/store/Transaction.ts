/** A goal under its lock. Recording an event appends it to the journal and writes its records to the indexes. */
import { Effect } from "effect"
import type { Event, Records } from "../model/Event.ts"
import { type Citation, cite } from "../model/Fields.ts"
import type { Todo } from "../model/Todo.ts"
import type { Lease } from "../model/Turn.ts"
import * as Indexing from "./Indexing.ts"
import type { Query, Row, Sql } from "./Rows.ts"
import { type Head, View } from "./View.ts"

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

export const append = (sql: Sql, event: Event): Query<unknown> =>
  sql`INSERT INTO loopx_events (goal_id, seq, subject, body)
    VALUES (${event.goal_id}, ${event.seq}, ${event.subject ?? null}, ${JSON.stringify(event)})`

export class Transaction extends View {
  readonly caller: Caller
  private readonly kinds: Array<string> = []
  private readonly known = new Map<string, Todo>()

  constructor(sql: Sql, head: Head, now: number, caller: Caller) {
    super(sql, head, now)
    this.caller = caller
  }

  /** The kinds of the events recorded so far. */
  get recorded(): ReadonlyArray<string> {
    return this.kinds
  }

  protected override todosIn(rows: Query<ReadonlyArray<Row>>): Query<ReadonlyArray<Todo>> {
    return Effect.map(super.todosIn(rows), (todos) => {
      for (const todo of todos) this.known.set(todo.todo_id, todo)
      return todos
    })
  }

  override todo(todoId: string | undefined): Query<Todo | undefined> {
    return Effect.suspend(() =>
      todoId !== undefined && this.known.has(todoId) ? Effect.succeed(this.known.get(todoId)) : super.todo(todoId),
    )
  }

  /** Writes an event's records to the indexes alone, as replay does. */
  apply(records: Records): Query<void> {
    return Indexing.put({ sql: this.sql, head: this.head, view: this, known: this.known }, records)
  }

  record({ kind, summary, subject, rule, ...records }: Entry): Query<void> {
    const appended = Effect.flatMap(this.apply(records), () => {
      this.kinds.push(kind)
      return append(this.sql, {
        goal_id: this.id,
        seq: ++this.head.seq,
        at: this.at,
        kind,
        summary,
        subject: subject ?? records.todos?.[0]?.todo_id,
        agent_id: this.caller.agentId,
        turn_id: this.caller.turnId,
        rule: rule && cite(rule),
        records,
      })
    })
    return Effect.asVoid(appended)
  }

  putLease(lease: Lease): Query<void> {
    return Effect.map(
      this.sql`INSERT INTO loopx_leases (goal_id, turn_id, body) VALUES (${this.id}, ${lease.turn_id}, ${JSON.stringify(lease)})
        ON CONFLICT (goal_id, turn_id) DO UPDATE SET body = excluded.body`,
      () => void (this.head.leases = undefined),
    )
  }

  dropLease(turnId: string): Query<void> {
    return Effect.map(
      this.sql`DELETE FROM loopx_leases WHERE goal_id = ${this.id} AND turn_id = ${turnId}`,
      () => void (this.head.leases = this.head.leases?.filter(({ name }) => name !== turnId)),
    )
  }

  putMark(name: string, value: string): Query<void> {
    return Effect.asVoid(this.sql`INSERT INTO loopx_marks (goal_id, name, body) VALUES (${this.id}, ${name}, ${value})
      ON CONFLICT (goal_id, name) DO UPDATE SET body = excluded.body`)
  }
}
