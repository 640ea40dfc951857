/** One small run in each format: the prompt "fix it", the words "Testing.", and `make test` failing with "boom". */
import { Readable } from "node:stream"
import { Effect } from "effect"
import { type Entry, read } from "../../src/transcripts/index.ts"

export const jsonl = (records: ReadonlyArray<unknown>) =>
  records.map((record) => `${JSON.stringify(record)}\n`).join("")
export const pretty = (document: unknown) => JSON.stringify(document, null, 2)

const reading = (content: string | Buffer, chunkSize: number, entries: Array<Entry> = []) => {
  const bytes = Buffer.from(content)
  const chunks = Array.from({ length: Math.ceil(bytes.length / chunkSize) }, (_, index) =>
    bytes.subarray(index * chunkSize, (index + 1) * chunkSize),
  )
  return read(Readable.from(chunks), "run.log", (entry) => entries.push(entry))
}

export const readAll = async (content: string | Buffer, chunkSize = 65_536) => {
  const entries: Array<Entry> = []
  const summary = await Effect.runPromise(reading(content, chunkSize, entries))
  const events = entries.map(({ event }) => event)
  return { ...summary, entries, events, calls: entries.filter(({ event }) => event.type === "call") }
}
export const refusal = (content: string | Buffer) => Effect.runPromise(Effect.flip(reading(content, 65_536)))

const args = { command: "make test" }
const text = (words: string, type = "text") => [{ type, text: words }]
const toolCall = { id: "c1", type: "function", function: { name: "bash", arguments: JSON.stringify(args) } }
const usage = { prompt_tokens: 90, completion_tokens: 10, prompt_tokens_details: { cached_tokens: 60 } }

export const trace = [
  { type: "prompt", text: "fix it" },
  { type: "text", text: "Testing.", thinking: "naïve 日本語 😀" },
  { type: "call", id: "c1", tool: "bash", args },
  { type: "result", id: "c1", isError: true, output: "boom" },
]

export const pi = [
  { type: "session", version: 3, id: "s", cwd: "/shop" },
  { type: "model_change", id: "0", parentId: null },
  ...[
    { role: "user", content: "fix it" },
    {
      role: "assistant",
      content: [...text("Testing."), { type: "toolCall", id: "c1", name: "bash", arguments: args }],
      usage: { input: 20, output: 10, cacheRead: 60, cacheWrite: 10 },
    },
    { role: "toolResult", toolCallId: "c1", content: text("boom"), isError: true },
  ].map((message, index) => ({ type: "message", id: `${index + 1}`, parentId: `${index}`, message })),
]

const claudeUsage = {
  input_tokens: 20,
  output_tokens: 10,
  cache_read_input_tokens: 60,
  cache_creation_input_tokens: 10,
}
export const anthropic = [
  { role: "user", content: "fix it" },
  { role: "assistant", id: "m1", usage: claudeUsage, content: text("Testing.") },
  {
    role: "assistant",
    id: "m1",
    usage: claudeUsage,
    content: [{ type: "tool_use", id: "c1", name: "Bash", input: args }],
  },
  { role: "user", content: [{ type: "tool_result", tool_use_id: "c1", content: text("boom"), is_error: true }] },
]
export const claude = anthropic.map((message, index) => ({
  type: message.role,
  sessionId: "s",
  uuid: `u${index}`,
  cwd: "/shop",
  message,
}))

