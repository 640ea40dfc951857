/** One run of thirty days on the test clock: three agents, an owner who looks in each morning, and a world that changes. */
import { expect } from "@effect/vitest"
import { Clock, Effect, Fiber, Layer, Queue } from "effect"
import { TestClock } from "effect/testing"
import { Gates, Machines, Monitors, Runner, Todos, Turns, Visions } from "../../src/index.ts"
import { callsForTurn } from "../../src/machines/QuotaMachine.ts"
import * as Testing from "../../src/testing/index.ts"
import { add, ask, minutes, owner, peer, questions, scenario, seq } from "./table.ts"

const agentIds = ["main", "peer", "third"]
const [start, hour, day] = [Date.UTC(2030, 0, 1), minutes(60), minutes(1440)]
const allowedSlots = 5

const agent: Testing.AgentScript = Effect.fnUntraced(function* ({ caller, todoId, at, edit, emit }) {
  yield* emit({ type: "usage", cost_usd: 0.25 })
  if (todoId === "") {
    const over = at >= start + 30 * day
    return yield* Visions.refresh(
      caller,
      over ? { noFollowup: true } : { path: { outcome: "wait", evidence_refs: ["ci"] } },
    )
  }
  const todo = yield* Todos.get(caller, todoId)
  expect(todo).toMatchObject({ claimed_by: caller.agentId, state: "running" })
  expect(todo.required_decision_scopes).toBeUndefined()
  expect((yield* questions).filter((gate) => gate.unblocks_todo_id === todoId)).toEqual([])
  if (todo.monitor)
    return yield* Monitors.report(caller, todoId, { result: `Week ${Math.floor((at - start) / (7 * day))}` })
  if (todo.text === "Unclear" && !todo.answers) return yield* ask({ text: "Which delimiter?" }, caller)
  if (todo.text === "Impossible" || (todo.text === "Hard" && !todo.attempts)) return
  yield* edit(todo.text === "Broad" ? { [`${todoId}/a`]: "", [`${todoId}/b`]: "" } : { [todoId]: "" })
  yield* Todos.complete(caller, todoId)
})

const morning = Effect.fnUntraced(function* (date: number) {
  for (const gate of yield* questions)
    yield* (gate.topic === "blocked" ? Gates.reject : Gates.approve)(owner, gate.todo_id)
  if (date % 4 === 0) yield* (yield* Testing.Files).edit({ ci: `build ${date}` })
  // The third week brings nothing, and the last days are for catching up.
  if ((date >= 14 && date < 21) || date > 26) return
  yield* add({ text: ["Hard", "Unclear", "Broad", "Impossible", "Plain"][date % 5] })
  yield* Effect.replicateEffect(add(), date === 7 ? 8 : 1)
  if (date % 3 === 0) yield* add({ text: "Deploy", requiredDecisionScopes: ["production:action:deploy"] })
})

const month = Effect.gen(function* () {
  const waits = yield* Queue.unbounded<{ seq: number; wakeAt: number }>()
  const seen = new Set<string>()
  const live = new Set<string>()
  let [mostLive, polls] = [0, 0]
  const context = yield* Effect.context<Testing.Services>()
  const onEvent = Effect.fnUntraced(
    function* (event: Runner.Event) {
      if (event.type === "polled") polls++
      if (event.type === "turn_started") mostLive = Math.max(mostLive, live.add(event.turn.turn_id).size)
      if (event.type === "turn_settled") live.delete(event.turn.turn_id)
      if (event.type !== "waiting") return
      const { effective_action, scheduler_hint } = event.verdict
      seen.add(effective_action)
      yield* Queue.offer(waits, { seq: yield* seq, wakeAt: Date.parse(scheduler_hint.wake_at ?? "9999") })
    },
    Effect.orDie,
    Effect.provideContext(context),
  )

  const expiresAt = start + 30 * day
  yield* Monitors.add(owner, {
    text: "CI",
    command: "cat ci",
    cadenceMs: 6 * hour,
    expiresAt,
    maxNoChangeBeforeReplan: 12,
  })
  yield* Monitors.add(owner, { text: "The vendor's changelog", cadenceMs: 3 * day, expiresAt })
  yield* Visions.set(peer, { packet: { vision_summary: "Keep exports healthy", acceptance_summary: "A quiet month" } })
  const running = yield* Effect.forkChild(Runner.run({ goalId: "g", agentIds, onEvent }))

  // Time moves only while the run has nothing to do.
  let last = { seq: 0, wakeAt: 0 }
  const untilWaiting = Effect.gen(function* () {
    while (last.seq !== (yield* seq) || last.wakeAt <= (yield* Clock.currentTimeMillis)) last = yield* Queue.take(waits)
  })
  const days = Effect.gen(function* () {
    for (let hours = 0; hours < 30 * 24; hours += 6) {
      if (hours % 24 === 6) yield* morning(Math.floor(hours / 24))
      yield* untilWaiting
      yield* TestClock.setTime(start + (hours + 6) * hour)
    }
  })
  const summary = yield* Effect.raceFirst(Fiber.join(running), Effect.andThen(days, Effect.never))
  return { summary, seen, mostLive, polls }
})

scenario(
  "every host call of a thirty-day goal is accounted for by a decision to run",
  function* () {
    yield* Effect.gen(function* () {
      const { summary, seen, mostLive, polls } = yield* month
      const calls = yield* Testing.HostCalls
      const turns = (yield* Turns.list(owner, { limit: 1000 })).toReversed()
      expect([summary.stopped, yield* Clock.currentTimeMillis]).toEqual(["goal_closed", start + 30 * day])

      const called = turns.filter(({ kind }) => kind !== "merge")
      expect(calls.map(({ caller }) => caller.turnId).toSorted()).toEqual(called.map(({ turn_id }) => turn_id))
      for (const { action, rules } of called) {
        const cited = rules.find(({ machine }) => machine === "quota")
        expect(Machines.quota.rules.find(({ name }) => name === cited?.rule)?.decision).toBe(action)
        expect(callsForTurn(action)).toBe(true)
      }
      expect(summary).toMatchObject({ turns: calls.length, usage: { cost_usd: calls.length / 4 } })

      const spends = turns.filter(({ spent }) => spent).map(({ settled_at }) => Date.parse(settled_at!))
      const busiestDay = Math.max(...spends.map((end) => spends.filter((at) => at > end - day && at <= end).length))
      expect(busiestDay).toBe(allowedSlots)

      // The month was eventful enough for all of the above to mean something.
      expect(new Set(turns.map(({ agent_id }) => agent_id))).toEqual(new Set(agentIds))
      expect(new Set(turns.map(({ outcome }) => outcome))).toEqual(
        new Set(["delivered", "failed", "blocked", "asked", "in_review", "planned", "observed", "unchanged"]),
      )
      expect([...seen]).toEqual(
        expect.arrayContaining(["operator_gate_notify", "monitor_quiet_skip", "throttled_skip"]),
      )
      expect(turns.map(({ action }) => action)).toContain("scoped_user_gate_fallback")
      expect([mostLive, polls]).toEqual([3, 120])
      expect((yield* Todos.list(owner)).filter(({ status }) => status !== "done")).toMatchObject(
        Array.from({ length: 4 }, () => ({ text: "Impossible", status: "superseded" })),
      )
    }).pipe(Effect.provide(Layer.fresh(Testing.layerHost(agent))))
  },
  { agents: agentIds, goal: { allowedSlots, reviewFiles: 1 } },
)
