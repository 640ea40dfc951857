import { existsSync, readdirSync, statSync } from "node:fs"
import { join } from "node:path"
import { describe, expect, it } from "vitest"
import { gitSandbox, sandbox } from "../../../../tests/support/cli.ts"
import { goal, words } from "../../../../tests/support/connected.ts"

describe("with a goal", () => {
  const { box, json, error, text, stored } = goal()
  box.write({
    "PLAN.md": "- [ ] First\n- [ ] Second\n- [x] Finished\n",
    "latin1.md": Buffer.from("- [ ] caf\xe9\n", "latin1"),
    "half.md": `- [ ] Fine\n- [ ] ${"x".repeat(20_001)}\n`,
    "huge.md": `- [ ] Fine\n${" ".repeat(20 * 1024 * 1024)}`,
  })
  json("todo import PLAN.md")
  json("gate open 'May I?' --unblocks-todo-id 1")
  const before = stored()

  it.each([
    ["todo complete --todo-id todo_999", 2, "unknown_todo", "todo_999"],
    ["todo list --goal-id nope", 2, "unknown_goal", "nope"],
    ["rollback turn_009", 2, "unknown_turn", "turn_009"],
    ["todo add X --agent-id ghost", 2, "unknown_agent", "ghost"],
    ["monitor poll --agent-id ghost", 2, "unknown_agent", "ghost"],
    ["register-agent fine Not/Fine", 2, "invalid_agent_id", "Not/Fine"],
    ["todo complete", 2, "missing_value", "--todo-id"],
    ["todo add X --text Y", 2, "given_twice", "--text"],
    ["todo add Fix the login", 2, "bad_usage", "login"],
    ["todo add X --priority P9", 2, "invalid_priority", "P9"],
    ["configure-goal --allowed-slots 3 --turn-timeout soon", 2, "invalid_duration", "--turn-timeout"],
    ["monitor add CI --cadence 30", 2, "ambiguous_duration", "--cadence"],
    ["configure-goal --quota-compute 2", 2, "out_of_range", "compute"],
    ["todo add X --resume-when whenever", 2, "invalid_condition", "whenever"],
    ["todo add X --resume-when todo_done:todo_999", 2, "unknown_todo", "todo_999"],
    ["todo defer 1 --resume-when todo_done:todo_002", 2, "dependency_cycle", "cycle"],
    ["gate defer --todo-id 4", 2, "missing_value", "--resume-when"],
    ["gate open 'May I?' --decision-scope production", 2, "invalid_scope", "production"],
    ["gate open 'owner gate'", 2, "no_question", "concrete question"],
    [`vision set --acceptance-summary A --vision-summary ${"v".repeat(421)}`, 2, "vision_budget_exceeded", "420"],
    ["todo import absent.md", 2, "unreadable_file", "no such file"],
    ["todo import latin1.md", 2, "unknown_encoding", "latin1.md"],
    ["todo import half.md", 2, "text_too_long", "line 2"],
    ["todo import huge.md", 2, "plan_too_large", "huge.md"],
    ["todo block 3 --reason Late", 3, "illegal_transition", "todo_003"],
    ["todo complete 1", 3, "gate_open", "todo_001"],
    ["quota scheduler-ack --reset-token 0123456789abcdef", 3, "stale_ack", "0123456789abcdef"],
    ["quota spend-slot --todo-id 2", 3, "no_validated_writeback", "validated"],
    ["gate approve 4 --agent-id main", 3, "owner_only", "owner"],
  ])("refuses %s", (line, status, code, cause) => {
    expect(error(line)).toEqual({
      status,
      code,
      message: expect.stringContaining(cause),
      hint: expect.stringMatching(/\w/),
    })
    expect(stored()).toBe(before)
  })

  it.each([
    "connect Another",
    "configure-goal --max-cost-usd 1",
    "todo add X",
    "todo complete 2",
    "gate approve 4",
    "monitor add CI --cadence 5m",
  ])("only previews %s --dry-run", (line) => {
    expect(json(`${line} --dry-run`).dry_run).toBe(true)
    expect(stored()).toBe(before)
  })

  it("does not take a todo's number for the value of a switch", () => {
    expect(text("todo supersede --dry-run 1")).toMatch(/^Dry run: nothing was changed.*\ntodo_001 +superseded/)
    expect(json("todo update --no-follow-up 1 --dry-run").no_followup).toBe(true)
    expect(error("todo archive --dry-run 0").code).toBe("unknown_todo")
    expect(stored()).toBe(before)
  })
})

it("makes no state folder unless a goal is connected", () => {
  const box = sandbox()
  expect(box.error(words("todo add X"))).toMatchObject({ status: 2, code: "no_goal" })
  expect(box.error(words("connect X --goal-id ../up"))).toMatchObject({ status: 2, code: "invalid_goal_id" })
  expect(box.error(words("connect X"), { env: { LOOPX_AGENT_ID: "main" } })).toMatchObject({
    status: 3,
    code: "owner_only",
  })
  expect(box.json(words("connect X --dry-run")).goal_id).toBe("x")
  expect(readdirSync(box.dir)).toEqual([])
})

it("keeps hostile text as text", () => {
  const { box, json, text } = goal()
  const hostile =
    "--help '); DROP TABLE loopx_todos; -- $(touch ran) `touch ran` \u001b[2J\u001b]0;title\u0007\u009b\u202e\ntodo_777  done"
  box.json(["todo", "add", "--text", hostile, "--context", hostile])
  box.json(["gate", "open", "--text", hostile, "--context", hostile, "--unblocks-todo-id", "1"])
  box.json(["evidence", "add", "--summary", hostile, "--todo-id", "1"])
  expect(json("todo show 1")).toMatchObject({
    text: hostile,
    gates: [{ text: hostile }],
    evidence: [{ summary: hostile }],
  })
  for (const line of ["todo list --all", "todo show 1", "inbox", "quota should-run", "todo list --format json"]) {
    const shown = text(line)
    expect(shown).toContain("DROP TABLE")
    expect(shown.replaceAll("\n", "")).not.toMatch(/[\p{Cc}\u202e]/u)
    expect(shown).not.toMatch(/^todo_777/m)
  }
  expect(existsSync(join(box.dir, "ran"))).toBe(false)
})

it("finds the goal from a subfolder and from a git worktree, and keeps its state private and out of git", () => {
  const { box, json } = goal("", gitSandbox({ "src/deep/PLAN.md": "- [ ] From below\n" }))
  box.git("worktree", "add", "--quiet", "../tree")
  json("todo import PLAN.md", { cwd: "src/deep" })
  json("todo add 'From the worktree'", { cwd: "../tree/src" })
  expect(json("connect 'Ship CSV export'", { cwd: "../tree" }).created).toBe(false)
  expect(json("todo list").todos).toMatchObject([{ text: "From below" }, { text: "From the worktree" }])

  expect(box.git("status", "--porcelain", "--ignored")).toBe("!! .loopx/")
  const modeOf = (path) => statSync(join(box.dir, path)).mode & 0o777
  expect([modeOf(".loopx"), modeOf(".loopx/state.db")]).toEqual([0o700, 0o600])
})
