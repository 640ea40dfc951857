import { expect } from "@effect/vitest"
import { Effect } from "effect"
import { TestClock } from "effect/testing"
import { Gates, Machines, Todos, Turns, Visions } from "../../src/index.ts"
import { type Edits, Files } from "../../src/testing/index.ts"
import { delivers, idles, plans, run } from "./agents.ts"
import { add, main, owner, peer, questions, scenario, spentSlots, table, todoIs, verdictIs, withPeer } from "./table.ts"

const waits = "eligible agent_scope_wait"

/** `peer` has a review to do, and `main` waits for it with work of its own. */
const handoff = Effect.all({
  review: add({ text: "Review the schema", claimedBy: "peer", blocksAgent: "main" }),
  work: add({ claimedBy: "main" }),
})

const branch = Files.use((files) => files.read())

table(Machines.handoff, (row) => {
  row(
    "a todo goes only to the agent that it is for",
    "open_work > claim: check > claimed_by_agent, claimed_by_agent > ask: check > workspace_guard, workspace_guard > cleared-to-work: deliver > agent_delivery, workspace_guard > wrong-owner: reassign > reassigned",
    function* () {
      const id = yield* add({ excludedAgents: ["main"] })
      yield* verdictIs(waits)
      yield* verdictIs(`eligible normal_run ${id}`, peer)
    },
    withPeer,
  )
  row(
    "an unfinished handoff holds the waiting agent",
    "owner_route_wait > not-finished: wait > blocking",
    function* () {
      const { review } = yield* handoff
      yield* todoIs(review, { handoff_state: "blocking" })
      yield* verdictIs(waits)
      yield* verdictIs(`eligible normal_run ${review}`, peer)
    },
    withPeer,
  )
  row(
    "cleared with no successor, it needs a replan before other work",
    "owner_route_wait > successor-missing: replan > cleared_without_successor, cleared_without_successor > plan-successor: replan > successor_replan",
    function* () {
      const { review, work } = yield* handoff
      yield* Todos.complete(owner, review)
      yield* todoIs(review, { handoff_state: "cleared_without_successor" })
      yield* verdictIs("eligible successor_replan_required")
      yield* verdictIs(waits, peer)
      yield* add({ successorOf: review }, main)
      yield* verdictIs(`eligible normal_run ${work}`)
    },
    withPeer,
  )
  row(
    "cleared with a successor, it routes to that",
    "owner_route_wait > successor-exists: run > cleared_with_successor, cleared_with_successor > run-successor: run > successor_run",
    function* () {
      const work = yield* add()
      const review = yield* add({ excludedAgents: ["main"], unblocksTodoId: work })
      yield* verdictIs(waits)
      yield* Todos.complete(owner, review)
      yield* todoIs(review, { handoff_state: "cleared_with_successor" })
      yield* verdictIs(`eligible normal_run ${work}`)
    },
    withPeer,
  )
  row(
    "a todo that waits for it is its successor",
    "owner_route_wait > successor-exists: run > cleared_with_successor",
    function* () {
      const { review, work } = yield* handoff
      const next = yield* add({ resumeWhen: `todo_done:${review}` })
      yield* Todos.complete(owner, review)
      yield* todoIs(review, { handoff_state: "cleared_with_successor", successor_todo_ids: [next] })
      yield* verdictIs(`eligible normal_run ${work}`)
    },
    withPeer,
  )
  row(
    "cleared with no follow-up, other work carries on",
    "owner_route_wait > nothing-follows: close > cleared_no_followup, cleared_no_followup > finish: close > done",
    function* () {
      const { review, work } = yield* handoff
      yield* Todos.complete(owner, review, { noFollowup: true })
      yield* todoIs(review, { handoff_state: "cleared_no_followup" })
      yield* verdictIs(`eligible normal_run ${work}`)
    },
    withPeer,
  )
  row(
    "superseded, its replacement holds the agent",
    "owner_route_wait > replaced: run > superseded, superseded > run-successor: run > successor_run",
    function* () {
      const { review } = yield* handoff
      const { replacement } = yield* Todos.supersede(owner, review, { replacement: "Review the new schema" })
      yield* todoIs(review, { handoff_state: "superseded" })
      yield* verdictIs(waits)
      yield* verdictIs(`eligible normal_run ${replacement!.todo_id}`, peer)
    },
    withPeer,
  )
  row(
    "deferred, it still holds the agent",
    "owner_route_wait > put-off: wait > deferred, deferred > keep-waiting: wait > owner_route_wait",
    function* () {
      const { review } = yield* handoff
      yield* Todos.defer(peer, review, { resumeWhen: "pr_merged:#7" })
      yield* todoIs(review, { handoff_state: "deferred" })
      yield* verdictIs(waits)
    },
    withPeer,
  )
  row(
    "two agents never edit one checkout at once",
    "workspace_guard > wrong-workspace: reassign > reassigned",
    function* () {
      yield* Effect.replicateEffect(add(), 2)
      yield* Turns.begin(main, { commit: false })
      expect(yield* Turns.begin(peer, { commit: false })).toMatchObject({
        turn: null,
        verdict: { effective_action: "agent_workspace_repair" },
      })
      expect(yield* Turns.begin(peer)).toMatchObject({ turn: { todo_id: "todo_002", mode: "worktree" } })
    },
    withPeer,
  )
  row(
    "a small validated change merges by itself",
    "agent_delivery > small-change: merge > self_merged, self_merged > finish: close > done",
    function* () {
      yield* add()
      expect((yield* run(delivers({ a: "1" }))).stopped).toBe("goal_closed")
      expect(yield* branch).toEqual({ a: "1" })
    },
    withPeer,
  )
  row(
    "a broad change waits for review, and merges without another call or slot",
    "agent_delivery > broad-change: review > owner_route_wait",
    function* () {
      const id = yield* add()
      expect((yield* run(delivers({ a: "1", b: "2" }))).outcomes).toBe("in_review")
      expect(yield* branch).toEqual({})
      yield* Gates.approve(owner, (yield* questions)[0]!.todo_id)
      expect(yield* run(idles)).toMatchObject({ outcomes: "delivered", prompts: [] })
      expect([yield* branch, yield* spentSlots]).toEqual([{ a: "1", b: "2" }, 1])
      yield* todoIs(id, { status: "done", grade: "claimed" })
    },
    { ...withPeer, goal: { reviewFiles: 1 } },
  )
  row(
    "an owner-held change never lands if the owner says no",
    "agent_delivery > owner-held: review > owner_route_wait",
    function* () {
      yield* add()
      yield* run(delivers({ "db/schema.sql": "drop" }))
      yield* Gates.reject(owner, (yield* questions)[0]!.todo_id)
      expect((yield* run(idles)).outcomes).toBe("")
      expect(yield* branch).toEqual({})
    },
    { ...withPeer, goal: { reviewPaths: ["db"] } },
  )
})

