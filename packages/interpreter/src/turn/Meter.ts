/** Keeps a bounded record of an agent's part of a turn, however much its host says. */
import { type HostEvent, Text } from "@loopx/core"
import type { Report } from "../facts/Findings.ts"
import { type Usage, addUsage, noUsage } from "../model/Fields.ts"
import type { Intervention } from "../model/Turn.ts"

export interface Meter {
  readonly add: (event: HostEvent) => void
  readonly report: () => Report & { readonly usage: Usage }
  /** Whether the agent has used a token or called a tool. */
  readonly hasBegun: () => boolean
  readonly isInTool: () => boolean
}

export const make = (): Meter => {
  let usage = noUsage
  let output = ""
  let interventions: ReadonlyArray<Intervention> = []
  let acted = false
  const running = new Set<string>()
  return {
    add: (event) => {
      if (event.type === "usage") usage = addUsage(usage, event)
      if (event.type === "call") running.add(event.id)
      if (event.type === "result") running.delete(event.id)
      // Not `text`, as which some hosts give their own errors.
      acted ||= event.type === "call" || event.type === "delta"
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
    hasBegun: () => acted || usage.input_tokens + usage.output_tokens + usage.cost_usd > 0,
    isInTool: () => running.size > 0,
  }
}
