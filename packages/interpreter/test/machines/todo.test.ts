import { expect } from "@effect/vitest"
import { Effect } from "effect"
import { TestClock } from "effect/testing"
import type { LoopxError } from "@loopx/core"
import { Facts, Goals, Machines, Monitors, Todos, Turns } from "../../src/index.ts"
import { Files, type Services } from "../../src/testing/index.ts"
import { delivers, run } from "./agents.ts"
import {
  add,
  ask,
  goal,
  main,
  owner,
  peer,
  questions,
  refused,
  scenario,
  table,
  todoIs,
  verdictIs,
  withPeer,
} from "./table.ts"

const tomorrow = "resume_at:2030-01-02T00:00:00Z"

table(Machines.todo, (row) => {
  row("a todo goes on after a turn of progress", "running > go-on: claimed > claimed", function* () {
    const id = yield* add()
    yield* refused("not_this_turns_todo", Todos.progress(main, id, "Half"))
    yield* run(({ caller, edit }) => Effect.andThen(edit({ a: "1" }), Todos.progress(caller, id, "Half")), {
      maxTurns: 1,
    })
    yield* todoIs(id, { state: "claimed" })
  })
  row(
    "a suggestion runs only once the owner promotes it",
    "suggested > owner-only: refuse > suggested, suggested > promote: open > open",
    function* () {
      const { todo_id } = yield* Todos.suggest(main, { text: "Cache it" })
      expect(yield* Todos.list(owner, { all: true })).toEqual([])
      yield* refused("owner_only", Todos.promote(main, todo_id))
      yield* Todos.promote(owner, todo_id)
      yield* verdictIs(`eligible normal_run ${todo_id}`)
    },
  )
  row("a suggestion can be dropped", "suggested > supersede: superseded > superseded", function* () {
    const { todo_id } = yield* Todos.suggest(main, { text: "Cache it" })
    yield* Todos.supersede(owner, todo_id)
    yield* todoIs(todo_id, { state: "superseded" })
  })
  row(
    "an agent edits a priority, and never a check",
    "open > edit: keep > open, open > owner-only: refuse > open",
    function* () {
      const id = yield* add({ validationCommand: "npm test" })
      yield* Todos.update(main, id, { priority: "P1" })
      yield* refused("owner_only", Todos.update(main, id, { validationCommand: "true" }))
      yield* todoIs(id, { priority: "P1", validation_command: "npm test" })
    },
  )
  row(
    "a claim routes, and the owner may reassign it",
    "open > claim: claimed > claimed, claimed > claimed-by-another: refuse > claimed, claimed > claim: claimed > claimed, claimed > unclaim: open > open",
    function* () {
      const id = yield* add()
      yield* Todos.claim(main, id)
      yield* refused("claimed_by_another", Todos.claim(peer, id))
      yield* Todos.claim(owner, id, "peer")
      yield* todoIs(id, { state: "claimed", status: "open", claimed_by: "peer" })
      yield* Todos.unclaim(peer, id)
      yield* todoIs(id, { state: "open", claimed_by: undefined })
    },
    withPeer,
  )
  row(
    "an excluded agent neither claims nor completes",
    "open > agent-excluded: refuse > open, open > not-for-this-agent: refuse > open",
    function* () {
      const id = yield* add({ excludedAgents: ["main"] })
      yield* refused("agent_excluded", Todos.claim(main, id))
      yield* refused("not_for_this_agent", Todos.complete(main, id, { evidence: ["a"] }))
    },
    { ...withPeer, files: { a: "" } },
  )
  row(
    "an agent does not tick off the owner's reminder",
    "open > not-for-this-agent: refuse > open",
    function* () {
      const id = yield* add({ taskClass: "user_action" })
      yield* refused("not_for_this_agent", Todos.complete(main, id, { evidence: ["a"] }))
    },
    { files: { a: "" } },
  )
  row("a deferred todo can be routed for later", "deferred > claim-for-later: keep > deferred", function* () {
    const id = yield* add({ resumeWhen: tomorrow })
    yield* Todos.claim(main, id)
    yield* todoIs(id, { state: "deferred", claimed_by: "main" })
  })
  row("the owner's word completes, and is recorded as that", "open > owners-word: done > done", function* () {
    const id = yield* add({ validationCommand: "false" })
    yield* Todos.complete(owner, id)
    yield* todoIs(id, { state: "done", grade: "owner" })
  })
  row("an agent completes only what validates", "open > validated: done > done", function* () {
    const id = yield* add({ validationCommand: "test -f out.csv" })
    expect(yield* Todos.complete(main, id).pipe(Effect.flip)).toMatchObject({ code: "validation_failed" })
    expect(yield* Facts.list(owner)).toMatchObject([{ kind: "blocker", check: { exit_code: 1 } }])
    yield* (yield* Files).edit({ "out.csv": "a,b" })
    yield* Todos.complete(main, id)
    yield* todoIs(id, { state: "done", grade: "proven" })
  })
  row(
    "outside a turn, an agent completes nothing early or during a pause",
    "open > dependency-open: refuse > open, open > goal-paused: refuse > open",
    function* () {
      const first = yield* add()
      yield* refused("dependency_open", Todos.complete(main, yield* add({ dependsOn: [first] })))
      yield* Goals.pause(owner)
      yield* refused("goal_paused", Todos.complete(main, first))
      yield* Todos.complete(owner, first)
    },
  )
  row("nobody completes past an open gate", "open > gate-open: refuse > open", function* () {
    const id = yield* add()
    yield* ask({ unblocksTodoId: id })
    yield* refused("gate_open", Todos.complete(main, id))
    yield* refused("gate_open", Todos.complete(owner, id))
  })
  row(
    "an agent's blocker becomes a question, and only the owner lifts it",
    "open > block: blocked > blocked, blocked > owner-only: refuse > blocked, blocked > reopen: open > open",
    function* () {
      const id = yield* add()
      yield* Todos.block(main, id, "The schema is missing.")
      expect(yield* questions).toMatchObject([{ unblocks_todo_id: id, text: expect.stringContaining("schema") }])
      yield* refused("owner_only", Todos.reopen(main, id))
      yield* Todos.reopen(owner, id)
      expect(yield* questions).toEqual([])
      yield* todoIs(id, { state: "open", reason: undefined })
    },
  )
  row(
    "only the owner ends a wait early",
    "open > defer: deferred > deferred, deferred > owner-only: refuse > deferred, deferred > reopen: open > open",
    function* () {
      const id = yield* add()
      yield* Todos.defer(owner, id, { resumeWhen: tomorrow })
      yield* refused("owner_only", Todos.reopen(main, id))
      yield* refused("owner_only", Todos.defer(main, id, { resumeWhen: "resume_at:2030-01-01T00:00:01Z" }))
      yield* Todos.reopen(owner, id)
      yield* todoIs(id, { state: "open", resume_when: undefined })
    },
  )
  row(
    "a replacement takes over the check and the dependents",
    "open > supersede: superseded > superseded, superseded > replacement: superseded > replacement_open",
    function* () {
      const id = yield* add({ validationCommand: "npm test" })
      const dependent = yield* add({ dependsOn: [id] })
      yield* refused("owner_only", Todos.supersede(main, id))
      const heir = (yield* Todos.supersede(main, id, { replacement: "Stream the rows" })).replacement!.todo_id
      yield* todoIs(id, { state: "replacement_open", superseded_by: heir })
      yield* todoIs(heir, { state: "open", validation_command: "npm test" })
      yield* todoIs(dependent, { waits_for: [heir] })
    },
  )
  row("a successor inherits the priority", "done > successor: done > successor_open", function* () {
    const id = yield* add({ priority: "P1" })
    yield* Todos.complete(owner, id)
    yield* todoIs(yield* add({ successorOf: id }), { priority: "P1", predecessor_todo_id: id })
    yield* todoIs(id, { state: "successor_open" })
  })
  row(
    "only finished todos are archived",
    "open > otherwise: refuse > open, done > archive: done > archived",
    function* () {
      const id = yield* add()
      yield* refused("illegal_transition", Todos.archive(owner, id))
      yield* Todos.complete(owner, id)
      yield* Todos.archive(owner)
      expect(yield* Todos.list(owner)).toEqual([])
      expect(yield* Todos.list(owner, { all: true })).toMatchObject([{ state: "archived", status: "done" }])
    },
  )
  row("reopening finished work reopens the goal and holds the dependents", "done > reopen: open > open", function* () {
    const id = yield* add()
    yield* Todos.complete(owner, id)
    expect((yield* goal).closed_at).toBeDefined()
    const dependent = yield* add({ dependsOn: [id], priority: "P0" })
    yield* Todos.reopen(owner, id)
    yield* todoIs(dependent, { waits_for: [id] })
    yield* verdictIs(`eligible normal_run ${id}`)
  })
  row(
    "running is derived from a live turn, which gives its claim back",
    "claimed > start: claimed > running, running > release: open > open",
    function* () {
      const id = yield* add()
      const { turn } = yield* Turns.begin(main)
      yield* todoIs(id, { state: "running", status: "open", claimed_by: "main" })
      yield* Turns.settle(main, turn!.turn_id, { ending: "interrupted" })
      yield* todoIs(id, { state: "open", attempts: undefined })
    },
  )
  row("a turn completes its todo", "running > validated: done > done", function* () {
    const id = yield* add()
    yield* run(delivers())
    yield* todoIs(id, { state: "done" })
  })
  row(
    "the third failure blocks",
    "running > retry: claimed > claimed, running > looping-across-turns: claimed > claimed, running > out-of-attempts: blocked > blocked",
    function* () {
      const id = yield* add({ validationCommand: "test -f out.csv" })
      const { outcomes, prompts } = yield* run(delivers())
      expect(outcomes).toBe("failed failed blocked")
      expect(prompts[1]).toContain("No file out.csv")
      expect(prompts[2]).toContain("another approach")
      yield* todoIs(id, { state: "blocked", attempts: 3 })
      expect(yield* (yield* Files).read()).toEqual({})
    },
  )
  row("an agent cannot reword a todo for ever", "open > last-attempt: refuse > open", function* () {
    yield* add()
    for (const id of ["1", "2"]) yield* Todos.supersede(main, id, { replacement: "Write it another way" })
    yield* refused("last_attempt", Todos.supersede(main, "3", { replacement: "Write it a third way" }))
    yield* Todos.supersede(owner, "3", { replacement: "Write it a third way" })
  })
  row(
    "a todo whose condition is met is taken up again",
    "deferred > condition-met: deferred > resume_ready, resume_ready > take-up-again: deferred > successor_replan, successor_replan > reopen: open > open",
    function* () {
      yield* add({ resumeWhen: tomorrow })
      expect((yield* run(delivers())).outcomes).toBe("")
      yield* TestClock.adjust("1 day")
      expect((yield* run(delivers())).outcomes).toBe("delivered")
    },
  )
})

