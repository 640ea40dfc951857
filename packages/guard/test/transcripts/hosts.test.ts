import { Readable } from "node:stream"
import { Effect } from "effect"
import { expect, it } from "vitest"
import { scan } from "../../src/transcripts/index.ts"
import * as hosts from "./hostSamples.ts"
import { chat, claude, codex, jsonl, pretty, readAll } from "./samples.ts"

const { text, geminiMessage } = hosts
const eventsOf = async (records: ReadonlyArray<unknown>) =>
  (await readAll(jsonl(records))).events.filter(({ type }) => type !== "usage")
const outputsOf = async (records: ReadonlyArray<unknown>) =>
  (await eventsOf(records)).flatMap((event) => (event.type === "result" ? [event.output] : []))
const item = (payload: object) => ({ type: "response_item", payload })
const user = (...content: Array<object>) => ({ role: "user", content })

it("catches a loop in Cline, whose results come in the user's name", async () => {
  const [task, ...round] = hosts.cline
  const content = pretty([task, ...Array.from({ length: 12 }, () => round).flat()])
  const found = await Effect.runPromise(scan(Readable.from([Buffer.from(content)]), "task"))
  expect(found).toMatchObject({ format: "cline", calls: 12, notes: [], loops: [{ call: 3 }] })
})

it.each([
  ["an answer", [text("[ask_followup_question for 'Which?'] Result:\n<answer>\nThis\n</answer>")], "This"],
  ["feedback", [text("[attempt_completion] Result: Done"), text("<feedback>\nMore\n</feedback>")], "More"],
  ["a resumed task", [text("[TASK RESUMPTION] Later"), text("Go on")], "[TASK RESUMPTION] Later\nGo on"],
  ["a file that holds such tags", [text("[read_file for 'a'] Result:\n1 | <answer>42</answer>")], undefined],
])("tells a person's words from a result in Cline: %s", async (_, blocks, prompt) => {
  const events = await eventsOf([...hosts.cline.slice(0, 2), user(...blocks)])
  expect(events.filter(({ type }) => type === "prompt").slice(1)).toMatchObject(prompt ? [{ text: prompt }] : [])
})

it("leaves out of a result what the host adds to each", async () => {
  expect(await outputsOf(hosts.geminiLines)).toEqual(["Output: boom\nExit Code: 2"])
  expect(await outputsOf(hosts.clineTags)).toEqual(["Command failed with exit code 2.\nboom"])
  expect(await outputsOf(hosts.clineMessages.messages)).toEqual(["boom"])
})

it("dates a result by when it came, since the guard tells waiting by the time", async () => {
  const [start, end] = [Date.UTC(2026, 0), Date.UTC(2026, 0, 1, 0, 10)]
  const state = { status: "completed", output: "", time: { start, end } }
  const toolCalls = [{ id: "c1", status: "error", timestamp: new Date(end).toJSON() }]
  for (const message of [
    { info: { role: "assistant" }, parts: [{ type: "tool", state }] },
    { ...geminiMessage("1", "gemini", ""), toolCalls },
  ])
    expect(await eventsOf([message])).toMatchObject([{ at: start }, { at: end }])
})

const call = (id?: string) => ({ id, function: { name: "read", arguments: '{"path": "a"}' } })
const block = (ids: object) => ({ type: "tool_use", name: "read", input: { path: "a" }, ...ids })
it.each([
  ["in two places", { tool_calls: [call("k")], content: [block({ tool_call_id: "k" })] }, 1],
  ["in two places, with no id", { tool_calls: [call("k")], function_call: call().function }, 1],
  ["in two places, under two ids", { tool_calls: [call("k")], content: [block({ id: "other" })] }, 1],
  ["twice in one place", { tool_calls: [call("k"), call("k")] }, 1],
  ["beside an equal call", { tool_calls: [call("k"), call("l")], content: [block({ id: "k" })] }, 2],
])("counts once a call that is listed %s", async (_, message, count) => {
  expect((await readAll(jsonl([{ role: "assistant", ...message }]))).calls).toHaveLength(count)
})

const showing = (data: string) => {
  const url = `data:image/png;base64,${data}`
  const image = { type: "image", source: { type: "base64", data } }
  const state = { status: "completed", output: "", attachments: [{ id: "prt_9", mime: "image/png", url }] }
  const result = { content: "", binaryResultsForLlm: [{ type: "image", data }] }
  const response = { functionResponse: { response: { output: "" } } }
  return [
    [{ ...claude[0], message: user({ type: "tool_result", tool_use_id: "c1", content: [image] }) }],
    [
      item({ type: "function_call_output", call_id: "c1", output: "attached local image path" }),
      item({ type: "message", ...user({ type: "input_image", image_url: url }) }),
    ],
    [{ info: { role: "assistant" }, parts: [{ type: "tool", state }] }],
    [...hosts.geminiChat.slice(0, 2), { role: "user", parts: [response, { inlineData: { data } }] }],
    [...hosts.copilot.slice(0, -1), { type: "tool.execution_complete", data: { toolCallId: "c1", result } }],
    [...hosts.cline.slice(0, 2), user(text("[browser_action for 'click'] Result:"), image)],
  ]
}
it("gives one image the same digest in every format, and another image another", async () => {
  const [first, second] = await Promise.all(["AAAA", "BBBB"].map((data) => Promise.all(showing(data).map(outputsOf))))
  expect(first[0]).toEqual([expect.stringMatching(/^\[image [a-p]{12}\]$/)])
  expect(first).toEqual(first.map(() => first[0]))
  expect(second).toEqual(first.map(() => second[0]))
  expect(second[0]).not.toEqual(first[0])
})

