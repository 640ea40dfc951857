/** Policies as people write them: combined, about their subject, and obeyed before git changes anything. */
import { expect, it } from "@effect/vitest"
import { Effect, Layer } from "effect"
import { TestClock } from "effect/testing"
import { Interpreter, Machine } from "@loopx/core"
import {
  AgentTools,
  Facts,
  Gates,
  Goals,
  Machines,
  Monitors,
  Prompt,
  Quota,
  Store,
  Subject,
  Todos,
  Turns,
  Workspace,
} from "../../src/index.ts"
import * as Testing from "../../src/testing/index.ts"
import { goalIn, sh } from "../turn/project.ts"
import { delivers, idles, once, run } from "./agents.ts"
import { add, ask, goal, main, owner, questions, refused, scenario, todoIs } from "./table.ts"

const policy = (machine, tag, decision, when = (_subject) => true) =>
  Interpreter.layer(machine, (next) =>
    Effect.fn(function* (before, input) {
      const step = yield* next(before, input)
      if (input._tag !== tag || !when(yield* Subject)) return step
      return Machine.overrule(step, "house-rule", { decision, because: "The house says no." })
    }),
  )

const commits = Testing.Files.use((files) => files.commits)

scenario("a veto holds beside a logger, in either order", function* () {
  yield* add()
  const seen = []
  const veto = policy(Machines.quota, "Decide", "external_wait")
  const watch = Interpreter.tap(({ interpretation }) => Effect.sync(() => seen.push(interpretation.rule)))
  const logger = Interpreter.layer(Machines.quota, watch)
  for (const layers of [[veto, logger], Layer.mergeAll(logger, veto)]) {
    expect(yield* Effect.provide(Quota.shouldRun(main), layers)).toMatchObject({ should_run: false, state: "waiting" })
  }
  expect(seen).toEqual(["run", "house-rule"])
})

it.effect("a policy that is provided to the project's layer binds the program, beside those around it", () =>
  Effect.gen(function* () {
    const seen = []
    const watch = Interpreter.tap(({ interpretation }) => Effect.sync(() => seen.push(interpretation.rule)))
    const [veto, logger] = [policy(Machines.quota, "Decide", "external_wait"), Interpreter.layer(Machines.quota, watch)]
    const decide = Effect.all([Goals.connect({ goalId: "g", objective: "Ship" }), add(), Quota.shouldRun(main)])
    const vetoed = Layer.provide(Testing.layer(), veto)
    for (const layer of [
      vetoed,
      Layer.merge(logger, vetoed),
      Layer.provide(vetoed, logger),
      Layer.provide(Layer.merge(veto, Testing.layer()), logger),
    ]) {
      expect((yield* Effect.provide(decide, layer))[2]).toMatchObject({ should_run: false, rule: "house-rule" })
    }
    expect(seen).toEqual(["house-rule", "run", "run"])
  }),
)

/** Begins a turn, with `meanwhile` between the decision and the lease, and counts the decisions. */
const beginAround = Effect.fn(function* (meanwhile) {
  let decisions = 0
  const count = Interpreter.tap(({ interpretation }) =>
    Effect.sync(() => (decisions += Number(interpretation.input._tag === "Decide"))),
  )
  const workspace = yield* Workspace
  const { turn } = yield* Turns.begin(main).pipe(
    Effect.provideService(Workspace, {
      ...workspace,
      open: (...given) => Effect.andThen(meanwhile, workspace.open(...given)),
    }),
    Effect.provide(Interpreter.layer(Machines.quota, count)),
  )
  if (turn) yield* Turns.settle(main, turn.turn_id, { ending: "interrupted" })
  return [decisions, turn !== null]
})

scenario(
  "a beginning decides once, and again if time passes or anything is written while its files are opened",
  function* () {
    yield* add()
    expect(yield* beginAround(Effect.void)).toEqual([1, true])
    expect(yield* beginAround(TestClock.adjust("2 seconds"))).toEqual([2, true])
    expect(yield* beginAround(Goals.pause(owner))).toEqual([2, false])
  },
)

scenario("a todo that may not start is passed over, and the verdict says why", function* () {
  const [low, other] = [yield* add({ priority: "P4" }), yield* add()]
  const noP4 = policy(Machines.todo, "Start", "refuse", ({ goal, agentId, todo }) => {
    expect([goal.goal_id, agentId]).toEqual(["g", "main"])
    return todo.priority === "P4"
  })
  const { turns, stopped } = yield* Effect.provide(run(delivers()), noP4)
  expect([turns.map(({ todo_id }) => todo_id), stopped]).toEqual([[other], "external_wait"])
  expect(yield* Effect.provide(Quota.shouldRun(main), noP4)).toMatchObject({
    reason: "The house says no.",
    rule: "house-rule",
    next_command: null,
  })
  yield* todoIs(low, { state: "open", attempts: undefined })
})

