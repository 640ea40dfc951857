import { expect } from "@effect/vitest"
import { Effect, Latch, Stream } from "effect"
import { Gates, Goals, Landing, Quota, Reviews, Runner, Store, Todos, Turns, Workspace } from "../../src/index.ts"
import { Files } from "../../src/testing/index.ts"
import { delivers, once, run } from "../machines/agents.ts"
import { add, goal, main, owner, questions, refused, scenario, todoIs, withPeer } from "../machines/table.ts"
import { duringReview, reviewedBy, verdict } from "./reviewers.ts"

const costs = (cost_usd: number) => Stream.succeed({ type: "usage", cost_usd } as const)

scenario("a rejection is a failed attempt, and its findings reach the next prompt", function* () {
  const id = yield* add()
  const { turns, prompts, asked } = yield* reviewedBy(run(delivers({ "a.js": "the work" })), (_, number) =>
    number === 1 ? verdict("rejected", "Quotes are not escaped") : verdict("approved", "Mind the encoding"),
  )
  expect(turns).toMatchObject([
    { outcome: "failed", spent: false, review: { verdict: "rejected", findings: ["Quotes are not escaped"] } },
    {
      outcome: "delivered",
      review: { verdict: "approved" },
      concerns: [{ kind: "review_note", detail: "Mind the encoding" }],
    },
  ])
  expect(prompts[1]).toContain("- Quotes are not escaped")
  // The second attempt changed nothing more, and its reviewer still gets the whole change.
  expect(asked[1].prompt).toMatch(/Write the exporter[^]*Proof: none[^]*\+the work/)
  expect((yield* Files.use((files) => files.commits))[0].message).toContain(
    "Loopx-Review: approved\nLoopx-Concern: review_note",
  )
  yield* todoIs(id, { review_verdict: "approved" })
})

scenario("no verdict is asked for once more, and is then no approval", function* () {
  yield* add()
  const { turns, asked } = yield* reviewedBy(run(delivers()), () => costs(0.5))
  expect(asked).toHaveLength(2)
  expect(turns).toMatchObject([
    { outcome: "delivered", review: { verdict: "none" }, concerns: [{ kind: "unreviewed" }] },
  ])
  expect((yield* Quota.budget(owner)).cost_usd).toBe(1)
})

scenario(
  "a reviewer stops at the cap",
  function* () {
    yield* add()
    const { turns, asked } = yield* reviewedBy(run(delivers()), () => Stream.forever(costs(0.5)))
    expect(asked).toHaveLength(1)
    expect(turns[0]).toMatchObject({
      usage: { cost_usd: 1.5 },
      concerns: [{ detail: expect.stringContaining("cap on money") }],
    })
  },
  { goal: { maxCostUsd: 1 } },
)

scenario("only the reviewer gives the verdict, and it does nothing else", function* () {
  const id = yield* add()
  const services = yield* Effect.context<Store | Files>()
  const worker = (turn) =>
    Effect.andThen(refused("reviewer_only", Reviews.give(turn.caller, "", "approved")), delivers()(turn))
  const reviewer = Effect.fnUntraced(function* ({ caller, env }) {
    yield* Files.use((files) => files.edit({ "notes.txt": "the reviewer's" }))
    yield* refused("under_review", Todos.block(caller, id, "I do not like it"))
    yield* refused("finding_needed", Reviews.give(caller, env.LOOPX_REVIEW_KEY, "rejected"))
    yield* Reviews.give(caller, env.LOOPX_REVIEW_KEY, "approved")
  })
  const { turns, asked } = yield* reviewedBy(once(worker), (request) =>
    Stream.drain(Stream.fromEffect(Effect.orDie(Effect.provideContext(reviewer(request), services)))),
  )
  expect(turns).toMatchObject([{ outcome: "delivered", review: { verdict: "approved" }, concerns: [] }])
  expect(yield* Files.use((files) => files.read())).toEqual({ [id]: "done" })
  yield* refused("reviewer_only", Reviews.give(owner, asked[0].env.LOOPX_REVIEW_KEY, "approved"))
})

