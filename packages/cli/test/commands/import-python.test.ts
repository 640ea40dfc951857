import { existsSync, globSync, readFileSync, statSync } from "node:fs"
import { join } from "node:path"
import { describe, expect, it } from "vitest"
import { type Sandbox, sandbox } from "../../../../tests/support/cli.ts"

const hoursAgo = (hours: number) => new Date(Date.now() - hours * 3_600_000).toISOString().replace(/\.\d+Z/, "+00:00")
const stateFile = ".codex/goals/shop/ACTIVE_GOAL_STATE.md"

const item = (line: string, metadata: string) => `- ${line}\n  <!-- loopx:todo ${metadata} -->`

const state = (...more: Array<string>) =>
  [
    '---\nstatus: active\nobjective: "Sell \\"gift\\" cards"\n---',
    "## Non-Goals\n\n- [ ] Not a todo, under this heading",
    "## User Todo",
    item("[ ] Go live?", "todo_id=todo_live task_class=user_gate unblocks_todo_id=todo_launch blocks_agent=kai"),
    item(
      "[x] May we use the card sandbox?",
      "todo_id=todo_leave task_class=user_gate decision_scope=resource:goal:cards global_gate=true decision_outcome=approve",
    ),
    "## Agent Todo",
    item("[ ] [P0] Launch", "todo_id=todo_launch claimed_by=kai required_write_scopes=src%2F**"),
    "* [ ] [P1] Redeem a card\n  at the till\n  <!-- loopx: todo_id=todo_020 claimed_by=kai " +
      "required_decision_scopes=resource:action:cards validation_command_argv=%5B%22test%22%2C%22-f%22%2C%22a%20b%22%5D -->",
    item("[-] Print the cards", "todo_id=todo_print resume_when=todo_done:todo_020"),
    item("[-] Wait for a ghost", "todo_id=todo_ghost resume_when=todo_done:todo_gone"),
    item("[ ] Wipe the test cards", "todo_id=todo_wipe required_decision_scopes=whatever"),
    item("[ ] Watch refunds", "todo_id=todo_watch action_kind=poll cadence=2h next_due_at=2999-01-01T00:00:00%2B00:00"),
    "- [ ] [P4] 翻译收据",
    "```\n- [ ] An example in a fence\n```",
    ...more,
    "## Completed Work Archive",
    item("[x] Design the card", "todo_id=todo_design evidence=looks%20right completed_at=2020-02-03T04:05:06%2B00:00"),
    item("[x] Redeem online", "todo_id=todo_online note=superseded superseded_by=todo_020"),
  ].join("\n\n")

const pythonProject = (): Sandbox => {
  const box = sandbox()
  const quota = (at: string, classification: string, file: string, event: object) => {
    box.write({ [`../runtime/goals/shop/runs/${file}`]: JSON.stringify({ quota_event: event }) })
    return { generated_at: at, classification, agent_id: "kai", json_path: `/elsewhere/runs/${file}` }
  }
  const voided = hoursAgo(3)
  const vision = { vision_patch: { vision_summary: "Own the till" } }
  const runs = [
    { generated_at: hoursAgo(50), classification: "designed", agent_id: "kai", agent_vision: vision },
    quota(hoursAgo(49), "quota_slot_spent", "old.json", { slots: 5 }),
    quota(voided, "quota_slot_spent", "mistake.json", { slots: 1 }),
    quota(hoursAgo(2), "quota_slot_spent", "recent.json", { slots: 2 }),
    quota(hoursAgo(1), "quota_slot_voided", "void.json", { slots: 1, voided_run_generated_at: voided }),
  ]
  const goals = [
    { id: "shop", state_file: stateFile, coordination: { registered_agents: ["kai"] }, quota: { allowed_slots: 9 } },
    { id: "lost", state_file: "missing.md" },
  ]
  box.write({
    ".loopx/registry.json": JSON.stringify({ common_runtime_root: join(box.root, "runtime"), goals }),
    [stateFile]: state(),
    "../runtime/goals/shop/runs/index.jsonl": `${runs.map((run) => JSON.stringify(run)).join("\n")}\n{"generated_at": "20`,
    "../runtime/goals/shop/task-leases/todo_020.json": "{}",
  })
  return box
}

const importing = ["import", "loopx-python"]
const todosOf = (box: Sandbox) =>
  Object.fromEntries(box.json(["todo", "list", "--all"]).todos.map((todo) => [todo.todo_id, todo]))

