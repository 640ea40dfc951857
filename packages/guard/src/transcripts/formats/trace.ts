/** The trace format of loopx itself. */
import type { Format } from "../format.ts"
import { outputOf, string } from "../json.ts"

/** What a turn's transcript holds beside the agent's own steps. */
const besideTheAgent = new Set(["turn", "phase", "log", "intervention", "check", "review", "omitted", "outcome"])

export const trace: Format = {
  name: "trace",
  recognises: ({ type, text, tool, id, output, turn_id }) =>
    (type === "turn" && typeof turn_id === "string") ||
    ((type === "prompt" || type === "text") && typeof text === "string") ||
    (type === "call" && typeof tool === "string") ||
    (type === "result" && id !== undefined && output !== undefined),
  reader: (out) => ({
    read(record) {
      const at = typeof record.at === "number" ? record.at : undefined
      const id = string(record.id)
      const text = string(record.text)
      out.at = at
      switch (record.type) {
        case "prompt":
          out.prompt(text)
          return true
        case "text":
          out.emit({ type: "text", text, thinking: string(record.thinking) || undefined, at })
          return true
        case "delta":
          out.emit({ type: "delta", channel: record.channel === "thinking" ? "thinking" : "text", text, at })
          return true
        case "call": {
          if (typeof record.tool !== "string") return false
          const [batch, parent] = [string(record.batch) || undefined, string(record.parent) || undefined]
          out.emit({ type: "call", id, tool: record.tool, args: record.args, batch, parent, at })
          return true
        }
        case "result":
          out.result(id, outputOf(record.output), record.isError === true)
          return true
        case "compaction":
          out.compaction()
          return true
        case "usage":
          out.usage(record)
          return true
        default:
          return besideTheAgent.has(string(record.type))
      }
    },
  }),
}
