/** Planning turns, as the run loop takes and bounds them. */
import { expect } from "@effect/vitest"
import { Effect } from "effect"
import { Gates, Goals, Monitors, Todos, Visions } from "../../src/index.ts"
import { delivers, idles, once, plans, run } from "./agents.ts"
import { add, goal, main, minutes, owner, questions, scenario, spentSlots, verdictIs, withPeer } from "./table.ts"

const activate = Visions.set(main, { packet: { vision_summary: "Exports that scale", acceptance_summary: "They do" } })
const own = (count: number) => Effect.replicateEffect(add({ claimedBy: "main" }), count)
const carriesOn = { path: { outcome: "continue", evidence_refs: ["notes.md"] } } as const

scenario("an objective is planned, delivered and closed", function* () {
  const planner = plans(({ caller }) =>
    caller.turnId === "turn_001"
      ? Effect.replicateEffect(add({}, caller), 2)
      : Visions.refresh(caller, { noFollowup: true }),
  )
  expect(yield* run(planner)).toMatchObject({ outcomes: "planned delivered delivered planned", stopped: "goal_closed" })
})

scenario(
  "one agent plans while the other waits",
  function* () {
    const planner = plans(({ caller }) =>
      caller.turnId === "turn_001" ? add({}, caller) : Visions.refresh(caller, { noFollowup: true }),
    )
    expect((yield* run(planner, { agentIds: ["main", "peer"] })).outcomes).toBe("planned delivered planned")
  },
  withPeer,
)

scenario("three empty planning turns end in a question, and spend nothing", function* () {
  expect(yield* run(idles)).toMatchObject({ outcomes: "failed failed failed", stopped: "operator_gate_notify" })
  expect(yield* spentSlots).toBe(0)
  yield* Gates.approve(owner, (yield* questions)[0]!.todo_id, { answer: "Start with the header row." })
  expect((yield* run(idles)).prompts[0]).toContain("Start with the header row.")
  yield* Gates.reject(owner, (yield* questions)[0]!.todo_id)
  expect((yield* goal).paused).toBe(true)
})

scenario(
  "replans that never satisfy the acceptance command are bounded",
  function* () {
    yield* add()
    const { turns, stopped } = yield* run(plans(({ caller }) => add({}, caller)))
    expect([turns.filter(({ kind }) => kind === "plan").length, stopped]).toEqual([3, "operator_gate_notify"])
  },
  { goal: { acceptanceCommand: "false" } },
)

scenario("rewording a vision back and forth is no plan", function* () {
  yield* Effect.all([activate, Effect.flatMap(add(), (id) => Todos.complete(owner, id))])
  let gap = ""
  const fidgets = plans(({ caller }) =>
    Visions.refresh(caller, { patch: { replan_trigger_summary: (gap = gap ? "" : "No Excel") } }),
  )
  expect(yield* run(fidgets)).toMatchObject({ outcomes: "failed failed failed", stopped: "operator_gate_notify" })
})

scenario("a delivery without a checkpoint is followed by a replan", function* () {
  yield* Effect.all([activate, add(), add()])
  const confirms = plans(({ caller }) => Visions.refresh(caller, { unchangedReason: "On course" }))
  expect((yield* run(confirms, { maxTurns: 3 })).outcomes).toBe("delivered planned delivered")
})

scenario("an obligation can still be named after the turn's own changes have cleared it", function* () {
  yield* Effect.all([activate, own(15)])
  const obligationId = (yield* Visions.get(main)).obligation!.id
  const { turns } = yield* once(({ caller }) =>
    Effect.andThen(Todos.unclaim(caller, "todo_015"), Visions.refresh(caller, { obligationId, ...carriesOn })),
  )
  expect(turns).toMatchObject([{ obligation_id: obligationId, outcome: "planned", ending: "completed" }])
})

scenario(
  "a long lane is kept without a filler todo, as the prompt says, and counts again once it has shrunk",
  function* () {
    yield* Effect.all([activate, own(17)])
    const { outcomes, prompts } = yield* once(({ caller }) => Visions.refresh(caller, carriesOn))
    expect([outcomes, prompts[0]]).toEqual(["planned", expect.stringContaining("--path-outcome")])
    yield* run(
      (turn) => Effect.andThen(Visions.refresh(turn.caller, { unchangedReason: "On course" }), delivers()(turn)),
      { maxTurns: 3 },
    )
    yield* verdictIs("eligible normal_run todo_004")
    yield* own(1)
    yield* verdictIs("eligible autonomous_replan_required")
  },
)

scenario("a replan may choose to wait on the monitors", function* () {
  yield* Effect.all([activate, Monitors.add(owner, { text: "CI", cadenceMs: minutes(10), command: "ci" })])
  const waits = plans(({ caller }) => Visions.refresh(caller, { path: { ...carriesOn.path, outcome: "wait" } }))
  expect(yield* run(waits)).toMatchObject({ outcomes: "planned", stopped: "monitor_quiet_skip" })
})

scenario("a replan does not run past the budget", function* () {
  yield* Goals.configure(owner, { allowedSlots: 0 })
  expect(yield* run(idles)).toMatchObject({ outcomes: "", stopped: "throttled_skip" })
})
