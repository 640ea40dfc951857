import { Effect } from "effect"
import { execFileSync } from "node:child_process"
import { existsSync } from "node:fs"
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

const submodule = "git -c protocol.file.allow=always submodule -q"
const withSubmodule = () => project(undefined, `${init}; ${submodule} add ${project().root} lib; git commit -qm lib`)

it("names the owner's uncommitted files in a submodule that the turn overwrote or deleted", async () => {
  const p = withSubmodule()
  p.write({ "lib/a.txt": "edited", "lib/new": "new" })
  const c = await p.open()
  await c.turn("w", "cd lib; echo agent >> b.txt; git checkout -q a.txt; git clean -fq")
  const { changed, deleted } = await c.notes()
  expect([changed[0].names, p.sh(`cat ${changed[0].where}/lib/a.txt ${deleted[0].where}/lib/new`)]).toEqual([
    ["lib/a.txt"],
    "editednew",
  ])
})

it("keeps a submodule's commit and files that only a worktree has, and gives the owner's clone the commit", async () => {
  const p = withSubmodule()
  const c = await p.open("worktree")
  const script = `${submodule} update --init; cd lib; echo agent > a.txt; git commit -qam inner; echo wip > new`
  await c.merge((await c.deliver("w", script)).commit)
  await p.land()
  const { kept } = await p.use(({ branches }) => branches.removeWorktrees("g", false))
  expect(p.sh(`${submodule} update; cat lib/a.txt; cd ${kept[0]}/lib; git log -1 --format=%s; ${status}`)).toBe(
    "agent\ninner\n?? new",
  )
})

it("keeps nothing of a worktree whose submodule is as it was cloned", async () => {
  const p = withSubmodule()
  await (await p.open("worktree")).turn("w", `${submodule} update --init`)
  expect((await p.use(({ branches }) => branches.removeWorktrees("g", false))).kept).toEqual([])
})

it("runs no program that a submodule's settings name when it looks for uncommitted files", async () => {
  const [p, ran] = [withSubmodule(), join(scratch(), "ran")]
  p.sh(`cd lib; echo 'a.txt filter=f' > .gitattributes; touch -t 202001010000 a.txt
    git config filter.f.clean 'touch ${ran}; cat'; git config core.fsmonitor 'touch ${ran}; false'`)
  const c = await p.open()
  await c.turn("w", "rm lib/.gitattributes")
  expect([(await c.notes()).deleted[0].names, existsSync(ran)]).toEqual([["lib/.gitattributes"], false])
})
