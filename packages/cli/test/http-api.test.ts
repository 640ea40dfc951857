import { chmodSync, existsSync, readdirSync, statSync } from "node:fs"
import { request } from "node:http"
import { join } from "node:path"
import { beforeAll, describe, expect, it, vi } from "vitest"
import { gitSandbox } from "../../../tests/support/cli.ts"
import { goal } from "../../../tests/support/connected.ts"
import { client, startDashboard } from "../../../tests/support/dashboard.ts"

const { box, json, error, stored } = goal("--goal-id csv", gitSandbox())
const csv = "/goals/csv"
const failure = (status: number, code: string) => ({ status, body: { error: { code } } })
let server: Awaited<ReturnType<typeof startDashboard>>
let agentToken: string
let agent: ReturnType<typeof client>

beforeAll(async () => {
  json("connect --objective Other --goal-id other")
  server = await startDashboard(box, ["--port", "0", "--no-open", "--allow-host", "box.example"])
  agentToken = json("token create --goal-id csv").token
  agent = client(server.origin, agentToken)
})

/** Unlike fetch, it sends the headers and the body as they are given. */
const raw = (path: string, headers: Record<string, string>, body?: string) =>
  new Promise<number | undefined>((resolve, reject) => {
    const all = { authorization: `Bearer ${server.token}`, "content-type": "application/json", ...headers }
    request(
      server.origin + path,
      { method: body === undefined ? "GET" : "POST", headers: all, agent: false },
      (response) => resolve(response.resume().statusCode),
    )
      .on("error", reject)
      .end(body)
  })

const events = async (token: string) => {
  const response = await fetch(`${server.origin}/api/events`, { headers: { authorization: `Bearer ${token}` } })
  const seen: Array<{ goal_id?: string; seq?: number }> = []
  const read = async () => {
    for await (const text of response.body!.pipeThrough(new TextDecoderStream())) {
      seen.push(...[...text.matchAll(/^data: (.*)$/gm)].map(([, data]) => JSON.parse(data)))
    }
  }
  const reaches = (goal_id: string, seq: number) =>
    vi.waitFor(() => expect(seen).toContainEqual({ type: "changed", goal_id, seq }), 60_000)
  return { seen, reaches, ended: read().catch(() => "cut off") }
}

describe("the door", () => {
  it("answers 401 on every route of its OpenAPI document without a valid token", async () => {
    const { body: document } = await server.owner("/openapi.json")
    const routes = Object.entries<object>(document.paths).flatMap(([path, methods]) =>
      Object.keys(methods).map((method) => `${method.toUpperCase()} ${path.slice(4).replaceAll(/\{\w+\}/g, "csv")}`),
    )
    expect(routes).toEqual(expect.arrayContaining(["GET /status", "POST /goals/csv/gates/csv/approve"]))
    for (const route of [...routes, "GET /nothing"]) {
      expect(await client(server.origin, "")(route), route).toMatchObject(failure(401, "unauthorized"))
    }
    expect((await client(server.origin, `${server.token}0`)("/status")).status).toBe(401)
  })

  it("serves the page without a token, under a policy that allows only its own files", async () => {
    const response = await fetch(server.origin)
    expect(await response.text()).toContain("<title>loopx</title>")
    expect(response.headers.get("content-security-policy")).toMatch(/^default-src 'none'; script-src 'self';/)
  })

  it("checks Host and Origin", async () => {
    expect(await raw("/api/status", { host: "elsewhere.example" })).toBe(403)
    expect(await raw("/", { host: "localhost.elsewhere.example" })).toBe(403)
    expect(await raw("/api/status", { origin: "http://elsewhere.example" })).toBe(403)
    expect(await raw("/api/status", { origin: "http://127.0.0.1:1" })).toBe(403)
    expect(await raw("/api/status", { origin: server.origin })).toBe(200)
    expect(await raw("/api/status", { host: "localhost:8080" })).toBe(200)
    expect(await raw("/api/status", { host: "box.example", origin: "https://box.example" })).toBe(200)
  })

  it("turns down bad requests, says why, and changes nothing", async () => {
    const before = stored()
    const large = JSON.stringify({ text: "x".repeat(2 ** 20) })
    expect(await raw(`/api${csv}/todos`, {}, large)).toBe(413)
    expect(await raw(`/api${csv}/todos`, { "transfer-encoding": "chunked" }, large)).toBe(413)
    expect(await raw(`/api${csv}/todos`, {}, "{")).toBe(400)
    expect(await raw(`/api${csv}/todos`, { "content-type": "text/plain" }, "{}")).toBe(415)
    const misspelt = await server.owner(`PATCH ${csv}`, { max_cost: 1 })
    expect(misspelt).toMatchObject(failure(400, "bad_request"))
    expect(misspelt.body.error.message).toContain("max_cost")
    expect((await server.owner(`PATCH ${csv}`, { max_cost_usd: -1 })).status).toBe(400)
    expect((await server.owner(`${csv}/todos?limit=100000`)).status).toBe(400)
    expect(await server.owner("/goals/nope")).toMatchObject(failure(404, "unknown_goal"))
    expect(await server.owner(`${csv}/todos/99`)).toMatchObject(failure(404, "unknown_todo"))
    expect(await server.owner("/nothing")).toMatchObject(failure(404, "unknown_route"))
    expect(stored()).toBe(before)
  })
})

