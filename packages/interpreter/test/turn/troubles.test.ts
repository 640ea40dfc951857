import { expect } from "@effect/vitest"
import { Effect, Layer, Stream } from "effect"
import { AgentHost, Fault } from "@loopx/core"
import { Goals, Quota, Reviewer, Store, Turns } from "../../src/index.ts"
import { delivers } from "../machines/agents.ts"
import { add, main, minutes, owner, scenario } from "../machines/table.ts"
import * as Night from "./night.ts"

const { attempts, ends, hangs, hostOf, inOrder, limit, listen, notices, runWith, spends, status, story } = Night
const several = (count: number) => Effect.replicateEffect(add(), count)
const untilIdle = { untilIdle: true }

scenario(
  "a night with two limits, an outage and a hung agent delivers the plan",
  function* () {
    yield* several(4)
    yield* listen
    const [works, down] = [delivers(), ends("unavailable", { cause: "outage" })]
    const scripts = [works, limit(120), works, down, down, down, works, inOrder(spends, hangs), limit(420)]
    const { host, calls } = yield* hostOf([...scripts, inOrder(works, hangs)])

    expect(yield* runWith(host, {}, 5000)).toMatchObject({ stopped: "goal_closed", outcomes: { delivered: 4 } })
    expect(yield* story).toBe("delivered limit delivered outage outage outage delivered silence limit delivered")
    expect(yield* attempts).toBe(0)
    expect(calls).toEqual([0, 0, 7200, 7200, 7205, 7220, 7265, 7265, 7570, 25_200])
    expect((yield* notices).map(({ kind, text }) => (kind === "host_trouble" ? text : kind))).toEqual([
      expect.stringMatching(/^scripted has reached a limit, until .+ Its own words\.$/),
      "scripted found its model unavailable. Its own words.",
      "scripted stopped answering. It was silent for 5m, with no tool running.",
      expect.stringContaining("has reached a limit"),
      "goal_closed",
    ])
  },
  { goal: { silenceTimeoutMs: minutes(5) } },
)

scenario("the next run, should-run and status know of a limit, and another host is free of it", function* () {
  yield* several(2)
  const { host, calls } = yield* hostOf([limit(90)])
  for (const turns of [1, 0]) expect(yield* runWith(host, untilIdle)).toMatchObject({ turns, stopped: "external_wait" })
  expect(calls).toEqual([0])
  expect(yield* Quota.shouldRun(main)).toMatchObject({
    should_run: false,
    reason: expect.stringContaining("scripted has reached a limit"),
    scheduler_hint: { wake_at: "2030-01-01T01:30:00.000Z" },
  })
  expect((yield* Turns.begin(main)).turn).toBeNull()
  expect(yield* status).toMatchObject({ phase: "waiting", troubles: [{ cause: "limit", needs_owner: false }] })

  expect(yield* runWith({ ...host, name: "other" }, { maxTurns: 1 })).toMatchObject({ outcomes: { delivered: 1 } })
  expect(yield* status).toMatchObject({ phase: "ready" })
  expect(yield* runWith(host, untilIdle)).toMatchObject({ turns: 0 })
  yield* Goals.resume(owner)
  expect(yield* runWith(host, untilIdle)).toMatchObject({ stopped: "goal_closed" })
})

scenario("a reset that is past, absurd or near is backed off from, cut down or sat out", function* () {
  yield* add()
  const { host, calls } = yield* hostOf([limit(-5), limit(0.5), limit(1e12)])
  const { verdict } = yield* runWith(host, untilIdle)
  expect(calls).toEqual([0, 5, 30])
  expect(verdict.scheduler_hint.wake_at).toMatch(/^2030-01-09/)
})

scenario(
  "a turn that began before a limit does not end the wait for it",
  function* () {
    yield* several(3)
    const { host, calls } = yield* hostOf([inOrder(() => Effect.sleep(5000), delivers()), limit(90)])
    yield* runWith(host, { ...untilIdle, agentIds: ["main", "peer"] })
    expect([calls.length, yield* story]).toEqual([2, "delivered limit"])
  },
  { agents: ["peer"] },
)

scenario("a failed sign-in needs the owner, is told once, and is over with the next good turn", function* () {
  yield* several(2)
  yield* listen
  const { host } = yield* hostOf([ends("auth_failed"), ends("auth_failed")])
  for (let runs = 0; runs < 2; runs++) expect((yield* Effect.flip(runWith(host))).code).toBe("host_auth_failed")
  const text = "scripted cannot sign in. Its own words."
  expect(yield* status).toMatchObject({ phase: "needs_you", needs_you: [{ text }] })
  expect(yield* notices).toMatchObject([{ kind: "host_trouble", text }])
  yield* runWith(host, { maxTurns: 1 })
  expect(yield* status).not.toHaveProperty("troubles")
})

