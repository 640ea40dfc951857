import { expect, it } from "vitest"
import { sandbox } from "../../../tests/support/cli.ts"
import { appSecret, larkTable, refusal } from "../../../tests/support/lark.ts"
import { ask } from "../../../tests/support/receiver.ts"

const setUp = async (plan: string) => {
  const lark = await larkTable()
  const box = sandbox(lark.env)
  box.write({ "plan.md": plan })
  box.json(["connect", "--objective", "Ship it", "--goal-id", "ship"])
  box.json(["todo", "import", "plan.md", "--independent"])
  const sync = (args: Array<string> = [], env = {}) => ask(box, ["sync", "lark", ...args], { env })
  return { lark, box, sync }
}

it("previews, fills an empty table with public text, and then changes nothing", async () => {
  const { lark, box, sync } = await setUp(
    "- [ ] Read https://example.com/a and /home/ann/notes.md with token=abcdef123456\n  - check: private-check\n- [ ] 修复登录\n",
  )
  box.json(["gate", "open", "--text", "Deploy?", "--global-gate"])
  const address = "https://example.larksuite.com/base/bascnApp?table=tblTodos&view=vew1"
  const preview = await sync(["--dry-run", "--table", address], { LARK_TABLE: undefined })
  expect(preview.body).toMatchObject({ dry_run: true, created: { length: 3 }, fields_added: { length: 8 } })
  expect(lark.writes()).toEqual([])

  expect((await sync()).body).toEqual({ ...preview.body, dry_run: false })
  expect(lark.rows.map(({ fields }) => [fields["loopx key"], fields.Text, fields.Status]).toSorted()).toEqual([
    ["ship/todo_001", "Read https://example.com/a and [path] with token=[redacted]", "open"],
    ["ship/todo_002", "修复登录", "open"],
    ["ship/todo_003", "Deploy?", "needs you"],
  ])
  expect(JSON.stringify(lark.rows)).not.toContain("private-check")

  const writes = lark.writes().length
  expect((await sync()).body).toMatchObject({ created: [], updated: [], fields_added: [], unchanged: 3 })
  expect(lark.writes()).toHaveLength(writes)
  expect(box.exec("grep", ["-r", appSecret, box.root]).status).toBe(1)
})

it("follows the goal, repairs edits made in Lark, and leaves other rows and columns alone", async () => {
  const { lark, box, sync } = await setUp("- [ ] One\n- [ ] Two\n- [ ] Three\n")
  await sync()
  const [one, two] = lark.rows
  lark.fields.push({ field_name: "Notes", type: 1 })
  Object.assign(two.fields, { Status: "done", Agent: "nobody", Notes: "mine" })
  lark.rows = [
    one,
    two,
    { record_id: "copy", fields: { ...one.fields } },
    { record_id: "x", fields: { Text: "Lunch" } },
  ]
  expect((await sync()).body).toMatchObject({ created: ["todo_003"], updated: ["todo_002"], duplicated: ["todo_001"] })
  expect(two.fields).toMatchObject({ Status: "open", Agent: null, Notes: "mine" })
  expect(lark.rows[3].fields).toEqual({ Text: "Lunch" })

  box.json(["todo", "complete", "--todo-id", "todo_001"])
  expect((await sync()).body).toMatchObject({ created: [], updated: ["todo_001"], unchanged: 2 })
  expect(one.fields).toMatchObject({ Status: "done", Grade: "owner" })
})

it("writes each of 1,100 todos once through rate limits, a revoked token and a lost answer", async () => {
  const { lark, sync } = await setUp(Array.from({ length: 1100 }, (_, n) => `- [ ] Task ${n}\n`).join(""))
  const times: Array<number> = []
  lark.meddle = (action, serve) => {
    if (action !== "records/batch_create") return serve()
    const tries = times.push(Date.now())
    if (tries === 1) return { status: 429, headers: { "x-ogw-ratelimit-reset": "1" }, body: { code: 99991400 } }
    if (tries === 3) lark.tokens.clear()
    if (tries === 4) return refusal(1254291, "Write conflict")
    const answer = serve()
    return tries === 6 ? "drop" : answer
  }
  expect((await sync()).body.created).toHaveLength(1100)
  expect(times).toHaveLength(7)
  expect(times[1] - times[0]).toBeGreaterThanOrEqual(1000)
  expect(lark.rows).toHaveLength(1100)

  // A token that is about to expire is not used twice.
  lark.tokenSeconds = 60
  lark.tokens.clear()
  expect((await sync()).body).toMatchObject({ created: [], updated: [], unchanged: 1100 })
  expect(lark.tokens.size).toBe(4)
})

it("names what is wrong with the settings or the table, and never prints the secret", async () => {
  const { lark, sync } = await setUp("- [ ] One\n")
  const failure = async (args: Array<string>, env = {}) => {
    const { status, body } = await sync(args, env)
    return `${status} ${body.error.message} ${body.error.hint}`
  }
  expect(await failure([], { LARK_APP_SECRET: "" })).toMatch(/^2 LARK_APP_SECRET is not set/)
  expect(await failure(["--table", "https://example.larksuite.com/wiki/abc?table=tblTodos"])).toMatch(/^2 .*wiki/)
  expect(await failure(["--table", "../x/tblTodos"])).toMatch(/^2 That is not a Lark Base table/)
  expect(await failure(["--table", "bascnApp/tblOther"])).toMatch(/^1 .*1254041.*Check the table's address/)
  expect(await failure([], { LARK_APP_SECRET: "mistyped" })).toMatch(/^1 .*invalid: \[redacted\].*Check LARK_APP_ID/)
  lark.fields.push({ field_name: "Status", type: 2 })
  expect(await failure([])).toMatch(/^2 The table's field "Status" is not a single select field/)
  expect(lark.writes()).toEqual([])
})
