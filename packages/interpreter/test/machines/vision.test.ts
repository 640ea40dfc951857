import { expect } from "@effect/vitest"
import { Effect } from "effect"
import { Goals, Machines, Monitors, Todos, Visions } from "../../src/index.ts"
import { accept } from "../../src/services/Goals.ts"
import { type AgentScript, Files } from "../../src/testing/index.ts"
import { delivers, idles, run } from "./agents.ts"
import { add, ask, goal, main, minutes, owner, peer, refused, scenario, table, verdictIs, withPeer } from "./table.ts"

const packet = { vision_summary: "Exports that scale", acceptance_summary: "A million rows in a minute" }
const activate = Visions.set(main, { packet })
const replans = "eligible autonomous_replan_required"
const closed = "terminal_no_followup terminal_no_followup"

const finishOne = (caller = owner) => Effect.flatMap(add({}, caller), (id) => Todos.complete(owner, id))
const own = (count: number, fields: Partial<Todos.NewTodo> = {}) =>
  Effect.replicateEffect(add({ claimedBy: "main", ...fields }), count)
const watchCi = Monitors.add(owner, { text: "CI", cadenceMs: minutes(10), nextDueAt: Date.UTC(2031, 0) })
const pathOf = (outcome: "continue" | "wait") => ({ path: { outcome, evidence_refs: ["evidence_001"] } })

const stateIs = (state: string) => Effect.map(Visions.get(main), (standing) => expect(standing.state).toBe(state))
const owes = (trigger: string) =>
  Effect.map(verdictIs(replans), ({ replan_obligation }) => {
    expect(replan_obligation).toEqual({ trigger, id: expect.stringMatching(/^replan-[0-9a-f]{16}$/) })
    return replan_obligation!.id
  })

const confirms: AgentScript = (turn) =>
  Effect.andThen(Visions.refresh(turn.caller, { unchangedReason: "On course" }), delivers()(turn))

