import { expect } from "@effect/vitest"
import { Effect, Stream } from "effect"
import { Goals, Quota, Reviews, Store, Todos } from "../../src/index.ts"
import { Files } from "../../src/testing/index.ts"
import { delivers, once, run } from "../machines/agents.ts"
import { add, goal, owner, refused, scenario, todoIs } from "../machines/table.ts"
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
