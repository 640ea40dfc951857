import { existsSync } from "node:fs"
import { join } from "node:path"
import { expect, it } from "vitest"
import { sandbox } from "../../../../tests/support/cli.ts"

it("shows a delivery, a false claim, a loop and a gate with a fallback, away from the user's own store", () => {
  const box = sandbox()
  const env = { TMPDIR: box.root, LOOPX_STATE_DIR: join(box.dir, "own") }
  const { status, stdout, stderr } = box.run(["demo", "--format", "json"], { env })
  expect(status, stderr).toBe(0)
  expect(stderr).toContain("SCRIPTED")
  const { folder, turns, stopped } = JSON.parse(stdout)
  expect(turns.map((turn) => `${turn.todo_id} ${turn.ending} ${turn.grade ?? turn.outcome} ${turn.action}`)).toEqual([
    "todo_001 completed proven scoped_user_gate_fallback",
    "todo_002 completed failed scoped_user_gate_fallback",
    "todo_002 completed proven scoped_user_gate_fallback",
    "todo_004 looped failed scoped_user_gate_fallback",
    "todo_004 completed proven scoped_user_gate_fallback",
    "todo_003 completed claimed normal_run",
  ])
  expect(stopped).toBe("goal_closed")
  expect(box.git("-C", folder, "rev-list", "--count", "main..loopx/ship-csv-export")).toBe("4")
  expect(existsSync(env.LOOPX_STATE_DIR)).toBe(false)
})
