// The hosts as their users start them, after `loopx install`.
import { NodeServices } from "@effect/platform-node"
import { Effect } from "effect"
import { appendFileSync, readdirSync, readFileSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { expect, it, onTestFinished, vi } from "vitest"
import { hostChecks } from "../../packages/cli/src/hosts/checks.ts"
import { readSetup } from "../../packages/cli/src/hosts/codexServer.ts"
import { type AgentRig, agentRig, shellCall } from "../support/agents.ts"
import { loopxBin } from "../support/cli.ts"
import { writeFiles } from "../support/files.ts"
import { adoptEnvironment, runTurn } from "../support/turn.ts"

const headless = {
  claude: ["--allowedTools", "Bash", "--print", "Go."],
  codex: ["exec", "--skip-git-repo-check", "--sandbox", "workspace-write", "Go."],
  gemini: ["--approval-mode", "yolo", "--prompt", "Go."],
}

const inProject = <A>(rig: AgentRig, effect: Effect.Effect<A, unknown, NodeServices.NodeServices>) => {
  adoptEnvironment(rig)
  const cwd = vi.spyOn(process, "cwd").mockReturnValue(rig.cwd)
  onTestFinished(() => cwd.mockRestore())
  return Effect.runPromise(Effect.provide(effect, NodeServices.layer))
}

const install = async (rig: AgentRig, ...args: Array<string>) =>
  expect(await rig.exec(process.execPath, [loopxBin, "install", ...args])).toMatchObject({ code: 0 })

/** Writes what Codex writes when its user trusts the folder and approves the hooks. */
const approveInCodex = async (rig: AgentRig) => {
  appendFileSync(join(rig.home, ".codex/config.toml"), `[projects."${rig.cwd}"]\ntrust_level = "trusted"\n`)
  for (const { key, currentHash } of (await inProject(rig, readSetup("codex", rig.cwd))).hooks) {
    appendFileSync(join(rig.home, ".codex/config.toml"), `[hooks.state."${key}"]\ntrusted_hash = "${currentHash}"\n`)
  }
}

it.each([
  ["claude", "project"],
  ["codex", "user"],
  ["codex", "project"],
  ["gemini", "project"],
] as const)("%s, installed for the %s, denies a repeated call and runs another", async (host, scope) => {
  const [again, other] = ["./probe", "printf y >> runs"].map((command) => ({ calls: [shellCall(host, command)] }))
  const rig = await agentRig(host, [again, again, again, other, { text: "Done." }])
  writeFileSync(join(rig.cwd, "probe"), "#!/bin/sh\nprintf x >> runs; echo nothing yet\n", { mode: 0o755 })
  if (host === "claude") writeFiles(rig.cwd, { ".claude/settings.json": '\uFEFF{"cleanupPeriodDays": 30}' })
  await install(rig, host, "--scope", scope)
  if (host === "codex") await approveInCodex(rig)
  expect(await rig.exec(host, headless[host])).toMatchObject({ code: 0 })
  expect(readFileSync(join(rig.cwd, "runs"), "utf8")).toBe("xxy")
  expect(rig.requests[3]).toContain("Loop guard:")
  expect(readdirSync(join(rig.env.LOOPX_HOME, "hooks"))).toEqual([])
})

it.each([
  ["shell commands", (index: number) => shellCall("codex", `echo broken; exit 1 # ${index}`)],
  [
    "patches",
    (index: number) =>
      shellCall("codex", `apply_patch <<'E'\n*** Begin Patch\n*** Update File: a\n@@\n-x\n+${index}\n*** End Patch\nE`),
  ],
])("sees Codex's failed %s, although its hooks do not report them", async (_, failing) => {
  const rig = await agentRig(
    "codex",
    [0, 1, 2].map((index) => ({ calls: [failing(index)] })).concat({ calls: [shellCall("codex", "true")] }),
  )
  await install(rig, "codex", "--scope", "user")
  await approveInCodex(rig)
  await rig.exec("codex", headless.codex, { env: { LOOPX_GUARD_POLICY: "strict", LOOPX_GUARD_REPEATS: "9" } })
  expect(rig.requests.at(-1)).toContain("3 calls in a row have failed")
})

it("counts each call once under loopx run when the hook is installed too, and keeps the user's own hooks", async () => {
  const rig = await agentRig("codex", () => ({ calls: [shellCall("codex", "echo same")] }))
  const own = { PostToolUse: [{ hooks: [{ type: "command", command: `printf x >> '${rig.dir}/runs'` }] }] }
  writeFiles(rig.home, { ".codex/hooks.json": `\uFEFF${JSON.stringify({ hooks: own })}` })
  await install(rig, "codex", "--scope", "user")
  await approveInCodex(rig)
  const turn = await runTurn(rig, { host: "codex" })
  expect(turn.of("intervention").map(({ kind }) => kind)).toEqual(["block", "abort"])
  expect(readFileSync(join(rig.dir, "runs"), "utf8")).toBe("xx")
})

it("checks each host: present, version, hooks installed and trusted", async () => {
  const rig = await agentRig("codex", [])
  Object.assign(rig.env, { CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1", DISABLE_TELEMETRY: "1" })
  const checks = async () =>
    Object.fromEntries(
      (await inProject(rig, hostChecks)).map(({ name, status, message }) => [name, `${status} ${message}`]),
    )
  await install(rig, "codex", "--scope", "user")
  const quiet = { privacy: { usageStatisticsEnabled: false }, telemetry: { enabled: false } }
  writeFiles(rig.home, { ".gemini/settings.json": { ...quiet, hooksConfig: { enabled: false } } })
  await install(rig, "gemini")
  expect(await checks()).toEqual({
    pi: "warning Not installed.",
    opencode: expect.stringMatching(/^ok Version /),
    sandbox: expect.stringMatching(/^ok /),
    claude: expect.stringMatching(/^ok Version \d/),
    "claude hooks": expect.stringMatching(/^warning Not installed/),
    codex: expect.stringMatching(/^ok Version \d/),
    "codex hooks": expect.stringMatching(/^warning .*not trusted/),
    gemini: expect.stringMatching(/^ok Version \d/),
    "gemini hooks": expect.stringMatching(/^warning .*turns all hooks off/),
  })

  await approveInCodex(rig)
  await install(rig, "claude")
  const settings = join(rig.cwd, ".claude/settings.json")
  writeFileSync(settings, readFileSync(settings, "utf8").replaceAll("/bin/loopx.js", "/moved/loopx.js"))
  expect(await checks()).toMatchObject({
    "claude hooks": expect.stringMatching(/^warning .*not there/),
    "codex hooks": expect.stringMatching(/^ok .*trusted/),
  })
})
