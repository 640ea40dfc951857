import { describe, expect, it } from "vitest"
import { at, init, project, unprotected } from "./project.ts"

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

it("puts back a branch whose name the agent took for another", async () => {
  const p = project()
  const [c, before] = [await p.open(), p.sh("git rev-parse main")]
  await c.deliver("v", "echo v > v")
  await c.deliver("w", "echo w > w; git add w; git commit -qm unchecked; git branch -M main")
  expect([p.sh("git rev-parse main"), p.sh(history)]).toEqual([before, "Do w Do v start"])
})

it("takes what the agent merged in the owner's folder out of their files too", async () => {
  const p = project()
  const c = await p.open("worktree")
  p.sh("echo mine >> b.txt")
  await c.turn("w", `echo x > a.txt; git commit -qam unchecked; git -C ${p.root} merge -q $(git rev-parse HEAD)`)
  expect(p.sh("git log --format=%s; git status --porcelain")).toBe("start\n M b.txt")
})

it("guards the goal's branch, and names others, where git is set to keep no reflogs", async () => {
  const p = project(undefined, `${init}; git config core.logAllRefUpdates false; rm -r .git/logs`)
  const c = await p.open("worktree")
  await c.turn(
    "w",
    "git commit -q --allow-empty -m unchecked; git branch -f loopx/g; git update-ref refs/heads/main HEAD",
  )
  expect([p.sh(history), (await c.notes()).branch_moved[0].names]).toEqual(["start", ["main"]])
})

it("lands on a base without what an agent has put there in a turn that has not ended", async () => {
  const p = project()
  const c = await p.open("worktree")
  await c.merge((await c.deliver("v", "echo v > v")).commit)
  await c.begin("w", "git commit -q --allow-empty -m unchecked; git update-ref refs/heads/main HEAD")
  expect((await p.land()).result).toBe("landed")
  expect(p.sh("git log --format=%s main | xargs; git status --porcelain")).toBe("Do v start")
})

it("takes a dead turn's commits off the branches after the owner has switched away", async () => {
  const p = project(undefined, `${init}; git branch feature`)
  const dead = at(p.root)
  await (await dead.open()).begin("w", "echo x > x; git add x; git commit -qm unchecked; git branch -f feature")
  await dead.stop()
  p.sh(`touch -t 202001010000 .loopx/workspace/branch/ledger.json
    git checkout -q main; git commit -q --allow-empty -m mine`)
  const c = await p.open()
  await c.deliver("v", "echo v > v")
  expect([p.sh(history), p.sh("git show -s --format=%s main feature")]).toEqual(["Do v start", "mine\nstart"])
  expect(Object.keys(await c.notes())).toEqual(["branch_restored", "added"])
})

it("puts back the branches that a reviewer moved, and keeps what the owner committed or staged meanwhile", async () => {
  const p = project(undefined, `${init}; git branch feature`)
  const c = await p.open()
  const { turnId } = await c.turn("w", "echo agent > new")
  await c.trial("altered", { turnId }, () => {
    p.sh("echo mine > a.txt; git commit -qm mine a.txt; echo staged > b.txt; git add b.txt; echo later > b.txt")
    p.sh("git branch -f feature", c.env)
  })
  const { uncommitted, unstaged, replaced } = await c.notes()
  const kept = `git show -s --format=%s feature ${uncommitted[0].where}; git show ${unstaged[0].where}:b.txt`
  expect([replaced[0].names, p.sh(kept)]).toEqual([["a.txt", "b.txt"], "start\nmine\nstaged"])
})

it("keeps what the owner committed on a detached HEAD before it switches their folder back", async () => {
  const p = project()
  const c = await p.open()
  p.sh("git checkout -q --detach; git commit -q --allow-empty -m mine")
  await c.turn("w", "true")
  expect(p.sh(`git log -1 --format=%s ${(await c.notes()).replaced[0].where}`)).toBe("mine")
})
