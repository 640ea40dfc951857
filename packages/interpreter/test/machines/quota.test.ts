import { expect } from "@effect/vitest"
import { Effect } from "effect"
import { TestClock } from "effect/testing"
import type { LoopxError } from "@loopx/core"
import { Gates, Goals, Machines, Monitors, Quota, Todos, Turns } from "../../src/index.ts"
import { type AgentScript, Files, type Services } from "../../src/testing/index.ts"
import { delivers, idles, once, run } from "./agents.ts"
import {
  type Scenario,
  type Setup,
  add,
  ask,
  goal,
  main,
  minutes,
  owner,
  peer,
  questions,
  refused,
  scenario,
  spentSlots,
  table,
  verdictIs,
  withPeer,
} from "./table.ts"

const throttled = "throttled throttled_skip"
const tomorrow = "resume_at:2030-01-02T00:00:00Z"
const floor = { outcomeMarkers: ["src"] }
const red = { goal: { validationCommand: "test -f fixed" } }

const several = (count: number) => Effect.replicateEffect(add(), count)
const watch = (command?: string) => Monitors.add(owner, { text: "CI", cadenceMs: minutes(10), command })
const finishOne = Effect.tap(add(), (id) => Todos.complete(owner, id))
const answer = (decide: typeof Gates.approve) => Effect.flatMap(questions, ([gate]) => decide(owner, gate!.todo_id))

type Given = Effect.Effect<unknown, LoopxError, Services>

/** The rule, what leads to it, and the verdict. */
// oxfmt-ignore
const verdicts: ReadonlyArray<readonly [string, Given, string, Setup?]> = [
  ["paused", Effect.all([add(), ask(), Goals.pause(owner)]), "paused quota_skip"],
  ["paused", add(), "paused quota_skip", { goal: { compute: 0 } }],
  ["closed", finishOne, "terminal_no_followup terminal_no_followup", { goal: { allowedSlots: 0 } }],
  ["gate-unscoped", Effect.all([add(), ask()]), "blocked_health todo_decision_scope_projection_repair", withPeer],
  ["slots-spent", ask({ globalGate: true }), throttled, { goal: { allowedSlots: 0 } }],
  ["money-spent", Effect.all([add(), once(({ emit }) => emit({ type: "usage", cost_usd: 25 }))]), throttled],
  ["tokens-spent", Effect.all([add(), once(({ emit }) => emit({ type: "usage", input_tokens: 5e7 }))]), throttled],
  ["time-spent", add(), throttled, { goal: { maxTimeMs: 0 } }],
  ["whole-gate", ask({ globalGate: true }), "operator_gate operator_gate_notify"],
  ["whole-gate-deferred", Effect.flatMap(ask(), (gate) => Gates.defer(owner, gate, tomorrow)), "waiting external_wait"],
  ["busy", Effect.all([several(2), Turns.begin(main)]), "waiting turn_in_progress todo_001"],
  ["host-limited", Effect.all([add(), once(({ emit }) => emit({ type: "end", outcome: "unavailable", detail: "", resetsAt: 2e12 }))]),
    "waiting external_wait"],
  ["successor-replan", Effect.all([add({ blocksAgent: "main" }), add(), Todos.complete(owner, "todo_001")]),
    "eligible successor_replan_required", withPeer],
  ["replan", Effect.void, "eligible autonomous_replan_required"],
  ["bridge", add({ requiredCapabilities: ["db"] }), "eligible capability_bridge_repair todo_001",
    { goal: { bridges: { db: "false" } } }],
  ["resume", Effect.all([add({ resumeWhen: tomorrow }), TestClock.adjust("1 day")]),
    "eligible successor_replan_required todo_001"],
  ["observe", watch(), "waiting external_evidence_observe todo_001"],
  ["fallback", Effect.all([several(2), ask({ unblocksTodoId: "todo_001" })]), "eligible scoped_user_gate_fallback todo_002"],
  ["run", add(), "eligible normal_run todo_001"],
  ["scoped-gate", Effect.all([add(), ask({ unblocksTodoId: "todo_001" })]), "operator_gate operator_gate_notify"],
  ["scope-unasked", add({ requiredDecisionScopes: ["resource:action:gpu"] }),
    "operator_gate todo_decision_scope_projection_repair"],
  ["capability-missing", add({ requiredCapabilities: ["db"] }), "operator_gate operator_gate_notify"],
  ["acceptance", finishOne, "waiting acceptance_check", { goal: { acceptanceCommand: "false" } }],
  ["poll", watch("ci"), "waiting monitor_poll"],
  ["stale-claim", Effect.all([add({ claimedBy: "peer" }), TestClock.adjust("2 days")]), "eligible reassignment_required",
    withPeer],
  ["peers", add({ claimedBy: "peer" }), "eligible agent_scope_wait", withPeer],
  ["peers", Turns.begin(peer), "eligible agent_scope_wait", withPeer],
  ["deferred", add({ resumeWhen: tomorrow }), "waiting external_wait"],
  ["monitors", Effect.all([watch("ci"), Monitors.poll(owner)]), "eligible monitor_quiet_skip"],
  ["nothing-runnable", Effect.all([add(), Todos.block(owner, "todo_001", "Not yet")]), "waiting blocked_wait"],
]

