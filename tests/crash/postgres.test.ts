import { expect, it, onTestFinished } from "vitest"
import { sandbox } from "../support/cli.ts"
import { startPostgres } from "../support/postgres.ts"
import { project, record, sized, timeout, upTo } from "./project.ts"

it("loses nothing to PostgreSQL restarting, and the run goes on by itself", { timeout }, async () => {
  const server = await startPostgres()
  onTestFinished(server.dispose)
  const box = sandbox({ LOOPX_DATABASE_URL: server.database() })
  const { addWork, run, write, finish, timeOneRun } = project(box, ["main", "ada"])
  const span = await timeOneRun()

  let restarts = 0
  while (restarts < sized(2, 50)) {
    addWork(sized(2, 12))
    const running = run()
    await running.waitFor(/turn_\d+/)
    const isRunning = () => running.child.exitCode === null && restarts < sized(2, 50)
    while (isRunning()) {
      const writing = write()
      await upTo(span / 2)
      if (isRunning()) await server.restart(restarts++ % 2 === 0 ? "immediate" : "fast")
      await writing.exited
    }
    const result = await running.exited
    expect(result, result.stdout + result.stderr).toMatchObject({ status: 0 })
    expect(result.stdout).toContain("The goal is closed.")
  }
  record("PostgreSQL", { restarts, ...(await finish()) })
})
