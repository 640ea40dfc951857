/** The stored format, in SQL that SQLite and PostgreSQL both take. A released migration never changes. */
import { Effect, Option, Schema } from "effect"
import { Migrator, SqlClient, SqlError } from "effect/sql"
import { Todo } from "../model/Todo.ts"
import { type Lane, gateLinksOf, linkTally, queueOf } from "./Index.ts"
import { type Queries, type Row, type Query, storeFault } from "./Rows.ts"

const initial = [
  `CREATE TABLE loopx_events (goal_id TEXT NOT NULL, seq INTEGER NOT NULL, subject TEXT, body TEXT NOT NULL,
    PRIMARY KEY (goal_id, seq))`,
  `CREATE INDEX loopx_events_subject ON loopx_events (goal_id, subject, seq)`,
  `CREATE TABLE loopx_goals (goal_id TEXT PRIMARY KEY, seq INTEGER NOT NULL, counts TEXT NOT NULL, body TEXT NOT NULL)`,
  `CREATE TABLE loopx_agents (goal_id TEXT NOT NULL, agent_id TEXT NOT NULL, body TEXT NOT NULL,
    PRIMARY KEY (goal_id, agent_id))`,
  `CREATE TABLE loopx_todos (goal_id TEXT NOT NULL, todo_id TEXT NOT NULL, lane TEXT NOT NULL, owner TEXT NOT NULL,
    rank DOUBLE PRECISION NOT NULL, due_at TEXT, body TEXT NOT NULL, PRIMARY KEY (goal_id, todo_id))`,
  `CREATE INDEX loopx_todos_lane ON loopx_todos (goal_id, lane, rank)`,
  `CREATE INDEX loopx_todos_owner ON loopx_todos (goal_id, lane, owner, rank)`,
  `CREATE INDEX loopx_todos_due ON loopx_todos (goal_id, lane, due_at) WHERE due_at IS NOT NULL`,
  `CREATE TABLE loopx_links (goal_id TEXT NOT NULL, link TEXT NOT NULL, todo_id TEXT NOT NULL,
    PRIMARY KEY (goal_id, link, todo_id))`,
  `CREATE TABLE loopx_turns (goal_id TEXT NOT NULL, turn_id TEXT NOT NULL, number INTEGER NOT NULL, todo_id TEXT,
    body TEXT NOT NULL, PRIMARY KEY (goal_id, turn_id))`,
  `CREATE UNIQUE INDEX loopx_turns_number ON loopx_turns (goal_id, number)`,
  `CREATE INDEX loopx_turns_todo ON loopx_turns (goal_id, todo_id, number)`,
  `CREATE TABLE loopx_evidence (goal_id TEXT NOT NULL, number INTEGER NOT NULL, todo_id TEXT, anchor TEXT,
    body TEXT NOT NULL, PRIMARY KEY (goal_id, number))`,
  `CREATE INDEX loopx_evidence_todo ON loopx_evidence (goal_id, todo_id, number)`,
  `CREATE INDEX loopx_evidence_anchor ON loopx_evidence (goal_id, anchor) WHERE anchor IS NOT NULL`,
  `CREATE TABLE loopx_ledger (goal_id TEXT NOT NULL, at_ms DOUBLE PRECISION NOT NULL, number INTEGER NOT NULL,
    evidence_id TEXT, voids_at TEXT, totals_before TEXT NOT NULL, body TEXT NOT NULL,
    PRIMARY KEY (goal_id, at_ms, number))`,
  `CREATE INDEX loopx_ledger_evidence ON loopx_ledger (goal_id, evidence_id) WHERE evidence_id IS NOT NULL`,
  `CREATE INDEX loopx_ledger_voids ON loopx_ledger (goal_id, voids_at) WHERE voids_at IS NOT NULL`,
  `CREATE TABLE loopx_leases (goal_id TEXT NOT NULL, turn_id TEXT NOT NULL, body TEXT NOT NULL,
    PRIMARY KEY (goal_id, turn_id))`,
  `CREATE TABLE loopx_marks (goal_id TEXT NOT NULL, name TEXT NOT NULL, body TEXT NOT NULL,
    PRIMARY KEY (goal_id, name))`,
]

