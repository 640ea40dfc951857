import { expect, it } from "vitest"
import { formatStatus } from "../../src/index.ts"
import { agent, times, word } from "./agent.ts"

const strict = (settings = {}) => agent({ policy: "strict", ...settings })

it("blocks the third equal call whatever its results and its key order, but minds array order", () => {
  const { run } = strict()
  const calls = [
    { a: 1, b: [1, 2] },
    { b: [1, 2], a: 1 },
    { a: 1, b: [2, 1] },
    { a: 1, b: [1, 2] },
  ]
  expect(calls.map((args, index) => run(args, word(index)))).toEqual(["ok", "ok", "ok", "block"])
})

it("finds near calls only within a tool, from five tokens up, and not for codemode", () => {
  const third = (command: string, tool: (index: number) => string) => {
    const { run } = strict()
    return times(3, (index) => run(`${command} ${index}`, "", { tool: tool(index) }))[2]
  }
  expect(third("one two three four", () => "bash")).toBe("block")
  expect(third("one two", () => "bash")).toBe("ok")
  expect(third("one two three four", word)).toBe("ok")
  expect(third("one two three four", () => "codemode")).toBe("ok")
})

it("lets a poll run six times on two credits", () => {
  const { run, ack, heard } = agent({ policy: "strict", offerAck: true })
  const round = () => [...times(3, () => run("status")), ack().acknowledged]
  expect(times(3, round)).toEqual([true, true, false].map((acknowledged) => ["ok", "ok", "block", acknowledged]))
  expect(heard.map(({ reason }) => reason.includes("loop_ack"))).toEqual([true, true, false])
})

it("keeps a block open for an acknowledgement across other calls, and echoes the reason", () => {
  const { run, ack } = strict()
  times(3, () => run("status"))
  run("other")
  expect(ack()).toEqual({ acknowledged: true, toolName: "bash", text: expect.stringContaining("I am polling") })
})

it("blocks a script's second call, and aborts at its third", () => {
  const { run } = strict()
  expect(times(3, () => run("ls", "", { parent: "script" }))).toEqual(["ok", "block", "abort"])
})

it("leaves excluded tools alone", () => {
  const { fail, heard } = strict({ excludedTools: ["bash"] })
  times(6, () => [fail("x", "", { batch: "one" }), fail("x", "", { parent: "script" })])
  expect(heard).toEqual([])
})

it("forgets calls that are older than the time window", () => {
  const { run } = strict({ timeWindowMs: 5000 })
  expect(times(4, () => run("status", "", { takes: 3000 }))).not.toContain("block")
  expect(times(3, () => run("status"))).toContain("block")
})

const long = "alpha beta gamma delta epsilon zeta"
it.each([
  ["a sentence three times", ["I will check the file. Good. I will check the file! So. I will check the file"], true],
  ["a short sentence three times", ["Check it. Check it. No. Check it."], false],
  ["a repeated opening", ["Checking the logs: Checking the logs: Checking the logs: and then more"], true],
  ["three equal messages, apart", ["Ok", "first", "Ok", "second", " Ok "], true],
  ["a drifting streak", [`${long} one two`, `${long} three four`, `${long.slice(11)} three four five`], true],
  ["similar messages, apart", [`${long} one`, "first", `${long} two`, "second", `${long} three`], true],
  ["blank messages", ["", " ", "\n"], false],
])("judges %s", (_, messages, steers) => {
  const { say } = strict()
  expect(messages.map(say)).toEqual(
    messages.map((_, index) => (steers && index === messages.length - 1 ? "steer" : "ok")),
  )
})

it("ignores thinking and streaming", () => {
  const { send } = strict()
  const flood = "I must think about this again. ".repeat(200)
  expect([
    send({ type: "delta", channel: "text", text: flood }),
    send({ type: "text", text: "", thinking: flood }),
  ]).toEqual(["ok", "ok"])
})

it("shows its status, and lifts a suspension at a reset", () => {
  const { run, send, guard } = strict()
  times(3, () => run("make"))
  send({ type: "suspend" })
  const text = formatStatus(guard.status())
  expect(text).toContain("suspended until the next prompt")
  expect(text).toContain('2 × `bash {"command":"make"}`')
  send({ type: "reset" })
  expect(guard.status()).toMatchObject({ enablement: "ON", blocks: 1, repeatedTokens: 5, window: { calls: 0 } })
})
