/** What the store promises, on each engine. Every `open` is a connection of its own, as another process would have. */
import { mkdtempSync, readFileSync, rmSync } from "node:fs"
import { createServer, connect, type AddressInfo } from "node:net"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { describe, expect, it } from "@effect/vitest"
import { Backup, DryRun, Goals, Health, Store, Todos } from "@loopx/interpreter"
import { Sqlite } from "@loopx/interpreter/internal"
import { Context, Deferred, Effect, Fiber, Layer, Redacted, Stream } from "effect"
import { SqlClient } from "effect/sql"
import { afterAll, beforeAll } from "vitest"
import { noUsage } from "../../packages/interpreter/src/model/Fields.ts"
import * as Postgres from "../../packages/interpreter/src/store/Postgres.ts"
import { type Postgres as Server, startPostgres } from "../support/postgres.ts"

const folder = mkdtempSync(join(tmpdir(), "loopx-store-"))
let server: Server
beforeAll(async () => void (server = await startPostgres()))
afterAll(async () => {
  await server.dispose()
  rmSync(folder, { recursive: true })
})

const openWith = (layer) =>
  Effect.map(Layer.build(Layer.fresh(layer)), (context) => ({
    ...Context.get(context, Store),
    sql: Context.get(context, SqlClient.SqlClient),
    run: Effect.provide(context),
  }))
const openPostgres = (url, options?) => openWith(Postgres.layer(Redacted.make(url), options))

const engines = {
  SQLite: () => openWith(Sqlite.layer(join(folder, `${crypto.randomUUID()}.db`))),
  PostgreSQL: () => openPostgres(server.database()),
}

const goal = { goalId: "g" }
const start = (store, goalId = "g") => store.run(Goals.connect({ objective: "Test", goalId }))
const note = (tx, summary = "") => tx.record({ kind: "note", summary })
const seqOf = (store) => store.read("g", (view) => Effect.succeed(view.seq))
const lease = { turn_id: "turn_001", agent_id: "main", kind: "deliver", expires_at: "2030", usage: noUsage }

/** Starts a write, and gives the effect that lets it finish. */
const holdLock = Effect.fnUntraced(function* (store, goalId) {
  const [held, release] = [yield* Deferred.make(), yield* Deferred.make()]
  const body = (tx) => Effect.all([Deferred.succeed(held, 0), Deferred.await(release), note(tx)])
  const writer = yield* Effect.forkScoped(store.write({ goalId }, body))
  yield* Deferred.await(held)
  return Effect.andThen(Deferred.succeed(release, 0), Fiber.join(writer))
})