describe("loopx import loopx-python", () => {
  it("carries a goal over, in the Python project's own folder, and leaves its files as they are", () => {
    const box = pythonProject()
    const sources = globSync(["project/.*/**", "runtime/**"], { cwd: box.root })
      .map((path) => join(box.root, path))
      .filter((path) => statSync(path).isFile())
    const contents = () => sources.map((path) => [readFileSync(path, "utf8"), statSync(path).mtimeMs])
    const before = contents()
    expect(before).toHaveLength(8)

    const report = box.json(importing)
    expect(report.goals).toEqual([
      {
        goal_id: "shop",
        created: true,
        added: { agents: 1, todos: 11, runs: 5, spends: 3 },
        commands: ["test -f 'a b'"],
      },
    ])
    expect(report.not_carried_over.map((note) => note.subject).toSorted()).toEqual([
      "goal lost",
      "runs/index.jsonl:6",
      "state file",
      "task-leases",
      "todo_ghost",
      "todo_launch",
      "todo_wipe",
      "todo_wipe",
      "vision of kai",
    ])
    expect(todosOf(box)).toMatchObject({
      todo_live: { task_class: "user_gate", status: "open", unblocks_todo_id: "todo_launch" },
      todo_020: { text: "Redeem a card at the till", priority: "P1", claimed_by: "kai" },
      todo_print: { status: "deferred", resume_when: "todo_done:todo_020" },
      todo_ghost: { status: "deferred" },
      todo_wipe: { status: "blocked" },
      todo_watch: { monitor: { cadence_ms: 7_200_000, next_due_at: "2999-01-01T00:00:00.000Z" } },
      todo_design: { status: "done", grade: "claimed", archived: true, completed_at: "2020-02-03T04:05:06.000Z" },
      todo_online: { status: "superseded", superseded_by: "todo_020" },
    })
    // The gate holds the launch, the standing approval covers the next todo, and one spend is still in the window.
    expect(box.json(["quota", "should-run"])).toMatchObject({
      should_run: true,
      selected_todo: { todo_id: "todo_020" },
      quota: { allowed_slots: 9, spent_slots: 2 },
      interaction_contract: { user_channel: { action_required: true } },
    })
    box.json(["gate", "approve", "--todo-id", "todo_live"])
    expect(box.json(["quota", "should-run"]).selected_todo.todo_id).toBe("todo_launch")
    expect(contents()).toEqual(before)
  })

  it("adds only what is new, and never lets two todos share an id", () => {
    const box = pythonProject()
    box.json(importing)
    const { todo_id: own } = box.json(["todo", "add", "Made in loopx"])
    expect(Number(own.slice(5))).toBeGreaterThan(20)
    const before = todosOf(box)
    expect(box.json(importing).goals[0].added).toEqual({ agents: 0, todos: 0, runs: 0, spends: 0 })
    expect(todosOf(box)).toEqual(before)

    const edited = state(item("[ ] A clash", `todo_id=${own}`), "- [ ] Brand new").replace("[ ] [P0]", "[x] [P0]")
    box.write({ [stateFile]: `\uFEFF${edited.replaceAll("\n", "\r\n")}` })
    const { goals, not_carried_over } = box.json(importing)
    expect(goals[0].added.todos).toBe(1)
    expect(JSON.stringify(not_carried_over)).toMatch(/todo_launch.*has changed since.*A clash/)
    expect(todosOf(box)).toMatchObject(before)
  })

  it("makes no store for a wrong folder or a preview, and keeps out of a goal that is not its own", () => {
    const box = pythonProject()
    box.write({ "../new/README.md": "" })
    const there = { cwd: "../new" }
    const from = [...importing, "--project", box.dir]
    expect(box.error(importing, there)).toMatchObject({ status: 2, code: "unreadable_source" })
    expect(box.error([...from, "--runtime-root", "nowhere"], there).status).toBe(2)
    expect(box.error(from, { ...there, env: { LOOPX_AGENT_ID: "kai" } }).code).toBe("owner_only")
    expect(box.run([...from, "--dry-run"], there).stdout).toContain("goal shop: 11 todos")
    expect(existsSync(join(box.root, "new/.loopx"))).toBe(false)

    box.json(["connect", "--objective", "Something else", "--goal-id", "shop"], there)
    expect(box.error(from, there)).toMatchObject({ status: 3, code: "goal_exists" })
  })
})
