import { expect } from "@effect/vitest"
import { Clock, Effect, Stream } from "effect"
import { Quota, Runner, Todos, Turns } from "../../src/index.ts"
import { delivers } from "../machines/agents.ts"
import { add, main, minutes, owner, refused, scenario } from "../machines/table.ts"
import { attempts, hangs, hostOf, inOrder, midnight, runWith, spends, story, turns } from "./night.ts"

const seconds = Effect.map(Clock.currentTimeMillis, (now) => (now - midnight) / 1000)
const once = { maxTurns: 1 }
const every = (ms: number, event) => (turn) => Effect.forever(Effect.delay(turn.emit(event), ms))
const checked = { validationCommand: "test -f out" }

scenario("an agent that stays after its claim is ended, and the checks judge it", function* () {
  yield* add(checked)
  const server = every(1000, { type: "log", text: "GET /" })
  yield* runWith(
    (yield* hostOf([inOrder(delivers({ other: "" }), server), inOrder(delivers({ out: "" }), hangs)])).host,
  )
  expect(yield* story).toBe("failed delivered")
  expect((yield* turns).map(({ usage }) => usage?.time_ms)).toEqual([20_000, 20_000])
})

scenario("an agent that goes on working after its claim gets longer, but not for ever", function* () {
  yield* add()
  yield* runWith((yield* hostOf([inOrder(delivers(), every(10_000, { type: "text", text: "Hm." }))])).host)
  expect(yield* turns).toMatchObject([{ outcome: "delivered", usage: { time_ms: 120_000 } }])
})

scenario("a time-out after a claim delivers, in a run and for a harness", function* () {
  yield* Effect.all([add(), add()])
  yield* runWith((yield* hostOf([inOrder(delivers(), hangs)])).host, { ...once, turnTimeoutMs: 3000 })
  const begun = yield* Turns.begin(main)
  yield* Todos.complete(main, begun.turn!.todo_id!, { evidence: ["todo_001"] })
  yield* Turns.settle(main, begun.turn!.turn_id, { ending: "timed_out" })
  expect(yield* story).toBe("delivered delivered")
})

scenario(
  "silence spares a running tool, and costs an attempt only when work hangs twice in a row",
  function* () {
    yield* add()
    const slowTool = ({ emit }) =>
      Effect.andThen(
        emit({ type: "call", id: "1", tool: "bash", args: {} }),
        Effect.delay(emit({ type: "result", id: "1", isError: false, output: "" }), minutes(3)),
      )
    yield* runWith((yield* hostOf([inOrder(slowTool, hangs), inOrder(spends, hangs)])).host, {}, 5000)
    expect(yield* story).toBe("silence failed delivered")
    expect((yield* turns)[0]?.usage?.time_ms).toBe(minutes(4))
  },
  { goal: { silenceTimeoutMs: minutes(1) } },
)

scenario("usage that a host reports while it is being stopped counts", function* () {
  yield* add()
  const { host } = yield* hostOf([])
  const run = ({ stop }) => Stream.fromEffect(Effect.as(Effect.delay(stop, 1), { type: "usage", cost_usd: 2 }))
  yield* runWith({ ...host, run }, { ...once, turnTimeoutMs: 2000 })
  expect(yield* turns).toMatchObject([{ ending: "timed_out", usage: { cost_usd: 2 } }])
})

scenario("a time-out spares an agent that its host knows to have finished, and no other", function* () {
  yield* add(checked)
  for (const reportsActivity of [false, true]) {
    const { host } = yield* hostOf([({ edit }) => edit({ out: "" })], { reportsActivity })
    const run = (request) => Stream.tap(host.run(request), () => request.stop)
    yield* runWith({ ...host, run }, { ...once, turnTimeoutMs: 2000 })
  }
  expect(yield* story).toBe("failed delivered")
})

const cached = ({ emit }) => emit({ type: "usage", input_tokens: 1000, cache_read_tokens: 900, output_tokens: 10 })

