/** Asks the reviewer for a verdict, within the turn's lease and the goal's caps. */
import { randomUUID } from "node:crypto"
import { Effect, Schedule, Stream } from "effect"
import { type HostEvent, Text } from "@loopx/core"
import * as Budget from "../facts/Budget.ts"
import type { Findings } from "../facts/Findings.ts"
import * as Leases from "../facts/Leases.ts"
import type { Review } from "../model/Assurance.ts"
import { digest } from "../model/Digest.ts"
import { type Usage, addUsage } from "../model/Fields.ts"
import type { Intervention } from "../model/Turn.ts"
import { amend, inspect } from "../services/Transactions.ts"
import * as Reviews from "../services/Reviews.ts"
import { type Request, Store } from "../store/Store.ts"
import { usageSoFar } from "../writes/Turns.ts"
import { endingOf, storableFailure } from "./Endings.ts"
import { leased, renewPatiently } from "./Lease.ts"
import { type LiveTurn, type Stage, environmentOf } from "./LiveTurn.ts"
import type { ReviewRequest, ReviewerService, VerdictEvent } from "./Reviewer.ts"
import { type Material, reviewPrompt } from "./prompts/ReviewPrompt.ts"
import * as Session from "./Session.ts"

/** How a run takes part in its reviews. */
export interface ReviewOptions {
  readonly env?: Readonly<Record<string, string>> | undefined
  readonly timeoutMs?: number | undefined
  readonly onStart?: ((subject: "todo" | "goal") => Effect.Effect<void>) | undefined
  readonly onEvent?: ((event: HostEvent) => Effect.Effect<void>) | undefined
}

export interface Reviewed {
  readonly review: Review
  /** Why there is no verdict. */
  readonly detail: string
  /** The turn's, with the review's added. */
  readonly findings: Findings
}

const graceMs = 10_000

/** Ends a little after the reviewer has given its verdict, for one that then does not exit. */
const lingering = ({ caller, turn }: LiveTurn): Request<void> =>
  inspect(caller, function* (view) {
    return (yield* leased(view, caller, turn.turn_id)).lease.review?.verdict ?? "none"
  }).pipe(
    Effect.orElseSucceed(() => "none"),
    Effect.delay(graceMs),
    Effect.repeat({ while: (verdict) => verdict === "none", schedule: Schedule.forever }),
    Effect.andThen(Effect.sleep(graceMs)),
  )

const askOnce = Effect.fnUntraced(function* (
  live: LiveTurn,
  reviewer: ReviewerService,
  material: Material,
  before: Findings,
  { again, env, timeoutMs = live.goal.limits.turn_timeout_ms, onEvent }: ReviewOptions & { readonly again: boolean },
): Stage<Reviewed> {
  const { caller, turn, copy } = live
  // The worker had the same environment but for this, so it cannot pass for the reviewer.
  const key = randomUUID()
  const opened = yield* amend(caller, function* (tx) {
    const { lease } = yield* leased(tx, caller, turn.turn_id)
    const usage = usageSoFar(tx, turn, lease, before.usage)
    yield* tx.putLease({ ...lease, usage, review: { key: digest(key), verdict: "none", findings: [] } })
    return { usage, budget: (yield* Budget.measure(tx, yield* Leases.survey(tx))).budget }
  })
  const { budget } = opened
  let usage: Usage = opened.usage
  const interventions: Array<Intervention> = [...(before.interventions ?? [])]
  const reached = Budget.capReached(budget)
  let cap = reached === "none" ? null : reached
  let detail = "It ended without one."
  let { failure } = before

  /** False ends the session. A reviewer that has reached a cap may still give the verdict that is paid for. */
  const take = Effect.fnUntraced(function* (event: HostEvent | VerdictEvent) {
    if (event.type === "verdict")
      return yield* Effect.as(Reviews.give(caller, key, event.verdict, event.findings), true)
    // The worker has the same account, so its next turn would only meet the same limit.
    if (event.type === "end" && event.resetsAt !== undefined && turn.host?.startsWith(reviewer.name))
      failure = storableFailure(endingOf(event).failure)
    if (event.type === "end") detail = event.detail || detail
    else yield* onEvent?.(event) ?? Effect.void
    if (event.type === "intervention") {
      const [finding, reason] = [`Reviewer: ${event.finding}`, event.reason].map((text) =>
        Text.oneLine(Text.redact(text), 1000),
      )
      interventions.push({ kind: event.kind, finding: finding ?? "", reason: reason ?? "" })
    }
    if (event.type !== "usage") return event.type !== "end"
    const wasCapped = cap !== null
    usage = addUsage(usage, event)
    cap = (yield* renewPatiently(caller, turn.turn_id, usage)).cap_reached
    return !wasCapped
  })
  const { account: _, ...facts } = material
  const request: ReviewRequest = {
    ...facts,
    prompt: reviewPrompt(material, again),
    cwd: copy.checkout.cwd,
    caller,
    env: {
      ...env,
      ...copy.checkout.env,
      ...environmentOf(live),
      LOOPX_TODO_ID: material.todo?.todo_id ?? "",
      LOOPX_ROLE: "reviewer",
      LOOPX_REVIEW_KEY: key,
    },
    maxCostUsd: budget.max_cost_usd - budget.cost_usd,
  }
  const open = (stop: Effect.Effect<void>): Stream.Stream<HostEvent | VerdictEvent> =>
    Stream.catch(
      Stream.suspend(() => reviewer.review({ ...request, stop })),
      (fault) => Stream.succeed({ type: "end", outcome: "failed", detail: fault.problem } as const),
    )
  const cutOff = Effect.raceAllFirst([
    Effect.as(
      Effect.sleep(Math.min(timeoutMs, (budget.max_time_ms ?? Infinity) - budget.time_ms)),
      "It ran out of time.",
    ),
    Effect.as(lingering(live), undefined),
  ])
  const session = Session.read(open, take, cutOff).pipe(
    Effect.map((reason) => void (detail = reason ?? detail)),
    Effect.provideService(Store, yield* Store),
  )
  const { trials } = copy.checkout
  const watched = trials ? trials.altered({ turnId: turn.turn_id }, session) : Effect.as(session, undefined)
  const dropped = cap === null ? (yield* watched)?.dropped : undefined

  const review = yield* amend(caller, function* (tx) {
    const { lease } = yield* leased(tx, caller, turn.turn_id)
    yield* tx.putLease({ ...lease, review: undefined })
    return { verdict: lease.review?.verdict ?? "none", findings: lease.review?.findings ?? [] }
  })
  const note = dropped && `What changed during the review was taken back, and is kept under ${dropped}.`
  return {
    review,
    detail: cap === null ? detail : `The cap on ${cap} was reached.`,
    findings: {
      ...before,
      usage,
      failure,
      interventions: interventions.slice(-20),
      detail: [before.detail, note].filter(Boolean).join(" "),
    },
  }
})

/** No verdict is never an approval: the reviewer is asked once more. */
export const ask = Effect.fnUntraced(function* (
  live: LiveTurn,
  reviewer: ReviewerService,
  material: Material,
  findings: Findings,
  options: ReviewOptions,
): Stage<Reviewed> {
  yield* options.onStart?.(material.todo ? "todo" : "goal") ?? Effect.void
  const first = yield* askOnce(live, reviewer, material, findings, { ...options, again: false })
  if (first.review.verdict !== "none" || first.findings.failure) return first
  return yield* askOnce(live, reviewer, material, first.findings, { ...options, again: true })
})