scenario("work that fails its check costs no review", function* () {
  yield* add({ validationCommand: "test -f out.csv" })
  expect((yield* reviewedBy(once(delivers()), () => verdict("approved"))).asked).toEqual([])
})

scenario("the findings of the final review become todos, once", function* () {
  yield* add()
  yield* add({ text: "Write the importer" })
  const { turns, asked, stopped } = yield* reviewedBy(run(delivers()), ({ todo }) =>
    todo ? verdict("approved") : verdict("rejected", "Connect the two"),
  )
  expect(asked.map(({ todo }) => todo?.text)).toEqual([
    "Write the exporter",
    "Write the importer",
    undefined,
    "Connect the two",
  ])
  expect(asked[2].diff).toMatch(/todo_001[^]*todo_002/)
  expect([turns.length, stopped]).toEqual([3, "goal_closed"])
  expect((yield* goal).final_review).toEqual({ verdict: "rejected", findings: ["Connect the two"] })
})

scenario("the agent may not drop what the final review found in its work", function* () {
  yield* Effect.all([add(), add()])
  const agent = (turn) =>
    turn.todoId === "todo_003" ? refused("owner_only", Todos.supersede(turn.caller, turn.todoId)) : delivers()(turn)
  const { outcomes } = yield* reviewedBy(run(agent, { maxTurns: 3 }), ({ todo }) =>
    todo ? verdict("approved") : verdict("rejected", "Connect the two"),
  )
  expect(outcomes).toBe("delivered delivered failed")
})

for (const settings of [{ validationCommand: "false" }, { protect: ["todo_001"] }, { reviewPaths: ["todo_001"] }]) {
  scenario(`${Object.keys(settings)}, set during a review, keeps the work from being committed`, function* () {
    yield* add()
    expect((yield* duringReview(once(delivers()), Goals.configure(owner, settings))).outcomes).toBe("released")
    expect(yield* Files.use((files) => files.commits)).toEqual([])
  })
}

scenario("a check that is set during the final review has yet to pass", function* () {
  const [, id] = yield* Effect.all([add(), add()])
  const edit = Todos.update(owner, id, { validationCommand: "false" })
  yield* duringReview(run(delivers(), { maxTurns: 2 }), edit, ({ todo }) => todo === undefined)
  yield* todoIs(id, { status: "open", grade: undefined })
})

const landing = Effect.map(Landing.summary(owner), Landing.plainText)
const approves = () => verdict("approved")
const isFinal = ({ todo }) => todo === undefined

/** Runs `effect` with `act` after each merge, before its turn is recorded. */
const afterMerge = (effect, act) =>
  Effect.updateService(effect, Workspace, (workspace) => ({
    ...workspace,
    open: (place, options) =>
      Effect.map(workspace.open(place, options), (checkout) => ({
        ...checkout,
        merge: (...given) => Effect.tap(checkout.merge(...given), act(place.agentId)),
      })),
  }))

scenario(
  "of two agents that finish together, the last to settle has all of the work reviewed",
  function* () {
    yield* Effect.all([add(), add()])
    const [first, second] = [yield* Latch.make(), yield* Latch.make()]
    const agent = (turn) => Effect.andThen(turn.caller.agentId === "peer" ? first.await : Effect.void, delivers()(turn))
    // The first to merge settles last, so its worktree lacks the other's commit.
    const together = afterMerge(run(agent, { agentIds: ["main", "peer"] }), (agentId) =>
      agentId === "main" ? Effect.andThen(first.open, second.await) : second.open,
    )
    const { asked, stopped } = yield* reviewedBy(together, approves)
    expect(asked.filter(isFinal)).toMatchObject([{ diff: expect.stringMatching(/todo_001[^]*todo_002/) }])
    expect(stopped).toBe("goal_closed")
    expect(yield* landing).toContain("The reviewer approved the whole. The goal")
  },
  withPeer,
)

scenario("the summary says that a goal whose last todo was dropped had no final review", function* () {
  const [, , last] = yield* Effect.all([add(), add(), add()])
  yield* reviewedBy(once(delivers()), approves)
  expect(yield* landing).not.toContain("final review")
  yield* reviewedBy(once(delivers()), approves)
  yield* Todos.supersede(owner, last)
  expect(yield* landing).toContain("the goal is closed. It has had no final review")
})