table(Machines.quota, (row) => {
  for (const [rule, given, verdict, setup] of verdicts) {
    const body: Scenario = function* () {
      yield* given
      expect((yield* verdictIs(verdict)).rule).toBe(rule)
      expect(yield* spentSlots).toBe(0)
    }
    row(
      `${rule}: ${verdict}`,
      `quota_check > ${rule}: ${verdict.split(" ")[1]} > ${verdict.split(" ")[0]}`,
      body,
      setup,
    )
  }
  row(
    "a shared checkout needs repair",
    "quota_check > workspace-taken: agent_workspace_repair > blocked_health",
    function* () {
      yield* Effect.all([several(2), Turns.begin(peer, { commit: false })])
      expect((yield* run(idles, { commit: false })).stopped).toBe("agent_workspace_repair")
    },
    withPeer,
  )
  row(
    "a red check costs nothing, and its repair comes first and within the budget",
    "quota_check > check-red: health_repair_wait > blocked_health, quota_check > repair-check: self_repair > blocked_health",
    function* () {
      yield* add({ priority: "P0" })
      expect(yield* run(delivers())).toMatchObject({ stopped: "health_repair_wait", prompts: [] })
      yield* answer(Gates.approve)
      yield* Goals.configure(owner, { allowedSlots: 0 })
      yield* verdictIs(throttled)
      yield* Goals.configure(owner, { allowedSlots: 2 })
      expect((yield* run((turn) => delivers({ fixed: turn.todoId })(turn))).turns).toMatchObject([
        { action: "self_repair", grade: "proven", spent: true },
        { action: "normal_run", grade: "no_regression" },
      ])
    },
    red,
  )
  row(
    "two blocked todos in a row stop the spending",
    "quota_check > blocked-streak: focus_wait_skip > focus_wait",
    function* () {
      yield* several(3)
      expect(yield* run(({ caller, todoId }) => Todos.block(caller, todoId, "No network."))).toMatchObject({
        outcomes: "blocked blocked",
        stopped: "focus_wait_skip",
      })
      yield* answer(Gates.approve)
      yield* verdictIs("eligible scoped_user_gate_fallback todo_001")
    },
  )
  row(
    "an agent cannot put its work off for ever",
    "quota_check > put-off-streak: focus_wait_skip > focus_wait",
    function* () {
      yield* add()
      const putsOff: AgentScript = ({ caller, todoId }) =>
        Effect.flatMap(add({}, caller), (next) => Todos.defer(caller, todoId, { resumeWhen: `todo_done:${next}` }))
      yield* run(putsOff, { maxTurns: 9 })
      yield* once(delivers())
      const { stopped, turns } = yield* run(putsOff)
      expect([stopped, turns.length]).toEqual(["operator_gate_notify", 10])
      yield* answer(Gates.approve)
      expect((yield* run(delivers())).stopped).toBe("goal_closed")
    },
  )
  row(
    "three turns on the surface reach the floor",
    "quota_check > outcome-floor: focus_wait_skip > focus_wait",
    function* () {
      yield* several(4)
      expect(yield* run(delivers())).toMatchObject({
        outcomes: "delivered delivered delivered",
        stopped: "focus_wait_skip",
      })
      yield* Goals.resume(owner)
      yield* verdictIs("eligible normal_run todo_004")
    },
    { goal: floor },
  )
  row(
    "a recovery that advances the outcome leaves the floor",
    "quota_check > floor-recovery: outcome_floor_recovery > focus_wait",
    function* () {
      yield* several(5)
      yield* run(delivers(), { maxTurns: 3 })
      expect(yield* once(delivers({ "src/csv.ts": "" }))).toMatchObject({
        turns: [{ action: "outcome_floor_recovery", spent: true }],
        prompts: [expect.stringContaining("the exporter itself")],
      })
      yield* verdictIs("eligible normal_run todo_005")
    },
    { goal: { ...floor, mustAdvance: "the exporter itself" } },
  )
  row(
    "a turn spends only for validated work",
    "eligible > nothing-delivered: no_spend > no_spend, eligible > spend: spend > writeback_spend",
    function* () {
      yield* add()
      yield* once(idles)
      expect(yield* spentSlots).toBe(0)
      yield* once(delivers())
      expect(yield* spentSlots).toBe(1)
    },
  )
  row(
    "a harness spends once for each validated todo",
    "eligible > no-validated-writeback: refuse > eligible, eligible > spent-before: no_spend > no_spend, eligible > budget-spent: refuse > eligible",
    function* () {
      yield* refused("no_validated_writeback", Quota.spendSlot(main, { todoId: yield* add() }))
      const todoId = yield* finishOne
      expect((yield* Quota.spendSlot(main, { todoId })).recorded).toBe(true)
      expect((yield* Quota.spendSlot(main, { todoId })).recorded).toBe(false)
      yield* refused("budget_spent", Quota.spendSlot(main, { todoId: yield* finishOne }))
    },
    { goal: { allowedSlots: 1 } },
  )
  row(
    "the owner gives a slot back, once",
    "writeback_spend > owner-only: refuse > writeback_spend, writeback_spend > void: void > no_spend",
    function* () {
      yield* several(3)
      yield* run(delivers(), { maxTurns: 2 })
      yield* refused("owner_only", Quota.voidSlot(main, { turnId: "turn_001" }))
      yield* Effect.replicateEffect(Quota.voidSlot(owner, { turnId: "turn_001" }), 2)
      expect(yield* spentSlots).toBe(1)
    },
  )
})

