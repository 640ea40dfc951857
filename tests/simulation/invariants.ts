/** The promises, checked from the journal and the tables alone, with none of the product's own arithmetic. */
import { isDeepStrictEqual } from "node:util"
import { Effect } from "effect"
import { SqlClient } from "effect/sql"
import type { World } from "./world.ts"

const isOpen = (todo) => todo.status !== "done" && todo.status !== "superseded"
const sum = (amounts: ReadonlyArray<number>) => amounts.reduce((total, amount) => total + amount, 0)

/** The scope that the owner put on a piece of work is in its text, which a todo's heirs keep. */
const scopeOf = (todo) => /production:\S+/.exec(todo.text)?.[0]

const keys = { agents: "agent_id", todos: "todo_id", turns: "turn_id", evidence: "number", ledger: "number" }

const everything = `SELECT 'events' AS kind, seq AS id, body FROM loopx_events WHERE seq > ?
  UNION ALL SELECT 'goal', 0, body FROM loopx_goals
  UNION ALL SELECT 'leases', 0, group_concat(turn_id, char(10) ORDER BY turn_id) FROM loopx_leases
  ${Object.entries(keys)
    .map(
      ([kind, key]) => `UNION ALL SELECT '${kind}', 0, group_concat(body, char(10) ORDER BY ${key}) FROM loopx_${kind}`,
    )
    .join("\n")}`

export const makeAuditor = Effect.fnUntraced(function* (world: World) {
  const sql = yield* SqlClient.SqlClient
  const replayed = Object.fromEntries(Object.keys(keys).map((kind) => [kind, new Map()]))
  const texts: Record<string, string> = {}
  const all = (kind: string) => [...replayed[kind].values()]
  const approved = new Set<string>()
  const state = { goal: undefined, seq: 0, all }
  const live = () => all("turns").filter((turn) => !turn.outcome)

  const inWindow = (at: string) =>
    all("ledger").filter((entry) => Date.parse(entry.at) > Date.parse(at) - state.goal.limits.window_hours * 3_600_000)

  function* aboutBeginning(turn, at: string) {
    const { limits, paused } = state.goal
    if (paused) yield `pause: ${turn.turn_id} began while the goal was paused`
    for (const other of live().filter(({ turn_id }) => turn_id !== turn.turn_id)) {
      if (other.agent_id === turn.agent_id || (turn.todo_id && other.todo_id === turn.todo_id))
        yield `one turn: ${turn.turn_id} and ${other.turn_id} are live for one todo or agent`
    }
    if (turn.kind === "merge") return
    const slots = sum(inWindow(at).map((entry) => entry.slots)) + live().filter(({ kind }) => kind !== "merge").length
    if (slots > limits.allowed_slots) yield `budget: ${turn.turn_id} takes slot ${slots} of ${limits.allowed_slots}`
    const cost = sum(inWindow(at).map((entry) => entry.usage?.cost_usd ?? 0))
    if (cost >= limits.max_cost_usd) yield `budget: ${turn.turn_id} began with ${cost} dollars spent`
    const scope = turn.todo_id && scopeOf(replayed.todos.get(turn.todo_id))
    if (scope && !approved.has(scope)) yield `gate: ${turn.turn_id} began without ${scope}`
    for (const gate of all("todos").filter((todo) => todo.task_class === "user_gate" && isOpen(todo))) {
      if (gate.topic !== "red_check" && (gate.global_gate || (turn.todo_id && gate.unblocks_todo_id === turn.todo_id)))
        yield `gate: ${turn.turn_id} began while ${gate.todo_id} was unanswered`
    }
  }

  function* aboutEntry(entry) {
    const others = all("ledger").filter(({ number }) => number !== entry.number)
    if (entry.turn_id && others.some(({ turn_id }) => turn_id === entry.turn_id))
      yield `spend: ${entry.turn_id} is in the ledger twice`
    if (entry.slots === 0) return
    if (others.some(({ evidence_id }) => evidence_id && evidence_id === entry.evidence_id))
      yield `spend: ${entry.evidence_id} was paid for twice`
    const evidence = all("evidence").find(({ evidence_id }) => evidence_id === entry.evidence_id)
    const turn = replayed.turns.get(entry.turn_id)
    const hasOwnCheck = replayed.todos.get(turn?.todo_id)?.validation_command !== undefined
    const checked = !hasOwnCheck || (turn.checks?.length > 0 && turn.checks.every((check) => check.exit_code === 0))
    if (evidence?.kind !== "validated_snapshot" || !checked)
      yield `spend: entry ${entry.number} has no validated writeback`
    // A clock that goes back brings old spends into the window again, which no turn could have foreseen.
    if (!world.clockWentBack && sum(inWindow(entry.at).map(({ slots }) => slots)) > state.goal.limits.allowed_slots)
      yield `budget: entry ${entry.number} overspends the window`
  }

  function* aboutWrite(rows) {
    const settledBefore = new Set(all("turns").flatMap((turn) => (turn.outcome ? turn.turn_id : [])))
    for (const { body } of rows.filter((row) => row.kind === "events").toSorted((a, b) => a.id - b.id)) {
      const { seq, at, kind, summary, subject = "", agent_id, turn_id, records } = JSON.parse(body)
      world.log(`${seq} ${agent_id ?? "owner"} ${turn_id ?? ""} ${kind} ${subject}: ${summary}`)
      if (seq !== ++state.seq) yield `replay: event ${state.seq} is missing`
      if (settledBefore.has(turn_id) || records.turns?.some((turn) => settledBefore.has(turn.turn_id)))
        yield `fence: event ${seq} (${kind}) was written by or to a turn that had been settled`
      state.goal = records.goal ?? state.goal
      for (const [table, key] of Object.entries(keys)) {
        for (const record of records[table] ?? []) replayed[table].set(record[key], record)
        if (records[table]) texts[table] = undefined
      }
      if (kind === "gate_approve" && agent_id === undefined) approved.add(records.todos[0].decision_scope)
      if (kind === "turn_begin") yield* aboutBeginning(records.turns[0], at)
      for (const entry of records.ledger ?? []) yield* aboutEntry(entry)
    }
    const stored = Object.fromEntries(rows.map((row) => [row.kind, row.body ?? ""]))
    for (const [table, key] of Object.entries(keys)) {
      texts[table] ??= all(table)
        .toSorted((a, b) => (a[key] < b[key] ? -1 : 1))
        .map((record) => JSON.stringify(record))
        .join("\n")
      if (texts[table] !== stored[table]) yield `replay: the stored ${table} are not those of the journal`
    }
    if (!isDeepStrictEqual(state.goal, JSON.parse(stored.goal)))
      yield "replay: the stored goal is not that of the journal"
    if (
      live()
        .map((turn) => turn.turn_id)
        .toSorted()
        .join("\n") !== stored.leases
    )
      yield "replay: the leases are not those of the live turns"
  }

  world.audit = Effect.suspend(() => sql.unsafe(everything, [state.seq])).pipe(
    Effect.map((rows) => [...aboutWrite(rows)][0]),
    Effect.orDie,
  )
  return state
})