describe.each(Object.entries(engines))("%s", (_, fresh) => {
  const test = (name, body) =>
    it.live(name, () =>
      Effect.gen(function* () {
        const open = fresh()
        const [a, b] = [yield* open, yield* open]
        yield* start(a)
        yield* body(a, b)
      }),
    )

  it.live("is made once when many open it at once, and a new goal is started once", () =>
    Effect.gen(function* () {
      const stores = yield* Effect.all(Array(6).fill(fresh()), { concurrency: "unbounded" })
      const started = yield* Effect.forEach(stores, (store) => start(store), { concurrency: "unbounded" })
      expect(started.filter(({ created }) => created)).toHaveLength(1)
      expect(yield* seqOf(stores[0])).toBe(1)
    }),
  )

  test("loses no update among concurrent writers", function* (a, b) {
    const increment = (tx) =>
      Effect.flatMap(tx.mark("n"), (n = "0") => Effect.andThen(tx.putMark("n", String(Number(n) + 1)), note(tx)))
    const writes = Array.from({ length: 40 }, (_, n) => (n % 2 ? a : b).write(goal, increment))
    yield* Effect.all(writes, { concurrency: "unbounded" })
    expect(yield* a.read("g", (view) => view.mark("n"))).toBe("40")
    const events = yield* b.read("g", (view) => view.events({ after: 0 }))
    expect(events.map(({ seq }) => seq)).toEqual(Array.from({ length: 41 }, (_, n) => n + 1))
  })

  test("keeps nothing of a write that fails, is interrupted or is a dry run", function* (a, b) {
    const writes = (tx) => Effect.all([note(tx), tx.putMark("m", "x"), tx.putLease(lease)])
    expect(yield* Effect.flip(a.write(goal, (tx) => Effect.andThen(writes(tx), Effect.fail("no"))))).toBe("no")
    yield* Effect.exit(a.write(goal, (tx) => Effect.andThen(writes(tx), Effect.interrupt)))
    const preview = a.write(goal, (tx) => Effect.map(writes(tx), () => tx.seq))
    expect(yield* Effect.provideService(preview, DryRun, true)).toBe(2)
    expect(yield* b.read("g", (view) => Effect.all([view.mark("m"), view.leases]))).toEqual([undefined, []])
    expect(yield* seqOf(b)).toBe(1)
  })

  test("reads one moment, though leases and marks change without an event", function* (a, b) {
    const look = (view) => Effect.all([view.mark("m"), view.leases, view.events({ after: 1 })])
    const meanwhile = b.write(goal, (tx) => Effect.all([tx.putMark("m", "x"), tx.putLease(lease)]))
    expect(yield* a.read("g", (view) => Effect.andThen(meanwhile, look(view)))).toEqual([undefined, [], []])
    expect(yield* a.read("g", (view) => Effect.andThen(b.write(goal, note), look(view)))).toEqual(["x", [lease], []])
  })

  test("reads while another holds the goal's lock", function* (a, b) {
    const release = yield* holdLock(a, "g")
    expect(yield* seqOf(b)).toBe(1)
    yield* release
    expect(yield* seqOf(b)).toBe(2)
  })

  test("wakes a waiter on another's write, and at once if it came first", function* (a, b) {
    const waiter = yield* Effect.forkScoped(a.changed("g", 1))
    yield* b.write(goal, (tx) => tx.putMark("m", "x"))
    expect(waiter.pollUnsafe()).toBeUndefined()
    yield* b.write(goal, note)
    yield* Fiber.join(waiter)
    yield* a.changed("g", 1)
  })

  test("keeps goals apart, text as it is, and ids in byte order", function* (a, b) {
    const text = `'; DROP TABLE loopx_todos; -- $1 ? \\ 日本語 🎉`
    for (const goalId of ["a_b", "B", "a-c"]) yield* start(a, goalId)
    yield* a.run(Todos.add(goal, { text }))
    yield* a.write(goal, (tx) => note(tx, "\0\ud800"))
    expect((yield* b.goals).map((each) => each.goal_id)).toEqual(["B", "a-c", "a_b", "g"])
    expect(yield* b.run(Todos.list(goal))).toMatchObject([{ text }])
    expect(yield* b.run(Todos.list({ goalId: "B" }))).toEqual([])
    expect(yield* b.read("g", (view) => view.events({ after: 2 }))).toMatchObject([{ summary: "\0\ud800" }])
    expect(yield* Effect.flip(b.read(text, Effect.succeed))).toMatchObject({ code: "unknown_goal" })
  })

  test("stops reading and writing once a newer release has migrated it", function* (a, b) {
    yield* b.sql`INSERT INTO loopx_migrations (migration_id, name) VALUES (999, 'future')`
    for (const request of [a.write(goal, note), seqOf(a), a.run(Health.repair("g"))])
      expect(yield* Effect.flip(request)).toMatchObject({ code: "store_too_new" })
    expect(yield* b.sql`SELECT seq FROM loopx_events`).toEqual([{ seq: 1 }])
  })

  test("finds a wrong row on any page of a long list", function* (a) {
    const todo = yield* a.run(Todos.add(goal, { text: "One" }))
    const todos = Array.from({ length: 520 }, (_, n) => ({ ...todo, todo_id: `t${1000 + n}`, position: n + 2 }))
    yield* a.write(goal, (tx) => tx.record({ kind: "todo_add", summary: "", todos }))
    expect((yield* a.run(Health.compare("g"))).differing).toEqual([])
    yield* a.sql`UPDATE loopx_todos SET lane = 'done' WHERE todo_id = 't1510'`
    expect((yield* a.run(Health.compare("g"))).differing).toEqual(["todos"])
  })
})

it.live("gives the same answers on both engines", () =>
  Effect.gen(function* () {
    const lines = readFileSync(join(import.meta.dirname, "fixtures/format-1.jsonl"), "utf8").split("\n")
    const ask = (view) =>
      Effect.all([
        view.agents,
        view.lane("ready", { owner: "", limit: Infinity }),
        view.queues(""),
        view.lane("done", { offset: 1 }),
        view.timed("polled"),
        view.linked("needs_scope:production"),
        view.turns({ todoId: "todo_003", before: 5 }),
        view.evidence({ limit: 3 }),
        view.anchors("pr_merged:"),
        view.ledger({ since: 0.5 }),
        Effect.flatMap(view.turn("turn_001"), (turn) => view.ledgerOf(turn.evidence_id)),
        view.history("todo_001"),
        Effect.map(view.spentSince(0), Object.values),
      ])
    const [embedded, shared] = yield* Effect.forEach(Object.values(engines), (fresh) =>
      Effect.flatMap(fresh(), (store) =>
        Effect.andThen(store.run(Backup.importFrom(Stream.fromArray(lines))), store.read("shop", ask)),
      ),
    )
    expect(embedded).not.toContainEqual([])
    expect(shared).toEqual(embedded)
  }),
)

