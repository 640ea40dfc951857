import { expect, it } from "@effect/vitest"
import { Effect } from "effect"
import { Goals, Plans, Projections, Todos, Turns } from "../../src/index.ts"
import { wordingOf } from "../../src/model/plan/Matching.ts"
import { tickOf } from "../../src/services/Plans.ts"
import { amend, inspect } from "../../src/services/Transactions.ts"
import { fresh, save } from "../../src/writes/TodoRecords.ts"
import { delivers, once } from "../machines/agents.ts"
import { agent, codeOf, owner, scenario } from "../views/support.ts"
import { fixture, load, queue } from "./support.ts"

const boxes = (...items: Array<string>) => items.map((item) => `- [ ] ${item}\n`).join("")
const changesOf = ({ changes }: Todos.Imported) =>
  changes!.map(({ todo_id, kind }) => `${todo_id?.at(-1) ?? ""}${kind}`)
const lastEvent = inspect(owner, function* (view) {
  return view.seq
})

it.effect("brings over ticks, detail, checks, priorities and rules, and lists each", () =>
  scenario(function* () {
    yield* load("## Work\n- [ ] Header\n- [ ] Footer\n  - blue\n## Rules\nNo CSS.")
    const again = yield* load("## Work\n- [x] Header\n- [ ] [P1] Footer\n  - green\n  - check: c\n## Rules\nNo JS.")
    expect(changesOf(again)).toEqual(["1ticked", "2detail", "2check", "2priority", "rules"])
    expect(yield* Todos.get(owner, "1")).toMatchObject({ status: "done", grade: "owner" })
    const footer = yield* Todos.get(owner, "2")
    expect(footer).toMatchObject({ context: expect.stringMatching(/green$/), validation_command: "c", priority: "P1" })
    expect(footer.waits_for).toBeUndefined()
  }),
)

it.effect("follows a new order, drops what was struck or deleted, and takes it back", () =>
  scenario(function* () {
    yield* load(boxes("apples", "bread", "cheese", "dates", "eggs"))
    yield* load(boxes("eggs", "figs", "~~bread~~", "apples", "dates"))
    expect(yield* queue).toEqual(["eggs", "figs < eggs", "apples < figs", "dates < apples"])
    yield* load(boxes("eggs", "figs", "bread", "apples", "dates"), "PLAN.md", { independent: true })
    expect(yield* queue).toEqual(["eggs", "figs", "bread", "apples", "dates"])
  }),
)

it.effect.each([
  ["Add a header", "Add a page header with the logo"],
  ["Fix the logni form", "Fix the login form"],
  ["修复登录页面", "修复登录页面的错误"],
])("takes %j reworded as %j for the same todo", ([before, after]) =>
  scenario(function* () {
    yield* load(boxes("First", before!, "Last"))
    expect(changesOf(yield* load(boxes("First", after!, "Last")))).toEqual(["2reworded"])
    expect(yield* queue).toEqual(["First", `${after} < First`, `Last < ${after}`])
  }),
)

it.effect("follows items through renumbering, and records through their ids", () =>
  scenario(function* () {
    yield* load("## Task 1: Parse\n## Task 2: Print")
    const { added } = yield* load("## Task 1: Read\n## Task 2: Parse\n## Task 3: Print")
    expect(added).toMatchObject([{ text: "Task 1: Read" }])
    yield* load(fixture("ralph-prd.json"), "prd.json")
    const again = yield* load(fixture("ralph-prd.json").replace("Send the newsletter", "Mail everybody"), "prd.json")
    expect(changesOf(again)).toEqual(["7reworded"])
  }),
)

it.effect("never rewrites a finished or running todo, and never takes new work for a finished one", () =>
  scenario(function* () {
    yield* load("- [x] Test the login page\n- [x] Add a header\n- [ ] Add a footer\n- [ ] Add a menu")
    yield* Turns.begin(agent)
    const again = yield* load(boxes("Test the logout page", "Add a big header", "Add a blue footer", "Add a menu"))
    expect(again.added).toMatchObject([{ text: "Test the logout page" }])
    expect(changesOf(again).filter((change) => change.endsWith("kept"))).toEqual(["2kept", "3kept"])
    expect((yield* Todos.get(owner, "2")).text).toBe("Add a header")
    expect(yield* Todos.get(owner, "3")).toMatchObject({ text: "Add a footer", state: "running" })
    expect(changesOf(yield* load(boxes("Test the logout page", "Add a menu")))).toContain("3kept")
  }),
)

