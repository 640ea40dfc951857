import { mkdtempSync, rmSync, writeFileSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { afterAll, expect, it } from "@effect/vitest"
import { Deferred, Effect, Fiber } from "effect"
import { Explorer, Fault } from "@loopx/core"
import { DryRun, Gates, Machines, Onboarding, Projections, Quota, Registry, Todos } from "../../src/index.ts"
import { agent, codeOf, movesOf, owner, rulesLeftOut, scenario } from "./support.ts"

const root = mkdtempSync(join(tmpdir(), "loopx-map-"))
writeFileSync(join(root, "README.md"), "private words")
writeFileSync(join(root, ".env"), "KEY=1")
afterAll(() => rmSync(root, { recursive: true }))

const diskFull = new Fault({ code: "registry_failed", problem: "The disk is full.", hint: "" })
const sync = Onboarding.syncGlobal(owner, root)
const syncWith = (put) => Effect.updateService(sync, Registry.Registry, (registry) => ({ ...registry, put }))
const failedSync = syncWith(() => Effect.fail(diskFull))
const killedSync = Effect.gen(function* () {
  const writing = yield* Deferred.make<void>()
  const fiber = yield* Effect.forkChild(
    syncWith(() => Effect.andThen(Deferred.succeed(writing, undefined), Effect.never)),
  )
  yield* Effect.andThen(Deferred.await(writing), Fiber.interrupt(fiber))
})
const consent = (answer) => Onboarding.prefer(owner, { consent: answer })
const timer = { name: "beat", scheduler: "cron", every_minutes: 10, log: "log" }
const install = (confirmed = false, caller = owner) =>
  Onboarding.installHeartbeat(caller, { ...timer, confirmed }, Effect.void)
const refused = (request, code) => Effect.map(codeOf(request), (actual) => expect(actual).toBe(code))
const map = (caller = owner) => Onboarding.readOnlyMap(caller, root)

// oxfmt-ignore
const transitions = [
  ["unregistered > connect: advance > project_registered", [], "heartbeat_consent_required"],
  ["project_registered > sync-requested: advance > global_sync_pending", [killedSync], "global_sync_pending"],
  ["global_sync_pending > sync-written: advance > global_registered", [killedSync, sync], "heartbeat_consent_required"],
  ["global_sync_pending > sync-failed: advance > global_write_blocked", [failedSync], "repair_needed"],
  ["global_write_blocked > needs-repair: advance > repair_needed", [sync, failedSync], "repair_needed"],
  ["repair_needed > still-blocked: stay > repair_needed", [failedSync, failedSync], "repair_needed"],
  ["repair_needed > repair-validated: retry > project_registered", [failedSync, sync], "heartbeat_consent_required"],
  ["project_registered > project-only: advance > quota_visible", [failedSync, Onboarding.leaveGlobal(owner, root)], "heartbeat_consent_required"],
  ["global_registered > globally-visible: advance > quota_visible", [sync], "heartbeat_consent_required"],
  ["quota_visible > ask-consent: advance > heartbeat_consent_required", [consent("ask")], "heartbeat_consent_required"],
  ["quota_visible > preauthorized: advance > heartbeat_preauthorized", [consent("yes")], "heartbeat_preauthorized"],
  ["quota_visible > manual-only: advance > manual_loop_only", [consent("no")], "manual_loop_only"],
  ["quota_visible > manual-only: advance > manual_loop_only", [Onboarding.prefer(owner, { consent: "yes", schedulable: false })], "manual_loop_only"],
  ["heartbeat_consent_required > confirmed: advance > heartbeat_enabled", [install(true)], "heartbeat_enabled"],
  ["heartbeat_preauthorized > installed: advance > heartbeat_enabled", [consent("yes"), install()], "heartbeat_enabled"],
  ["heartbeat_enabled > heartbeat-tick: advance > first_tick_verified", [install(true), Onboarding.tick(agent, "beat")], "first_tick_verified"],
  ["heartbeat_enabled > settled: stay > heartbeat_enabled", [install(true), Onboarding.tick(agent), Onboarding.tick(agent, "other")], "heartbeat_enabled"],
  ["heartbeat_enabled > settled: stay > heartbeat_enabled", [install(true), Onboarding.tick(agent, "beat"), install(true)], "heartbeat_enabled"],
  ["manual_loop_only > manual-tick: advance > first_tick_verified", [consent("no"), Onboarding.tick(agent)], "first_tick_verified"],
  ["heartbeat_consent_required > run-by-hand: advance > manual_loop_only", [Onboarding.tick(agent)], "first_tick_verified"],
  ["heartbeat_consent_required > consent-required: refuse > heartbeat_consent_required", [refused(install(), "consent_required")], "heartbeat_consent_required"],
  ["manual_loop_only > consent-required: refuse > manual_loop_only", [consent("no"), refused(install(), "consent_required")], "manual_loop_only"],
  ["heartbeat_preauthorized > owner-only: refuse > heartbeat_preauthorized", [consent("yes"), refused(install(true, agent), "owner_only")], "heartbeat_preauthorized"],
  ["repair_needed > repair-first: refuse > repair_needed", [failedSync, refused(install(true), "repair_first")], "repair_needed"],
  ["heartbeat_consent_required > install: install > heartbeat_consent_required", [install(true), Onboarding.uninstallHeartbeat(owner, Effect.void)], "heartbeat_consent_required"],
  ["heartbeat_consent_required > map-ask: ask > heartbeat_consent_required", [map()], "heartbeat_consent_required"],
  ["heartbeat_consent_required > map-preview: preview > heartbeat_consent_required", [map(), map()], "heartbeat_consent_required"],
  ["heartbeat_consent_required > map-approved: record_map > heartbeat_consent_required", [map(), Gates.approve(owner, "1"), map()], "heartbeat_consent_required"],
] as const

it.effect.each(transitions)("%s", ([move, steps, state]) =>
  scenario(function* () {
    const walk = Effect.andThen(Effect.all(steps as Array<Effect.Effect<unknown>>), Onboarding.standing(owner))
    expect(yield* movesOf(Machines.onboarding, walk)).toContain(move)
    expect((yield* Onboarding.standing(owner)).state).toBe(state)
  }),
)

it("takes every rule", () => expect(rulesLeftOut(Machines.onboarding, transitions)).toEqual([]))

it("passes the explorer", () => {
  const both = [false, true]
  const consents = ["ask", "yes", "no"] as const
  const alphabet = [
    ...Explorer.combinations(
      { _tag: "Advance" },
      {
        connected: both,
        sync: ["none", "pending", "written", "failed"],
        consent: consents,
        schedulable: both,
        installed: both,
        heartbeatTicked: both,
        tickedByHand: both,
      },
    ),
    ...Explorer.combinations({ _tag: "Repair" }, { writable: both }),
    ...Explorer.combinations({ _tag: "Install" }, { byOwner: both, consent: consents, confirmed: both }),
    ...Explorer.combinations({ _tag: "Map" }, { byOwner: both, optIn: ["unasked", "asked", "approved", "rejected"] }),
  ]
  const report = Explorer.explore(Machines.onboarding, { alphabet })
  expect([Explorer.findings(report), report.exhaustive]).toEqual([[], true])
})

it.effect("shows a failed write in the status, and lets the work go on", () =>
  scenario(function* () {
    yield* failedSync
    expect((yield* Projections.goalStatus(owner)).needs_you).toMatchObject([
      { kind: "setup", text: expect.stringContaining("The disk is full."), command: "loopx sync-global" },
    ])
    expect((yield* Quota.shouldRun(owner)).should_run).toBe(true)
  }),
)

it.effect("counts a heartbeat as enabled only after it was installed", () =>
  scenario(function* () {
    const attempt = Onboarding.installHeartbeat(owner, { ...timer, confirmed: true }, Effect.fail(diskFull))
    expect(yield* codeOf(attempt)).toBe("registry_failed")
    yield* Effect.provideService(Effect.andThen(attempt, sync), DryRun, true)
    expect(yield* Onboarding.standing(owner)).toMatchObject({ heartbeat: null, global: false })
    expect(yield* (yield* Registry.Registry).list).toEqual([])
  }),
)

it.effect("records a map only after the opt-in, which holds no work and is asked once", () =>
  scenario(function* () {
    yield* Todos.add(owner, { text: "Work" })
    const preview = yield* map(agent)
    expect(preview).toMatchObject({
      evidence_id: null,
      gate_id: "todo_002",
      map: { files: 1, documents: ["README.md"] },
    })
    expect(yield* map()).toEqual({ ...preview, reason: expect.any(String) })
    expect((yield* Quota.shouldRun(owner)).selected_todo?.todo_id).toBe("todo_001")
    yield* Gates.reject(owner, "todo_002")
    expect(yield* map(agent)).toMatchObject({ evidence_id: null, gate_id: null })
    yield* Gates.approve(owner, (yield* map()).gate_id)
    expect(yield* map(agent)).toMatchObject({ evidence_id: "evidence_001", gate_id: null })
  }),
)
