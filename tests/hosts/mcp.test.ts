// `loopx mcp`, added to the real hosts as docs/mcp.md says.
import { cpSync, readFileSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { expect, it } from "vitest"
import { agentRig, shellCall } from "../support/agents.ts"
import { loopxBin, repoRoot } from "../support/cli.ts"

const headless = {
  claude: ["--allowedTools", "Bash,mcp__loopx", "--print", "Go."],
  // Codex waits only for a server that is required, and a scripted model is quicker than any.
  codex: [
    "exec",
    "--config=mcp_servers.loopx.required=true",
    "--skip-git-repo-check",
    "--sandbox",
    "workspace-write",
    "Go.",
  ],
}

it.each(["claude", "codex"] as const)("%s completes a todo with the tools", async (host) => {
  const tool = (name: string, args = {}) => ({
    calls: [host === "claude" ? { name: `mcp__loopx__${name}`, args } : { namespace: "mcp__loopx", name, args }],
  })
  const probe = { calls: [shellCall(host, "./probe")] }
  const rig = await agentRig(host, [
    tool("loopx_next"),
    { calls: [shellCall(host, "echo hello > hello")] },
    tool("loopx_complete_todo", { todo_id: "todo_001", evidence: ["hello"] }),
    ...(host === "claude" ? [probe, probe, probe, tool("loop_ack", { why: "Polling" }), probe] : []),
  ])
  const loopx = async (...args: Array<string>) => (await rig.exec(process.execPath, [loopxBin, ...args])).stdout
  writeFileSync(join(rig.cwd, "probe"), "#!/bin/sh\nprintf x >> runs; echo nothing yet\n", { mode: 0o755 })
  cpSync(
    join(repoRoot, "packages/cli/skills"),
    join(rig.cwd, host === "claude" ? ".claude/skills" : ".agents/skills"),
    {
      recursive: true,
    },
  )
  await loopx("connect", "--objective", "Greet")
  await loopx("todo", "add", "Write hello", "--validation-command", "test -f hello")
  if (host === "claude") await loopx("install", host)
  expect(await rig.exec(host, ["mcp", "add", "loopx", "--", process.execPath, loopxBin, "mcp"])).toMatchObject({
    code: 0,
  })

  expect(await rig.exec(host, headless[host])).toMatchObject({ code: 0 })
  expect(rig.requests[0]).toMatch(/- loopx: (?:Work through|\(file)/)
  expect(rig.requests[1]).toContain("Work on todo_001: Write hello")
  expect(JSON.parse(await loopx("todo", "list", "--format", "json")).todos).toMatchObject([{ status: "done" }])
  if (host === "claude") expect(readFileSync(join(rig.cwd, "runs"), "utf8")).toBe("xxx")
})