describe("an agent's token", () => {
  it("takes a turn, has it validated, and is fenced off once it has settled", async () => {
    const { body: todo } = await server.owner(`${csv}/todos`, { text: "Write it", validation_command: "test -f out" })
    await server.owner(`${csv}/todos`, { text: "Later" })
    const { body: begun } = await agent(`POST ${csv}/turns`)
    expect(begun).toMatchObject({ verdict: { should_run: true }, turn: { agent_id: "main", todo_id: todo.todo_id } })
    expect(begun.prompt).toContain("Write it")
    const turn = `${csv}/turns/${begun.turn.turn_id}`
    box.write({ [join(begun.cwd, "out")]: "a,b\n" })
    expect((await agent(`${turn}/renew`, { usage: { cost_usd: 30 } })).body.cap_reached).toBe("money")
    await server.owner(`PATCH ${csv}`, { max_cost_usd: 100 })
    const settled = await agent(`${turn}/settle`, { usage: { cost_usd: 31 } })
    expect(settled.body).toMatchObject({ outcome: "delivered", grade: "proven", usage: { cost_usd: 31 } })
    expect(await agent(`POST ${turn}/settle`)).toEqual(settled)
    expect((await agent(`${turn}/diff`)).body.diff).toContain("+a,b")
    const late = client(server.origin, agentToken, { "loopx-turn-id": begun.turn.turn_id })
    expect(await late(`${csv}/todos`, { text: "Too late" })).toMatchObject(failure(409, "turn_over"))
  })

  it("may ask but not decide, and reaches no other goal", async () => {
    const { body: gate } = await agent(`${csv}/gates`, { text: "May I deploy?" })
    const before = stored()
    for (const [line, body] of [
      [`${csv}/gates/${gate.todo_id}/approve`, {}],
      [`${csv}/gates/${gate.todo_id}/reject`, {}],
      [`${csv}/gates/${gate.todo_id}/defer`, { resume_when: "resume_at:1h" }],
      [`PATCH ${csv}`, { max_cost_usd: 1000 }],
      [`PATCH ${csv}/todos/2`, { validation_command: "true" }],
      [`${csv}/pause`, {}],
      [`${csv}/turns/1/rollback`, {}],
      [`${csv}/turns`, { agent_id: "peer" }],
      ["/goals/other/todos", { text: "Mine" }],
      ["/goals/other", undefined],
    ] as const) {
      expect((await agent(line, body)).status, line).toBe(403)
    }
    expect(stored()).toBe(before)
    expect((await agent("/status")).body.goals).toMatchObject([{ goal_id: "csv" }])
    expect((await agent("/me")).body).toEqual({ goal_id: "csv", agent_id: "main" })
  })

  it("is kept only as a hash in a private file, and is not for an agent to make", () => {
    const folder = join(box.dir, ".loopx/tokens")
    expect(readdirSync(folder)).toHaveLength(2)
    for (const name of readdirSync(folder)) {
      expect(statSync(join(folder, name)).mode & 0o777).toBe(0o600)
      expect(name + box.read(join(folder, name))).not.toContain(agentToken.slice(-20))
    }
    expect(error("token owner", { env: { LOOPX_AGENT_ID: "main" } })).toMatchObject({ status: 3, code: "owner_only" })
    expect(error("token create --goal-id csv --agent-id nobody")).toMatchObject({ status: 2, code: "unknown_agent" })
  })
})