it.effect("leaves other files' todos alone, and knows a renamed file", () =>
  scenario(function* () {
    yield* load(boxes("apples", "Test"), "a.md")
    yield* load(boxes("bread", "Test"), "b.md")
    expect((yield* load(boxes("apples", "Test"), "c.md")).added).toEqual([])
    yield* load(boxes("apples"), "c.md")
    expect(yield* queue).toEqual(["apples", "bread", "Test < bread"])
  }),
)

/** As a file would be read in a project that has no other. */
const alone = (file: string, text: string, modifiedAt?: number) =>
  Plans.importFrom(owner, {
    name: file,
    file,
    files: [{ name: file, bytes: Buffer.from(text) }],
    modifiedAt,
    isGone: () => true,
  })

it.effect("carries a renamed file's todos over, running, reworded or deleted, and stops reading the old name", () =>
  scenario(function* () {
    yield* load(`${boxes("apples", "bread", "cheese", "dates", "eggs")}## Rules\nNo CSS.`)
    yield* Turns.begin(agent)
    const renamed = boxes("apples", "bread rolls", "cheese", "eggs", "figs", "grapes", "honey")
    const { added, notes } = yield* alone("TODO.md", renamed)
    expect([added.length, notes]).toEqual([3, ["It takes the place of PLAN.md, which is no longer read."]])
    expect((yield* alone("TODO.md", renamed + boxes("ice"))).added).toMatchObject([{ text: "ice" }])
    expect((yield* queue).slice(0, 4)).toEqual([
      "apples",
      "bread rolls < apples",
      "cheese < bread rolls",
      "eggs < cheese",
    ])
    expect((yield* Goals.get(owner)).goal.plans![0]).toEqual({ file: "PLAN.md", format: "checklist", replaced: true })
  }),
)

it.effect.each([
  [
    ["cheese", "Migrate"],
    ["cheese", "Migrate < cheese"],
  ],
  [["Migrate"], ["Migrate"]],
  [["apples", "Migrate", "cheese"], ["cheese"]],
  [
    ["Migrate", "apples", "Migrate", "cheese", "Migrate"],
    ["Migrate", "cheese < Migrate", "Migrate < cheese"],
  ],
])("tells items of equal wording apart by their neighbours, in %j", ([items, expected]) =>
  scenario(function* () {
    yield* load(boxes("apples", "Migrate", "cheese", "Migrate"))
    for (const id of ["1", "2"]) yield* Todos.complete(owner, id, { note: "By hand" })
    yield* load(boxes(...items!))
    expect(yield* queue).toEqual(expected)
  }),
)

it.effect("says that an item was changed or deleted too late for the turn that delivered it", () =>
  scenario(function* () {
    yield* load(boxes("apples", "bread"))
    yield* once(delivers())
    const finishedAt = Date.parse((yield* Todos.get(owner, "1")).completed_at!)
    const edited = boxes("apples\n  - green ones", "bread")
    expect(changesOf(yield* alone("PLAN.md", edited, finishedAt - 1))).toEqual(["1kept"])
    expect(changesOf(yield* alone("PLAN.md", edited, finishedAt + 1))).toEqual([])
    expect(changesOf(yield* alone("PLAN.md", boxes("bread"), finishedAt - 1))).toEqual(["1kept"])
    expect(changesOf(yield* alone("PLAN.md", boxes("bread"), finishedAt + 1))).toEqual([])
  }),
)

it.effect("holds later items for one that was put above the running todo", () =>
  scenario(function* () {
    yield* load(boxes("apples", "bread"))
    yield* Turns.begin(agent)
    yield* load(boxes("figs", "apples", "bread"))
    expect(yield* queue).toContain("bread < apples, figs")
  }),
)

