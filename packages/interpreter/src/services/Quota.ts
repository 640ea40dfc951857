/** Asking whether to run, and the slots of a harness that drives itself without turns. */
import { Effect } from "effect"
import { type LoopxError, Refused } from "@loopx/core"
import * as Budget from "../facts/Budget.ts"
import { type Ask, decide } from "../facts/Decision.ts"
import * as Leases from "../facts/Leases.ts"
import { find, findTurn } from "../facts/Lookup.ts"
import { ackOf } from "../facts/Pacing.ts"
import { type Verdict, verdictOf } from "../facts/Verdict.ts"
import { asksFor } from "../machines/Next.ts"
import { type State, machine } from "../machines/QuotaMachine.ts"
import { enforce } from "../machines/Rules.ts"
import type { Agent, SchedulerAck } from "../model/Agent.ts"
import * as Check from "../model/Check.ts"
import type { Checks } from "../store/Rows.ts"
import { type Request, Store } from "../store/Store.ts"
import type { Caller } from "../store/Transaction.ts"
import type { View } from "../store/View.ts"
import { transact } from "./Authority.ts"
import { inspect } from "./Transactions.ts"
import * as Telemetry from "./Telemetry.ts"

export type { Budget } from "../facts/Budget.ts"
export { callsForTurn } from "../machines/QuotaMachine.ts"
export type { Verdict } from "../facts/Verdict.ts"

/** Who is asking whether to run. */
export interface Question extends Ask {
  /** The scheduler whose acknowledged cadence the hint builds on. Default: `default`. */
  readonly scheduler?: string | undefined
}

const ackFor = ({ acks = {} }: Agent, { scheduler = "default" }: Question): SchedulerAck | undefined =>
  Object.hasOwn(acks, scheduler) ? acks[scheduler] : undefined

/** The verdict for the caller's agent, or for the only one. It changes nothing. */
export const shouldRun = (caller: Caller, question: Question = {}): Request<Verdict> =>
  inspect(caller, function* (view) {
    const decision = yield* decide(view, caller.agentId, question)
    return (yield* verdictOf(decision, ackFor(decision.agent, question))).verdict
  }).pipe((self) => Telemetry.decision(caller.goalId, self, (verdict) => verdict))

/** Says that a scheduler follows the hint with this token, so that later hints can widen. */
export const acknowledge = (caller: Caller, resetToken: string, question: Question = {}): Request<SchedulerAck> =>
  transact(caller, function* (tx) {
    const scheduler = yield* Check.name(question.scheduler ?? "default")
    const decision = yield* decide(tx, caller.agentId, question)
    const previous = ackFor(decision.agent, question)
    const hint = (yield* verdictOf(decision, previous)).verdict.scheduler_hint
    if (hint.reset_token !== resetToken) {
      return yield* new Refused({
        code: "stale_ack",
        problem: `The reset token ${Check.quoted(resetToken)} is stale: the situation has changed since that hint.`,
        hint: "Run `loopx quota should-run` again, and acknowledge the token that it gives.",
      })
    }
    const ack = ackOf(hint, previous, tx.at)
    const agents = [{ ...decision.agent, acks: { ...decision.agent.acks, [scheduler]: ack } }]
    if (ack !== previous)
      yield* tx.record({ kind: "scheduler_ack", summary: `${hint.action}: ${hint.rrule ?? "stopped"}`, agents })
    return ack
  })

const measure = Effect.fnUntraced(function* (view: View): Checks<Budget.Budget> {
  return (yield* Budget.measure(view, yield* Leases.survey(view))).budget
})

/** What the goal has used, and its caps. */
export const budget = (caller: Caller): Request<Budget.Budget> => inspect(caller, (view) => measure(view))

/** Names validated work by its turn or its todo. With neither, it is the latest. */
export interface Writeback {
  readonly turnId?: string | undefined
  readonly todoId?: string | undefined
}

