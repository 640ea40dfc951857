/** Several processes, and several clones, on one store. */
import { existsSync } from "node:fs"
import { join } from "node:path"
import { afterAll, beforeAll, describe, expect, it } from "vitest"
import { stress } from "../../bench/stress.ts"
import { gitSandbox, sandbox, spyOnCode } from "../support/cli.ts"
import { type Postgres, startPostgres } from "../support/postgres.ts"

let server: Postgres
beforeAll(async () => void (server = await startPostgres()))
afterAll(() => server.dispose())

describe.each([
  ["SQLite", () => undefined],
  ["PostgreSQL", () => server.database()],
])("%s", (_, url) => {
  it("keeps every write of 4 processes", () => stress("writers", 4, 120, url()))
  it("has 3 runners run each todo once, within the budget", () => stress("runners", 3, 8, url()))
})

describe("two machines", () => {
  /** Two clones of a bare remote, with one database and nothing else in common. */
  const machines = () => {
    const env = { LOOPX_DATABASE_URL: server.database() }
    const [first, second] = [gitSandbox({ "src/a.txt": "a\n" }), sandbox(env)]
    Object.assign(first.env, env)
    const remote = join(first.root, "remote.git")
    first.git("clone", "--quiet", "--bare", ".", remote)
    first.git("remote", "add", "origin", remote)
    second.git("clone", "--quiet", remote, ".")
    first.json(["connect", "Ship", "--remote", "origin", "--acceptance-command", "test -f todo_001 -a -f todo_003"])
    second.json(["register-agent", "--agent-id", "far"], { cwd: "src" })
    return { first, second, remote }
  }

  it("finish one goal together", async () => {
    const { first, second, remote } = machines()
    second.json(["todo", "add", "One", "--validation-command", "test -f todo_001"])
    first.json(["todo", "add", "Two", "--validation-command", "test -f todo_002"])
    const needsBoth = ["--depends-on", "1", "--depends-on", "2", "--validation-command", "test -s todo_003"]
    first.json(["todo", "add", "Three", ...needsBoth])
    expect(existsSync(join(second.dir, ".loopx"))).toBe(false)

    // Each first turn waits for the other, so both machines work at once and one has to merge onto the other's commit.
    const command = `touch ${first.root}/$LOOPX_AGENT_ID; until [ -f ${first.root}/main -a -f ${first.root}/far ]; do sleep 0.05; done
      loopx evidence add --summary "Seen by $LOOPX_AGENT_ID" || exit 1
      if [ $LOOPX_TODO_ID = todo_003 ]; then cat todo_001 todo_002 > todo_003; else echo $LOOPX_AGENT_ID > $LOOPX_TODO_ID; fi`
    const run = ["run", "--host", "exec", "--command", command, "--format", "json", "--agent-id"]
    const results = await Promise.all([
      first.spawn([...run, "main"]).exited,
      second.spawn([...run, "far"], { cwd: "src" }).exited,
    ])
    for (const { status, stdout, stderr } of results) expect(status, stdout + stderr).toBe(0)
    const summaries = results.map(({ stdout }) => JSON.parse(stdout))
    expect(summaries).toMatchObject([{ stopped: "goal_closed" }, { stopped: "goal_closed" }])
    expect(summaries[0].turns + summaries[1].turns).toBe(3)
    expect(first.git("-C", remote, "show", "loopx/ship:todo_003").split("\n").toSorted()).toEqual(["far", "main"])
    expect(first.git("-C", remote, "rev-list", "--count", "main..loopx/ship")).toBe("3")
    expect([".loopx", "src/.loopx", ".loopx/state.db"].map((path) => existsSync(join(second.dir, path)))).toEqual([
      true,
      false,
      false,
    ])
    expect(second.git("status", "--porcelain")).toBe("")
  })

  it("take over the turn of one that has vanished", () => {
    const { first, second, remote } = machines()
    first.json(["todo", "add", "One", "--validation-command", "test -f todo_001"])
    first.json(["turn", "begin", "--agent-id", "main"])
    const run = ["run", "--command", "touch todo_001 todo_003", "--until-idle", "--agent-id", "far"]
    expect(second.json(run).turns).toBe(0)
    server.sql(
      second.env.LOOPX_DATABASE_URL,
      `UPDATE loopx_leases SET body = jsonb_set(body::jsonb, '{expires_at}', '"2000"')`,
    )
    expect(second.json(run)).toMatchObject({ turns: 1, stopped: "goal_closed" })
    expect(first.error(["turn", "settle", "turn_001"])).toMatchObject({ status: 3, code: "turn_over" })
    expect(first.git("-C", remote, "rev-list", "--count", "main..loopx/ship")).toBe("1")
  })
})

describe("LOOPX_DATABASE_URL", () => {
  it.each([
    ["a wrong password", (url) => url.replace(server.password, "hunter2secret"), 1, /password authentication failed/],
    ["one in a parameter", (url) => `${url}?password=hunter2secret`, 1, /password authentication failed/],
    ["a missing database", (url) => `${url}_not`, 1, /does not exist/],
    ["a bare slash", () => `postgres://127.0.0.1:${server.port}/hunter2secret@127.0.0.1/db`, 2, /percent-encode/],
    ["no URL", () => "host=127.0.0.1 password=hunter2secret", 2, /not a PostgreSQL URL/],
  ])("names the cause and hides the password: %s", (_, urlFrom, status, cause) => {
    const box = sandbox({ LOOPX_DATABASE_URL: urlFrom(server.database()), LOOPX_DEBUG: "1" })
    const result = box.run(["connect", "Ship"])
    expect(result).toMatchObject({ status, stderr: expect.stringMatching(cause) })
    expect(result.stdout + result.stderr).not.toMatch(new RegExp(`hunter2|${server.password}`))
    expect(existsSync(join(box.dir, ".loopx"))).toBe(false)
  })

  it("leaves no state folder behind a refused start", () => {
    const box = sandbox({ LOOPX_DATABASE_URL: server.database() })
    expect(box.error(["connect", "Ship", "--goal-id", "../x"]).status).toBe(2)
    expect(existsSync(join(box.dir, ".loopx"))).toBe(false)
  })

  it("alone loads the driver", () => {
    const box = sandbox()
    const loads = (url?: string) =>
      box.run(["connect", "Ship"], { env: { ...spyOnCode(box, "SCRAM-SHA-256"), LOOPX_DATABASE_URL: url } }).stderr
    expect([loads(), loads(server.database())]).toEqual(["", "loaded\n"])
  })

  it("is asked for when it is missing, and no empty store is made", () => {
    const box = sandbox()
    box.json(["connect", "Ship"], { env: { LOOPX_DATABASE_URL: server.database() } })
    expect(box.error(["todo", "list"])).toMatchObject({ status: 2, code: "database_url_needed" })
    expect(existsSync(join(box.dir, ".loopx/state.db"))).toBe(false)
  })
})
