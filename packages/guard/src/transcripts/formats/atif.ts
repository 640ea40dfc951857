/** The steps of the Agent Trajectory Interchange Format, version 1. */
import { type Format, reportsFailure } from "../format.ts"
import { argumentsOf, fields, list, outputOf, string, textOf } from "../json.ts"

export const atif: Format = {
  name: "atif",
  recognises: (step) => "step_id" in step && typeof step.source === "string",
  reader(out) {
    let steps = 0
    return {
      read(step) {
        if (step.source === "user") out.prompt(textOf(step.message))
        if (step.source === "system" && "context_management" in fields(step.extra)) out.compaction()
        if (step.source !== "agent") return step.source === "user" || step.source === "system"
        steps++
        out.usage(step.metrics)
        out.text(textOf(step.message), string(step.reasoning_content))
        const results = list(fields(step.observation).results)
        const ids = list(step.tool_calls).map((call, index) => {
          const id = string(call.tool_call_id) || `${steps}.${index}`
          out.call(id, string(call.function_name), argumentsOf(call.arguments), steps)
          return id
        })
        const unnamed = results.filter((result) => !ids.includes(string(result.source_call_id)))
        for (const [index, id] of ids.entries()) {
          // A terminal agent gets one screen for all the keystrokes of a step.
          const shared = unnamed.length === results.length ? unnamed[Math.min(index, unnamed.length - 1)] : undefined
          const result = results.find(({ source_call_id }) => source_call_id === id) ?? shared
          if (result === undefined) continue
          const output = outputOf(result.content)
          const flagged = fields(result.extra).is_error === true || fields(step.extra).tool_result_is_error === true
          out.result(id, output, flagged || reportsFailure(output))
        }
        return true
      },
    }
  },
}
