import { expect, it } from "@effect/vitest"
import { Goals, Todos } from "../../src/index.ts"
import { tick } from "../../src/model/plan/Ticking.ts"
import { owner, scenario } from "../views/support.ts"
import { fixture, load, outline, parse, refusal } from "./support.ts"

interface Expected {
  done: number
  words: Array<string>
  optional?: Array<string>
  after?: Record<string, Array<string>>
  detail?: Record<string, string>
}

for (const [name, expected] of Object.entries<Expected>(JSON.parse(fixture("expected.json")))) {
  it.effect(`reads ${name}`, () =>
    scenario(function* () {
      yield* load(fixture(name), name)
      const todos = yield* Todos.list(owner)
      const open = todos.filter(({ status }) => status === "open")
      const holding = (words: Array<string>) => words.map((word) => ({ text: expect.stringContaining(word) }))
      const named = (word: string) => open.find(({ text }) => text.includes(word))!
      expect(open).toMatchObject(holding(expected.words))
      expect(todos.filter(({ status }) => status === "done")).toHaveLength(expected.done)
      expect(yield* Todos.list(owner, { status: "suggested" })).toMatchObject(holding(expected.optional ?? []))
      for (const [word, after] of Object.entries(expected.after ?? {}))
        expect(named(word).waits_for ?? []).toEqual(after.map((each) => named(each).todo_id))
      for (const [word, detail] of Object.entries(expected.detail ?? {})) expect(named(word).context).toContain(detail)
    }),
  )
}

it.each([
  ["success criteria", "- [ ] a\n## Success Criteria\n- [ ] quick\n## Out of scope\n- [ ] b", ["a"]],
  ["a labelled list of criteria", "- [ ] a\n\n**Done when:**\n- [ ] quick\n\n## Next\n- [ ] b", ["a", "b"]],
  ["criteria that end before the next item", "- [ ] a\n\nAcceptance criteria:\n- quick\n- [ ] b", ["a", "b"]],
  ["facts with a tick", "## State\n- ✅ It builds\n## Work\n- [ ] a\n## Done\n- ✅ b", ["a", "x b"]],
  ["a phase that is called future", "## Phase 2 (Future)\n- [ ] a\n## 💡 Nice to have\n- [ ] b", ["a", "? b"]],
  [
    "priorities within phases",
    "## One\n### Low Priority\n- [ ] b\n### High Priority\n- [ ] a\n## Two\n### High Priority\n- [ ] c",
    ["a", "b", "c"],
  ],
  ["a numbered checklist", "- [ ] 1. a\n- [-] 2. b\n- [ ] 3. c", ["1. a", "3. c"]],
  [
    "Kiro's marks and repeated numbers",
    "- [x] 1. g\n  - [~] 1.1 a\n  - [x]* 1.2 b\n- [ ] 1. c\n  - [ ] step\n- [ ]* 2. g\n- [ ] 2.1 d",
    ["1.1 a", "x 1.2 b", "1. c", "? 2.1 d"],
  ],
  [
    "spec-kit's other boxes",
    "- [ ] **T001** [P] a\n  - [ ] step\n- [ ] T002 b\n- [ ] T003 ~~c~~\n## Checks\n- [ ] All pass",
    ["**T001** a", "T002 b"],
  ],
  [
    "odd task numbers",
    "### Task 2.5: a\n#### Step 1: x\n### Iteration 2a: b ✅\n### Task 3: c (optional)",
    ["Task 2.5: a", "x Iteration 2a: b", "? Task 3: c (optional)"],
  ],
  [
    "a list of progress",
    "## Progress\n- [x] Task 1\n- [ ] Task 2\n## Task 1: a\n## Task 2: b\n## Task 3: c\n**Status:** Done",
    ["x Task 1: a", "Task 2: b", "x Task 3: c"],
  ],
  [
    "quoted Markdown with fences",
    "### Task 1: a\n```markdown\n```sh\nx\n```\n### Task 9: quoted\n```\n### Task 2: b",
    ["Task 1: a", "Task 2: b"],
  ],
  [
    "numbered headings under Changes",
    "## Context\n### 1. Why\nx\n## Changes\n### 1. a\n- x\n### 2. b\n## Verification\n- [ ] y",
    ["1. a", "2. b"],
  ],
  [
    "phases in a numbered document",
    "# Todo app\n## 1. Aim\n- ❌ x\n## 2. Work\n### Phase 1: a\nx\n### Phase 2: b",
    ["Phase 1: a", "Phase 2: b"],
  ],
  [
    "pasted spaces and colours",
    "##\u00a0Task\u00a01:\u00a0a\n\u001b[32m## Task 2: b\u001b[0m",
    ["Task 1: a", "Task 2: b"],
  ],
  ["a checklist with an appendix of steps", "- [ ] a\n- [ ] b\n## Deploying\n### Step 1: Push\nx", ["a", "b"]],
  [
    "a roadmap's states",
    "# Roadmap\n## Legend\n- ✅ Done\n## ✅ Shipped\n- a\n## Phase 2\n- Maps\n  - ✅ b\n  - 🚧 c\n## Future\n- d",
    ["x a", "x b", "c", "d"],
  ],
  ["plain bullets beside ticked boxes", "## Done\n- [x] a\n## Planned\n- b", ["x a", "b"]],
  ["a list of steps among facts", "# Plan\n## Findings\n- x\n## Steps\n1. a\n2. b", ["a", "b"]],
  [
    "a list of features",
    '[{"description":"a","steps":["x"],"started":true,"complete":true},{"description":"b","complete":false}]',
    ["x a", "b"],
  ],
  [
    "tasks without a tag",
    '{"tasks":[{"id":"x","title":"a","status":"review"},{"id":2,"title":"b","status":"deferred"}]}',
    ["a", "? b"],
  ],
])("reads %s", (_, text, items) => expect(outline(text)).toEqual(items))

