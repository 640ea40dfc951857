import { readFileSync } from "node:fs"
import { describe, expect, it } from "vitest"
import { replay } from "../../src/index.ts"
import { agent, times, word } from "./agent.ts"

type Agent = ReturnType<typeof agent>
const lines = (from: number, count: number) =>
  times(count, (index) => `export const ${word(from + index)} = 1`).join("\n")

describe.each(["reported", "modern"])("the %s traces", (set) => {
  const read = (name: string) => readFileSync(new URL(`../fixtures/${set}/${name}`, import.meta.url), "utf8")
  const labels: Record<string, { label: string; from: number; by: number }> = JSON.parse(read("labels.json"))
  it.each(Object.entries(labels))("%s", (name, { label, from, by }) => {
    const found = replay(
      read(`${name}.jsonl`)
        .trim()
        .split("\n")
        .map((line) => JSON.parse(line)),
    )
    if (label === "healthy") expect(found).toEqual([])
    else expect(found.some(({ position }) => position >= from && position <= by)).toBe(true)
  })
})

it("blocks the third call with one result, and says what, what came back and what to do", () => {
  const { run, heard } = agent()
  expect(times(4, () => run("git status", "On branch main\nnothing to commit"))).toEqual(["ok", "ok", "block", "abort"])
  expect(heard[0].reason).toMatch(/`bash git status` has already run 2 times.*`nothing to commit`.*different approach/)
  expect(heard[0].finding).toMatch(/^`bash git status` has already run 2 times.*nothing has changed since\.$/)
})

it.each([true, false])("offers loop_ack only where the model has it: %s", (offerAck) => {
  const { run, heard } = agent(offerAck ? { offerAck } : {})
  times(3, () => run("make"))
  expect(heard[0].reason.includes("loop_ack")).toBe(offerAck)
})

it("keeps secrets and terminal codes out of its reasons", () => {
  const { fail, heard } = agent()
  times(3, () => fail("curl -H 'Authorization: Bearer abc123def456ghi789'", "\u001b[31mError: denied"))
  expect(heard[0].reason).toContain("Bearer [redacted]")
  expect(heard[0].reason).not.toContain("\u001b")
})

it.each<[string, (index: number) => string]>([
  ["a time", (n) => `2031-04-0${n + 1}T10:0${n}:11.5${n}Z ready`],
  ["an epoch time", (n) => `ready at 179000000${n}123`],
  ["a duration", (n) => `ready in ${n}.4${n}s, build took 1m ${n}2s and ${n}1 ms`],
  ["a process id", (n) => `ready, pid=41${n}`],
  ["a UUID", (n) => `request ${n}a4c3f1e-77b${n}-4c0d-9e2${n}-0242ac12000${n} ready`],
  ["a hash", (n) => `ready e3b0c4${n}298fc`],
  ["an address", (n) => `<Job at 0x7f3a2${n}c0> ready`],
  ["a labelled id", (n) => `{"ready":true,"requestId":"req_Zk${n}Qx8"}`],
  ["the name of a log", (n) => `see _logs/2031-04-01T10_0${n}_11_5${n}3Z-debug.log and 20310401_10000${n}.txt`],
  ["a temporary folder", (n) => `ready in /tmp/tmpk_qzwvy${n}/job`],
  ["a port that the system chose", (n) => `ready on 127.0.0.1:4100${n}`],
  ["the number of the attempt", (n) => `attempt ${n}: not ready`],
  ["the ranks of its hits", (n) => times(3, (rank) => `${rank + 1}. ${word((rank + n) % 3)}`).join("\n")],
  ["the order of its lines", (n) => ["a b", "c d", "e f"].map((_, index, all) => all[(index + n) % 3]).join("\n")],
])("takes a result that differs only in %s for the same", (_, output) => {
  const { run } = agent()
  expect(times(3, (index) => run("check", output(index)))).toEqual(["ok", "ok", "block"])
})

