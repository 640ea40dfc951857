/** The run of `samples.ts`, as OpenCode, Gemini CLI, Copilot CLI and Cline store it. */
const args = { command: "make test" }
export const text = (words: string) => ({ type: "text", text: words })

const tokens = { input: 20, output: 5, reasoning: 5, cache: { read: 60, write: 10 } }
const time = { created: 1_770_000_000_000 }
const ran = { status: "completed", input: args, metadata: { exit: 2 } }
export const openCode = {
  info: { id: "ses_1", directory: "/shop" },
  messages: [
    { info: { role: "user", time }, parts: [text("fix it"), { ...text("Called the Read tool"), synthetic: true }] },
    {
      info: { role: "assistant", time, tokens },
      parts: [
        { type: "step-start" },
        text("Testing."),
        { type: "tool", callID: "c1", tool: "bash", state: { ...ran, output: "boom" } },
        { type: "step-finish", tokens },
        { type: "patch", files: [] },
      ],
    },
  ],
}
const toolInvocation = { state: "result", toolCallId: "c1", toolName: "bash", args, result: "Error: boom" }
export const earlyOpenCode = [
  { role: "user", metadata: { time }, parts: [text("fix it")] },
  { role: "assistant", metadata: { time }, parts: [text("Testing."), { type: "tool-invocation", toolInvocation }] },
]
export const openCodeVersion2 = {
  info: { id: "ses_1" },
  messages: [
    { id: "msg_0", type: "model-switched", time },
    { id: "msg_1", type: "user", time, text: "fix it" },
    {
      id: "msg_2",
      type: "assistant",
      time,
      tokens,
      content: [text("Testing."), { type: "tool", id: "c1", name: "bash", state: { ...ran, content: [text("boom")] } }],
    },
  ],
}

const name = "run_shell_command"
const output = "Command: make test\nDirectory: (root)\nOutput: boom\nExit Code: 2\nProcess Group PGID: 4711"
const response = { functionResponse: { id: "c1", name, response: { output } } }
const head = { sessionId: "s", projectHash: "p" }
export const geminiMessage = (id: string, type: string, content: unknown) => ({ id, timestamp: "2026", type, content })
const reply = { ...geminiMessage("2", "gemini", "Testing."), tokens: { input: 90, output: 10, cached: 60 } }
const answered = { ...reply, toolCalls: [{ id: "c1", name, args, status: "success", result: [response] }] }
export const geminiDocument = {
  ...head,
  messages: [geminiMessage("0", "info", "Signed in."), geminiMessage("1", "user", "fix it"), answered],
}
export const geminiLines = [
  head,
  geminiMessage("0", "user", [{ text: "<session_context>" }]),
  geminiMessage("1", "user", [{ text: "fix it" }]),
  reply,
  { $set: { lastUpdated: "2026" } },
  { ...reply, toolCalls: [{ id: "c1", name, args, status: "scheduled" }] },
  answered,
  geminiMessage("3", "user", [response]),
  { $set: { messages: [geminiMessage("1", "user", "fix it"), answered] } },
  { $patch: { updates: [] } },
]
export const geminiChat = [
  { role: "user", parts: [{ text: "fix it" }] },
  { role: "model", parts: [{ text: "Testing." }, { functionCall: { name, args } }] },
  { role: "user", parts: [response] },
]
export const qwen = ["user", "assistant", "tool_result"].map((type, index) => ({
  type,
  sessionId: "s",
  message: geminiChat[index],
}))

export const copilot = Object.entries({
  "session.start": { context: { cwd: "/shop" } },
  "user.message": { content: "fix it", transformedContent: "<current_datetime/> fix it" },
  "assistant.turn_start": {},
  "assistant.message": { content: "Testing.", toolRequests: [{ toolCallId: "c1", name: "bash", arguments: args }] },
  "tool.execution_start": { toolCallId: "c1", toolName: "bash", arguments: args },
  "hook.start": {},
  "tool.execution_complete": {
    toolCallId: "c1",
    success: true,
    result: { content: "boom\n<exited with exit code 2>" },
  },
}).map(([type, data]) => ({ type, data }))

const details = text("<environment_details>\n# Current Time\n10:04:17\n</environment_details>")
const task = { role: "user", content: [text("<task>\nfix it\n</task>"), text("# task_progress RECOMMENDED"), details] }
const heading = "[execute_command for 'make test'] Result:"
const failure = "Command failed with exit code 2.\nboom"
const toolUse = { type: "tool_use", id: "c1", name: "execute_command", input: { ...args, task_progress: "- [ ] Test" } }
export const clineTags = [
  task,
  {
    role: "assistant",
    content: "Testing. No <read_file> yet.\n<execute_command>\n<command>make test</command>\n</execute_command>",
  },
  { role: "user", content: [text(heading), text(failure), details] },
  { role: "assistant", content: [] },
  { role: "user", content: [text("[ERROR] You did not use a tool in your previous response!"), details] },
]
export const cline = [
  task,
  {
    role: "assistant",
    content: [text("Testing."), toolUse],
    metrics: { tokens: { prompt: 90, completion: 10, cached: 60 } },
  },
  { role: "user", content: [text(`${heading}\n${failure}`), details] },
]
const operation = { query: "make test", result: "", error: "boom", success: false, duration: 17 }
export const clineMessages = {
  version: 1,
  agent: "lead",
  sessionId: "s",
  messages: [
    { role: "user", content: [text('<user_input mode="act">fix it</user_input>')] },
    { role: "assistant", content: [text("Testing."), toolUse] },
    { role: "user", content: [{ type: "tool_result", tool_use_id: "c1", content: [operation] }] },
  ],
}
