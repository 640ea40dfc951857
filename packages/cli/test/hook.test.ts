import { existsSync, mkdirSync, readdirSync, readFileSync, utimesSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { afterEach, describe, expect, it, vi } from "vitest"
import { acknowledgeLoop, answer } from "../src/hook/answer.ts"
import { stateFiles } from "../src/hook/store.ts"
import { sandbox } from "../../../tests/support/cli.ts"

afterEach(() => vi.unstubAllEnvs())

/** A host's side of the protocol, with a state folder of its own. */
const session = (host = "claude") => {
  const box = sandbox()
  vi.stubEnv("LOOPX_HOME", box.env.LOOPX_HOME)
  let count = 0
  const payload = (hook_event_name: string, more = {}) =>
    JSON.stringify({ hook_event_name, session_id: "s", cwd: box.dir, ...more })
  const send = (event: string, more = {}) => JSON.parse(answer(host, payload(event, more)) || "{}")
  const use = (command: string, more = {}) => ({
    tool_name: "Bash",
    tool_input: { command },
    tool_use_id: `id${++count}`,
    ...more,
  })
  /** One whole call, and what came of it. */
  const call = (command = "cat notes", more = {}) => {
    const tool = use(command, more)
    const before = send("PreToolUse", tool)
    if (before.continue === false) return "stopped"
    if (before.hookSpecificOutput?.permissionDecision === "deny") return "denied"
    send("PostToolUse", { ...tool, tool_response: "the same as ever" })
    return "ran"
  }
  const calls = (times: number, more = {}) => Array.from({ length: times }, () => call(undefined, more))
  return { box, payload, send, use, call, calls, hooks: join(box.env.LOOPX_HOME, "hooks") }
}

it("denies the third equal call, stops the fourth, and starts afresh with the user's next prompt", () => {
  const { calls, send } = session()
  expect(calls(3)).toEqual(["ran", "ran", "denied"])
  send("UserPromptSubmit", { prompt: "<task-notification>done</task-notification>" })
  expect(calls(1)).toEqual(["stopped"])
  send("UserPromptSubmit", { prompt: "Go on." })
  expect(calls(2)).toEqual(["ran", "ran"])
})

it("never asks Codex to stop, which would void the denial", () => {
  expect(session("codex").calls(5)).toEqual(["ran", "ran", "denied", "denied", "denied"])
})

it.each([
  ["a request that Gemini CLI only announces", 90_000, "denied"],
  ["a conversation that has shrunk", 20_000, "ran"],
])("takes %s for what it is", (_, size, third) => {
  const { box, send, use } = session("gemini")
  const transcript_path = join(box.dir, "chat.jsonl")
  const read = (input: number) => {
    writeFileSync(transcript_path, `{}\n${JSON.stringify({ type: "gemini", tokens: { input } })}\n`)
    send("PreCompress", { trigger: "auto" })
    const tool = use("cat notes", { transcript_path })
    if (send("BeforeTool", tool).decision === "deny") return "denied"
    send("AfterTool", { ...tool, tool_response: "the same as ever" })
    return "ran"
  }
  expect([80_000, 85_000, size].map(read)).toEqual(["ran", "ran", third])
})

it("keeps subagents and sessions apart", () => {
  const { calls } = session()
  const others = [{}, { agent_id: "a" }, { agent_id: "b" }, { session_id: "../../t" }]
  expect(others.flatMap((who) => calls(2, who))).toEqual(Array(8).fill("ran"))
  expect(calls(1, { agent_id: "a" })).toEqual(["denied"])
})

it("counts a call once when the hook is installed twice", () => {
  const { send, use } = session()
  const denials = [1, 2, 3].map(() => {
    const tool = use("ls")
    const answers = [send("PreToolUse", tool), send("PreToolUse", tool)]
    for (const _ of answers) send("PostToolUse", { ...tool, tool_response: "a" })
    return answers.map((one) => `${one.hookSpecificOutput?.permissionDecision} ${one.continue}`)
  })
  expect(denials.flat()).toEqual([...Array(4).fill("undefined undefined"), ...Array(2).fill("deny undefined")])
})

describe("an acknowledged repeat runs", () => {
  it("through the shell", () => {
    const { calls, send, use } = session()
    calls(3)
    expect(send("PreToolUse", use("loop_ack polling")).hookSpecificOutput.permissionDecisionReason).toMatch(
      /^Acknowledged/,
    )
    expect(calls(1)).toEqual(["ran"])
  })

  it("through MCP, for the session that asked", () => {
    const { box, calls, send } = session()
    calls(3)
    send("PreToolUse", { tool_name: "mcp__loopx__loop_ack", tool_input: { why: "polling" }, tool_use_id: "ack" })
    calls(3, { session_id: "other" })
    expect(acknowledgeLoop("polling", box.dir).acknowledged).toBe(true)
    expect([...calls(1), ...calls(1, { session_id: "other" })]).toEqual(["ran", "stopped"])
  })

  it("through MCP when no hook saw the tool, but only in its folder", () => {
    const { box, calls } = session()
    calls(3)
    expect(acknowledgeLoop("polling", box.home).acknowledged).toBe(false)
    expect(acknowledgeLoop("polling", box.dir).acknowledged).toBe(true)
    expect(calls(1)).toEqual(["ran"])
  })
})

it("obeys the off switch", () => {
  const { calls } = session()
  vi.stubEnv("LOOPX_GUARD_DISABLE", "1")
  expect(calls(4)).toEqual(Array(4).fill("ran"))
})

it("cleans up after subagents, sessions, and hosts that were killed", () => {
  const { calls, send, hooks } = session()
  calls(1, { session_id: "killed" })
  utimesSync(join(hooks, readdirSync(hooks)[0]), 1, 1)
  calls(1, { agent_id: "a" })
  send("UserPromptSubmit", { prompt: "Go." })
  expect(stateFiles()).toHaveLength(2)
  send("SubagentStop", { agent_id: "a" })
  expect(stateFiles()).toHaveLength(1)
  send("SessionEnd")
  expect(readdirSync(hooks)).toEqual([])
})

it("gets past a damaged state and the lock of a hook that was killed", () => {
  const { calls } = session()
  calls(2)
  const [file] = stateFiles()
  writeFileSync(file, '{"guard":{"version":1},"calls":[null]')
  mkdirSync(`${file}.lock`)
  utimesSync(`${file}.lock`, 1, 1)
  expect(calls(3)).toEqual(["ran", "ran", "denied"])
  expect(existsSync(`${file}.lock`)).toBe(false)
})

it.each([
  "null",
  "[]",
  '{"hook_event_name":"Later","session_id":"s"}',
  '{"hook_event_name":"PreToolUse","session_id":"s"}',
])("has nothing to say to %s", (input) => expect(answer("claude", input)).toBe(""))

describe("as a process", () => {
  it("loses no call when hooks overlap", async () => {
    const { box, payload, use } = session()
    const start = (index) => box.spawn(["hook", "codex"], { input: payload("PreToolUse", use(`cat ${index}`)) }).exited
    await Promise.all(Array.from({ length: 12 }, (_, index) => start(index)))
    expect(JSON.parse(readFileSync(stateFiles()[0], "utf8")).calls).toHaveLength(12)
  })

  it.each(["", '{"hook_event_name":'])("exits 0 and says nothing on %j", (input) => {
    expect(sandbox().run(["hook", "gemini"], { input })).toMatchObject({ status: 0, stdout: "", stderr: "" })
  })

  it("lets the call run when it cannot keep its state, or is misspelt", () => {
    const { box, payload, use } = session()
    box.write({ file: "" })
    const options = { input: payload("PreToolUse", use("ls")), env: { LOOPX_HOME: join(box.dir, "file") } }
    const failed = { stdout: "", stderr: expect.stringContaining("loopx") }
    expect(box.run(["hook", "claude"], options)).toMatchObject({ status: 0, ...failed })
    expect(box.run(["hook", "cladue"], options)).toMatchObject({ status: 1, ...failed })
  })
})
