import { readFileSync } from "node:fs"
import { resolve } from "node:path"
import { build } from "rolldown"
import { describe, expect, it } from "vitest"
import { createGuard, defaultSettings, initialState, readSettings, restoreState, step } from "../../src/index.ts"
import { agent, policies, times, word } from "./agent.ts"

const wrapped = (depth: number, wrap: (inner: unknown) => unknown) => (leaf: string) =>
  times(depth, () => 0).reduce<unknown>(wrap, leaf)

describe.each(policies)("under %s", (policy) => {
  it.each<[string, (leaf: string) => unknown]>([
    [
      "circular",
      (leaf) => {
        const args = { leaf, self: {} }
        return Object.assign(args, { self: args })
      },
    ],
    ["10,000 deep", wrapped(10_000, (inner) => ({ inner }))],
    ["shared 2^60 times", wrapped(60, (inner) => [inner, inner])],
    ["10 MB long", (leaf) => ({ text: `${"x".repeat(10_000_000)}${leaf}` })],
    ["not JSON", (leaf) => [10n, undefined, Symbol("s"), NaN, new Date(0), Buffer.from(leaf), Object.create(null)]],
  ])("tells apart arguments that are %s", (_, make) => {
    const { run, guard } = agent({ policy })
    expect(["a", "b", "b", "b"].map((leaf) => run(make(leaf), leaf))).toEqual(["ok", "ok", "ok", "block"])
    expect(JSON.stringify(guard.state()).length).toBeLessThan(20_000)
  })

  it("stays bounded over a long prompt, with results that never come", () => {
    const { run, send, guard } = agent({ policy })
    for (let index = 0; index < 4000; index++) {
      run(word(index), times(10, (line) => word(10_000 + index * 10 + line)).join("\n"))
      send({ type: "call", id: `lost${index}`, tool: word(index), args: null })
    }
    expect(JSON.stringify(guard.state()).length).toBeLessThan(150_000)
  })

  it("lets a call through when the guard itself fails, and says so once", () => {
    const guard = createGuard({ policy })
    const args = Object.defineProperty({}, "broken", { enumerable: true, get: () => JSON.parse("{") })
    const verdicts = times(2, () => guard.send({ type: "call", id: "1", tool: "bash", args }))
    expect(verdicts).toEqual([{ fault: expect.stringContaining("let the event through") }, {}])
  })
})

it("reads a 10 MB result of any make", () => {
  const { run } = agent()
  for (const unit of ["9", "a1 ", "\n", "no error"])
    expect(times(3, () => run(`show ${unit.length}${unit}`, unit.repeat(10_000_000 / unit.length))).at(-1)).toBe(
      "block",
    )
})

it("never changes the state that it is given", () => {
  const { run, guard } = agent()
  run("make", "one\ntwo")
  const before = guard.state()
  const saved = JSON.stringify(before)
  times(5, (index) => run(word(index), word(index + 9)))
  expect(JSON.stringify(before)).toBe(saved)
})

it("starts afresh from a saved state that is damaged or of another version", () => {
  const saved = JSON.stringify(initialState)
  for (const bad of [
    undefined,
    "",
    "null",
    saved.slice(0, -9),
    { ...initialState, version: 0 },
    { ...initialState, window: 1 },
  ])
    expect(restoreState(bad)).toBe(initialState)
  const call = { type: "call", id: "1", tool: "bash", args: {} } as const
  const broken = step(restoreState({ ...initialState, flights: [null] }), {
    type: "result",
    id: "1",
    isError: false,
    output: "",
  })
  expect(broken.fault).toBeDefined()
  expect(step(broken.state, call).state.flights).toHaveLength(1)
})

it("carries on from a state that version 0.1.0 saved with a call in flight", () => {
  const saved = readFileSync(new URL("../fixtures/state-0.1.0.json", import.meta.url), "utf8")
  const guard = createGuard({}, restoreState(saved))
  expect(guard.send({ type: "result", id: "2", isError: false, output: "nothing to commit" })).toEqual({})
  const { intervention } = guard.send({ type: "call", id: "3", tool: "bash", args: { command: "git status" } })
  expect(intervention?.kind).toBe("block")
})