export const responses = [
  { type: "message", role: "user", content: text("<environment_context>…</environment_context>", "input_text") },
  { type: "message", role: "user", content: text("fix it", "input_text") },
  { type: "reasoning", summary: text("hm", "summary_text") },
  { type: "message", role: "assistant", content: text("Testing.", "output_text") },
  { type: "function_call", call_id: "c1", name: "shell", arguments: JSON.stringify(args) },
  { type: "function_call_output", call_id: "c1", output: "Process exited with code 2\nOutput:\nboom" },
]
const counted = { input_tokens: 90, cached_input_tokens: 60, output_tokens: 10, total_tokens: 100 }
const tokenCount = { type: "token_count", info: { total_token_usage: counted, last_token_usage: counted } }
export const codex = [
  { type: "session_meta", payload: { cwd: "/shop" } },
  { type: "event_msg", payload: { type: "user_message", message: "fix it" } },
  ...responses.map((payload) => ({ type: "response_item", payload })),
  { type: "event_msg", payload: tokenCount },
  { type: "event_msg", payload: tokenCount },
]
export const earlyCodex = [
  { id: "s", timestamp: "2025-05-01T00:00:00Z", instructions: null },
  { record_type: "state" },
  ...responses.slice(0, 4),
  { type: "local_shell_call", call_id: "c1", action: args },
  { type: "function_call_output", call_id: "c1", output: '{"output":"boom","metadata":{"exit_code":2}}' },
]

export const atif = {
  schema_version: "ATIF-v1.6",
  steps: [
    { step_id: 1, source: "system", message: "Be brief." },
    { step_id: 2, source: "user", message: text("fix it") },
    {
      step_id: 3,
      source: "agent",
      message: "Testing.",
      tool_calls: [{ tool_call_id: "c1", function_name: "bash", arguments: args }],
      observation: { results: [{ content: "Error: boom" }] },
      metrics: { prompt_tokens: 90, completion_tokens: 10, cached_tokens: 60 },
    },
  ],
}

export const chat = [
  { role: "system", content: "Be brief." },
  { role: "user", content: "fix it" },
  { role: "assistant", content: "Testing.", tool_calls: [toolCall] },
  { role: "tool", tool_call_id: "c1", content: "Error: boom" },
]
export const tagged = [
  chat[1],
  { role: "assistant", content: "Testing.\n<function=bash>\n<parameter=command>make test</parameter>\n</function>" },
  { role: "user", content: "Error: boom" },
]

export const sweAgent = {
  history: chat,
  trajectory: [{ thought: "Testing.", action: "make test\n", observation: "Error: boom" }],
}

export const mini = [
  chat[1],
  { role: "assistant", content: "Testing.\n```bash\na\n```\n```bash\nb\n```" },
  { role: "user", content: "Give exactly one action." },
  { role: "assistant", content: "Testing.\n```bash\nmake test\n```", extra: { response: { usage } } },
  { role: "user", content: text("<returncode>2</returncode>\n<output>boom</output>") },
]
export const miniWithTools = {
  trajectory_format: "mini-swe-agent-1.1",
  messages: [
    ...chat.slice(0, 3),
    { role: "tool", tool_call_id: "c1", content: '{\n  "returncode": 2,\n  "output": "boom"}' },
    { role: "exit", content: "LimitsExceeded" },
  ],
}

export const openHands = [
  { id: 0, source: "agent", action: "system", args: { content: "Be brief." } },
  { id: 1, source: "user", action: "message", args: { content: "fix it" } },
  { id: 2, source: "user", action: "recall", args: {} },
  { id: 3, source: "environment", observation: "recall", cause: 2, content: "", extras: {} },
  {
    id: 4,
    source: "agent",
    action: "run",
    args: { ...args, thought: "Testing.", hidden: false },
    tool_call_metadata: { model_response: { id: "r1", usage } },
  },
  { id: 5, source: "agent", observation: "run", cause: 4, content: "boom", extras: { metadata: { exit_code: 2 } } },
]
export const openHandsSdk = [
  { kind: "SystemPromptEvent", source: "agent" },
  { kind: "MessageEvent", source: "user", llm_message: { content: text("fix it") } },
  {
    kind: "ActionEvent",
    source: "agent",
    tool_call_id: "c1",
    tool_name: "terminal",
    thought: text("Testing."),
    action: { ...args, kind: "TerminalAction", timeout: null },
  },
  { kind: "ObservationEvent", tool_call_id: "c1", observation: { content: text("boom"), exit_code: 2 } },
]
