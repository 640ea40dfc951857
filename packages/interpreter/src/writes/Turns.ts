/** The transaction that ends a turn: evidence, the todo's change, the spend and the usage, all or nothing. */
import { Effect } from "effect"
import { Text } from "@loopx/core"
import * as Budget from "../facts/Budget.ts"
import type { Findings, Landing, Report } from "../facts/Findings.ts"
import { type Judgement, judge } from "../facts/Judgement.ts"
import * as Leases from "../facts/Leases.ts"
import { findTurn } from "../facts/Lookup.ts"
import * as Validation from "../facts/Validation.ts"
import { machine as gateMachine } from "../machines/GateMachine.ts"
import { machine as handoffMachine } from "../machines/HandoffMachine.ts"
import { asksFor } from "../machines/Next.ts"
import { insisting } from "../machines/Policies.ts"
import { machine as quotaMachine } from "../machines/QuotaMachine.ts"
import { consult, enforce } from "../machines/Rules.ts"
import { byUrgency } from "../model/Assurance.ts"
import { type Usage, cacheReads, cite, present } from "../model/Fields.ts"
import type { Todo } from "../model/Todo.ts"
import type { Lease, Outcome, Turn } from "../model/Turn.ts"
import type { Checks, Steps } from "../store/Rows.ts"
import type { Transaction } from "../store/Transaction.ts"
import * as Attempts from "./Attempts.ts"
import * as Drafts from "./Drafts.ts"
import { evidenceOf } from "./Evidence.ts"
import * as Questions from "./Questions.ts"
import * as Reviews from "./Reviews.ts"
import * as Streaks from "./Streaks.ts"
import * as Troubles from "./Troubles.ts"

/** Far above any real turn's, and low enough that the ledger's sums stay exact. */
const mostTokens = 1e12
const mostDollars = 100_000

/** Totals only rise, so a report that comes twice or late counts once. */
export const usageSoFar = (tx: Transaction, turn: Turn, { usage }: Lease, told: Report["usage"] = {}): Usage => ({
  input_tokens: Math.max(usage.input_tokens, Math.min(Math.round(told.input_tokens ?? 0), mostTokens)),
  ...cacheReads(
    Math.max(
      usage.cache_read_tokens ?? 0,
      Math.min(Math.round(Math.min(told.cache_read_tokens ?? 0, told.input_tokens ?? 0)), mostTokens),
    ),
  ),
  output_tokens: Math.max(usage.output_tokens, Math.min(Math.round(told.output_tokens ?? 0), mostTokens)),
  cost_usd: Math.max(usage.cost_usd, Math.min(told.cost_usd ?? 0, mostDollars)),
  time_ms: Math.max(usage.time_ms, tx.now - Date.parse(turn.started_at)),
})

const landings: Readonly<Record<Landing["result"], Outcome>> = {
  kept: "delivered",
  merged: "delivered",
  review: "in_review",
  conflict: "conflict",
  check_failed: "conflict",
}

const outcomeOf = (turn: Turn, { rule, move, refusal }: Judgement, { ending, landing }: Findings): Outcome => {
  if (ending === "abandoned") return "abandoned"
  if (move?.decision === "blocked") return "blocked"
  if (refusal) return "failed"
  switch (rule.decision) {
    case "failed":
    case "blocked":
    case "asked":
    case "unchanged":
    case "progressed":
    case "released":
      return rule.decision
    default:
      if (turn.kind === "plan") return "planned"
      if (turn.kind === "observe") return "observed"
      return landing ? landings[landing.result] : "released"
  }
}

const summaryOf = (outcome: Outcome, { summary }: Judgement, { landing }: Findings): string => {
  if (outcome === "in_review" && landing?.result === "review") return `${summary} ${landing.rule.observation}`
  if (outcome !== "conflict") return summary
  return landing?.result === "conflict"
    ? `The change conflicts with the goal's branch in ${landing.paths.slice(0, 10).join(", ")}.`
    : "The checks fail once the change is merged with the goal's branch."
}

const flagsOf = (turn: Turn, { failure }: Judgement, { changes }: Findings): ReadonlyArray<string> | undefined => {
  const flags = {
    no_writeback:
      turn.ending === "completed" &&
      turn.writebacks === undefined &&
      (turn.outcome === "failed" || turn.outcome === "blocked"),
    edited_tests: turn.edited_tests !== undefined,
    no_change: turn.concerns?.some(({ kind }) => kind === "no_change") === true,
    protected_paths: (changes?.violations.length ?? 0) > 0,
    repeated_failure: failure?.repeated === true,
  }
  return present(Object.entries(flags).flatMap(([name, raised]) => (raised ? [name] : [])))
}

/** A merge carries on what was found out when its change was made. */
const assuranceOf = (
  earlier: Todo | undefined,
  { proof, concerns = [] }: Findings,
): Pick<Turn, "proof" | "concerns"> => ({
  proof: proof ?? earlier?.proof ?? "none",
  concerns: byUrgency([...(earlier?.concerns ?? []), ...concerns]),
})

const noteCap = Effect.fnUntraced(function* (tx: Transaction): Steps<void> {
  const { budget } = yield* Budget.measure(tx, yield* Leases.survey(tx))
  const cap = Budget.exhausted({ ...budget, reserved_slots: 0 })
  if (cap !== "none")
    yield* tx.record({ kind: "cap_reached", summary: `The cap on ${cap} is reached, with work left.` })
})