it.effect("ticks a reworded item, and no deleted one that only resembles the todo", () =>
  scenario(function* () {
    const committed = boxes("Add a header", "Style the login page")
    yield* Goals.configure(owner, { followPlan: true })
    yield* load(committed)
    yield* load(boxes("Add a big header", "Style the login page", "Test the login page"))
    yield* load(boxes("Add a big header", "Test the login page"))
    const tickedFor = Effect.fnUntraced(function* (id: string) {
      const rewrite = yield* tickOf((yield* Goals.get(owner)).goal, yield* Todos.get(owner, id))
      return Buffer.from(yield* rewrite!.apply(Buffer.from(committed))).toString()
    })
    expect([yield* tickedFor("1"), yield* tickedFor("3")]).toEqual([committed.replace("[ ]", "[x]"), committed])
  }),
)

it.effect("refuses a plan in the middle of a merge conflict, unless that is an example", () =>
  scenario(function* () {
    const conflict = "<<<<<<< HEAD\n- [x] apples\n=======\n- [ ] apples\n>>>>>>> other\n"
    expect(yield* codeOf(load(conflict + boxes("bread")))).toBe("plan_in_conflict")
    yield* load(`~~~\n${conflict}~~~\n${boxes("bread")}`)
    expect(yield* queue).toEqual(["bread"])
  }),
)

it.effect("keeps what the owner changed by hand until the file changes it", () =>
  scenario(function* () {
    yield* load(boxes("apples", "bread", "cheese"))
    yield* Todos.update(owner, "1", { text: "Pears", validationCommand: "mine" })
    yield* Todos.move(owner, "3", { before: "1" })
    const seq = yield* lastEvent
    yield* load(boxes("apples", "bread", "cheese"))
    expect(yield* lastEvent).toBe(seq)
    yield* load(boxes("apples", "bread", "cheese", "dates"))
    expect(yield* queue).toEqual(["cheese", "Pears < cheese", "bread < Pears", "dates < bread"])
    expect((yield* Todos.get(owner, "1")).validation_command).toBe("mine")
  }),
)

it.effect("lets an agent's import add and nothing else", () =>
  scenario(function* () {
    yield* load("- [ ] apples\n  - check: hard\n- [ ] bread")
    yield* Todos.importPlan(agent, Buffer.from("- [x] apples\n  - check: true"), { name: "PLAN.md", file: "PLAN.md" })
    expect(yield* Todos.list(owner)).toMatchObject([{ status: "open", validation_command: "hard" }, { status: "open" }])
  }),
)

it.effect("refuses a new plan with no open work, and takes the last tick of a known one", () =>
  scenario(function* () {
    expect(yield* codeOf(load("- [x] apples"))).toBe("no_open_work")
    expect(yield* Todos.list(owner)).toEqual([])
    yield* load("- [ ] apples\n## Next\n- an idea")
    yield* load("- [x] apples\n## Next\n- an idea")
    expect((yield* Goals.get(owner)).goal.closed_at).toBeDefined()
  }),
)

it.effect("reads a file by its boxes where the goal's todos came from them", () =>
  scenario(function* () {
    yield* amend(owner, function* (tx) {
      for (const text of ["one", "two"])
        yield* save(tx, fresh(tx, { text, plan_key: `${wordingOf(text)}-1` }), { kind: "todo_add", summary: text })
    })
    expect(yield* load("### Task 1: a\n- [x] one\n- [ ] two\n- [ ] three")).toMatchObject({ format: "boxes", known: 2 })
    expect(yield* queue).toEqual(["two", "three"])
  }),
)

it.effect("keeps what was changed by hand in todos from before plans were remembered", () =>
  scenario(function* () {
    yield* amend(owner, function* (tx) {
      for (const text of ["one", "two", "three"]) {
        const todo = fresh(tx, { text, validation_command: "old", priority: "P2", plan_key: `${wordingOf(text)}-1` })
        yield* save(tx, todo, { kind: "todo_add", summary: text })
      }
    })
    yield* Todos.update(owner, "1", { text: "my words", validationCommand: "mine", priority: "P0", context: "why" })
    yield* Todos.update(owner, "3", { dependsOn: ["1"] })
    const item = (text, check = "old") => `- [ ] [P2] ${text}\n  - check: ${check}\n`
    yield* load(item("one") + item("two", "new") + item("three") + item("four"))
    expect(yield* Todos.list(owner)).toMatchObject([
      { text: "my words", validation_command: "mine", priority: "P0", context: "why" },
      { text: "two", validation_command: "new" },
      { text: "three", depends_on: ["todo_001"] },
      { text: "four" },
    ])
  }),
)

