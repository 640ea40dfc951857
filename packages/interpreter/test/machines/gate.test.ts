import { expect, it } from "@effect/vitest"
import { Effect } from "effect"
import { TestClock } from "effect/testing"
import * as Scope from "../../src/model/Scope.ts"
import { Gates, Goals, Machines, Todos } from "../../src/index.ts"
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

const deploy = "production:action:deploy"
const announce = "public_claim:action:blog"
const asking = "operator_gate operator_gate_notify"
const needing = (...requiredDecisionScopes: Array<string>) => add({ requiredDecisionScopes })

const bridged = { goal: { bridges: { docker: "test -f docker.sock" } } }

table(Machines.gate, (row) => {
  row(
    "a global gate holds every agent, whatever its scope",
    "open > holds-goal: ask_owner > ask",
    function* () {
      yield* add()
      yield* ask({ globalGate: true, decisionScope: deploy })
      yield* verdictIs(asking)
      yield* verdictIs(asking, peer)
    },
    withPeer,
  )
  row("a gate that names a todo holds it, with its question", "open > targets-todo: ask_owner > ask", function* () {
    const gate = yield* ask({ unblocksTodoId: yield* add() })
    expect((yield* verdictIs(asking)).interaction_contract.user_channel).toEqual({
      action_required: true,
      open_questions: 1,
      question: { todo_id: gate, text: "May it go to staging?" },
    })
  })
  row(
    "a gate over one agent lets the others work",
    "open > holds-agent: ask_owner > ask, open > for-another-agent: allow > fallback",
    function* () {
      const id = yield* add()
      yield* ask({}, main)
      yield* verdictIs(asking)
      yield* verdictIs(`eligible normal_run ${id}`, peer)
    },
    withPeer,
  )
  row(
    "a scope holds what it covers, and the two channels disagree",
    "open > covers-action: ask_owner > ask, open > independent: allow > fallback",
    function* () {
      yield* needing(deploy)
      yield* ask({ decisionScope: "production:lane:*" })
      yield* verdictIs(asking)
      const fallback = yield* add({ priority: "P4" })
      expect((yield* verdictIs(`eligible scoped_user_gate_fallback ${fallback}`)).interaction_contract).toMatchObject({
        user_channel: { action_required: true },
        agent_channel: { must_attempt: true },
      })
    },
  )
  row(
    "an answer that goes to another todo grants this one nothing",
    "open > covers-but-links-elsewhere: repair > repair, open > nobody-asked: repair > repair",
    function* () {
      const [linked, other] = [yield* needing(deploy), yield* needing(deploy)]
      const gate = yield* ask({ decisionScope: deploy, unblocksTodoId: linked })
      yield* verdictIs(asking)
      yield* Gates.approve(owner, gate)
      yield* Todos.complete(owner, linked)
      yield* todoIs(other, { required_decision_scopes: [deploy] })
      yield* verdictIs("operator_gate todo_decision_scope_projection_repair")
    },
  )
  row(
    "an ambiguous gate needs repair, and then the quota decides again",
    "open > missing-scope: repair > repair, repair > mended: allow > recheck",
    function* () {
      const id = yield* add()
      const gate = yield* ask()
      yield* verdictIs("blocked_health todo_decision_scope_projection_repair")
      yield* refused("owner_only", Todos.update(main, gate, { blocksAgent: "peer" }))
      yield* Todos.update(owner, gate, { blocksAgent: "peer" })
      yield* verdictIs(`eligible normal_run ${id}`)
    },
    withPeer,
  )
  row(
    "approval uses up only the covered scopes",
    "ask > approve: consume > consumed, consumed > still-held: block > consumed, consumed > unblock: allow > unblocked",
    function* () {
      const id = yield* needing(deploy, announce)
      const first = yield* ask({ decisionScope: deploy, unblocksTodoId: id })
      const second = yield* ask({ decisionScope: announce, unblocksTodoId: id })
      yield* Gates.approve(owner, first)
      yield* todoIs(id, { required_decision_scopes: [announce] })
      yield* verdictIs(asking)
      yield* Gates.approve(owner, second)
      yield* verdictIs(`eligible normal_run ${id}`)
    },
  )
  row(
    "a block ends on a yes, though another gate holds the todo",
    "consumed > try-again: allow > consumed",
    function* () {
      const id = yield* add()
      yield* Todos.block(main, id, "No key")
      const [blocker] = yield* questions
      yield* ask({ unblocksTodoId: id })
      yield* Gates.approve(owner, blocker!.todo_id)
      yield* todoIs(id, { status: "open" })
      yield* verdictIs(asking)
    },
  )
  row(
    "only the owner decides, and only once",
    "ask > owner-only: refuse > ask, consumed > gate-already-decided: refuse > consumed",
    function* () {
      const gate = yield* ask({ unblocksTodoId: yield* add() })
      yield* refused("owner_only", Gates.approve(main, gate))
      yield* Gates.approve(owner, gate)
      yield* refused("gate_already_decided", Gates.reject(owner, gate))
    },
  )
  row("rejection supersedes the named todo, and grants nothing", "ask > reject: supersede > rejected", function* () {
    const id = yield* needing(deploy)
    yield* Gates.reject(owner, yield* ask({ decisionScope: deploy, unblocksTodoId: id }))
    yield* todoIs(id, { status: "superseded", required_decision_scopes: [deploy] })
  })
  row("a no to an agent's passing question keeps its todo", "ask > decline: decline > rejected", function* () {
    yield* add()
    yield* run(({ caller }) => Gates.open(caller, { text: "May I add a dependency?" }))
    yield* Gates.reject(owner, (yield* questions)[0]!.todo_id)
    const { outcomes, prompts } = yield* run(delivers())
    expect(outcomes).toBe("delivered")
    expect(prompts[0]).toContain("May I add a dependency?\nRejected.")
  })
  row(
    "rejection may name something to do instead",
    "ask > reject-with-alternative: compensate > rejected",
    function* () {
      const gate = yield* ask({ decisionScope: deploy, unblocksTodoId: yield* needing(deploy) })
      const { changed } = yield* Gates.reject(owner, gate, { instead: "Write the runbook" })
      expect(changed).toMatchObject([{ status: "superseded" }, { text: "Write the runbook" }])
      yield* verdictIs(`eligible normal_run ${changed[1]!.todo_id}`)
    },
  )
  row(
    "a deferred gate holds its work quietly, and asks again",
    "ask > defer: defer > deferred, deferred > approve: consume > consumed",
    function* () {
      const id = yield* add()
      const gate = yield* ask({ unblocksTodoId: id })
      yield* refused("invalid_condition", Gates.defer(owner, gate, "later"))
      yield* Gates.defer(owner, gate, "resume_at:2030-01-02T00:00:00Z")
      expect((yield* verdictIs("waiting external_wait")).interaction_contract.user_channel.action_required).toBe(false)
      yield* TestClock.adjust("1 day")
      yield* verdictIs(asking)
      yield* Gates.approve(owner, gate)
      yield* verdictIs(`eligible normal_run ${id}`)
    },
  )
  row(
    "a wide answer stands for later todos, and the last one wins",
    "open > standing-approval: allow > open, open > standing-rejection: block > open",
    function* () {
      yield* Gates.approve(owner, yield* ask({ decisionScope: "production:goal:*" }))
      const id = yield* needing(deploy)
      yield* verdictIs(`eligible normal_run ${id}`)
      yield* Gates.reject(owner, yield* ask({ decisionScope: "production:goal:*" }))
      yield* todoIs(id, { status: "blocked" })
      const later = yield* needing(deploy)
      yield* verdictIs("waiting blocked_wait")
      const stuck = yield* needing(deploy)
      yield* Todos.block(owner, stuck, "The server is gone.")
      expect((yield* run(delivers())).outcomes).toBe("")
      const { changed } = yield* Gates.approve(owner, yield* ask({ decisionScope: "production:goal:*" }))
      expect(changed).toMatchObject([id, later].map((todo_id) => ({ todo_id, status: "open" })))
      yield* todoIs(stuck, { status: "blocked" })
    },
  )
  row(
    "a missing capability is the owner's to provide",
    "open > capability-missing: ask_owner > ask, open > capability-at-hand: allow > open",
    function* () {
      const id = yield* add({ requiredCapabilities: ["shell", "docker"] })
      yield* verdictIs(asking)
      yield* verdictIs(`eligible normal_run ${id}`, main, { capabilities: ["docker"] })
      yield* Goals.configure(owner, { capabilities: ["docker"] })
      yield* verdictIs(`eligible normal_run ${id}`)
    },
  )
  row(
    "a fallback's turn keeps the proof of its independence",
    "fallback > fallback-delivered: allow > fallback_written",
    function* () {
      const gate = yield* ask({ unblocksTodoId: yield* add() })
      yield* add()
      const { turns, stopped } = yield* run(delivers())
      expect([stopped, turns]).toMatchObject(["operator_gate_notify", [{ todo_id: "todo_003", spent: true }]])
      expect(turns[0]!.rules).toContainEqual({
        machine: "gate",
        rule: "independent",
        observation: expect.stringContaining(gate),
      })
      yield* Gates.approve(owner, gate, { answer: "Use the blue cluster." })
      expect((yield* run(delivers())).prompts).toEqual([expect.stringContaining("Use the blue cluster.")])
    },
  )
  row(
    "loopx asks for a scope that nobody has asked for",
    "open > nobody-asked: repair > repair, repair > mended: allow > recheck",
    function* () {
      const id = yield* needing(deploy)
      expect((yield* run(delivers())).outcomes).toBe("")
      expect(yield* questions).toMatchObject([{ decision_scope: deploy, unblocks_todo_id: id }])
      yield* Gates.approve(owner, "todo_002")
      expect((yield* run(delivers())).stopped).toBe("goal_closed")
    },
  )
  row("a denied capability blocks every todo that needs it", "open > capability-denied: block > open", function* () {
    const [, second] = yield* Effect.replicateEffect(add({ requiredCapabilities: ["gpu"] }), 2)
    yield* run(delivers())
    yield* Gates.reject(owner, (yield* questions)[0]!.todo_id)
    expect(yield* run(delivers())).toMatchObject({ outcomes: "", stopped: "blocked_wait" })
    yield* todoIs(second!, { status: "blocked" })
  })
  row(
    "an agent builds a bridge that the owner allows, and proves it",
    "open > capability-bridged: repair_bridge > repair",
    function* () {
      yield* add({ requiredCapabilities: ["docker"] })
      const { turns } = yield* run(({ todoId, ...turn }) => delivers({ "docker.sock": todoId })({ todoId, ...turn }))
      expect(turns).toMatchObject([
        { action: "capability_bridge_repair", grade: "proven" },
        { action: "normal_run", todo_id: "todo_001", outcome: "delivered" },
      ])
      expect((yield* goal).capabilities).toEqual(["docker"])
    },
    bridged,
  )
})

