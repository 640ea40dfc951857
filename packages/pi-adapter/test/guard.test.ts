// The plugin's guard, inside real pi.
import { existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { describe, expect, it } from "vitest"
import { agentRig, shellCall } from "../../../tests/support/agents.ts"
import { writeFiles } from "../../../tests/support/files.ts"
import type { Reply } from "../../../tests/support/model.ts"
import { pluginFolder, startPi } from "../../../tests/support/pi.ts"
import { goalIn } from "../../../tests/support/rigGoal.ts"
import { runTurn } from "../../../tests/support/turn.ts"

const shell = (command: string) => ({ calls: [shellCall("pi", command)] })
const probe = shell("./probe")
const ack = { calls: [{ name: "loop_ack", args: { why: "I am polling" } }] }
const done = { text: "Done." }

/** A model that gives the replies last handed to `play`. `./probe` looks like a read, and counts its runs. */
const stage = async () => {
  let replies: Array<Reply> = []
  const rig = await agentRig("pi", () => replies.shift() ?? done)
  writeFileSync(join(rig.cwd, "probe"), "#!/bin/sh\nprintf x >> runs; echo nothing yet\n", { mode: 0o755 })
  const read = (name: string) => (existsSync(join(rig.cwd, name)) ? readFileSync(join(rig.cwd, name), "utf8") : "")
  const play = (...next: Array<Reply>) => {
    replies = next
    writeFiles(rig.cwd, { runs: "" })
  }
  return { rig, play, read, runs: () => read("runs").length, unplayed: () => replies.length }
}

const setPiSettings = (rig, more: object) => {
  const file = ".pi/agent/settings.json"
  writeFiles(rig.home, { [file]: { ...JSON.parse(readFileSync(join(rig.home, file), "utf8")), ...more } })
}

it("blocks a loop at the third call, aborts on the repeat, and starts afresh at the next prompt", async () => {
  const { rig, play, runs } = await stage()
  const pi = startPi(rig)
  play(...Array(9).fill(probe))
  await pi.prompt()
  expect([runs(), rig.requests.length]).toEqual([2, 4])
  expect(rig.requests[3]).toContain("Loop guard: `bash ./probe` has already run 2 times")
  expect(rig.requests[3]).toContain("call loop_ack with your reason")
  expect(pi.interventions()).toEqual(["block", "abort"])

  play(probe, probe)
  await pi.prompt("Try again.")
  expect(runs()).toBe(2)
  expect(rig.requests[4]).toContain("so the turn ends here")
  expect(await pi.command("/loopcheck")).toContain("1 block, 1 abort")
  await pi.ask({ type: "new_session" })
  expect(await pi.command("/loopcheck")).toContain("0 blocks, 0 aborts")
  expect(readdirSync(rig.cwd).sort()).toEqual(["probe", "runs"])
  expect(existsSync(rig.env.LOOPX_HOME)).toBe(false)
})

it.each([
  ["progress", []],
  ["strict", ["block"]],
])("under %s, runs a different command after three failures", async (policy, interventions) => {
  const { rig, play, runs } = await stage()
  const pi = startPi(rig, { env: { LOOPX_GUARD_POLICY: policy } })
  play(shell("exit 1"), shell("exit 2"), shell("exit 3"), shell("true"), probe)
  await pi.prompt()
  expect(runs()).toBe(1)
  expect(pi.interventions()).toEqual(interventions)
})

it("under strict, steers a text loop, aborts it, and resumes it once and not twice", async () => {
  const { rig, play, unplayed } = await stage()
  const loop = { text: "Let me look at the file again. ".repeat(3) }
  const strict = startPi(rig, { env: { PI_ANTI_LOOP_POLICY: "strict" } })
  play(loop, loop, loop, loop, loop, loop)
  await strict.prompt("Go.", 2)
  expect(strict.interventions()).toEqual(["steer", "abort and resume", "abort"])
  expect(rig.requests[1]).toContain("Do not say it again")
  expect(rig.requests[2]).toContain("Carry on from here")

  await strict.prompt("Go on.")
  expect(strict.interventions().slice(3)).toEqual(["steer", "abort"])
  expect((await strict.ask({ type: "get_state" })).data.isStreaming).toBe(false)
  expect(unplayed()).toBe(1)
})

it("steers a text loop, aborts it, and resumes it once and not twice", async () => {
  const { rig, play } = await stage()
  // A model repeats a message only if something keeps it going, as an extension that nags it to continue does.
  const nag = `export default (pi) => pi.on("agent_before_settle", ({ entries }) => ({
    entries: [...entries, { type: "custom_message", customType: "nag", content: "Go on.", display: true }], continue: true }))`
  writeFiles(rig.home, { ".pi/agent/extensions/nag.js": nag })
  const pi = startPi(rig)
  play(...Array(20).fill({ text: "Let me look at the file again." }))
  await pi.prompt("Go.", 2)
  expect(pi.interventions()).toEqual(["steer", "abort and resume", "abort"])
  expect(rig.requests).toHaveLength(5)
})

it("cuts a flood off while it streams, in thinking and in text", async () => {
  const { rig, play } = await stage()
  const pi = startPi(rig)
  const flood = "I should check the file again. ".repeat(5000)
  play({ thinking: `${flood}The end.`, delayMs: 1 }, { text: `${flood}The end.`, delayMs: 1 })
  await pi.prompt("Go.", 2)
  expect(pi.interventions()).toEqual(["abort and resume", "abort"])
  expect(pi.events.filter(({ type }) => type === "message_update").length).toBeLessThan(10_000)
})

it("tells the model of a block that a codemode script has swallowed", async () => {
  const { rig, play, runs } = await stage()
  const pi = startPi(rig, { args: ["--extension", pluginFolder, "--tools", "+codemode"] })
  const code = `for (let i = 0; i < 3; i++) { try { await tools.bash({ command: "./probe" }) } catch {} } return "fine"`
  play({ calls: [{ name: "codemode", args: { code } }] })
  await pi.prompt()
  expect(runs()).toBe(2)
  expect(pi.interventions()).toEqual(["block", "steer"])
  expect(rig.requests.at(-1)).toContain("may have hidden that from you")
})

it("leaves an edit-and-test cycle alone", async () => {
  const { rig, play, read } = await stage()
  const pi = startPi(rig)
  writeFiles(rig.cwd, { "test.sh": 'printf x >> tests; grep -q 6 answer || { echo "1 failed"; exit 1; }' })
  const edit = (n: number) => ({ calls: [{ name: "write", args: { path: "answer", content: `${n}` } }] })
  play(...[1, 2, 3, 4, 5, 6].flatMap((n) => [edit(n), shell("sh test.sh")]))
  await pi.prompt()
  expect(read("tests")).toBe("xxxxxx")
  expect(pi.interventions()).toEqual([])
})

it("ends loops of invalid calls, and a message full of copies", async () => {
  const { rig, play, runs } = await stage()
  const pi = startPi(rig)
  for (const call of [{ name: "no_such_tool" }, { name: "read", args: { wrong: 1 } }]) {
    play(...Array(9).fill({ calls: [call] }))
    await pi.prompt()
    expect(pi.interventions().slice(-2)).toEqual(["block", "abort"])
  }
  expect(rig.requests).toHaveLength(8)
  expect(rig.requests[3]).toContain("Loop guard:")

  play({ calls: Array(5).fill(probe.calls[0]) })
  await pi.prompt()
  expect([runs(), pi.interventions().slice(4)]).toEqual([0, ["abort"]])
})

it("lets the model acknowledge a deliberate repeat, and never a failing one", async () => {
  const { rig, play, runs } = await stage()
  const pi = startPi(rig)
  play(probe, probe, probe, ack, probe)
  await pi.prompt()
  expect([runs(), pi.interventions()]).toEqual([3, ["block"]])

  const failing = shell("./probe; exit 1")
  play(failing, failing, failing, ack, failing)
  await pi.prompt()
  expect(rig.requests.at(-1)).toContain("Not acknowledged")
  expect([runs(), pi.interventions()]).toEqual([2, ["block", "block", "abort"]])

  play(...[1, 2, 3, 4, 5, 6].map((n) => ({ calls: [{ name: "loop_ack", args: { why: `Reason ${n}` } }] })))
  await pi.prompt()
  expect(pi.interventions().slice(3)).toEqual(["block", "abort"])
})

it("is reset, suspended and resumed by /loopcheck, also in the middle of a run", async () => {
  const { rig, play, runs, read } = await stage()
  const pi = startPi(rig)
  writeFiles(rig.cwd, { wait: "echo x > waiting; until rm go 2> /dev/null; do sleep 0.05; done; rm waiting" })
  const during = async (commands: Array<string>) => {
    play(shell("sh wait"), probe, probe, probe)
    const run = pi.prompt()
    await pi.until(() => read("waiting"))
    for (const command of commands) await pi.command(`/loopcheck ${command}`)
    writeFiles(rig.cwd, { go: "" })
    await run
    return runs()
  }
  expect(await during([" Suspend "])).toBe(3)
  expect(await pi.command("/loopcheck")).toContain("suspended until the next prompt")
  expect(await during([])).toBe(2)
  expect(await during(["suspend", "resume"])).toBe(2)
  await pi.command("/loopcheck reset")
  expect(await pi.command("/loopcheck")).toContain("0 calls, 0 results")
})

it.each([
  ["the environment", { PI_ANTI_LOOP_DISABLE: "1" }, {}, 3, /^Loop guard: off \(environment\)/],
  ["the settings", {}, { enabled: false }, 3, /^Loop guard: off \(settings\)/],
  ["no typo", {}, { enabled: "false" }, 2, /^antiDoomLoop.enabled is "false", but must be true or false/],
])("is switched off by %s", async (_, env, antiDoomLoop, expected, notice) => {
  const { rig, play, runs } = await stage()
  setPiSettings(rig, { antiDoomLoop })
  const pi = startPi(rig, { env })
  play(probe, probe, probe)
  await pi.prompt()
  await pi.command("/loopcheck")
  expect(runs()).toBe(expected)
  expect(pi.notices()[0]).toMatch(notice)
})

describe("in a driven turn", () => {
  it.each(["nobody", "the user", "the project"])(
    "blocks once and ends the loop, with the plugin installed by %s",
    async (by) => {
      const { rig, play, runs } = await stage()
      if (by === "the user") setPiSettings(rig, { packages: [pluginFolder] })
      if (by === "the project") writeFiles(rig.cwd, { ".pi/settings.json": { packages: [pluginFolder] } })
      play(...Array(9).fill(probe))
      const turn = await runTurn(rig, { host: "pi", hostArgs: by === "the project" ? ["-a"] : [] })
      expect(runs()).toBe(2)
      expect(turn.of("log")).toEqual([])
      expect(turn.of("intervention").map(({ kind }) => kind)).toEqual(["block", "abort"])
      expect(turn.end).toMatchObject({ outcome: "looped", detail: expect.stringContaining("./probe") })
      expect(turn.usage.input).toBe(400)
    },
  )

  it("of loopx run, records a loop, and delivers when the model recovers after a resume", async () => {
    const { rig, play } = await stage()
    const { loopx, turns } = await goalIn(rig, "- [ ] Write a\n  - check: test -f a\n")
    play(probe, probe, probe, probe, { text: "again and ".repeat(5000), delayMs: 1 }, shell("touch a"))
    await loopx("run", "--host", "pi", "--until-idle")
    expect(await turns()).toMatchObject([
      { ending: "looped", outcome: "failed", interventions: [{ kind: "block" }, { kind: "abort" }] },
      { ending: "completed", outcome: "delivered", interventions: [{ kind: "abort" }] },
    ])
  })
})
