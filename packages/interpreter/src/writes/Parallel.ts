/** The agents behind the setting `parallel`. */
import { Effect } from "effect"
import { isUnderWay } from "../model/Attempts.ts"
import type { Goal } from "../model/Goal.ts"
import type { Steps } from "../store/Rows.ts"
import type { Transaction } from "../store/Transaction.ts"
import { save, startingOver } from "./TodoRecords.ts"

/** `main`, `main-2` and so on. Nothing where the setting is left out. */
export const agentsOf = ({ parallel }: Goal): ReadonlyArray<string> | undefined =>
  parallel === undefined ? undefined : Array.from({ length: parallel }, (_, at) => (at ? `main-${at + 1}` : "main"))

/** Registers those that are missing, and frees the todos of those that no longer run. */
export const apply = Effect.fnUntraced(function* (tx: Transaction): Steps<void> {
  const wanted = agentsOf(tx.goal)
  if (wanted === undefined) return
  const known = yield* tx.agents
  const ids = wanted.filter((id) => !known.some(({ agent_id }) => agent_id === id))
  const agents = ids.map((agent_id) => ({ agent_id, registered_at: tx.at, extra: true }))
  if (agents.length > 0) yield* tx.record({ kind: "agent_register", summary: ids.join(", "), agents })

  const running = (yield* tx.leases).map(({ todo_id }) => todo_id)
  for (const { agent_id } of known.filter((agent) => agent.extra && !wanted.includes(agent.agent_id))) {
    for (const todo of yield* tx.lane("ready", { owner: agent_id })) {
      if (running.includes(todo.todo_id)) continue
      // Its edits stay behind in that agent's worktree.
      const freed = { ...(isUnderWay(todo) ? startingOver(todo) : todo), claimed_by: undefined, claimed_at: undefined }
      yield* save(tx, freed, { kind: "todo_unclaim", summary: `Agent ${agent_id} no longer runs.` })
    }
  }
})
