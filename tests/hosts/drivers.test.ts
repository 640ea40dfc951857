import { ProcessHost } from "@loopx/core"
import { Effect } from "effect"
import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { describe, expect, it } from "vitest"
import { agentRig, codexScript, shellCall } from "../support/agents.ts"
import { writeFiles } from "../support/files.ts"
import { receiver } from "../support/receiver.ts"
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
      shell('echo "$LOOPX_TODO_ID $LOOPX_ROLE $(loopx --version)" > a'),
      shell("exit 3"),
      { text: "Done." },
    ])
    const turn = await runTurn(
      rig,
      { host },
      { prompt: "--help me", env: { LOOPX_TODO_ID: "t1", LOOPX_ROLE: "reviewer" } },
    )
    expect(turn.end).toEqual(ProcessHost.completed)
    expect(rig.requests[0]).toContain("--help me")
    expect(read(rig, "a")).toMatch(/^t1 reviewer \d+\.\d+/)
    expect(turn.of("result").map((result) => result.isError)).toEqual([false, true])
    expect(turn.of("text")).toMatchObject([{ text: "Done." }])
    expect(turn.usage).toMatchObject({ input: 300, output: 30 })
    expect(turn.cached).toBe(60)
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

  it("has its usage counted when it hangs and is stopped, on the model that the turn names", async () => {
    const rig = await agentRig(host, [shell("true"), { hang: true }])
    const stop = Effect.promise(() => expect.poll(() => rig.requests.length, { timeout: 60_000 }).toBe(2))
    const model = host === "claude" ? "claude-sonnet-5" : "gpt-6-luna"
    const turn = await runTurn(rig, { host }, { stop, model })
    expect(JSON.parse(rig.requests[0]).model).toBe(model)
    expect(turn.end).toMatchObject({ outcome: "failed" })
    expect(turn.usage).toMatchObject({ input: 100, output: 10 })
    expect(turn.usage.cost > 0).toBe(host === "claude")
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

  it("edits the whole workspace but what steers git and itself, and reads outside it", async () => {
    const allowed = ["src/a", ".npmrc", ".husky/pre-commit", ".vscode/settings.json"]
    const denied = ["../home/b", "../home/.npmrc", ".git/hooks/pre-commit", ".claude/settings.json"]
    const rig = await agentRig(host, (_, index) => {
      const calls = [
        ...[...allowed, ...denied].map((path) => ({
          name: "Write",
          args: { file_path: join(rig.cwd, path), content: "{}" },
        })),
        { name: "Read", args: { file_path: join(rig.home, "manual") } },
        shellCall(host, "echo a > .husky/pre-push"),
      ]
      return index === 0 ? { calls } : { text: "Done." }
    })
    writeFiles(rig.home, { manual: "What the manual says" })
    await runTurn(rig, { host })
    const written = [...allowed, ...denied, ".husky/pre-push"].filter((path) => existsSync(join(rig.cwd, path)))
    expect(written).toEqual([...allowed, ".husky/pre-push"])
    expect(rig.requests[1]).toContain("What the manual says")
    expect(
      JSON.parse(rig.requests[0])
        .tools.map(({ name }) => name)
        .join(),
    ).not.toMatch(/EnterWorktree|ScheduleWakeup/)
  })

  it("can write the store from a worktree under its own sandbox", async () => {
    const rig = await agentRig(host, [{ calls: [shellCall(host, 'touch "$LOOPX_STATE_DIR/a"; touch "$HOME/b"')] }])
    writeFiles(rig.home, { ".claude/settings.json": { sandbox: { enabled: true, enableWeakerNestedSandbox: true } } })
    const store = join(rig.dir, ".loopx")
    mkdirSync(store)
    await runTurn(rig, { host }, { env: { LOOPX_STATE_DIR: store } })
    expect([existsSync(join(store, "a")), existsSync(join(rig.home, "b"))]).toEqual([true, false])
  })

  const inBackground = (command: string) => ({ calls: [{ name: "Bash", args: { command, run_in_background: true } }] })

  it("carries on after a background command that ends", async () => {
    const finish = { calls: [shellCall(host, "touch finished")] }
    const rig = await agentRig(host, [inBackground("sleep 2"), { text: "Waiting." }, finish, { text: "Done." }])
    const turn = await runTurn(rig, { host })
    expect(turn.end).toEqual(ProcessHost.completed)
    expect([read(rig, "finished"), turn.usage.input]).toEqual(["", 400])
  })

  it("ends normally behind a dev server, after a last call", async () => {
    const rig = await agentRig(host, [inBackground("echo $$ > pid; sleep 600"), { text: "Done." }, { text: "Yes." }])
    const turn = await runTurn(rig, { host })
    expect(turn.end).toEqual(ProcessHost.completed)
    expect(rig.requests[2]).toContain("background commands are still running")
    expect(() => readFileSync(`/proc/${read(rig, "pid").trim()}/environ`)).toThrow(/ENOENT|ESRCH/)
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

  it("runs ordinary Node tests in its sandbox, which still reaches no server outside", async () => {
    const outside = await receiver()
    const rig = await agentRig(host, [{ calls: [shellCall(host, "node probe.mjs > said 2>&1")] }])
    mkdirSync(join(rig.home, ".cache"))
    writeFiles(rig.cwd, {
      "probe.mjs": `import { execSync } from "node:child_process"; import { createServer } from "node:http"
        execSync("touch ~/.cache/built", { input: "" })
        const server = createServer((_, response) => response.end("served")).listen(0, "127.0.0.1", async () => {
          console.log(await fetch("http://127.0.0.1:" + server.address().port).then((response) => response.text()))
          await fetch("${outside.url}").catch(() => console.log("refused"))
          execSync("curl --noproxy '' ${outside.url}")
          process.exit()
        })`,
    })
    await runTurn(rig, { host })
    expect(read(rig, "said")).toContain("served\nrefused\n")
    expect([outside.requests, existsSync(join(rig.home, ".cache/built"))]).toEqual([[], true])
  })

  it("keeps the network that the user has opened", async () => {
    const outside = await receiver()
    const rig = await agentRig(host, [{ calls: [shellCall(host, `node -e 'fetch("${outside.url}")'`)] }])
    const config = join(rig.home, ".codex/config.toml")
    writeFileSync(config, `sandbox_workspace_write.network_access = true\n${readFileSync(config, "utf8")}`)
    await runTurn(rig, { host })
    expect(outside.requests).toHaveLength(1)
  })

  const patch = `await tools.apply_patch("*** Begin Patch\\n*** Update File: a\\n@@\\n-absent\\n+b\\n*** End Patch")`
  it.each([
    ["patches that fail", () => `text(${patch})`],
    ["patches whose failure the script catches", () => `try { ${patch} } catch (error) { text(error) }`],
    ["scripts that do not parse", () => "text("],
  ])("ends a loop of %s", async (_, script) => {
    const rig = await agentRig(host, (_, index) => (index < 16 ? { calls: [codexScript(script())], delayMs: 50 } : {}))
    writeFiles(rig.cwd, { a: "a" })
    const turn = await runTurn(rig, { host })
    expect(turn.end).toMatchObject({ outcome: "looped" })
    expect(rig.requests.length).toBeLessThan(12)
  })

  it("lets a script poll a long command", async () => {
    const rig = await agentRig(host, (body, index) => {
      const start = 'text(await tools.exec_command({ cmd: "cat > /dev/null", tty: true, yield_time_ms: 250 }))'
      const session = /session_id\\":(\d+)/.exec(body)?.[1]
      const poll = `text(await tools.write_stdin({ session_id: ${session}, chars: "\\n", yield_time_ms: 250 }))`
      return index > 6 ? { text: "Done." } : { calls: [codexScript(index === 0 ? start : poll)] }
    })
    const turn = await runTurn(rig, { host })
    expect([turn.end, turn.of("intervention")]).toEqual([ProcessHost.completed, []])
  })

  it("counts a subagent's usage, and shows its calls", async () => {
    const tool = (name: string, args: object) => ({ calls: [{ namespace: "collaboration", name, args }] })
    const parent = [tool("spawn_agent", { task_name: "look", message: "Look." }), tool("wait_agent", {})]
    const child = [{ calls: [shellCall(host, "echo seen by the child")] }]
    const rig = await agentRig(
      host,
      (body) => (body.includes("x-openai-subagent") ? child : parent).shift() ?? { text: "Done." },
    )
    const turn = await runTurn(rig, { host })
    expect([rig.requests.length, turn.usage.input]).toEqual([5, 500])
    expect(turn.of("result").map(({ output }) => output)).toContain("seen by the child\n")
  })
})
