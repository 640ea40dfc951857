import { expect, it } from "vitest"
import * as hosts from "./hostSamples.ts"
import * as samples from "./samples.ts"

const { jsonl, pretty, readAll, claude, chat } = samples
const types = (events: ReadonlyArray<{ type: string }>) =>
  events.map(({ type }) => type).filter((type) => type !== "usage")

it.each([
  ["trace", "lines", jsonl(samples.trace), false],
  ["pi", "session", jsonl(samples.pi), true],
  ["claude-code", "session", jsonl([{ type: "summary", leafUuid: "x" }, ...claude]), true],
  ["claude-code", "resumed session", jsonl([...claude, ...claude]), true],
  ["codex", "rollout", jsonl(samples.codex), true],
  ["codex", "early rollout", jsonl(samples.earlyCodex), false],
  ["claude-code", "with bookkeeping", jsonl([...claude, { type: "call-started", sessionId: "s" }]), true],
  ["claude-code", "reply written twice", jsonl(claude.toSpliced(3, 0, { ...claude[2], uuid: "again" })), true],
  ["opencode", "export", pretty(hosts.openCode), true],
  ["opencode", "announced export", `Exporting session: ses_1${pretty(hosts.openCode)}`, true],
  ["opencode", "list of messages", jsonl([hosts.openCode.messages]), true],
  ["opencode", "version 0", pretty(hosts.earlyOpenCode), false],
  ["opencode", "version 2", pretty(hosts.openCodeVersion2), true],
  ["gemini-cli", "lines", jsonl(hosts.geminiLines), true],
  ["gemini-cli", "document", pretty(hosts.geminiDocument), true],
  ["gemini-cli", "saved chat", pretty({ history: hosts.geminiChat }), false],
  ["gemini-cli", "Qwen Code", jsonl(hosts.qwen), false],
  ["copilot-cli", "events", jsonl(hosts.copilot), false],
  ["copilot-cli", "document", pretty({ sessionId: "s", chatMessages: chat, timeline: [] }), false],
  ["cline", "calls in tags", pretty(hosts.clineTags), false],
  ["cline", "function calls", pretty(hosts.cline), true],
  ["cline", "messages file", pretty(hosts.clineMessages), false],
  ["atif", "document", pretty(samples.atif), true],
  ["swe-agent", "document", pretty(samples.sweAgent), false],
  ["mini-swe-agent", "bare list", pretty(samples.mini), true],
  ["mini-swe-agent", "tool calls", pretty(samples.miniWithTools), false],
  ["openhands", "event list", pretty(samples.openHands), true],
  ["openhands", "evaluation row", jsonl([{ instance_id: "a", history: samples.openHands }]), true],
  ["openhands", "pairs", jsonl([{ history: [samples.openHands.slice(1, 2), samples.openHands.slice(4)] }]), true],
  ["openhands", "SDK events", jsonl(samples.openHandsSdk), false],
  ["openai-messages", "list", pretty(chat), false],
  ["openai-messages", "lines", jsonl(chat), false],
  ["openai-messages", "list in a string", jsonl([{ messages: JSON.stringify(chat) }]), false],
  ["openai-messages", "calls in tags", pretty(samples.tagged), false],
  ["openai-messages", "Responses items", pretty({ input: samples.responses.slice(1) }), false],
  ["openai-messages", "inner messages", jsonl(chat.map(({ role, ...message }) => ({ role, message }))), false],
  [
    "openai-messages",
    "Droid",
    jsonl([
      { type: "session_start", title: "" },
      ...samples.anthropic.map((message) => ({ type: "message", message })),
    ]),
    undefined,
  ],
  ["openai-messages", "content blocks", pretty({ messages: samples.anthropic }), undefined],
])("reads the same run from %s (%s)", async (format, _, content, hasUsage) => {
  const { events, ...summary } = await readAll(content)
  const only = (type: string) => events.filter((event) => event.type === type)
  expect(summary).toMatchObject({ format, notes: [] })
  expect(only("prompt")).toMatchObject([{ text: format === "swe-agent" ? "" : "fix it" }])
  expect(only("text").at(-1)).toMatchObject({ text: expect.stringMatching(/^Testing\./) })
  expect(only("call").map((call) => "args" in call && call.args)).toEqual([{ command: "make test" }])
  const { id } = only("call")[0] as { id: string }
  expect(only("result")).toMatchObject([{ id, isError: true, output: expect.stringContaining("boom") }])
  if (hasUsage !== undefined)
    expect(only("usage")).toEqual(hasUsage ? [{ type: "usage", tokens: 100, cached: 60 }] : [])
})

it("gives the line on which a record starts, in a document too", async () => {
  expect((await readAll(`\n${jsonl(samples.trace)}`)).calls).toMatchObject([{ line: 4 }])
  const document = pretty(samples.atif)
  const line = document.split("\n").findIndex((text) => text.includes('"step_id": 3'))
  expect((await readAll(document)).calls).toMatchObject([{ line }])
})

it("keeps subagents and separate runs apart", async () => {
  const subagent = { ...claude[2], uuid: "a", isSidechain: true, agentId: "one" }
  const relayed = {
    type: "progress",
    data: { type: "agent_progress", agentId: "two", message: { ...claude[2], uuid: "b" } },
  }
  for (const content of [
    jsonl([...claude, subagent, relayed]),
    pretty([{ traj: chat }, { traj: chat }, { traj: chat }]),
  ]) {
    expect(new Set((await readAll(content)).calls.map(({ thread }) => thread)).size).toBe(3)
  }
})

it("takes no injected message for a person's prompt", async () => {
  const user = (content: string, flags = {}) => ({ type: "user", sessionId: "s", message: { content }, ...flags })
  const records = [
    user("hook says", { isMeta: true }),
    user("<task-notification>"),
    user("So far", { isCompactSummary: true }),
  ]
  expect(types((await readAll(jsonl(records))).events)).toEqual(["compaction"])
})

it("reports a switch of branch in pi, after which the model must read again", async () => {
  const { events, cwd } = await readAll(jsonl([...samples.pi, { ...samples.pi[3], id: "9" }]))
  expect(types(events).slice(-3)).toEqual(["compaction", "text", "call"])
  expect(cwd).toBe("/shop")
})

it("tells one screenshot from another", async () => {
  const shot = (data: string) => ({ role: "tool", content: [{ type: "image", data }] })
  const [first, second, third] = (await readAll(jsonl([shot("a"), shot("b"), shot("a")]))).events
  expect(first).not.toEqual(second)
  expect(first).toEqual(third)
})
