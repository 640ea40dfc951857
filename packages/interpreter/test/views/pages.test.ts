import { Effect } from "effect"
import { TestClock } from "effect/testing"
import { expect, it } from "vitest"
import { Facts, Gates, Goals, Projections, Quota, Runner, Todos } from "../../src/index.ts"
import * as Testing from "../../src/testing/index.ts"

const owner = { goalId: "g" }

/** Each turn costs a dollar, and only the first writes the file that its check looks for. */
const world = () =>
  Testing.layer({
    agent: ({ emit, edit }) =>
      Effect.andThen(emit({ type: "usage", cost_usd: 1, input_tokens: 10 }), edit({ "0": "" })),
  })

const test = (name: string, body) =>
  it(name, () =>
    Effect.gen(function* () {
      yield* Goals.connect({ ...owner, objective: "Test", windowHours: 2 })
      for (const n of [0, 1, 2]) yield* Todos.add(owner, { text: `Todo ${n}`, validationCommand: `test -f ${n}` })
      yield* Effect.gen(body)
    }).pipe(Effect.provide(world()), Effect.runPromise),
  )

const turn = Runner.run({ ...owner, maxTurns: 1 })

test("spend tells validated from wasted, and its window lets go of what is old", function* () {
  yield* Effect.andThen(TestClock.adjust("10 minutes"), turn)
  yield* Effect.andThen(TestClock.adjust("1 hour"), turn)
  yield* TestClock.adjust("90 minutes")
  const { points, caps, step_ms } = yield* Projections.spend(owner, { hours: 24 })
  expect([caps.cost_usd, step_ms, points.length]).toEqual([25, 1_800_000, 49])
  const last = points.slice(-6).map(({ at, step, window }) => [at.slice(11, 16), step.cost_usd, window.cost_usd])
  const split = (validated: number, wasted: number) => ({ validated, wasted })
  expect(last).toEqual([
    ["00:30", split(1, 0), split(1, 0)],
    ["01:00", split(0, 0), split(1, 0)],
    ["01:30", split(0, 1), split(1, 1)],
    ["02:00", split(0, 0), split(1, 1)],
    ["02:30", split(0, 0), split(0, 1)],
    ["02:40", split(0, 0), split(0, 1)],
  ])
  expect(points.at(-4).window.tokens).toEqual(split(10, 10))
})

test("spend equals the quota at the window's edge, and does not count rolled-back work as validated", function* () {
  yield* Effect.andThen(TestClock.adjust("61 seconds"), turn)
  yield* Effect.andThen(TestClock.adjust("1 hour"), turn)
  for (const [wait, used] of [
    ["3599999 millis", 2],
    ["1 millis", 1],
  ] as const) {
    yield* TestClock.adjust(wait)
    const { totals, points } = yield* Projections.spend(owner)
    const sum = ({ validated, wasted }) => validated + wasted
    const bars = points.reduce((total, { step }) => total + sum(step.cost_usd), 0)
    expect([sum(totals.window.cost_usd), bars, (yield* Quota.shouldRun(owner)).quota.cost_usd]).toEqual([
      used,
      used,
      used,
    ])
  }
  expect(
    (yield* Projections.spend(owner, { hours: 1, midnight: Date.parse("2030-01-01T01:00Z") })).totals,
  ).toMatchObject({
    today: { cost_usd: { validated: 0, wasted: 1 } },
    all: { cost_usd: { validated: 1, wasted: 1 } },
  })
  yield* Facts.rollback(owner, "1")
  expect((yield* Projections.spend(owner)).totals.all.cost_usd).toEqual({ validated: 0, wasted: 2 })
  expect(yield* Projections.goalStatus(owner)).toMatchObject({ counts: { done: 0 }, grades: { proven: 0 } })
})

test("a cap needs the owner, and names the very moment at which it lifts", function* () {
  for (const _ of [1, 2, 3]) yield* Effect.andThen(TestClock.adjust("10 minutes"), turn)
  const resumption = (maxCostUsd: number) =>
    Effect.andThen(Goals.configure(owner, { maxCostUsd }), Projections.goalStatus(owner)).pipe(
      Effect.map(({ needs_you }) => needs_you.map(({ resumes_at }) => resumes_at)),
    )
  expect(yield* resumption(0)).toEqual([null])
  expect(yield* resumption(2)).toEqual(["2030-01-01T02:20:00.000Z"])
  yield* TestClock.setTime(Date.parse("2030-01-01T02:20:00.000Z") - 1)
  expect((yield* Quota.shouldRun(owner)).state).toBe("throttled")
  yield* TestClock.adjust(1)
  expect(yield* resumption(2)).toEqual([])
})

test("a question about a scope says that a no blocks what needs it", function* () {
  const scope = "production:action:deploy"
  yield* Todos.update(owner, "1", { requiredDecisionScopes: [scope] })
  yield* Todos.update(owner, "3", { dependsOn: ["1"] })
  const { todo_id } = yield* Gates.open(owner, { text: "May I deploy?", decisionScope: scope })
  expect(yield* Projections.questions(owner)).toMatchObject([
    {
      holds: [{ todo_id: "todo_001" }],
      behind: [{ todo_id: "todo_003" }],
      holds_agents: [],
      rejecting: `Rejecting blocks the todos that need \`${scope}\`.`,
    },
  ])
  expect((yield* Gates.reject(owner, todo_id)).changed).toMatchObject([{ todo_id: "todo_001", status: "blocked" }])
})

test("the timeline pages back to the first turn", function* () {
  yield* Runner.run({ ...owner, maxTurns: 3 })
  const first = yield* Projections.timeline(owner, { limit: 2 })
  expect(first).toMatchObject({ turns: [{ number: 3, title: "Todo 1" }, { number: 2 }], next: 2 })
  expect(yield* Projections.timeline(owner, { limit: 2, before: first.next })).toMatchObject({
    turns: [{ number: 1, title: "Todo 0" }],
    next: null,
  })
})

test("the board pages a lane in running order, for everyone or for one agent", function* () {
  yield* Todos.add(owner, { text: "Urgent", priority: "P0", claimedBy: "main" })
  const page = (options) =>
    Effect.map(Projections.board(owner, { lanes: ["ready"], limit: 2, ...options }), ({ lanes: [{ todos, more }] }) => [
      ...todos.map(({ text }) => text),
      more,
    ])
  expect(yield* page({})).toEqual(["Urgent", "Todo 0", true])
  expect(yield* page({ offset: 2 })).toEqual(["Todo 1", "Todo 2", false])
  expect(yield* page({ claimedBy: "main" })).toEqual(["Urgent", false])
  expect(yield* page({ claimedBy: "" })).toEqual(["Todo 0", "Todo 1", true])
})
