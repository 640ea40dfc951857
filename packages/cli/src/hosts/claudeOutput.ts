/** Reads Claude Code's `stream-json` output. */
import { type EndEvent, type FailureCause, type HostEvent, ProcessHost, Text } from "@loopx/core"
import { Option, Predicate, Schema } from "effect"
import { makeMeter, plus, type Totals } from "./Meter.ts"

const { record } = ProcessHost
const maybe = <S extends Schema.Top>(schema: S) => Schema.optional(Schema.NullOr(schema))
const count = maybe(Schema.Finite)
const words = maybe(Schema.String)

const usage = Schema.optional(Schema.Unknown)

/** By model. Unlike a result's `usage`, this includes subagents, and is filled in when the budget runs out. */
const ModelUsage = maybe(Schema.Record(Schema.String, Schema.Unknown))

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
  api_error: words,
  api_error_type: words,
  result: words,
  total_cost_usd: usage,
  modelUsage: ModelUsage,
})

const decode = Schema.decodeUnknownOption(
  Schema.Union([
    record("stream_event", {
      parent_tool_use_id: words,
      event: Schema.Union([
        record("content_block_delta", { delta: Schema.Struct({ text: words, thinking: words }) }),
        record("message_start", { message: Schema.Struct({ usage }) }),
        record("message_delta", { usage }),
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
        response: Schema.Struct({ session: Schema.Struct({ total_cost_usd: usage, model_usage: ModelUsage }) }),
      }),
    }),
    record("system", { subtype: Schema.Literals(["compact_boundary", "init"]) }),
    record("system", {
      subtype: Schema.Literal("background_tasks_changed"),
      tasks: Schema.Array(Schema.Struct({ task_type: words })),
    }),
    record("system", { subtype: Schema.Literal("model_fallback"), content: Schema.String }),
    record("system", { subtype: Schema.Literal("api_retry"), error: words }),
    record("rate_limit_event", { rate_limit_info: Schema.Struct({ status: Schema.String, resetsAt: count }) }),
    Result,
  ]),
)

const totalsOf = ({ read }: ProcessHost.Amounts, models: typeof ModelUsage.Type, session: object): Totals => {
  const each = Object.values(models ?? {}).map((used): Totals => {
    const cached = read(used, "cacheReadInputTokens")
    const input = read(used, "inputTokens") + cached + read(used, "cacheCreationInputTokens")
    return { input, cached, output: read(used, "outputTokens") }
  })
  return { ...each.reduce(plus, {}), cost: read(session, "total_cost_usd") }
}

const textOf = (content: unknown): string => {
  if (Array.isArray(content)) return content.map(textOf).join("\n")
  if (Predicate.hasProperty(content, "text")) return textOf(content.text)
  return Predicate.isString(content) ? content : ""
}

/** By a result's `api_error` or `api_error_type`. */
const causes: Readonly<Record<string, FailureCause>> = {
  usage_limit_reached: "limit",
  authentication_error: "sign_in",
  billing_error: "credits",
  not_found_error: "model",
  overloaded_error: "outage",
  api_error: "outage",
}

// `subtype` says "success" even after an API error.
const outcomeOf = (output: typeof Result.Type, resetsAt: number | undefined): EndEvent => {
  const { terminal_reason, subtype, is_error, api_error_status: status, api_error, api_error_type, result } = output
  const reason = terminal_reason ?? (is_error ? subtype : "completed")
  if (reason === "completed" && !is_error) return ProcessHost.completed
  if (status || (is_error && result)) {
    const limited = resetsAt !== undefined && (status ?? 429) === 429
    const cause = limited ? "limit" : (causes[api_error ?? ""] ?? causes[api_error_type ?? ""])
    return ProcessHost.modelFailure(result || `Status ${status}.`, { cause, status: status ?? undefined, resetsAt })
  }
  const detail =
    reason === "budget_exhausted"
      ? "Claude Code stopped at the money cap."
      : `Claude Code stopped early: ${Text.oneLine(reason ?? "no reason given")}.`
  return { type: "end", outcome: "failed", detail }
}