it("bundles its step without Effect", async () => {
  const index = JSON.stringify(resolve(import.meta.dirname, "../../src/index.ts"))
  const source = `export { createGuard, readSettings, restoreState, step } from ${index}`
  const { output } = await build({
    input: "entry",
    write: false,
    resolve: { conditionNames: ["@loopx/source", "import"] },
    plugins: [
      {
        name: "entry",
        resolveId: (id) => (id === "entry" ? id : null),
        load: (id) => (id === "entry" ? source : null),
      },
    ],
  })
  expect(output[0].code).toContain("signature-block")
  expect(output[0].moduleIds.filter((id) => id.includes("node_modules/effect"))).toEqual([])
})

describe("settings", () => {
  it.each(["PI_ANTI_LOOP_", "LOOPX_GUARD_"])("reads %s variables", (prefix) => {
    const values = { REPEATS: "4", FAILS: "2.5", TEXT_REPEATS: "5", WINDOW: "20", FAIL_RATE_MIN: "6", FAIL_RATE: "0.5" }
    const more = { TIME_WINDOW: "900", TOOLS_EXCLUDE: " read, Grep ,", DISABLE: "1", POLICY: "strict", WAIT: "60000" }
    const env = Object.fromEntries(
      Object.entries({ ...values, ...more }).map(([name, value]) => [prefix + name, value]),
    )
    expect(readSettings(env)).toEqual({
      warnings: [],
      settings: {
        policy: "strict",
        repeats: 4,
        fails: 2.5,
        textRepeats: 5,
        window: 20,
        failRateMinCalls: 6,
        failRate: 0.5,
        timeWindowMs: 900,
        waitAllowanceMs: 60_000,
        excludedTools: ["read", "Grep"],
        offerAck: false,
        offByEnv: true,
        offBySettings: false,
      },
    })
  })

  it("prefers its own names", () =>
    expect(readSettings({ PI_ANTI_LOOP_REPEATS: "4", LOOPX_GUARD_REPEATS: "5" }).settings.repeats).toBe(5))

  it.each([
    ["PI_ANTI_LOOP_REPEATS", "1"],
    ["LOOPX_GUARD_FAILS", "many"],
    ["LOOPX_GUARD_WINDOW", "Infinity"],
    ["PI_ANTI_LOOP_FAIL_RATE", "-1"],
    ["PI_ANTI_LOOP_TIME_WINDOW", "5s"],
    ["PI_ANTI_LOOP_DISABLE", "true"],
    ["LOOPX_GUARD_POLICY", "lax"],
  ])("warns of %s=%s and falls back", (name, value) =>
    expect(readSettings({ [name]: value })).toEqual({
      settings: defaultSettings,
      warnings: [expect.stringContaining(`${name} is "${value}", but must be`)],
    }),
  )

  it("clamps the rate, and warns of bad values in code and in the host's settings", () => {
    expect(readSettings({ PI_ANTI_LOOP_FAIL_RATE: "7" }).settings.failRate).toBe(1)
    expect(createGuard({ repeats: 0 }).warnings).toEqual(["repeats is 0, but must be a number of 2 or more. Using 3."])
    expect(readSettings({}, { antiDoomLoop: { enabled: "false" } }).warnings).toHaveLength(1)
  })

  it("comes back at once when the variable is unset, and at the next prompt when the setting is", () => {
    const { guard, run, prompt } = agent({ offByEnv: true })
    const blocks = () => times(3, () => run("make")).includes("block")
    expect(blocks()).toBe(false)
    guard.configure({ offByEnv: false })
    expect(blocks()).toBe(true)
    guard.configure({ offBySettings: true })
    expect(blocks()).toBe(false)
    guard.configure({ offBySettings: false })
    expect(blocks()).toBe(false)
    prompt()
    expect(blocks()).toBe(true)
  })
})
