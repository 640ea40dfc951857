import { chmodSync, existsSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { describe, expect, it, vi } from "vitest"
import { type Sandbox, sandbox } from "../../../../tests/support/cli.ts"
import { agent, commit, planOf, program, project, worktrees } from "./journey.ts"

const filesOn = (box: Sandbox, branch: string) => box.git("ls-tree", "-r", "--name-only", branch).split("\n")
const lineCount = (path: string) => readFileSync(path, "utf8").trimEnd().split("\n").length
const goalIds = (box: Sandbox) => box.json(["status"]).goals.map(({ goal_id }: { goal_id: string }) => goal_id)

describe("loopx start", () => {
  it("works beside the owner, resumes without a twin, and leaves a bare run to carry on", () => {
    const box = project({ Makefile: "test:\n\ttest -f app.txt\n", ".worktreeinclude": "deps/*.pem\n" })
    box.write({ "PLAN.md": planOf("Ship it", "1.txt", "2.txt", "3.txt"), "app.txt": "mine\n", ".env": "KEY=1\n" })
    box.write({ "deps/key.pem": "pem\n", "deps/other": "not wanted\n", "node_modules/x/.env": "not wanted\n" })
    chmodSync(join(box.dir, ".env"), 0o600)
    const before = box.git("status", "--porcelain", "--branch")

    const { stdout } = box.run(["start", "PLAN.md", ...agent(box), "--copy", ".env", "--max-turns", "1"])
    expect(stdout).toMatch(
      /Objective +Ship it[^]*Check +make test[^]*\$25\.00[^]*does not see your uncommitted changes to PLAN\.md, app\.txt/,
    )
    const worktree = /works in (\S+)\./.exec(stdout)![1]
    expect(worktree.startsWith(box.env.LOOPX_HOME)).toBe(true)
    expect(readFileSync(join(worktree, "app.txt"), "utf8")).toBe("one\n")
    expect(statSync(join(worktree, ".env")).mode & 0o777).toBe(0o600)
    expect([readdirSync(join(worktree, "deps")), existsSync(join(worktree, "node_modules"))]).toEqual([
      ["key.pem"],
      false,
    ])

    box.write({ "PLAN.md": planOf("A better title", "1.txt", "2.txt", "3.txt") })
    expect(box.json(["start", "PLAN.md", "--max-turns", "1"])).toMatchObject({
      goal_id: "ship-it",
      created: false,
      turns: 1,
    })
    expect(box.json(["run"], { cwd: worktree })).toMatchObject({ turns: 1, stopped: "goal_closed" })
    expect(goalIds(box)).toEqual(["ship-it"])
    expect(filesOn(box, "loopx/ship-it")).toEqual(expect.arrayContaining(["1.txt", "2.txt", "3.txt"]))
    expect(filesOn(box, "loopx/ship-it")).not.toContain(".env")
    expect([box.git("status", "--porcelain", "--branch"), box.read("app.txt")]).toEqual([before, "mine\n"])
  })

  it("names the cause of bad input, and leaves nothing behind", () => {
    const box = project({ "EMPTY.md": "# Nothing\n\nOnly words.\n" })
    const flags = agent(box)
    // No real agent is to be found, wherever this runs.
    const env = { PATH: box.bin }
    const cases: Array<[Array<string>, RegExp]> = [
      [["MISSING.md", ...flags], /MISSING\.md/],
      [["EMPTY.md", ...flags], /EMPTY\.md/],
      [flags, /no plan/],
      [["PLAN.md", "--command", "./no-such-agent"], /no-such-agent/],
      [["PLAN.md", ...flags, "--base", "nowhere"], /"nowhere" is no branch/],
      [["PLAN.md", ...flags, "--parallel", "0"], /parallel/],
      [["PLAN.md", ...flags, "--setup-command", "echo no network; exit 7"], /exited with 7[^]*no network/],
    ]
    for (const [args, cause] of cases) expect(box.error(["start", ...args]).message).toMatch(cause)
    expect(box.error(["start", "PLAN.md"], { env })).toMatchObject({ status: 2, code: "no_host" })
    for (const name of ["claude", "codex"]) program(box, name, "exit 1")
    expect(box.error(["start", "PLAN.md"], { env })).toMatchObject({
      code: "host_needed",
      hint: expect.stringContaining("--host"),
    })
    expect(box.error(["start", "PLAN.md", ...flags, "--setup-command", "no-such-tool"]).hint).toMatch(/^Install/)
    expect(box.json(["start", "PLAN.md", ...flags, "--dry-run"]).stopped).toBe("dry_run")
    expect([
      existsSync(join(box.dir, ".loopx")),
      box.git("for-each-ref", "--format=%(refname)"),
      worktrees(box),
    ]).toEqual([false, "refs/heads/main", 0])
  })

  it("says truly what it chose, what the agent gets of the owner's files, and which hooks there are", () => {
    const box = project({ Makefile: "test:\n\ttrue\n", ".husky/pre-commit": "true\n" })
    box.write({ "NEW.md": planOf("New", "1.txt"), "data.csv": "", "mine.txt": "", ".husky/_/.gitignore": "*\n" })
    for (const stub of ["pre-commit", "commit-msg"]) writeFileSync(join(box.dir, ".husky/_", stub), "", { mode: 0o755 })
    box.git("config", "core.hooksPath", ".husky/_")
    const { stdout } = box.run(["start", "NEW.md", ...agent(box), "--copy", "*.csv", "--copy", ".evn", "--dry-run"])
    for (const line of [
      "Would start goal new,",
      "The check is Make's,",
      "does not see your uncommitted changes to mine.txt.",
      "NEW.md is uncommitted, so the agent reads a copy",
      "Nothing is copied for .evn:",
      "hooks that loopx does not run: pre-commit.",
    ])
      expect(stdout).toContain(line)
  })

  it("takes the check from above in a folder that is no project, and makes no twin from the top", () => {
    const box = project({ Makefile: "test:\n\ttest -f app.txt\n", "my docs/PLAN.md": planOf("Docs", "1.txt", "2.txt") })
    expect(
      box.json(["start", "PLAN.md", ...agent(box), "--max-turns", "1"], { cwd: join(box.dir, "my docs") }),
    ).toMatchObject({
      goal: { validation_command: "cd .. && make test" },
      outcomes: { delivered: 1 },
    })
    expect(box.error(["start", "my docs/PLAN.md", ...agent(box)]).code).toBe("goal_elsewhere")
  })

  it("finds the tests of a workspace's packages, as committed and in the folder", () => {
    const box = project({
      "package.json": '{"workspaces":["libs/*"]}',
      "libs/é/package.json": '{"scripts":{"test":"true"}}',
    })
    for (const workspace of ["worktree", "checkout"]) {
      const { goal } = box.json(["start", "PLAN.md", ...agent(box), "--workspace", workspace, "--dry-run"])
      expect(goal.validation_command).toBe("npm test --workspaces --if-present")
    }
  })

  it("runs two goals at once, each from the base and not from the other's branch", async () => {
    const box = project({ "PLAN.md": planOf("Tasks", "a.txt"), "OTHER.md": planOf("Tasks", "b.txt") })
    const meet = (mine: string, theirs: string) => [
      "--command",
      `touch ${box.root}/${mine}; until test -f ${box.root}/${theirs}; do sleep 0.1; done; touch ${mine}.txt`,
    ]
    const first = box.spawn(["start", "PLAN.md", ...meet("a", "b")])
    await first.waitFor(/turn_001/)
    box.git("switch", "--quiet", "--create", "loopx/earlier")
    commit(box, { "earlier.txt": "another goal's\n" })
    expect(box.json(["start", "OTHER.md", ...meet("b", "a")])).toMatchObject({
      goal_id: "tasks-2",
      goal: { base: "main" },
    })
    expect((await first.exited).status).toBe(0)
    expect(filesOn(box, "loopx/tasks").filter((name) => /^(a|b|earlier)\.txt/.test(name))).toEqual(["a.txt"])
    expect(filesOn(box, "loopx/tasks-2").filter((name) => /^(a|b|earlier)\.txt/.test(name))).toEqual(["b.txt"])
    expect(box.error(["land"]).code).toBe("goal_needed")
  })

  it("runs agents side by side, and sets each up again for a lockfile that another changed", () => {
    const box = project({ "deps.lock": "one\n" })
    const [log, started] = [join(box.root, "setups"), join(box.root, "started")]
    const delivered = "git cat-file -e loopx/ship-it:1.txt 2>/dev/null"
    const flags = agent(box, {
      1: `until test -f ${started}; do sleep 0.1; done; echo two > deps.lock; touch 1.txt`,
      2: `touch ${started}; until ${delivered}; do sleep 0.1; done; touch 2.txt`,
    })
    const setup = `echo "$LOOPX_PROJECT_DIR" >> ${log}; mkdir -p deps; cp deps.lock deps/installed`
    const checks = ["--setup-command", setup, "--validation-command", "cmp deps.lock deps/installed"]
    const run = box.json(["start", "PLAN.md", "--independent", "--parallel", "2", ...flags, ...checks])
    expect(run).toMatchObject({ stopped: "goal_closed", outcomes: { delivered: 2 }, turns: 2 })
    expect(readFileSync(log, "utf8")).toBe(`${box.dir}\n`.repeat(4))
    expect(box.json(["quota", "should-run"]).should_run).toBe(false)
  })

  it("counts a lockfile that breaks the set-up as the agent's failure", () => {
    const box = project({ "PLAN.md": planOf("Ship it", "1.txt"), "deps.lock": "good\n" })
    const flags = agent(box, {
      1: "if test -f 1.txt; then echo good again; else echo bad; fi > deps.lock; touch 1.txt",
    })
    expect(box.json(["start", "PLAN.md", ...flags, "--setup-command", "grep good deps.lock"]).outcomes).toEqual({
      failed: 1,
      delivered: 1,
    })
  })

  it("fails a change to a manifest that leaves its lockfile behind, and minds no install's ignored files", () => {
    const ignored = ".pnp.*\n.yarn/\nCargo.lock\n"
    const box = project({
      "PLAN.md": planOf("Ship it", "1.txt"),
      Gemfile: "a\n",
      "Gemfile.lock": "a\n",
      ".gitignore": ignored,
    })
    const install = "cp Gemfile Gemfile.lock; mkdir -p .yarn; touch .pnp.cjs .yarn/install-state.gz Cargo.lock"
    const flags = agent(box, { 1: `if test -f 1.txt; then ${install}; else echo b > Gemfile; fi; touch 1.txt` })
    const { stdout } = box.run(["start", "PLAN.md", ...flags, "--setup-command", "cmp Gemfile Gemfile.lock"])
    expect(stdout).toMatch(/Its set-up `cmp Gemfile Gemfile.lock` exits with 1[^]*2 turns: 1 failed, 1 delivered/)
    expect(stdout).not.toContain("left_out")
  })

  it("says what the worktree lacks when the check is red there, and goes on once it has it", () => {
    const box = project({ "PLAN.md": planOf("Ship it", "1.txt") })
    box.write({ "deps/built": "", ".env": "KEY=1\n" })
    const { stdout } = box.run(["start", "PLAN.md", ...agent(box), "--validation-command", "cat .env"])
    expect(stdout).toMatch(
      /lacks what git ignores in your folder: \.env, deps\/\. Bring files over with --copy.*\n +\| cat: \.env/,
    )
    expect(box.json(["start", "--copy", ".env"])).toMatchObject({ turns: 1, stopped: "goal_closed" })
  })

  it("goes on in the background, once", async () => {
    const box = project({ "PLAN.md": planOf("Ship it", "1.txt") })
    const [go, calls] = [join(box.root, "go"), join(box.root, "calls")]
    const flags = agent(box, {
      1: `echo >> ${calls}; until test -f ${go} || ! test -d ${box.root}; do sleep 0.1; done; touch 1.txt`,
    })
    const { pid, log, stopped } = box.json(["start", "PLAN.md", ...flags, "--detach"])
    expect(stopped).toBe("detached")
    expect(box.json(["start", "PLAN.md", "--detach"])).toMatchObject({ stopped: "already_running", pid })
    // It leads a process group of its own, which no terminal hangs up on.
    expect(process.kill(-pid, 0)).toBe(true)
    box.write({ [go]: "" })
    await vi.waitFor(() => expect(readFileSync(log, "utf8")).toContain("The goal is closed."), { timeout: 60_000 })
    expect(lineCount(calls)).toBe(1)
  })

  it("works in place outside git, and installs nothing there", () => {
    const box = sandbox()
    box.write({ "PLAN.md": planOf("Ship it", "1.txt"), "package.json": '{"dependencies":{"left-pad":"1"}}' })
    expect(box.error(["start", "PLAN.md", ...agent(box), "--base", "main"]).code).toBe("unknown_base")
    const { goal, stopped } = box.json(["start", "PLAN.md", ...agent(box)])
    expect([stopped, goal.setup_command, box.read("1.txt")]).toEqual(["goal_closed", undefined, "1\n"])
    expect(box.error(["land", "--merge"]).code).toBe("nothing_to_land")
  })
})

describe("a connected goal", () => {
  it("gets a worktree only when asked, from the base that was checked out", () => {
    const box = project({ "PLAN.md": planOf("Ship it", "1.txt") })
    expect(box.json(["connect", "Ship it"])).not.toHaveProperty("workspace")
    expect(box.error(["configure-goal", "--base", "nowhere"]).code).toBe("unknown_base")
    expect(box.json(["connect", "Ship it", "--workspace", "worktree"]).base).toBe("main")
    box.json(["todo", "import", "PLAN.md"])
    box.git("switch", "--quiet", "--create", "elsewhere")
    commit(box, { "elsewhere.txt": "" })
    box.json(["run", ...agent(box)])
    expect(box.git("rev-parse", "loopx/ship-it^")).toBe(box.git("rev-parse", "main"))
    expect(box.git("branch", "--show-current")).toBe("elsewhere")
  })

  it("hears of commit hooks, and can have the pre-commit hook judge what would be committed", () => {
    const box = project({ "PLAN.md": planOf("Ship it", "1.txt") })
    box.write({
      ".git/hooks/pre-commit": "#!/bin/sh\n! git diff --cached | grep forbidden\n",
      "mine.txt": "forbidden\n",
    })
    chmodSync(join(box.dir, ".git/hooks/pre-commit"), 0o755)
    expect(box.run(["connect", "Ship it"]).stdout).toContain("commit hooks that loopx does not run: pre-commit")
    expect(box.run(["connect", "Ship it", "--commit-hooks"]).stdout).not.toContain("does not run")
    box.json(["todo", "import", "PLAN.md"])
    const flags = agent(box, { 1: "if grep -q forbidden; then echo fine; else echo forbidden; fi > 1.txt" })
    expect(box.json(["run", ...flags]).outcomes).toEqual({ failed: 1, delivered: 1 })
  })

  it.each([
    { where: "the checkout", settings: ["--review-path", "1.txt"], run: [] },
    { where: "a worktree", settings: ["--workspace", "worktree", "--review-files", "20"], run: [] },
    { where: "place", settings: ["--review-lines", "5"], run: ["--no-commit"] },
  ])("has a single agent's change wait for review when it works in $where", ({ settings, run }) => {
    const box = project()
    box.json(["connect", "Ship it", ...settings])
    box.json(["todo", "import", "PLAN.md", "--independent"])
    const flags = [...agent(box, { 1: "for n in 1 $(seq 10 30); do echo $n > $n.txt; done" }), ...run]
    const delivered = () =>
      (run.length > 0 ? readdirSync(box.dir) : filesOn(box, "loopx/ship-it")).filter((name) => /^[12]\.txt/.test(name))
    expect(box.json(["run", ...flags]).outcomes).toEqual({ in_review: 1, delivered: 1 })
    expect(delivered()).toEqual(["2.txt"])
    box.json(["gate", "approve", "3"])
    expect(box.json(["run", ...flags]).stopped).toBe("goal_closed")
    expect(delivered()).toEqual(["1.txt", "2.txt"])
  })

  it("is not held to review thresholds that nobody set", () => {
    const box = project({ "PLAN.md": planOf("Ship it", "1.txt") })
    const flags = agent(box, { 1: "for n in $(seq 30); do seq 100 > $n.txt; done" })
    expect(box.json(["start", "PLAN.md", ...flags]).outcomes).toEqual({ delivered: 1 })
    rmSync(box.env.LOOPX_HOME, { recursive: true })
    expect(box.json(["land", "--merge"]).merged).toBe(true)
  })
})
