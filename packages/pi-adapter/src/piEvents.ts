/** Reads pi's events, which are the same in its JSON mode and inside an extension. */
import { type EndEvent, type HostEvent, ProcessHost } from "@loopx/core"
import { Option, Predicate, Schema } from "effect"
import { type GuardReport, guardType } from "./wiring.ts"

const optionalText = Schema.optional(Schema.String)
const Usage = Schema.optional(Schema.Unknown)
const Blocks = Schema.Array(Schema.Struct({ text: optionalText, thinking: optionalText }))

const { record } = ProcessHost

const decode = Schema.decodeUnknownOption(
  Schema.Union([
    record("message_update", { assistantMessageEvent: Schema.Struct({ type: Schema.String, delta: optionalText }) }),
    record("message_end", {
      message: Schema.Struct({
        role: Schema.Literals(["assistant", "toolResult"]),
        content: Blocks,
        usage: Usage,
        stopReason: optionalText,
        errorMessage: optionalText,
      }),
    }),
    record("tool_execution_start", {
      toolCallId: Schema.String,
      toolName: Schema.String,
      args: Schema.optional(Schema.Unknown),
      parentToolCallId: optionalText,
    }),
    record("tool_execution_end", {
      toolCallId: Schema.String,
      isError: Schema.Boolean,
      result: Schema.Struct({ content: Schema.optional(Blocks) }),
    }),
    record("compaction_end", { result: Schema.Struct({ usage: Usage }) }),
    record("entry_appended", {
      entry: Schema.Struct({
        customType: Schema.Literal(guardType),
        data: Schema.Struct({
          kind: Schema.Literals(["steer", "block", "abort"]),
          finding: Schema.String,
          reason: Schema.String,
          resumes: Schema.Boolean,
        }),
      }),
    }),
    record("auto_retry_start", { errorMessage: Schema.String }),
    record("agent_settled", { aborted: Schema.optional(Schema.Boolean) }),
  ]),
)

const usageEvents = ({ read, warnings }: ProcessHost.Amounts, usage: unknown): ReadonlyArray<HostEvent> => {
  const [cache_read_tokens, output_tokens] = [read(usage, "cacheRead"), read(usage, "output")]
  const input_tokens = read(usage, "input") + cache_read_tokens + read(usage, "cacheWrite")
  const cost_usd = read(Predicate.hasProperty(usage, "cost") && usage.cost, "total")
  if (input_tokens + output_tokens + cost_usd === 0) return warnings()
  return [{ type: "usage", input_tokens, cache_read_tokens, output_tokens, cost_usd }, ...warnings()]
}

const join = (blocks: typeof Blocks.Type = [], field: "text" | "thinking"): string =>
  blocks.flatMap((block) => block[field] ?? []).join("\n")

const aborted: EndEvent = { type: "end", outcome: "failed", detail: "One of pi's extensions aborted the run." }

// pi exits 0 after an abort or an API error, so the outcome is read from the last message.
const outcomeOf = (stopReason: string | undefined, errorMessage = "The model's answer failed."): EndEvent => {
  if (stopReason === "error") return ProcessHost.modelFailure(errorMessage)
  return stopReason === "aborted" ? aborted : ProcessHost.completed
}

export const makeReader = (): ProcessHost.Reader => {
  const amounts = ProcessHost.amounts()
  let batch = 0
  let latest: EndEvent | undefined
  let settled: EndEvent | undefined
  let guardAbort: GuardReport | undefined
  return {
    end: (code) => (code === 0 || settled?.outcome !== "completed" ? settled : undefined),
    read: (line): ReadonlyArray<HostEvent> | undefined => {
      const event = Option.getOrUndefined(decode(line))
      switch (event?.type) {
        case undefined:
          return Predicate.hasProperty(line, "type") ? [] : undefined
        case "message_update": {
          const { type, delta = "" } = event.assistantMessageEvent
          if (type === "text_delta") return [{ type: "delta", channel: "text", text: delta }]
          return type === "thinking_delta" ? [{ type: "delta", channel: "thinking", text: delta }] : []
        }
        case "message_end": {
          const { role, content, usage, stopReason, errorMessage } = event.message
          if (role === "toolResult") return usageEvents(amounts, usage)
          batch += 1
          latest = outcomeOf(stopReason, errorMessage)
          settled = undefined
          const [text, thinking] = [join(content, "text"), join(content, "thinking")]
          // Usage comes first, so that it is counted even when the guard ends the turn on this very message.
          return [
            ...usageEvents(amounts, usage),
            ...(text || thinking ? [{ type: "text" as const, text, thinking }] : []),
          ]
        }
        case "tool_execution_start": {
          const { toolCallId: id, toolName: tool, args, parentToolCallId: parent } = event
          return [{ type: "call", id, tool, args, ...(parent === undefined ? { batch } : { parent }) }]
        }
        case "tool_execution_end":
          return [
            {
              type: "result",
              id: event.toolCallId,
              isError: event.isError,
              output: join(event.result.content, "text"),
            },
          ]
        case "compaction_end":
          return [...usageEvents(amounts, event.result.usage), { type: "compaction" }]
        case "auto_retry_start":
          return [{ type: "log", text: `pi retries after: ${event.errorMessage}` }]
        case "entry_appended": {
          const { kind, finding, reason } = event.entry.data
          if (kind === "abort") guardAbort = event.entry.data
          return [{ type: "intervention", kind, finding, reason }]
        }
        case "agent_settled":
          if (guardAbort === undefined) settled = event.aborted ? aborted : latest
          else settled = guardAbort.resumes ? undefined : { type: "end", outcome: "looped", detail: guardAbort.finding }
          guardAbort = undefined
          return []
      }
    },
  }
}
