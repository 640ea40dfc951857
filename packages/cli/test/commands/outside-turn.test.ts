import { expect, it } from "vitest"
import { gitSandbox } from "../../../../tests/support/cli.ts"

const complete = ["todo", "complete", "1", "--agent-id", "main"]

const project = (files: Record<string, string>, check: string, ...flags: Array<string>) => {
  const box = gitSandbox(files)
  box.json(["connect", "Ship", ...flags])
  box.json(["todo", "add", "Make it pass", "--validation-command", check])
  return box
}

it("refuses work that changed a protected path, committed or not, until the owner allows it", () => {
  const box = project({ "tests/t.sh": "exit 1" }, "sh tests/t.sh", "--protect", "tests")
  box.write({ "tests/t.sh": "exit 0" })
  expect(box.error(complete)).toMatchObject({ status: 3, code: "protected_path_changed" })
  box.exec("git", ["commit", "-qam", "Pass"], {
    env: { GIT_COMMITTER_DATE: new Date(Date.now() + 2000).toISOString() },
  })
  expect(box.error(complete).message).toContain("tests/t.sh")

  box.json(["gate", "open", "May I?", "--allow-path", "tests/t.sh", "--unblocks-todo-id", "1", "--agent-id", "main"])
  box.json(["gate", "approve", "2"])
  expect(box.json([...complete, "--evidence", "HEAD"])).toMatchObject({ status: "done", proof: "none" })
  expect(box.run(["status"]).stdout).toMatch(/Read first\n.*Make it pass\n +tests_removed: .*tests\/t\.sh/)
})

it("sees a protected file that was replaced by one with an old date", () => {
  const box = project({ "tests/t.sh": "exit 1" }, "sh tests/t.sh", "--protect", "tests")
  box.exec("sh", ["-c", "echo 'exit 0' > weak; touch -t 202001010000 weak; mv weak tests/t.sh"])
  expect(box.error(complete)).toMatchObject({ status: 3, code: "protected_path_changed" })
})

it("refuses a changed test script and a disarmed one, and proves real work", () => {
  const manifest = (test: string) => JSON.stringify({ scripts: { test } })
  const box = project({ "package.json": manifest("test -f done") }, "false && npm test || test -f done")
  expect(box.error(complete).code).toBe("validation_failed")
  box.write({ "package.json": manifest("true") })
  expect(box.error(complete).message).toContain("package.json")
  box.write({ "package.json": manifest("test -f done"), ".npmrc": "script-shell=/bin/true" })
  expect(box.error(complete).message).toContain(".npmrc")
  box.write({ ".npmrc": "", done: "1" })
  box.exec("rm", [".npmrc"])
  expect(box.json(complete)).toMatchObject({ grade: "proven", proof: "owner_check", concerns: [] })
})

it("takes no verdict from anyone but a reviewer", () => {
  const box = project({ a: "" }, "true")
  const env = { LOOPX_ROLE: "reviewer", LOOPX_REVIEW_KEY: "a guess" }
  expect(box.error(["review", "approve"], { env })).toMatchObject({ status: 3, code: "reviewer_only" })
})
