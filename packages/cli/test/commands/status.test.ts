import { mkdirSync, readdirSync, rmSync } from "node:fs"
import { join } from "node:path"
import { expect, it, vi } from "vitest"
import { sandbox } from "../../../../tests/support/cli.ts"

it("says how to start where there is no project", () => {
  const box = sandbox()
  expect(box.run(["status"])).toMatchObject({ status: 0, stdout: expect.stringContaining("loopx start") })
  expect(box.json(["status"])).toEqual({ goals: [] })
  expect(readdirSync(box.dir)).toEqual([])
})

it("unblocks a goal by the commands that explain gives, and keeps users' text from the terminal", () => {
  const box = sandbox()
  box.json(["connect", "Other"])
  box.json(["connect", "Ship", "--max-cost-usd", "0"])
  const ship = ["--goal-id", "ship"]
  box.json([
    "todo",
    "add",
    "Deploy\u001b[2J\nNeeds you",
    "--required-decision-scope",
    "production:action:deploy",
    ...ship,
  ])
  const rules: Array<string> = []
  while (rules.length < 5) {
    const why = box.json(["explain", ...ship])
    rules.push(why.rules[0].rule)
    if (why.next_command.startsWith("loopx run")) break
    expect(box.exec("sh", ["-c", why.next_command]).status).toBe(0)
  }
  expect(rules).toEqual(["money-spent", "scope-unasked", "scoped-gate", "run"])
  expect(box.run(["status", ...ship]).stdout).toContain("\nNext\n  todo_001  Deploy Needs you\n")
  expect(box.run(["status"]).stdout).toMatch(/^other: ready.*\nship: ready/)
})

it("keeps a Markdown file fresh, tells when it is not, and overwrites nobody's plan", async () => {
  const box = sandbox()
  box.json(["connect", "Ship"])
  box.write({ "PLAN.md": "- [ ] Mine\n" })
  const to = (file: string, ...more: Array<string>) => ["report", "markdown", "--output", file, ...more]
  expect(box.error(to("PLAN.md"))).toMatchObject({ status: 2, code: "file_exists" })
  expect(box.read("PLAN.md")).toBe("- [ ] Mine\n")

  box.json(to("OUT.md"))
  box.write({ "OUT.md": `${box.read("OUT.md")}- [x] Forged\n` })
  expect(box.error(to("OUT.md", "--check")).status).toBe(3)
  await box.spawn(to("OUT.md", "--watch")).waitFor(/up to date/)
  expect(box.read("OUT.md")).not.toContain("Forged")
  box.json(["todo", "add", "<img src=x> [a](b)"])
  await vi.waitFor(() => expect(box.read("OUT.md")).toContain("- [ ] \\<img src=x\\> \\[a\\](b) (todo_001)"), 60_000)
})

it("covers projects that connected at the same moment, and outlives one that is gone", async () => {
  const box = sandbox()
  const names = ["a", "b", "c", "d"]
  for (const name of [...names, "private"]) mkdirSync(join(box.dir, name))
  await Promise.all(names.map((cwd) => box.spawn(["connect", "Ship"], { cwd }).exited))
  box.json(["connect", "Ship", "--no-global-sync"], { cwd: "private" })
  box.json(["gate", "open", "Which colour?"], { cwd: "c" })
  rmSync(join(box.dir, "d"), { recursive: true })

  const [a, b, c, d] = names.map((name) => join(box.dir, name))
  expect(box.json(["status", "--global"], { env: { LOOPX_STATE_DIR: join(a, ".loopx") } })).toMatchObject({
    goals: [{ project: a }, { project: b }, { project: c, phase: "needs_you" }],
    unreachable: [{ project: d }],
  })
  expect(box.json(["inbox", "--global"]).questions).toMatchObject([{ project: c }])
  expect(box.json(["sync-global", "--prune"]).pruned).toEqual([{ root: d, goal_id: "ship" }])
  expect(box.json(["quota", "plan", "--global"])).toMatchObject({
    verdicts: [{ project: c }, { project: a }, { project: b }],
    unreachable: [],
  })
})

it("connects in spite of a registry that cannot be written, and shows the repair", () => {
  const box = sandbox()
  box.write({ "../home/loopx": "a file where the folder should be" })
  expect(box.json(["connect", "Ship"]).onboarding.state).toBe("repair_needed")
  expect(box.run(["status"]).stdout).toContain("$ loopx sync-global")
  expect(box.error(["sync-global"])).toMatchObject({ status: 1, code: "registry_failed" })
  rmSync(box.env.LOOPX_HOME)
  expect(box.json(["sync-global"]).goals).toMatchObject([{ global: true }])
  expect(box.json(["status"]).goals[0].needs_you).toEqual([])
})