/** Both agents start from the same files, and `main` settles first. Gives the turn of `peer`. */
const race = Effect.fnUntraced(function* (first: Edits, second: Edits) {
  const begun = []
  for (const [caller, edits] of [
    [main, first],
    [peer, second],
  ] as const) {
    yield* add()
    const started = yield* Turns.begin(caller)
    if (started.turn === null) throw new Error(started.verdict.reason)
    yield* (yield* Files).edit(edits, started.cwd)
    yield* Todos.complete(caller, started.turn.todo_id!)
    begun.push(Turns.settle(caller, started.turn.turn_id))
  }
  return (yield* Effect.all(begun))[1]
})

scenario(
  "a conflict becomes a todo, and spends nothing",
  function* () {
    expect(yield* race({ a: "main" }, { a: "peer" })).toMatchObject({ outcome: "conflict", spent: false })
    expect(yield* branch).toEqual({ a: "main" })
    expect(yield* run(delivers({ a: "both" }))).toMatchObject({
      stopped: "goal_closed",
      prompts: [expect.stringContaining("merge conflict")],
    })
    expect(yield* branch).toEqual({ a: "both" })
  },
  withPeer,
)

scenario(
  "a conflict on a todo's last attempt becomes a todo too",
  function* () {
    expect(yield* race({ a: "main" }, { a: "peer" })).toMatchObject({ outcome: "conflict" })
    expect((yield* run(delivers({ a: "both" }))).stopped).toBe("goal_closed")
  },
  { ...withPeer, goal: { maxAttempts: 1 } },
)

scenario(
  "two changes that pass alone are validated again together",
  function* () {
    expect(yield* race({ a: "1" }, { b: "2" })).toMatchObject({ outcome: "conflict" })
    expect(yield* branch).toEqual({ a: "1" })
  },
  { ...withPeer, goal: { validationCommand: "npm test" }, checks: (_, files) => !(files.a && files.b) },
)

for (const [answer, plan, outcomes] of [
  ["a new todo", plans(({ caller }) => add({}, caller)), "planned delivered delivered"],
  [
    "word that nothing follows",
    plans(({ caller }) => Visions.refresh(caller, { noFollowup: true })),
    "planned delivered",
  ],
] as const) {
  scenario(
    `${answer} settles a successor replan`,
    function* () {
      yield* Todos.complete(owner, (yield* handoff).review)
      expect(yield* run(plan)).toMatchObject({ outcomes, stopped: "goal_closed" })
    },
    withPeer,
  )
}

scenario(
  "a claim that has sat for 36 hours asks for reassignment",
  function* () {
    const id = yield* add({ claimedBy: "peer" })
    yield* TestClock.adjust("36 hours")
    yield* verdictIs(waits)
    yield* TestClock.adjust("1 minute")
    yield* verdictIs("eligible reassignment_required")
    yield* Todos.claim(owner, id, "main")
    yield* verdictIs(`eligible normal_run ${id}`)
  },
  withPeer,
)