scenario("priority comes first, none last, and ties go by position", function* () {
  for (const text of ["none", "[P2] second", "[P2] third", "[P0] first"]) yield* add({ text })
  expect((yield* Todos.list(owner)).map(({ text }) => text)).toEqual(["first", "second", "third", "none"])
})

const conditions: Record<string, () => Effect.Effect<unknown, LoopxError, Services>> = {
  "todo_done:todo_001": () => Todos.complete(owner, "todo_001"),
  [tomorrow]: () => TestClock.adjust("1 day"),
  "capacity_available:gpu": () => Goals.configure(owner, { capabilities: ["gpu"] }),
  "pr_merged:acme/csv#12": () => Facts.add(owner, { prMerged: "https://example.com/acme/csv/pull/12" }),
  "pr_merged:#12": () => Facts.add(owner, { prMerged: "acme/csv#12" }),
  "monitor_changed:todo_002": () => Monitors.report(owner, "todo_002", { result: "green", material: true }),
}
for (const [resumeWhen, meet] of Object.entries(conditions)) {
  scenario(`${resumeWhen} makes a todo ready to resume`, function* () {
    yield* add({ taskClass: "user_action" })
    yield* Monitors.add(owner, { text: "CI", cadenceMs: 1e9, nextDueAt: Date.UTC(2031, 0) })
    const id = yield* add({ resumeWhen })
    yield* Facts.add(owner, { prMerged: "acme/csv#13" })
    yield* todoIs(id, { state: "deferred" })
    yield* meet()
    yield* todoIs(id, { state: "resume_ready", status: "deferred" })
    yield* verdictIs(`eligible successor_replan_required ${id}`)
  })
}

scenario("a replacement keeps the class and the wait of what it replaces", function* () {
  const reminder = yield* Todos.supersede(main, yield* add({ taskClass: "user_action" }), { replacement: "Rotate it" })
  const waiting = yield* Todos.supersede(main, yield* add({ resumeWhen: tomorrow }), { replacement: "Announce it" })
  expect(reminder.replacement).toMatchObject({ task_class: "user_action" })
  expect(waiting.replacement).toMatchObject({ status: "deferred" })
  yield* verdictIs("waiting external_wait")
})

scenario("bad input is refused by name", function* () {
  const first = yield* add()
  const second = yield* add({ resumeWhen: `todo_done:${first}` })
  yield* refused("dependency_cycle", Todos.defer(owner, first, { resumeWhen: `todo_done:${second}` }))
  yield* refused("unknown_todo", add({ resumeWhen: "todo_done:todo_999" }))
  yield* refused("invalid_condition", add({ resumeWhen: "when it rains" }))
  yield* refused("invalid_scope", add({ requiredDecisionScopes: ["production:deploy"] }))
  yield* refused("unknown_agent", add({}, peer))
  yield* refused("empty_text", add({ text: " " }))
})
