import { symlinkSync, utimesSync } from "node:fs"
import { join } from "node:path"
import { gzipSync } from "node:zlib"
import { expect, it } from "vitest"
import { codex, jsonl, pi, trace } from "../../../guard/test/transcripts/samples.ts"
import { sandbox } from "../../../../tests/support/cli.ts"

const rounds = (count: number, round: (id: string) => Array<unknown>) =>
  Array.from({ length: count }, (_, index) => round(`c${index}`)).flat()
const traceOf = (output: (id: string) => string) =>
  jsonl(
    rounds(3, (id) => [
      { type: "call", id, tool: "bash", args: { command: "cat status" } },
      { type: "result", id, isError: false, output: output(id) },
    ]),
  )
const stuck = traceOf(() => "pending")
const moving = traceOf((id) => ({ c0: "queued", c1: "building", c2: "deployed" })[id]!)
const linesOf = (stdout: string) =>
  stdout
    .trimEnd()
    .split("\n")
    .map((line) => JSON.parse(line))

it("scans files, folders and standard input, and goes on past a file that it cannot read", () => {
  const box = sandbox({ LOOPX_GUARD_DISABLE: "1" })
  box.write({
    "notes.txt": "Hello",
    "runs/a/stuck.jsonl.gz": gzipSync(stuck),
    "runs/b.jsonl": `${moving}{"ty`,
    "runs/c.png": "",
  })
  symlinkSync("..", join(box.dir, "runs/a/up"))
  const args = ["guard", "scan", "--format", "json", "notes.txt", "gone.jsonl", "runs", "-"]
  const { status, stdout, stderr } = box.run(args, { input: jsonl(pi) })
  expect(linesOf(stdout)).toMatchObject([
    { file: "notes.txt", format: null, error: { code: "unknown_format" } },
    { file: "gone.jsonl", error: { code: "no_such_file" } },
    { file: "runs/a/stuck.jsonl.gz", format: "trace", calls: 3, interventions: [{ line: 5, kind: "block" }] },
    { file: "runs/b.jsonl", calls: 3, interventions: [], notes: ["Skipped line 7: cut off."] },
    { file: "-", format: "pi", calls: 1 },
  ])
  expect(stderr).toContain("notes.txt is in no known transcript format")
  expect(status).toBe(2)
})

it("applies the policy that is asked for, and lets a folder hold other files", () => {
  const box = sandbox()
  box.write({ "a.jsonl": moving, "package.json": "{}" })
  const { status, stdout } = box.run(["guard", "scan", "--policy", "strict", "--format", "json", "."])
  expect(linesOf(stdout)).toMatchObject([{ interventions: [{ line: 5 }] }, { error: { code: "unknown_format" } }])
  expect(status).toBe(0)
})

it("shows where the user's own sessions looped, and counts a forked session's loop once", () => {
  const box = sandbox()
  const record = (type: string, message: object) => ({
    type,
    sessionId: "s",
    cwd: join(box.home, "shop"),
    timestamp: "2026-03-04T10:00:00Z",
    message,
  })
  const usage = { input_tokens: 900, cache_read_input_tokens: 9000, output_tokens: 100 }
  const looping = jsonl(
    rounds(6, (id) => [
      record("assistant", {
        id,
        usage,
        content: [{ type: "tool_use", id, name: "Bash", input: { command: "cat status" } }],
      }),
      record("user", {
        content: [{ type: "tool_result", tool_use_id: id, content: "\u001b[2Jdenied for token=hunter2hunter2" }],
      }),
    ]),
  )
  box.write({
    "../home/.claude/projects/shop/a.jsonl": looping,
    "../home/.claude/projects/shop/fork.jsonl": looping,
    "../home/.claude/projects/shop/sessions-index.json": "{}",
    "../home/.pi/agent/sessions/shop/a.jsonl": jsonl(pi),
    "../home/.pi/agent/sessions/shop/old.jsonl": jsonl(trace),
    "../home/elsewhere/sessions/2026/rollout.jsonl": jsonl(codex),
  })
  utimesSync(join(box.home, ".pi/agent/sessions/shop/old.jsonl"), 1000, 1000)
  const { status, stdout, stderr } = box.run(["guard", "scan", "--since", "7d"], {
    env: { CODEX_HOME: join(box.home, "elsewhere") },
  })
  expect({ status, stderr }).toEqual({ status: 0, stderr: "" })
  expect(stdout).toContain("About 40K tokens over 4 replies (claude-code, 2026-03-04, in ~/shop)")
  expect(stdout).toMatch(/cat status.*\n {2}~\/\.claude\/projects\/shop\/\w+\.jsonl:5 \(call 3\)\n/)
  expect(stdout).toContain("1 loop in 4 transcripts with 14 tool calls.")
  expect(stdout).toContain("90% were cache reads")
  expect(stdout).not.toContain("hunter2")
  expect(stdout).not.toContain("\u001b")
})

it("says where it looked when there is no history", () => {
  expect(sandbox().run(["guard", "scan"])).toMatchObject({
    status: 0,
    stdout: expect.stringContaining("~/.claude/projects"),
  })
})
