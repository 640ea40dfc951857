/** OpenCode. Through the protocol it gives the tokens of its last request only, and its cost only at the end. */
import { globSync } from "node:fs"
import { join } from "node:path"
import { field } from "../../hook/payload.ts"
import { type Options, userFolder } from "../programs.ts"
import type { Agent, Records } from "./agent.ts"

const totals = `WITH RECURSIVE family(id) AS (SELECT ? UNION SELECT s.id FROM session s JOIN family ON s.parent_id = family.id)
  SELECT sum(tokens_input + tokens_cache_read + tokens_cache_write) AS input, sum(tokens_cache_read) AS cached,
    sum(tokens_output + tokens_reasoning) AS output, sum(cost) AS cost
  FROM session WHERE id IN family HAVING count(*) > 0`

const lastStatus = `SELECT data ->> '$.error.data.statusCode' AS status FROM message
  WHERE session_id = ? ORDER BY time_created DESC LIMIT 1`

const recordsOf = async (sessionId: string): Promise<Records> => {
  const { DatabaseSync } = await import("node:sqlite")
  const rowIn = (path: string, query: string): unknown => {
    try {
      const database = new DatabaseSync(path, { readOnly: true })
      try {
        return database.prepare(query).get(sessionId)
      } finally {
        database.close()
      }
    } catch {
      // The protocol's own account stands in.
      return undefined
    }
  }
  // Each release channel has a database of its own.
  const row = (query: string): unknown => {
    const cwd = join(userFolder("data"), "opencode")
    return globSync("opencode*.db", { cwd })
      .map((name) => rowIn(join(cwd, name), query))
      .find(Boolean)
  }
  return {
    usage: ({ read }) => {
      const used = row(totals)
      return {
        input: read(used, "input"),
        cached: read(used, "cached"),
        output: read(used, "output"),
        cost: read(used, "cost"),
      }
    },
    status: () => Number(field(row(lastStatus), "status")) || undefined,
  }
}

export const openCode = ({ command = "opencode", args = [], model: usual }: Options): Agent => ({
  name: "opencode",
  launch: ({ model = usual }) => ({ command, args: ["acp", "--print-logs", "--log-level", "ERROR", ...args], model }),
  records: recordsOf,
  endsOnRefusal: true,
  retrying: /message="stream error".* small=false .*error\.error="(?:AI_\w+: )?(.*)"/,
})
