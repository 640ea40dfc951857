import { ProcessHost } from "@loopx/core"
import { Effect } from "effect"
import { existsSync, readFileSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { describe, expect, it } from "vitest"
import { agentRig, piCostPerReply, shellCall } from "../support/agents.ts"
import { writeFiles } from "../support/files.ts"
import { adoptEnvironment, noticesOf, refusalOf, runTurn } from "../support/turn.ts"

describe("exec", () => {
  it("gives the agent its prompt, its variables and loopx, and sorts what it prints", async () => {
    const command = `cat; echo " $LOOPX_TODO_ID"; loopx --version
      echo '{"type":"call","id":"1","tool":"read","args":{}}'
      echo '{"type":"usage","input_tokens":5,"cost_usd":0.25}'
      echo '{"type":"usage","cost_usd":-9}'
      echo '{"type":"end","outcome":"completed"}'; echo "no luck" >&2; exit 4`
    const turn = await runTurn(await agentRig("pi", []), { command }, { env: { LOOPX_TODO_ID: "t1" } })
    expect(turn.of("log").slice(0, 2)).toMatchObject([
      { text: "Do the work. t1" },
      { text: expect.stringMatching(/^\d+\.\d+/) },
    ])
    expect(turn.of("call")).toHaveLength(1)
    expect(turn.usage).toEqual({ input: 5, output: 0, cost: 0.25 })
    expect(turn.of("end")).toEqual([
      { type: "end", outcome: "failed", detail: "The agent exited with status 4. It said: no luck" },
    ])
  })

  it("counts the other fields of a usage line that has an odd one, with a warning", async () => {
    const command = `echo '{"type":"usage","input_tokens":900,"cache_read_tokens":800,"cost_usd":null}'
      echo '{"type":"usage","input_tokens":NaN,"output_tokens":"10","cost_usd":9}'
      echo '{"type":"usage","prompt_tokens":1}'`
    const turn = await runTurn(await agentRig("pi", []), { command })
    expect([turn.usage, turn.cached]).toEqual([{ input: 900, output: 10, cost: 9 }, 800])
    expect(turn.of("log").map(({ level }) => level)).toEqual(Array(4).fill("warning"))
  })

  it("counts the usage that a stopped agent still prints", async () => {
    const rig = await agentRig("pi", [])
    const command = `bye() { echo '{"type":"usage","cost_usd":2}'; exit; }; trap bye TERM; touch ready; sleep 60 & wait`
    const stop = Effect.promise(() =>
      expect.poll(() => existsSync(join(rig.cwd, "ready")), { timeout: 30_000 }).toBe(true),
    )
    expect((await runTurn(rig, { command }, { stop })).usage.cost).toBe(2)
  })

  it("takes the end of a limit from the agent's words", async () => {
    const command = "echo 'Rate limit: try again at 2031-01-02T03:04:05Z' >&2; exit 75"
    const { end } = await runTurn(await agentRig("pi", []), { command })
    expect(end).toMatchObject({ outcome: "unavailable", cause: "limit", resetsAt: Date.UTC(2031, 0, 2, 3, 4, 5) })
  })

  it("is guarded: a trace that loops ends the turn and the agent", async () => {
    const command = `i=0; while :; do i=$((i+1))
      echo '{"type":"call","id":"'$i'","tool":"read","args":{"path":"a"}}'
      echo '{"type":"result","id":"'$i'","isError":false,"output":"same"}'; done`
    expect((await runTurn(await agentRig("pi", []), { command })).end).toMatchObject({ outcome: "looped" })
  })

  it("counts the usage that was behind the loop in the pipe", async () => {
    const call = (id: number) => [
      { type: "call", id: `${id}`, tool: "read", args: {} },
      { type: "result", id: `${id}`, isError: false, output: "" },
    ]
    const rig = await agentRig("pi", [])
    const lines = [...[1, 2, 3, 4, 5, 6, 7, 8].flatMap(call), { type: "usage", cost_usd: 3 }]
    writeFiles(rig.cwd, { trace: lines.map((line) => `${JSON.stringify(line)}\n`).join("") })
    const turn = await runTurn(rig, { command: "cat trace; sleep 60" })
    expect([turn.end.outcome, turn.usage.cost]).toEqual(["looped", 3])
  })

  it.each([
    [0, "completed"],
    [75, "unavailable"],
    [77, "auth_failed"],
  ])("reads exit status %i as %s", async (code, outcome) => {
    expect((await runTurn(await agentRig("pi", []), { command: `exit ${code}` })).end.outcome).toBe(outcome)
  })

  it.each(["A=1 true", "if true; then :; fi", "f () { :; }; f", "loopx todo complete", "/bin/sh -c :"])(
    "accepts %s",
    async (command) => expect(await refusalOf({ command })).toBeUndefined(),
  )
})

it.each([
  [{}, "bad_usage"],
  [{ host: "exec" }, "bad_usage"],
  [{ host: "acp" }, "bad_usage"],
  [{ host: "acp", command: "no-such-agent --acp" }, "host_missing"],
  [{ command: " " }, "bad_usage"],
  [{ command: "true", model: "m" }, "bad_usage"],
  [{ command: "echo 'a" }, "bad_command"],
  [{ command: "no-such-agent --go" }, "host_missing"],
  [{ command: "./no-such-agent.sh" }, "host_missing"],
  [{ host: "pi", command: "no-such-pi" }, "host_missing"],
  [{ host: "pi", command: "/bin/false" }, "host_broken"],
])("refuses %j", async (options, code) => {
  expect(await refusalOf(options)).toMatchObject({ _tag: "InvalidInput", code })
})

it.each([
  ["claude", "ANTHROPIC_API_KEY", "made-up", "bills that API key"],
  ["claude", "ANTHROPIC_API_KEY", "", "list price"],
  ["codex", "CODEX_API_KEY", "made-up", "bills that API key"],
])("says who pays for %s with %s=%s", async (host, name, value, words) => {
  const rig = await agentRig("pi", [])
  rig.env[name] = value
  adoptEnvironment(rig)
  const notices = (await noticesOf({ host })).join()
  expect(notices).toContain(words)
  expect(notices).not.toContain("made-up")
})

describe.each(["pi", "claude", "codex"])("a broken %s", (host) => {
  it.each([
    ["prints garbage", `echo '{"type":'; echo '{"type":"result"}'; head -c 999 /dev/urandom`],
    ["dies", "kill -9 $$"],
  ])("that %s fails its turn", async (_, script) => {
    const rig = await agentRig("pi", [])
    writeFileSync(join(rig.dir, "broken"), `#!/bin/sh\n${script}\n`, { mode: 0o755 })
    expect((await runTurn(rig, { host, command: join(rig.dir, "broken") })).end).toMatchObject({ outcome: "failed" })
  })
})

describe("real pi", () => {
  it("edits with its own tools, and reports the usage that the model reported", async () => {
    const calls = [{ name: "write", args: { path: "a.txt", content: "a" } }, shellCall("pi", "echo $WHO; exit 1")]
    const rig = await agentRig("pi", [{ text: "On it.", thinking: "Easy.", calls }, { text: "Done." }])
    const turn = await runTurn(rig, { host: "pi", model: "mock/m" }, { prompt: "--help @me", env: { WHO: "main" } })
    expect(turn.end).toEqual(ProcessHost.completed)
    expect(rig.requests[0]).toContain("--help @me")
    expect(readFileSync(join(rig.cwd, "a.txt"), "utf8")).toBe("a")
    expect(turn.of("text")).toMatchObject([{ text: "On it.", thinking: "Easy." }, { text: "Done." }])
    expect(turn.of("call").map((call) => call.tool)).toEqual(["write", "bash"])
    expect(turn.of("result")).toContainEqual(
      expect.objectContaining({ isError: true, output: expect.stringContaining("main") }),
    )
    expect(turn.usage).toEqual({ input: 200, output: 20, cost: expect.closeTo(2 * piCostPerReply, 9) })
  })

  it.each([
    [401, "auth_failed"],
    [429, "unavailable"],
  ])("reads status %i as %s", async (status, outcome) => {
    expect((await runTurn(await agentRig("pi", [{ status }]), { host: "pi" })).end).toMatchObject({ outcome })
  })

  it("says so when nobody has signed in", async () => {
    const rig = await agentRig("pi", [])
    writeFiles(rig.home, { ".pi/agent/models.json": { providers: {} }, ".pi/agent/settings.json": {} })
    expect((await runTurn(rig, { host: "pi" })).end).toMatchObject({ outcome: "auth_failed" })
  })
})
