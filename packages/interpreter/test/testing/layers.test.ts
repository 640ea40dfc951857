import { expect, it } from "@effect/vitest"
import { Effect, Fiber, Stream } from "effect"
import { TestClock } from "effect/testing"
import { AgentHost } from "@loopx/core"
import { Checker, Goals, Todos, Workspace } from "../../src/index.ts"
import * as Testing from "../../src/testing/index.ts"

const unprotected = { globs: [], commands: [] }
const env = { LOOPX_GOAL_ID: "g", LOOPX_AGENT_ID: "main" }
const play = AgentHost.use((host) => Stream.runCollect(host.run({ prompt: "Go", cwd: "/project", env })))

const deliver = Effect.fnUntraced(function* (agentId: string, edits: Testing.Edits) {
  const checkout = yield* (yield* Workspace).open({ goalId: "g", agentId, mode: "worktree" })
  const attempt = { turnId: agentId, work: agentId }
  yield* checkout.start(attempt)
  yield* (yield* Testing.Files).edit(edits, checkout.cwd)
  yield* checkout.finish(attempt, unprotected)
  const commit = (yield* checkout.commit(attempt, agentId))!
  return (passes = true) => checkout.merge(commit, Effect.succeed(passes))
})

it.effect("plays an agent that writes, edits and reports, at the test clock's time", () =>
  Effect.gen(function* () {
    yield* Goals.connect({ goalId: "g", objective: "Ship" })
    expect((yield* play).map(({ type }) => type)).toEqual(["usage", "end"])
    expect(yield* Todos.list({ goalId: "g" })).toMatchObject([
      { created_by: "main", created_at: "2030-01-01T00:00:00.000Z" },
    ])
    expect(yield* (yield* Testing.Files).read()).toEqual({ a: "1" })
    expect(yield* Testing.HostCalls).toMatchObject([{ request: { prompt: "Go" } }])
  }).pipe(
    Effect.provide(
      Testing.layer({
        agent: ({ caller, edit, emit }) =>
          Effect.all([Todos.add(caller, { text: "More" }), edit({ a: "1" }), emit({ type: "usage", cost_usd: 1 })]),
      }),
    ),
  ),
)

it.effect("ends as failed when a service turns the agent down", () =>
  Effect.gen(function* () {
    expect(yield* play).toMatchObject([{ outcome: "failed", detail: expect.stringContaining("no goal") }])
  }).pipe(Effect.provide(Testing.layer({ agent: ({ caller }) => Goals.pause(caller) }))),
)

it.effect("times a slow check out", () =>
  Effect.gen(function* () {
    const check = yield* Effect.forkChild((yield* Checker).run({ command: "slow", cwd: "/project", timeoutMs: 500 }))
    yield* TestClock.adjust("1 second")
    expect(yield* Fiber.join(check)).toMatchObject({ exit_code: null, duration_ms: 500 })
  }).pipe(Effect.provide(Testing.layer({ checks: () => Effect.never }))),
)

it.effect("merges worktrees, and tells a conflict from a failed check", () =>
  Effect.gen(function* () {
    const first = yield* deliver("a", { shared: "a" })
    const second = yield* deliver("b", { shared: "b" })
    const third = yield* deliver("c", { other: "c" })
    expect(yield* first()).toMatchObject({ result: "merged" })
    expect(yield* second()).toEqual({ result: "conflict", paths: ["shared"] })
    expect(yield* third(false)).toEqual({ result: "check_failed" })
    expect(yield* third()).toMatchObject({ result: "merged" })
    const files = yield* Testing.Files
    expect(yield* files.read()).toEqual({ shared: "a", other: "c" })
    expect((yield* files.commits).map(({ message }) => message)).toEqual(["a", "c"])
  }).pipe(Effect.provide(Testing.layer())),
)

it.effect("restores protected files, sets other work aside and parks", () =>
  Effect.gen(function* () {
    const files = yield* Testing.Files
    const checkout = yield* (yield* Workspace).open({ goalId: "g", agentId: "main", mode: "branch" })
    yield* checkout.start({ turnId: "1", work: "x" })
    yield* files.edit({ "tests/a": null, x: "1" })
    expect(yield* checkout.finish({ turnId: "1", work: "x" }, { globs: ["tests"], commands: [] })).toMatchObject({
      paths: ["x"],
      violations: ["tests/a"],
    })
    yield* checkout.start({ turnId: "2", work: "y" })
    expect(yield* files.read()).toEqual({ "tests/a": "t" })
    yield* checkout.start({ turnId: "3", work: "x" })
    expect(yield* files.read()).toEqual({ "tests/a": "t", x: "1" })
    expect(yield* checkout.park("x")).toBeDefined()
    expect(yield* files.read()).toEqual({ "tests/a": "t" })
  }).pipe(Effect.provide(Testing.layer({ files: { "tests/a": "t" } }))),
)
