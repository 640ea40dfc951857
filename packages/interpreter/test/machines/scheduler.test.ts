import { expect } from "@effect/vitest"
import { Effect } from "effect"
import { TestClock } from "effect/testing"
import { Gates, Goals, Machines, Monitors, Quota, Todos, Visions } from "../../src/index.ts"
import { add, ask, main, minutes, owner, refused, scenario, spentSlots, table, withPeer } from "./table.ts"

const hint = Effect.map(Quota.shouldRun(main), (verdict) => verdict.scheduler_hint)

/** Follows hints as a heartbeat does, and gives the minutes that it slept. */
const follow = Effect.fnUntraced(function* (action: string, cadence_class: string, polls: number) {
  const slept: Array<number> = []
  while (slept.length < polls) {
    const given = yield* hint
    const interval = given.interval_minutes!
    expect(given).toMatchObject({ action, cadence_class, rrule: `FREQ=MINUTELY;INTERVAL=${interval}` })
    yield* Quota.acknowledge(main, given.reset_token)
    yield* TestClock.adjust(minutes(interval))
    slept.push(interval)
  }
  expect(yield* spentSlots).toBe(0)
  return slept
})

const gated = Effect.flatMap(add(), (unblocksTodoId) => ask({ unblocksTodoId }))
const waitForUser = (polls: number) => follow("backoff_waiting_for_user", "human_gate", polls)

table(Machines.scheduler, (row) => {
  row(
    "work keeps the first interval, with no limit",
    "tick > attempt-owed: run_now > run_now, run_now > stay-active: pace > active_cadence",
    function* () {
      yield* add()
      expect(yield* follow("run_now", "active_work", 5)).toEqual([3, 3, 3, 3, 3])
      expect((yield* hint).unchanged_limit).toBeNull()
    },
  )
  row(
    "waiting for the owner widens up to one final check",
    "tick > user-is-next: backoff_waiting_for_user > wait_user, wait_user > widen: pace > wider_cadence, wider_cadence > unchanged-limit: final_check > final_check, final_check > still-unchanged: stop_or_keep_alive > stop_or_keep_alive",
    function* () {
      yield* gated
      expect(yield* waitForUser(3)).toEqual([30, 60, 120])
      expect((yield* hint).unchanged_limit).toBe("final_check")
      yield* waitForUser(1)
      expect(yield* hint).toMatchObject({ unchanged_limit: "stop_or_keep_alive", interval_minutes: 120 })
    },
  )
  row("the final check may find work", "final_check > changed-at-final-check: reset > run_now", function* () {
    const gate = yield* gated
    yield* waitForUser(4)
    yield* Gates.approve(owner, gate)
    expect(yield* hint).toMatchObject({ action: "run_now", interval_minutes: 3, unchanged_limit: null })
  })
  row(
    "a new token starts the cadence over, and the old one is stale",
    "wait_user > token-changed: reset > reset_to_initial, reset_to_initial > stay-active: pace > active_cadence",
    function* () {
      yield* gated
      yield* waitForUser(2)
      const { reset_token } = yield* hint
      yield* gated
      yield* refused("stale_ack", Quota.acknowledge(main, reset_token))
      expect(yield* waitForUser(2)).toEqual([30, 60])
    },
  )
  row(
    "waiting for a peer widens in small steps",
    "tick > peer-is-next: backoff_until_reassigned > wait_reassign, wait_reassign > widen-slowly: pace > conservative_widen, conservative_widen > unchanged-limit: final_check > final_check",
    function* () {
      yield* add({ claimedBy: "peer" })
      expect(yield* follow("backoff_until_reassigned", "agent_scope_wait", 5)).toEqual([10, 20, 30, 60, 60])
    },
    withPeer,
  )
  row(
    "waiting on a monitor never sleeps past its due time",
    "tick > monitor-is-next: backoff_until_material_transition > wait_material, wait_material > follow-monitors: pace > monitor_cadence, monitor_cadence > unchanged-limit: final_check > final_check",
    function* () {
      yield* Monitors.add(owner, { text: "CI", command: "ci", cadenceMs: minutes(110) })
      yield* Monitors.poll(owner)
      expect(yield* follow("backoff_until_material_transition", "monitor_wait", 4)).toEqual([15, 30, 60, 5])
    },
  )
  row(
    "a focus wait polls rarely",
    "tick > evidence-is-next: backoff_until_fresh_evidence > wait_evidence, wait_evidence > await-evidence: pace > evidence_cadence, evidence_cadence > unchanged-limit: final_check > final_check",
    function* () {
      yield* add()
      yield* Visions.refresh(main, { deliveryOutcome: "surface_only" })
      expect(yield* follow("backoff_until_fresh_evidence", "unchanged_noop", 4)).toEqual([60, 120, 240, 240])
    },
    { goal: { surfaceStreakThreshold: 1 } },
  )
  row(
    "a spent budget waits for any change",
    "tick > nothing-is-next: backoff_until_state_change > quiet_wait, quiet_wait > widen: pace > wider_cadence",
    function* () {
      yield* add()
      expect(yield* follow("backoff_until_state_change", "quiet_wait", 4)).toEqual([30, 60, 120, 120])
    },
    { goal: { allowedSlots: 0 } },
  )
  row(
    "a chore of loopx's own keeps the default cadence",
    "tick > loopx-is-next: keep_default_cadence > default_cadence, default_cadence > keep-default: pace > tick",
    function* () {
      yield* Monitors.add(owner, { text: "CI", command: "ci", cadenceMs: minutes(5) })
      expect(yield* follow("keep_default_cadence", "default", 5)).toEqual([3, 6, 12, 30, 30])
    },
  )
  row(
    "a paused or closed goal stops the polls",
    "tick > stopped: stop_until_explicit_resume > terminal_stop",
    function* () {
      const stop = { action: "stop_until_explicit_resume", cadence_class: "terminal_no_followup", rrule: null }
      const id = yield* add()
      yield* Goals.pause(owner)
      expect(yield* hint).toMatchObject(stop)
      yield* Goals.resume(owner)
      yield* Todos.complete(owner, id)
      expect(yield* hint).toMatchObject(stop)
    },
  )
})

scenario("the cadence widens only for a scheduler that acknowledged it and waited", function* () {
  yield* gated
  const { reset_token } = yield* hint
  expect(reset_token).toMatch(/^[0-9a-f]{16}$/)
  for (const _ of [1, 2]) {
    yield* Quota.acknowledge(main, reset_token)
    expect((yield* hint).interval_minutes).toBe(30)
    yield* TestClock.adjust("15 minutes")
  }
  expect((yield* hint).interval_minutes).toBe(60)
  expect((yield* Quota.shouldRun(main, { scheduler: "cron" })).scheduler_hint.interval_minutes).toBe(30)
})
