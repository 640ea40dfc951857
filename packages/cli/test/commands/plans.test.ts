import { existsSync } from "node:fs"
import { join } from "node:path"
import { expect, it } from "vitest"
import { sandbox } from "../../../../tests/support/cli.ts"
import { agent, commit, planOf, project } from "./journey.ts"

const inProcess = { process: false }
const branch = "loopx/ship-it"
const texts = (box) => box.json(["todo", "list"]).todos.map(({ text, status }) => `${status} ${text}`)

it("imports a Backlog.md folder, says how it read it, and lists what a second import changes", () => {
  const box = sandbox()
  const task = (id: number, title: string, more = "") =>
    `---\nid: TASK-${id}\ntitle: ${title}\nstatus: To Do\nassignee: [@someone]\n${more}---\n`
  box.write({
    "backlog/tasks/task-10.md": task(10, "Paint"),
    "backlog/tasks/task-2.md": task(2, "Furnish", "dependencies: [task-10, task-1]\n"),
    "backlog/tasks/README.md": "Notes",
    "backlog/completed/task-1.md": task(1, "Build"),
  })
  box.json(["connect", "House"])
  expect(box.run(["todo", "import", "backlog"]).stdout).toMatch(/^Read as Backlog.md's tasks.*\n.*README.md: no task/)
  expect(texts(box)).toEqual(["done Build", "open Paint", "open Furnish"])

  box.write({ "backlog/tasks/task-10.md": task(10, "Varnish") })
  expect(box.run(["todo", "import", "tasks"], { cwd: "backlog" }).stdout).toMatch(/todo_003 +reworded +Now: Varnish/)
  expect(box.error(["todo", "move", "2", "--before", "3"])).toMatchObject({ status: 3, code: "cannot_move" })
  box.json(["note", "Use oil", "--todo-id", "3"])
  expect(box.run(["note", "--todo-id", "3"]).stdout).toContain("1. Use oil")
})

it("picks up the owner's edits and not the agent's, ticks each item in its commit, and rolls back and lands", () => {
  const box = project()
  const edited = planOf("Ship it", "1.txt", "2.txt", "3.txt").replace("- [ ] Write 2.txt", "- [ ] Write 2.txt now")
  box.write({ "../edited.md": edited })
  const scripts = {
    1: `cp ${box.root}/edited.md ${box.dir}/PLAN.md; sed -i 's/test -f 2.txt/true/; s/\\[ \\]/[x]/' PLAN.md; echo > 1.txt`,
  }
  const { stdout } = box.run(["start", "PLAN.md", ...agent(box, scripts)], inProcess)
  expect(stdout).toMatch(/From PLAN.md:[^]*Write 3.txt[^]*reworded[^]*3 turns: 3 delivered/)
  expect(box.json(["todo", "show", "2"])).toMatchObject({ validation_command: "test -f 2.txt", grade: "proven" })
  const ticked = planOf("Ship it", "1.txt", "2.txt").replace("[ ]", "[x]")
  expect(box.git("show", `${branch}~2:PLAN.md`)).toBe(ticked.trimEnd())
  expect(box.git("show", `${branch}:PLAN.md`)).not.toContain("[ ]")

  box.json(["rollback", "turn_001"])
  expect(box.git("show", `${branch}:PLAN.md`)).toMatch(/\[ \] Write 1[^]*\[x\] Write 2/)
  box.json(["run", ...agent(box, { 4: "echo > 1.txt" })], inProcess)
  commit(box, { "PLAN.md": edited })
  box.json(["land", "--merge"])
  expect(box.read("PLAN.md")).toBe(edited.replace("[ ]", "[x]"))
})

it("ticks neighbouring items from agents that work side by side", () => {
  const box = project({ "PLAN.md": "# Ship it\n- [ ] One\n- [ ] Two\n- [ ] Three\n" })
  const claim = "echo > $n.txt; sed -i 's/\\[ \\]/[x]/' PLAN.md; loopx todo complete"
  const flags = ["--independent", "--parallel", "2", ...agent(box, { 1: claim, 2: claim, 3: claim })]
  expect(box.json(["start", "PLAN.md", ...flags], inProcess).outcomes).toEqual({ delivered: 3 })
  expect(box.git("show", `${branch}:PLAN.md`)).toBe("# Ship it\n- [x] One\n- [x] Two\n- [x] Three")
})

it("hands a cut-off turn's edits to whichever agent takes its item up", () => {
  const box = project({ "PLAN.md": "# Ship it\n- [ ] One\n- [ ] Two\n" })
  const overspends = `echo '{"type":"usage","cost_usd":30}'`
  const half = agent(box, { 1: "exit 1", 2: `echo > half.txt; ${overspends}; ${overspends}; sleep 20` })
  box.json(["start", "PLAN.md", "--independent", "--parallel", "2", "--max-turns", "2", ...half], inProcess)
  box.json(["todo", "supersede", "1"])
  const rest = agent(box, { 2: "mv half.txt whole.txt; loopx todo complete" })
  box.json(["start", "PLAN.md", "--max-cost-usd", "100", ...rest], inProcess)
  expect(box.json(["log"]).turns.find(({ outcome }) => outcome === "delivered")).toMatchObject({ agent_id: "main" })
  expect(box.git("ls-tree", "--name-only", branch)).toContain("whole.txt")
})

it("in the owner's folder, ticks, and leaves edits made during a turn to the owner's own import", () => {
  const box = project({ "PLAN.md": planOf("Ship it", "1.txt", "2.txt", "3.txt") })
  const weakens = agent(box, { 2: "sed -i 's/test -f 3.txt/true/' PLAN.md; echo > 2.txt" })
  const start = ["start", "PLAN.md", "--workspace", "checkout", ...weakens]
  box.json([...start, "--max-turns", "2"], inProcess)
  expect(box.git("show", "HEAD~1:PLAN.md")).toMatch(/\[x\] Write 1[^]*\[ \] Write 2/)
  expect(box.git("status", "--short")).toBe("")
  expect(box.run(start, inProcess).stdout).toContain("cannot tell whose edits")
  expect(box.json(["todo", "show", "3"])).toMatchObject({ validation_command: "test -f 3.txt", grade: "proven" })
})

const planner = (box, drafts: Array<string>) => {
  for (const [index, draft] of drafts.entries()) box.write({ [`../turn_00${index + 1}.md`]: draft })
  const file = `${box.root}/$LOOPX_TURN_ID`
  const script = `cat > ${file}.prompt; if [ -z "$LOOPX_TODO_ID" ]; then cp ${file}.md LOOPX_PLAN.md; else touch a b; fi`
  return ["start", "--objective", "Ship it", "--command", script, "--until-idle"]
}

it("from an objective, has a plan written, and runs nothing until the owner approves it as they edited it", () => {
  const box = project()
  const start = planner(box, [
    "Only prose.",
    planOf("First", "x"),
    `${planOf("Second", "z")}## Validation Commands\n- \`touch ${box.root}/ran\``,
  ])
  expect(box.json(start, inProcess).outcomes).toEqual({ failed: 1, planned: 1 })
  expect(box.read("../turn_002.prompt")).toMatch(/could not be used.*has no todos/)
  box.json(["gate", "reject", "todo_001", "--answer", "Too small"])
  expect(box.run(start, inProcess).stdout).toContain("Read .loopx/plans/ship-it-2.md, the agent's plan of 1 item")
  expect(box.read("../turn_003.prompt")).toMatch(/Too small[^]*ship-it\.md/)
  expect([texts(box), existsSync(join(box.root, "ran")), box.git("status", "--short")]).toEqual([[], false, ""])

  const file = ".loopx/plans/ship-it-2.md"
  const draft = box.read(file)
  box.write({ [file]: "" })
  expect(box.error(["gate", "approve", "todo_002"]).code).toBe("empty_plan")
  box.write({ [file]: draft.replaceAll(" z", " a") })
  box.json(["gate", "approve", "todo_002"])
  expect(box.json(start, inProcess)).toMatchObject({ turns: 1, stopped: "goal_closed" })
  expect([texts(box), existsSync(join(box.root, "ran"))]).toEqual([["done Write a"], true])
})

it("with --yes runs the agent's plan at once", () => {
  const box = project()
  const ran = box.json([...planner(box, [planOf("Plan", "a")]), "--yes"], inProcess)
  expect(ran).toMatchObject({ stopped: "goal_closed", outcomes: { planned: 1, delivered: 1 } })
})
