import { expect, it } from "@effect/vitest"
import { Effect, Layer, Schema } from "effect"
import { Interpreter, Machine } from "../src/index.ts"

const door = Machine.make({
  name: "door",
  summary: "",
  states: { shut: "" },
  initial: Machine.at("shut"),
  input: Schema.TaggedUnion({ Knock: {} }),
  decision: Schema.Literals(["refuse"]),
  rules: () => [],
  otherwise: { decision: "refuse", because: "" },
})

const wrap = (name) => (next) => (before, input) =>
  Effect.map(next(before, input), (step) =>
    Machine.overrule(step, name, { decision: "refuse", because: `${name}(${step.interpretation.observation})` }),
  )
const [a, b, c] = [..."abc"].map((name) => Interpreter.layer(door, wrap(name)))
const gate = Interpreter.layer({ ...door, name: "gate" })
const key = Interpreter.service(door)
const byHand = Layer.effect(key, key.useSync(wrap("h")))
const knock = Effect.map(
  Interpreter.interpret(door, door.initial, { _tag: "Knock" }),
  (step) => step.interpretation.observation,
)

it.effect.each([
  ["arguments", [Interpreter.layer(door, wrap("a"), wrap("b"))], "a(b())"],
  ["an array", [[a, b, c]], "a(b(c()))"],
  ["mergeAll", [Layer.mergeAll(c, Layer.merge(a, b))], "c(a(b()))"],
  ["provide", [Layer.provide(a, b)], "a(b())"],
  ["provideMerge", [Layer.provideMerge(a, b)], "a(b())"],
  ["one after another", [a, b, c], "a(b(c()))"],
  ["a merge over a layer", [[a, b], c], "a(b(c()))"],
  ["a layer over a merge", [Layer.provide(a, [b, c])], "a(b(c()))"],
  ["a merge of a stack", [[Layer.provide(a, b), c]], "a(b(c()))"],
  ["the same layer twice", [[a, a]], "a()"],
  ["a layer beside one that is built on it", [[Layer.provide(a, b), b]], "a(b())"],
  ["a layer on both sides of another", [b, a, b], "a(b())"],
  ["under another machine's layer", [Layer.provide(gate, [a, b])], "a(b())"],
  ["beside another machine's layer", [[a, gate], b], "a(b())"],
  ["under and over another machine's layer", [a.pipe(Layer.provide(gate), Layer.provide(b)), c], "a(b(c()))"],
  ["a service wrapped by hand", [a, byHand, b], "a(h(b()))"],
])("runs each middleware once, the first outermost: %s", ([, layers, expected]) =>
  Effect.map(
    layers.reduce((program, layer) => Effect.provide(program, layer), knock),
    (order) => expect(order).toBe(expected),
  ),
)

it.effect("keeps the middleware that a machine was started with", () =>
  Effect.gen(function* () {
    const started = yield* Effect.provide(Interpreter.start(door), [a, b])
    expect((yield* started.send({ _tag: "Knock" })).observation).toBe("a(b())")
  }),
)

it.effect("keeps later middleware in an effect that is given an earlier context, as a host's tools are", () =>
  Effect.gen(function* () {
    const earlier = yield* Effect.context()
    expect(yield* Effect.provide(Effect.provideContext(knock, earlier), a)).toBe("a(b())")
  }).pipe(Effect.provide(b)),
)