it("takes one of two answers to a gate, and gives the other a conflict", async () => {
  const { body: gate } = await server.owner("/goals/other/gates", { text: "May I delete it?", global_gate: true })
  const answer = (verb: string) => server.owner(`POST /goals/other/gates/${gate.todo_id}/${verb}`)
  const answers = await Promise.all(["approve", "reject"].map(answer))
  expect(answers.toSorted((a, b) => a.status - b.status)).toMatchObject([
    { status: 200 },
    failure(409, "gate_already_decided"),
  ])
  const { body } = await server.owner("/goals/other/journal")
  expect(body.events.filter(({ kind }) => /^gate_(approve|reject)$/.test(kind))).toHaveLength(1)
})

it("streams other processes' writes and new goals, to an agent only its own, until its token is revoked", async () => {
  const [all, own] = await Promise.all([events(server.token), events(agentToken)])
  json("connect --objective Third --goal-id third")
  await all.reaches("third", 1)
  await own.reaches("csv", (await agent(`${csv}/journal?limit=1`)).body.seq)
  expect(json("token revoke --goal-id csv --agent-id main")).toEqual({ revoked: true })
  json("pause --goal-id csv")
  await all.reaches("csv", (await server.owner(`${csv}/journal?limit=1`)).body.seq)
  expect(await own.ended).toBeUndefined()
  expect(own.seen.filter(({ goal_id }) => goal_id !== undefined).map(({ goal_id }) => goal_id)).toEqual(["csv"])
  expect((await agent("/status")).status).toBe(401)
})

describe("the command", () => {
  it("names a busy port", () => {
    const busy = error(`dashboard --port ${server.port} --no-open`)
    expect(busy).toMatchObject({ status: 1, code: "port_in_use", message: expect.stringContaining(server.port) })
  })

  it("hands the browser a ticket that works once, and keeps the owner's token from start to start", async () => {
    const [browser, opened] = [join(box.bin, "browser"), join(box.home, "opened")]
    box.write({ [browser]: `#!/bin/sh\nprintf %s "$1" > '${opened}.new' && mv '${opened}.new' '${opened}'\n` })
    chmodSync(browser, 0o755)
    const second = await startDashboard(box, ["--port", "0"], { env: { BROWSER: browser } })
    await vi.waitUntil(() => existsSync(opened), 60_000)
    const [, ticket] = box.read(opened).split(`${second.origin}/#ticket=`)
    const trade = () =>
      fetch(`${second.origin}/ticket`, { method: "POST", headers: { authorization: `Bearer ${ticket}` } })
    expect((await client(second.origin, ticket)("/status")).status).toBe(401)
    expect(await (await trade()).json()).toEqual({ token: server.token })
    expect((await trade()).status).toBe(401)
  })

  it("stops on Ctrl-C while a stream is open, having logged nothing", async () => {
    const stream = await events(server.token)
    server.process.child.kill("SIGINT")
    expect(await server.process.exited).toMatchObject({ status: 130, stderr: "" })
    await stream.ended
  })
})
