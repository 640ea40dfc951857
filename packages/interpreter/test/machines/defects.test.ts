/** Defects that other control planes have had, and that must not be possible here. */
import { expect } from "@effect/vitest"
import { Effect, Fiber, Layer, Queue } from "effect"
import { TestClock } from "effect/testing"
import { Fault, type LoopxError } from "@loopx/core"
import { Checker, Gates, Goals, Monitors, Runner, Store, Todos, Turns, Visions, Workspace } from "../../src/index.ts"
import * as Testing from "../../src/testing/index.ts"
import { delivers, run } from "./agents.ts"
import {
  add,
  ask,
  goal,
  main,
  owner,
  peer,
  refused,
  scenario,
  seq,
  spentSlots,
  todoIs,
  verdictIs,
  withPeer,
} from "./table.ts"

scenario(
  "an unrelated gate does not let a spent budget run",
  function* () {
    yield* Effect.replicateEffect(add(), 3)
    yield* ask({ unblocksTodoId: "todo_001" })
    expect(yield* run(delivers())).toMatchObject({ outcomes: "delivered", stopped: "throttled_skip" })
    yield* ask({ decisionScope: "public_claim:action:blog" })
    expect(yield* run(delivers())).toMatchObject({ prompts: [], stopped: "throttled_skip" })
  },
  { goal: { allowedSlots: 1 } },
)

scenario("a todo does not complete while its gate is open, even one that opened during its turn", function* () {
  const id = yield* add({ validationCommand: "test -f out.csv" })
  const { turns } = yield* run((turn) => Effect.andThen(delivers({ "out.csv": "" })(turn), ask({ unblocksTodoId: id })))
  expect(turns).toMatchObject([{ outcome: "asked", spent: false }])
  expect(yield* (yield* Testing.Files).commits).toEqual([])
  for (const caller of [main, owner]) yield* refused("gate_open", Todos.complete(caller, id))
  const { replacement } = yield* Todos.supersede(main, id, { replacement: "The same, reworded" })
  yield* refused("gate_open", Todos.complete(main, replacement!.todo_id))
})

scenario("an agent has no way to decide a gate", function* () {
  const id = yield* add({ requiredDecisionScopes: ["production:action:deploy"] })
  const gate = yield* ask({ unblocksTodoId: id, decisionScope: "production:action:deploy" }, main)
  const other = yield* add()
  const { outcomes } = yield* run((turn) =>
    Effect.gen(function* () {
      const { caller } = turn
      yield* refused("owner_only", Gates.approve(caller, gate))
      yield* refused("owner_only", Gates.reject(caller, gate))
      yield* refused("owner_only", Gates.defer(caller, gate, "pr_merged:#1"))
      yield* refused("agent_needed", Gates.approve({ ...caller, agentId: undefined }, gate))
      yield* refused("is_a_gate", Todos.complete(caller, gate))
      yield* refused("is_a_gate", Todos.supersede(caller, gate))
      yield* refused("illegal_transition", Todos.archive(caller, gate))
      yield* refused("owner_only", Todos.update(caller, gate, { unblocksTodoId: other }))
      yield* refused("owner_only", Todos.update(caller, id, { requiredDecisionScopes: [] }))
      yield* delivers()(turn)
    }),
  )
  expect(outcomes).toBe("delivered")
  yield* verdictIs("operator_gate operator_gate_notify")
})

scenario("a todo's wording does not change its class", function* () {
  for (const text of ["Monitor CI and poll until green", "Wait for owner approval", "BLOCKER: user gate", "监控部署"]) {
    const id = yield* add({ text, actionKind: "monitor" })
    yield* Todos.update(owner, id, { text: `Watch: ${text}` })
    yield* todoIs(id, { task_class: "advancement_task" })
  }
  const reminder = yield* add({ text: "Implement, test and fix it", taskClass: "user_action" })
  expect((yield* run(delivers())).turns).toMatchObject(
    Array.from({ length: 4 }, () => ({ kind: "deliver", outcome: "delivered" })),
  )
  yield* todoIs(reminder, { status: "open" })
})

scenario("a request that reports failure has committed nothing", function* () {
  const id = yield* add()
  const gate = yield* ask({ unblocksTodoId: id })
  yield* Visions.set(main, { packet: { vision_summary: "Exports", acceptance_summary: "They work" } })
  // Each of these fails after part of it has been recorded.
  yield* refused("vision_incomplete", Visions.refresh(main, { patch: { acceptance_summary: "" } }))
  const plan = new TextEncoder().encode(`- [ ] First\n- [ ] ${"long ".repeat(5000)}\n`)
  expect(yield* Effect.isFailure(Todos.importPlan(owner, plan, { name: "PLAN.md" }))).toBe(true)
  expect(yield* Todos.list(owner)).toHaveLength(1)

  const store = yield* Store
  const full = new Fault({ code: "disk_full", problem: "The disk is full.", hint: "Free some space." })
  const failingLate: typeof store = {
    ...store,
    write: (caller, body) => store.write(caller, (tx) => Effect.andThen(body(tx), full)),
  }
  const before = yield* seq
  for (const request of [
    add(),
    Gates.approve(owner, gate),
    Gates.reject(owner, gate, { instead: "Something else" }),
    Goals.configure(owner, { allowedSlots: 1 }),
    Monitors.add(owner, { text: "CI", cadenceMs: 60_000 }),
  ]) {
    yield* refused(
      "disk_full",
      Effect.provideService(Effect.asVoid<unknown, LoopxError, Store>(request), Store, failingLate),
    )
  }
  expect([yield* seq, (yield* goal).limits.allowed_slots]).toEqual([before, undefined])
  yield* todoIs(gate, { status: "open" })
})

