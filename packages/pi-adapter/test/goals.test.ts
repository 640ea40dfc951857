// The plugin's goal half, inside real pi.
import { mkdirSync, readFileSync } from "node:fs"
import { join } from "node:path"
import { expect, it } from "vitest"
import { agentRig, piCostPerReply, shellCall } from "../../../tests/support/agents.ts"
import { loopxBin } from "../../../tests/support/cli.ts"
import { writeFiles } from "../../../tests/support/files.ts"
import { goalIn } from "../../../tests/support/rigGoal.ts"
import { pluginFolder, startPi } from "../../../tests/support/pi.ts"

const tool = (name: string, args = {}) => ({ calls: [{ name, args }] })
const write = (path: string) => tool("write", { path, content: path })
const done = { text: "Done." }
const twoTodos = "- [ ] Write a\n  - check: test -f a\n- [ ] Write b\n"

const notice = (pi, pattern: RegExp) => pi.until(() => pi.notices().find((text) => pattern.test(text)))
const statusLine = (pi) => pi.ui("setStatus").at(-1)?.statusText

it("finishes a two-todo goal with /loopx, and counts its usage", async () => {
  const claim = tool("loopx_complete_todo", { evidence: ["b"] })
  const rig = await agentRig("pi", [write("a"), done, write("b"), claim, done])
  const { loopx, git, turns } = await goalIn(rig, twoTodos)
  const pi = startPi(rig)
  await pi.until(() => statusLine(pi) === "loopx ready · 0/2 done · $0.00 of $25.00 · /loopx start")
  expect(await pi.command("/loopx")).toMatch(/Next\n +todo_001 +Write a/)

  await pi.command("/loopx start")
  await pi.until(() => statusLine(pi).startsWith("loopx closed · 2/2 done"))
  expect(await turns()).toMatchObject([
    { outcome: "delivered", grade: "proven", usage: { input_tokens: 200, output_tokens: 20 } },
    { outcome: "delivered", grade: "claimed", usage: { input_tokens: 300, output_tokens: 30 } },
  ])
  const { quota } = await loopx("quota", "should-run")
  expect(quota).toMatchObject({ spent_slots: 2, cost_usd: expect.closeTo(5 * piCostPerReply, 6) })
  expect((await git("log", "--format=%s")).split("\n")).toEqual(["Write b", "Write a", "Start"])
  // It is one conversation: the second turn still has the first.
  expect(rig.requests[2]).toContain("Your todo (todo_001)")
  expect(pi.events.filter(({ type }) => type === "extension_error")).toEqual([])
})

it("waits for the owner's answer, which the model cannot give, and carries on with it", async () => {
  const selfApproval = shellCall("pi", `node ${loopxBin} gate approve --todo-id todo_002`)
  const ask = tool("loopx_ask_owner", { question: "May I write a?" })
  const rig = await agentRig("pi", [ask, { calls: [selfApproval] }, done, write("a"), done])
  const { turns } = await goalIn(rig, "- [ ] Write a\n  - check: test -f a\n")
  const pi = startPi(rig)
  await pi.command("/loopx start")
  await notice(pi, /^Waiting\. todo_002 asks: May I write a\?/)
  expect(rig.requests[2]).toMatch(/only the owner/i)
  await pi.until(() => statusLine(pi).endsWith("/loopx answer"))

  const answered = pi.command("/loopx answer")
  const select = await pi.until(() => pi.ui("select")[0])
  expect(select.title).toBe("May I write a?\nWaiting for this: Write a")
  pi.write({ type: "extension_ui_response", id: select.id, value: "Approve" })
  pi.write({ type: "extension_ui_response", id: (await pi.until(() => pi.ui("input")[0])).id, value: "Be brief" })
  await answered
  await pi.until(() => statusLine(pi).startsWith("loopx closed"))
  expect(rig.requests[3]).toContain("Be brief")
  expect(await turns()).toMatchObject([{ outcome: "asked" }, { outcome: "delivered" }])
})

