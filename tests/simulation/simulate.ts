/** One seed: a storm of faults, then calm, in which the goal has to finish. */
import * as Testing from "@loopx/interpreter/testing"
import { Effect, Fiber, Layer, Random } from "effect"
import { TestClock } from "effect/testing"
import * as Health from "../../packages/interpreter/src/store/Health.ts"
import { fileOf, forever, goalId, harness, runner, setUp, visit } from "./actors.ts"
import { makeAuditor } from "./invariants.ts"
import { makeWorld } from "./world.ts"

const calmMs = 12 * 3_600_000

const play = Effect.fnUntraced(function* (seed: number) {
  const world = yield* makeWorld(seed)
  const { pick, between, chance } = world.random
  const state = yield* makeAuditor(world)
  const agents = yield* setUp(world)
  world.fail(yield* world.audit)

  // Only on its own machine can a process be seen to be dead. Elsewhere its lease has to run out.
  const machine = () => pick(["here", "here", "there"])
  const run = (ids: ReadonlyArray<string>) => () => runner(world, state, machine(), ids)
  const drivers = chance(0.3)
    ? [run(agents)]
    : agents.map((agent) => (chance(0.35) ? () => harness(world, state, machine(), agent) : run([agent])))
  if (chance(0.3)) drivers.push(run([pick(agents)]))
  const actors = yield* Effect.all([
    ...drivers.map((driver) => forever(world, driver, 1, 10)),
    forever(world, () => world.spawn("owner", "here", visit(world, state)), 5, 40),
  ])

  const stormMs = between(30, 240) * 1000
  const isFinished = () => state.goal.closed_at !== undefined && state.all("turns").every((turn) => turn.outcome)
  while (!world.violation && !isFinished()) {
    if (world.stormy && world.elapsed() >= stormMs) {
      world.stormy = false
      world.log("The faults stop.")
    }
    if (world.elapsed() > stormMs + calmMs) world.fail("liveness: the goal is not finished 12 hours after the faults")
    yield* TestClock.adjust("10 seconds")
  }
  yield* Fiber.interruptAll(actors)

  if (!world.violation) {
    const { differing } = yield* Health.compare(goalId)
    if (differing.length > 0) world.fail(`replay: a rebuilt store differs in ${differing}`)
    const files = yield* (yield* Testing.Files).read()
    for (const { todo_id, text, status, grade, validation_command } of state.all("todos")) {
      if (status === "done" && validation_command && grade !== "owner" && !(fileOf(text) in files))
        world.fail(`delivery: ${todo_id} is done, and its file is not on the goal's branch`)
    }
  }
  const { violation, trace, injected, steps } = world
  return { seed, violation, trace, injected, steps, outcomes: state.all("turns").map((turn) => turn.outcome) }
})

const layers = Testing.layerChecker().pipe(
  Layer.provideMerge([Testing.layerWorkspace(), Testing.layerStore]),
  // The clock's warnings run on real time, which must decide nothing here.
  Layer.provideMerge(TestClock.layer({ warningDelay: "1 hour" })),
)

export const simulate = (seed: number) =>
  Effect.runPromise(
    Effect.andThen(TestClock.setTime(Date.UTC(2030, 0, 1)), play(seed)).pipe(
      Random.withSeed(seed),
      Effect.provide(layers),
    ),
  )

export const explain = ({ seed, violation }: { seed: number; violation: string | undefined }) =>
  `Seed ${seed} failed: ${violation}\nReplay it with: npm run simulate -- --seed ${seed}`
