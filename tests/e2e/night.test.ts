import { chmodSync, existsSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { expect, it, vi } from "vitest"
import { type Sandbox, gitSandbox, sandbox } from "../support/cli.ts"
import { goalIn, usage } from "../support/goal.ts"

const makes = (file: string) => [`Make ${file}`, "--validation-command", `cat ${file}`]
const inProcess = { process: false }

/** The flags for a stand-in for Claude Code, which notes each call in `calls`. */
const claude = (box: Sandbox, script: string) => {
  const path = join(box.root, "claude")
  const head = `[ "$1" = --version ] && { echo "2.1.358 (Claude Code)"; exit; }; echo >> '${box.root}/calls'; read -r prompt`
  writeFileSync(path, `#!/bin/sh\n${head}\n${script}\n`)
  chmodSync(path, 0o755)
  return ["--host", "claude", "--command", path]
}

const limited = [
  { type: "rate_limit_event", rate_limit_info: { status: "rejected", resetsAt: Math.round(Date.now() / 1000) + 7200 } },
  { type: "result", subtype: "success", is_error: true, result: "You've hit your limit", api_error_status: 429 },
]
  .map((line) => `cat <<'END'\n${JSON.stringify(line)}\nEND`)
  .join("\n")

it("stops with a host's own words when it dies at launch, and says so in status and a notice", () => {
  const goal = goalIn(sandbox(), [], makes("a"), makes("b"))
  goal.json(["notify", "set", "--command", `cat >> '${goal.root}/notices'`])
  const host = claude(goal, "echo 'Error: not in this environment' >&2; exit 1")
  expect(goal.error(["run", ...host, "--until-idle"], inProcess)).toMatchObject({
    status: 1,
    code: "host_failed",
    message: expect.stringContaining("not in this environment"),
  })
  expect(goal.read("../calls")).toBe("\n\n")
  expect(goal.todos().map(({ status, attempts }) => [status, attempts])).toEqual(Array(2).fill(["open", undefined]))
  expect(goal.run(["status"]).stdout).toMatch(/needs you[^]*claude failed before it began/)
  expect(goal.read("../notices")).toContain("host_trouble")
})

it("takes a command's early death for the host's failure only if it says why and leaves no trace", () => {
  const goal = goalIn(gitSandbox(), [], makes("a"))
  for (const script of ["exit 1", "touch b; echo Oops; exit 1", "python9 agent.py"])
    goal.work(script, "--max-turns", "1")
  expect(goal.turns().map(({ outcome }) => outcome)).toEqual(["failed", "failed", "released"])
})

it("waits for a stated limit across runs, while a fallback may take over", () => {
  const goal = goalIn(sandbox(), [], makes("a"))
  const run = ["run", ...claude(goal, limited), "--until-idle"]
  expect(goal.json(run, inProcess)).toMatchObject({ turns: 1, stopped: "external_wait" })
  expect(goal.json(run, inProcess).turns).toBe(0)
  expect(goal.verdict()).toMatchObject({ should_run: false, reason: expect.stringContaining("claude has reached") })
  expect(goal.run(["status"]).stdout).toMatch(/waiting[^]*hit your limit/)

  const { stdout } = goal.run([...run, "--fallback-command", "touch a"], inProcess)
  expect(stdout).toMatch(/exec takes over meanwhile[^]*delivered[^]*exec has reported no usage[^]*The goal is closed/)
  expect(goal.read("../calls")).toBe("\n")
})

it("has start weigh cache reads at a tenth, and save its fallback for a bare run", () => {
  const box = gitSandbox({ "PLAN.md": "- [ ] Make a\n  - check: cat a\n" })
  const cached = `echo '{"type":"usage","input_tokens":1000,"cache_read_tokens":1000}'`
  const hosts = ["--command", "exit 77", "--fallback-command", `touch a; ${cached}`]
  box.json(["start", "PLAN.md", ...hosts, "--max-turns", "0"], inProcess)
  expect(box.json(["run", "--until-idle"], inProcess)).toMatchObject({
    stopped: "goal_closed",
    usage: { input_tokens: 1000, cache_read_tokens: 1000 },
    verdict: { quota: { tokens: 100, cache_read_tokens: 1000 } },
  })
})

it("counts the usage that an agent prints past a cap, and as it is ended", () => {
  const goal = goalIn(sandbox(), ["--max-cost-usd", "1"], makes("a"))
  goal.work(`last() { ${usage(4)}; exit; }; trap last TERM; ${usage(1)}; ${usage(1)}; ${usage(1)}; sleep 100 & wait`)
  expect(goal.turns()).toMatchObject([{ ending: "over_budget", usage: { cost_usd: 7 } }])
})

it("counts the usage of an agent that the guard ends", () => {
  const goal = goalIn(sandbox(), [], makes("a"))
  const step = `echo '{"type":"call","id":"'$i'","tool":"ls","args":{}}'; echo '{"type":"result","id":"'$i'","isError":false,"output":"a"}'`
  goal.work(
    `last() { ${usage(2)}; exit; }; trap last TERM; for i in $(seq 20); do ${step}; done; sleep 100 & wait`,
    "--max-turns",
    "1",
  )
  expect(goal.turns()).toMatchObject([{ ending: "looped", usage: { cost_usd: 2 } }])
})

it("follows a turn from one terminal and stops it from another, and the guard can read what is left", async () => {
  const goal = goalIn(sandbox({ MY_API_KEY: "Zq81-unusual-shape" }), [], makes("a"))
  const call = `echo '{"type":"call","id":"1","tool":"bash","args":{"command":"DB_PASS=hunter2 make"}}'`
  const run = goal.spawn(goal.agent(`touch draft; ${call}; echo "I hold $MY_API_KEY"; sleep 100`))
  await run.waitFor(/I hold/)
  const follower = goal.spawn(["log", "turn_001", "--transcript", "--follow"])
  await follower.waitFor(/calls bash\s+command: DB_PASS=\[redacted\] make\s+I hold \[redacted\]/)

  expect(goal.json(["stop"])).toMatchObject({ turns: [{ turn_id: "turn_001", outcome: "released" }] })
  expect(await run.exited).toMatchObject({ status: 0, stdout: expect.stringContaining("Stopped by `loopx stop`") })
  expect(await follower.exited).toMatchObject({ status: 0, stdout: expect.stringContaining("The owner stopped it.") })
  expect([goal.todos()[0].attempts, goal.read("draft")]).toEqual([undefined, ""])

  const scan = goal.run(["guard", "scan", ".loopx/transcripts", "--format", "json"])
  expect(JSON.parse(scan.stdout)).toMatchObject({ format: "trace", calls: 1 })
  expect(scan.stdout + scan.stderr).not.toContain("Skipped")
  expect(goal.json(["log", "--transcript"]).turns[0].transcript.at(-1)).toMatchObject({ outcome: "released" })
  expect(goal.run(["export"]).stdout).not.toContain("DB_PASS")
})

it("stops a run that has only just been started in the background", async () => {
  const box = gitSandbox({ "PLAN.md": "- [ ] Make a\n" })
  const { pid } = box.json(["start", "PLAN.md", "--command", "sleep 100", "--detach"])
  expect(box.json(["stop"], inProcess)).toMatchObject({ pid })
  await vi.waitFor(() => expect(existsSync(join(box.dir, ".loopx/runs/plan.pid"))).toBe(false))
  expect(box.json(["status"]).goals[0].running).toEqual([])
})
