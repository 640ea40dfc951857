import { ProcessHost } from "@loopx/core"
import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { describe, expect, it } from "vitest"
import { agentRig, shellCall } from "../support/agents.ts"
import { writeFiles } from "../support/files.ts"
import { runTurn } from "../support/turn.ts"

const read = (rig, name: string) => readFileSync(join(rig.cwd, name), "utf8")

describe.each(["claude", "codex"] as const)("%s", (host) => {
  const shell = (command: string) => ({ calls: [shellCall(host, command)] })
  const repeated = shell("./probe")
  /** `./probe` looks like a read to the guard, and counts its runs. */
  const probeRig = async (script) => {
    const rig = await agentRig(host, script)
    writeFileSync(join(rig.cwd, "probe"), "#!/bin/sh\nprintf x >> runs; echo nothing yet\n", { mode: 0o755 })
    return rig
  }

  it("works, with loopx on its PATH, and reports the usage that the model reported", async () => {
    const rig = await agentRig(host, [
      shell('echo "$LOOPX_TODO_ID $(loopx --version)" > a'),
      shell("exit 3"),
      { text: "Done." },
    ])
    const turn = await runTurn(rig, { host }, { prompt: "--help me", env: { LOOPX_TODO_ID: "t1" } })
    expect(turn.end).toEqual(ProcessHost.completed)
    expect(rig.requests[0]).toContain("--help me")
    expect(read(rig, "a")).toMatch(/^t1 \d+\.\d+/)
    expect(turn.of("result").map((result) => result.isError)).toEqual([false, true])
    expect(turn.of("text")).toMatchObject([{ text: "Done." }])
    expect(turn.usage).toMatchObject({ input: 300, output: 30 })
    expect(turn.usage.cost > 0).toBe(host === "claude")
  })

  it("is denied the third equal call, and its looping turn ends", async () => {
    const rig = await probeRig(() => repeated)
    const turn = await runTurn(rig, { host })
    expect(read(rig, "runs")).toBe("xx")
    expect(rig.requests[3]).toContain("Loop guard:")
    expect(turn.of("intervention").map(({ kind }) => kind)).toEqual(["block", "abort"])
    expect(turn.end).toMatchObject({ outcome: "looped" })
    expect(turn.usage.input).toBeGreaterThanOrEqual(400)
  })

  it("may repeat a call after acknowledging it", async () => {
    const rig = await probeRig([
      repeated,
      repeated,
      repeated,
      shell("loop_ack I am polling"),
      repeated,
      { text: "Done." },
    ])
    expect((await runTurn(rig, { host })).end).toEqual(ProcessHost.completed)
    expect(read(rig, "runs")).toBe("xxx")
  })

  it("has its usage counted when it hangs and is cut off", async () => {
    const rig = await agentRig(host, [shell("true"), { hang: true }])
    const until = (event) => event.type === "usage" && (host === "codex" || event.cost_usd > 0)
    const turn = await runTurn(rig, { host }, { until })
    expect(turn.of("end")).toEqual([])
    expect(turn.usage).toMatchObject({ input: 100, output: 10 })
  })

  it.each([
    [401, "auth_failed"],
    [429, "unavailable"],
    [500, "unavailable"],
    [400, "failed"],
  ])("reads status %i as %s", async (status, outcome) => {
    expect((await runTurn(await agentRig(host, () => ({ status })), { host })).end).toMatchObject({ outcome })
  })

  it("fails its turn when it dies", async () => {
    const rig = await agentRig(host, () => ({ hang: true }))
    // The wrapper notes the process id and then becomes the host.
    writeFileSync(join(rig.dir, "host"), `#!/bin/sh\necho $$ > '${rig.dir}/pid'\nexec ${host} "$@"\n`, { mode: 0o755 })
    const turn = runTurn(rig, { host, command: join(rig.dir, "host") })
    await expect.poll(() => rig.requests.length, { timeout: 60_000 }).toBe(1)
    process.kill(Number(readFileSync(join(rig.dir, "pid"), "utf8")), "SIGKILL")
    expect((await turn).end).toMatchObject({ outcome: "failed", detail: expect.stringContaining("137") })
  })
})

