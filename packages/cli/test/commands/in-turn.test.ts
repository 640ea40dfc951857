import { existsSync } from "node:fs"
import { join } from "node:path"
import { expect, it } from "vitest"
import { gitSandbox } from "../../../../tests/support/cli.ts"
import { goal } from "../../../../tests/support/connected.ts"

const inProcess = { process: false }

it("lets an agent plan, ask, report and deliver in its turns, and the owner take a delivery back", () => {
  const { box, json, error, text, stored } = goal("", gitSandbox())
  const turn = (work) => {
    const { env, turn_id } = json("turn begin", inProcess)
    work({ env })
    return json(`turn settle ${turn_id}`, inProcess)
  }

  const planned = turn((agent) => {
    json("todo add --text Export --validation-command 'test -f export.csv'", agent)
    const before = stored()
    for (const line of ["connect Mine", "configure-goal --max-cost-usd 999", "register-agent twin", "resume", "close"])
      expect(error(line, agent), line).toMatchObject({ status: 3, code: "owner_only" })
    expect(error("gate approve 2", agent)).toMatchObject({ status: 3, code: "owner_only" })
    expect(error("todo add X --agent-id twin", agent)).toMatchObject({ status: 3, code: "agent_mismatch" })
    expect(stored()).toBe(before)
  })
  expect(planned.outcome).toBe("planned")
  expect(json("gate approve 2").changed).toMatchObject([{ validation_command: "test -f export.csv" }])

  const asked = turn((agent) => expect(json("gate open --text 'Commas?'", agent).unblocks_todo_id).toBe("todo_001"))
  expect(asked.outcome).toBe("asked")
  json("gate approve 3")

  expect(turn((agent) => json("todo block --reason 'No disk'", agent)).outcome).toBe("blocked")
  expect(text("inbox")).toContain("No disk. Approve to try again")
  json("gate approve 4")

  const delivered = turn((agent) => {
    box.write({ "export.csv": "a,b\n" })
    expect(json("todo complete --evidence export.csv --note Written", agent)).toMatchObject({ pending: true })
  })
  expect(delivered).toMatchObject({ outcome: "delivered", grade: "proven" })
  expect(text("todo show 1")).toMatch(/Turns\n.*asked.*\n.*blocked.*\n.*delivered/)

  const rollback = `rollback ${delivered.turn_id} --reason 'Wrong columns'`
  box.write({ "export.csv": "edited later\n" })
  expect(error(rollback).status).toBe(3)
  box.git("checkout", "export.csv")
  expect(json(`${rollback} --dry-run`).paths).toEqual(["export.csv"])
  expect(box.read("export.csv")).toBe("a,b\n")
  expect(json(rollback).successor).toMatchObject({ text: "Export", status: "open" })
  expect(existsSync(join(box.dir, "export.csv"))).toBe(false)
})

it("lets an agent say what a monitor shows, and that nothing follows", () => {
  const { json } = goal()
  json("monitor add Replies --cadence daily")
  const look = json("turn begin", inProcess)
  expect(Object.keys(look).sort()).toEqual(["cwd", "env", "prompt", "should_run", "turn", "turn_id", "verdict"])
  expect(json("monitor poll --result 'None yet'", { env: look.env }).polls).toMatchObject([{ changed: false }])
  expect(json(`turn settle ${look.turn_id}`, inProcess).outcome).toBe("unchanged")

  json("connect Other")
  const plan = json("turn begin --goal-id other")
  json("refresh-state --no-follow-up --evidence README.md", { env: plan.env })
  json("turn settle", { env: plan.env })
  expect(json("quota should-run --goal-id other").state).toBe("terminal_no_followup")
})