it("says which reading it took, and takes the other when told", () => {
  const text = "### Task 1: a\n- [ ] b\n## Success criteria\n- [ ] c"
  expect(parse(text)).toMatchObject({ format: "headings", successCriteria: ["c"] })
  expect(parse(text).notes.join()).toMatch(/--plan-format checklist.*Line 4/)
  expect(outline(text, "PLAN.md", { format: "checklist" })).toEqual(["b"])
  expect(outline(text, "PLAN.md", { format: "boxes" })).toEqual(["b", "c"])

  const tagged = '{"ui":{"tasks":[{"id":1,"title":"a"}]},"master":{"tasks":[{"id":1,"title":"b"}]}}'
  expect(parse(tagged)).toMatchObject({ items: [{ text: "b" }], notes: [expect.stringMatching(/^ui: .*--plan-tag/)] })
  expect(outline(tagged, "tasks.json", { tag: "ui" })).toEqual(["a"])
})

it("keeps an item's criteria apart, in every format that has them", () => {
  const criteria = (text: string) => parse(text).items.find(({ done }) => !done)!.criteria
  expect(criteria("- [ ] a\n  - Acceptance criteria:\n    - [ ] quick\n  - other")).toEqual(["quick"])
  expect(criteria("## Task 1: a\n**Acceptance Criteria:**\n- quick\n\nMore.\n- other")).toEqual(["quick"])
  expect(criteria(fixture("ralph-prd.json"))).toEqual(["A draw moves both players", "Typecheck passes"])
  expect(criteria(fixture("backlog-md.md"))).toContain("The queue keeps arrival order")
})

it("makes an issue wait for the issues of an epic, and for what holds its own epic", () => {
  const issue = (id: string, issue_type: string, ...links: Array<[string, string]>) =>
    JSON.stringify({
      id,
      title: id,
      issue_type,
      dependencies: links.map(([type, depends_on_id]) => ({ type, depends_on_id })),
    })
  const lines = [
    issue("first", "epic"),
    issue("second", "epic", ["blocks", "first"]),
    issue("b", "task", ["parent-child", "second"], ["related", "nothing"]),
    issue("a", "task", ["parent-child", "first"]),
  ]
  expect(parse(lines.join("\n")).needs).toEqual([[1], []])
})