const evidenceIdOf = Effect.fnUntraced(function* (
  view: View,
  { turnId, todoId }: Writeback,
): Checks<string | undefined> {
  if (turnId !== undefined) {
    const turn = yield* findTurn(view, turnId)
    return turn.spent ? turn.evidence_id : undefined
  }
  if (todoId !== undefined) return (yield* find(view, todoId)).evidence_id
  return (yield* view.evidence()).find(({ kind }) => kind === "validated_snapshot")?.evidence_id
})

/** The budget after a slot was spent or given back. */
export interface Spend {
  /** False when the request had been made before, and so changed nothing. */
  readonly recorded: boolean
  readonly quota: Budget.Budget
}

/** Spends a slot for work that was validated outside a turn. A turn spends its own. */
export const spendSlot = (caller: Caller, writeback: Writeback = {}): Request<Spend> =>
  transact(caller, function* (tx) {
    const evidence_id = yield* evidenceIdOf(tx, writeback)
    const { interpretation: rule } = yield* enforce(
      machine,
      "eligible",
      {
        _tag: "Spend",
        validated: evidence_id !== undefined,
        alreadySpent: evidence_id !== undefined && (yield* tx.ledgerOf(evidence_id)).length > 0,
        reserved: false,
        slotsLeft: Budget.hasSlot(yield* measure(tx)),
      },
      tx.goal.goal_id,
    )
    const recorded = asksFor(rule, "Spend") !== undefined
    const ledger = [Budget.entryOf(tx, { slots: 1, evidence_id, agent_id: caller.agentId })]
    if (recorded) yield* tx.record({ kind: "quota_spend", summary: `One slot for ${evidence_id}.`, rule, ledger })
    return { recorded, quota: yield* measure(tx) }
  })

/** Gives a spent slot back. Usage stays counted, because it was really used. */
export const voidSlot = (
  caller: Caller,
  writeback: Writeback & { readonly reason?: string | undefined } = {},
): Request<Spend> =>
  transact(caller, function* (tx) {
    const evidence_id = yield* evidenceIdOf(tx, writeback)
    const entries = evidence_id === undefined ? [] : yield* tx.ledgerOf(evidence_id)
    const spend = entries.find(({ slots }) => slots > 0)
    const input = { _tag: "Void", byOwner: caller.agentId === undefined } as const
    const { interpretation: rule } = yield* enforce(machine, spend ? "writeback_spend" : "no_spend", input, "The slot")
    const recorded =
      asksFor(rule, "Spend") !== undefined && spend !== undefined && !entries.some(({ slots }) => slots < 0)
    if (recorded) {
      const reason = yield* Check.optional(writeback.reason, "reason")
      const ledger = [
        Budget.entryOf(tx, { slots: -spend.slots, evidence_id, turn_id: spend.turn_id, voids_at: spend.at, reason }),
      ]
      yield* tx.record({ kind: "quota_void", summary: reason ?? rule.observation, rule, ledger })
    }
    return { recorded, quota: yield* measure(tx) }
  })

const screenOrder: ReadonlyArray<State> = [
  "blocked_health",
  "operator_gate",
  "focus_wait",
  "eligible",
  "waiting",
  "throttled",
  "paused",
  "terminal_no_followup",
]

/** Orders verdicts so that what needs attention comes first. */
export const byState = (a: Verdict, b: Verdict): number => screenOrder.indexOf(a.state) - screenOrder.indexOf(b.state)

/** Every agent's verdict on every goal: what needs attention first, then by share of compute, spend and name. */
export const plan: Effect.Effect<ReadonlyArray<Verdict>, LoopxError, Store> = Effect.gen(function* () {
  const ranked: Array<{ verdict: Verdict; compute: number }> = []
  for (const { goal_id: goalId, limits } of yield* (yield* Store).goals) {
    const agents = yield* inspect({ goalId }, (view) => view.agents)
    for (const { agent_id } of agents)
      ranked.push({ verdict: yield* shouldRun({ goalId, agentId: agent_id }), compute: limits.compute })
  }
  return ranked
    .toSorted(
      (a, b) =>
        byState(a.verdict, b.verdict) ||
        b.compute - a.compute ||
        a.verdict.quota.spent_slots - b.verdict.quota.spent_slots,
    )
    .map(({ verdict }) => verdict)
})
