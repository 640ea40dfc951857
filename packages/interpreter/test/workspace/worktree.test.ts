import { expect, it } from "vitest"
import { at, project, scratch } from "./project.ts"

const history = "git log --format=%s loopx/g | xargs"
const clean = "git status --porcelain -uno; git rev-parse HEAD"

it("merges agents' work side by side, and never touches the owner's checkout", async () => {
  const p = project()
  p.sh("echo mine >> a.txt")
  const agents = await Promise.all(
    ["x", "y", "z"].map((agentId) => at(p.root).open("worktree", { agentId, setupCommand: "echo once >> setup.log" })),
  )
  const done = await Promise.all(agents.map((c, n) => c.deliver(`w${n}`, `echo ${n} > file${n}`)))
  const merges = await Promise.all(agents.map((c, n) => c.merge(done[n].commit)))
  expect(merges.map((merge) => merge.result)).toEqual(["merged", "merged", "merged"])
  expect(p.sh("git diff --name-only main loopx/g | xargs; git rev-list --count loopx/g")).toBe("file0 file1 file2\n4")
  expect(p.sh("git branch --show-current; git status --porcelain")).toBe("main\n M a.txt")
  // Merging again, as after a crash, adds nothing.
  for (const [n, c] of agents.entries()) expect(await c.merge(done[n].commit)).toEqual(merges[n])

  const again = await p.open("worktree", { agentId: "x", setupCommand: "echo once >> setup.log" })
  await again.call("start", { turnId: "next", work: "next" })
  expect(again.sh("cat setup.log file0 file1 file2 | xargs")).toBe("once 0 1 2")
})

it("checks the merged files only when the tip moved, and is left clean by a conflict or a failed check", async () => {
  const p = project()
  const c = await p.open("worktree")
  const first = await c.deliver("first", "echo 1 > a.txt")
  const clashing = await c.deliver("clashing", "echo 2 > a.txt")
  const failing = await c.deliver("failing", "echo n > new.txt")
  await c.turn("unfinished", "echo u > b.txt")
  p.sh("git gc -q --prune=now")

  expect(await c.merge(first.commit, () => false)).toEqual({ result: "merged", commit: first.commit })
  expect(await c.merge(clashing.commit)).toEqual({ result: "conflict", paths: ["a.txt"] })
  expect(c.sh(clean)).toBe(first.commit)
  let seen
  const check = () => ((seen = c.sh("cat a.txt b.txt new.txt | xargs; echo dirt >> b.txt")), false)
  expect(await c.merge(failing.commit, check)).toEqual({ result: "check_failed" })
  expect([seen, c.sh(clean), c.read("new.txt")]).toEqual(["1 b n", first.commit, undefined])

  expect((await c.turn("failing", "true")).paths).toEqual(["new.txt"])
  expect((await c.turn("unfinished", "true")).paths).toEqual(["b.txt"])
  expect(c.sh(`git rev-parse ${await c.call("park", "clashing")}`)).toBe(clashing.commit)
  await expect(c.merge("f".repeat(40))).rejects.toMatchObject({ code: "unknown_commit" })
})

it.each(["echo n > new.txt", ": > new.txt"])(
  "commits a new file that a broken-off merge left untracked: %s",
  async (leftover) => {
    const p = project()
    const c = await p.open("worktree")
    await c.deliver("w", "echo n > new.txt")
    await c.merge((await c.deliver("other", "echo o > a.txt")).commit)
    c.sh(leftover)

    await c.merge((await c.deliver("w", "echo n > new.txt")).commit)
    expect(p.sh("git show loopx/g:new.txt")).toBe("n")
  },
)

