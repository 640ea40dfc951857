// Gemini CLI and OpenCode, through the Agent Client Protocol.
import { ProcessHost } from "@loopx/core"
import { Effect } from "effect"
import { existsSync, readFileSync } from "node:fs"
import { join } from "node:path"
import { describe, expect, it } from "vitest"
import { agentRig, piCostPerReply, shellCall } from "../support/agents.ts"
import { writeFiles } from "../support/files.ts"
import { projectIn } from "../support/rigGoal.ts"
import { runTurn } from "../support/turn.ts"

const done = { text: "Done." }
const readCall = (host: string, path: string, line = 1) =>
  host === "gemini"
    ? { name: "read_file", args: { file_path: path, start_line: line, end_line: line } }
    : { name: "read", args: { filePath: path, offset: line, limit: 1 } }

describe.each(["gemini", "opencode"] as const)("%s", (host) => {
  const shell = (command: string) => ({ calls: [shellCall(host, command)] })

  it("has a looping turn ended, and then delivers the plan, through loopx start", async () => {
    const work = ": working; if [ -f a ]; then echo b > b; loopx todo complete --evidence b; else echo a > a; fi"
    let sound = 0
    const rig = await agentRig(host, (body) => {
      if (sound === 0 && !body.includes("attempt 2 of")) return shell("cat PLAN.md")
      sound++
      return body.includes(": working;") ? done : shell(work)
    })
    const { loopx, git, turns } = await projectIn(rig, "# Greet\n- [ ] Write a\n  - check: test -f a\n- [ ] Write b\n")
    const ran = await loopx("start", "PLAN.md", "--host", host, "--no-review", "--until-idle")
    expect(ran).toMatchObject({ turns: 3, stopped: "goal_closed" })
    const all = await turns()
    expect(all).toMatchObject([
      { ending: "looped", outcome: "failed", interventions: [{ kind: "block" }, { kind: "abort" }] },
      { outcome: "delivered", grade: "proven" },
      { outcome: "delivered", grade: "claimed" },
    ])
    expect(all[1].usage.input_tokens + all[2].usage.input_tokens).toBe(100 * sound)
    expect(rig.requests.some((body) => body.includes("Loop guard:"))).toBe(true)
    expect(await git("show", `loopx/${ran.goal_id}:b`)).toBe("b")
  }, 240_000)

  it("shows its words, calls and results, may page through a file, and has its usage counted when it is stopped", async () => {
    const pages = [1, 2, 3, 4].map((line) => ({ calls: [readCall(host, "notes", line)] }))
    const rig = await agentRig(host, [
      { text: "On it.", ...shell("echo $LOOPX_ROLE; exit 3") },
      ...pages,
      { hang: true },
    ])
    writeFiles(rig.cwd, { notes: "alpha\nbravo\ncharlie\ndelta\n" })
    const stop = Effect.promise(() => expect.poll(() => rig.requests.length, { timeout: 100_000 }).toBe(6))
    const turn = await runTurn(rig, { host }, { stop, env: { LOOPX_ROLE: "reviewer" } })
    expect(turn.of("text")).toEqual([{ type: "text", text: "On it." }])
    expect(turn.of("call").slice(0, 2)).toMatchObject([
      { args: { command: "echo $LOOPX_ROLE; exit 3" } },
      { args: readCall(host, "notes").args },
    ])
    expect(turn.of("result")).toMatchObject(
      ["reviewer", "alpha", "bravo", "charlie", "delta"].map((word, index) => ({
        isError: index === 0,
        output: expect.stringContaining(word),
      })),
    )
    expect(turn.of("intervention")).toEqual([])
    const cost = expect.closeTo(host === "opencode" ? 5 * piCostPerReply : 0, 9)
    expect([turn.usage, turn.cached]).toEqual([{ input: 500, output: 50, cost }, 100])
  })

  it("says that its key was refused", async () => {
    const { end } = await runTurn(await agentRig(host, () => ({ status: 401 })), { host })
    expect(end).toMatchObject({
      outcome: "auth_failed",
      cause: "sign_in",
      detail: expect.stringContaining("A scripted failure."),
    })
  })

  it("does not wait out the host's retries of a limit", async () => {
    const rig = await agentRig(host, () => ({ status: 429, error: { message: "Too many requests" } }))
    const turn = await runTurn(rig, { host })
    expect(turn.end).toMatchObject({ outcome: "unavailable", cause: "limit" })
    expect([turn.of("delta"), turn.of("text"), turn.of("usage")]).toEqual([[], [], []])
  })
})

it("opencode: takes the turn's model, is refused an edit outside the workspace, and counts a subagent", async () => {
  const task = { name: "task", args: { description: "Look", prompt: "Look around.", subagent_type: "general" } }
  const rig = await agentRig("opencode", (_, index) =>
    index > 1
      ? done
      : { calls: [index === 0 ? { name: "write", args: { filePath: join(rig.home, "b"), content: "b" } } : task] },
  )
  const settings = JSON.parse(readFileSync(join(rig.home, ".config/opencode/opencode.json"), "utf8"))
  settings.provider.mock.models.other = {}
  writeFiles(rig.home, { ".config/opencode/opencode.json": settings })
  const turn = await runTurn(rig, { host: "opencode" }, { model: "mock/other" })
  expect(turn.end).toEqual(ProcessHost.completed)
  expect(JSON.parse(rig.requests[0]).model).toBe("other")
  expect(existsSync(join(rig.home, "b"))).toBe(false)
  expect(rig.requests[1]).toContain("outside the workspace")
  expect([rig.requests.length, turn.usage.input]).toEqual([4, 400])
})

it("acp: drives any command by the protocol alone, where reads that show nothing are no loop", async () => {
  const names = ["a", "b", "c", "d", "e", "f", "g", "h"]
  const rig = await agentRig("gemini", [...names.map((name) => ({ calls: [readCall("gemini", name)] })), done])
  writeFiles(rig.cwd, Object.fromEntries(names.map((name) => [name, name])))
  const turn = await runTurn(rig, { host: "acp", command: "gemini --acp" })
  expect([turn.end, turn.of("intervention"), turn.of("result").length]).toEqual([ProcessHost.completed, [], 8])
  expect(turn.usage).toEqual({ input: 900, output: 90, cost: 0 })
})

it("acp: says so when the agent is not signed in, and when it is no agent at all", async () => {
  const rig = await agentRig("gemini", [])
  delete rig.env.GEMINI_API_KEY
  expect((await runTurn(rig, { host: "acp", command: "gemini --acp" })).end).toMatchObject({ cause: "sign_in" })
  const { end } = await runTurn(rig, { host: "acp", command: `echo '{"jsonrpc":1}'; echo Usage >&2; exit 2` })
  expect(end).toMatchObject({ outcome: "failed", detail: expect.stringContaining("It said: Usage") })
})