scenario("the summary says what was delivered after the final review", function* () {
  yield* Effect.all([add(), add()])
  yield* duringReview(run(delivers()), add(), isFinal)
  expect(yield* landing).toContain("The reviewer approved the whole. That was before the last delivery.")
})

scenario("a final review that gave no verdict is made again when later work ends", function* () {
  yield* Effect.all([add(), add()])
  yield* reviewedBy(run(delivers()), ({ todo }) => (todo ? approves() : Stream.empty))
  expect(yield* landing).toContain("no final review")
  yield* Effect.andThen(add(), reviewedBy(run(delivers()), approves))
  expect(yield* Landing.summary(owner)).toMatchObject({
    final_review: { verdict: "approved" },
    without_final_review: 0,
  })
})

for (const [said, state] of [
  [[], "goal_closed"],
  [["Connect the two"], "stopped"],
]) {
  scenario(`a stop during the final review keeps the delivery, and ${said.length} findings`, function* () {
    const [, id] = yield* Effect.all([add(), add()])
    const stop = Effect.orDie(Effect.provideContext(Runner.stop(owner), yield* Effect.context<Store>()))
    const stops = Stream.concat(Stream.drain(Stream.fromEffect(stop)), Stream.never)
    const told = []
    const onEvent = (event) => Effect.sync(() => event.type === "turn_settled" && told.push(event.turn.outcome))
    const { turns, stopped } = yield* reviewedBy(run(delivers(), { onEvent }), ({ todo }) =>
      todo ? approves() : Stream.concat(said.length > 0 ? verdict("rejected", ...said) : costs(0.5), stops),
    )
    expect([told, stopped]).toEqual([["delivered", "delivered"], state])
    yield* todoIs(id, { status: "done" })
    if (said.length > 0) return yield* todoIs("todo_003", { text: "Connect the two" })
    expect(turns[1]).toMatchObject({ usage: { cost_usd: 0.5 }, concerns: [{ kind: "unreviewed" }] })
    expect(yield* landing).toContain("no final review")
  })
}

scenario("a stop does not take a harness's turn away during its final review", function* () {
  const [, id] = yield* Effect.all([add(), add()])
  yield* once(delivers())
  const { turn, caller } = yield* Turns.begin(main)
  yield* Effect.andThen(
    Files.use((files) => files.edit({ last: "done" })),
    Todos.complete(caller, id),
  )
  const settled = yield* duringReview(Turns.settle(main, turn.turn_id), Runner.stop(owner), isFinal)
  expect(settled.outcome).toBe("delivered")
})

scenario(
  "the owner who closes a todo that waits for review is told where its change is",
  function* () {
    const id = yield* add()
    const { turns } = yield* once(delivers())
    const where = `is not on the goal's branch: \`git show ${turns[0].commit.slice(0, 12)}\``
    expect(yield* Todos.complete(owner, id)).toMatchObject({
      todo: { status: "done" },
      warning: expect.stringContaining(where),
    })
    expect(yield* landing).toContain(where)
  },
  { goal: { reviewPaths: ["**"] } },
)

scenario("the owner who closes a todo during its turn is told where the edits are", function* () {
  const id = yield* add()
  yield* duringReview(once(delivers()), Todos.complete(owner, id))
  expect(yield* landing).toContain("No commit has its edits: `loopx log --todo-id todo_001 --patch`")
})

scenario(
  "the summary names the commit of a todo that was replaced while it was being merged",
  function* () {
    const id = yield* add()
    yield* once(delivers())
    yield* Gates.approve(owner, (yield* questions)[0].todo_id)
    const drop = Effect.provideContext(
      Todos.supersede(owner, id, { replacement: "Another" }),
      yield* Effect.context<Store>(),
    )
    const { turns } = yield* afterMerge(once(delivers()), () => drop)
    expect(yield* landing).toContain(`on the goal's branch all the same, as ${turns[0].commit.slice(0, 12)}`)
  },
  { ...withPeer, goal: { reviewPaths: ["**"] } },
)
