import { existsSync, readFileSync, rmSync } from "node:fs"
import { join } from "node:path"
import { describe, expect, it } from "vitest"
import { agent, commit, planOf, program, project, worktrees } from "./journey.ts"

const ids = (items: Array<{ todo_id: string }>) => items.map(({ todo_id }) => todo_id)

describe("loopx land", () => {
  it("lands no commit that the reviewer put on the goal's branch", () => {
    const box = project({ "PLAN.md": planOf("Ship it", "1.txt") })
    const review = "git commit -q --allow-empty -m unchecked; git branch -f loopx/ship-it; loopx review approve"
    box.json(["start", "PLAN.md", ...agent(box), "--review-command", review])
    box.json(["land", "--merge"])
    expect(box.git("log", "--format=%s")).toMatch(/^Write 1\.txt\n(?!unchecked)/)
  })

  it("names the commits that no turn delivered, and a delivery that has left the branch", () => {
    const box = project({ "PLAN.md": planOf("Ship it", "1.txt", "2.txt", "3.txt") })
    box.json(["start", "PLAN.md", ...agent(box)])
    box.git("branch", "--force", "loopx/ship-it", "loopx/ship-it~1")
    box.json(["rollback", "2", "--reason", "Wrong"])
    expect(box.json(["land"]).other_commits).toEqual([])
    box.git("switch", "--quiet", "loopx/ship-it")
    const own = commit(box, { "app.txt": "unchecked\n" })
    box.git("switch", "--quiet", "main")
    commit(box, { "base.txt": "moved\n" })

    expect(box.json(["land"])).toMatchObject({
      other_commits: [{ commit: own, subject: "The owner's change" }],
      read_first: ["todo_003"],
      delivered: [
        { landed: false, cautions: [] },
        { landed: false, cautions: [expect.stringContaining("on neither")] },
      ],
    })
    expect(box.run(["land"]).stdout).toContain(`no turn delivered\n  ${own.slice(0, 7)}  The owner's change`)
  })

  it("sums up a goal that is partly done, lands it beside the owner's work, and carries on", () => {
    const box = project({
      "PLAN.md": `${planOf("Ship it", "1.txt")}- [ ] Tidy up\n- [ ] Tell the team\n- [ ] Write 4.txt\n  - check: \`test -f 4.txt\`\n`,
    })
    const tidy = `echo tidy > app.txt; echo '{"type":"usage","cost_usd":0.5}'; loopx todo complete --note "Only app.txt."`
    box.json(["start", "PLAN.md", ...agent(box, { 2: tidy }), "--max-turns", "2"])
    box.json(["todo", "complete", "3"])

    const summary = box.json(["land"])
    expect(summary).toMatchObject({
      branch: { name: "loopx/ship-it", base: "main", ahead: 2, behind: 0 },
      delivered: [{ grade: "proven" }, { grade: "claimed", note: "Only app.txt.", cost_usd: 0.5 }],
      read_first: ["todo_002"],
      usage: { cost_usd: 0.5 },
    })
    expect(summary.files).toContainEqual({ path: "app.txt", insertions: 1, deletions: 1 })
    expect([ids(summary.closed_without_work), ids(summary.open)]).toEqual([["todo_003"], ["todo_004"]])
    expect(box.run(["land"]).stdout).toMatch(
      /Read first\n {2}todo_002[^]*Delivered[^]*Only app\.txt[^]*Files[^]*Still open[^]*\$0\.50[^]*loopx land --merge/,
    )

    const start = box.git("rev-parse", "main")
    box.write({ "app.txt": "mine\n", "1.txt": "untracked\n", "notes.txt": "unrelated\n" })
    expect(box.error(["land", "--merge"])).toMatchObject({
      status: 3,
      message: expect.stringContaining("1.txt, app.txt"),
    })
    expect([box.git("rev-parse", "main"), box.read("app.txt"), box.read("1.txt")]).toEqual([
      start,
      "mine\n",
      "untracked\n",
    ])

    box.git("checkout", "app.txt")
    rmSync(join(box.dir, "1.txt"))
    box.write({ "PLAN.md": `${box.read("PLAN.md")}\nA thought of mine.\n` })
    expect(box.json(["land", "--merge", "--dry-run"]).merged).toBe(true)
    expect([box.git("rev-parse", "main"), worktrees(box)]).toEqual([start, 1])
    expect(box.json(["land", "--merge"])).toMatchObject({ merged: true, base_moved: false })
    expect([box.read("app.txt"), box.read("notes.txt"), worktrees(box)]).toEqual(["tidy\n", "unrelated\n", 0])
    expect(box.read("PLAN.md")).toMatch(/\[x\] Write 1\.txt[^]*A thought of mine/)
    expect(box.git("diff", "--numstat", "HEAD")).toBe("2\t0\tPLAN.md")
    expect(box.json(["land", "--merge"]).merged).toBe(false)

    expect(box.json(["run"]).stopped).toBe("goal_closed")
    expect(box.json(["land"]).delivered.map(({ landed }: { landed: boolean }) => landed)).toEqual([true, true, false])
  })

  it("checks the result of a merge with a base that has moved, and has the agent mend what the merge breaks", () => {
    const box = project()
    const check = "! test -f 1.txt || ! test -f rule.txt || test -f mended.txt"
    box.json([
      "start",
      "PLAN.md",
      ...agent(box, { 3: "test -f rule.txt && touch mended.txt" }),
      "--validation-command",
      check,
    ])
    const moved = commit(box, { "rule.txt": "new\n" })
    expect(box.run(["status"]).stdout).toContain("The base has moved: main has 1 commit")

    expect(box.error(["land", "--merge"])).toMatchObject({ status: 3, code: "merge_breaks_check" })
    expect(box.git("rev-parse", "main")).toBe(moved)
    const { stdout } = box.run(["run"])
    expect(stdout).toMatch(/The base has moved[^]*Make the checks pass after merging main[^]*The goal is closed/)

    commit(box, { "later.txt": "more\n" })
    box.git("switch", "--quiet", "--create", "elsewhere")
    expect(box.json(["land", "--merge"])).toMatchObject({ base_moved: true, checks: expect.arrayContaining([check]) })
    expect(box.git("ls-tree", "--name-only", "main")).toMatch(/1\.txt[^]*later\.txt\nmended\.txt\nrule\.txt/)
    expect([box.git("branch", "--show-current"), existsSync(join(box.dir, "1.txt"))]).toEqual(["elsewhere", false])
  })

  it("turns a conflict into one todo, whose resolution is a true merge", () => {
    const box = project({ "PLAN.md": planOf("Ship it", "1.txt"), "guarded.txt": "old\n" })
    const sides = "test $(git show HEAD^1:app.txt)/$(git show HEAD^2:app.txt) = agent/owner"
    const resolve = `grep -q '^<<<<<<<' app.txt && ${sides} && echo both > app.txt`
    const flags = [...agent(box, { 1: "touch 1.txt; echo agent > app.txt", 2: resolve }), "--protect", "guarded.txt"]
    box.json([
      "start",
      "PLAN.md",
      ...flags,
      "--setup-command",
      "! grep '^<<<<<<<' app.txt",
      "--validation-command",
      "! grep '^=' app.txt",
    ])
    const moved = commit(box, { "app.txt": "owner\n", "guarded.txt": "new\n" })

    for (const _ of [1, 2])
      expect(box.error(["land", "--merge"])).toMatchObject({
        code: "merge_conflict",
        hint: expect.stringContaining("todo_002"),
      })
    expect([box.git("rev-parse", "main"), box.git("status", "--porcelain")]).toEqual([moved, ""])

    expect(box.json(["run", "--until-idle"])).toMatchObject({ turns: 1, stopped: "goal_closed" })
    expect(box.json(["land", "--merge"])).toMatchObject({ merged: true, base_moved: false })
    expect([box.read("app.txt"), box.read("guarded.txt"), box.git("rev-parse", "main^2")]).toEqual([
      "both\n",
      "new\n",
      moved,
    ])
    expect(box.git("log", "--patch", "main")).not.toContain("<<<<<<<")
  })

  it("leaves the base alone while the goal's check fails on the branch itself", () => {
    const box = project({ "PLAN.md": planOf("Ship it", "1.txt") })
    box.json(["start", "PLAN.md", ...agent(box)])
    box.write({ ".env": "KEY=1\n" })
    box.json(["configure-goal", "--validation-command", "echo broken; false"])
    expect(box.error(["land", "--merge"])).toMatchObject({
      code: "check_failed",
      message: expect.stringContaining("broken"),
      hint: expect.stringContaining("lacks what git ignores in your folder: .env."),
    })
    expect([existsSync(join(box.dir, "1.txt")), worktrees(box), box.json(["land"]).open]).toEqual([false, 1, []])
  })

  it("keeps another branch's commits out of the base, when the goal has landed there first", () => {
    const box = project({ "PLAN.md": planOf("Ship it", "1.txt") })
    box.json(["start", "PLAN.md", ...agent(box)])
    box.git("switch", "--quiet", "--create", "staging")
    commit(box, { "staging.txt": "" })
    expect(box.json(["land", "--merge", "--base", "staging"]).base_moved).toBe(true)

    const other = join(box.root, "other")
    box.git("worktree", "add", "--quiet", other, "main")
    box.write({ [join(other, "1.txt")]: "mine\n" })
    expect(box.error(["land", "--merge"]).message).toContain(join(other, "1.txt"))
    rmSync(join(other, "1.txt"))
    expect(box.json(["land", "--merge"]).base).toBe("main")
    expect([existsSync(join(other, "1.txt")), existsSync(join(other, "staging.txt"))]).toEqual([true, false])
  })

  it.each([
    { how: "cleanly", mine: {}, resolved: "agent\n" },
    { how: "after a conflict", mine: { "app.txt": "owner\n" }, resolved: "both\n" },
  ])("lands $how on an amended base, without bringing back what the owner took out", ({ mine, resolved }) => {
    const box = project({ "PLAN.md": planOf("Ship it", "1.txt") })
    commit(box, { "slip.txt": "", "draft.txt": "first\n" })
    box.json(["start", "PLAN.md", ...agent(box, { 1: "touch 1.txt; echo agent > app.txt", 2: "echo both > app.txt" })])
    box.git("rm", "--quiet", "slip.txt")
    box.write({ "draft.txt": "second\n", ...mine })
    box.git("commit", "--quiet", "--all", "--amend", "--no-edit")
    const amended = box.git("rev-parse", "main")
    expect(box.json(["land"]).files.map(({ path }: { path: string }) => path)).toEqual(["1.txt", "PLAN.md", "app.txt"])
    if ("app.txt" in mine) {
      expect(box.error(["land", "--merge"]).message).toContain("conflicts with main in app.txt, so")
      box.json(["run", "--until-idle"])
    } else expect(box.json(["land", "--merge", "--dry-run"]).dropped_commits).toBe(1)

    // The second round follows a landing that the owner has undone.
    for (const _ of [1, 2]) {
      box.git("reset", "--quiet", "--hard", amended)
      expect(box.json(["land", "--merge"]).merged).toBe(true)
      const files = [box.read("app.txt"), box.read("draft.txt"), existsSync(join(box.dir, "slip.txt"))]
      expect(files).toEqual([resolved, "second\n", false])
    }
  })

  it("accepts the resolution of a conflict in package.json", () => {
    const manifest = (version: string) =>
      `{"version":"${version}","scripts":{"test":"true"},"dependencies":{"ms":"2"}}\n`
    const box = project({ "PLAN.md": planOf("Ship it", "1.txt"), "package.json": manifest("1.0.0") })
    const scripts = {
      1: "touch 1.txt; sed -i.bak s/1.0.0/1.1.0/ package.json; rm *.bak",
      2: "git checkout HEAD^2 package.json",
    }
    box.json(["start", "PLAN.md", ...agent(box, scripts), "--setup-command", ""])
    commit(box, { "package.json": manifest("2.0.0") })
    expect(box.error(["land", "--merge"]).code).toBe("merge_conflict")
    const { stdout } = box.run(["run", "--until-idle"])
    expect(stdout).toContain("1 turn: 1 delivered")
    expect(stdout).not.toMatch(/new_dependency|old_tests_fail/)
  })

  it("asks for a branch where the goal began on a detached HEAD, and remembers it", () => {
    const box = project({ "PLAN.md": planOf("Ship it", "1.txt") })
    box.git("switch", "--quiet", "--detach")
    expect(box.run(["start", "PLAN.md", ...agent(box)]).stdout).toContain("will need --base BRANCH")
    expect(box.run(["land"]).stdout).toContain("loopx land --merge --base BRANCH")
    expect(box.error(["land", "--merge"]).code).toBe("base_not_a_branch")
    box.json(["land", "--merge", "--base", "main"])
    expect(box.json(["land"]).branch).toMatchObject({ base: "main", ahead: 0 })
  })

  it("does not send the owner to a run for a conflict that the agent has given up on", () => {
    const box = project({ "PLAN.md": planOf("Ship it", "1.txt") })
    const scripts = { 1: "touch 1.txt; echo agent > app.txt", 2: "loopx todo block --reason Stuck" }
    box.json(["start", "PLAN.md", ...agent(box, scripts)])
    commit(box, { "app.txt": "owner\n" })
    box.error(["land", "--merge"])
    box.json(["run", "--until-idle"])
    expect(box.error(["land", "--merge"]).hint).toMatch(/todo_002, which is blocked.*git merge loopx\/ship-it/)
    box.git("merge", "--quiet", "--no-edit", "--strategy-option", "ours", "loopx/ship-it")
    expect(box.json(["land", "--merge"]).merged).toBe(false)
    expect(box.json(["land"])).toMatchObject({ open: [], questions: [] })
  })

  it("lands a goal that ran in the owner's checkout, conflict and all, and takes the folder back", () => {
    const box = project({ "PLAN.md": planOf("Ship it", "1.txt") })
    box.git("switch", "--quiet", "--create", "feature")
    box.json(["connect", "Ship it"])
    box.json(["todo", "import", "PLAN.md"])
    const flags = agent(box, { 1: "touch 1.txt; echo agent > app.txt", 2: "echo both > app.txt" })
    box.json(["run", ...flags])
    box.git("switch", "--quiet", "feature")
    commit(box, { "app.txt": "owner\n" })
    box.git("switch", "--quiet", "loopx/ship-it")

    expect(box.error(["land", "--merge"]).code).toBe("merge_conflict")
    expect(box.json(["run", ...flags]).stopped).toBe("goal_closed")
    expect(box.json(["land", "--merge"])).toMatchObject({ base: "feature", switched: true })
    expect([box.git("branch", "--show-current"), box.read("app.txt"), worktrees(box)]).toEqual(["feature", "both\n", 0])
  })

  it("opens a pull request with the summary as its body, given a remote and gh (here a bare one and a stand-in)", () => {
    const box = project({ "PLAN.md": "# Ship it\n\n- [ ] Ask @team <b>now</b>\n" })
    const note = "Used sk-ant-api03-abcdefghijklmnopqrstuvwxyz in /home/me/keys"
    commit(box, { "unpushed.txt": "" })
    box.json(["start", "PLAN.md", ...agent(box, { 1: `touch 1.txt; loopx todo complete --note "${note}"` })])
    expect(box.error(["land", "--pr"])).toMatchObject({ status: 2, code: "no_remote" })

    const [remote, calls] = [join(box.root, "remote.git"), join(box.root, "calls")]
    box.git("init", "--quiet", "--bare", remote)
    box.git("remote", "add", "origin", remote)
    // The machine may have a real gh.
    program(box, "gh", "exit 127")
    expect(box.error(["land", "--pr"])).toMatchObject({ status: 2, code: "gh_missing" })
    program(box, "gh", "echo 'To log in, run: gh auth login' >&2; exit 1")
    expect(box.error(["land", "--pr"]).code).toBe("gh_signed_out")
    expect([box.git("ls-remote", "origin"), worktrees(box)]).toEqual(["", 1])

    const url = "https://example.com/shop/pull/7"
    program(box, "gh", `printf '%s\\0' "$@" > ${calls}; echo ${url}`)
    expect(box.json(["land", "--pr"])).toMatchObject({ url, updated: false })
    expect(box.git("ls-remote", "origin")).toBe(`${box.git("rev-parse", "loopx/ship-it")}\trefs/heads/loopx/ship-it`)
    const args = readFileSync(calls, "utf8").split("\0")
    expect(args.slice(0, 9).join(" ")).toBe("pr create --base main --head loopx/ship-it --title Ship it --body")
    expect(args[9]).toMatch(/## Read first[^]*## Delivered[^]*The agent: Used[^]*## Files\n\n- 1\.txt/)
    expect(args[9]).not.toMatch(/sk-ant|\/home\/me|@team|<b>/)

    program(box, "gh", `test "$2" != create || { echo "a pull request already exists: ${url}" >&2; exit 1; }`)
    box.git("push", "--quiet", "origin", "main^:refs/heads/main")
    expect(box.json(["land", "--pr"])).toMatchObject({ url, updated: true, unpushed_commits: 1 })
  })
})

describe("loopx prune", () => {
  it("keeps the commit of a todo that the owner closed while it waited for review", () => {
    const box = project()
    box.run(["start", "PLAN.md", ...agent(box), "--review-path", "2.txt"])
    const [unmerged] = /\b[\da-f]{12}\b/.exec(box.json(["todo", "complete", "2"]).warning)
    box.json(["land", "--merge"])
    expect(box.json(["land"]).closed).toBe(true)
    box.json(["prune"])
    expect(box.git("for-each-ref", "--contains", unmerged)).toContain("refs/loopx/")
  })

  it("removes records by age or once they have landed, and keeps what no branch holds until told", () => {
    const box = project()
    const { worktree } = box.json([
      "start",
      "PLAN.md",
      ...agent(box, { 2: "echo half > half.txt; loopx todo block --reason Stuck" }),
    ])
    const kinds = () => [
      ...new Set(box.git("for-each-ref", "--format=%(refname:lstrip=3)", "refs/loopx").match(/^\w+/gm)),
    ]
    expect(box.json(["prune"]).goals[0]).toMatchObject({ removed_refs: 0, removed_worktrees: [] })
    expect(box.json(["prune", "--older-than", "1ms", "--dry-run"]).goals[0].removed_refs).toBeGreaterThan(0)
    expect(kinds()).toContain("turns")

    box.exec("sh", ["-c", "echo by hand > mine.txt"], { cwd: worktree })
    box.json(["todo", "supersede", "2"])
    const [kept] = box.json(["land", "--merge"]).kept_refs
    expect(box.git("show", `${kept}:mine.txt`)).toBe("by hand")
    expect(box.json(["prune"]).goals[0].kept_refs).toContain(kept)
    expect(kinds()).toEqual(["kept", "parked"])
    box.json(["prune", "--all"])
    expect([kinds(), box.json(["land"]).delivered.length]).toEqual([[], 1])
  })

  it("has a todo start over once --all has removed its unfinished edits", () => {
    const box = project()
    const half = agent(box, { 1: "echo > half.txt; loopx todo progress --note 'Half is there'" })
    box.json(["start", "PLAN.md", ...half, "--max-turns", "1"], { process: false })
    box.json(["prune", "--all"])
    expect(box.json(["turn", "begin"]).prompt).not.toContain("Half is there")
  })
})
