/** pi's session files, versions 1 to 3, and the output of `pi --mode json`. */
import type { Format } from "../format.ts"
import { type Fields, fields, list, outputOf, string, textOf } from "../json.ts"

const bookkeeping =
  /^(?:(?:model|thinking_level)_change|custom(?:_message)?|label|session_info|usage|(?:agent|turn|tool_execution|message|auto_retry|auto_compaction|compaction|queue)_\w+)$/

export const pi: Format = {
  name: "pi",
  recognises: ({ type, message, cwd, timestamp }) =>
    (type === "session" && (cwd !== undefined || timestamp !== undefined)) ||
    ((type === "message" || type === "message_end") && fields(message).role !== undefined),
  reader(out) {
    let messages = 0
    let leaf: unknown

    const message = ({ role, content, usage, toolCallId, isError }: Fields) => {
      if (role === "user") out.prompt(textOf(content))
      if (role === "toolResult") out.result(string(toolCallId), outputOf(content), isError === true)
      if (role !== "assistant") return
      const blocks = list(content)
      messages++
      out.usage(usage)
      out.text(textOf(content), blocks.map((block) => string(block.thinking)).join(""))
      for (const block of blocks) {
        if (block.type === "toolCall") out.call(string(block.id), string(block.name), block.arguments, messages)
      }
    }

    return {
      read(record) {
        const type = string(record.type)
        // A session is a tree: on another branch, the model no longer has what it read on this one.
        if (typeof record.parentId === "string" && leaf !== undefined && record.parentId !== leaf) out.compaction()
        if (record.parentId !== undefined) leaf = record.id
        if (type === "session") out.cwd ??= string(record.cwd) || undefined
        else if (type === "message" || type === "message_end") message(fields(record.message))
        else if (/^(compaction(_end)?|branch_summary|context_edit)$/.test(type)) out.compaction()
        else return bookkeeping.test(type)
        return true
      },
    }
  },
}