scenario("a refused completion commits nothing, and the next attempt hears why", function* () {
  const id = yield* add()
  const noSecrets = policy(Machines.todo, "Complete", "refuse", ({ paths }) => paths?.includes("secret"))
  const first = yield* Effect.provide(once(delivers({ secret: "x" })), noSecrets)
  expect(first.turns[0]).toMatchObject({ outcome: "failed", spent: false, summary: "The house says no." })
  expect(yield* commits).toEqual([])
  const second = yield* Effect.provide(once(delivers({ secret: null, fine: "x" })), noSecrets)
  expect(second.prompts[0]).toContain("The house says no.")
  yield* todoIs(id, { status: "done" })
})

scenario("a decision of a policy has the effects that it has in the table", function* () {
  const id = yield* add()
  const edits = ({ edit }) => edit({ half: "done" })
  const { outcomes } = yield* Effect.provide(once(edits), policy(Machines.todo, "Fail", "blocked"))
  expect(outcomes).toBe("blocked")
  expect(yield* Todos.get(owner, id)).toMatchObject({ status: "blocked", parked_ref: expect.any(String) })
  expect(yield* questions).toMatchObject([{ topic: "blocked", unblocks_todo_id: id }])
})

scenario("a decision that cannot be carried out is an error, and writes nothing", function* () {
  const id = yield* add()
  const gate = yield* ask({ unblocksTodoId: id })
  const block = Effect.provide(Todos.block(owner, id, "No key"), policy(Machines.todo, "Block", "deferred"))
  yield* refused("cannot_carry_out", block)
  yield* refused(
    "cannot_carry_out",
    Effect.provide(Gates.approve(owner, gate), policy(Machines.gate, "Approve", "defer")),
  )
})

scenario("a policy can send a change in the owner's checkout to review", function* () {
  const id = yield* add()
  const migrations = policy(Machines.handoff, "Deliver", "review", ({ paths }) => paths.includes("up.sql"))
  expect((yield* Effect.provide(run(delivers({ "up.sql": "" })), migrations)).outcomes).toBe("in_review")
  expect([yield* commits, yield* Testing.Files.use((files) => files.read())]).toEqual([[], {}])
  yield* Gates.approve(owner, (yield* questions)[0].todo_id)
  yield* run(idles)
  expect(yield* commits).toMatchObject([{ paths: ["up.sql"] }])
  yield* todoIs(id, { status: "done" })
})

scenario("a refused spend withholds the slot, and leaves no commit without its todo", function* () {
  const id = yield* add()
  const { turns } = yield* Effect.provide(once(delivers()), policy(Machines.quota, "Spend", "refuse"))
  expect(turns).toMatchObject([{ outcome: "delivered", spent: false }])
  yield* todoIs(id, { status: "done" })
})

const turns = Turns.list(owner)

scenario("a policy that refuses to judge fails the run, and leaves no turn live", function* () {
  const id = yield* add()
  const noJudge = policy(Machines.evidence, "Judge", "refuse")
  const fails = (effect) => Effect.map(Effect.flip(Effect.provide(effect, noJudge)), ({ code }) => code)
  expect(yield* fails(once(delivers()))).toBe("house_rule")
  expect(yield* fails(Turns.settle(main, (yield* Turns.begin(main)).turn.turn_id))).toBe("house_rule")
  yield* Effect.andThen(Turns.begin(main), TestClock.adjust("1 day"))
  yield* Effect.provide(Turns.begin(main), noJudge)
  const refusal = { outcome: "released", summary: expect.stringContaining("The house says no.") }
  expect((yield* turns).slice(1)).toMatchObject([{ outcome: "abandoned" }, refusal, refusal])
  expect(yield* commits).toEqual([])
  yield* todoIs(id, { attempts: undefined })
})

scenario("a refusal after the commit fails the run once the commit is recorded, and closes nothing", function* () {
  const id = yield* add()
  let committed = false
  const agent = (turn) => Effect.tap(delivers()(turn), () => Effect.sync(() => (committed = true)))
  const noReview = policy(Machines.vision, "Review", "refuse", () => committed)
  expect(yield* Effect.flip(Effect.provide(once(agent), noReview))).toMatchObject({ code: "house_rule" })
  expect(yield* turns).toMatchObject([{ outcome: "delivered", commit: (yield* commits)[0].id }])
  yield* todoIs(id, { status: "done" })
  expect((yield* goal).closed_at).toBeUndefined()
  expect((yield* run(idles)).stopped).toBe("goal_closed")
})

scenario("a policy that writes is told that it may not", function* () {
  const write = Effect.provideContext(add(), yield* Effect.context<Store>())
  const errors = []
  const note = Interpreter.tap(() => Effect.map(Effect.orDie(Effect.flip(write)), ({ code }) => errors.push(code)))
  yield* Effect.provide(Todos.block(owner, yield* add(), "No key"), Interpreter.layer(Machines.todo, note))
  expect(errors).toEqual(["write_in_middleware"])
})

scenario("a policy that dies leaves no turn live", function* () {
  yield* add()
  const dies = policy(Machines.evidence, "Judge", "refuse", () => JSON.parse("{"))
  expect(yield* Effect.exit(Effect.provide(once(delivers()), dies))).toMatchObject({ _tag: "Failure" })
  expect(yield* turns).toMatchObject([{ outcome: "released" }])
})