it.each<[string, number, (it: Agent, index: number) => unknown]>([
  ["a count that rises", 30, ({ run }, n) => run("status", `copied ${1_048_576 * (n + 1)} bytes`)],
  ["a progress bar", 20, ({ run }, n) => run("status", `upload [${"#".repeat(n)}]`)],
  ["a log that grows", 30, ({ run }, n) => run("cat build.log", lines(0, 40 + n))],
  ["a tail that moves", 30, ({ run }, n) => run("tail build.log", lines(n, 20))],
  ["paging with one key", 20, ({ run }, n) => [run("next", "ok"), run("screen", lines(n * 20, 20))]],
  ["one action on many things", 60, ({ run }, n) => run(`deploy ${word(n)}`, `Deploying ${word(n)}\nDone\n0 errors`)],
  ["searches without a match", 12, ({ fail }, n) => fail(`grep ${word(n)} src`, "Exit code 1")],
  ["reading files that are equal", 12, ({ run }, n) => run({ path: word(n) }, lines(0, 5), { tool: "read" })],
  ["several fixes for one failure", 8, ({ edit, fail }, n) => [edit(word(n), word(n + 1)), fail("npm test")]],
  ["fixes through the shell", 8, ({ run, fail }, n) => [run(`sed -i s/a/${word(n)}/ f`, ""), fail("npm test")]],
  [
    "retries with sleeps between",
    12,
    ({ run, fail }) => [fail({}, "429", { tool: "http" }), run("sleep 30", "", { takes: 30_000 })],
  ],
  ["a few looks at a background job", 6, ({ run }) => run({ id: "7" }, "running", { tool: "TaskOutput" })],
  ["a script that polls", 12, ({ run }) => run("sleep 10; status", "busy", { parent: "script", takes: 10_000 })],
  [
    "re-reads after two compactions",
    3,
    ({ run, send }) => [run("cat plan", lines(0, 9)), send({ type: "compaction" })],
  ],
  ["the same remark before new work", 12, ({ say, run }, n) => [say("Next file."), run(`cat ${n}`, lines(n * 5, 5))]],
  ["a queue of bare ids", 9, ({ run }, n) => run("pop", `${n}a4c3f1e-77b0-4c0d-9e20-0242ac120002`)],
  ["one more read of each file", 20, ({ run }, n) => run(`cat ${word(n % 10)}`, lines((n % 10) * 5, 5))],
  ["equal files that speak of errors", 12, ({ run }, n) => run(`cat ${word(n)}`, `${lines(0, 20)}\nthrow error`)],
  ["answers behind a warning", 12, ({ run }, n) => run(`show ${word(n)}`, `error in site.py, ignored\n${word(n)}`)],
  ["actions without an error", 20, ({ run }, n) => run(`close ${word(n)}`, '{"error":null,"failed":0}')],
  [
    "many checks after each change",
    4,
    ({ edit, run }, n) => [edit(word(n), word(n + 1)), times(7, (check) => run(`make ${word(check)}`, "passed"))],
  ],
  [
    "a check after each action of an unknown tool",
    10,
    ({ run }, n) => [run({ name: word(n) }, "ok", { tool: "place" }), run({}, "clean", { tool: "read_console" })],
  ],
])("leaves alone %s", (_, count, act) => {
  const driver = agent()
  times(count, (index) => act(driver, index))
  expect(driver.heard).toEqual([])
})

