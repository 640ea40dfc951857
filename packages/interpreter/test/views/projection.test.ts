import { expect, it } from "@effect/vitest"
import { Effect, Fiber, Queue, Schema } from "effect"
import { TestClock } from "effect/testing"
import { Explorer } from "@loopx/core"
import { Gates, Goals, Machines, Monitors, Projections, Store, Todos } from "../../src/index.ts"
import { agent, codeOf, movesOf, owner, rulesLeftOut, scenario } from "./support.ts"

const add = (text = "Work", more = {}) => Todos.add(owner, { text, ...more })
const sink = { name: "board", write: () => Effect.void }
const sync = Projections.sync(owner, sink)
const look = Projections.freshness(owner, sink)
const status = Projections.goalStatus(owner)
const peer = Goals.registerAgents(owner, ["peer"])
const otherHistory = Store.use((store) =>
  store.write(owner, (tx) => tx.putMark("sink/board", '{"seq":1,"event":"other"}')),
)
const blockFromView = Effect.flatMap(status, ({ seq }) =>
  Projections.act(owner, { seq, todoId: "1" }, Todos.block(owner, "1", "No")),
)
const blockFromOldView = Effect.map(
  codeOf(Projections.act(owner, { seq: 1, todoId: "1" }, Effect.die("It must not run."))),
  (code) => expect(code).toBe("stale_view"),
)

// oxfmt-ignore
const transitions = [
  ["source > build: build > builder", [], status],
  ["builder > fresh: show > view", [sync], look],
  ["builder > never-written: rebuild > gap", [], look],
  ["builder > behind: catch_up > gap", [sync, add()], look],
  ["builder > diverged: rebuild > gap", [otherHistory], look],
  ["builder > diverged: rebuild > gap", [sync], Projections.freshness(owner, { ...sink, intact: Effect.succeed(false) })],
  ["builder > gate-unscoped: mend_source > gap", [add(), Gates.open(owner, { text: "Which colour?" }), peer], status],
  ["builder > question-missing: mend_source > gap", [add("Deploy", { requiredDecisionScopes: ["production:action:deploy"] })], status],
  ["builder > stale-route: mend_source > gap", [peer, add("Work", { claimedBy: "peer" }), TestClock.adjust("2 days")], status],
  ["gap > repair: repair > repair", [], sync],
  ["repair > build: build > builder", [sync, add()], sync],
  ["view > act: write > write_api", [add()], blockFromView],
  ["write_api > written: recorded > source", [add()], blockFromView],
  ["gap > stale-view: refuse > gap", [add()], blockFromOldView],
] as const

it.effect.each(transitions)("%s", ([move, before, action]) =>
  scenario(function* () {
    for (const step of before) yield* step
    expect(yield* movesOf(Machines.projection, action as Effect.Effect<unknown>)).toContain(move)
  }),
)

it("takes every rule", () => expect(rulesLeftOut(Machines.projection, transitions)).toEqual([]))

it("passes the explorer", () => {
  const alphabet = [
    ...["Build", "Repair", "Act", "Written"].map((_tag) => ({ _tag })),
    ...Explorer.combinations(
      { _tag: "Check" },
      { copy: ["current", "behind", "missing", "diverged"], flaw: ["none", "unscoped_gate", "unasked", "stale_route"] },
    ),
  ]
  const report = Explorer.explore(Machines.projection, { alphabet })
  expect([Explorer.findings(report), report.exhaustive]).toEqual([[], true])
})

const importPlan = (items: number, independent = false) =>
  Todos.importPlan(
    owner,
    new TextEncoder().encode(Array.from({ length: items }, (_, n) => `- [ ] Item ${n}\n`).join("")),
    { name: "PLAN.md", independent },
  )

it.effect("gives a sink every event in order, and again after a write that failed", () =>
  scenario(function* () {
    const seen: Array<number> = []
    let writes = 0
    const flaky = {
      name: "board",
      write: ({ events }: Projections.Update) =>
        ++writes === 3 ? Effect.fail("down") : Effect.sync(() => void seen.push(...events.map(({ seq }) => seq))),
    }
    yield* Projections.sync(owner, flaky)
    yield* importPlan(250)
    expect(yield* Effect.flip(Projections.sync(owner, flaky))).toBe("down")
    expect(yield* look).toMatchObject({ state: "gap", cursor: 201 })
    const { state, seq } = yield* Projections.sync(owner, flaky)
    expect(state).toBe("view")
    expect(seen).toEqual(Array.from({ length: seq - 1 }, (_, n) => n + 2))
  }),
)

it.effect("follows a goal", () =>
  scenario(function* () {
    const updates = yield* Queue.unbounded<Projections.Update>()
    const write = (update) => Effect.asVoid(Queue.offer(updates, update))
    const following = yield* Effect.forkChild(Projections.follow(owner, { name: "board", write }))
    expect(yield* Queue.take(updates)).toMatchObject({ rebuild: true, events: [] })
    yield* add()
    expect((yield* Queue.take(updates)).events[0]).toMatchObject({ kind: "todo_add" })
    yield* Fiber.interrupt(following)
  }),
)

