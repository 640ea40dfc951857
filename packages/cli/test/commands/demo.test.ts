import { existsSync } from "node:fs"
import { join } from "node:path"
import { expect, it } from "vitest"
import { sandbox } from "../../../../tests/support/cli.ts"

it("shows proofs, a false claim, a rejection, a loop, a gate with a fallback and the landing, away from the user's own store", () => {
  const box = sandbox()
  const env = { TMPDIR: box.root, LOOPX_STATE_DIR: join(box.dir, "own") }
  const { status, stdout, stderr } = box.run(["demo", "--format", "json"], { env })
  expect(status, stderr).toBe(0)
  expect(stderr).toContain("SCRIPTED")
  const { folder, turns, stopped } = JSON.parse(stdout)
  const told = (turn) =>
    `${turn.todo_id} ${turn.ending} ${turn.proof ?? turn.outcome} ${turn.review?.verdict} ${turn.action}`
  expect(turns.map(told)).toEqual([
    "todo_001 completed owner_check approved scoped_user_gate_fallback",
    "todo_002 completed failed undefined scoped_user_gate_fallback",
    "todo_002 completed failed rejected scoped_user_gate_fallback",
    "todo_002 completed new_tests approved scoped_user_gate_fallback",
    "todo_004 looped failed undefined scoped_user_gate_fallback",
    "todo_004 completed new_tests approved scoped_user_gate_fallback",
    "todo_003 completed none approved normal_run",
  ])
  expect(stopped).toBe("goal_closed")
  expect(box.git("-C", folder, "rev-list", "--count", "main^..main^2")).toBe("4")
  expect(box.git("-C", folder, "ls-files")).toMatch(/README\.md[^]*src\/csv\.js/)
  expect(existsSync(box.env.LOOPX_HOME)).toBe(false)
  expect(existsSync(env.LOOPX_STATE_DIR)).toBe(false)
})