it.each<[string, number, (it: Agent, index: number) => unknown]>([
  ["a cycle longer than the window", 55, ({ run }, n) => run(`cat ${word(n % 25)}`, lines((n % 25) * 5, 5))],
  [
    "reworded searches with one answer",
    20,
    ({ run }, n) => run({ query: word(n) }, lines(100, 3), { tool: "web_search" }),
  ],
  ["paging past the end", 20, ({ run }, n) => run({ page: n }, "No results", { tool: "list" })],
  [
    "two versions of a file in turn",
    10,
    ({ run }, n) => run({ path: "a", content: word(n % 2) }, "ok", { tool: "write" }),
  ],
  ["a test re-run after empty edits", 8, ({ edit, fail }, n) => [edit(word(n), word(n)), fail("npm test")]],
  ["a failure that no edit moves", 20, ({ edit, fail }, n) => [edit(word(n), word(n + 1)), fail("npm test")]],
  ["one error that the host does not flag", 20, ({ run }, n) => run(`deploy ${word(n)}`, "error: not logged in")],
  ["a command with a new note each time", 4, ({ run }, n) => run({ command: "make", description: word(n) })],
  ["a wait without end", 30, ({ run }) => run("sleep 600; status", "busy", { takes: 600_000 })],
  ["polls with token sleeps", 12, ({ run }) => run("sleep 1; status", "busy", { takes: 1000 })],
  ["a sleep that did not happen", 4, ({ run }) => run("false && sleep 600; status", "busy")],
  ["a command that keeps timing out", 4, ({ fail }) => fail("make", "timed out", { takes: 120_000 })],
  ["slices past the end of a file", 14, ({ run }, n) => run(`sed -n ${n}01,${n}99p a`, "")],
  ["announcements through echo", 30, ({ run }, n) => run(`echo ${word(n)}`, word(n))],
  ["thoughts without work", 30, ({ run }, n) => run({ thought: word(n) }, "Logged.", { tool: "think" })],
  [
    "old hits under a heading that quotes the query",
    14,
    ({ run }, n) => run({ query: word(n) }, `Results for ${word(n)}\n${lines(100, 3)}`, { tool: "search" }),
  ],
  [
    "a slow install between equal failures",
    10,
    ({ run, fail }) => [run("rm -rf lib && npm install", "added 4", { takes: 20_000 }), fail("make")],
  ],
  [
    "a failing test between notes",
    12,
    ({ run, fail }, n) => [run({ note: word(n) }, "Saved.", { tool: "memo" }), fail("npm test")],
  ],
  ["a script that spins", 4, ({ run }) => run("status", "busy", { parent: "script" })],
  ["paraphrases without work", 14, ({ say }, n) => say(`Я сейчас проверю файл настроек ещё раз ${word(n)}`)],
])("steps in on %s, and ends it", (_, count, act) => {
  const driver = agent()
  times(count, (index) => act(driver, index))
  expect(driver.heard[0]?.kind).toMatch(/steer|block/)
  expect(driver.heard.map(({ kind }) => kind)).toContain("abort")
})

it("lets an edit in the same batch excuse a re-run before its result is in", () => {
  const { fail, send } = agent()
  times(2, () => fail("npm test"))
  send({ type: "call", id: "e", tool: "edit", args: { oldText: "a", newText: "b" }, batch: 1 })
  expect(send({ type: "call", id: "t", tool: "bash", args: { command: "npm test" }, batch: 1 })).toBe("ok")
})

it("does not abort for a block that the model has not seen yet", () => {
  const { run } = agent()
  times(2, () => run("make"))
  expect(times(2, () => run("make", "same", { batch: "both" }))).toEqual(["block", "block"])
})

it("steers again, and does not abort, when the work moved on between two stalls", () => {
  const { run, heard } = agent()
  const stall = (from: number) => times(7, (n) => run(`grep ${word(from + n)}`, lines(from, 3)))
  stall(100)
  times(3, (n) => run(`cat ${n}`, lines(n * 5, 5)))
  stall(200)
  expect(heard.map(({ kind }) => kind)).toEqual(["steer", "steer"])
})

it("counts calls that overlap as one batch, where the host names none", () => {
  const { send, heard } = agent()
  times(12, (n) => send({ type: "call", id: `${n}`, tool: "read", args: { path: word(n) } }))
  times(12, (n) => send({ type: "result", id: `${n}`, isError: true, output: `Error: cannot open ${word(n)}` }))
  expect(heard).toEqual([])
})

it("aborts a call that is sent again even if the host never reports the refusal", () => {
  const { run, send } = agent()
  times(2, () => run("make"))
  expect(times(2, (n) => send({ type: "call", id: `${n}`, tool: "bash", args: { command: "make" } }))).toEqual([
    "block",
    "abort",
  ])
})

it("quotes the error behind a bare heading", () => {
  const { fail, heard } = agent()
  times(3, () => fail("make", "ERROR:\nThe disk is full.\nSee the log.\nExit code 2"))
  expect(heard[0].reason).toContain("`ERROR: The disk is full.`")
})