table(Machines.vision, (row) => {
  row(
    "an objective alone needs a plan, which no bare word clears",
    "unset > no-plan: replan > unset, unset > on-course: continue > unset",
    function* () {
      yield* refused("replan_noop", Visions.refresh(main, { obligationId: yield* owes("no-plan") }))
      yield* verdictIs(`eligible normal_run ${yield* add({}, main)}`)
    },
  )
  row("the owner's finished list closes the goal", "unset > list-finished: close > unset", function* () {
    yield* finishOne()
    yield* verdictIs(closed)
  })
  row(
    "an agent's finished list needs word that nothing follows",
    "unset > agents-list-finished: replan > unset",
    function* () {
      yield* finishOne(main)
      yield* Visions.refresh(main, { noFollowup: true, obligationId: yield* owes("agents-list-finished") })
      yield* verdictIs(closed)
    },
  )
  row(
    "the acceptance command decides, whatever an agent says",
    "unset > acceptance-due: check_acceptance > unset, unset > acceptance-failed: replan > unset, unset > accepted: close > unset",
    function* () {
      yield* finishOne()
      yield* verdictIs("waiting acceptance_check")
      yield* accept(owner, "/project")
      yield* Visions.refresh(main, { noFollowup: true })
      yield* owes("acceptance-failed")
      yield* (yield* Files).edit({ done: "" })
      yield* accept(owner, "/project")
      yield* verdictIs(closed)
    },
    { goal: { acceptanceCommand: "test -f done" } },
  )
  row(
    "a handoff without a successor keeps the goal open",
    "unset > successor-missing: replan > unset",
    function* () {
      const id = yield* add({ blocksAgent: "main" })
      yield* Todos.complete(owner, id)
      yield* verdictIs("eligible successor_replan_required")
      yield* Todos.update(main, id, { noFollowup: true })
      yield* verdictIs(closed)
    },
    withPeer,
  )
  row(
    "a draft comes into force once it says when it is met",
    "unset > seed: continue > draft, draft > vision-incomplete: refuse > draft, draft > activate: patched > active",
    function* () {
      yield* Visions.set(main, { packet: { vision_summary: "Exports" }, draft: true })
      yield* stateIs("draft")
      yield* refused("vision_incomplete", Visions.set(main, { packet: {} }))
      yield* Visions.set(main, { packet: { acceptance_summary: "They work" } })
      yield* stateIs("active")
    },
  )
  row(
    "a new objective requires a replan, and an empty one is refused",
    "active > objective-shifted: replan > drift_detected, drift_detected > accept-drift: replan > replan_required, replan_required > replan-noop: refuse > replan_required, replan_required > draft-replan: continue > replan_drafted, replan_drafted > propose-patch: continue > patch_proposed, patch_proposed > apply-patch: patched > active",
    function* () {
      const id = yield* add()
      yield* activate
      yield* Goals.configure(owner, { objective: "Ship JSON export" })
      yield* owes("objective-shifted")
      yield* refused("replan_noop", Visions.refresh(main, { unchangedReason: "All is well" }))
      yield* refused("unknown_obligation", Visions.refresh(main, { obligationId: "replan-0" }))
      yield* Visions.refresh(main, { patch: { vision_summary: "JSON that scales" } })
      yield* verdictIs(`eligible normal_run ${id}`)
    },
  )
  row(
    "a dream is advice until the owner adopts it",
    "active > dream: continue > dream_proposal, dream_proposal > dismiss: continue > active, dream_proposal > owner-only: refuse > dream_proposal, dream_proposal > adopt: replan > replan_required, replan_required > dream-adopted: replan > replan_required",
    function* () {
      const id = yield* add()
      yield* activate
      yield* Visions.dream(main, { dream: "Parquet" })
      yield* Visions.dismiss(owner)
      yield* Visions.dream(main, { dream: "Arrow" })
      yield* verdictIs(`eligible normal_run ${id}`)
      yield* refused("owner_only", Visions.adopt(main))
      yield* Visions.adopt(owner)
      yield* owes("dream-adopted")
    },
  )
  row(
    "progress owes a checkpoint, from that agent alone",
    "active > no-checkpoint-owed: not_required > active, active > unchanged-with-reason: unchanged_with_reason > active, active > checkpoint-owed: missing_required > active, active > checkpoint-missing: replan > drift_detected",
    function* () {
      const runs = `eligible normal_run ${yield* add()}`
      yield* Effect.all([activate, Visions.set(peer, { packet })])
      yield* Visions.refresh(main, { deliveryOutcome: "surface_only" })
      yield* Visions.refresh(main, { deliveryOutcome: "outcome_progress", unchangedReason: "On course" })
      yield* verdictIs(runs)
      const { acceptance_gaps } = yield* Visions.refresh(main, { deliveryOutcome: "outcome_progress" })
      expect(acceptance_gaps).toEqual(["vision_checkpoint_missing"])
      yield* owes("checkpoint-missing")
      yield* verdictIs(runs, peer)
      yield* Visions.refresh(main, { unchangedReason: "Still on course" })
      yield* verdictIs(runs)
    },
    withPeer,
  )
  row(
    "a named gap becomes a trigger when the work runs out",
    "active > acceptance-gap: replan > drift_detected",
    function* () {
      const id = yield* add()
      const { acceptance_gaps } = yield* Visions.set(main, {
        packet: { ...packet, replan_trigger_summary: "No Excel" },
      })
      expect(acceptance_gaps).toEqual(["No Excel"])
      yield* verdictIs(`eligible normal_run ${id}`)
      yield* Todos.complete(owner, id)
      yield* owes("acceptance-gap")
    },
  )
  row(
    "a future poll does not put off a replan, and a stale monitor calls for another",
    "active > frontier-exhausted: replan > drift_detected, active > watch: watch > active, active > monitor-stale: replan > drift_detected",
    function* () {
      const { todo_id } = yield* watchCi
      yield* activate
      yield* owes("frontier-exhausted")
      yield* Visions.refresh(main, pathOf("wait"))
      const same = Monitors.report(owner, todo_id, { result: "running" })
      yield* Effect.replicateEffect(same, 5)
      yield* verdictIs("eligible monitor_quiet_skip")
      yield* same
      yield* owes("monitor-stale")
    },
  )
  row(
    "a required replan comes before a scoped gate",
    "active > frontier-exhausted: replan > drift_detected",
    function* () {
      yield* activate
      yield* finishOne()
      yield* ask({ decisionScope: "direction:lane:formats" })
      yield* owes("frontier-exhausted")
      yield* Visions.refresh(main, pathOf("wait"))
      yield* verdictIs("operator_gate operator_gate_notify")
    },
  )
  row(
    "15 owned tasks call for a replan, which keeps its identity and needs no filler todo",
    "active > long-lane: replan > drift_detected",
    function* () {
      yield* activate
      yield* own(14)
      const [shared] = yield* Effect.replicateEffect(add(), 3)
      yield* verdictIs("eligible normal_run todo_001")
      yield* own(1)
      const obligationId = yield* owes("long-lane")
      yield* Effect.all([add(), Todos.complete(owner, shared!)])
      expect(yield* owes("long-lane")).toBe(obligationId)
      yield* Visions.refresh(main, { obligationId, ...pathOf("continue") })
      yield* add()
      yield* verdictIs("eligible normal_run todo_001")
      yield* own(1)
      expect(yield* owes("long-lane")).not.toBe(obligationId)
    },
  )
  row("so do 20 owned todos, if one of them is a task", "active > long-lane: replan > drift_detected", function* () {
    yield* activate
    yield* own(18, { taskClass: "user_action" })
    yield* verdictIs(`eligible normal_run ${(yield* own(1))[0]}`)
    yield* own(1, { taskClass: "user_action" })
    yield* owes("long-lane")
  })
  row(
    "a vision is superseded or retired, and then lets the goal close",
    "active > supersede: close > superseded, superseded > seed: continue > draft, replan_required > retire: close > retired",
    function* () {
      yield* activate
      yield* Visions.supersede(owner)
      yield* activate
      yield* finishOne()
      expect((yield* goal).closed_at).toBeUndefined()
      yield* Visions.refresh(main, { noFollowup: true })
      yield* stateIs("retired")
      yield* verdictIs(closed)
    },
  )
  row("two turns that deliver nothing call for a replan", "active > stalled: replan > drift_detected", function* () {
    yield* Effect.all([add(), activate])
    yield* run(idles, { maxTurns: 2 })
    yield* owes("stalled")
  })
  row(
    "five todos that each led to the next call for a replan",
    "active > chained: replan > drift_detected",
    function* () {
      yield* Effect.all([add(), activate])
      yield* run((turn) => Effect.andThen(add({ successorOf: turn.todoId }, turn.caller), confirms(turn)), {
        maxTurns: 6,
      })
      yield* owes("chained")
    },
  )
  row("twenty turns call for a review", "active > periodic-review: replan > drift_detected", function* () {
    yield* Effect.all([Effect.replicateEffect(add(), 21), activate])
    expect((yield* run(confirms, { maxTurns: 20 })).turns.filter(({ kind }) => kind === "plan")).toEqual([])
    yield* owes("periodic-review")
  })
})