scenario(
  "the window rolls, and the verdict says when",
  function* () {
    yield* several(2)
    yield* run(delivers())
    expect((yield* verdictIs(throttled)).scheduler_hint.wake_at).toBe("2030-01-02T00:00:00.000Z")
    yield* TestClock.adjust("1 day")
    yield* verdictIs("eligible normal_run todo_002")
  },
  { goal: { allowedSlots: 1 } },
)

scenario("slots follow the share of compute", function* () {
  expect((yield* Quota.budget(owner)).allowed_slots).toBe(1440)
  yield* Goals.configure(owner, { compute: 0.25, windowHours: 10, slotMinutes: 5 })
  expect((yield* Quota.budget(owner)).allowed_slots).toBe(30)
})

scenario(
  "an open question stays on the user channel while paused or throttled",
  function* () {
    yield* ask({ unblocksTodoId: yield* add() })
    expect((yield* verdictIs(throttled)).interaction_contract.user_channel.action_required).toBe(true)
    yield* Goals.pause(owner)
    expect((yield* verdictIs("paused quota_skip")).interaction_contract.user_channel.action_required).toBe(true)
  },
  { goal: { allowedSlots: 0 } },
)

scenario(
  "a recovery that stays on the surface is bounded",
  function* () {
    yield* several(7)
    expect(yield* run(delivers())).toMatchObject({ turns: { length: 6 }, stopped: "focus_wait_skip" })
  },
  { goal: { ...floor, mustAdvance: "the exporter itself" } },
)

scenario(
  "a red check can become the acceptance command",
  function* () {
    yield* add()
    yield* run(idles)
    yield* answer(Gates.reject)
    expect(yield* goal).toMatchObject({ acceptance_command: "test -f fixed" })
    expect((yield* run(delivers({ fixed: "" }))).stopped).toBe("goal_closed")
  },
  red,
)

scenario(
  "a red check that the owner has mended needs no answer",
  function* () {
    yield* add()
    yield* run(idles)
    yield* (yield* Files).edit({ fixed: "" })
    expect((yield* run(delivers())).stopped).toBe("goal_closed")
  },
  red,
)

scenario(
  "the last slot does not keep a goal from being accepted",
  function* () {
    yield* add()
    expect((yield* run(delivers())).stopped).toBe("goal_closed")
  },
  { goal: { allowedSlots: 1, acceptanceCommand: "npm test" } },
)

scenario("goals are ranked by what needs attention, then by their share", function* () {
  yield* Goals.connect({ goalId: "paused", objective: "Later", compute: 0 })
  yield* Goals.connect({ goalId: "a-small", objective: "Aside", compute: 0.5 })
  yield* Goals.connect({ goalId: "gated", objective: "Ask" })
  yield* ask({}, { goalId: "gated" })
  expect((yield* Quota.plan).map(({ goal_id }) => goal_id)).toEqual(["gated", "g", "a-small", "paused"])
})
