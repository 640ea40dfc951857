import { expect, it } from "@effect/vitest"
import { AgentHost, type HostEvent, Machine } from "@loopx/core"
import { Effect, Layer, Stream } from "effect"
import { Guard, guardHostLayer, type Middleware } from "../../src/index.ts"
import { times } from "./agent.ts"

const request = { prompt: "Fix it.", cwd: ".", env: {} }
const completed: HostEvent = { type: "end", outcome: "completed", detail: "" }

let ids = 0
const exchange = (tool: string, output: string, isError = false): Array<HostEvent> => {
  const id = `c${++ids}`
  return [
    { type: "call", id, tool, args: {} },
    { type: "result", id, isError, output },
  ]
}
const same = (count: number) => times(count, () => exchange("make", "same")).flat()

/** The guard's part in each of two turns of one host. */
const twoTurns = (stream: Stream.Stream<HostEvent>) =>
  AgentHost.use((host) => Effect.all(times(2, () => Stream.runCollect(host.run(request))))).pipe(
    Effect.map((turns) =>
      turns.map((events) =>
        events.flatMap((event) =>
          event.type === "intervention" ? event.kind : event.type === "end" ? event.outcome : [],
        ),
      ),
    ),
    Effect.provide(
      guardHostLayer().pipe(
        Layer.provide(
          Layer.succeed(AgentHost, { name: "fake", reportsCost: false, preflight: Effect.void, run: () => stream }),
        ),
      ),
    ),
  )

const expectTurn = (events: ReadonlyArray<HostEvent>, expected: ReadonlyArray<string>) =>
  Effect.map(twoTurns(Stream.fromIterable([...events, completed])), (turns) =>
    expect(turns).toEqual([expected, expected]),
  )

it.effect("ends an endless turn as looped, and releases the host", () =>
  Effect.gen(function* () {
    let released = 0
    const endless = Stream.forever(Stream.suspend(() => Stream.fromIterable(same(1))))
    const turns = yield* twoTurns(endless.pipe(Stream.ensuring(Effect.sync(() => released++))))
    expect(turns[1]).toEqual(["block", "abort", "looped"])
    expect(released).toBe(2)
  }),
)

const refused = () => exchange("make", "Loop guard: `make` has already run 2 times.", true)

it.effect("lets a host with its own guard recover from a block", () =>
  expectTurn([...same(2), ...refused(), ...exchange("read", "a new clue"), ...same(1)], ["block", "completed"]),
)

it.effect("follows an acknowledgement inside the host", () =>
  expectTurn([...same(2), ...refused(), ...exchange("loop_ack", "Acknowledged"), ...same(2)], ["block", "completed"]),
)

it.effect("forgives a call that it would have blocked when its answer was new", () =>
  expectTurn([...same(2), ...exchange("make", "half done"), ...exchange("make", "done")], ["block", "completed"]),
)

it.effect("forgives that call too when its new answer was a failure", () =>
  expectTurn(
    [...same(2), ...exchange("make", "Error: one", true), ...exchange("make", "done")],
    ["block", "completed"],
  ),
)

const flood: HostEvent = { type: "delta", channel: "text", text: "Round and round it goes. ".repeat(60) }
it.effect("gives a flood its one resume", () => expectTurn([flood], ["abort", "completed"]))
it.effect("ends a flood that goes on", () => expectTurn([flood, flood, flood], ["abort", "abort", "looped"]))

const lenient: Middleware = {
  repeat: (next) => (snapshot, input) =>
    Machine.overrule(next(snapshot, input), "lenient", { decision: "allow", because: "Repeats are fine here." }),
}

it.effect(
  "takes each turn's guard from the Guard service, middleware included, and leaves that guard's own state alone",
  () =>
    Effect.gen(function* () {
      yield* expectTurn(same(4), ["completed"])
      expect((yield* (yield* Guard).status).window.calls).toBe(0)
    }).pipe(Effect.provide(Guard.layer({}, lenient))),
)

it.effect("takes the Guard service's settings", () =>
  expectTurn(same(2), ["block", "completed"]).pipe(Effect.provide(Guard.layer({ repeats: 2 }))),
)

it.effect("obeys a Guard that the user wrote", () =>
  expectTurn(same(1), ["abort", "looped"]).pipe(
    Effect.provideService(Guard, {
      send: () => Effect.succeed({ intervention: { kind: "abort", signal: "stall", finding: "No.", reason: "No." } }),
      status: Effect.die("not asked"),
    }),
  ),
)

it.effect("is a service", () =>
  Effect.gen(function* () {
    const guard = yield* Guard
    const verdicts = yield* Effect.forEach(["1", "2"], (id) => guard.send({ type: "call", id, tool: "make", args: {} }))
    expect(verdicts.map(({ intervention }) => intervention?.kind)).toEqual([undefined, "block"])
    expect((yield* guard.status).blocks).toBe(1)
  }).pipe(Effect.provide(Guard.layer({ policy: "strict", repeats: 2 }))),
)
