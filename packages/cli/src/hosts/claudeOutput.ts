/** Reads Claude Code's `stream-json` output. */
import { type EndEvent, type HostEvent, ProcessHost, Text } from "@loopx/core"
import { Option, Predicate, Schema } from "effect"
import { makeMeter, type Totals } from "./Meter.ts"

const { record } = ProcessHost
const maybe = <S extends Schema.Top>(schema: S) => Schema.optional(Schema.NullOr(schema))
const count = maybe(Schema.Finite)
const words = maybe(Schema.String)

const MessageUsage = Schema.Struct({
  input_tokens: count,
  cache_read_input_tokens: count,
  cache_creation_input_tokens: count,
  output_tokens: count,
})

/** Unlike a result's `usage`, this includes subagents, and is filled in when the budget runs out. */
const ModelUsage = Schema.Record(
  Schema.String,
  Schema.Struct({
    inputTokens: Schema.Finite,
    cacheReadInputTokens: Schema.Finite,
    cacheCreationInputTokens: Schema.Finite,
    outputTokens: Schema.Finite,
  }),
)

const Block = Schema.Struct({
  type: Schema.String,
  text: words,
  thinking: words,
  id: words,
  name: words,
  input: Schema.optional(Schema.Unknown),
  tool_use_id: words,
  is_error: maybe(Schema.Boolean),
  content: Schema.optional(Schema.Unknown),
})

const Result = record("result", {
  is_error: Schema.Boolean,
  subtype: words,
  terminal_reason: words,
  api_error_status: count,
  result: words,
  total_cost_usd: count,
  modelUsage: maybe(ModelUsage),
})

const decode = Schema.decodeUnknownOption(
  Schema.Union([
    record("stream_event", {
      parent_tool_use_id: words,
      event: Schema.Union([
        record("content_block_delta", { delta: Schema.Struct({ text: words, thinking: words }) }),
        record("message_start", { message: Schema.Struct({ usage: MessageUsage }) }),
        record("message_delta", { usage: MessageUsage }),
      ]),
    }),
    Schema.Struct({
      type: Schema.Literals(["assistant", "user"]),
      parent_tool_use_id: words,
      is_api_error_message: maybe(Schema.Boolean),
      message: Schema.Struct({ id: words, content: Schema.Array(Block) }),
    }),
    record("control_response", {
      response: Schema.Struct({
        response: Schema.Struct({ session: Schema.Struct({ total_cost_usd: Schema.Finite, model_usage: ModelUsage }) }),
      }),
    }),
    record("system", { subtype: Schema.Literal("compact_boundary") }),
    Result,
  ]),
)

const totalsOf = (models: typeof ModelUsage.Type, cost: number): Totals => {
  const all = Object.values(models)
  return {
    input: all.reduce(
      (sum, used) => sum + used.inputTokens + used.cacheReadInputTokens + used.cacheCreationInputTokens,
      0,
    ),
    output: all.reduce((sum, used) => sum + used.outputTokens, 0),
    cost,
  }
}

const textOf = (content: unknown): string => {
  if (Array.isArray(content)) return content.map(textOf).join("\n")
  if (Predicate.hasProperty(content, "text")) return textOf(content.text)
  return Predicate.isString(content) ? content : ""
}

// `subtype` says "success" even after an API error.
const outcomeOf = ({ terminal_reason, subtype, is_error, api_error_status, result }: typeof Result.Type): EndEvent => {
  const reason = terminal_reason ?? (is_error ? subtype : "completed")
  if (reason === "completed" && !is_error) return ProcessHost.completed
  if (api_error_status) return ProcessHost.modelFailure(`Status ${api_error_status}: ${result ?? ""}`)
  if (is_error && result) return ProcessHost.modelFailure(result)
  const detail =
    reason === "budget_exhausted"
      ? "Claude Code stopped at the money cap."
      : `Claude Code stopped early: ${Text.oneLine(reason ?? "no reason given")}.`
  return { type: "end", outcome: "failed", detail }
}

export interface Listener {
  /** The model has answered, which cost money. */
  readonly onSpent: () => void
  readonly onResult: () => void
}

/** Every turn is a new session, so the session's totals are the turn's. */
export const makeReader = ({ onSpent, onResult }: Listener): ProcessHost.Reader => {
  const meter = makeMeter()
  const streamed = { input: 0, output: 0 }
  let end: EndEvent | undefined

  const blockEvents = (block: typeof Block.Type, batch: string | undefined, spoken: boolean): Array<HostEvent> => {
    const { type, id, name, tool_use_id, text, thinking } = block
    if (type === "tool_use" && id && name) return [{ type: "call", id, tool: name, args: block.input, batch }]
    if (type === "tool_result" && tool_use_id) {
      return [{ type: "result", id: tool_use_id, isError: block.is_error === true, output: textOf(block.content) }]
    }
    return spoken && (text || thinking) ? [{ type: "text", text: text ?? "", thinking: thinking ?? undefined }] : []
  }

  return {
    end: (code) => (code === 0 || end?.outcome !== "completed" ? end : undefined),
    read: (line): ReadonlyArray<HostEvent> | undefined => {
      // Claude Code waits for more input until it is closed, so even a result that cannot be read has to close it.
      if (Predicate.hasProperty(line, "type") && line.type === "result") onResult()
      const output = Option.getOrUndefined(decode(line))
      switch (output?.type) {
        case undefined:
          return Predicate.hasProperty(line, "type") ? [] : undefined
        case "stream_event": {
          const { event } = output
          if (event.type === "content_block_delta") {
            const { text, thinking } = event.delta
            if (output.parent_tool_use_id) return []
            if (text) return [{ type: "delta", channel: "text", text }]
            return thinking ? [{ type: "delta", channel: "thinking", text: thinking }] : []
          }
          if (event.type === "message_start") {
            const { input_tokens, cache_read_input_tokens, cache_creation_input_tokens } = event.message.usage
            streamed.input += (input_tokens ?? 0) + (cache_read_input_tokens ?? 0) + (cache_creation_input_tokens ?? 0)
          } else {
            streamed.output += event.usage.output_tokens ?? 0
            onSpent()
          }
          return meter(streamed)
        }
        case "assistant":
        case "user": {
          const { type, message, parent_tool_use_id, is_api_error_message } = output
          if (parent_tool_use_id) onSpent()
          // Subagents that work side by side say much the same, which is no loop.
          const spoken = type === "assistant" && !parent_tool_use_id && !is_api_error_message
          return message.content.flatMap((block) => blockEvents(block, message.id ?? undefined, spoken))
        }
        case "control_response": {
          const { model_usage, total_cost_usd } = output.response.response.session
          return meter(totalsOf(model_usage, total_cost_usd))
        }
        case "system":
          return [{ type: "compaction" }]
        case "result":
          // A background subagent brings a further result; the last one counts.
          end = outcomeOf(output)
          return meter(totalsOf(output.modelUsage ?? {}, output.total_cost_usd ?? 0))
      }
    },
  }
}
