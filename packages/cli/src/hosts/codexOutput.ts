/** Reads the output of `codex exec --json`. */
import { type EndEvent, type HostEvent, ProcessHost, Text } from "@loopx/core"
import { Option, Predicate, Schema } from "effect"
import { makeMeter, plus, type Totals } from "./Meter.ts"

const { record } = ProcessHost
const step = { id: Schema.String, status: Schema.optional(Schema.String) }

const Item = Schema.Union([
  Schema.Struct({ type: Schema.Literals(["agent_message", "reasoning"]), text: Schema.String }),
  record("error", { message: Schema.String }),
  record("command_execution", { ...step, command: Schema.String, aggregated_output: Schema.String }),
  record("file_change", { ...step, changes: Schema.Array(Schema.Struct({ path: Schema.String })) }),
  record("mcp_tool_call", { ...step, tool: Schema.String, arguments: Schema.optional(Schema.Unknown) }),
  record("collab_tool_call", { ...step, tool: Schema.String }),
  record("web_search", { ...step, query: Schema.String }),
])

const decode = Schema.decodeUnknownOption(
  Schema.Union([
    Schema.Struct({ type: Schema.Literals(["item.started", "item.completed"]), item: Item }),
    record("turn.completed", { usage: Schema.optional(Schema.Unknown) }),
    record("turn.failed", { error: Schema.Struct({ message: Schema.String }) }),
    record("error", { message: Schema.String }),
  ]),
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
    case "collab_tool_call":
      return { tool: item.tool, args: { call: item.id } }
    case "web_search":
      return { tool: "web_search", args: { query: item.query } }
  }
}

export interface Reader extends ProcessHost.Reader {
  /** Adds the usage of one request. The output tells usage only when a turn completes, and leaves subagents out. */
  readonly count: (usage: unknown) => ReadonlyArray<HostEvent>
}

/** Every turn is a new thread, so the thread's totals are the turn's. */
export const makeReader = (): Reader => {
  const amounts = ProcessHost.amounts()
  const meter = makeMeter(amounts)
  const totalsOf = (usage: unknown): Totals => ({
    input: amounts.read(usage, "input_tokens"),
    cached: amounts.read(usage, "cached_input_tokens"),
    output: amounts.read(usage, "output_tokens"),
  })
  const started = new Set<string>()
  let recorded: Totals = {}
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
          return meter(totalsOf(output.usage))
        case "turn.failed":
          end = ProcessHost.modelFailure(output.error.message)
          return []
        case "error":
          return [{ type: "log", text: Text.oneLine(output.message, 1000) }]
      }
    },
    count: (usage) => {
      recorded = plus(recorded, totalsOf(usage))
      return meter(recorded)
    },
  }
}
