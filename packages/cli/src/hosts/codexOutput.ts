/** Reads the output of `codex exec --json`, and the usage in Codex's transcripts. */
import { type EndEvent, type HostEvent, ProcessHost, Text } from "@loopx/core"
import { Option, Predicate, Schema } from "effect"
import { makeMeter } from "./Meter.ts"

const { record } = ProcessHost
const Usage = Schema.Struct({ input_tokens: Schema.Finite, output_tokens: Schema.Finite })
const step = { id: Schema.String, status: Schema.optional(Schema.String) }

const Item = Schema.Union([
  Schema.Struct({ type: Schema.Literals(["agent_message", "reasoning"]), text: Schema.String }),
  record("error", { message: Schema.String }),
  record("command_execution", { ...step, command: Schema.String, aggregated_output: Schema.String }),
  record("file_change", { ...step, changes: Schema.Array(Schema.Struct({ path: Schema.String })) }),
  record("mcp_tool_call", { ...step, tool: Schema.String, arguments: Schema.optional(Schema.Unknown) }),
  record("web_search", { ...step, query: Schema.String }),
])

const decode = Schema.decodeUnknownOption(
  Schema.Union([
    Schema.Struct({ type: Schema.Literals(["item.started", "item.completed"]), item: Item }),
    record("turn.completed", { usage: Usage }),
    record("turn.failed", { error: Schema.Struct({ message: Schema.String }) }),
    record("error", { message: Schema.String }),
  ]),
)

const decodeUsageRecord = Schema.decodeUnknownOption(
  Schema.fromJsonString(
    record("token_usage_record", { payload: Schema.Struct({ response_id: Schema.String, usage: Usage }) }),
  ),
)

const callOf = (item: Extract<typeof Item.Type, { id: string }>): { tool: string; args: unknown } => {
  switch (item.type) {
    case "command_execution":
      return { tool: "shell", args: { command: item.command } }
    case "file_change":
      // The output leaves the patch out, and two patches of one file must not pass for one call made twice.
      return { tool: "apply_patch", args: { path: item.changes.map(({ path }) => path).join(", "), patch: item.id } }
    case "mcp_tool_call":
      return { tool: item.tool, args: item.arguments }
    case "web_search":
      return { tool: "web_search", args: { query: item.query } }
  }
}

export interface Reader extends ProcessHost.Reader {
  readonly readTranscript: (line: string) => ReadonlyArray<HostEvent>
}

/** Every turn is a new thread, so the thread's totals are the turn's. */
export const makeReader = (): Reader => {
  const meter = makeMeter()
  const started = new Set<string>()
  const responses = new Set<string>()
  const recorded = { input: 0, output: 0 }
  let end: EndEvent | undefined

  const itemEvents = (item: typeof Item.Type, finished: boolean): ReadonlyArray<HostEvent> => {
    // An item of this type can be a mere warning.
    if (item.type === "error") return [{ type: "log", text: Text.oneLine(item.message, 1000) }]
    if (!("id" in item)) {
      const said = item.type === "reasoning" ? { text: "", thinking: item.text } : { text: item.text }
      return finished ? [{ type: "text", ...said }] : []
    }
    const { id, status = "completed" } = item
    const call: ReadonlyArray<HostEvent> = started.delete(id) ? [] : [{ type: "call", id, ...callOf(item) }]
    if (!finished) started.add(id)
    const output = item.type === "command_execution" ? item.aggregated_output : ""
    return finished ? [...call, { type: "result", id, isError: status !== "completed", output }] : call
  }

  return {
    end: (code) => (code === 0 || end?.outcome !== "completed" ? end : undefined),
    read: (line) => {
      const output = Option.getOrUndefined(decode(line))
      switch (output?.type) {
        case undefined:
          return Predicate.hasProperty(line, "type") ? [] : undefined
        case "item.started":
        case "item.completed":
          return itemEvents(output.item, output.type === "item.completed")
        case "turn.completed":
          end = ProcessHost.completed
          return meter({ input: output.usage.input_tokens, output: output.usage.output_tokens })
        case "turn.failed":
          end = ProcessHost.modelFailure(output.error.message)
          return []
        case "error":
          return [{ type: "log", text: Text.oneLine(output.message, 1000) }]
      }
    },
    // The output tells usage only when a turn completes, and leaves subagents out. Transcripts have every request.
    readTranscript: (line) => {
      if (!line.includes('"token_usage_record"')) return []
      const payload = Option.getOrUndefined(decodeUsageRecord(line))?.payload
      // A forked subagent's transcript repeats its parent's.
      if (payload === undefined || responses.has(payload.response_id)) return []
      responses.add(payload.response_id)
      recorded.input += payload.usage.input_tokens
      recorded.output += payload.usage.output_tokens
      return meter(recorded)
    },
  }
}