const copilotEvent = (type: string, data: object) => ({ type, data })
it.each([
  [
    "OpenCode",
    hosts.openCode.messages,
    [
      { info: { role: "user" }, parts: [{ type: "compaction", auto: true }] },
      { info: { role: "assistant", summary: true }, parts: [text("So far")] },
      { info: { role: "user" }, parts: [{ ...text("Continue if you have next steps"), synthetic: true }] },
    ],
  ],
  [
    "OpenCode's stream",
    hosts.openCode.messages,
    [{ part: { ...text("Go on"), metadata: { compaction_continue: true } } }],
  ],
  ["Gemini CLI", hosts.geminiLines, [geminiMessage("9", "user", "<state_snapshot>So far</state_snapshot>")]],
  ["older Gemini CLI", hosts.geminiLines, [{ ...geminiMessage("9", "gemini", ""), tokens: { input: 30 } }]],
  [
    "Copilot CLI",
    hosts.copilot,
    [
      copilotEvent("session.compaction_complete", { success: false }),
      copilotEvent("session.compaction_complete", { success: true }),
      copilotEvent("user.message", { content: "How to", source: "skill-pdf" }),
    ],
  ],
  ["Cline", hosts.cline, [{ role: "assistant", content: [], metrics: { tokens: { prompt: 50 } } }]],
  ["Roo Code", hosts.cline, [{ role: "user", content: "So far", isSummary: true }]],
  ["Codex", codex, [{ type: "compacted", payload: {} }]],
])("reports a compaction in %s once, and no prompt with it", async (_, before, after) => {
  const added = (await eventsOf([...before, ...after])).slice((await eventsOf(before)).length)
  expect(added).toMatchObject([{ type: "compaction" }])
})

it("keeps a Copilot subagent's calls and results apart from its parent's", async () => {
  const { entries } = await readAll(
    jsonl([
      ...hosts.copilot.slice(0, -1),
      copilotEvent("tool.execution_start", { toolCallId: "c2", toolName: "view", parentToolCallId: "c1" }),
      copilotEvent("tool.execution_complete", { toolCallId: "c2", success: false, error: { message: "gone" } }),
      hosts.copilot.at(-1),
    ]),
  )
  expect(entries.slice(-3).map(({ thread, event }) => `${event.type} ${thread}`)).toEqual([
    "call c1",
    "result c1",
    "result ",
  ])
})

const asking = (id: string) => ({ role: "assistant", tool_calls: [call(id)] })
it.each([
  ["no results", [asking("a"), asking("b")], true],
  ["results in the user's name", [asking("a"), { role: "user", content: "Observation: x" }], true],
  ["results in an unknown field", [asking("a"), { role: "tool", tool_call_id: "a", reply: "x" }], true],
  ["results of other calls", [asking("a"), { role: "tool", tool_call_id: "b", content: "x" }], true],
  ["one result among many calls", [...chat, ..."abcdefghi".split("").map(asking)], true],
  ["an empty result", [asking("a"), { role: "tool", tool_call_id: "a", content: "" }], undefined],
  ["an interrupted end", [...chat, asking("a"), asking("b")], undefined],
  ["no calls", [{ role: "user", content: "Hello" }], undefined],
])("says whether results are missing from a transcript with %s", async (_, records, missing) => {
  const { resultsMissing, notes } = await readAll(jsonl(records))
  expect(resultsMissing).toBe(missing)
  expect(notes).toEqual(missing ? [expect.stringContaining("No result could be read")] : [])
})

it("reads the times, exit status and summaries that OpenCode's first releases kept in a message's metadata", async () => {
  const [start, end] = [Date.UTC(2025, 5), Date.UTC(2025, 5, 1, 0, 10)]
  const toolInvocation = { state: "result", toolCallId: "c1", toolName: "bash", args: {}, result: "boom" }
  const reply = (metadata: object, ...parts: Array<object>) => ({
    role: "assistant",
    metadata: { time: { created: start }, ...metadata },
    parts,
  })
  expect(
    await eventsOf([
      reply({ tool: { c1: { exit: 2, time: { start, end } } } }, { type: "tool-invocation", toolInvocation }),
      reply({ assistant: { summary: true } }, text("So far")),
    ]),
  ).toMatchObject([{ at: start }, { at: end, isError: true, output: "boom" }, { type: "compaction" }])
})

const qwenRecord = (type: string, subtype: string, rest: object) => ({ type, subtype, sessionId: "s", ...rest })
const hello = { role: "user", message: { content: [text("hello")] } }
const feedback = '{"status":"denied","feedback":"Not that"}'

it.each([
  [
    "Qwen Code",
    [
      qwenRecord("system", "slash_command", { systemPayload: {} }),
      ...hosts.qwen,
      qwenRecord("user", "notification", { message: { role: "user", parts: [{ text: "A job ended" }] } }),
      qwenRecord("system", "rewind", { systemPayload: {} }),
    ],
    "prompt text call result compaction",
  ],
  [
    "Droid",
    [{ type: "session_start", title: "" }, hello, { type: "compaction_state" }, { type: "session_end" }],
    "prompt compaction",
  ],
  ["Cursor", [hello, { type: "turn_ended", status: "success" }], "prompt"],
  [
    "Roo Code",
    [...hosts.cline.slice(0, 2), user({ type: "tool_result", content: feedback })],
    "prompt text call result prompt",
  ],
])("knows what %s records beside the conversation", async (_, records, types) => {
  expect((await readAll(jsonl(records))).notes).toEqual([])
  expect((await eventsOf(records)).map(({ type }) => type).join(" ")).toBe(types)
})
