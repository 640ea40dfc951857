import { readdirSync, symlinkSync, utimesSync } from "node:fs"
import { join } from "node:path"
import { DatabaseSync } from "node:sqlite"
import { gzipSync } from "node:zlib"
import { expect, it } from "vitest"
import * as hosts from "../../../guard/test/transcripts/hostSamples.ts"
import { codex, jsonl, pi, pretty, trace } from "../../../guard/test/transcripts/samples.ts"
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

it("finds the sessions of Gemini CLI, Copilot CLI and Cline, and nothing that lies beside them", () => {
  const box = sandbox()
  const editor = process.platform === "darwin" ? "Library/Application Support" : ".config"
  const task = `${editor}/Code/User/globalStorage/saoudrizwan.claude-dev/tasks/1`
  const sessions = {
    ".gemini/tmp/shop/chats/session-a.json": pretty(hosts.geminiDocument),
    ".gemini/tmp/shop/chats/session-b.jsonl": jsonl(hosts.geminiLines),
    ".copilot/session-state/a/events.jsonl": jsonl(hosts.copilot),
    ".cline/data/sessions/a/a.messages.json": pretty(hosts.clineMessages),
    [`${task}/api_conversation_history.json`]: pretty(hosts.clineTags),
  }
  const others = [
    ".gemini/tmp/shop/chats/session-b.json",
    ".gemini/tmp/shop/logs.json",
    ".copilot/session-state/a/files/data.jsonl",
    ".cline/data/sessions/a/a.json",
    `${task}/ui_messages.json`,
  ]
  for (const [file, content] of [...Object.entries(sessions), ...others.map((file) => [file, "[]"])])
    box.write({ [`../home/${file}`]: content })
  expect(linesOf(box.run(["guard", "scan", "--format", "json"]).stdout)).toMatchObject(
    Object.keys(sessions).map((file) => ({ file: join(box.home, file), calls: 1, notes: [] })),
  )
})

it("reads OpenCode's database and its earlier files, each session once, and leaves nothing behind", () => {
  const box = sandbox()
  const data = join(box.home, ".local/share/opencode")
  const store = (path: string, value: object) =>
    box.write({ [`../home/.local/share/opencode/storage/${path}.json`]: pretty(value) })
  for (const [index, { info, parts }] of hosts.openCode.messages.entries()) {
    for (const session of ["ses_moved", "ses_file"]) store(`message/${session}/msg_${index}`, info)
    for (const [at, part] of parts.entries()) store(`part/msg_${index}/prt_${at}`, part)
  }
  const file = join(data, "opencode.db")
  const database = new DatabaseSync(file)
  database.exec(`PRAGMA journal_mode = WAL;
    CREATE TABLE session (id, directory, time_created, time_updated);
    CREATE TABLE message (id, session_id, time_created, data);
    CREATE TABLE part (id, message_id, data);
    CREATE TABLE session_message (id, session_id, type, seq, data);
    INSERT INTO session VALUES ('ses_moved', '/shop', 1, 1), ('ses_new', '/shop', 2, ${Date.now()})`)
  const insert = (table: string, ...row: Array<string | number>) =>
    database.prepare(`INSERT INTO ${table} VALUES (${row.map(() => "?").join()})`).run(...row)
  for (const [index, { info, parts }] of hosts.openCode.messages.entries()) {
    insert("message", `msg_${index}`, "ses_moved", index, JSON.stringify(info))
    for (const [at, part] of parts.entries()) insert("part", `prt_${at}`, `msg_${index}`, JSON.stringify(part))
  }
  for (const [seq, { id, type, ...rest }] of hosts.openCodeVersion2.messages.entries())
    insert("session_message", id, "ses_new", type, seq, JSON.stringify(rest))

  const scanned = (...args: Array<string>) => linesOf(box.run(["guard", "scan", "--format", "json", ...args]).stdout)
  const [moved, recent, inFiles] = [`${file}#ses_moved`, `${file}#ses_new`, join(data, "storage/message/ses_file")].map(
    (file) => ({ file, format: "opencode", calls: 1, notes: [] }),
  )
  expect(scanned(), "while OpenCode has it open").toMatchObject([moved, recent, inFiles])
  database.close()
  expect(scanned(data)).toMatchObject([moved, recent, inFiles])
  expect(scanned("--since", "1d", file)).toMatchObject([recent])
  expect(scanned(moved.file, `${file}#ses_gone`)).toMatchObject([moved, { error: { code: "no_such_file" } }])
  expect(readdirSync(data)).toEqual(["opencode.db", "storage"])

  box.write({ "../home/.local/share/opencode/opencode.db": "damaged" })
  expect(box.run(["guard", "scan"]).stderr).toContain(`Cannot read ${file}`)
})

it("never calls a transcript clean whose results it could not read", () => {
  const box = sandbox()
  box.write({ "blind.jsonl": jsonl(trace.slice(0, -1)), "fine.jsonl": jsonl(trace) })
  const { stdout, stderr } = box.run(["guard", "scan", "blind.jsonl"])
  expect(stdout).toMatch(/^Could not judge 1 transcript with 1 tool call: .*\n$/)
  expect(stderr).toContain("blind.jsonl: No result could be read")
  expect(box.run(["guard", "scan", "."]).stdout).toMatch(/No loops in 1 transcript[^]*Could not judge 1 transcript/)
  expect(box.json(["guard", "scan", "blind.jsonl"])).toMatchObject({ results_missing: true })
})
