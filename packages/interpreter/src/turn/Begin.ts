/** Stage 1, begin: one transaction that decides, takes the lease and so reserves a slot. */
import { Effect } from "effect"
import { type LoopxError, Text } from "@loopx/core"
import { type Ask, type Decision, decide } from "../facts/Decision.ts"
import { weigh } from "../facts/Holds.ts"
import * as Leases from "../facts/Leases.ts"
import { isUnderWay, modelFor } from "../model/Attempts.ts"
import { type Citation, cite, iso, noUsage, numbered } from "../model/Fields.ts"
import { type Todo, workOf } from "../model/Todo.ts"
import type { Holder, Turn } from "../model/Turn.ts"
import type { Checks, Steps } from "../store/Rows.ts"
import type { Transaction } from "../store/Transaction.ts"
import type { Place } from "../workspace/Workspace.ts"
import { repair } from "../writes/Repairs.ts"
import { resume } from "../writes/Resumption.ts"
import { abandon } from "../writes/Turns.ts"
import { type Briefing, briefingOf } from "./prompts/Briefing.ts"

/** Settles the turns whose process died, mends what it can, and decides. */
export const decideAfresh = Effect.fnUntraced(function* (
  tx: Transaction,
  ask: Ask,
): Checks<{ readonly decision: Decision; readonly abandoned: ReadonlyArray<Turn> }> {
  let decision = yield* decide(tx, tx.caller.agentId, ask)
  const abandoned = yield* Effect.forEach(decision.lapsed, (lease) => abandon(tx, lease))
  if (decision.lapsed.length > 0) decision = yield* decide(tx, tx.caller.agentId, ask)
  while (yield* repair(tx, decision)) decision = yield* decide(tx, tx.caller.agentId, ask)
  return { decision, abandoned }
})

export interface Terms {
  readonly mode: Place["mode"]
  readonly workspace: string | undefined
  /** The names of the hosts that the turn could have had. Left out by a harness that names none. */
  readonly hosts: ReadonlyArray<string> | undefined
  /** The process that will renew the lease. Without one, the lease lasts as long as a turn may. */
  readonly holder: Holder | undefined
}

/** A turn beside an open gate keeps the proof that the gate does not hold it. */
const independenceOf = ({
  action,
  questions,
  scene,
  todo,
}: Decision): Effect.Effect<ReadonlyArray<Citation>, LoopxError> =>
  Effect.forEach(action === "scoped_user_gate_fallback" ? questions.slice(0, 5) : [], (gate) =>
    Effect.map(weigh(scene, gate, todo), ({ interpretation: rule }) => ({
      ...cite(rule),
      observation: `${gate.todo_id}: ${rule.observation}`,
    })),
  )

/** A claim that an earlier attempt took is still the turns' to give back. */
const takesClaim = Effect.fnUntraced(function* (tx: Transaction, todo: Todo): Steps<boolean> {
  if (todo.claimed_by === undefined) return true
  const [last] = isUnderWay(todo) ? yield* tx.turns({ todoId: todo.todo_id, limit: 1 }) : []
  return last?.took_claim === true && last.started_at === todo.claimed_at
})

export const begin = Effect.fnUntraced(function* (
  tx: Transaction,
  decision: Decision,
  terms: Terms,
): Checks<{ readonly turn: Turn; readonly briefing: Briefing }> {
  const { agent_id } = decision.agent
  const chosen = decision.todo?.status === "deferred" ? yield* resume(tx, decision.todo) : decision.todo
  const took_claim = (chosen && (yield* takesClaim(tx, chosen))) || undefined
  const todo = chosen && took_claim ? { ...chosen, claimed_by: agent_id, claimed_at: tx.at, updated_at: tx.at } : chosen
  const started = todo && decision.frontier.start
  const number = tx.count("turns") + 1
  const turn_id = numbered("turn", number)
  const rule = decision.transition.interpretation
  const turn: Turn = {
    turn_id,
    number,
    agent_id,
    kind: todo === undefined ? "plan" : todo.monitor ? "observe" : todo.review ? "merge" : "deliver",
    todo_id: todo?.todo_id,
    title: Text.oneLine(todo?.text ?? `Plan. ${decision.obligation?.rule.observation}`),
    work: todo && !todo.monitor ? workOf(todo) : `${turn_id}-${tx.now.toString(36)}`,
    action: decision.action,
    obligation_id: decision.obligation?.id,
    host: terms.hosts && decision.choice.host,
    // The names of the models are the first host's.
    model: terms.hosts && decision.choice.host !== terms.hosts[0] ? undefined : modelFor(tx.goal, todo),
    mode: terms.mode,
    started_at: tx.at,
    took_claim,
    rules: [...decision.grounds, ...(yield* independenceOf(decision)), cite(rule), ...(started ? [cite(started)] : [])],
  }
  const briefing = yield* briefingOf(tx, decision, todo)
  yield* tx.record({
    kind: "turn_begin",
    summary: `${turn_id}: ${turn.title}`,
    subject: turn.todo_id ?? turn_id,
    rule,
    goal: terms.hosts && String(terms.hosts) !== String(tx.goal.hosts) ? { ...tx.goal, hosts: terms.hosts } : undefined,
    turns: [turn],
    todos: todo && took_claim ? [todo] : undefined,
  })
  const { turn_timeout_ms, check_timeout_ms } = tx.goal.limits
  yield* tx.putLease({
    turn_id,
    agent_id,
    kind: turn.kind,
    todo_id: turn.todo_id,
    expires_at: iso(tx.now + Leases.leaseMs + (terms.holder ? 0 : turn_timeout_ms + check_timeout_ms)),
    holder: terms.holder,
    workspace: terms.workspace,
    usage: noUsage,
  })
  return { turn, briefing }
})
