import { expect, it } from "@effect/vitest"
import { Effect } from "effect"
import { Explain, Gates, Goals, Machines, Monitors, Projections, Runner, Todos, Turns } from "../../src/index.ts"
import { agent, codeOf, owner, scenario } from "./support.ts"

const add = (more = {}) => Todos.add(owner, { text: "Work", ...more })
const deploy = "production:action:deploy"
const run = Runner.run({ goalId: "g", untilIdle: true })

// oxfmt-ignore
const decisions = [
  ["run", [add()], "loopx run", "1 ready"],
  ["paused", [Goals.pause(owner)], "loopx resume", "paused"],
  ["money-spent", [add(), Goals.configure(owner, { maxCostUsd: 0 })], "loopx configure-goal --max-cost-usd 1", "cap on money"],
  ["whole-gate", [add(), Gates.open(owner, { text: "May I deploy?", decisionScope: deploy }), Gates.open(owner, { text: "Go on?", globalGate: true })], "loopx gate approve --todo-id todo_003", "Go on?"],
  ["scoped-gate", [add(), Gates.open(owner, { text: "May I deploy?", decisionScope: deploy }), Gates.open(owner, { text: "Blue?", unblocksTodoId: "1" })], "loopx gate approve --todo-id todo_003", "todo_001 waits for the answer"],
  ["scope-unasked", [add({ requiredDecisionScopes: [deploy] })], `loopx gate open --text 'Allow ${deploy}?' --decision-scope ${deploy}`, "nobody has asked"],
  ["capability-missing", [add({ requiredCapabilities: ["docker"] })], "loopx configure-goal --capability docker", "docker"],
  ["deferred", [add({ resumeWhen: "resume_at:2031-01-01T00:00Z" })], "loopx todo reopen --todo-id todo_001", "2031-01-01"],
  ["busy", [add(), Turns.begin(agent)], null, "turn_001"],
  ["paused", [Goals.connect({ objective: "Other" }), Goals.pause(owner)], "loopx resume --goal-id g", "paused"],
] as const

it.effect.each(decisions)("explains the decision by rule %s", ([rule, steps, command, fact]) =>
  scenario(function* () {
    for (const step of steps) yield* step
    const { rules, facts, next_command } = yield* Explain.decision(owner)
    expect([rules[0].rule, next_command]).toEqual([rule, command])
    expect(facts.join("\n")).toContain(fact)
  }),
)

it.effect("follows a plan's chain to what holds it, and explains the turns that failed", () =>
  scenario(
    function* () {
      const plan = "- [ ] One\n  - check: test -f one\n- [ ] Two\n- [ ] Three\n"
      yield* Todos.importPlan(owner, new TextEncoder().encode(plan), { name: "PLAN.md" })
      yield* run
      const next_command = "loopx gate approve --todo-id todo_004"
      const third = yield* Explain.todo(owner, "3")
      expect(third).toMatchObject({ next_command })
      expect(third.facts.join("\n")).toContain('starts at todo_001 "One", which is blocked')
      expect((yield* Projections.goalStatus(owner)).next[0]).toMatchObject({ todo_id: "todo_002", after: "todo_001" })
      const turn = yield* Explain.turn(owner, "1")
      expect(turn).toMatchObject({ next_command, rules: expect.arrayContaining((yield* Turns.get(owner, "1")).rules) })
      expect(turn.facts).toContain("The check `test -f one` failed: No file one")
      expect(yield* codeOf(Explain.turn(owner, "99"))).toBe("unknown_turn")
      expect(yield* codeOf(Explain.todo(owner, "99"))).toBe("unknown_todo")
    },
    { agent: ({ caller, todoId }) => Todos.complete(caller, todoId) },
  ),
)

it.effect("shows deliveries with their grades, newest first, and warns a reviewer of the unchecked one", () =>
  scenario(
    function* () {
      yield* add({ validationCommand: "test -f todo_001" })
      yield* add()
      yield* run
      expect(yield* Projections.goalStatus(owner)).toMatchObject({
        phase: "closed",
        delivered: [
          { todo_id: "todo_002", grade: "claimed" },
          { todo_id: "todo_001", grade: "proven" },
        ],
        quota: { spent_slots: 2 },
      })
      expect((yield* Projections.reviewPacket(owner)).changes).toMatchObject([
        { cautions: ["No check stands behind it."] },
        { cautions: [], checks: [{ command: "test -f todo_001", passed: true }] },
      ])
    },
    { agent: ({ caller, todoId, edit }) => Effect.andThen(edit({ [todoId]: "x" }), Todos.complete(caller, todoId)) },
  ),
)

it.effect("gives a real state for every machine", () =>
  scenario(function* () {
    yield* Todos.complete(owner, (yield* add()).todo_id)
    yield* add()
    yield* Gates.open(owner, { text: "May I deploy?", decisionScope: deploy })
    yield* Monitors.add(owner, { text: "CI", command: "true", cadenceMs: 60_000 })
    yield* Turns.begin(agent)
    const { machines } = yield* Explain.machines(owner)
    expect(machines.map(({ machine }) => machine).toSorted()).toEqual(Object.keys(Machines).toSorted())
    for (const { machine, state } of machines) expect(Object.keys(Machines[machine].states)).toContain(state)
    expect(machines[0]).toMatchObject({ state: "running", subject: "todo_002" })
    expect(yield* Projections.goalStatus(owner)).toMatchObject({ running: [{ todo_id: "todo_002" }], next: [] })
  }),
)