it("tries again when the branch moves during the check, and carries along an owner who has it checked out", async () => {
  const p = project()
  const c = await p.open("worktree")
  const done = await c.deliver("w", "echo x >> a.txt")
  p.sh("git checkout -q loopx/g; git commit -q --allow-empty -m one; echo mine >> a.txt; echo mine >> b.txt")
  await expect(c.merge(done.commit)).rejects.toMatchObject({ code: "checkout_in_the_way" })
  expect(p.sh("cat a.txt; git checkout -q a.txt")).toBe("a\nmine")

  let checks = 0
  await c.merge(done.commit, () => checks++ > 0 || p.sh("git commit -q --allow-empty -m two") === "")
  expect([checks, p.sh(history)]).toEqual([2, "Do w two one start"])
  expect([p.read("a.txt"), p.sh("git status --porcelain")]).toEqual(["a\nx\n", " M b.txt"])
  expect((await p.rollback(done)).paths).toEqual(["a.txt"])
})

it("reports a failed set-up, makes a damaged worktree anew, and rolls a turn back where it ran", async () => {
  const p = project()
  await expect(p.open("worktree", { setupCommand: "echo broken; exit 4" })).rejects.toThrow(/exited with 4[^]*broken/)
  p.sh("rm .loopx/worktrees/g/a/.git; echo mine >> a.txt")
  const c = await p.open("worktree", { setupCommand: "touch ready" })
  const turn = await c.turn("w", "git checkout -qb own; echo x >> a.txt; git commit -qam own")
  expect((await p.rollback(turn)).paths).toEqual(["a.txt"])
  expect([c.sh("git branch --show-current; git status --porcelain"), p.read("a.txt")]).toEqual([
    "?? ready",
    "a\nmine\n",
  ])
  await expect(project({}, "git init -q").open("worktree")).rejects.toMatchObject({ code: "no_commit_yet" })
})

it("shares the branch between clones through a remote", async () => {
  const hub = project()
  hub.sh("git clone -q --bare . hub.git")
  const [one, two] = [at(scratch()), at(scratch())]
  for (const clone of [one, two]) clone.sh(`git clone -q '${hub.root}/hub.git' .`)
  const [x, y] = await Promise.all([one, two].map((clone) => clone.open("worktree", { remote: "origin" })))
  const [first, second] = await Promise.all([x.deliver("x", "echo x > x"), y.deliver("y", "echo y > y")])
  await Promise.all([x.merge(first.commit), y.merge(second.commit)])

  const reviewed = await x.deliver("z", "cat x y > z")
  expect(await y.merge(reviewed.commit)).toEqual({ result: "merged", commit: reviewed.commit })
  expect(two.sh("git show loopx/g:z")).toBe("x\ny")
  await one.rollback(reviewed, { remote: "origin" })
  expect(hub.sh(`cd hub.git; git diff --name-only main loopx/g; ${history}`)).toMatch(
    /^x\ny\nUndo Do z Do . Do . start$/,
  )
  await expect(one.open("worktree", { agentId: "b", remote: "nowhere" })).rejects.toMatchObject({
    code: "remote_failed",
  })
})

it("keeps the commits and the files that the owner made in a worktree, when it moves and when it goes", async () => {
  const p = project()
  const c = await p.open("worktree")
  await c.merge((await c.deliver("w", "echo w > w")).commit)
  c.sh("echo one > fix; git add fix; git commit -qm fix; echo mine > doc")
  p.sh("git checkout -q loopx/g; echo theirs > doc; git add doc; git commit -qm doc; git checkout -q main")
  await c.merge((await c.deliver("v", "echo v > v")).commit)
  const [commits, files] = (await c.notes()).replaced
  c.sh("echo two > fix; git add fix; git commit -qm fix")
  const { kept } = await p.use(({ branches }) => branches.removeWorktrees("g", false))
  expect(p.sh(`git show ${commits.where}:fix ${files.where}:doc ${kept[0]}:fix`)).toBe("one\nmine\ntwo")
})

it("delivers what the owner committed in a worktree between two attempts with the todo", async () => {
  const p = project()
  const c = await p.open("worktree")
  await c.turn("w", "echo w > w; echo x >> a.txt")
  c.sh("echo mine > fix; git add fix a.txt; git commit -qm fix")
  await c.merge((await c.deliver("w", "true")).commit)
  expect(p.sh("git log --format=%s --name-only main..loopx/g | xargs")).toBe("Do w a.txt fix w")
  expect((await c.notes()).swept[0].names).toContain("fix")
})
