import { expect } from "@effect/vitest"
import { Effect } from "effect"
import { TestClock } from "effect/testing"
import { Machines, Monitors, Todos } from "../../src/index.ts"
import { Files } from "../../src/testing/index.ts"
import {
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
  todoIs,
  verdictIs,
  withPeer,
} from "./table.ts"

const quiet = "eligible monitor_quiet_skip"

const watch = (fields: Partial<Monitors.NewMonitor> = {}, caller = owner) =>
  Effect.map(
    Monitors.add(caller, { text: "CI", command: "cat ci", cadenceMs: minutes(10), ...fields }),
    (todo) => todo.todo_id,
  )

/** One cadence later, the target shows this. Gives whether each poll saw a change. */
const shows = Effect.fnUntraced(function* (ci: string) {
  yield* TestClock.adjust("10 minutes")
  yield* (yield* Files).edit({ ci })
  return (yield* Monitors.poll(owner)).map(({ changed }) => changed)
})

table(Machines.monitor, (row) => {
  row(
    "a cadence alone makes it due, and a quiet poll is free",
    "future > poll-now: due > due, due > nothing-new: quiet > quiet, future > not-yet: future > future",
    function* () {
      yield* watch()
      yield* verdictIs("waiting monitor_poll")
      expect([yield* shows("running"), yield* shows("running")]).toEqual([[false], [false]])
      expect(yield* Monitors.poll(owner)).toEqual([])
      expect(yield* Monitors.list(owner)).toMatchObject([{ state: "future", monitor: { consecutive_no_change: 1 } }])
      expect((yield* verdictIs(quiet)).scheduler_hint.wake_at).toBe("2030-01-01T00:30:00.000Z")
      expect(yield* spentSlots).toBe(0)
    },
  )
  row("without a command an agent has to look", "future > look-now: external_observe > external_observe", function* () {
    const id = yield* watch({ command: undefined })
    yield* verdictIs(`waiting external_evidence_observe ${id}`)
    yield* refused("no_command", Monitors.poll(owner, id))
    yield* Monitors.report(main, id, { result: "No reply yet" })
    yield* verdictIs(quiet)
  })
  row(
    "changes open one todo, which holds the latest result",
    "due > change-opens-todo: follow_up > changed, due > change-joins-todo: update > changed",
    function* () {
      yield* watch({ onChange: "Fix the build" })
      expect([yield* shows("green"), yield* shows("red"), yield* shows("redder")]).toEqual([[false], [true], [true]])
      expect(yield* Todos.list(owner)).toMatchObject([
        { text: "Fix the build", context: expect.stringMatching(/redder$/) },
      ])
      yield* Todos.complete(owner, "todo_002")
      yield* shows("red")
      yield* verdictIs("eligible normal_run todo_003")
    },
  )
  row("a change resumes the todo that waited for it", "due > change-resumes-work: resume > changed", function* () {
    const id = yield* add({ resumeWhen: `monitor_changed:${yield* watch()}` })
    yield* shows("running")
    yield* verdictIs(quiet)
    yield* shows("green")
    expect(yield* Todos.list(owner)).toMatchObject([{ todo_id: id, state: "resume_ready" }])
  })
  row("a watcher is no plan, wakes nobody and lets the goal close", "due > change-noted: note > changed", function* () {
    yield* watch({ watchOnly: true })
    yield* verdictIs("eligible autonomous_replan_required")
    yield* shows("green")
    expect(yield* shows("red")).toEqual([true])
    yield* Todos.complete(owner, yield* add())
    expect((yield* goal).closed_at).toBeDefined()
  })
  row("expiry ends it, and the owner is asked about what waited", "future > expire: expire > expired", function* () {
    const monitor = yield* watch({ expiresAt: Date.UTC(2030, 0, 1, 0, 15) })
    const id = yield* add({ resumeWhen: `monitor_changed:${monitor}` })
    yield* shows("running")
    expect(yield* shows("green")).toEqual([])
    yield* todoIs(monitor, { status: "done" })
    yield* refused("illegal_transition", Monitors.report(owner, monitor, { result: "late" }))
    expect(yield* questions).toMatchObject([
      { unblocks_todo_id: id, text: expect.stringContaining("without a change") },
    ])
  })
})

scenario("a command that an agent wrote is not run without leave", function* () {
  yield* watch({}, main)
  expect(yield* shows("green")).toEqual([])
  yield* verdictIs("operator_gate operator_gate_notify")
})

scenario(
  "a poll that a gate holds is no chore for any agent",
  function* () {
    yield* watch({ claimedBy: "main" })
    yield* ask({ blocksAgent: "main" })
    expect(yield* shows("green")).toEqual([])
    yield* verdictIs(quiet, peer)
  },
  withPeer,
)

scenario("a replaced monitor hands its waiters on", function* () {
  const monitor = yield* watch()
  const id = yield* add({ resumeWhen: `monitor_changed:${monitor}` })
  yield* Todos.supersede(owner, monitor, { replacement: "CI on main" })
  yield* shows("running")
  yield* shows("green")
  yield* todoIs(id, { state: "resume_ready" })
})

scenario(
  "a result given by hand does not make the command's next poll a change",
  function* () {
    const id = yield* watch()
    yield* Monitors.poll(owner, id)
    expect(yield* Monitors.report(owner, id, { result: "pending" })).toMatchObject({ changed: false })
    expect(yield* Monitors.report(owner, id, { result: "It is stuck" })).toMatchObject({ changed: true })
    expect(yield* Monitors.poll(owner, id)).toMatchObject([{ changed: false }])
    yield* (yield* Files).edit({ ci: "green" })
    expect(yield* Monitors.poll(owner, id)).toMatchObject([{ changed: true }])
  },
  { files: { ci: "pending" } },
)