it("fails a looping turn, takes a blocker in the next, and stops at the budget", async () => {
  const same = { calls: [shellCall("pi", "echo same")] }
  const blocked = tool("loopx_block_todo", { reason: "The disk is read-only" })
  const flood = { text: "again and ".repeat(5000), delayMs: 1 }
  const rig = await agentRig("pi", [same, same, same, same, same, flood, blocked, done])
  const { loopx, turns } = await goalIn(rig, twoTodos)
  const pi = startPi(rig)
  await pi.command("/loopx start")
  await notice(pi, /^Waiting/)
  expect(await turns()).toMatchObject([
    { ending: "looped", outcome: "failed", interventions: [{ kind: "block" }, { kind: "abort" }] },
    { ending: "completed", outcome: "blocked", interventions: [{ kind: "abort" }] },
  ])

  await loopx("configure-goal", "--max-cost-usd", "0.01")
  expect(await pi.command("/loopx approve Try again")).toMatch(/^(?:Approved todo_003|Waiting)/)
  await notice(pi, /^Waiting.*(?:cap|budget)/)
  expect(rig.requests).toHaveLength(8)
})

it("settles the turn as no attempt at /loopx stop, at Escape and when pi quits, and cuts off one that is late", async () => {
  const rig = await agentRig("pi", (_, index) => (index === 0 ? write("draft") : { hang: true }))
  const { loopx, turns } = await goalIn(rig, twoTodos)
  const pi = startPi(rig)
  const start = async (requests: number) => {
    await pi.command("/loopx start")
    await pi.until(() => rig.requests.length === requests)
  }
  await start(2)
  expect(await pi.command("/loopx start")).toContain("already")
  expect(await pi.command("/loopx stop")).toMatch(/^Stopped/)
  await start(3)
  await pi.ask({ type: "abort" })
  await pi.until(() => pi.notices().filter((text) => text.startsWith("Stopped")).length === 2)
  await start(4)
  await pi.quit()
  const released = { ending: "interrupted", outcome: "released" }
  expect(await turns()).toMatchObject([{ ...released, usage: { input_tokens: 100 } }, released, released])
  expect(readFileSync(join(rig.cwd, "draft"), "utf8")).toBe("draft")

  await loopx("configure-goal", "--turn-timeout", "1s")
  const again = startPi(rig)
  await again.command("/loopx start")
  await again.until(() => again.notices().filter((text) => text.startsWith("todo_001 failed")).length >= 2)
  expect((await turns()).slice(3, 5).map(({ ending }) => ending)).toEqual(["timed_out", "timed_out"])
})

it("runs a goal to its end in print mode", async () => {
  const rig = await agentRig("pi", [write("a"), done])
  const { turns } = await goalIn(rig, "- [ ] Write a\n  - check: test -f a\n")
  const { code, stderr } = await rig.exec("pi", ["--extension", pluginFolder, "--print", "/loopx start"])
  expect([code, stderr]).toEqual([0, expect.stringContaining("todo_001 delivered (proven)")])
  expect(await turns()).toMatchObject([{ outcome: "delivered" }])
})

it("offers its tools only once there is a project, and says what is wrong", async () => {
  const rig = await agentRig("pi", [done, tool("loopx_add_todo", { text: "Write c" }), done])
  const pi = startPi(rig)
  expect(await pi.command("/loopx start")).toContain("There is no loopx goal here")
  await pi.prompt()
  expect(rig.requests[0]).not.toContain("loopx_next")

  const { loopx } = await goalIn(rig, twoTodos)
  await pi.prompt()
  expect((await loopx("todo", "list")).todos.at(-1)).toMatchObject({ text: "Write c", created_by: "main" })
  expect(await pi.command("/loopx dance")).toContain("/loopx start")
  expect(await pi.command("/loopx reject")).toContain("No question")
  writeFiles(rig.cwd, { "PLAN.md": "changed" })
  await pi.command("/loopx start")
  await notice(pi, /uncommitted[^]*--no-commit/i)

  await loopx("register-agent", "--agent-id", "second")
  expect(await pi.command("/loopx start")).toContain("/loopx use GOAL [AGENT]")
  expect(await pi.command("/loopx use greet second")).toBe("Using goal greet, as agent second.")
  await pi.command("/loopx start")
  await notice(pi, /worktrees/)

  mkdirSync(join(rig.cwd, "below"))
  const below = startPi({ ...rig, cwd: join(rig.cwd, "below") })
  await below.command("/loopx use greet main")
  await below.command("/loopx start --no-commit")
  await notice(below, /Start pi in the project's folder/)
})
