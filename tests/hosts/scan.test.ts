import { expect, it } from "vitest"
import { agentRig, shellCall } from "../support/agents.ts"
import { loopxBin } from "../support/cli.ts"
import { usagePerReply } from "../support/model.ts"

const claudeFlags = ["--output-format", "stream-json", "--verbose", "--permission-mode", "dontAsk"]

it.each([
  ["pi", "pi", ["--mode", "json", "go"]],
  ["claude", "claude-code", ["-p", "go", ...claudeFlags, "--allowedTools", "Bash"]],
  ["codex", "codex", ["exec", "--skip-git-repo-check", "go"]],
  ["opencode", "opencode", ["run", "--format", "json", "go"]],
  ["gemini", "gemini-cli", ["-p", "go", "-o", "stream-json", "--approval-mode", "yolo"]],
] as const)("finds the loop in the history that %s really writes", async (agent, format, args) => {
  const repeat = { calls: [shellCall(agent, "cat missing.txt")] }
  const rig = await agentRig(agent, [repeat, repeat, repeat, repeat, { text: "I give up." }])
  const run = await rig.exec(agent, [...args])
  expect(run.code, run.stderr).toBe(0)

  const scan = async (stdin: string, ...paths: Array<string>) => {
    const { stdout } = await rig.exec(process.execPath, [loopxBin, "guard", "scan", "--format", "json", ...paths], {
      stdin,
    })
    return JSON.parse(stdout)
  }
  const history = await scan("")
  const found = { format, calls: 4, cwd: rig.cwd, notes: [], loops: [{ call: 3, replies: 2 }] }
  expect(history).toMatchObject(found)
  expect(history.loops[0].tokens).toBe(2 * (usagePerReply.input + usagePerReply.output))
  // The streams of OpenCode and Gemini CLI do not name the folder.
  const cwd = agent === "opencode" || agent === "gemini" ? null : rig.cwd
  if (agent !== "codex") expect(await scan(run.stdout, "-")).toMatchObject({ ...found, cwd })
  if (agent !== "opencode") return
  const exported = await rig.exec(agent, ["export", history.file.split("#")[1]])
  expect(await scan(exported.stdout, "-")).toMatchObject(found)
})
