import { spawnSync } from "node:child_process"
import { describe, expect, it } from "@effect/vitest"
import { Effect, Layer, Schema } from "effect"
import { Explorer, Interpreter, Machine, Render } from "../src/index.ts"
import { breaker, triage } from "./machines.ts"

const failure = { _tag: "Outcome", failed: true } as const
const alphabet = [failure, { _tag: "Outcome", failed: false }, { _tag: "Reset" }] as const

describe("step", () => {
  it("applies the first matching rule and returns next effects as data", () => {
    const machine = breaker()
    const once = Machine.step(machine, machine.initial, failure)
    expect(once).toMatchObject({ state: "closed", memory: { failures: 1 }, interpretation: { rule: "count" } })
    expect(Machine.step(machine, once, failure).interpretation).toEqual({
      machine: "breaker",
      input: failure,
      rule: "trip",
      decision: "trip",
      observation: "2 failures in a row.",
      next: [{ _tag: "Alert", failures: 2 }],
    })
    expect(machine.initial.memory).toEqual({ failures: 0 })
  })

  it("stays put when no rule matches", () => {
    const after = Machine.step(triage, Machine.at("urgent"), { _tag: "Report", outage: false, paying: false })
    expect(after).toMatchObject({ state: "urgent", interpretation: { rule: "otherwise", decision: "queue" } })
  })

  it("rejects two rules of one name", () => {
    const row = { on: "Go", decision: "ok", because: "" } as const
    expect(() =>
      Machine.make({
        name: "twins",
        summary: "",
        states: { a: "" },
        initial: Machine.at("a"),
        input: Schema.TaggedUnion({ Go: {} }),
        decision: Schema.Literals(["ok"]),
        rules: (rule) => [rule("same", row), rule("same", row)],
        otherwise: { decision: "ok", because: "" },
      }),
    ).toThrow(/two rules named "same"/)
  })

  it("does not compile a rule that names an unknown state, input, field or decision", () => {
    const { stdout } = spawnSync("tsc", ["-p", `${import.meta.dirname}/fixtures/mistyped`], { encoding: "utf8" })
    const errors = stdout.split("\n").filter((line) => line.includes("error TS"))
    expect(errors).toHaveLength(5)
    for (const name of ["ajar", "gone", "Kick", "maybe", "pin"]) expect(errors.join("\n")).toContain(name)
  })
})

describe("interpreter", () => {
  it.effect("keeps an instance's snapshot under concurrent sends", () =>
    Effect.gen(function* () {
      const running = yield* Interpreter.start(breaker(100))
      yield* Effect.all(
        Array.from({ length: 50 }, () => running.send(failure)),
        { concurrency: "unbounded" },
      )
      expect((yield* running.snapshot).memory.failures).toBe(50)
    }).pipe(
      Effect.provide(
        Interpreter.layer(
          breaker(100),
          Interpreter.tap(() => Effect.yieldNow),
        ),
      ),
    ),
  )

  it.effect("runs middleware outermost first, and stacks layers", () => {
    const order: Array<string> = []
    const mark = (name: string) => (next) => (snapshot, input) => {
      order.push(name)
      return next(snapshot, { ...input, paying: true })
    }
    const layer = Interpreter.layer(triage, mark("a"), mark("b")).pipe(
      Layer.provide(Interpreter.layer(triage, mark("c"))),
    )
    return Effect.gen(function* () {
      const input = { _tag: "Report", outage: true, paying: false } as const
      expect((yield* Interpreter.interpret(triage, triage.initial, input)).state).toBe("urgent")
      expect(order).toEqual(["a", "b", "c"])
    }).pipe(Effect.provide(layer))
  })
})

describe("explorer", () => {
  it("passes a sound machine", () => {
    expect(Explorer.explore(breaker(), { alphabet })).toMatchObject({ ok: true, exhaustive: true })
  })

  it("fails a deliberately broken rule with the shortest path", () => {
    const report = Explorer.explore(breaker(3), { alphabet })
    expect(report.ok).toBe(false)
    expect(report.violations[0].path.map((step) => step.interpretation.input)).toEqual([failure, failure])
    expect(Explorer.findings(report)[0]).toContain("[count] -> closed")
  })

  it("reports unreachable states and rules that never fire", () => {
    const reports = Explorer.combinations({ _tag: "Report", outage: false, paying: false }, { outage: [true, false] })
    expect(Explorer.explore(triage, { alphabet: reports })).toMatchObject({
      ok: false,
      unreachableStates: ["urgent"],
      unfiredRules: ["outage"],
    })
  })

  it("says when a bound cut the walk short", () => {
    expect(Explorer.explore(breaker(100), { alphabet, maxDepth: 3 }).exhaustive).toBe(false)
  })
})

describe("render", () => {
  it("draws edges from the table and lights the current state", () => {
    const diagram = Render.mermaid(triage, { current: "default" })
    expect(diagram).toContain("s0 --> s1: outage")
    expect(diagram).toContain("class s2 current")
  })

  it("lists rules in order, with table syntax escaped", () => {
    const page = Render.markdown(breaker())
    expect(page).toContain("| `trip` | `closed` | `Outcome` | `open` | `trip` | Too many failures \\| in a row. |")
    expect(page.indexOf("`trip`")).toBeLessThan(page.indexOf("`count`"))
  })
})