scenario("a rollback whose successor is refused reverts nothing", function* () {
  yield* Effect.andThen(add(), once(delivers()))
  const noSuccessor = policy(Machines.evidence, "Succeed", "refuse")
  yield* refused("house_rule", Effect.provide(Facts.rollback(owner, "turn_001"), noSuccessor))
  expect(yield* commits).toHaveLength(1)
})

it("sees the changed paths of work that is completed outside a turn", async () => {
  const { root, run } = await goalIn({ "up.sql": "Create the table" }, undefined, { workspace: "checkout" })
  const id = await run(add())
  sh(root, "git mv up.sql moved.txt")
  const noMigrations = policy(Machines.todo, "Complete", "refuse", ({ paths }) => paths?.includes("up.sql"))
  await run(refused("house_rule", Effect.provide(Todos.complete(main, id), noMigrations)))
})

it("imports no plan whose approval is refused", async () => {
  const { run } = await goalIn({ a: "" }, undefined, { draftPlan: "PLAN.md", planApproval: true })
  const { turn, cwd } = await run(Turns.begin(main))
  sh(cwd, "echo '- [ ] Write it' > PLAN.md")
  await run(Turns.settle(main, turn.turn_id))
  const approval = Gates.approve(owner, "todo_001")
  await run(refused("house_rule", Effect.provide(approval, policy(Machines.gate, "Approve", "refuse"))))
  expect((await run(approval)).changed).toMatchObject([{ text: "Write it" }])
})

scenario("work is judged once, so its todo ends as its commit says", function* () {
  const id = yield* add()
  let judged = 0
  const fickle = policy(Machines.evidence, "Judge", "blocked", () => judged++ > 0)
  yield* Effect.provide(once(delivers()), fickle)
  expect(judged).toBe(1)
  expect(yield* commits).toMatchObject([{ message: expect.stringContaining("Loopx-Grade: claimed") }])
  yield* todoIs(id, { status: "done", grade: "claimed" })
})

scenario("a prompt can be replaced, and a host is told whose turn it is", function* () {
  yield* add()
  const writer = Layer.succeed(Prompt.Writer, ({ todo }, standard) =>
    Effect.succeed(`${todo.text}|${standard.length > 0}`),
  )
  const agent = ({ request, caller }) =>
    Effect.andThen(
      Effect.sync(() => expect(request.caller).toEqual(caller)),
      idles,
    )
  expect((yield* Effect.provide(once(agent), writer)).prompts).toEqual(["Write the exporter|true"])
})

scenario("a model with only tools can plan, deliver, watch and close", function* () {
  const agent = Effect.fnUntraced(function* ({ caller, todoId, edit, request }) {
    expect(request.prompt).not.toContain("`loopx ")
    const tools = yield* AgentTools.handlers(caller)
    if (request.prompt.includes("loopx_report_monitor")) return yield* tools.loopx_report_monitor({ result: "Empty" })
    if (todoId !== "") return yield* Effect.andThen(edit({ made: "yes" }), tools.loopx_complete_todo({}))
    if (request.prompt.includes("Write it")) return yield* tools.loopx_refresh_state({ no_followup: true })
    expect(yield* Effect.flip(tools.loopx_add_todo({ text: 1 }))).toContain("cannot use these arguments")
    yield* tools.loopx_add_todo({ text: "Write it" })
  })
  const { outcomes, stopped } = yield* Effect.provide(run(agent), Prompt.layerTools)
  expect([outcomes, stopped]).toEqual(["planned delivered planned", "goal_closed"])
  yield* Monitors.add(owner, { text: "Watch the queue", cadenceMs: 60_000 })
  expect((yield* Effect.provide(once(agent), Prompt.layerTools)).outcomes).toBe("unchanged")
})

const scopes = [undefined, ["production:action:deploy"], ["resource:action:gpu"]]

scenario("passing over whole queues picks the todo that weighing each one picks", function* () {
  const watched = Interpreter.layer(Machines.gate)
  const agree = Effect.gen(function* () {
    const verdict = yield* Quota.shouldRun(main)
    expect(verdict).toEqual(yield* Effect.provide(Quota.shouldRun(main), watched))
    return verdict
  })
  const gates = [yield* ask({ decisionScope: scopes[1][0] }), yield* ask({ decisionScope: scopes[2][0] })]
  for (let number = 0; number < 90; number++) {
    const id = yield* add({ requiredDecisionScopes: scopes[number % 3], priority: number % 7 ? undefined : "P1" })
    if (number % 3 === 0 || number % 10 === 1) gates.push(yield* ask({ unblocksTodoId: id }))
  }
  expect(yield* agree).toMatchObject({
    should_run: false,
    interaction_contract: { user_channel: { open_questions: gates.length } },
  })
  const picked = new Set()
  for (const gate of gates.toReversed()) {
    yield* Gates.approve(owner, gate)
    picked.add((yield* agree).selected_todo?.todo_id)
  }
  expect(picked.size).toBeGreaterThan(5)
})