/** How many records the store hands over while `request` runs. */
const recordsRead = (request) => {
  let records = 0
  const counted = (query) =>
    Effect.tap(query, (rows) => Effect.sync(() => (records += Array.isArray(rows) ? rows.length : 1)))
  const spy = (view) =>
    new Proxy(view, {
      get: (target, key) =>
        typeof target[key] === "function" && key !== "count" ? (...args) => counted(target[key](...args)) : target[key],
    })
  const watched = Effect.updateService(request, Store, (store) => ({
    ...store,
    read: (goalId, body) => store.read(goalId, (view) => body(spy(view))),
  }))
  return Effect.map(watched, () => records)
}

it.effect.each([
  ["a chain", false, Effect.void],
  ["independent todos", true, Effect.void],
  ["todos that one question holds", true, Gates.open(owner, { text: "Go on?", globalGate: true })],
] as const)("reads no more for a long list than for a short one: %s", ([, independent, then]) =>
  Effect.gen(function* () {
    const cost = (items: number) =>
      scenario(function* () {
        yield* importPlan(items, independent)
        for (let n = 1; n <= items / 4; n++) yield* Todos.complete(owner, String(n), {})
        yield* then
        return yield* recordsRead(status)
      })
    const short = yield* cost(100)
    expect(short).toBeGreaterThan(10)
    expect(yield* cost(400)).toBe(short)
  }),
)

const secrets = [
  "sk-ant-api03-AAAABBBBCCCCDDDDEEEE",
  "ghp_abcdefghijklmnopqrstuvwxyz0123456789",
  "AKIAIOSFODNN7EXAMPLE",
  "postgres://app:hunter2pass@db.example.com/app",
  "Authorization: Bearer abc123def456ghi789",
  "API_KEY=zzzz9999yyyy",
  "/home/planted/notes.txt",
  "~/planted/key",
  "cwd=/srv/planted/app",
  "PATH:/opt/planted/bin",
  '"/Users/Ann Planted/My Files/a.md"',
  "C:\\Users\\planted\\a.txt",
  "file:///etc/planted",
  "见/home/planted/x",
]
const leak = /planted|AAAABBBB|abcdefghij|IOSFODNN|hunter2|abc123def|zzzz9999|TRANSCRIPT/i

it.effect.each(secrets)("keeps %s and all output out of every public view", (secret) =>
  scenario(
    function* () {
      const text = `See ${secret} now`
      yield* Goals.connect({ goalId: "g", objective: text })
      yield* add(text, { context: "TRANSCRIPT", validationCommand: "echo TRANSCRIPT" })
      yield* codeOf(Todos.complete(agent, "1", { note: "TRANSCRIPT" }))
      yield* Todos.block(agent, "1", "TRANSCRIPT")
      yield* Todos.add(agent, { text: `${"x ".repeat(95)}${secret}`, validationCommand: "TRANSCRIPT" })
      yield* Todos.complete(owner, (yield* add(text)).todo_id, { note: "TRANSCRIPT" })
      yield* Gates.open(owner, { text: `May I use ${secret}?`, context: "TRANSCRIPT", globalGate: true })
      yield* Monitors.add(owner, { text, command: "echo TRANSCRIPT", cadenceMs: 60_000 })
      expect(JSON.stringify(yield* Todos.list(owner, { all: true }))).toMatch(leak)
      const views = [
        Projections.publicTodos(owner),
        Projections.frontstage(owner),
        Projections.managerSummary,
        Projections.markdown(owner),
      ]
      for (const view of views) {
        const shown = JSON.stringify(yield* view)
        expect(shown).toContain("See ")
        expect(shown).not.toMatch(leak)
      }
    },
    { checks: () => ({ passed: false, output: "TRANSCRIPT" }) },
  ),
)

it.each([
  "Fix src/app/main.ts and/or ./docs/a.md",
  "Add GET /api/users/:id",
  "Read https://example.com/a/b",
  "Add /health, 1/2/2030",
])("leaves %s as it is", (text) => expect(Projections.publicText(text)).toBe(text))

it.effect("gives views that their Schemas decode whole", () =>
  scenario(function* () {
    yield* Todos.complete(owner, (yield* add()).todo_id, {})
    yield* Todos.block(agent, (yield* add()).todo_id, "No key")
    yield* add()
    for (const [schema, view] of [
      [Projections.Status, Projections.status()],
      [Projections.PublicTodos, Projections.publicTodos(owner)],
      [Projections.Frontstage, Projections.frontstage(owner)],
      [Projections.ReviewPacket, Projections.reviewPacket(owner)],
      [Projections.ManagerSummary, Projections.managerSummary],
      [Projections.SinkState, sync],
    ] as const) {
      const value = yield* view
      expect(Schema.decodeUnknownSync(schema)(JSON.parse(JSON.stringify(value)))).toEqual(value)
    }
  }),
)