scenario("a long plan without a vision never pays for a replan", function* () {
  yield* own(21)
  yield* verdictIs("eligible normal_run todo_001")
})

scenario("every field has its budget", function* () {
  const over = "vision_budget_exceeded"
  const sized = (size: number) => "é".repeat(size)
  const fields = {
    vision_summary: 420,
    acceptance_summary: 420,
    role_scope: 280,
    replan_trigger_summary: 240,
    dreaming_policy: 240,
    last_patch_summary: 240,
  }
  for (const [field, size] of Object.entries(fields)) {
    yield* refused(over, Visions.set(main, { packet: { ...packet, [field]: sized(size + 1) } }))
    yield* Visions.set(main, { packet: { ...packet, [field]: sized(size) } })
    yield* Visions.retire(main)
  }
  const everyField = Object.fromEntries(Object.keys(fields).map((field) => [field, sized(201)]))
  yield* refused(over, Visions.set(main, { packet: everyField }))
  yield* activate
  for (const path of [
    { prior_assumption: sized(221) },
    { reentry_condition: sized(181) },
    { retained: [sized(121)] },
    { changed: ["a", "b", "c", "d"] },
    { unresolved_questions: ["a", "b", "c"] },
    { evidence_refs: ["a", "b", "c", "d", "e"] },
  ]) {
    yield* refused(over, Visions.refresh(main, { path: { outcome: "continue", ...path } }))
  }
})
