import { Effect } from "effect"
import { execFileSync } from "node:child_process"
import { join } from "node:path"
import { expect, it } from "vitest"
import { at, init, project, scratch } from "./project.ts"

const status = "git status --porcelain"
const plan = "- [ ] one\n- [ ] two\n"
const tick = {
  path: "PLAN.md",
  apply: (bytes) => Effect.succeed(Buffer.from(Buffer.from(bytes).toString().replace("[ ]", "[x]"))),
}
const [major = 0, minor = 0] = execFileSync("git", ["version"], { encoding: "utf8" }).match(/\d+/g).map(Number)

it.each([
  ["a base whose name is not ASCII", "git clone -q $FROM .; git branch -m función", "función"],
  ["a worktree of a bare repository", "git clone -q --bare $FROM ../bare; git -C ../bare worktree add -q $PWD main"],
  ["a git folder that lies apart", "git clone -q --separate-git-dir ../git $FROM ."],
  ["core.ignoreStat", "git clone -q $FROM .; git config core.ignoreStat true"],
])("parks, delivers and lands with %s", async (_, setup, base = "main") => {
  const p = at(join(scratch(), "work"))
  at(join(p.root, "..")).sh(`mkdir work; cd work; ${setup}`, {
    FROM: project().root,
  })
  const c = await p.open("worktree")
  await c.turn("blocked", "echo x >> b.txt")
  await c.call("park", "blocked")
  await c.merge((await c.deliver("w", "echo x >> a.txt")).commit)
  expect((await p.land(base)).result).toBe("landed")
  expect(p.sh(`cat a.txt b.txt; ${status}; git fsck --strict --no-dangling`)).toBe("a\nx\nb")
})

it.skipIf(major * 100 + minor < 245)("sees dropped stashes and an unfinished cherry-pick in a reftable", async () => {
  const p = project(undefined, init.replace("init", "init --ref-format=reftable"))
  p.sh("echo stashed > a.txt; git stash -q")
  const c = await p.open()
  await c.deliver("w", "git stash clear; echo w > a.txt")
  expect(p.sh(`git show ${(await c.notes()).stash_dropped[0].where}:a.txt`)).toBe("stashed")
  p.sh("git cherry-pick HEAD || true")
  await expect(p.open()).rejects.toMatchObject({ code: "git_operation_in_progress" })
})

it("restores a private folder, and mixed line ends that git converts", async () => {
  const files = { "keys/k": "k\r\n", "mixed.txt": "a\r\nb\n" }
  const p = project(files, `chmod 700 keys; ${init.replace(";", "; git config core.autocrlf true;")}`)
  const c = await p.open()
  await c.turn("w", "rm -r keys; echo x >> mixed.txt")
  await c.call("park", "w")
  expect([p.read("mixed.txt"), p.sh(`ls -ld keys | cut -c1-10; ${status}`)]).toEqual(["a\r\nb\n", "drwx------"])
})

it.each(["branch", "worktree"])("keeps modes and line ends through a tick and a landing in %s mode", async (mode) => {
  const dos = plan.replaceAll("\n", "\r\n")
  const converting = init.replace(";", "; git config core.autocrlf input;")
  const p = project({ "PLAN.md": dos, "a.txt": "a\n" }, `chmod 600 a.txt; ${converting}`)
  const mine = mode === "worktree" ? "mine\r\n" : ""
  if (mine) p.write({ "PLAN.md": dos + mine })
  const c = await p.open(mode)
  const { turnId } = await c.turn("w", "echo x >> a.txt")
  const commit = await c.call("commit", { turnId, work: "w" }, "Do w", tick)
  await c.call("merge", commit, Effect.succeed(true), undefined, tick)
  await p.land()
  expect([p.read("PLAN.md"), p.sh(`ls -l a.txt | cut -c1-10; ${status}`)]).toEqual([
    dos.replace("[ ]", "[x]") + mine,
    `-rw-------${mine && "\n M PLAN.md"}`,
  ])
})