/** A relay to the server that can break the connection on which a write's COMMIT travels. */
const relay = Effect.fnUntraced(function* (url: string) {
  const plan: { cut?: "request" | "answer"; thenRefuse?: boolean; refusing?: boolean; cuts: number } = { cuts: 0 }
  const listener = createServer((client) => {
    if (plan.refusing) return void client.destroy()
    const upstream = connect(server.port, "127.0.0.1")
    const cut = () => {
      Object.assign(plan, { cut: undefined, refusing: plan.thenRefuse, cuts: plan.cuts + 1 })
      client.destroy()
    }
    for (const socket of [client, upstream])
      socket.on("error", () => {}).on("close", () => [client, upstream].forEach((each) => each.destroy()))
    client.on("data", (data) => (plan.cut === "request" && data.includes("COMMIT\0") ? cut() : upstream.write(data)))
    upstream.on("data", (data) => (plan.cut === "answer" && data.includes("COMMIT\0") ? cut() : client.write(data)))
  })
  yield* Effect.callback((resume) => void listener.listen(0, "127.0.0.1", () => resume(Effect.void)))
  yield* Effect.addFinalizer(() => Effect.sync(() => listener.close()))
  return { plan, url: url.replace(`:${server.port}/`, `:${(listener.address() as AddressInfo).port}/`) }
})

it.live("writes nothing more once SQLite has ended a transaction by itself", () =>
  Effect.gen(function* () {
    const store = yield* engines.SQLite()
    yield* start(store)
    const events = store.sql`SELECT seq FROM loopx_events`
    const before = yield* events
    const ends = store.database.engine.run`INSERT OR ROLLBACK INTO loopx_goals SELECT * FROM loopx_goals`
    const error = yield* Effect.flip(store.write(goal, (tx) => Effect.andThen(Effect.ignore(ends), note(tx))))
    expect([error.code, yield* events]).toEqual(["store_unavailable", before])
  }),
)

describe("PostgreSQL alone", () => {
  const test = (name, body, tester = it.live) =>
    tester(name, () =>
      Effect.gen(function* () {
        const url = server.database()
        const store = yield* openPostgres(url)
        yield* start(store)
        yield* body(store, url)
      }),
    )

  test("lets a goal be written while another's lock is held", function* (store) {
    const release = yield* holdLock(store, "g")
    expect((yield* start(store, "other")).created).toBe(true)
    yield* release
  })

  // The test clock stands at 1970, so neither it nor a poll can be what these two see.
  test(
    "goes by the server's clock",
    function* (store) {
      expect(yield* store.write(goal, (tx) => Effect.succeed(tx.now))).toBeGreaterThan(Date.UTC(2020))
    },
    it.effect,
  )

  test(
    "wakes a waiter by NOTIFY",
    function* (store, url) {
      const other = yield* openPostgres(url)
      for (const seq of [1, 2, 3]) {
        const waiter = yield* Effect.forkScoped(store.changed("g", seq))
        yield* other.write(goal, note)
        yield* Fiber.join(waiter)
      }
      expect(yield* seqOf(store)).toBe(4)
    },
    it.effect,
  )

  for (const [cut, runs] of [
    ["request", 2],
    ["answer", 1],
  ]) {
    test(`applies a write once when the ${cut} of its COMMIT is lost`, function* (store, url) {
      const { plan, url: relayed } = yield* relay(url)
      const shaky = yield* openPostgres(relayed)
      let ran = 0
      const body = (tx) => Effect.map(note(tx), () => ++ran)
      plan.cut = cut
      expect(yield* shaky.write(goal, body)).toBe(runs)
      expect([plan.cuts, ran, yield* seqOf(store)]).toEqual([1, runs, 2])
    })
  }

  test("says so when a COMMIT's fate stays unknown", function* (_, url) {
    const { plan, url: relayed } = yield* relay(url)
    const shaky = yield* openPostgres(relayed, { patience: "200 millis" })
    Object.assign(plan, { cut: "answer", thenRefuse: true })
    expect(yield* Effect.flip(shaky.write(goal, note))).toMatchObject({ code: "commit_unknown" })
  })

  for (const mode of ["fast", "immediate"] as const) {
    test(`carries a write and a waiter through a restart (${mode})`, function* (store, url) {
      const waiter = yield* Effect.forkScoped((yield* openPostgres(url)).changed("g", 1))
      const release = yield* holdLock(store, "g")
      yield* Effect.promise(() => server.stop(mode))
      yield* Effect.all([release, Effect.promise(server.start)], { concurrency: 2 })
      yield* Fiber.join(waiter)
      expect(yield* seqOf(store)).toBe(2)
    })
  }
})
