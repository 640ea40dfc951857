import { existsSync, readdirSync, statSync } from "node:fs"
import { join } from "node:path"
import { expect, it, vi } from "vitest"
import { sandbox } from "../../../tests/support/cli.ts"
import { type Answer, ask, receiver } from "../../../tests/support/receiver.ts"

const secretPath = "/services/T0/B0/very-secret-part"

const project = () => {
  const box = sandbox()
  box.json(["connect", "--objective", "Ship it", "--goal-id", "ship"])
  const question = (text: string) => box.json(["gate", "open", "--text", text, "--global-gate"]).todo_id
  return { box, question }
}

it("posts what happens from now on, once, as text, and keeps the address out of the project", async () => {
  const { box, question } = project()
  const chat = await receiver()
  question("From before")
  const set = box.run(["notify", "set", "--webhook", "-"], { input: `${chat.url}${secretPath}\r\n` })
  expect(set.stdout).toContain("Added channel webhook")
  question("Tell <!channel> & @here *now* <https://example.com|this>, password=hunter22?")
  const status = box.run(["notify", "status"])
  expect(status.stdout).toContain("1 undelivered")

  expect((await ask(box, ["notify", "deliver"], { env: { LOOPX_AGENT_ID: "main" } })).body.delivered).toBe(1)
  expect((await ask(box, ["notify", "deliver"])).body).toMatchObject({ delivered: 0, undelivered: 0 })
  expect(chat.requests.map(({ url }) => url.pathname)).toEqual([secretPath])
  const { text, blocks, loopx } = chat.requests[0].json
  expect(blocks[1].text).toEqual({
    type: "plain_text",
    text: "Tell &lt;!channel&gt; &amp; @here *now* &lt;https://example.com|this&gt;, password=[redacted]",
    emoji: false,
  })
  expect(text).not.toMatch(/[<>]|@here/)
  expect(loopx).toMatchObject({ kind: "gate_open", goal_id: "ship", todo_id: "todo_002" })

  expect(set.stdout + status.stdout).not.toContain("very-secret")
  expect(box.exec("grep", ["-r", "very-secret", box.dir]).status).toBe(1)
  const folder = join(box.env.LOOPX_HOME, "webhooks")
  expect(readdirSync(folder).map((file) => statSync(join(folder, file)).mode & 0o777)).toEqual([0o600])
  box.json(["notify", "remove", "webhook"])
  expect(readdirSync(folder)).toEqual([])
})

it("gives a command the notice as data, for the kinds that it asked for", () => {
  const { box, question } = project()
  const hook = `cat >> notices.jsonl; printf '%s\\n' "$LOOPX_NOTICE_TEXT" >> texts`
  box.json(["notify", "set", "--command", hook, "--on", "todo_block", "--on", "goal_closed"])
  const text = "Fix $(touch planted) and `touch planted`; 'x'"
  box.json(["todo", "add", "--text", text])
  box.json(["todo", "block", "todo_001", "--reason", "No access"])
  box.json(["gate", "approve", "--todo-id", question("Not asked for")])
  box.json(["todo", "complete", "todo_001"])
  box.json(["connect", "--objective", "Stay open", "--goal-id", "other"])
  box.write({ "sub/file": "" })
  expect(box.json(["notify", "deliver"], { cwd: "sub" }).delivered).toBe(2)
  const notices = box.read("notices.jsonl").trim().split("\n")
  expect(notices.map((line) => JSON.parse(line).kind)).toEqual(["todo_block", "goal_closed"])
  expect(box.read("texts")).toContain(`"${text}": No access`)
  expect(existsSync(join(box.dir, "planted"))).toBe(false)
})

it("keeps what a broken webhook refused, says why, and delivers it once the address is mended", async () => {
  const { box, question } = project()
  const refused: Answer = { status: 410, headers: { "retry-after": "600" }, body: "channel_is_archived" }
  const chat = await receiver(({ url }) => (url.pathname === "/new" ? {} : refused))
  box.json(["notify", "set", "--webhook", chat.url + secretPath])
  question("Deploy?")
  expect(await ask(box, ["notify", "deliver"])).toMatchObject({ status: 1, body: { undelivered: 1 } })
  expect(box.run(["notify", "status"]).stdout).toContain("answered 410 channel_is_archived")
  expect(await ask(box, ["notify", "test"])).toMatchObject({ status: 1, body: { channels: [{ ok: false }] } })
  const otherMachine = await ask(box, ["notify", "deliver"], { env: { LOOPX_HOME: join(box.root, "other") } })
  expect(otherMachine.body.channels[0].last_error).toContain("not in this LOOPX_HOME")

  expect(box.json(["notify", "set", "--webhook", `${chat.url}/new`]).replaced).toBe(true)
  expect((await ask(box, ["notify", "deliver"])).body).toMatchObject({ delivered: 1, undelivered: 0 })
  expect(chat.requests.map(({ json }) => json.loopx.kind)).toEqual(["gate_open", "test", "gate_open"])
})

