/** A goal's own row: its settings, the number of its last event, and its counts. */
import { Effect } from "effect"
import { Goal } from "../model/Goal.ts"
import * as Format from "./Format.ts"
import { type Query, type Row, type Queries, type Sql, decoder } from "./Rows.ts"
import { type Head, decodeCounts } from "./View.ts"

const decodeGoal = decoder(Goal)

/** It checks the format each time, because a newer release may migrate the store under a process that runs for days. */
export const load = Effect.fnUntraced(function* (
  sql: Sql,
  location: string,
  goalId: string,
): Queries<Head | undefined> {
  // Nearly every transaction needs the agents and the leases, and one statement costs less than three.
  const rows = yield* sql<Row & { part: string; name: string; seq: number | null; counts: string; format: number }>`
    SELECT 'goal' AS part, goal_id AS name, seq, counts, body, format
      FROM (SELECT MAX(migration_id) AS format FROM loopx_migrations) AS stored LEFT JOIN loopx_goals ON goal_id = CAST(${goalId} AS TEXT)
    UNION ALL SELECT 'agent', agent_id, 0, '', body, 0 FROM loopx_agents WHERE goal_id = CAST(${goalId} AS TEXT)
    UNION ALL SELECT 'lease', turn_id, 0, '', body, 0 FROM loopx_leases WHERE goal_id = CAST(${goalId} AS TEXT)
    ORDER BY 2`
  const partOf = (name: string): typeof rows => rows.filter(({ part }) => part === name)
  const [row] = partOf("goal")
  yield* Format.admit(location, row?.format ?? 0)
  if (row === undefined || row.seq === null) return undefined
  const counts = { ...(yield* decodeCounts(row.counts)) }
  return { goal: yield* decodeGoal(row.body), seq: row.seq, counts, agents: partOf("agent"), leases: partOf("lease") }
})

export const save = (sql: Sql, { goal, seq, counts }: Head): Query<unknown> =>
  sql`INSERT INTO loopx_goals (goal_id, seq, counts, body)
    VALUES (${goal.goal_id}, ${seq}, ${JSON.stringify(counts)}, ${JSON.stringify(goal)})
    ON CONFLICT (goal_id) DO UPDATE SET seq = excluded.seq, counts = excluded.counts, body = excluded.body`

/** Zero for a goal that does not exist. */
export const seqOf = (sql: Sql, goalId: string): Query<number> =>
  Effect.map(sql<{ seq: number }>`SELECT seq FROM loopx_goals WHERE goal_id = ${goalId}`, ([row]) => row?.seq ?? 0)