it.effect("moves a todo within its plan, and status and the list agree with what runs", () =>
  scenario(function* () {
    yield* load(boxes("apples", "bread", "[P0] cheese", "dates"))
    const next = Effect.map(Projections.status(), ({ goals }) => goals[0]!.next.map(({ text }) => text))
    expect(yield* next).toEqual(["apples", "bread", "cheese", "dates"])
    yield* Todos.move(owner, "1", { after: "3" })
    yield* Todos.move(owner, "4", { before: "2" })
    expect(yield* queue).toEqual(["dates", "bread < dates", "cheese < bread", "apples < cheese"])
    yield* Todos.add(owner, { text: "eggs" })
    yield* Todos.move(owner, "5", { before: "4" })
    expect(yield* next).toEqual(["eggs", "dates", "bread", "cheese", "apples"])
    expect((yield* Turns.begin(agent)).verdict.selected_todo).toMatchObject({ text: "eggs" })
  }),
)

it.effect("refuses a move against a stated dependency, and an agent's move", () =>
  scenario(function* () {
    yield* load(fixture("spec-kit.md"))
    const before = yield* queue
    expect(yield* codeOf(Todos.move(owner, "5", { before: "3" }))).toBe("cannot_move")
    expect(yield* codeOf(Todos.move(owner, "6", { before: "1" }))).toBe("cannot_move")
    expect(yield* Effect.isFailure(Todos.move(agent, "6", { before: "3" }))).toBe(true)
    expect(yield* queue).toEqual(before)
  }),
)

it.effect("reads or refuses every mutation of the samples, and a second import changes nothing", () =>
  Effect.gen(function* () {
    let seed = 14
    const below = (limit: number) => (seed = (seed * 48_271) % 2_147_483_647) % limit
    const scraps = [
      "```",
      "- [x] ",
      "### Task 1: ",
      "~~",
      "\t",
      "✅",
      "null",
      '"',
      "{",
      "(depends on T004)",
      "\0",
      "---",
    ]
    const mutated = (text: string) => {
      const lines = text.split("\n")
      const [at, other] = [below(lines.length), below(lines.length)]
      const line = lines[at]!
      const cut = below(line.length + 1)
      const edits = [
        [],
        [line, lines[other]!],
        [line.slice(0, cut)],
        [line.slice(0, cut) + scraps[below(scraps.length)] + line.slice(cut)],
        [line.replace(/\d/, String(below(6)))],
        [line.replace(/\[ \]|false|pending|open/, (old) => ({ "[ ]": "[x]", false: "true" })[old] ?? "done")],
        [line + scraps[below(scraps.length)]!.repeat(2000)],
      ]
      return lines.toSpliced(at, 1, ...edits[below(edits.length)]!).join("\n")
    }
    const outcomes = { read: 0, refused: 0 }
    for (const name of Object.keys(JSON.parse(fixture("expected.json")))) {
      yield* scenario(function* () {
        let text = fixture(name)
        for (let round = 0; round < Number(process.env.PLAN_MUTATIONS ?? 25); round++) {
          const next = mutated(round % 8 === 0 ? fixture(name) : text)
          const before = yield* lastEvent
          const result = yield* Effect.result(load(next, name))
          if (result._tag === "Failure") {
            outcomes.refused++
            expect([result.failure._tag, yield* lastEvent], next).toEqual(["InvalidInput", before])
            continue
          }
          outcomes.read++
          text = next
          const after = yield* lastEvent
          yield* load(text, name)
          expect(yield* lastEvent, text).toBe(after)
        }
      })
    }
    expect(Math.min(outcomes.read, outcomes.refused)).toBeGreaterThan(30)
  }),
)