it.effect("offers a plan's commands, and keeps its general sections with the goal", () =>
  scenario(function* () {
    const text = `${fixture("ralphex.md")}\n## Long\n${"word ".repeat(3000)}\n## Out of scope\nNo refunds.`
    expect((yield* load(text)).offered_check).toBe("true")
    const { goal } = yield* Goals.get(owner)
    expect(goal.validation_command).toBeUndefined()
    expect(goal.plans![0]!.rules).toMatch(/Finish one task[^]*Out of scope\nNo refunds/)
    expect(goal.plans![0]!.rules!.length).toBeLessThanOrEqual(8000)
  }),
)

const story = (id: string, ...dependsOn: Array<string>) => ({ id, title: id, passes: false, dependsOn })
const prd = (...userStories: Array<unknown>) => JSON.stringify({ userStories }, null, 2)

it.each([
  ["unknown_plan_format", '{"name":"x"}', "no known plan format"],
  ["malformed_plan", '{\n  "userStories": [\n  {,}]}', "line 3"],
  ["malformed_plan", '{"id":"a","title":"a"}\n{"id":', "PLAN.md:2"],
  ["malformed_plan", prd(story("a"), { title: 5 }), "story 2"],
  ["malformed_plan", "---\nid: T-1\ntitle: a: b\nstatus: Done\n---", "front matter"],
  ["unknown_dependency", prd(story("a", "z")), "story 1: a depends on z"],
  ["unknown_dependency", "- [ ] T001 a\n- [ ] T002 b (depends on T009)", "PLAN.md, line 2"],
  ["dependency_cycle", prd(story("c", "a"), story("a", "b"), story("b", "a")), "a → b → a"],
  ["empty_plan", prd(), "no todos"],
  ["empty_plan", "# Kettle\n## Acceptance criteria\n- [ ] quick", "--plan-format boxes"],
  ["plan_too_large", prd(...Array.from({ length: 2000 }, (_, n) => story(`s${n}`))), "lines"],
])("refuses with %s (%#)", (code, text, words) => {
  expect(refusal(text)).toMatchObject({ code, message: expect.stringContaining(words) })
})

it.each(["ralph-prd.json", "beads.jsonl", "backlog-md.md"])("reads %s from UTF-16 with CRLF", (name) => {
  const bytes = Buffer.from(`\ufeff${fixture(name).replaceAll("\n", "\r\n")}`, "utf16le")
  expect(parse(bytes, name)).toEqual(parse(fixture(name), name))
})

it.each([
  ["- [ ] a [ ]\r\n- [ ] b\r\n", "- [x] a [ ]\r\n- [ ] b\r\n"],
  [
    "### Task 1: a\n- [ ] b\n- [-] c\n### Task 2: d\n- [ ] e",
    "### Task 1: a\n- [x] b\n- [-] c\n### Task 2: d\n- [ ] e",
  ],
  ["- [-] 1. g\n- [-] 1.1 a\n- [ ]* 1.2 b", "- [x] 1. g\n- [x] 1.1 a\n- [ ]* 1.2 b"],
  ["- [ ] 1. g\n- [ ] 1.1 a\n- [ ] 1.2 b", "- [ ] 1. g\n- [x] 1.1 a\n- [ ] 1.2 b"],
])("ticks the first item of %j and nothing else", (before, after) => {
  for (const encoding of ["utf8", "utf16le"] as const) {
    const bytes = Buffer.from(`\ufeff${before}`, encoding)
    const plan = parse(bytes)
    expect(Buffer.from(tick(bytes, plan, plan.items[0]!)).toString(encoding)).toBe(`\ufeff${after}`)
  }
})
