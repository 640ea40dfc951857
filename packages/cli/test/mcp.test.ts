// `loopx mcp`, through the official SDK's client.
import { Client } from "@modelcontextprotocol/sdk/client/index.js"
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js"
import { expect, it, onTestFinished } from "vitest"
import { loopxBin, type Sandbox, gitSandbox, sandbox } from "../../../tests/support/cli.ts"

const connect = async (box: Sandbox, ...flags: Array<string>) => {
  const client = new Client({ name: "test", version: "1" })
  const args = [loopxBin, "mcp", ...flags]
  await client.connect(new StdioClientTransport({ command: process.execPath, args, cwd: box.dir, env: box.env }))
  onTestFinished(() => client.close())
  /** The tool's text, after "Refused: " if it is an error. */
  const call = async (name: string, input = {}) => {
    const { content, isError } = await client.callTool({ name, arguments: input })
    return `${isError ? "Refused: " : ""}${content[0].text}`
  }
  return { client, call }
}

const idIn = (text: string) => /todo_\w+/.exec(text)![0]

it("lists described tools, none of them the owner's, and starts before there is a project", async () => {
  const box = sandbox()
  const { client, call } = await connect(box)
  const { tools } = await client.listTools()
  expect(tools.map(({ name }) => name)).toEqual([
    "loopx_next",
    "loopx_list_todos",
    "loopx_add_todo",
    "loopx_complete_todo",
    "loopx_block_todo",
    "loopx_add_evidence",
    "loopx_ask_owner",
    "loopx_report_progress",
    "loopx_note",
    "loopx_report_monitor",
    "loopx_refresh_state",
    "loop_ack",
  ])
  for (const part of tools.flatMap((tool) => [tool, ...Object.values(tool.inputSchema.properties)]))
    expect(part).toHaveProperty("description")
  expect(client.getInstructions()).toContain("loopx_next")

  expect(await call("loopx_next")).toMatch(/^Refused: .*loopx connect/)
  box.json(["connect", "--objective", "Greet"])
  expect(await call("loopx_list_todos")).toBe("The goal has no todos.")
})

it("takes an agent through a goal: validated, within the budget, and never as the owner", async () => {
  const box = gitSandbox()
  box.json(["connect", "--objective", "Greet", "--allowed-slots", "1"])
  const { todo_id } = box.json(["todo", "add", "Write hello", "--validation-command", "cat hello"])
  const { call } = await connect(box)
  expect(await call("loopx_next")).toContain(`Work on ${todo_id}: Write hello\nIt is done when this passes: cat hello`)

  // The owner's word would have closed it.
  expect(await call("loopx_complete_todo", { todo_id })).toMatch(/^Refused: [^]*No such file/)
  const gate = idIn(await call("loopx_ask_owner", { question: "May it be in French?", todo_id }))
  expect(await call("loopx_next")).toMatch(/Stop\.[^]*May it be in French\?/)
  expect(await call("loopx_complete_todo", { todo_id: gate })).toMatch(/^Refused/)
  box.json(["gate", "approve", "--todo-id", gate, "--answer", "Oui"])
  expect(await call("loopx_next")).toMatch("Approved: Oui")

  const other = idIn(await call("loopx_add_todo", { text: "Write goodbye", priority: "P3" }))
  expect(await call("loopx_add_evidence", { summary: "French it is", todo_id })).toMatch(/^Recorded as /)
  box.write({ hello: "Bonjour" })
  expect(await call("loopx_complete_todo", { todo_id, evidence: ["hello"] })).toContain("is done (proven)")
  expect(await call("loopx_next")).toMatch(/Stop\.[^]*1 of 1 slots/)

  await call("loopx_note", { text: "Greet in French" })
  expect(box.json(["note"]).notes).toMatchObject([{ text: "Greet in French", by: "main" }])
  expect(await call("loopx_block_todo", { todo_id: other, reason: "No words" })).toContain("The owner is told")
  expect(await call("loopx_list_todos")).toContain(`${other} [blocked] Write goodbye`)
  expect(box.json(["todo", "list"]).todos.find((todo) => todo.todo_id === other).created_by).toBe("main")
})

it("answers bad arguments with what is wrong, and has to be told which of several agents it is", async () => {
  const box = sandbox()
  box.json(["connect", "--objective", "Greet"])
  box.json(["register-agent", "--agent-id", "second"])
  expect(await (await connect(box)).call("loopx_add_todo", { text: "A" })).toMatch(/^Refused: .*--agent-id/)
  const { call } = await connect(box, "--agent-id", "second")
  expect(await call("loopx_add_todo", { text: 1 })).toMatch(/^Refused: .*text/)
  expect(await call("loopx_add_todo", { text: "A", agent_id: "main" })).toMatch(/^Refused: .*agent_id/)
  expect(await call("loopx_complete_todo")).toMatch(/^Refused: No todo is named/)
  await expect(call("loopx_approve")).rejects.toThrow("loopx_approve")
  expect(box.json(["todo", "list"]).todos).toEqual([])
})

it("passes loop_ack on to the hooks' state", async () => {
  const box = sandbox()
  const { call } = await connect(box)
  let count = 0
  const runs = () => {
    const use = {
      session_id: "s",
      cwd: box.dir,
      tool_name: "Read",
      tool_input: { path: "a" },
      tool_use_id: `${++count}`,
    }
    const hook = (more: object) => box.run(["hook", "claude"], { input: JSON.stringify({ ...use, ...more }) }).stdout
    if (hook({ hook_event_name: "PreToolUse" }).includes('"deny"')) return false
    hook({ hook_event_name: "PostToolUse", tool_response: "the same" })
    return true
  }
  expect(await call("loop_ack", { why: "Early" })).toMatch(/^Not acknowledged/)
  expect([runs(), runs(), runs()]).toEqual([true, true, false])
  expect(await call("loop_ack", { why: "Polling" })).toMatch(/^Acknowledged/)
  expect(runs()).toBe(true)
})

it("outlives a line of garbage, prints only its protocol, and exits 0 when its input ends", () => {
  const params = { protocolVersion: "2024-11-05", capabilities: {}, clientInfo: { name: "test", version: "1" } }
  const input = `garbage\n${JSON.stringify({ jsonrpc: "2.0", id: 1, method: "initialize", params })}\n`
  const { status, stdout } = sandbox().run(["mcp"], { input })
  expect(status).toBe(0)
  expect(
    stdout
      .trim()
      .split("\n")
      .map((line) => JSON.parse(line)),
  ).toMatchObject([{ error: { code: -32700 } }, { id: 1, result: { serverInfo: { name: "loopx" } } }])
})
