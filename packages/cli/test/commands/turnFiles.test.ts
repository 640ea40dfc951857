import { expect, it } from "vitest"
import { gitSandbox } from "../../../../tests/support/cli.ts"

const numbers = (count: number) => Array.from({ length: count }, (_, at) => `line ${at}\n`).join("")

it("shows a delivered turn as git shows its commit, and rolls back only what it can", () => {
  const box = gitSandbox({ "old.txt": numbers(30), "gone.txt": "g\n", "run.sh": "r\n" })
  box.write({ "draft.md": "mine\n" })
  box.json(["connect", "Ship", "--goal-id", "g"])
  box.json(["todo", "add", "Do it", "--validation-command", "test -f fixed"])
  const agent = `if [ -f new.txt ]; then touch fixed; else
    mv old.txt new.txt; echo more >> new.txt; rm gone.txt draft.md; chmod +x run.sh; printf '\\0' > image
    seq -f 'a dependency that is pinned to version %g' 20000 > a.lock; for n in $(seq 60); do echo $n > z$n; done; fi`
  const { stdout } = box.run(["run", "--until-idle", "--command", agent], { process: false })
  expect(stdout).toMatch(/deleted draft\.md.* kept in refs\/loopx\/g\/kept\/[^]*New in commit \w+: a\.lock, fixed/)

  const [turn] = box.json(["log", "turn_002", "--patch"]).turns
  const counts = ({ binary, insertions, deletions }) => (binary ? "-\t-" : `${insertions}\t${deletions}`)
  const rows = turn.files.map((file) => `${counts(file)}\t${file.old_path ? `${file.old_path} => ` : ""}${file.path}`)
  expect(rows).toEqual(box.git("show", "--numstat", "--format=").split("\n"))
  const { files, insertions, deletions } = turn.diff
  expect(box.git("show", "--shortstat", "--format=")).toBe(
    ` ${files} files changed, ${insertions} insertions(+), ${deletions} deletion(-)`,
  )
  expect(box.run(["log", "turn_002"]).stdout).toMatch(
    /deleted +gone\.txt[^]*renamed +old\.txt -> new\.txt +\+1 -0[^]*run\.sh.*mode 100644 -> 100755/,
  )

  const hidden = Number(/cut short, (\d+) more lines/.exec(turn.patch)[1])
  expect([turn.patch.match(/^diff --git/gm).length, turn.patch.match(/^\+a dep/gm).length + hidden]).toEqual([
    files,
    20_000,
  ])
  const patchOf = (path: string) => box.json(["log", "turn_002", "--file", path]).turns[0].patch.trimEnd()
  expect(patchOf("a.lock").match(/^\+a dep/gm)).toHaveLength(20_000)
  expect(patchOf("new.txt")).toBe(box.git("show", "--format=", "--", "old.txt", "new.txt"))
  expect(box.error(["log", "turn_002", "--file", "other"]).code).toBe("unknown_file")

  expect(box.error(["rollback", "turn_001"])).toMatchObject({ status: 3, code: "completed_since" })
  expect(box.git("status", "--porcelain")).toBe("")
})

it("does not deliver a pass that a late write brought about", () => {
  const box = gitSandbox({ "a.txt": "a\n" })
  box.json(["connect", "Ship"])
  // It stands for a process that the agent left behind, and that writes while the check runs.
  const check = `if [ -f ../late ]; then rm ../late; echo good > a.txt; fi; grep good a.txt`
  box.json(["todo", "add", "Do it", "--validation-command", check])
  box.run(["run", "--max-turns", "1", "--command", "echo bad > a.txt; touch ../late"], { process: false })
  expect([box.json(["log"]).turns[0].outcome, box.git("rev-list", "--count", "HEAD")]).toEqual(["failed", "1"])
})

it("looks for the owner's edits when a run wakes, before it pays for a turn", async () => {
  const box = gitSandbox({ "a.txt": "a\n" })
  box.json(["connect", "Ship"])
  for (const name of ["one", "two"]) box.json(["todo", "add", name, "--validation-command", `test -f ${name}`])
  box.json(["gate", "open", "Go on?", "--unblocks-todo-id", "2"])
  const run = box.spawn(["run", "--command", "touch one"])
  await run.waitFor(/Waiting/)
  box.write({ "a.txt": "mine\n" })
  box.json(["gate", "approve", "3"])
  expect(await run.exited).toMatchObject({ status: 3, stderr: expect.stringContaining("uncommitted changes to a.txt") })
  expect(box.json(["log"]).turns).toHaveLength(1)
})
