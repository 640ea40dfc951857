import { expect, it } from "@effect/vitest"
import { Effect } from "effect"
import { Gates, Goals, Notes, Todos } from "../../src/index.ts"
import { type AgentScript, Files } from "../../src/testing/index.ts"
import { delivers, idles, once, plans, run } from "../machines/agents.ts"
import { agent, codeOf, owner, scenario } from "../views/support.ts"
import { load, queue } from "./support.ts"

const promptOf = (script: AgentScript = idles) => Effect.map(once(script), ({ prompts }) => prompts[0]!)

it.effect("tells the agent of the plan, its general sections, what was delivered and what is to come", () =>
  scenario(function* () {
    yield* Goals.configure(owner, { instructions: "Write in French.", maxAttempts: 40 })
    yield* load("## Work\n- [ ] Header\n  in two lines\n- [ ] Footer\n- [ ] Menu\n## Out of scope\nNo login.")
    yield* once(({ caller, todoId, edit }) =>
      Effect.andThen(edit({ a: "1" }), Todos.complete(caller, todoId, { note: "It is in top.css" })),
    )
    yield* run(idles, { maxTurns: 25 })
    const prompt = yield* promptOf()
    for (const words of ["`PLAN.md`", "No login.", "Write in French.", "(It is in top.css)", "attempt 26 of 40"])
      expect(prompt).toContain(words)
    expect(prompt).toMatch(/Still to come.*\n- todo_003: Menu\n/)
    const [commit] = yield* Files.use((files) => files.commits)
    expect(commit!.message).toMatch(/^Header\n\nHeader in two lines\n\n/)
  }),
)

it.effect("carries hints and lessons within their room, and an agent's never push out the owner's", () =>
  scenario(function* () {
    yield* load("- [ ] Header\n- [ ] Footer")
    yield* Notes.add(owner, "Use tabs")
    yield* Notes.add(owner, "Keep it grey", { todoId: "2" })
    for (const name of ["first", "second", "third"]) yield* Notes.add(agent, name.padEnd(1500, "."))
    const prompt = yield* promptOf(delivers())
    expect(prompt).toMatch(/From the owner\n- Use tabs\n[^]*agents learned.*\n- second\.+\n- third/)
    expect(prompt).not.toMatch(/first\.\.|grey/)

    expect(yield* codeOf(Notes.remove(agent, 1))).toBe("owner_only")
    expect(yield* codeOf(Notes.add(owner, "Too late", { todoId: "1" }))).toBe("todo_finished")
    expect(yield* codeOf(Notes.add(owner, "x".repeat(2001)))).toBe("text_too_long")
    yield* Notes.remove(owner, 1)
    expect(yield* promptOf()).toContain("From the owner\n- For this todo: Keep it grey\n")
  }),
)

it.effect("gives a retry the last agent's words and the progress so far, and a later attempt the other model", () =>
  scenario(function* () {
    yield* Goals.configure(owner, { maxAttempts: 2, retryModel: "large" })
    yield* load("- [ ] Header\n  - check: test -f header")
    const models: Array<string | undefined> = []
    const { prompts, outcomes } = yield* run(({ caller, todoId, request, edit, emit }) =>
      models.push(request.model) === 1
        ? Effect.andThen(edit({ a: "1" }), Todos.progress(caller, todoId, "The logo is in"))
        : emit({ type: "text", text: "The cache hides my change." }),
    )
    expect([outcomes, models]).toEqual(["progressed failed blocked", [undefined, undefined, "large"]])
    expect(prompts[2]).toMatch(/The logo is in[^]*attempt 2 of 2[^]*The cache hides my change/)
  }),
)

it.effect("puts the todos that an agent plans in order, and asks once about them and their commands", () =>
  scenario(function* () {
    yield* Goals.configure(owner, { followPlan: true, planApproval: true })
    const planner = plans(({ caller }) =>
      Effect.forEach(["Header", "Footer"], (text) => Todos.add(caller, { text, validationCommand: "true" })),
    )
    expect((yield* run(planner)).outcomes).toBe("planned")
    const [question, ...others] = yield* Gates.list(owner)
    expect([question!.gate.text, others]).toEqual([expect.stringContaining("2 todos"), []])
    expect(yield* queue).toEqual(["Header", "Footer < Header"])
    yield* Gates.approve(owner, question!.gate.todo_id)
    expect(yield* Todos.list(owner)).toMatchObject([{ validation_command: "true" }, { validation_command: "true" }])
    expect(yield* run(planner)).toMatchObject({ outcomes: "delivered delivered", stopped: "goal_closed" })
  }),
)
