/** The items of OpenAI's Responses API, which Codex and several harnesses store as they are. */
import { type Reader, type Recorder, reportsFailure } from "../format.ts"
import { argumentsOf, fields, isImage, list, number, outputOf, parse, string, textOf } from "../json.ts"

/** Context that Codex sends in the user's name. */
const injected =
  /^\s*(?:<(?:environment_context|user_instructions|subagent_notification|skill|hook_prompt)\b|# AGENTS\.md)/

export const responseItems = (out: Recorder): Reader => {
  let batch = 0
  let thinking = ""
  const flush = (text = "") => {
    out.text(text, thinking)
    thinking = ""
  }

  /** A call whose image is still to come. Codex once sent it after the result, in the user's name. */
  let viewing: string | undefined
  /** The calls since the last result or message. A stream lists a call when it is done, and again in the response. */
  const listed = new Set<string>()
  const endBatch = () => {
    batch++
    listed.clear()
  }

  return {
    read(item) {
      const id = string(item.call_id ?? item.id)
      switch (item.type) {
        case "message": {
          const text = textOf(item.content)
          const images = list(item.content).filter(isImage)
          const viewer = viewing
          viewing = undefined
          if (viewer !== undefined && images.length > 0) {
            out.result(viewer, outputOf(images), false)
            return true
          }
          flush(item.role === "assistant" ? text : "")
          if (item.role === "user" && !injected.test(text)) out.prompt(text)
          endBatch()
          return true
        }
        // The tools that a model of Codex's code mode is offered.
        case "additional_tools":
          return true
        case "reasoning":
          flush()
          thinking = textOf(item.content) || textOf(item.summary)
          return true
        case "function_call":
        case "custom_tool_call":
        case "local_shell_call":
          if (id !== "" && listed.has(id)) return true
          listed.add(id)
          flush()
          out.call(id, string(item.name) || "shell", argumentsOf(item.arguments ?? item.input ?? item.action), batch)
          return true
        case "function_call_output":
        case "custom_tool_call_output":
        case "local_shell_call_output": {
          const { content = item.output, success } = fields(item.output)
          const text = outputOf(content)
          // Codex once wrapped a command's output in JSON, beside its exit code.
          const { output, metadata } = fields(text.startsWith('{"output"') ? parse(text) : undefined)
          if (typeof output === "string") out.result(id, output, number(fields(metadata).exit_code) !== 0)
          else if (text === "attached local image path") viewing = id
          else out.result(id, text, success === false || reportsFailure(text))
          endBatch()
          return true
        }
        case "compaction":
        case "compaction_summary":
        case "context_compaction":
          out.compaction()
          return true
        default:
          // The provider runs these itself, so no guard sees them.
          return /^(?:(?:web|tool|file)_search_\w+|image_generation_call|ghost_snapshot)$/.test(string(item.type))
      }
    },
    end: flush,
  }
}
