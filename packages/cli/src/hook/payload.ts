/** A host's hook payload in the guard's terms. It is read with type guards, because loading `Schema` would slow every call. */
import type { Trace } from "@loopx/core"
import type { HookHost } from "./wiring.ts"

export const field = (value: unknown, name: string): unknown =>
  typeof value === "object" && value !== null ? Reflect.get(value, name) : undefined

export const textField = (value: unknown, name: string): string | undefined => {
  const found = field(value, name)
  return typeof found === "string" ? found : undefined
}

export const listOf = (value: unknown): ReadonlyArray<unknown> => (Array.isArray(value) ? value : [])

export const parseJson = (text: string): unknown => {
  try {
    return JSON.parse(text)
  } catch {
    return undefined
  }
}

export interface ToolUse {
  /** Gemini CLI gives none. */
  readonly id: string | undefined
  readonly tool: string
  readonly args: unknown
}

export type Outcome = Pick<Trace.Result, "isError" | "output">

export type Happening =
  | { readonly type: "prompt" | "compaction" | "subagentEnd" | "sessionEnd" }
  | { readonly type: "call"; readonly use: ToolUse }
  | { readonly type: "result"; readonly use: ToolUse; readonly outcome: Outcome }
  /** Claude Code's list of a message's calls, among them those that failed before any other hook. */
  | { readonly type: "batch"; readonly results: ReadonlyArray<{ readonly use: ToolUse; readonly outcome: Outcome }> }

export interface Payload {
  readonly event: string
  readonly session: string
  /** Set inside a subagent. */
  readonly agent: string | undefined
  readonly cwd: string
  readonly transcript: string | undefined
  readonly timestamp: string | undefined
  readonly happening: Happening
}

export const asText = (value: unknown): string => (typeof value === "string" ? value : (JSON.stringify(value) ?? ""))

const toolUse = (json: unknown): ToolUse | undefined => {
  const tool = textField(json, "tool_name")
  return tool ? { id: textField(json, "tool_use_id") || undefined, tool, args: field(json, "tool_input") } : undefined
}

export const geminiOutcome = (response: unknown): Outcome => {
  // The process id changes with every run, and would make each result look new.
  const output = asText(field(response, "llmContent") ?? response).replace(
    /^(?:<\/?untrusted_context>|(?:Process Group PGID|Background PIDs): .*)$\n?/gm,
    "",
  )
  return { output, isError: Boolean(field(response, "error")) || /^Exit Code: [1-9]\d*\s*$(?![^])/m.test(output) }
}

const outcomeOf = (host: HookHost, json: unknown): Outcome => {
  const response = field(json, "tool_response")
  if (host === "gemini") return geminiOutcome(response)
  const stdout = textField(response, "stdout")
  const output = stdout === undefined ? asText(response) : `${stdout}\n${textField(response, "stderr") ?? ""}`.trim()
  return { output, isError: field(response, "isError") === true }
}

const happeningOf = (host: HookHost, event: string, json: unknown): Happening | undefined => {
  // A patch that Codex applies through the shell fires hooks of its own inside those of the shell call.
  const use = host === "codex" && field(json, "parent_tool_use_id") ? undefined : toolUse(json)
  switch (event) {
    case "UserPromptSubmit":
    case "BeforeAgent":
      // Claude Code announces the end of a subagent as if the user had typed it.
      return textField(json, "prompt")?.startsWith("<task-notification>") ? undefined : { type: "prompt" }
    case "SubagentStart":
      return { type: "prompt" }
    case "PreToolUse":
    case "BeforeTool":
      return use && { type: "call", use }
    case "PostToolUse":
    case "AfterTool":
      return use && { type: "result", use, outcome: outcomeOf(host, json) }
    case "PostToolUseFailure":
      if (field(json, "is_interrupt") === true) return undefined
      return use && { type: "result", use, outcome: { isError: true, output: asText(field(json, "error")) } }
    case "PostToolBatch": {
      const results = listOf(field(json, "tool_calls")).flatMap((call) => {
        const use = toolUse(call)
        return use?.id ? [{ use, outcome: { isError: true, output: asText(field(call, "tool_response")) } }] : []
      })
      return { type: "batch", results }
    }
    case "PostCompact":
      return { type: "compaction" }
    case "PreCompress":
      // Gemini CLI sends `auto` before every request, whether it then compacts or not.
      return textField(json, "trigger") === "manual" ? { type: "compaction" } : undefined
    case "SubagentStop":
      return textField(json, "agent_id") ? { type: "subagentEnd" } : undefined
    case "SessionEnd":
      return { type: "sessionEnd" }
    default:
      return undefined
  }
}

/** `undefined` for whatever is empty, malformed or of no interest. */
export const readPayload = (host: HookHost, input: string): Payload | undefined => {
  const json = parseJson(input)
  const event = textField(json, "hook_event_name")
  const session = textField(json, "session_id")
  const happening = event && happeningOf(host, event, json)
  if (!event || !session || !happening) return undefined
  return {
    event,
    session,
    agent: textField(json, "agent_id") || undefined,
    cwd: textField(json, "cwd") ?? "",
    transcript: textField(json, "transcript_path") || undefined,
    timestamp: textField(json, "timestamp"),
    happening,
  }
}
