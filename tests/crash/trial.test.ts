import { existsSync } from "node:fs"
import { join } from "node:path"
import { expect, it, vi } from "vitest"
import { gitSandbox } from "../support/cli.ts"

it("loses nothing to a kill in the middle of a trial", async () => {
  const box = gitSandbox({ "app.txt": "old\n", ".gitignore": "*.local\n" })
  const [inTrial, worked] = [join(box.root, "in-trial"), join(box.root, "worked")]
  // It hangs the first time that it finds the test without the change.
  const check = `test -f test/a.sh || exit 0; sh test/a.sh && exit 0; test -f ${inTrial} || { touch ${inTrial}; sleep 100; }; exit 1`
  box.json(["connect", "Ship", "--workspace", "worktree", "--validation-command", check])
  box.json(["todo", "add", "Renew it"])
  const work = "echo new > app.txt; echo mine > notes.local; mkdir test; echo 'grep -q new app.txt' > test/a.sh"
  const agent = `if test -f ${worked}; then grep -q mine notes.local || exit 1; else touch ${worked}; ${work}; fi; loopx todo complete`
  const run = ["run", "--until-idle", "--command", agent]

  const first = box.spawn(run)
  await vi.waitFor(() => expect(existsSync(inTrial)).toBe(true), { timeout: 90_000 })
  first.child.kill("SIGKILL")
  await first.exited

  expect(box.json(run).stopped).toBe("goal_closed")
  expect(box.json(["log"]).turns).toMatchObject([
    { outcome: "delivered", proof: "new_tests" },
    { outcome: "abandoned" },
  ])
  expect(box.git("show", "loopx/ship:app.txt")).toBe("new")
})
