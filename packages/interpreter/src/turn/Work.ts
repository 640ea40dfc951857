/** Stage 3, work: the host runs, bounded in time and cost, while its usage is metered and its lease renewed. */
import { Clock, Effect, Latch } from "effect"
import { AgentHost, type HostEvent, type LoopxError, type TurnRequest } from "@loopx/core"
import { capReached, tokensOf } from "../facts/Budget.ts"
import type { Report } from "../facts/Findings.ts"
import { renewalMs } from "../facts/Leases.ts"
import { troubleOf } from "../facts/Troubles.ts"
import { formatDuration } from "../model/Spelling.ts"
import type { Store } from "../store/Store.ts"
import { endingOf, withLaunch } from "./Endings.ts"
import { renewPatiently } from "./Lease.ts"
import type { Meter } from "./Meter.ts"
import * as Session from "./Session.ts"
import type { Started } from "./Worker.ts"

export interface Terms {
  readonly timeoutMs: number
  readonly meter: Meter
  /** Completes once the agent has claimed completion, reported a blocker or put its todo aside. */
  readonly reported: Effect.Effect<void>
  readonly onEvent: (event: HostEvent) => Effect.Effect<void>
}

/** Usage often comes just before an agent ends. It may finish what is paid for, and may not start anything new. */
const capGraceMs = 3000

/** An agent that has reported is ended once its model has been quiet for this long, and at the latest after that. */
const claimGraceMs = 20_000
const longestClaimGraceMs = 120_000

const lingered: Report = { ending: "completed", detail: "The agent did not exit after its report, and was ended." }

/** Sleeps until a moment that may move meanwhile. */
const sleepUntil = Effect.fnUntraced(function* (moment: (now: number) => number) {
  for (let now = yield* Clock.currentTimeMillis; moment(now) > now; now = yield* Clock.currentTimeMillis)
    yield* Effect.sleep(moment(now) - now)
})

export const work = Effect.fnUntraced(function* (
  { live: { caller, goal, turn }, verdict: { quota } }: Started,
  request: Omit<TurnRequest, "maxCostUsd" | "stop">,
  { timeoutMs, meter, reported, onEvent }: Terms,
): Effect.fn.Return<Report, LoopxError, AgentHost | Store> {
  const [host, clock] = [yield* AgentHost, yield* Clock.Clock]
  const used = yield* Latch.make()
  const startedAt = clock.currentTimeMillisUnsafe()
  let [heardAt, actedAt] = [startedAt, startedAt]
  let overBudget: Report | undefined
  let ended: Report | undefined
  const reach = (cap: string | null): void => {
    if (cap !== null) overBudget ??= { ending: "over_budget", detail: `It was the cap on ${cap}.` }
  }

  const take = (event: HostEvent): Effect.Effect<boolean> => {
    meter.add(event)
    heardAt = clock.currentTimeMillisUnsafe()
    if (event.type !== "log") actedAt = heardAt
    if (event.type === "end") {
      ended ??= endingOf(event)
      return Effect.succeed(false)
    }
    if (event.type === "usage" || event.type === "call") ended ??= overBudget
    if (event.type !== "usage") return Effect.as(onEvent(event), ended === undefined)
    // The store also knows what other turns have used meanwhile, and is asked next.
    const { usage } = meter.report()
    const tokens = quota.tokens + tokensOf(goal.limits, usage)
    const cap = capReached({ ...quota, cost_usd: quota.cost_usd + usage.cost_usd, tokens })
    if (cap !== "none") reach(cap)
    return Effect.as(Effect.andThen(used.open, onEvent(event)), ended === undefined)
  }

  const metering = Effect.gen(function* () {
    while (overBudget === undefined) {
      yield* Effect.timeoutOption(used.await, renewalMs)
      yield* used.close
      reach((yield* renewPatiently(caller, turn.turn_id, meter.report().usage)).cap_reached)
    }
    return yield* Effect.delay(Effect.succeed(overBudget), capGraceMs)
  })

  let hasReported = false
  const lingering = Effect.gen(function* () {
    yield* reported
    hasReported = true
    const at = clock.currentTimeMillisUnsafe()
    yield* sleepUntil(() => Math.min(Math.max(at, actedAt) + claimGraceMs, at + longestClaimGraceMs))
    return lingered
  })

  const silence = Effect.gen(function* () {
    const limit = goal.limits.silence_timeout_ms
    if (limit === undefined) return yield* Effect.never
    yield* sleepUntil((now) => (meter.isInTool() ? now : heardAt) + limit)
    if (hasReported) return lingered
    const detail = `It was silent for ${formatDuration(limit)}, with no tool running.`
    // Work that hangs each time would otherwise be paid for again without end.
    const hangsAgain = troubleOf(goal, turn.host)?.cause === "silence"
    return hangsAgain && (meter.hasBegun() || host.reportsActivity === false)
      ? ({ ending: "timed_out", detail } as const)
      : ({ ending: "unavailable", detail, failure: { cause: "silence", detail } } as const)
  })

  const timeLeft = (quota.max_time_ms ?? Infinity) - quota.time_ms
  const lateness = Effect.map(Effect.sleep(Math.min(timeLeft, timeoutMs)), (): Report => {
    if (hasReported) return lingered
    return timeLeft < timeoutMs
      ? { ending: "over_budget", detail: "It was the cap on time." }
      : { ending: "timed_out", detail: `Its limit is ${formatDuration(timeoutMs)}.` }
  })

  const cutOff = yield* Session.read(
    (stop) => host.run({ ...request, stop, maxCostUsd: quota.max_cost_usd - quota.cost_usd }),
    take,
    Effect.raceAllFirst([metering, lingering, silence, lateness]),
  )
  const unsaid: Report = { ending: "failed", detail: `${host.name} stopped without saying how the turn ended.` }
  // A host that follows its agent can tell one that had finished, and stayed only for a server that it left running.
  const hadFinished = cutOff?.ending === "timed_out" && ended?.ending === "completed" && host.reportsActivity === true
  const ending = (hadFinished ? ended : cutOff) ?? ended ?? unsaid
  return { ...meter.report(), ...withLaunch(host, meter, ending, clock.currentTimeMillisUnsafe() - startedAt) }
})
