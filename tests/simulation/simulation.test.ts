import { spawnSync } from "node:child_process"
import { join } from "node:path"
import { expect, it } from "vitest"
import { explain, simulate } from "./simulate.ts"
import { faultKinds } from "./world.ts"

it("keeps every invariant under faults, and finishes the goal once they stop", async () => {
  const met = new Set<string>()
  for (let seed = 1; seed <= 30; seed++) {
    const result = await simulate(seed)
    if (result.violation) expect.fail(explain(result))
    for (const kind of faultKinds) if (result.injected[kind] > 0) met.add(kind)
    for (const outcome of result.outcomes) met.add(outcome)
  }
  expect([...met]).toEqual(expect.arrayContaining([...faultKinds, "delivered", "abandoned", "failed", "blocked"]))
})

it("tells the same story from the same seed", async () => {
  const [first, other, again] = [await simulate(30), await simulate(31), await simulate(30)]
  expect(again.trace).toEqual(first.trace)
  expect(other.trace).not.toEqual(first.trace)
})

it.each([
  {
    bug: "no fencing check",
    broken: "fence",
    file: "services/Authority.ts",
    line: "if (turn?.outcome)",
    instead: "if (false)",
  },
  {
    bug: "no reserved slots",
    broken: "budget",
    file: "facts/Budget.ts",
    line: " + budget.reserved_slots",
    instead: "",
  },
  {
    bug: "no scope check",
    broken: "gate",
    file: "facts/Holds.ts",
    line: "todo.required_decision_scopes ?? []",
    instead: "[]",
  },
  { bug: "a spend for every turn", broken: "spend", file: "writes/Turns.ts", line: "Number(spent)", instead: "1" },
])("finds a planted bug, $bug, and prints its seed", ({ broken, ...planted }) => {
  const [plant, run] = ["plant.ts", "run.ts"].map((name) => join(import.meta.dirname, name))
  const { status, stdout, stderr } = spawnSync(
    process.execPath,
    ["--no-warnings", "--conditions=@loopx/source", "--import", plant, run, "--seeds", "200"],
    { encoding: "utf8", env: { ...process.env, PLANTED_BUG: JSON.stringify(planted) } },
  )
  expect(stdout + stderr).toMatch(new RegExp(`^Seed (\\d+) failed: ${broken}: .*\\n.*--seed \\1\\n`))
  expect(status).toBe(1)
})