scenario(
  "a fresh goal with two agents needs no repair",
  function* () {
    for (const agent of [main, peer]) yield* verdictIs("eligible autonomous_replan_required", agent)
    yield* Effect.replicateEffect(add(), 2)
    for (const agent of [main, peer]) yield* verdictIs("eligible normal_run todo_001", agent)
    expect(yield* run(delivers(), { agentIds: ["main", "peer"] })).toMatchObject({
      outcomes: "delivered delivered",
      stopped: "goal_closed",
    })
  },
  withPeer,
)

scenario("a goal that waits on a person calls no model for a week, and wakes at the answer", function* () {
  const gate = yield* ask({ unblocksTodoId: yield* add() })
  const waits = yield* Queue.unbounded<void>()
  const onEvent = (event: Runner.Event) =>
    event.type === "waiting" ? Effect.asVoid(Queue.offer(waits, undefined)) : Effect.void
  yield* Effect.gen(function* () {
    const running = yield* Effect.forkChild(Runner.run({ goalId: "g", onEvent }))
    yield* Queue.take(waits)
    const before = yield* seq
    yield* TestClock.adjust("7 days")
    expect([yield* Testing.HostCalls, yield* spentSlots, yield* seq]).toEqual([[], 0, before])
    // The clock stands still from here on, so only the answer itself can wake the run.
    yield* Gates.approve(owner, gate)
    expect(yield* Fiber.join(running)).toMatchObject({ turns: 1, stopped: "goal_closed" })
  }).pipe(Effect.provide(Layer.fresh(Testing.layerHost(delivers()))))
})

scenario("absurd usage stops the run at the cap, and leaves the store readable", function* () {
  yield* add()
  const usage = { type: "usage", input_tokens: 1.5, output_tokens: 1e30, cost_usd: 1e300 } as const
  expect(yield* run(({ emit }) => emit(usage))).toMatchObject({
    stopped: "throttled_skip",
    turns: [{ usage: { input_tokens: 2, output_tokens: 1e12, cost_usd: 100_000 } }],
  })
})

scenario(
  "monitors that take longer than their cadence neither starve the work nor keep a run from ending",
  function* () {
    for (const text of ["CI", "Staging"]) yield* Monitors.add(owner, { text, command: "slow", cadenceMs: 1000 })
    yield* add()
    expect(yield* run(delivers(), { agentIds: ["main", "peer"] })).toMatchObject({
      outcomes: "delivered",
      stopped: "monitor_poll",
    })
  },
  { ...withPeer, checks: () => Effect.as(TestClock.adjust("2 seconds"), true) },
)

scenario("a claim that comes once the checks have been skipped completes nothing", function* () {
  const id = yield* add({ validationCommand: "false" })
  const { turn, caller } = yield* Turns.begin(main)
  yield* Testing.Files.use((files) => files.edit({ half: "done" }))
  yield* Todos.progress(caller, id, "Half of it")
  const workspace = yield* Workspace
  const open = (...given) => Effect.andThen(Todos.complete(caller, id), workspace.open(...given))
  yield* Effect.provideService(Turns.settle(main, turn.turn_id), Workspace, { ...workspace, open })
  yield* todoIs(id, { status: "open" })
})

scenario("outside a turn, a check that is replaced while it runs completes nothing", function* () {
  const id = yield* add({ validationCommand: "true" })
  yield* Testing.Files.use((files) => files.edit({ made: "yes" }))
  const checker = yield* Checker
  const run = (request) => Effect.andThen(Todos.update(owner, id, { validationCommand: "false" }), checker.run(request))
  const completing = Effect.provideService(Todos.complete(main, id, { evidence: ["made"] }), Checker, { run })
  expect(yield* Effect.flip(completing)).toMatchObject({ code: "edited_meanwhile" })
})

scenario(
  "a change that waits to be merged takes no new check, and no claim completes it",
  function* () {
    const id = yield* add()
    expect((yield* run(delivers())).outcomes).toBe("in_review")
    yield* refused("todo_in_review", Todos.update(owner, id, { validationCommand: "false" }))
    yield* Gates.approve(owner, "todo_002")
    yield* refused("todo_in_review", Todos.complete(main, id, { evidence: ["old"] }))
  },
  { goal: { reviewPaths: ["**"] }, files: { old: "Here before" } },
)

scenario("an amount that is none neither damages the ledger nor hides what was spent", function* () {
  yield* add()
  const reports = ({ emit }) => Effect.forEach([NaN, -50, 2], (cost_usd) => emit({ type: "usage", cost_usd }))
  const heard = []
  const onEvent = ({ event }) => Effect.sync(() => event?.level === "warning" && heard.push(event.text))
  expect((yield* run(reports, { maxTurns: 1, onEvent })).turns).toMatchObject([{ usage: { cost_usd: 2 } }])
  expect(heard).toEqual([expect.stringContaining("cost_usd as NaN")])
})
