/** Stage 3, work: the host runs, bounded in time and cost, while its usage is metered and its lease renewed. */
import { Deferred, Effect, Latch, Stream } from "effect"
import { AgentHost, type HostEvent, type LoopxError, Text, type TurnRequest } from "@loopx/core"
import { capReached } from "../facts/Budget.ts"
import { renewalMs } from "../facts/Leases.ts"
import { addUsage, noUsage } from "../model/Fields.ts"
import { formatDuration } from "../model/Spelling.ts"
import type { Intervention } from "../model/Turn.ts"
import type { Store } from "../store/Store.ts"
import type { Report } from "../facts/Findings.ts"
import { renewPatiently } from "./Lease.ts"
import type { Started } from "./Worker.ts"

export interface Meter {
  readonly add: (event: HostEvent) => void
  readonly report: () => Report
}

/** Keeps a bounded record of a turn, however much the host says. */
export const meter = (): Meter => {
  let usage = noUsage
  let output = ""
  let interventions: ReadonlyArray<Intervention> = []
  return {
    add: (event) => {
      if (event.type === "usage") usage = addUsage(usage, event)
      if (event.type === "intervention")
        interventions = [
          ...interventions.slice(-19),
          { kind: event.kind, finding: event.finding, reason: event.reason },
        ]
      if (event.type !== "log" && event.type !== "text") return
      output += `${Text.tail(event.text, 16_000)}\n`
      if (output.length > 32_000) output = output.slice(-16_000)
    },
    report: () => ({ usage, output, interventions }),
  }
}

/** Usage often comes just before an agent ends. It may finish what is paid for, and may not start anything new. */
const graceMs = 3000

export const work = Effect.fnUntraced(function* (
  { live: { caller, turn }, verdict: { quota } }: Started,
  request: Omit<TurnRequest, "maxCostUsd">,
  {
    timeoutMs,
    meter,
    onEvent,
  }: { readonly timeoutMs: number; readonly meter: Meter; readonly onEvent: (event: HostEvent) => Effect.Effect<void> },
): Effect.fn.Return<Report, LoopxError, AgentHost | Store> {
  const host = yield* AgentHost
  const used = yield* Latch.make()
  const ended = yield* Deferred.make<Report>()
  let overBudget: Report | undefined
  const reach = (cap: string | null): void => {
    if (cap !== null) overBudget ??= { ending: "over_budget", detail: `It was the cap on ${cap}.` }
  }

  const take = (event: HostEvent): Effect.Effect<unknown> => {
    meter.add(event)
    if (event.type === "end") return Deferred.succeed(ended, { ending: event.outcome, detail: event.detail })
    if (overBudget && (event.type === "usage" || event.type === "call")) return Deferred.succeed(ended, overBudget)
    if (event.type !== "usage") return onEvent(event)
    // The store also knows what other turns have used meanwhile, and is asked next.
    const { cost_usd = 0, input_tokens = 0, output_tokens = 0 } = meter.report().usage ?? {}
    const tokens = quota.tokens + input_tokens + output_tokens
    const cap = capReached({ ...quota, cost_usd: quota.cost_usd + cost_usd, tokens })
    if (cap !== "none") reach(cap)
    return Effect.andThen(used.open, onEvent(event))
  }
  const running = host.run({ ...request, maxCostUsd: quota.max_cost_usd - quota.cost_usd }).pipe(
    Stream.runForEachWhile((event) => Effect.map(take(event), () => !Deferred.isDoneUnsafe(ended))),
    Effect.andThen(
      Deferred.succeed(ended, { ending: "failed", detail: `${host.name} stopped without saying how the turn ended.` }),
    ),
    Effect.andThen(Deferred.await(ended)),
  )
  const metering = Effect.gen(function* () {
    while (overBudget === undefined) {
      yield* Effect.timeoutOption(used.await, renewalMs)
      yield* used.close
      reach((yield* renewPatiently(caller, turn.turn_id, meter.report().usage)).cap_reached)
    }
    return yield* Effect.delay(Effect.succeed(overBudget), graceMs)
  })
  const timeLeft = (quota.max_time_ms ?? Infinity) - quota.time_ms
  const late: Report =
    timeLeft < timeoutMs
      ? { ending: "over_budget", detail: "It was the cap on time." }
      : { ending: "timed_out", detail: `Its limit is ${formatDuration(timeoutMs)}.` }
  const ending = yield* Effect.raceAllFirst([
    running,
    metering,
    Effect.delay(Effect.succeed(late), Math.min(timeLeft, timeoutMs)),
  ])
  return { ...meter.report(), ...ending }
})
