import { expect } from "@effect/vitest"
import { Effect } from "effect"
import { TestClock } from "effect/testing"
import { Facts, Gates, Machines, Monitors, Todos, Turns } from "../../src/index.ts"
import { type AgentScript, Files } from "../../src/testing/index.ts"
import { duringReview, reviewedBy, verdict } from "../turn/reviewers.ts"
import { delivers, idles, once, run } from "./agents.ts"
import {
  add,
  ask,
  goal,
  main,
  minutes,
  owner,
  questions,
  refused,
  scenario,
  spentSlots,
  table,
  todoIs,
  withPeer,
} from "./table.ts"

const turnOf = (agent: AgentScript) => Effect.map(once(agent), ({ turns }) => turns[0]!)
const chain = Effect.map(Facts.list(owner), (all) => all.map(({ kind }) => kind).toReversed())
const files = Files.use((pretend) => pretend.read())
const checked = { validationCommand: "test -f out.csv" }
const exports = delivers({ "out.csv": "a,b" })
const failed = { outcome: "failed", spent: false }
const watchInbox = Monitors.add(owner, { text: "The vendor's reply", cadenceMs: minutes(60) })

table(Machines.evidence, (row) => {
  row(
    "progress keeps its edits and is no attempt, up to a bound, and only with a change",
    "bundle > progress-made: progressed > bundle, bundle > progress-refused: failed > blocker",
    function* () {
      const id = yield* add(checked)
      const reports =
        (edits: Record<string, string>): AgentScript =>
        ({ caller, todoId, edit }) =>
          Effect.andThen(edit(edits), Todos.progress(caller, todoId, "Half of it"))
      expect(yield* turnOf(reports({ a: "1" }))).toMatchObject({ outcome: "progressed", spent: false })
      yield* todoIs(id, { status: "open", progress_turns: 1 })
      expect((yield* Todos.get(owner, id)).attempts).toBeUndefined()
      expect(yield* turnOf(reports({}))).toMatchObject({ ...failed, summary: expect.stringContaining("nothing") })
      expect(yield* turnOf(reports({ b: "2" }))).toMatchObject({ outcome: "progressed" })
      expect(yield* turnOf(reports({ c: "3" }))).toMatchObject(failed)
      expect(yield* turnOf(exports)).toMatchObject({ grade: "proven", diff: { files: 4 } })
    },
    { goal: { maxProgressTurns: 2 } },
  )
  row(
    "work for a todo's old words does not complete its new ones",
    "bundle > reworded: released > bundle",
    function* () {
      const id = yield* add()
      const turn = yield* turnOf((call) =>
        Effect.andThen(Todos.update(owner, id, { text: "Export JSON" }), exports(call)),
      )
      expect(turn).toMatchObject({ outcome: "released" })
      yield* todoIs(id, { status: "open" })
      const { prompts, outcomes } = yield* once(delivers({ "out.json": "[]" }))
      expect([prompts[0], outcomes]).toEqual([expect.stringMatching(/Export JSON[^]*reworded/), "delivered"])
      expect(Object.keys(yield* files)).toEqual(["out.csv", "out.json"])
    },
  )
  row("a pass of the old check says nothing of a new one", "bundle > checks-outdated: released > bundle", function* () {
    const id = yield* add(checked)
    yield* duringReview(once(exports), Todos.update(owner, id, { validationCommand: "test -f out.json" }))
    yield* todoIs(id, { status: "open", attempts: undefined })
    expect(yield* turnOf(delivers({ "out.json": "[]" }))).toMatchObject({ grade: "proven" })
  })
  row(
    "red to green is proven, and leaves a snapshot and an anchor",
    "hypothesis > collect: record > bundle, bundle > red-to-green: proven > validated_snapshot, validated_snapshot > roll-out: record > rollout_event, rollout_event > anchor: record > mutation_anchor",
    function* () {
      yield* add(checked)
      expect(yield* turnOf(({ edit }) => edit({ "out.csv": "a,b" }))).toMatchObject({ grade: "proven", spent: true })
      expect(yield* chain).toEqual(["validated_snapshot", "mutation_anchor"])
    },
  )
  row(
    "green before and after is no regression",
    "bundle > still-green: no_regression > validated_snapshot",
    function* () {
      yield* add()
      expect(yield* turnOf(delivers())).toMatchObject({ grade: "no_regression" })
    },
    { goal: { validationCommand: "npm test" } },
  )
  row(
    "without a check, evidence that resolves makes a claim",
    "bundle > unchecked: claimed > validated_snapshot",
    function* () {
      yield* add()
      expect(
        yield* turnOf(({ caller, todoId }) => Todos.complete(caller, todoId, { evidence: ["notes.md"] })),
      ).toMatchObject({ grade: "claimed" })
    },
    { files: { "notes.md": "" } },
  )
  row("an answer that comes early makes no failed attempt", "bundle > question-answered: asked > bundle", function* () {
    const id = yield* add()
    const asks: AgentScript = ({ caller }) => Effect.flatMap(ask({}, caller), (gate) => Gates.approve(owner, gate))
    expect(yield* turnOf(asks)).toMatchObject({ outcome: "asked" })
    yield* todoIs(id, { attempts: undefined })
  })
  row(
    "a tick is not the work",
    "bundle > pass-is-void: failed > blocker",
    function* () {
      yield* add()
      expect(yield* turnOf(delivers({ "PLAN.md": "- [x] Export" }))).toMatchObject(failed)
    },
    { files: { "PLAN.md": "- [ ] Export" } },
  )
  row("a reviewer sends work back", "bundle > review-rejected: failed > blocker", function* () {
    yield* add()
    expect(yield* reviewedBy(turnOf(delivers()), () => verdict("rejected", "Half of it"))).toMatchObject(failed)
  })
  row("a bare claim is nothing", "bundle > claim-without-substance: failed > blocker", function* () {
    yield* add()
    expect(
      yield* turnOf(({ caller, todoId }) => Todos.complete(caller, todoId, { evidence: ["notes.md"] })),
    ).toMatchObject(failed)
  })
  row("a change without a claim is flagged", "bundle > not-claimed: failed > blocker", function* () {
    yield* add()
    expect(yield* turnOf(({ edit }) => edit({ a: "1" }))).toMatchObject({ ...failed, flags: ["no_writeback"] })
  })
  row(
    "the goal's check has to stay green",
    "bundle > check-failed: failed > blocker",
    function* () {
      yield* add(checked)
      expect(yield* turnOf(delivers({ "out.csv": "a,b", lib: null }))).toMatchObject(failed)
      expect(yield* chain).toEqual(["blocker"])
    },
    { files: { lib: "" }, goal: { validationCommand: "test -f lib" } },
  )
  row(
    "a protected path fails the turn, and is restored",
    "bundle > protected-path-changed: failed > blocker",
    function* () {
      yield* add(checked)
      expect(yield* turnOf(delivers({ "out.csv": "a,b", "tests/a": "" }))).toMatchObject(failed)
      expect(yield* files).toEqual({ "out.csv": "a,b", "tests/a": "strict" })
    },
    { files: { "tests/a": "strict" }, goal: { protect: ["tests"] } },
  )
  row("a loop never completes, whatever the check says", "bundle > agent-stopped: failed > blocker", function* () {
    yield* add(checked)
    expect(
      yield* turnOf((turn) => Effect.andThen(exports(turn), turn.emit({ type: "end", outcome: "looped", detail: "" }))),
    ).toMatchObject(failed)
  })
  row("a failure before any token or tool call is no attempt", "bundle > never-began: released > bundle", function* () {
    const id = yield* add()
    expect(yield* turnOf(({ emit }) => emit({ type: "end", outcome: "failed", detail: "No." }))).toMatchObject({
      outcome: "released",
      cause: "launch",
    })
    yield* todoIs(id, { attempts: undefined })
  })
  row("an outage is no attempt", "bundle > no-attempt: released > bundle", function* () {
    const id = yield* add()
    expect(yield* turnOf(({ emit }) => emit({ type: "end", outcome: "unavailable", detail: "429" }))).toMatchObject({
      outcome: "released",
    })
    yield* todoIs(id, { attempts: undefined })
  })
  row(
    "a blocker leads to a question, and its answer to a new try",
    "bundle > blocker-reported: blocked > blocker",
    function* () {
      yield* add(checked)
      expect(yield* turnOf(({ caller, todoId }) => Todos.block(caller, todoId, "No schema."))).toMatchObject({
        outcome: "blocked",
        spent: false,
      })
      yield* Gates.approve(owner, (yield* questions)[0]!.todo_id, { answer: "It is in db/." })
      expect(yield* run(exports)).toMatchObject({
        outcomes: "delivered",
        prompts: [expect.stringContaining("It is in db/.")],
      })
    },
  )
  row("a blocker may lead to a successor", "blocker > carry-on: record > successor", function* () {
    const id = yield* add()
    yield* Todos.block(main, id, "No schema.")
    const { changed } = yield* Gates.reject(owner, (yield* questions)[0]!.todo_id, { instead: "Write the schema" })
    expect(changed).toMatchObject([{ status: "superseded" }, { status: "open", predecessor_todo_id: id }])
  })
  row("a question is no failure", "bundle > question-open: asked > bundle", function* () {
    const id = yield* add()
    expect(yield* run(({ caller }) => ask({}, caller))).toMatchObject({
      outcomes: "asked",
      stopped: "operator_gate_notify",
    })
    yield* todoIs(id, { attempts: undefined })
  })
  row("a todo that was dropped meanwhile stays dropped", "bundle > withdrawn: released > bundle", function* () {
    const id = yield* add(checked)
    expect(yield* turnOf((turn) => Effect.andThen(exports(turn), Todos.supersede(owner, id)))).toMatchObject({
      outcome: "released",
      spent: false,
    })
    yield* todoIs(id, { status: "superseded" })
  })
  row(
    "a repair that is no longer needed calls no agent",
    "bundle > already-green: unchanged > bundle",
    function* () {
      yield* add()
      yield* run(idles)
      yield* Gates.approve(owner, (yield* questions)[0]!.todo_id)
      yield* (yield* Files).edit({ "out.csv": "" })
      expect(yield* run(delivers())).toMatchObject({ outcomes: "unchanged delivered", prompts: [expect.any(String)] })
      expect((yield* goal).red_check).toBeUndefined()
    },
    { goal: checked },
  )
  row(
    "an observation spends only when it finds a change",
    "bundle > errand-unchanged: unchanged > bundle, bundle > errand-delivered: accepted > validated_snapshot, bundle > errand-noop: failed > blocker",
    function* () {
      yield* watchInbox
      const sees = (result: string) => turnOf(({ caller, todoId }) => Monitors.report(caller, todoId, { result }))
      expect(yield* turnOf(idles)).toMatchObject({ kind: "observe", ...failed })
      expect(yield* sees("Nothing")).toMatchObject({ outcome: "unchanged", spent: false })
      expect((yield* run(idles)).outcomes).toBe("")
      yield* TestClock.adjust("1 hour")
      expect(yield* sees("They agree")).toMatchObject({ outcome: "observed", spent: true })
      expect((yield* run(delivers())).prompts).toEqual([expect.stringContaining("They agree")])
    },
  )
  row(
    "a reviewed change needs no second judgement",
    "bundle > reviewed: accepted > validated_snapshot",
    function* () {
      yield* add(checked)
      yield* run(exports)
      yield* Gates.approve(owner, (yield* questions)[0]!.todo_id)
      expect((yield* run(idles)).turns).toMatchObject([{ kind: "merge", grade: "proven", spent: false }])
    },
    { ...withPeer, goal: { reviewFiles: 0 } },
  )
  row(
    "an attempt is not rolled back once its todo is complete",
    "blocker > completed-since: refuse > blocker",
    function* () {
      yield* add(checked)
      const { turn_id } = yield* turnOf(idles)
      yield* turnOf(exports)
      const before = yield* files
      expect(yield* Facts.previewRollback(owner, turn_id)).toMatchObject({ possible: false, code: "completed_since" })
      yield* refused("completed_since", Facts.rollback(owner, turn_id))
      expect(yield* files).toEqual(before)
    },
  )
  row(
    "a rolled-back attempt's reason reaches the next prompt",
    "blocker > compensate: record > rollback",
    function* () {
      yield* add(checked)
      const { turn_id } = yield* turnOf(({ caller, todoId }) => Todos.block(caller, todoId, "Stuck"))
      expect(yield* Facts.previewRollback(owner, turn_id)).toEqual({ possible: true, action: "tell", paths: [] })
      expect((yield* Facts.rollback(owner, turn_id, { reason: "Use the CSV library" })).successor).toBeNull()
      yield* Gates.approve(owner, (yield* questions)[0]!.todo_id)
      expect((yield* run(exports)).prompts).toEqual([expect.stringContaining("Use the CSV library")])
    },
  )
  row(
    "a change that waits for review is withdrawn, and one that was rejected leaves nothing",
    "mutation_anchor > compensate: record > rollback, mutation_anchor > nothing-to-take-back: refuse > mutation_anchor",
    function* () {
      yield* add(checked)
      const { turn_id } = yield* turnOf(exports)
      const { action, successor } = yield* Facts.rollback(owner, turn_id, { reason: "Too wide" })
      expect([action, successor?.status, yield* questions]).toEqual(["withdraw", "open", []])
      const again = yield* run(exports)
      expect(again).toMatchObject({ outcomes: "in_review", prompts: [expect.stringContaining("Too wide")] })
      yield* Gates.reject(owner, (yield* questions)[0]!.todo_id)
      yield* refused("nothing_to_take_back", Facts.rollback(owner, again.turns[0].turn_id))
      expect(yield* files).toEqual({})
    },
    { ...withPeer, goal: { reviewFiles: 0 } },
  )
  row(
    "a reviewed change is rolled back together with its merge",
    "mutation_anchor > compensate: record > rollback, rollback > already-rolled-back: refuse > rollback",
    function* () {
      yield* add(checked)
      const { turn_id } = yield* turnOf(exports)
      yield* Gates.approve(owner, (yield* questions)[0]!.todo_id)
      const merge = yield* turnOf(idles)
      expect(yield* Facts.rollback(owner, turn_id)).toMatchObject({ action: "revert", successor: { status: "open" } })
      yield* refused("already_rolled_back", Facts.rollback(owner, merge.turn_id))
      expect([merge.diff?.files, yield* files]).toEqual([1, {}])
    },
    { ...withPeer, goal: { reviewFiles: 0 } },
  )
  row(
    "a rollback adds to the chain, and opens a successor",
    "mutation_anchor > owner-only: refuse > mutation_anchor, mutation_anchor > compensate: record > rollback, rollback > carry-on: record > successor, rollback > already-rolled-back: refuse > rollback",
    function* () {
      yield* add(checked)
      const { turn_id } = yield* turnOf(exports)
      yield* refused("owner_only", Facts.rollback(main, turn_id))
      expect((yield* Facts.rollback(owner, turn_id)).successor).toMatchObject({
        status: "open",
        validation_command: checked.validationCommand,
      })
      yield* todoIs("todo_001", { status: "done", rolled_back: true })
      yield* refused("already_rolled_back", Facts.rollback(owner, turn_id))
      expect([yield* files, yield* spentSlots]).toEqual([{}, 1])
      expect(yield* chain).toEqual(["validated_snapshot", "mutation_anchor", "rollback"])
    },
  )
})

scenario("a hypothesis or a bundle changes no state", function* () {
  const todoId = yield* add()
  yield* Facts.add(main, { kind: "hypothesis", summary: "It is the encoding", todoId })
  yield* Facts.add(main, { refs: ["out.csv"], todoId })
  yield* todoIs(todoId, { state: "open" })
  expect(yield* chain).toEqual(["hypothesis", "bundle"])
})

scenario("a rollback is refused for a live turn, and over later edits", function* () {
  yield* add(checked)
  const { turn } = yield* Turns.begin(main)
  yield* refused("illegal_transition", Facts.rollback(owner, turn!.turn_id))
  yield* (yield* Files).edit({ "out.csv": "a,b" })
  yield* Turns.settle(main, turn!.turn_id)
  yield* (yield* Files).edit({ "out.csv": "a,b,c" })
  yield* refused("later_edits", Facts.rollback(owner, turn!.turn_id))
})