it("sends each notice once and in order when three processes deliver at the same time", async () => {
  const { box, question } = project()
  const chat = await receiver(() => new Promise((answer) => setTimeout(answer, 150, {})))
  box.json(["notify", "set", "--webhook", chat.url])
  const gates = ["A?", "B?", "C?"].map(question)
  const results = await Promise.all([1, 2, 3].map(() => ask(box, ["notify", "deliver"], { process: true })))
  expect(results.map(({ status }) => status)).toEqual([0, 0, 0])
  expect(chat.requests.map(({ json }) => json.loopx.todo_id)).toEqual(gates)
})

it("lets only the owner set it up, and changes nothing on bad input or a preview", () => {
  const { box } = project()
  const hook = ["notify", "set", "--webhook", "https://chat.invalid/hook"]
  expect(box.error(hook, { env: { LOOPX_AGENT_ID: "main" } })).toMatchObject({ status: 3, code: "owner_only" })
  expect(box.error(["notify", "status", "--agent-id", "main"])).toMatchObject({ status: 3 })
  expect(box.error([...hook, "--command", "true"])).toMatchObject({ status: 2 })
  const bad = box.error(["notify", "set", "--webhook", "chat.invalid/very-secret"])
  expect(bad.code).toBe("invalid_webhook")
  expect(JSON.stringify(bad)).not.toContain("very-secret")
  expect(box.json([...hook, "--dry-run"]).to).toBe("chat.invalid")
  expect(box.json(["notify", "status"]).channels).toEqual([])
  expect(box.exec("grep", ["-r", "chat.invalid", box.root]).status).toBe(1)
})

it("tells of a block, its question and a cap while a run waits", async () => {
  const { box } = project()
  const chat = await receiver()
  box.json(["todo", "add", "--text", "Fix login", "--validation-command", "false"])
  box.json(["todo", "add", "--text", "Next"])
  box.json(["configure-goal", "--max-cost-usd", "1"])
  box.json(["notify", "set", "--webhook", chat.url])
  const agent = `echo '{"type":"usage","cost_usd":1}'; loopx todo block "$LOOPX_TODO_ID" --reason "No access"`
  const run = box.spawn(["run", "--host", "exec", "--command", agent])
  await vi.waitFor(() => expect(chat.requests).toHaveLength(3), { timeout: 90_000 })
  expect(chat.requests.map(({ json }) => json.loopx.kind)).toEqual(["todo_block", "gate_open", "cap_reached"])
  run.child.kill("SIGINT")
  expect((await run.exited).status).toBe(130)
  expect(chat.requests).toHaveLength(3)
})

it("finishes a run past a webhook that hangs, and tells the other channel that the goal closed", async () => {
  const { box, question } = project()
  const hung = await receiver(() => "hang")
  box.json(["todo", "add", "--text", "Make it", "--validation-command", "test -e made"])
  box.json(["notify", "set", "--webhook", hung.url])
  box.json(["notify", "set", "--command", "echo $LOOPX_NOTICE_KIND >> ../told"])
  box.json(["gate", "approve", "--todo-id", question("Start?")])
  const run = await ask(box, ["run", "--host", "exec", "--command", "touch made"])
  expect(run).toMatchObject({ status: 0, body: { stopped: "goal_closed" } })
  expect(run.stderr).toContain("Channel webhook has 2 undelivered")
  expect(box.read("../told")).toBe("gate_open\ngoal_closed\n")
})

it("delivers while only the dashboard runs", async () => {
  const { box, question } = project()
  const chat = await receiver()
  box.json(["notify", "set", "--webhook", chat.url])
  await box.spawn(["dashboard", "--port", "0", "--no-open"]).waitFor(/Dashboard: /)
  question("Deploy?")
  await vi.waitFor(() => expect(chat.requests).toMatchObject([{ json: { loopx: { text: "Deploy?" } } }]), {
    timeout: 90_000,
  })
})

it("speaks to Lark and Discord in their own words, and takes a refusal under status 200 for one", async () => {
  const { box, question } = project()
  const chat = await receiver(({ json }) =>
    json.content === undefined ? { body: { code: 19002, msg: "params error" } } : { body: { code: 0, msg: "success" } },
  )
  const paths = { lark: "/open-apis/bot/v2/hook/a", discord: "/api/webhooks/1/a", other: "/other" }
  for (const [name, path] of Object.entries(paths))
    box.json(["notify", "set", "--name", name, "--webhook", chat.url + path])
  question('Tell <at user_id="all"> [this](https://example.com)?')
  expect((await ask(box, ["notify", "deliver"])).body).toMatchObject({ delivered: 2, undelivered: 1 })
  const sent = (path: string) => chat.requests.find(({ url }) => url.pathname === path)!.json
  expect(sent(paths.lark)).toEqual({ msg_type: "text", content: { text: expect.stringContaining("Tell <\u200bat") } })
  expect(sent(paths.discord)).toEqual({
    content: expect.stringContaining("\\[this\\]"),
    allowed_mentions: { parse: [] },
  })
  expect(box.run(["notify", "status"]).stdout).toContain("code 19002")
})
