import { expect, it } from "vitest"
import { project, unprotected } from "./project.ts"

it("works among the owner's uncommitted changes, and leaves their index and branch alone", async () => {
  const p = project()
  p.sh("echo staged >> a.txt; git add a.txt; echo unstaged >> a.txt")
  const state = "cksum .git/index; git branch; git rev-parse HEAD"
  const before = p.sh(state)
  const c = await p.open("in_place")
  const done = await c.deliver("w", "echo x >> a.txt")
  expect(done).toMatchObject({ commit: undefined, work: { files: 1, insertions: 1, deletions: 0 } })
  await c.turn("v", "echo y >> a.txt; rm b.txt")
  await expect(p.rollback(done)).rejects.toMatchObject({ code: "later_edits" })
  await c.call("park", "v")
  expect([p.read("a.txt"), p.read("b.txt")]).toEqual(["a\nstaged\nunstaged\nx\n", "b\n"])
  expect(await p.rollback(done)).toEqual({ paths: ["a.txt"], kept: `refs/loopx/g/turns/${done.turnId}/end` })
  expect([p.read("a.txt"), p.sh(state)]).toEqual(["a\nstaged\nunstaged\n", before])
  await expect(p.rollback({ turnId: "unknown" })).rejects.toMatchObject({ code: "no_snapshot" })
})

it("never puts a file back in the place of a later folder", async () => {
  const p = project()
  const c = await p.open("in_place")
  const done = await c.turn("w", "rm b.txt")
  p.write({ "b.txt/mine": "mine" })
  await expect(p.rollback(done)).rejects.toThrow("later edits to b.txt/mine.")
  await c.call("park", "w")
  expect(p.read("b.txt/mine")).toBe("mine")
})

it("sees, shows and parks changes outside git, and refuses to roll back", async () => {
  const p = project({ "a.txt": "a\r\n" }, "true")
  const c = await p.open("worktree")
  const done = await c.deliver("w", "echo x >> a.txt; mkdir node_modules; echo > node_modules/m; echo > .loopx/x")
  expect([c.mode, done.commit, done.paths]).toEqual(["plain", undefined, ["a.txt"]])
  expect(await p.use((workspace) => workspace.diff("g", { turnId: done.turnId }))).toContain("+x\n")
  await expect(p.rollback(done)).rejects.toMatchObject({ _tag: "Refused", code: "not_in_git" })
  await c.turn("v", "rm a.txt; echo n > n")
  await c.call("park", "v")
  expect([p.sh("ls -A | xargs"), p.read("a.txt")]).toEqual([".loopx a.txt node_modules", "a\r\nx\n"])

  const attempt = await c.begin("u", "git init -q; echo n > n")
  const settling = await p.open("branch", {}, { midTurn: true })
  expect((await settling.call("finish", attempt, unprotected)).paths).toEqual(["n"])
})

it("gives equal files one fingerprint, leaves huge files out, and cuts a long patch short", async () => {
  const p = project()
  const c = await p.open("in_place")
  const turn = await c.turn("w", "seq 100000 > long; dd if=/dev/null of=huge bs=1048576 seek=101")
  expect(turn.paths).toEqual(["long"])
  expect(await c.call("start", { turnId: "again", work: "w" })).toBe(turn.fingerprint)
  const patch = await p.use((workspace) => workspace.diff("g", { turnId: turn.turnId }))
  expect([patch.length < 201_000, patch.includes("cut short")]).toEqual([true, true])
  expect(await c.call("start", { turnId: "other", work: "v" })).not.toBe(turn.fingerprint)
})
