/** Reads Codex's transcripts for what its output leaves out: usage as it accrues, subagents, and scripts that failed. */
import { type HostEvent, ProcessHost } from "@loopx/core"
import { createReplay, type Settings } from "@loopx/guard"
import { Option, Schema } from "effect"
import { scriptOutcome } from "../hook/codexTranscript.ts"

const { record } = ProcessHost

const decode = Schema.decodeUnknownOption(
  Schema.fromJsonString(
    Schema.Union([
      record("session_meta", { payload: Schema.Struct({ parent_thread_id: Schema.String }) }),
      record("token_usage_record", { payload: Schema.Struct({ response_id: Schema.String, usage: Schema.Unknown }) }),
      record("compacted", {}),
      record("response_item", {
        payload: Schema.Union([
          record("custom_tool_call", { call_id: Schema.String, name: Schema.Literal("exec"), input: Schema.String }),
          record("custom_tool_call_output", { call_id: Schema.String, output: Schema.Unknown }),
        ]),
      }),
    ]),
  ),
)

export type RolloutReader = (line: string) => ReadonlyArray<HostEvent>

/** Gives a reader for each transcript of one turn. `count` takes the usage of one request. */
export const rolloutReaders = (
  count: (usage: unknown) => ReadonlyArray<HostEvent>,
  settings: Partial<Settings>,
): (() => RolloutReader) => {
  // A forked subagent's transcript repeats its parent's.
  const seen = new Set<string>()
  const isNew = (id: string): boolean => seen.size < seen.add(id).size

  return () => {
    const scripts = new Map<string, string>()
    const failures = createReplay(settings)
    let ofSubagent = false

    /** A script that fails before its first call reaches no hook, so an unbroken run of failures is judged here. */
    const scriptEvents = (id: string, input: string, answer: unknown): ReadonlyArray<HostEvent> => {
      const { status, output } = scriptOutcome(answer)
      const call = { type: "call", id, tool: "exec", args: { input } } as const
      const result = { type: "result", id, isError: status === "failed", output } as const
      if (status !== "failed" || output.includes("blocked by PreToolUse hook")) {
        failures.push({ type: "prompt", text: "" })
        return ofSubagent ? [call, result] : []
      }
      const found = [failures.push(call), failures.push(result)].find((one) => one?.kind === "abort" && !one.resume)
      if (found === undefined) return [call, result]
      return [call, result, { type: "intervention", kind: "abort", finding: found.finding, reason: found.reason }]
    }

    return (line) => {
      const entry = Option.getOrUndefined(decode(line))
      switch (entry?.type) {
        case undefined:
          return []
        case "session_meta":
          ofSubagent = true
          return []
        case "token_usage_record":
          return isNew(entry.payload.response_id) ? count(entry.payload.usage) : []
        case "compacted":
          return ofSubagent ? [] : [{ type: "compaction" }]
        case "response_item": {
          const { payload } = entry
          if (payload.type === "custom_tool_call") {
            if (isNew(payload.call_id)) scripts.set(payload.call_id, payload.input)
            return []
          }
          const input = scripts.get(payload.call_id)
          scripts.delete(payload.call_id)
          return input === undefined ? [] : scriptEvents(payload.call_id, input, payload.output)
        }
      }
    }
  }
}
