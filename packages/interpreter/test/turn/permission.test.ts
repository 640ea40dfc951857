import { expect } from "@effect/vitest"
import { Effect } from "effect"
import { Gates } from "../../src/index.ts"
import { delivers, once, run } from "../machines/agents.ts"
import { add, ask, owner, questions, scenario } from "../machines/table.ts"

const guarded = { goal: { protect: ["schema"] }, files: { "schema/a.sql": "old" } }
const migrates = delivers({ "schema/a.sql": "new" })
const answer = (verb: typeof Gates.approve) =>
  Effect.flatMap(questions, ([gate]) => Effect.as(verb(owner, gate.todo_id), gate.text))
const offer = "Approving lets this one todo change what is protected: schema/a.sql."

scenario(
  "approving a blocked todo's question lets that todo change the path, and no other",
  function* () {
    yield* add()
    expect((yield* run(migrates)).outcomes).toBe("failed failed blocked")
    expect(yield* answer(Gates.approve)).toContain(offer)
    expect(yield* run(migrates)).toMatchObject({
      outcomes: "delivered",
      prompts: [expect.stringContaining("lets this todo change")],
    })
    yield* add()
    expect((yield* once(delivers({ "schema/a.sql": "newer" }))).outcomes).toBe("failed")
  },
  guarded,
)

const askers = {
  "names it with a flag": ({ caller }) => ask({ allowPaths: ["schema/a.sql"] }, caller),
  "names it in the question": ({ caller }) => ask({ text: "May I change `schema/a.sql`?" }, caller),
  "has just changed it": ({ caller, edit }) => Effect.andThen(edit({ "schema/a.sql": "new" }), ask({}, caller)),
}
for (const [how, asks] of Object.entries(askers)) {
  scenario(
    `an agent that ${how} asks for a protected path`,
    function* () {
      yield* add()
      expect((yield* once(asks)).outcomes).toBe("asked")
      expect(yield* answer(Gates.approve)).toContain(offer)
      expect((yield* once(migrates)).outcomes).toBe("delivered")
    },
    guarded,
  )
}

scenario(
  "a no allows nothing",
  function* () {
    yield* add()
    yield* once(askers["names it with a flag"])
    yield* answer(Gates.reject)
    expect((yield* once(migrates)).outcomes).toBe("failed")
  },
  guarded,
)

scenario(
  "frozen tests may be added to the project, and not changed",
  function* () {
    yield* add()
    expect((yield* once(delivers({ "test/a.js": "weaker" }))).turns).toMatchObject([{ flags: ["protected_paths"] }])
    expect((yield* once(delivers({ "test/b.js": "new" }))).outcomes).toBe("delivered")
  },
  { goal: { freezeTests: true }, files: { "test/a.js": "old" } },
)

scenario("an agent that hears the answer and carries on delivers", function* () {
  yield* add()
  const waits = (turn) =>
    ask({}, turn.caller).pipe(Effect.andThen(answer(Gates.approve)), Effect.andThen(delivers()(turn)))
  expect((yield* once(waits)).outcomes).toBe("delivered")
})
