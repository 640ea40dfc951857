/** What a table decides is what happens: every input of every machine is overruled with each other decision. */
import { describe, expect, it } from "@effect/vitest"
import { Effect, Layer, Result } from "effect"
import { TestClock } from "effect/testing"
import { Fault, Interpreter } from "@loopx/core"
import { Facts, Gates, Goals, Machines, Monitors, Projections, Quota, Registry, Store } from "../../src/index.ts"
import { Onboarding, Todos, Visions } from "../../src/index.ts"
import * as Testing from "../../src/testing/index.ts"
import { delivers, idles, once } from "./agents.ts"
import { add, ask, main, minutes, owner, peer } from "./table.ts"

const id = "todo_001"
const gate = "todo_002"
const scope = "production:action:deploy"
const lazily = Effect.suspend
const all = (...steps) => Effect.all(steps)

const todo = add()
const gated = all(todo, ask({ unblocksTodoId: id }))
const done = all(todo, Todos.complete(owner, id))
const blocked = all(todo, Todos.block(owner, id, "No key"))
const due = all(add({ resumeWhen: "resume_at:2030-01-01T00:30:00Z" }), TestClock.adjust(minutes(60)))
const deliver = once(delivers())
const delivered = all(todo, deliver)
const withPeer = Goals.registerAgents(owner, ["peer"])
const verdict = Quota.shouldRun(main)
const monitor = Monitors.add(owner, { text: "Watch the queue", cadenceMs: minutes(5), command: "true" })
const followHint = Effect.flatMap(verdict, ({ scheduler_hint }) =>
  all(Quota.acknowledge(main, scheduler_hint.reset_token), TestClock.adjust(minutes(scheduler_hint.interval_minutes))),
)
const packet = { vision_summary: "A short manual.", acceptance_summary: "Each page is current." }
const vision = all(todo, Visions.set(main, { packet }))
const dreamed = all(vision, Visions.dream(main, { dream: "A shorter one." }))
const patch = Visions.refresh(main, { patch: { role_scope: "Docs" } })
const sink = lazily(() => {
  const updates = []
  return Effect.map(
    Projections.sync(owner, { name: "board", write: (update) => Effect.sync(() => updates.push(update)) }),
    (state) => [state, updates],
  )
})
const actInView = Projections.act(owner, { seq: 2, todoId: id }, Todos.update(owner, id, { priority: "P0" }))
const sync = Onboarding.syncGlobal(owner, "/project")
const unwritable = new Fault({ code: "unwritable", problem: "No.", hint: "" })
const failedSync = Effect.updateService(sync, Registry.Registry, (real) => ({ ...real, put: () => unwritable }))
const heartbeat = { name: "beat", scheduler: "cron", every_minutes: 5, log: "log", confirmed: true }