export interface Listener {
  /** The model has answered, which cost money. */
  readonly onSpent: () => void
  readonly onLine: (line: unknown) => void
  /** `idle`: it has answered, and stays only for commands in the background. One that ends sets it working again. */
  readonly onActivity: (activity: "working" | "idle" | "finished") => void
}

export interface Reader extends ProcessHost.Reader {
  /** Call it before ending the program: one that was only idle has still finished its turn. */
  readonly beforeStop: () => void
}

/** Every turn is a new session, so the session's totals are the turn's. */
export const makeReader = ({ onSpent, onLine, onActivity }: Listener): Reader => {
  const amounts = ProcessHost.amounts()
  const meter = makeMeter(amounts)
  let streamed: Totals = {}
  let background: ReadonlyArray<{ readonly task_type?: string | null | undefined }> = []
  let resetsAt: number | undefined
  let answered = false
  let stoppedIdle = false
  let end: EndEvent | undefined

  const isIdle = (): boolean => answered && !background.some(({ task_type }) => /agent|workflow/.test(task_type ?? ""))
  const report = (): void =>
    onActivity(answered && background.length === 0 ? "finished" : isIdle() ? "idle" : "working")

  const resume = (): void => {
    answered = false
    report()
  }

  const blockEvents = (block: typeof Block.Type, batch: string | undefined, spoken: boolean): Array<HostEvent> => {
    const { type, id, name, tool_use_id, text, thinking } = block
    if (type === "tool_use" && id && name) return [{ type: "call", id, tool: name, args: block.input, batch }]
    if (type === "tool_result" && tool_use_id) {
      return [{ type: "result", id: tool_use_id, isError: block.is_error === true, output: textOf(block.content) }]
    }
    return spoken && (text || thinking) ? [{ type: "text", text: text ?? "", thinking: thinking ?? undefined }] : []
  }

  return {
    beforeStop: () => void (stoppedIdle = isIdle()),
    end: (code) => (code === 0 || stoppedIdle || end?.outcome !== "completed" ? end : undefined),
    read: (line): ReadonlyArray<HostEvent> | undefined => {
      onLine(line)
      const output = Option.getOrUndefined(decode(line))
      switch (output?.type) {
        case undefined:
          if (!Predicate.hasProperty(line, "type")) return undefined
          if (line.type === "result") onActivity("finished")
          return []
        case "stream_event": {
          const { event } = output
          if (event.type === "content_block_delta") {
            const { text, thinking } = event.delta
            if (output.parent_tool_use_id) return []
            if (text) return [{ type: "delta", channel: "text", text }]
            return thinking ? [{ type: "delta", channel: "thinking", text: thinking }] : []
          }
          if (event.type === "message_start") {
            const { usage } = event.message
            const cached = amounts.read(usage, "cache_read_input_tokens")
            const fresh = amounts.read(usage, "input_tokens") + amounts.read(usage, "cache_creation_input_tokens")
            streamed = plus(streamed, { input: fresh + cached, cached })
            if (answered && !output.parent_tool_use_id) resume()
          } else {
            streamed = plus(streamed, { output: amounts.read(event.usage, "output_tokens") })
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
          const { session } = output.response.response
          return meter(totalsOf(amounts, session.model_usage, session))
        }
        case "rate_limit_event": {
          const { status, resetsAt: seconds } = output.rate_limit_info
          resetsAt = status === "rejected" && seconds ? seconds * 1000 : undefined
          return []
        }
        case "system":
          if (output.subtype === "compact_boundary") return [{ type: "compaction" }]
          if (output.subtype === "model_fallback") return [{ type: "log", level: "warning", text: output.content }]
          if (output.subtype === "api_retry")
            return [{ type: "log", text: `Claude Code retries after: ${output.error}` }]
          if (output.subtype !== "background_tasks_changed") {
            resume()
            return []
          }
          background = output.tasks
          // The end of a task brings a further result.
          if (answered) onActivity(isIdle() ? "idle" : "working")
          return []
        case "result":
          end = outcomeOf(output, resetsAt)
          answered = true
          report()
          return meter(totalsOf(amounts, output.modelUsage, output))
      }
    },
  }
}
