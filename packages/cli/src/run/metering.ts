/** Tells the owner which account pays, and which caps cannot bind. */
import type { AgentHostService } from "@loopx/core"
import type { Turn } from "@loopx/interpreter"
import { Effect } from "effect"

export const noticesOf = (host: AgentHostService): Effect.Effect<ReadonlyArray<string>> =>
  Effect.map(host.notices ?? Effect.succeed([]), (notices) => [
    ...(host.reportsCost
      ? []
      : [
          `${host.name} reports no cost, so the money cap cannot bind. The token cap does: loopx configure-goal --max-tokens N`,
        ]),
    ...notices,
  ])

/** For a turn whose agent worked to its end, and reported less than the caps need. */
export const unmetered = (turn: Turn, hosts: ReadonlyArray<AgentHostService>): string | undefined => {
  const { host: name, kind, ending, usage } = turn
  const host = hosts.find((each) => each.name === name)
  if (host === undefined || kind === "merge" || ending !== "completed" || usage === undefined) return undefined
  const hasTokens = usage.input_tokens + usage.output_tokens > 0
  if (usage.cost_usd > 0) return undefined
  if (!hasTokens)
    return `${name} has reported no usage, so the money and token caps do not bind. A cap on time does: loopx configure-goal --max-time DURATION`
  return host.reportsCost ? `${name} has reported tokens but no cost, so the money cap does not bind.` : undefined
}