scenario("two failures in a row before any token or tool call stop the run, and cost no attempt", function* () {
  yield* several(2)
  yield* listen
  const { host } = yield* hostOf([ends("failed"), delivers(), ends("failed"), hangs], { reportsActivity: true })
  const error = yield* Effect.flip(runWith(host, { turnTimeoutMs: 3000 }))
  expect(error).toMatchObject({ _tag: "Fault", code: "host_failed" })
  expect([yield* story, yield* attempts]).toEqual(["launch delivered launch launch", 0])
  expect([(yield* status).phase, (yield* notices).length]).toEqual(["needs_you", 1])
})

scenario("a failure after a token, a call or an edit is the agent's", function* () {
  yield* add()
  const calls = ({ emit }) => emit({ type: "call", id: "1", tool: "ls", args: {} })
  const edits = ({ edit }) => edit({ a: "" })
  const { host } = yield* hostOf([spends, calls, edits].map((work) => inOrder(work, ends("failed"))))
  yield* runWith(host, untilIdle)
  expect(yield* story).toBe("failed failed blocked")
})

scenario("the fallback works while the first host waits, and gives way after the reset", function* () {
  yield* several(3)
  const first = yield* hostOf([limit(1)])
  const second = yield* hostOf([inOrder(() => Effect.sleep(90_000), delivers())])
  yield* runWith(first.host, { fallback: { host: second.host } })
  expect([first.calls, second.calls]).toEqual([[0, 90, 90], [0]])
  expect((yield* Night.turns).map(({ host }) => host)[1]).toBe("scripted (fallback)")
})

scenario(
  "with both hosts under a limit it waits for the earlier, and fails only when neither can sign in",
  function* () {
    yield* several(2)
    const first = yield* hostOf([limit(60), ends("auth_failed", { cause: "credits" })])
    const second = yield* hostOf([limit(30), delivers(), ends("auth_failed")], { name: "other" })
    const error = yield* Effect.flip(runWith(first.host, { fallback: { host: second.host } }))
    expect(error.problem).toContain("scripted is out of credit")
    expect([...first.calls, ...second.calls]).toEqual([0, 3600, 0, 1800, 1800])
    expect((yield* status).needs_you).toHaveLength(2)
  },
)

scenario("a limit that the reviewer meets is waited for too, after one call", function* () {
  yield* several(2)
  const { host, calls } = yield* hostOf([delivers(), limit(90)])
  const reviewing = Layer.provide(Reviewer.layerHost, Layer.succeed(AgentHost, host))
  expect(yield* Effect.provide(runWith(host, untilIdle), reviewing)).toMatchObject({ stopped: "external_wait" })
  expect(calls).toHaveLength(2)
  expect(yield* Night.turns).toMatchObject([{ outcome: "delivered", concerns: [{ kind: "unreviewed" }] }])
})

scenario("a run that stops on a fault says so in status and in a notice, until a run goes well", function* () {
  yield* several(2)
  yield* listen
  const { host } = yield* hostOf([])
  const fault = new Fault({ code: "program_failed", problem: "The disk is full.", hint: "Free some." })
  yield* Effect.flip(runWith({ ...host, run: () => Stream.fail(fault) }))
  const text = "The run stopped on a fault. The disk is full. Free some."
  expect(yield* status).toMatchObject({ phase: "needs_you", needs_you: [{ text }] })
  expect(yield* notices).toMatchObject([{ kind: "run_failed", text }])
  yield* runWith(host, { maxTurns: 1 })
  expect((yield* status).phase).toBe("ready")
})

scenario("a channel that wanted every kind before there were troubles hears of them", function* () {
  const on = ["gate_open", "todo_block", "cap_reached", "goal_closed"]
  const stored = [{ name: "me", target: { type: "command", command: "true" }, on, sent: 0, failures: 0 }]
  yield* Store.use((store) => store.write(owner, (tx) => tx.putMark("notify/channels", JSON.stringify(stored))))
  yield* add()
  yield* runWith((yield* hostOf([limit(90)])).host, untilIdle)
  expect(yield* notices).toMatchObject([{ kind: "host_trouble" }])
})
