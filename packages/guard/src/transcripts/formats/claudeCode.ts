/** Claude Code's session files, and the output of `claude -p --output-format stream-json`. */
import type { Format } from "../format.ts"
import { type Fields, fields, isFields, list, outputOf, string, textOf } from "../json.ts"

/** Nearly every release adds a record about the session, and names it with a hyphen: `call-started`, `cost-state`. */
const bookkeeping = /^(?:summary|result|stream_event|rate_limit_event|tool_progress|tag|mode|relocated|\w+-[\w-]+)$/
/** User messages that no person wrote. */
const injected = /^\s*<(?:task-notification|local-command-\w+|system-reminder|bash-std\w+)>/
const rememberedRecords = 100_000

export const claudeCode: Format = {
  name: "claude-code",
  recognises: (record) =>
    typeof record.type === "string" &&
    ("sessionId" in record ||
      "parentUuid" in record ||
      "leafUuid" in record ||
      ("session_id" in record && /^(system|user|assistant)$/.test(record.type)) ||
      record.type === "file-history-snapshot" ||
      record.type === fields(record.message).role),
  reader(out) {
    const root = out.thread
    const seen = new Set<string>()
    const isNew = (key: string) => {
      if (seen.size >= rememberedRecords) seen.clear()
      return seen.size < seen.add(key).size
    }
    // Each block of one reply is a record of its own, with the reply's id and usage repeated.
    let reply = ""
    let thinking = ""
    const flush = (text = "") => {
      out.text(text, thinking)
      thinking = ""
    }

    const assistant = ({ id, model, usage, content }: Fields) => {
      if (model === "<synthetic>") return
      const key = string(id) || `line ${out.line}`
      if (key !== reply) {
        flush()
        out.usage(usage)
      }
      reply = key
      const blocks = list(content)
      thinking += blocks.map((block) => string(block.thinking)).join("")
      const calls = blocks.filter((block) => block.type === "tool_use")
      const text = textOf(content)
      if (text !== "" || calls.length > 0) flush(text)
      // Some releases write a reply again each time it grows by a block.
      for (const call of calls) {
        if (call.id === undefined || isNew(`${out.thread} ${reply} ${string(call.id)}`))
          out.call(string(call.id), string(call.name), call.input, reply)
      }
    }

    const user = (record: Fields) => {
      const { content } = fields(record.message)
      const results = list(content).filter((block) => block.type === "tool_result")
      flush()
      for (const block of results)
        out.result(string(block.tool_use_id), outputOf(block.content), block.is_error === true)
      if (results.length > 0 || record.isMeta === true) return
      const text = textOf(content)
      if (record.isCompactSummary === true) out.compaction()
      else if (!injected.test(text)) out.prompt(text)
    }

    const message = (record: Fields, agent: string) => {
      // A resumed session writes its earlier records again.
      const uuid = string(record.uuid)
      const key = `${uuid} ${string(record.timestamp)} ${string(list(fields(record.message).content)[0]?.id)}`
      if (uuid !== "" && !isNew(key)) return
      if (out.thread !== root + agent) flush()
      out.thread = root + agent
      if (record.type === "assistant") assistant(fields(record.message))
      else user(record)
    }

    return {
      read(record) {
        out.cwd ??= string(record.cwd) || undefined
        switch (record.type) {
          case "user":
          case "assistant": {
            const sidechain = record.isSidechain === true ? string(record.agentId) || "sidechain" : ""
            message(record, sidechain || string(record.parent_tool_use_id))
            return true
          }
          case "progress": {
            const { type, agentId, message: inner } = fields(record.data)
            if (type === "agent_progress" && isFields(inner)) message(inner, string(agentId ?? record.parentToolUseID))
            return true
          }
          case "system":
            if (string(record.subtype).endsWith("compact_boundary")) out.compaction()
            return true
          case "attachment": {
            const { type, prompt } = fields(record.attachment)
            if (type === "queued_command" && !injected.test(textOf(prompt))) out.prompt(textOf(prompt))
            return true
          }
          default:
            return bookkeeping.test(string(record.type))
        }
      },
      end: flush,
    }
  },
}