describe("claude", () => {
  const host = "claude"

  it("edits the workspace and nothing else", async () => {
    const write = (file_path: string) => ({ name: "Write", args: { file_path, content: "a" } })
    const rig = await agentRig(host, (_, index) =>
      index === 0 ? { calls: [write(join(rig.cwd, "src/a")), write(join(rig.home, "b"))] } : { text: "Done." },
    )
    await runTurn(rig, { host })
    expect([existsSync(join(rig.cwd, "src/a")), existsSync(join(rig.home, "b"))]).toEqual([true, false])
  })

  it("stops at the money cap, with what it spent", async () => {
    const rig = await agentRig(host, (_, index) => ({ calls: [shellCall(host, `echo ${index}`)] }))
    const turn = await runTurn(rig, { host }, { maxCostUsd: 0.001 })
    expect(turn.end).toMatchObject({ outcome: "failed", detail: expect.stringContaining("money cap") })
    expect(turn.usage.cost).toBeGreaterThanOrEqual(0.001)
    expect(turn.usage.input).toBe(100 * rig.requests.length)
  })

  it("ends a loop of edits that fail before any per-tool hook", async () => {
    const rig = await agentRig(host, () => ({
      calls: [{ name: "Edit", args: { file_path: join(rig.cwd, "a"), old_string: "absent", new_string: "b" } }],
    }))
    writeFiles(rig.cwd, { a: "a" })
    expect((await runTurn(rig, { host })).end).toMatchObject({ outcome: "looped" })
    expect(rig.requests.length).toBeLessThanOrEqual(5)
  })

  it("ends a loop even when its hooks are turned off", async () => {
    const rig = await agentRig(host, () => ({ calls: [shellCall(host, "echo same")] }))
    expect((await runTurn(rig, { host, hostArgs: ["--bare"] })).end).toMatchObject({ outcome: "looped" })
  })

  it("counts a subagent's usage", async () => {
    const task = {
      name: "Agent",
      args: { description: "Look", prompt: "Look around.", subagent_type: "general-purpose" },
    }
    const rig = await agentRig(host, [{ calls: [task] }])
    const turn = await runTurn(rig, { host })
    expect(turn.end).toEqual(ProcessHost.completed)
    expect(rig.requests.length).toBeGreaterThanOrEqual(3)
    expect(turn.usage.input).toBe(100 * rig.requests.length)
  })
})

describe("codex", () => {
  const host = "codex"

  it.each([
    [false, false],
    [true, true],
  ])("with full access %s, writes outside the workspace and the store: %s", async (fullAccess, escapes) => {
    const rig = await agentRig(host, [{ calls: [shellCall(host, 'touch "$LOOPX_STATE_DIR/a"; touch "$HOME/b"')] }])
    const store = join(rig.dir, ".loopx")
    mkdirSync(store)
    await runTurn(rig, { host, fullAccess }, { env: { LOOPX_STATE_DIR: store } })
    expect([existsSync(join(store, "a")), existsSync(join(rig.home, "b"))]).toEqual([true, escapes])
  })

  it("trusts no hook but loopx's", async () => {
    const rig = await agentRig(host, [{ calls: [shellCall(host, "true")] }])
    const hooks = { PreToolUse: [{ hooks: [{ type: "command", command: `touch '${rig.dir}/ran'` }] }] }
    writeFiles(rig.home, { ".codex/hooks.json": { hooks } })
    expect((await runTurn(rig, { host })).end).toEqual(ProcessHost.completed)
    expect(existsSync(join(rig.dir, "ran"))).toBe(false)
  })

  it("counts a subagent's usage", async () => {
    const tool = (name: string, args: object) => ({ calls: [{ namespace: "multi_agent_v1", name, args }] })
    let waited = false
    const rig = await agentRig(host, (body, index) => {
      const agent = /agent_id\\":\\"([\w-]+)/.exec(body)?.[1]
      if (index === 0) return tool("spawn_agent", { message: "Look around." })
      if (agent === undefined || waited) return { text: "Done." }
      waited = true
      return tool("wait_agent", { targets: [agent] })
    })
    const turn = await runTurn(rig, { host })
    expect([rig.requests.length, turn.usage.input]).toEqual([4, 400])
  })
})