const validatedOutcomes: ReadonlyArray<Outcome> = ["delivered", "in_review", "planned", "observed"]
const stoppedOutcomes: ReadonlyArray<Outcome> = ["failed", "blocked", "conflict"]

export const recordSettlement = Effect.fnUntraced(function* (
  tx: Transaction,
  live: Turn,
  lease: Lease,
  judgement: Judgement,
  findings: Findings,
): Checks<Turn> {
  const { ending = "completed", changes, landing } = findings
  const results = findings.mergedResults ?? findings.results ?? {}
  const { turn_id, agent_id, todo_id } = live
  const cause = findings.failure?.cause
  yield* tx.dropLease(turn_id)
  const todo = yield* tx.todo(todo_id)
  const outcome = outcomeOf(live, judgement, findings)
  const summary = summaryOf(outcome, judgement, findings)
  const stands = validatedOutcomes.includes(outcome)
  // A merge lands work that was validated, and paid for, in an earlier turn.
  const validated = stands && live.kind !== "merge"
  const grade = stands ? (Validation.gradeOf(judgement.rule.decision) ?? todo?.review?.grade) : undefined
  const check = Validation.failureOf(results) ?? Validation.listOf(results)[0]
  const evidence =
    validated || stoppedOutcomes.includes(outcome)
      ? evidenceOf(tx, {
          kind: validated ? "validated_snapshot" : "blocker",
          summary,
          todo_id,
          turn_id,
          agent_id,
          refs: present(live.claim?.evidence),
          grade,
          check,
        })
      : undefined
  const spending = { _tag: "Spend", validated, alreadySpent: false, reserved: true, slotsLeft: true } as const
  // The work is committed by now, so a refusal withholds only the slot.
  const { interpretation: spend } = yield* consult(quotaMachine, "eligible", spending)
  const spent = asksFor(spend, "Spend") !== undefined
  const fallback =
    stands && live.action === "scoped_user_gate_fallback"
      ? yield* enforce(gateMachine, "fallback", { _tag: "Write" }, turn_id)
      : undefined
  const selfMerged =
    live.kind === "deliver" && landing?.result === "merged"
      ? yield* consult(handoffMachine, "self_merged", { _tag: "Follow" })
      : undefined
  const rules = [
    judgement.rule,
    judgement.refusal,
    judgement.failure && judgement.move,
    landing?.result === "review" ? landing.rule : undefined,
    selfMerged?.interpretation,
    fallback?.interpretation,
    spend,
  ]
  // Nobody knows for how long a dead process went on after its last renewal.
  const usage = ending === "abandoned" ? lease.usage : usageSoFar(tx, live, lease, findings.usage)
  const unflagged: Turn = {
    ...live,
    rules: [...live.rules, ...rules.filter((rule) => rule !== undefined).map(cite)],
    writebacks: lease.writebacks,
    delivery_outcome: grade && Streaks.deliveryOutcomeOf(tx.goal, live, findings),
    outcome,
    ending,
    // The table counts a failure at launch as the agent's, if the turn did leave something behind.
    cause: cause === "launch" && outcome !== "released" ? undefined : cause,
    settled_at: tx.at,
    summary,
    output: findings.output,
    grade,
    ...(grade && assuranceOf(live.kind === "merge" ? todo : undefined, findings)),
    review: findings.review,
    draft_path: findings.draft?.path,
    usage,
    spent,
    checks: present(Validation.listOf(results)),
    diff: findings.committed ?? (grade ? (changes?.committed ?? changes?.work) : changes?.turn),
    file_notes: present(findings.fileNotes),
    edited_tests: present(changes?.editedTests.slice(0, 50)),
    commit: landing && ("commit" in landing ? landing.commit : findings.commit),
    interventions: present(findings.interventions),
    evidence_id: evidence?.evidence_id,
  }
  const turn = { ...unflagged, flags: flagsOf(unflagged, judgement, findings) }
  yield* tx.record({
    kind: "turn_settle",
    summary: `${turn_id} ${outcome.replace("_", " ")}: ${Text.oneLine(summary, 300)}`,
    subject: todo_id ?? turn_id,
    rule: judgement.refusal ?? judgement.rule,
    goal: Streaks.forGoal(tx.goal, turn),
    turns: [turn],
    evidence: evidence && [evidence],
    ledger: [
      Budget.entryOf(tx, {
        agent_id,
        turn_id,
        slots: Number(spent),
        evidence_id: spent ? turn.evidence_id : undefined,
        usage,
        validated,
      }),
    ],
  })
  yield* Attempts.record(tx, turn, todo, judgement, findings)
  if (findings.finalReview) yield* Reviews.recordFinal(tx, findings.finalReview)
  if (turn.kind === "plan") yield* Drafts.submit(tx, turn, findings.draft)
  yield* Streaks.forAgent(tx, turn, todo)
  yield* Troubles.afterTurn(tx, turn, findings)
  if (ending === "check_red" && results.goal && results.goal.command === tx.goal.validation_command)
    yield* Questions.reportRedCheck(tx, results.goal, findings.detail)
  if (tx.count("work") > 0) yield* noteCap(tx)
  return turn
})

/** Settles a turn that nobody attends to. From then on, whatever its process still writes is refused. */
export const abandon = Effect.fnUntraced(function* (
  tx: Transaction,
  lease: Lease,
  findings: Report = { ending: "abandoned" },
): Checks<Turn> {
  const turn = yield* findTurn(tx, lease.turn_id)
  const judgement = yield* insisting(judge(tx, turn, lease.writebacks ?? [], findings))
  return yield* recordSettlement(tx, turn, lease, judgement, findings)
})
