/** Who is asking, what they may do, and whether their turn is still live. */
import { Effect } from "effect"
import { Refused } from "@loopx/core"
import { findAgent, findTurn } from "../facts/Lookup.ts"
import { invalid } from "../model/Check.ts"
import { union } from "../model/Fields.ts"
import type { Turn } from "../model/Turn.ts"
import type { Checks } from "../store/Rows.ts"
import type { Request } from "../store/Store.ts"
import type { Caller, Transaction } from "../store/Transaction.ts"
import type { View } from "../store/View.ts"
import { type Given, amend, effectOf } from "./Transactions.ts"

export const turnIsOver = (turn: Turn): Refused =>
  new Refused({
    code: "turn_over",
    problem: `${turn.turn_id} was settled as ${turn.outcome}, so it can no longer write.`,
    hint: "Stop working on it. Its todo gets a new turn if it needs one.",
  })

const underReview = (turn: Turn): Refused =>
  new Refused({
    code: "under_review",
    problem: `${turn.turn_id} is being reviewed, so it takes nothing but the verdict.`,
    hint: "As its reviewer, run `loopx review approve` or `loopx review reject --finding TEXT`.",
  })

/** Refuses an agent that reaches into another's turn. */
export const ownTurn = Effect.fnUntraced(function* (view: View, caller: Caller, turnId: string): Checks<Turn> {
  const turn = yield* findTurn(view, turnId)
  if ((caller.agentId ?? turn.agent_id) === turn.agent_id) return turn
  return yield* new Refused({
    code: "not_your_turn",
    problem: `${turn.turn_id} belongs to agent ${turn.agent_id}.`,
    hint: "Begin a turn of your own with `loopx turn begin`.",
  })
})

export const requireOwner = (caller: Omit<Caller, "goalId">, action: string): Effect.Effect<void, Refused> =>
  caller.agentId === undefined && caller.turnId === undefined
    ? Effect.void
    : new Refused({
        code: "owner_only",
        problem: `Only the owner may ${action}.`,
        hint: "Ask the owner with `loopx gate open --text QUESTION`.",
      })

/**
 * A write on a caller's behalf. An agent has to be registered. A write that names a turn is fenced: it is refused once
 * that turn has settled. Whatever an agent writes while it has a live turn counts as that turn's writeback.
 */
export const transact = <A, R = never>(
  caller: Caller,
  body: (tx: Transaction, turn: Turn | undefined) => Given<A, R>,
): Request<A, R> =>
  amend(caller, function* (tx) {
    if (caller.agentId === undefined && caller.turnId === undefined) return yield* effectOf(body(tx, undefined))
    if (caller.agentId === undefined) {
      return yield* invalid(
        "agent_needed",
        "A write inside a turn has to name its agent.",
        "Set LOOPX_AGENT_ID, or give --agent-id.",
      )
    }
    yield* findAgent(tx, caller.agentId)
    const lease = (yield* tx.leases).find(({ agent_id }) => agent_id === caller.agentId)
    const turnId = caller.turnId ?? (lease && lease.expires_at > tx.at ? lease.turn_id : undefined)
    const turn = turnId === undefined ? undefined : yield* ownTurn(tx, caller, turnId)
    if (turn?.outcome) return yield* turnIsOver(turn)
    if (turn && lease?.review) return yield* underReview(turn)
    const result = yield* effectOf(body(tx, turn))
    if (turn && lease) yield* tx.putLease({ ...lease, writebacks: union(lease.writebacks, tx.recorded) })
    return result
  })
