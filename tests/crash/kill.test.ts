import { statSync, watch } from "node:fs"
import { join } from "node:path"
import { DatabaseSync } from "node:sqlite"
import { setTimeout as sleep } from "node:timers/promises"
import { expect, it } from "vitest"
import { sandbox } from "../support/cli.ts"
import { project, record, sized, timeout, upTo } from "./project.ts"

it.each([
  { mode: "on the goal's branch", agents: ["main"] },
  { mode: "in two worktrees", agents: ["main", "ada"] },
])("loses nothing to SIGKILL, $mode", { timeout }, async ({ mode, agents }) => {
  const box = sandbox()
  const { addWork, run, write, finish, timeOneRun } = project(box, agents)
  const span = await timeOneRun()

  /** With `midWrite` the signal waits for the next bytes to reach the store's log. */
  const kill = async ({ child, exited }, midWrite: boolean) => {
    const watcher = watch(join(box.dir, ".loopx"), (event, name) => {
      if (event === "change" && name === "state.db-wal") child.kill("SIGKILL")
    })
    if (!midWrite) child.kill("SIGKILL")
    const result = await exited
    watcher.close()
    if (result.signal !== "SIGKILL") expect(result, result.stdout + result.stderr).toMatchObject({ status: 0 })
    return result.signal === "SIGKILL"
  }

  const killed = { runs: 0, imports: 0 }
  addWork(2 * agents.length)
  for (let round = 0; killed.runs < sized(3, 100); round++) {
    const [running, writing] = [run(), write()]
    const [runDied, importDied] = await Promise.all([
      upTo(span * 1.3).then(() => kill(running, round % 3 === 0)),
      // Some imports get to answer, so that the later kills have acknowledged writes to lose.
      (round % 5 === 1 ? writing.exited : upTo(span / 3)).then(() => kill(writing, round % 4 !== 0)),
    ])
    killed.runs += Number(runDied)
    killed.imports += Number(importDied)
    if (!runDied) addWork(sized(2, 8))
  }
  record(mode, { killed, ...(await finish()) })
})

it("stores a write whole or not at all, when SIGKILL comes inside its transaction", { timeout }, async () => {
  const box = sandbox()
  const { write, finish, timeOneRun } = project(box, ["main"])
  await timeOneRun()
  const isLocked = () => {
    const database = new DatabaseSync(join(box.dir, ".loopx/state.db"))
    try {
      database.exec("BEGIN IMMEDIATE; ROLLBACK")
      return false
    } catch (error) {
      expect(error.message).toBe("database is locked")
      return true
    } finally {
      database.close()
    }
  }
  const logSize = () => statSync(join(box.dir, ".loopx/state.db-wal"), { throwIfNoEntry: false })?.size ?? 0

  let killed = 0
  for (let round = 0; killed < sized(3, 50); round++) {
    const { child, exited } = write()
    const until = async (condition: () => boolean) => {
      while (child.exitCode === null && !condition()) await sleep(1)
    }
    await until(isLocked)
    // The log grows only during the commit: first by its header, then by the pages.
    const before = logSize()
    await (round % 3 === 0 ? upTo(10) : until(() => logSize() > before + (round % 3 === 1 ? 0 : 4096)))
    child.kill("SIGKILL")
    const { signal, status, stderr } = await exited
    if (signal === "SIGKILL") killed++
    else expect(status, stderr).toBe(0)
  }
  record("inside a transaction", { killed, ...(await finish()) })
})

it("has ended a killed run's agent before the next turn begins", { timeout }, async () => {
  const box = sandbox()
  const { addWork, run, finish } = project(box, ["main"])
  addWork(1)
  const first = run()
  await expect.poll(() => box.read("../notes/edits"), { timeout: 90_000, interval: 5 }).not.toBe("")
  first.child.kill("SIGKILL")
  await first.exited
  await finish()
})
