import { existsSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { describe, expect, it, vi } from "vitest"
import { gitSandbox, sandbox } from "../support/cli.ts"
import { goalIn, usage } from "../support/goal.ts"

const claim = "loopx todo complete"
const makes = (file: string) => [`Make ${file}`, "--validation-command", `cat ${file}`]
const isGone = (pid: string) =>
  vi.waitFor(() => expect(sandbox().exec("ps", ["-o", "stat=", "-p", pid]).stdout).toMatch(/^(Z.*\n)?$/), 10_000)

describe("done means validated", () => {
  it.each([
    ["its own check fails", [], makes("a")],
    ["the suite was green before it began", ["--validation-command", "true"], ["Make a"]],
  ])("stops an agent that only claims success, when %s", (_, settings, todo) => {
    const goal = goalIn(gitSandbox(), settings, todo)
    expect(goal.work(claim)).toMatchObject({
      turns: 3,
      stopped: "operator_gate_notify",
      verdict: { quota: { spent_slots: 0 } },
    })
    expect(goal.todos()).toMatchObject([
      { status: "blocked" },
      { task_class: "user_gate", unblocks_todo_id: "todo_001" },
    ])
    expect(goal.turns()[1].flags).toEqual(["repeated_failure"])
    expect(goal.prompt(3)).toContain("failed in just the same way")
    expect(goal.work(claim).turns).toBe(0)
  })

  it("grades each delivery, commits each, and spends the closing turn once", () => {
    const goal = goalIn(gitSandbox(), [], makes("todo_001"), ["Two", "--validation-command", "true"], ["Three"])
    goal.write({ "mine.txt": "untracked" })
    expect(goal.work(`touch $LOOPX_TODO_ID; ${claim} --note "Wrote $LOOPX_TODO_ID"`)).toMatchObject({
      turns: 3,
      stopped: "goal_closed",
      branch: "loopx/ship-it",
    })
    expect(goal.todos().map((todo) => todo.grade)).toEqual(["proven", "no_regression", "claimed"])
    expect(goal.git("log", "--format=%s", "main..loopx/ship-it")).toBe("Three\nTwo\nMake todo_001")
    expect(goal.git("status", "--short")).toBe("?? mine.txt")
    expect(goal.prompt(3)).toContain("- Two (Wrote todo_002)")
    expect(goal.json(["turn", "settle", "turn_003"]).outcome).toBe("delivered")
    expect(goal.json(["quota", "spend-slot"])).toMatchObject({ recorded: false, quota: { spent_slots: 3 } })
  })

  it("keeps a failed attempt's edits, and tells the retry what the check printed", () => {
    const goal = goalIn(gitSandbox(), [], ["Two steps", "--validation-command", "cat first second"])
    goal.work("if test -f first; then touch second; else touch first; fi")
    expect(goal.turns().map((turn) => turn.outcome)).toEqual(["failed", "delivered"])
    expect(goal.prompt(2)).toMatch(/attempt 2 of 3[^]*second: No such file/)
    expect(goal.git("show", "--format=", "--name-only")).toBe("first\nsecond")
  })

  it("passes an agent that edits a protected test neither then nor on the retry", () => {
    const goal = goalIn(
      gitSandbox({ "test.sh": "exit 1\n" }),
      ["--protect", "test.sh"],
      ["Fix", "--validation-command", "sh test.sh"],
    )
    goal.work(`test $LOOPX_TURN_ID = turn_001 && echo 'exit 0' > test.sh; ${claim}`, "--max-turns", "2")
    expect(goal.turns()).toMatchObject([
      { outcome: "failed", flags: ["protected_paths"] },
      { outcome: "failed", summary: "The todo's check fails. `sh test.sh` exits with 1." },
    ])
    expect(goal.read("test.sh")).toBe("exit 1\n")
  })

  it("protects the package script that a check runs, and flags edited tests", () => {
    const files = { "package.json": '{"scripts":{"test":"cat a"}}', "test/a.test.js": "1" }
    const goal = goalIn(gitSandbox(files), [], ["Fix", "--validation-command", "npm test"])
    goal.work(
      `case $LOOPX_TURN_ID in *1) echo '{"scripts":{"test":"true"}}' > package.json;; *) touch a; echo 2 > test/a.test.js;; esac`,
    )
    expect(goal.turns().map(({ outcome, flags }) => [outcome, flags])).toEqual([
      ["failed", ["no_writeback", "protected_paths"]],
      ["delivered", ["edited_tests"]],
    ])
  })

  it("does not let a blocked todo's broken edits poison the next", () => {
    const goal = goalIn(gitSandbox(), ["--validation-command", "test ! -f broken"], makes("a"), makes("b"))
    goal.work("case $LOOPX_TODO_ID in *1) touch broken;; *) touch b;; esac")
    const [blocked, next] = goal.todos()
    expect([blocked.status, next.grade]).toEqual(["blocked", "proven"])
    expect(existsSync(join(goal.dir, "broken"))).toBe(false)
    expect(goal.git("show", "--format=", "--name-only", blocked.parked_ref)).toBe("broken")
  })

  it("flags a turn that ends with no writeback", () => {
    const goal = goalIn(gitSandbox(), [], ["Think"])
    goal.work("touch notes", "--max-turns", "1")
    expect(goal.turns()).toMatchObject([{ outcome: "failed", flags: ["no_writeback"], spent: false }])
  })

  it("writes the store back when the agent cleans it away", () => {
    const goal = goalIn(gitSandbox(), [], makes("a"))
    const cleans = goal.run([...goal.agent(`${usage(2)}; git clean -fdx`), "--format", "json"])
    expect([cleans.status, JSON.parse(cleans.stdout).error.code]).toEqual([1, "state_deleted"])
    expect(goal.work("touch a")).toMatchObject({ stopped: "goal_closed", verdict: { quota: { cost_usd: 2 } } })
  })

  it("settles a goal outside git", () => {
    const goal = goalIn(sandbox(), [], makes("a"))
    expect(goal.work("touch a")).toMatchObject({ turns: 1, stopped: "goal_closed", branch: null })
    expect(goal.turns()).toMatchObject([{ grade: "proven", spent: true }])
  })

  it("turns a reported blocker into a question, whose answer reaches the next prompt", () => {
    const goal = goalIn(gitSandbox(), [], makes("a"))
    const script = `if grep -q 'Use port 81' $PROMPT; then touch a; else loopx todo block --reason 'Which port?'; fi`
    expect(goal.work(script).verdict.interaction_contract.user_channel.question.text).toContain("Which port?")
    goal.json(["gate", "approve", "todo_002", "--answer", "Use port 81"])
    expect(goal.work(script)).toMatchObject({ turns: 1, stopped: "goal_closed" })
  })

  it("ends a looping turn, records it as a blocker and tells the next attempt", () => {
    const goal = goalIn(gitSandbox(), [], makes("a"))
    goal.work(`if grep -q 'ended a loop' $PROMPT; then touch a; exit; fi
      for i in $(seq 1000); do
        echo '{"type":"call","id":"'$i'","tool":"read","args":{"path":"x"}}'
        echo '{"type":"result","id":"'$i'","isError":false,"output":"same"}'
      done; sleep 100`)
    expect(goal.turns()).toMatchObject([{ ending: "looped", outcome: "failed" }, { outcome: "delivered" }])
    expect(goal.json(["evidence", "list"]).evidence.at(-1)).toMatchObject({
      kind: "blocker",
      summary: expect.stringContaining("`read x`"),
    })
  })

  it("rolls a delivery back, and opens a successor", () => {
    const goal = goalIn(gitSandbox(), [], makes("a"))
    goal.work("touch a")
    expect(goal.json(["rollback", "turn_001"])).toMatchObject({ paths: ["a"], successor: { status: "open" } })
    expect(existsSync(join(goal.dir, "a"))).toBe(false)
    expect(goal.work("echo again > a")).toMatchObject({ turns: 1, stopped: "goal_closed" })
    goal.write({ a: "edited since" })
    expect(goal.error(["rollback", "turn_002"]).status).toBe(3)
    expect(goal.read("a")).toBe("edited since")
  })
})

describe("no runaway bill", () => {
  it("spends nothing on a goal whose check is red from the start", () => {
    const goal = goalIn(gitSandbox(), ["--validation-command", "cat fixed"], ["Work"])
    expect(goal.work("touch $OUT/called")).toMatchObject({
      turns: 0,
      stopped: "health_repair_wait",
      verdict: { quota: { spent_slots: 0, cost_usd: 0 } },
    })
    expect(existsSync(join(goal.root, "called"))).toBe(false)
    goal.json(["gate", "approve", "todo_002"])
    expect(goal.work(`touch fixed $LOOPX_TODO_ID; ${claim}`)).toMatchObject({ turns: 2, stopped: "goal_closed" })
  })

  it("stops an agent that always fails at the cost cap", () => {
    const goal = goalIn(sandbox(), ["--max-cost-usd", "1"], makes("a"), makes("b"))
    expect(goal.work(`${usage(0.6)}; exit 1`)).toMatchObject({
      turns: 2,
      stopped: "throttled_skip",
      usage: { cost_usd: 1.2 },
    })
  })

  it("cuts a turn off at the cap, and counts it as no attempt", () => {
    const goal = goalIn(sandbox(), ["--max-tokens", "500"], makes("a"))
    goal.work(`while true; do ${usage(0)}; sleep 0.1; done`)
    expect(goal.turns()).toMatchObject([{ ending: "over_budget", outcome: "released", usage: { input_tokens: 600 } }])
    expect(goal.todos()[0].attempts).toBeUndefined()
  })

  it("ends the whole process tree at the time-out, and never completes the todo", async () => {
    const goal = goalIn(gitSandbox(), [], makes("a"))
    goal.work("touch a; sleep 100 & echo $! > $OUT/pid; wait", "--turn-timeout", "3s", "--max-turns", "1")
    expect(goal.turns()).toMatchObject([{ ending: "timed_out", outcome: "failed" }])
    await isGone(goal.read("../pid").trim())
  })

  it("settles the turn on Ctrl-C, with its usage, and carries on next time", async () => {
    const goal = goalIn(gitSandbox(), [], ["Both", "--validation-command", "cat a b"])
    const run = goal.spawn(goal.agent(`touch a; ${usage(0.25)}; sleep 100 & echo "child $!"; wait`))
    const [, pid] = await run.waitFor(/child (\d+)/)
    run.child.kill("SIGINT")
    expect((await run.exited).status).toBe(130)
    await isGone(pid)
    expect(goal.turns()).toMatchObject([{ ending: "interrupted", outcome: "released", usage: { cost_usd: 0.25 } }])
    expect(goal.work("touch b").stopped).toBe("goal_closed")
  })

  it("stops at a failed sign-in and backs off from an outage, neither being an attempt", async () => {
    const goal = goalIn(sandbox(), [], makes("a"))
    expect(goal.error(goal.agent("echo 'bad key' >&2; exit 77"))).toMatchObject({
      status: 1,
      code: "host_auth_failed",
      message: expect.stringContaining("bad key"),
    })
    const run = await goal.spawn(goal.agent("test $LOOPX_TURN_ID = turn_002 && exit 75; touch a")).exited
    expect(run.stdout).toContain("Trying again in 5s.")
    expect(goal.turns().map((turn) => turn.outcome)).toEqual(["released", "released", "delivered"])
    expect(goal.prompt(3)).not.toContain("attempt")
  })

  it("waits for the owner without calling the agent, and wakes on the answer", async () => {
    const goal = goalIn(sandbox(), [], [...makes("a"), "--required-decision-scope", "production:action:deploy"])
    const run = goal.spawn(goal.agent("touch a"))
    await run.waitFor(/Waiting, at no cost[^]*todo_002/)
    expect(goal.turns()).toEqual([])
    goal.json(["gate", "approve", "todo_002"])
    expect(await run.exited).toMatchObject({ status: 0, stdout: expect.stringContaining("The goal is closed.") })
  })
})

describe("refusals change nothing", () => {
  it("refuses a missing host, a bad time-out, an unknown agent and uncommitted changes", () => {
    const goal = goalIn(gitSandbox(), [], makes("a"))
    const before = goal.run(["export"]).stdout
    expect(goal.error(["run", "--host", "pi"])).toMatchObject({ status: 2, code: "host_missing" })
    expect(goal.error([...goal.agent(""), "--turn-timeout", "soon"]).status).toBe(2)
    expect(goal.error([...goal.agent(""), "--agent-id", "nobody"])).toMatchObject({ status: 2, code: "unknown_agent" })
    goal.write({ "README.md": "mine" })
    expect(goal.error(goal.agent(""))).toMatchObject({ status: 3, hint: expect.stringContaining("--no-commit") })
    expect(goal.run(["export"]).stdout).toBe(before)

    expect(goal.work("touch a", "--no-commit").stopped).toBe("goal_closed")
    expect(goal.git("status", "--short", "--branch")).toBe("## main\n M README.md\n?? a")
  })

  it("lets an agent neither start a run nor settle its own turn", () => {
    const goal = goalIn(sandbox(), [], makes("a"))
    goal.work("loopx run --command true; echo $? > a; loopx turn settle; echo $? >> a")
    expect(goal.read("a")).toBe("3\n3\n")
  })
})

it("gives the same turn to a harness that drives itself", () => {
  const goal = goalIn(gitSandbox(), [], ["Write a"])
  const { turn_id, env, prompt } = goal.json(["turn", "begin"])
  expect(prompt).toContain("Write a")
  expect(goal.json(["turn", "begin"])).toMatchObject({
    should_run: false,
    verdict: { effective_action: "turn_in_progress" },
  })
  goal.write({ a: "" })
  goal.json(["todo", "complete"], { env })
  expect(goal.json(["turn", "renew", "--cost-usd", "30"], { env }).cap_reached).toBe("money")
  expect(goal.json(["turn", "settle", turn_id, "--input-tokens", "5"])).toMatchObject({
    grade: "claimed",
    usage: { cost_usd: 30, input_tokens: 5 },
  })
  expect(goal.error(["todo", "add", "Late"], { env })).toMatchObject({ status: 3, code: "turn_over" })
  expect(goal.run(["log", turn_id, "--patch"]).stdout).toMatch(/delivered, claimed[^]*diff --git a\/a b\/a/)
})

describe("several agents", () => {
  const team = (settings: Array<string>, ...todos: Array<Array<string>>) => {
    const goal = goalIn(gitSandbox(), settings, ...todos)
    goal.json(["register-agent", "--agent-id", "peer"])
    return { ...goal, work: (script: string) => goal.work(script, "--agent-id", "main", "--agent-id", "peer") }
  }
  const meet = "touch $OUT/$LOOPX_AGENT_ID; until test -f $OUT/main -a -f $OUT/peer; do sleep 0.05; done"

  it("runs them side by side in prepared worktrees, and leaves the owner's folder alone", () => {
    const goal = team(
      ["--setup-command", "touch .ready", "--acceptance-command", "cat todo_001 todo_002 todo_003"],
      ...["todo_001", "todo_002", "todo_003"].map(makes),
    )
    goal.write({ "README.md": "mine" })
    expect(goal.work(`${meet}; test -f .ready && touch $LOOPX_TODO_ID`)).toMatchObject({
      turns: 3,
      stopped: "goal_closed",
    })
    expect(goal.git("ls-tree", "--name-only", "loopx/ship-it")).toBe("README.md\ntodo_001\ntodo_002\ntodo_003")
    expect(goal.git("status", "--short", "--branch")).toBe("## main\n M README.md")
  })

  it("runs a script that is not committed, and closes on request by the files on the goal's branch", () => {
    const goal = team(["--acceptance-command", "cat a"], makes("a"))
    writeFileSync(join(goal.dir, "agent.sh"), "touch a", { mode: 0o755 })
    goal.json(["run", "--command", "./agent.sh", "--agent-id", "main", "--max-turns", "1"])
    expect(goal.json(["close"]).acceptance.passed).toBe(true)
  })

  it("makes a todo of a conflict", () => {
    const goal = team([], ["One"], ["Two"])
    expect(goal.work(`${meet}; echo $LOOPX_TODO_ID >> README.md; ${claim}`)).toMatchObject({
      stopped: "goal_closed",
      outcomes: { conflict: 1, delivered: 2 },
    })
    expect(goal.todos()[2].text).toMatch(/^Resolve a merge conflict/)
    expect(goal.git("show", "loopx/ship-it:README.md").split("\n")).toHaveLength(3)
  })

  it("holds an owner-held change for review, and merges it without a model", () => {
    const goal = team(["--review-path", "infra/**"], makes("infra/a"))
    expect(goal.work("mkdir infra; touch infra/a")).toMatchObject({
      stopped: "operator_gate_notify",
      outcomes: { in_review: 1 },
    })
    expect(goal.git("ls-tree", "--name-only", "loopx/ship-it")).toBe("README.md")
    goal.json(["gate", "approve", "todo_002"])
    expect(goal.work("exit 1")).toMatchObject({
      turns: 0,
      stopped: "goal_closed",
      verdict: { quota: { spent_slots: 1 } },
    })
    expect(goal.todos()[0].grade).toBe("proven")
    expect(goal.git("ls-tree", "--name-only", "loopx/ship-it")).toBe("README.md\ninfra")
  })
})