/** For each input: how to get there, and the request that puts it to the table. */
const scenarios = {
  todo: {
    Promote: [Todos.suggest(owner, { text: "An idea" }), Todos.promote(owner, id)],
    Edit: [todo, Todos.update(owner, id, { priority: "P0" })],
    Claim: [todo, Todos.claim(main, id)],
    Unclaim: [all(todo, Todos.claim(main, id)), Todos.unclaim(main, id)],
    Start: [todo, deliver],
    Complete: [todo, once(({ edit }) => edit({ made: "yes" })), "proven"],
    Fail: [todo, once(idles)],
    Continue: [todo, once(({ caller, edit }) => all(edit({ half: "yes" }), Todos.progress(caller, id, "Half")))],
    Release: [todo, once(({ emit }) => emit({ type: "end", outcome: "unavailable", detail: "Down" }))],
    Block: [todo, Todos.block(main, id, "No key")],
    Defer: [todo, Todos.defer(owner, id, { resumeWhen: "resume_at:2031-01-01T00:00:00Z" })],
    Resume: [due, deliver],
    Reopen: [blocked, Todos.reopen(owner, id)],
    Supersede: [todo, Todos.supersede(owner, id)],
    Follow: [done, add({ successorOf: id })],
    Archive: [done, Todos.archive(owner, id)],
  },
  evidence: {
    Collect: [todo, deliver],
    Judge: [todo, deliver],
    JudgeErrand: [Effect.void, once(({ caller }) => add({}, caller))],
    JudgeMerge: [
      all(withPeer, Goals.configure(owner, { reviewPaths: ["**"] }), delivered, Gates.approve(owner, gate)),
      once(idles),
    ],
    Record: [todo, deliver],
    Anchor: [todo, deliver],
    Compensate: [delivered, Facts.rollback(owner, "turn_001")],
    Succeed: [delivered, Facts.rollback(owner, "turn_001")],
  },
  quota: {
    Decide: [todo, verdict],
    Spend: [todo, deliver],
    Void: [delivered, Quota.voidSlot(owner, { turnId: "turn_001" })],
  },
  gate: {
    Weigh: [all(todo, ask({ globalGate: true })), verdict],
    Require: [add({ requiredDecisionScopes: [scope] }), verdict],
    Need: [add({ requiredCapabilities: ["gpu"] }), verdict],
    Approve: [gated, Gates.approve(owner, gate)],
    Reject: [gated, Gates.reject(owner, gate, { instead: "Write an importer" })],
    Defer: [gated, Gates.defer(owner, gate, "resume_at:2031-01-01T00:00:00Z")],
    Unblock: [all(todo, Todos.block(main, id, "No key")), Gates.approve(owner, gate)],
    Write: [all(gated, add()), deliver],
    Mend: [add({ requiredDecisionScopes: [scope] }), once(idles)],
  },
  handoff: {
    Claim: [todo, verdict],
    Ask: [todo, verdict],
    Guard: [todo, verdict],
    Deliver: [all(withPeer, todo), deliver],
    Project: [all(withPeer, add({ claimedBy: "peer", blocksAgent: "main" }), add()), all(verdict, Todos.list(owner))],
    Follow: [all(withPeer, add({ claimedBy: "peer", blocksAgent: "main" }), add(), Todos.complete(owner, id)), verdict],
  },
  monitor: {
    Tick: [monitor, all(Monitors.list(owner), Monitors.poll(owner))],
    Poll: [all(monitor, Monitors.poll(owner)), Monitors.report(peer, id, { result: "Long" }), "peer"],
  },
  scheduler: {
    Tick: [todo, verdict],
    Pace: [all(gated, followHint), verdict],
    Limit: [all(gated, followHint, followHint, followHint), verdict],
  },
  vision: {
    Review: [todo, verdict],
    Seed: [todo, Visions.set(main, { packet })],
    Activate: [todo, Visions.set(main, { packet })],
    Dream: [vision, Visions.dream(main, { dream: "A shorter one." })],
    Adopt: [dreamed, Visions.adopt(owner)],
    Dismiss: [dreamed, Visions.dismiss(owner)],
    Accept: [all(vision, Goals.configure(owner, { objective: "Another" })), Visions.get(main)],
    Draft: [all(dreamed, Visions.adopt(owner)), patch],
    Patch: [vision, patch],
    Apply: [vision, patch],
    Checkpoint: [vision, Visions.refresh(main, { unchangedReason: "It stands." })],
    Supersede: [vision, Visions.supersede(owner)],
    Retire: [vision, Visions.retire(owner)],
  },
  projection: {
    Build: [todo, sink],
    Check: [all(todo, sink, add()), sink],
    Repair: [todo, sink],
    Act: [todo, actInView],
    Written: [todo, actInView],
  },
  onboarding: {
    Advance: [Effect.void, Onboarding.standing(owner)],
    Repair: [failedSync, sync],
    Install: [Effect.void, Onboarding.installHeartbeat(owner, heartbeat, Effect.void)],
    Map: [Effect.void, Onboarding.readOnlyMap(owner, import.meta.dirname)],
  },
}

const journal = Store.use((store) => store.read("g", (view) => view.events({ after: 0, limit: 1000 })))

/** The rule's name and words stay, so that only the decision can make a difference. */
const outcomeOf = (machine, input, [arrange, act, extra], overruling?) => {
  const decided = new Set()
  const policy = Interpreter.layer(machine, (next) => (before, given) => {
    if (given._tag !== input) return next(before, given)
    return Effect.map(next(before, given), (step) => {
      decided.add(step.interpretation.decision)
      return overruling ? { ...step, interpretation: { ...step.interpretation, decision: overruling } } : step
    })
  })
  return Effect.gen(function* () {
    yield* Goals.connect({ goalId: "g", objective: "Ship CSV export" })
    if (extra === "peer") yield* withPeer
    yield* arrange
    if (extra === "proven") yield* Todos.update(owner, id, { validationCommand: "test -f made" })
    const result = yield* Effect.result(Effect.provide(act, Layer.fresh(policy)))
    const commits = yield* Testing.Files.use((files) => files.commits)
    return { decided, result, written: [yield* journal, commits] }
  }).pipe(Effect.provide(Testing.layer()))
}

describe.each(Object.values(Machines))("$name", (machine) => {
  const inputs = Object.keys(machine.input.cases)
  it("has a scenario for each input", () => expect(Object.keys(scenarios[machine.name])).toEqual(inputs))

  it.effect.each(inputs)("carries out any other decision on %s, or says that it cannot", (input) =>
    Effect.gen(function* () {
      const scenario = scenarios[machine.name][input]
      const own = yield* outcomeOf(machine, input, scenario)
      expect(own.result).toMatchObject({ _tag: "Success" })
      expect(own.decided.size).toBeGreaterThan(0)
      expect(yield* outcomeOf(machine, input, scenario)).toEqual(own)

      for (const decision of machine.decision.literals) {
        if (own.decided.size === 1 && own.decided.has(decision)) continue
        const { result, written } = yield* outcomeOf(machine, input, scenario, decision)
        if (Result.isFailure(result)) {
          const expected = decision === "refuse" ? { _tag: "Refused" } : { code: expect.any(String) }
          expect.soft(result.failure, decision).toMatchObject(expected)
        } else expect.soft({ result, written }, decision).not.toEqual({ result: own.result, written: own.written })
      }
    }),
  )
})