it.each([
  [deploy, true],
  ["production:global:deploy", true],
  ["production:action:*", true],
  ["production:action:dep*", false],
  ["production:action:deploy/eu", false],
  ["resource:action:deploy", false],
])("%s covers an action called deploy: %s", (granted, covers) => expect(Scope.covers(granted, deploy)).toBe(covers))

it("a narrow scope does not cover a wide one", () => expect(Scope.covers(deploy, "production:lane:deploy")).toBe(false))

scenario("a narrow answer serves the todos that were waiting, and no later one", function* () {
  const id = yield* needing(deploy)
  yield* Gates.approve(owner, yield* ask({ decisionScope: deploy }))
  yield* verdictIs(`eligible normal_run ${id}`)
  expect((yield* goal).standing_decisions).toBeUndefined()
  yield* todoIs(yield* needing(deploy), { required_decision_scopes: [deploy] })
})

scenario("a command that an agent wrote waits for the owner's leave", function* () {
  const id = yield* add({ validationCommand: "make check" }, main)
  yield* todoIs(id, { validation_command: undefined })
  yield* verdictIs(asking)
  yield* Gates.approve(owner, (yield* questions)[0]!.todo_id)
  yield* todoIs(id, { validation_command: "make check" })
})

scenario(
  "a bridge that the owner gives up on is not built again",
  function* () {
    const id = yield* add({ requiredCapabilities: ["docker"] })
    expect((yield* run(delivers())).outcomes).toBe("failed failed blocked")
    yield* Gates.reject(owner, (yield* questions)[0]!.todo_id)
    expect((yield* run(delivers())).outcomes).toBe("")
    yield* todoIs(id, { status: "blocked" })
  },
  bridged,
)

scenario("bad input is refused by name", function* () {
  const id = yield* add()
  for (const text of ["", "owner gate", "???"]) yield* refused("no_question", ask({ text }))
  yield* refused("invalid_scope", ask({ decisionScope: "production:everywhere:deploy" }))
  yield* refused("unknown_agent", ask({ blocksAgent: "nobody" }))
  yield* refused("not_a_gate", Gates.approve(owner, id))
  yield* refused("dependency_cycle", Gates.defer(owner, yield* ask({ globalGate: true }), `todo_done:${id}`))
})
