import { describe, expect, it } from "vitest"
import { project, unprotected } from "./project.ts"

const history = "git log --format=%s loopx/g | xargs"

describe.each(["branch", "worktree"])("in %s mode", (mode) => {
  const opened = async () => {
    const p = project({ "a.txt": "1\n2\n3\n", "b.txt": "b\n" })
    p.sh("git checkout -qb feature; echo wip > unreleased; git add -A; git commit -qm wip; git checkout -q main")
    const c = await p.open(mode)
    const deliver = async (work, script) => {
      const done = await c.deliver(work, script)
      if (done.commit) await c.merge(done.commit)
      return done
    }
    return { p, c, deliver }
  }

  it("puts back the branches that the agent moved, and keeps its work as edits", async () => {
    const { p, c, deliver } = await opened()
    const before = p.sh("git rev-parse main feature")
    const script = `git checkout -q feature; echo x >> b.txt; git commit -qam unchecked
      git update-ref refs/heads/main HEAD; git update-ref refs/heads/loopx/g HEAD`
    expect((await deliver("w", script)).paths).toEqual(["b.txt"])
    expect([p.sh("git rev-parse main feature"), p.sh(history)]).toEqual([before, "Do w start"])
    expect((await c.notes()).branch_restored.flatMap(({ names }) => names)).toEqual(
      expect.arrayContaining(["feature", "main"]),
    )
    p.sh("echo stashed > a.txt; git stash -q")
    await deliver("v", "git branch -qD feature; git stash clear")
    const { branch_deleted, stash_dropped } = await c.notes()
    expect(p.sh(`git show ${branch_deleted[0].where}:unreleased ${stash_dropped[0].where}:a.txt`)).toBe("wip\nstashed")
  })

  it("lets delivered work stand after a reset, and keeps what did not fit", async () => {
    const { c, deliver } = await opened()
    await deliver("one", "echo feature > new; echo 4 >> a.txt")
    expect((await deliver("hard", "git reset -q --hard main; echo x >> b.txt")).paths).toEqual(["b.txt"])
    expect((await deliver("soft", "git reset -q --soft main; echo more >> new")).paths).toEqual(["new"])
    expect((await deliver("clash", "git reset -q --hard main; echo other > new")).paths).toEqual([])
    const [{ where }] = (await c.notes()).replaced
    expect(c.sh(`(cat a.txt b.txt new; git show ${where}:new) | xargs`)).toBe("1 2 3 4 b x feature more other")
  })
})

it("keeps the owner's commits and staged work during a turn in their folder, and says where", async () => {
  const p = project()
  const c = await p.open()
  const attempt = await c.begin("w", "echo agent > new")
  p.sh(`echo mine >> a.txt; git commit -qm here a.txt; git checkout -q main; echo mine > theirs; git add theirs
    git commit -qm there; echo staged > b.txt; git add b.txt; echo later > b.txt`)
  expect((await c.call("finish", attempt, unprotected)).paths).toEqual(["b.txt", "new"])
  const { uncommitted, unstaged, branch_moved } = await c.notes()
  const kept = `git log -1 --format=%s main; git show ${uncommitted[0].where}:a.txt ${unstaged[0].where}:b.txt`
  expect([branch_moved[0].names, p.sh(kept)]).toEqual([["main"], "there\na\nmine\nstaged"])
})

it("leaves the owner's commits beside a worktree alone, and builds on no agent's unchecked one", async () => {
  const p = project()
  const [x, y] = [await p.open("worktree", { agentId: "x" }), await p.open("worktree", { agentId: "y" })]
  const attempt = await x.begin("w", "echo x > x; git add x; git commit -qm unchecked; git branch -f loopx/g")
  p.sh("git commit -q --allow-empty -m mine")
  await y.merge((await y.deliver("v", "echo y > y")).commit)
  await x.call("finish", attempt, unprotected)
  expect([p.sh(history), p.sh("git log -1 --format=%s main")]).toEqual(["Do v start", "mine"])
  expect(Object.keys(await x.notes())).toEqual(["branch_restored"])
})
