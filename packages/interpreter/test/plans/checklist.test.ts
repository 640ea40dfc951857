import { expect, it } from "@effect/vitest"
import { limits } from "../../src/model/plan/Reading.ts"
import { outline as texts, parse, refusal } from "./support.ts"

const plan = `---
tags:
  - [ ] metadata
---
# Shop

Keep the API stable.

## Login

- [ ] [P1] Fix \`login()\` for
  wrapped names <!-- ask -->
  - Names may hold spaces.
  - check: \`npm test -- login\`
* [X] 修复登录

\`\`\`md
- [ ] an example
\`\`\`

<!--
- [ ] a comment
-->

## Cart

Prices are in cents.

1. [ ] Add totals
  - check: test -f __init__.py && grep -q '*a*  \\* &amp; <b>' x
`

it("reads todos, with their checks and surroundings", () => {
  const { items, notes } = parse(plan)
  expect(items).toMatchObject([
    {
      text: "Fix `login()` for wrapped names",
      priority: "P1",
      done: false,
      check: "npm test -- login",
      boxes: [11],
      title: "Fix `login()` for",
    },
    { text: "修复登录", priority: undefined, done: true, check: undefined, boxes: [15] },
    { text: "Add totals", check: "test -f __init__.py && grep -q '*a*  \\* &amp; <b>' x" },
  ])
  expect(items[0]!.context).toMatch(
    /^Under: Shop > Login\n\nKeep the API stable[^]*Details:\n- Names may hold spaces.$/,
  )
  expect(items[2]!.context).toBe("Under: Shop > Cart\n\nKeep the API stable.\n\nPrices are in cents.")
  expect(notes).toEqual(["Line 17: the checkboxes in this code block were ignored."])
})

it.each([
  ["CRLF and a BOM", Buffer.from(`\ufeff${plan.replaceAll("\n", "\r\n")}`)],
  ["UTF-16LE", Buffer.from(`\ufeff${plan}`, "utf16le")],
  ["UTF-16BE", Buffer.from(`\ufeff${plan}`, "utf16le").swap16()],
])("reads %s alike", (_, bytes) => expect(parse(bytes)).toEqual(parse(plan)))

it.each([
  "+ [ ] a\n+ [ ] b",
  "1) [ ] a\n2) [ ] b",
  "-[ ] a\n-[] b",
  "[ ] a\n[ ]b",
  "• [ ] a\n☐ b",
  "- [ ] a\n - [ ] b",
  "    - [ ] a\n    - [ ] b",
  "> - [ ] a\n> - [ ] b",
  "### [ ] a\nwhy\n### [ ] b",
  "<details>\n- [ ] a\n- [ ] b\n</details>",
  "---\n- [ ] a\n\n---\n- [ ] b",
  "- Phase one\n  - [ ] a\n- [x](link)\n- [/] b",
])("finds both todos in %j", (text) => expect(texts(text)).toEqual(["a", "b"]))

it.each([
  ["  - **Check:** `a  b` passes", "a  b"],
  ["  check: a", "a"],
  ["\t\t- check: a", "a"],
  ["  - check: ``echo `date` ``", "echo `date`"],
  ["  - check: test `cat n` = 1", "test `cat n` = 1"],
  ["  - check: `a\n    b`", "a b"],
  ["  - check:\n    ```sh\n    a\n    b\n    ```", "a\nb"],
  ["  - check: a || b\n  - check: c", "(a || b\n) && c"],
])("reads the check %j", (text, check) => expect(parse(`- [ ] x\n${text}`).items).toMatchObject([{ text: "x", check }]))

it("puts sub-steps before the item that they make up", () => {
  expect(parse("- [ ] whole\n  - [x] one\n  - [ ] two\n    - check: b\n  - check: a\n- [ ] next").items).toMatchObject([
    { text: "one", done: true },
    { text: "two", check: "b", context: expect.stringContaining("Under: whole") },
    { text: "whole", check: "a" },
    { text: "next" },
  ])
})

it("takes plain items as todos only where the plan has no checkbox, and says so", () => {
  expect(parse("1. a\n   - why\n   - check: c\n2. b")).toMatchObject({
    items: [{ text: "a", check: "c", context: "Details:\n- why" }, { text: "b" }],
    notes: [expect.stringContaining("no checkboxes")],
  })
  expect(parse("- a rule\n- [ ] b\n- [-] dropped\n- [ ]")).toMatchObject({
    items: [{ text: "b", context: "- a rule" }],
    notes: [expect.stringContaining("Line 1: no checkbox"), expect.stringContaining("Lines 3, 4: empty or crossed")],
  })
})

it("bounds the context and keeps the nearest text", () => {
  const long = "word ".repeat(3000)
  const { context } = parse(`# A\n${long}\n## B\nnear ${long}\n- [ ] x\n  - nearest ${long}`).items[0]!
  expect(context.length).toBeLessThanOrEqual(limits.contextCharacters)
  expect(context).toMatch(/near word[^]*nearest word/)
})

it.each([
  ["empty_plan", "# Only prose", "- [ ] Fix"],
  ["empty_plan", "```\n- [ ] a", "outside code blocks"],
  ["plan_too_large", "x".repeat(limits.bytes + 1), "1 MiB"],
  ["plan_too_large", "- [ ] a\n".repeat(limits.lines + 1), "lines"],
  ["plan_too_deep", `${"> - ".repeat(10_000)}a`, "PLAN.md:1"],
  ["unknown_encoding", Buffer.from("- [ ] café", "latin1"), "UTF-8"],
  ["unclear_check", "- [ ] a\n  - check: `b` && `c`", "PLAN.md:2"],
  ["unclear_check", "- [ ] a\n  - check: b\n    c", "PLAN.md:2"],
  ["unclear_check", "- [ ] a\n  - check:", "PLAN.md:2"],
  ["stray_check", "- [ ] a\n- check: b", "PLAN.md:2"],
])("refuses with %s (%#)", (code, text, words) => {
  expect(refusal(text)).toMatchObject({ code, message: expect.stringContaining(words) })
})
