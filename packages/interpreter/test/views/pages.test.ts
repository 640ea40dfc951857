import { Effect } from "effect"
import { TestClock } from "effect/testing"
import { expect, it } from "vitest"
import { Goals, Runner, Todos } from "../../src/index.ts"
import { Projections } from "../../src/internal.ts"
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
  const { points, caps, step_ms } = yield* Projections.spend(owner, 24)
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