const initialOnPostgres = [
  // Text sorts by its bytes, as in SQLite, whatever the database's locale.
  ...initial.map((statement) => statement.replaceAll(" TEXT", ' TEXT COLLATE "C"')),
  `CREATE TABLE loopx_receipts (receipt UUID PRIMARY KEY, at TIMESTAMPTZ NOT NULL)`,
  `CREATE INDEX loopx_receipts_at ON loopx_receipts (at)`,
]

const queues = [
  `ALTER TABLE loopx_todos ADD COLUMN queue TEXT NOT NULL DEFAULT ''`,
  `DROP INDEX loopx_todos_owner`,
  `CREATE INDEX loopx_todos_queue ON loopx_todos (goal_id, lane, owner, queue, rank)`,
  `CREATE INDEX loopx_turns_rolled_back ON loopx_turns (goal_id) WHERE replace(body, '"rolled_back":true', '') <> body`,
]

// The lock waits for the writers of an older release, each of which reads the format before it writes.
const queuesOnPostgres = [
  `LOCK TABLE loopx_goals`,
  ...queues.map((statement) => statement.replace(" TEXT", ' TEXT COLLATE "C"')),
]

const decodeTodo = Schema.decodeUnknownOption(Schema.fromJsonString(Todo))
const decodeCounts = Schema.decodeUnknownOption(Schema.fromJsonString(Schema.Record(Schema.String, Schema.Finite)))

/** Links the open gates and sorts the ready todos into queues. A row that cannot be read is left for `doctor`. */
const fillQueues = Effect.fnUntraced(function* (sql: SqlClient.SqlClient): Queries<void> {
  const goals = yield* sql<{ goal_id: string; counts: string }>`SELECT goal_id, counts FROM loopx_goals`
  for (const { goal_id, counts: stored } of goals) {
    const counts = { ...Option.getOrUndefined(decodeCounts(stored)) }
    const lane = (name: Lane): Query<ReadonlyArray<Todo>> =>
      Effect.map(sql<Row>`SELECT body FROM loopx_todos WHERE goal_id = ${goal_id} AND lane = ${name}`, (rows) =>
        rows.flatMap(({ body }) => Option.toArray(decodeTodo(body))),
      )
    const gates = yield* lane("gate")
    for (const gate of gates) {
      for (const link of gateLinksOf(gate)) {
        yield* sql`INSERT INTO loopx_links (goal_id, link, todo_id) VALUES (${goal_id}, ${link}, ${gate.todo_id})`
        counts[linkTally(link)] = (counts[linkTally(link)] ?? 0) + 1
      }
    }
    if (gates.length > 0 && Option.isSome(decodeCounts(stored)))
      yield* sql`UPDATE loopx_goals SET counts = ${JSON.stringify(counts)} WHERE goal_id = ${goal_id}`
    const named = new Set(gates.map((gate) => gate.unblocks_todo_id))
    for (const todo of yield* lane("ready")) {
      const queue = queueOf(todo, named.has(todo.todo_id))
      if (queue)
        yield* sql`UPDATE loopx_todos SET queue = ${queue} WHERE goal_id = ${goal_id} AND todo_id = ${todo.todo_id}`
    }
  }
})

/** Any number of processes may do this at once. */
export const migrate = (sql: SqlClient.SqlClient, location: string): Query<unknown> => {
  const run = (statements: ReadonlyArray<string>) => Effect.forEach(statements, (statement) => sql.unsafe(statement))
  const loader = Migrator.fromRecord({
    "1_initial": run(sql.onDialectOrElse({ pg: () => initialOnPostgres, orElse: () => initial })),
    "2_queues": Effect.andThen(
      run(sql.onDialectOrElse({ pg: () => queuesOnPostgres, orElse: () => queues })),
      fillQueues(sql),
    ),
  })
  return Migrator.make({})({ table: "loopx_migrations", loader }).pipe(
    Effect.provideService(SqlClient.SqlClient, sql),
    Effect.catchTag("MigrationError", (error) =>
      Effect.fail(SqlError.isSqlError(error.cause) ? error.cause : storeFault(location, error)),
    ),
  )
}