for (const [cacheReadWeight, tokens, outcomes] of [
  [0.1, 400, "delivered delivered"],
  [undefined, 1010, "delivered"],
] as const) {
  scenario(
    `cache reads are recorded apart, and count with the weight ${cacheReadWeight}`,
    function* () {
      yield* Effect.all([add(), add()])
      const works = inOrder(delivers(), cached)
      yield* runWith((yield* hostOf([works, works])).host, { untilIdle: true })
      expect(yield* story).toBe(outcomes)
      expect((yield* turns)[0]?.usage).toMatchObject({ input_tokens: 1000, cache_read_tokens: 900 })
      expect(yield* Quota.budget(owner)).toMatchObject({ tokens })
    },
    { goal: { cacheReadWeight, maxTokens: 500 } },
  )
}

scenario(
  "stop ends every live turn as no attempt, and the run, but not the next run",
  function* () {
    yield* Effect.all([add(), add()])
    const stops = () => Effect.delay(Runner.stop(owner), 2000)
    const { host } = yield* hostOf([inOrder(spends, hangs), inOrder(stops, hangs)])
    const both = { agentIds: ["main", "peer"] }
    expect(yield* runWith(host, both)).toMatchObject({ stopped: "stopped", turns: 2, usage: { input_tokens: 10 } })
    expect([yield* story, yield* attempts]).toEqual(["released released", 0])
    expect((yield* turns)[0]?.summary).toContain("The owner stopped it.")
    expect(yield* runWith(host, both)).toMatchObject({ stopped: "goal_closed" })
  },
  { agents: ["peer"] },
)

scenario("stop ends a run that only waits", function* () {
  yield* add({ resumeWhen: "resume_at:2031-01-01T00:00:00Z" })
  yield* Effect.forkChild(Effect.delay(Runner.stop(owner), minutes(10)))
  expect(yield* runWith((yield* hostOf([])).host)).toMatchObject({ stopped: "stopped", turns: 0 })
})

scenario("stop reaches a harness's turns, and is the owner's alone", function* () {
  yield* add()
  yield* Turns.begin(main)
  yield* refused("owner_only", Runner.stop(main))
  expect(yield* Runner.stop(owner)).toMatchObject({ turns: ["turn_001"] })
  yield* refused("turn_over", Turns.renew(main, "turn_001"))

  yield* Turns.begin(main, { attended: true })
  yield* Runner.stop(owner)
  expect(yield* Turns.renew(main, "turn_002")).toMatchObject({ stopped: true })
  yield* Turns.settle(main, "turn_002", { ending: "failed" })
  expect([yield* story, yield* attempts]).toEqual(["released released", 0])
})

scenario("dropping, closing or putting off a running todo ends its turn at once, and the run goes on", function* () {
  yield* Effect.replicateEffect(add(), 4)
  const moves = [
    ({ todoId }) => Todos.supersede(owner, todoId),
    ({ todoId }) => Todos.complete(owner, todoId),
    ({ todoId }) => Todos.defer(owner, todoId, { resumeWhen: "resume_at:2031-01-01T00:00:00Z" }),
  ]
  yield* runWith((yield* hostOf(moves.map((move) => inOrder(move, hangs)))).host, { untilIdle: true })
  expect(yield* story).toBe("released released released delivered")
  expect(yield* seconds).toBeLessThan(5)
})

scenario("an agent that puts its own todo off may finish what it has to say", function* () {
  yield* add()
  const defers = ({ caller, todoId }) => Todos.defer(caller, todoId, { resumeWhen: "resume_at:2031-01-01T00:00:00Z" })
  yield* runWith((yield* hostOf([inOrder(defers, () => Effect.sleep(5000), spends)])).host, once)
  expect(yield* turns).toMatchObject([{ ending: "completed", outcome: "released", usage: { input_tokens: 10 } }])
})
