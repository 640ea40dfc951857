import { describe, expect, it } from "vitest"
import { goal, words } from "../../../../tests/support/connected.ts"

describe("goals", () => {
  it("connects with settings as people spell them, changes them, and keeps them on connecting again", () => {
    const { connected, json, text } = goal(
      "--validation-command 'npm test' --max-cost-usd $2.50 --max-tokens 1.5M --turn-timeout 1h30m --protect tests/**",
    )
    const limits = { max_cost_usd: 2.5, max_tokens: 1_500_000, turn_timeout_ms: 5_400_000 }
    expect(connected).toMatchObject({ goal_id: "ship-csv-export", created: true, protect: ["tests/**"], limits })

    const changed = json(
      "configure-goal --allowed-slots 7 --acceptance-command 'make e2e' --protect '' --setup-command 'npm ci' " +
        "--remote origin --review-path db/** --allow-agent-commands --capability gpu --bridge 'docker=A=1 docker info' " +
        "--outcome-marker src/** --must-advance Exports --surface-streak-threshold 4 --quota-compute 0,5 " +
        "--quota-window-hours 12 --quota-slot-minutes 2 --max-time 3h --check-timeout 90s --review-files 5 " +
        "--review-lines 1,000",
    )
    expect(changed).not.toHaveProperty("protect")
    expect(changed).toMatchObject({
      validation_command: "npm test",
      acceptance_command: "make e2e",
      setup_command: "npm ci",
      remote: "origin",
      review_paths: ["db/**"],
      allow_agent_commands: true,
      capabilities: ["gpu"],
      bridges: { docker: "A=1 docker info" },
      outcome_markers: ["src/**"],
      must_advance: "Exports",
      surface_streak_threshold: 4,
    })
    expect(changed.limits).toEqual({
      ...limits,
      allowed_slots: 7,
      compute: 0.5,
      window_hours: 12,
      slot_minutes: 2,
      max_time_ms: 10_800_000,
      check_timeout_ms: 90_000,
      review_files: 5,
      review_lines: 1000,
    })
    const again = json("bootstrap 'Ship CSV export'")
    expect(again).toMatchObject({ created: false, allow_agent_commands: true, limits: changed.limits })
    expect(text("configure-goal")).toContain("$2.50, 1,500,000 tokens, 7 slots, 3h of agent time in any 12 hours")
    expect(text("configure-goal --max-time '' --allowed-slots ''")).toContain("tokens, 180 slots in any 12 hours")
  })

  it("closes only with nothing left and a passing acceptance command, and records a failure", () => {
    const { box, json, error } = goal("--acceptance-command 'cat report.csv'")
    json("todo add Export")
    expect(error("close")).toMatchObject({ status: 3, code: "work_left" })
    json("todo complete 1")
    const failed = { status: 3, code: "acceptance_failed", message: expect.stringContaining("report.csv") }
    expect(error("close")).toMatchObject(failed)
    expect(json("quota should-run").effective_action).toBe("autonomous_replan_required")
    box.write({ "report.csv": "a,b\n" })
    expect(json("close")).toMatchObject({ closed_at: expect.any(String), acceptance: { passed: true } })
  })
})

describe("todos", () => {
  it("imports a plan once, and says the whole verdict about its first item", () => {
    const { box, json, text } = goal("--allowed-slots 5")
    box.write({ "PLAN.md": "\ufeff- [x] Table\r\n- [ ] [P1] Total\r\n  - check: `test -f total`\r\n- [ ] Show\r\n" })
    expect(json("todo import PLAN.md")).toMatchObject({ added: 3, known: 0 })
    expect(json("todo import -", { input: `${box.read("PLAN.md")}- [ ] Ship\n` })).toMatchObject({ added: 1, known: 3 })
    expect(text("todo list")).toBe(
      [
        "todo_002  open                 [P1] Total",
        "todo_001  done (owner's word)  Table",
        "todo_003  open                 Show  (after todo_002)",
        "todo_004  open                 Ship  (after todo_003)\n",
      ].join("\n"),
    )
    expect(json("quota should-run")).toMatchObject({
      should_run: true,
      state: "eligible",
      effective_action: "normal_run",
      reason: "A todo is ready.",
      selected_todo: { todo_id: "todo_002" },
      quota: { allowed_slots: 5, spent_slots: 0 },
      interaction_contract: { user_channel: { action_required: false }, agent_channel: { must_attempt: true } },
      scheduler_hint: {
        action: "run_now",
        cadence_class: expect.any(String),
        interval_minutes: 3,
        reset_token: expect.stringMatching(/^[0-9a-f]{16}$/),
      },
    })
  })

  it("validates an agent's claim, shows the grade everywhere, and spends one slot for it", () => {
    const { box, json, error, text } = goal()
    json("todo add --text Total --priority P1 --validation-command 'test -f total'")
    json("todo add Later")
    const claim = "todo complete --todo-id todo_001 --evidence total --agent-id main"
    expect(error(claim)).toMatchObject({ status: 3, code: "validation_failed" })
    box.write({ total: "42" })
    expect(text(claim)).toBe("todo_001  done (proven)  [P1] Total\n")
    expect(text("todo show 1")).toMatch(/^todo_001 {2}done \(proven\)\n[^]*Evidence\n.*blocker[^]*History\n/)
    expect(text("evidence list 1")).toMatch(/blocker.*\n.*done \(proven\)/)

    expect(json("quota spend-slot")).toMatchObject({ recorded: true, quota: { spent_slots: 1 } })
    expect(json("quota spend-slot --todo-id 1")).toMatchObject({ recorded: false, quota: { spent_slots: 1 } })
    json("quota void-slot --todo-id 1 --reason Mistake")
    expect(json("quota status").quota.spent_slots).toBe(0)
  })

  it("moves a todo through its states", () => {
    const { json } = goal()
    expect(json("register-agent --agent-id reviewer").agents).toEqual(["main", "reviewer"])
    expect(json("todo suggest Excel").status).toBe("suggested")
    expect(json("todo promote 1").status).toBe("open")
    expect(json("todo update 1 --text XLSX --priority high")).toMatchObject({ text: "XLSX", priority: "P1" })
    expect(json("todo claim 1 --claimed-by reviewer").claimed_by).toBe("reviewer")
    expect(json("todo unclaim 1 --agent-id reviewer").claimed_by).toBeUndefined()
    expect(json("todo block 1 --reason 'No licence'")).toMatchObject({ status: "blocked", reason: "No licence" })
    expect(json("todo defer 1 --resume-when pr_merged:acme/api#12").status).toBe("deferred")
    json("evidence add --pr-merged https://example.com/acme/api/pull/12")
    expect(json("todo show 1").state).toBe("resume_ready")
    expect(json("todo supersede 1 --next-agent-todo ODS").replacement).toMatchObject({ text: "ODS", priority: "P1" })
    json("todo reopen 2")
    expect(json("todo archive").archived).toBe(1)
    expect(json("todo list").todos).toMatchObject([{ text: "ODS" }])
    expect(json("todo list --all").todos).toMatchObject([{ status: "superseded" }, { status: "open" }])
  })
})

describe("gates", () => {
  it("holds only what a scope covers, and lists what each question holds across goals", () => {
    const { json, text } = goal()
    json("todo add Deploy --priority P0 --required-decision-scope production:action:deploy")
    json("todo add Docs")
    json("gate open --text 'May I deploy?' --decision-scope production:action:deploy --unblocks-todo-id todo_001")
    expect(json("quota should-run")).toMatchObject({
      effective_action: "scoped_user_gate_fallback",
      selected_todo: { todo_id: "todo_002" },
      interaction_contract: { user_channel: { action_required: true } },
    })
    json("connect Other")
    const other = { env: { LOOPX_GOAL_ID: "other" } }
    json("gate open 'Which database?' --global-gate", other)
    expect(json("quota plan").verdicts).toMatchObject([{ state: "operator_gate" }, { state: "eligible" }])
    expect(text("inbox")).toMatch(
      /Which database\?\n +Holds +the whole goal[^]*May I deploy\?\n +Holds +todo_001 +Deploy/,
    )

    expect(json("gate reject --todo-id 1 --instead 'Use SQLite'", other).changed).toMatchObject([
      { text: "Use SQLite" },
    ])
    const approved = json("gate approve --todo-id todo_003 --answer 'Staging only' --goal-id ship-csv-export")
    expect(approved.changed).toMatchObject([
      { todo_id: "todo_001", answers: [expect.stringContaining("Staging only")] },
    ])
    expect(json("inbox").questions).toEqual([])
  })

  it("asks on a terminal, and asks again after an answer that it cannot read", async () => {
    const { box, json } = goal()
    json("gate open 'Commas or semicolons?'")
    json("gate open 'Which encoding?'")
    const onTerminal = process.platform === "linux" ? "-qc 'loopx inbox' /dev/null" : "-q /dev/null loopx inbox"
    const inbox = box.start("script", words(onTerminal))
    const [down, up] = ["\u001b[B", "\u001b[A"]
    const type = async (prompt, ...keys) => {
      await inbox.waitFor(prompt)
      inbox.output.stdout = ""
      inbox.child.stdin.write(keys.join(""))
    }
    await type(/Ask me later/, down, "\r")
    await type(/A word for the agent/, "Commas\r")
    await type(/Which encoding[^]*Ask me later/, up, "\r")
    await type(/When\?/, "03/04/2999\r")
    await type(/ambiguous[^]*Ask me later/, up, "\r")
    await type(/When\?/, "2999-03-04\r")
    await inbox.waitFor(/No questions are left/)
    expect(json("todo list --all").todos).toMatchObject([
      { decision_outcome: "approve", reason: "Commas" },
      { status: "deferred", resume_when: "resume_at:2999-03-04T00:00:00.000Z" },
    ])
  })
})

describe("the verdict", () => {
  it("names a command that works, wherever the goal stands", () => {
    const { box, json } = goal("--acceptance-command true")
    const follow = (cause, rule, values = {}) => {
      json(cause)
      const verdict = json("quota should-run")
      expect(verdict).toMatchObject({ rule, should_run: false, selected_todo: null })
      box.json(words(verdict.next_command.replace(/\b[A-Z]+\b/g, (name) => values[name])).slice(1))
    }
    // Each rule shows only if the command before it lifted the last one, which would otherwise still come first.
    json("todo add Export")
    follow("pause", "paused")
    follow("configure-goal --allowed-slots 0", "slots-spent", { N: 5 })
    follow("configure-goal --max-cost-usd 0", "money-spent", { X: 5 })
    follow("configure-goal --max-tokens 0", "tokens-spent", { N: 5 })
    follow("configure-goal --max-time 0s", "time-spent", { DURATION: "1h" })
    json("gate open 'Go on?' --global-gate")
    follow("gate defer --todo-id 2 --resume-when 'resume_at:in 2h'", "whole-gate-deferred", { ID: 2 })
    follow("todo update 1 --required-decision-scope other:action:x", "scope-unasked", {
      QUESTION: "'May I?'",
      SCOPE: "other:action:x",
    })
    json("gate approve 3")
    follow("todo update 1 --required-capability gpu", "capability-missing", { NAME: "gpu" })
    follow("todo block 1 --reason Stuck", "nothing-runnable", { ID: 1 })
    follow("todo complete 1", "acceptance")
    follow("resume", "closed", { TEXT: "More" })
    expect(json("quota should-run").selected_todo.text).toBe("More")
  })

  it("stays under 2 KB with the longest names, wide characters and many todos and questions", () => {
    const agent = "a".repeat(80)
    const { box, json } = goal(
      `--goal-id ${"g".repeat(80)} --max-tokens 1e15 --max-time 3000d --max-cost-usd 999999.99`,
    )
    json(`register-agent ${agent}`)
    box.write({ "PLAN.md": Array.from({ length: 200 }, (_, n) => `- [ ] ${"漢".repeat(200)} ${n}\n`).join("") })
    json("todo import PLAN.md --independent")
    for (const id of [1, 2]) json(`gate open ${"問".repeat(5000)} --unblocks-todo-id ${id}`)
    const { stdout } = box.run(words(`quota should-run --agent-id ${agent} --format json`))
    expect(JSON.parse(stdout)).toMatchObject({
      selected_todo: { todo_id: "todo_003" },
      interaction_contract: { user_channel: { open_questions: 2 } },
    })
    expect(Buffer.byteLength(stdout)).toBeLessThanOrEqual(2048)
  })
})

it("polls a monitor for free, and opens a todo only when its result changes", () => {
  const { box, json } = goal()
  box.write({ ci: "pending" })
  json("monitor add CI --cadence 5m --command 'cat ci' --on-change 'Read the CI result'")
  expect(json("quota should-run").next_command).toBe("loopx monitor poll")
  expect(json("monitor poll").polls).toMatchObject([{ changed: false }])
  const { effective_action, scheduler_hint } = json("quota should-run")
  expect(effective_action).toBe("monitor_quiet_skip")
  expect(json(`quota scheduler-ack ${scheduler_hint.reset_token}`).applied_rrule).toMatch(/^FREQ=MINUTELY/)
  box.write({ ci: "failed" })
  expect(json("monitor poll 1").polls).toMatchObject([{ changed: true }])
  expect(json("monitor list").monitors).toMatchObject([{ monitor: { cadence_ms: 300_000, last_result: "failed" } }])
  expect(json("quota should-run")).toMatchObject({
    selected_todo: { text: "Read the CI result" },
    quota: { spent_slots: 0 },
  })
})

it("keeps a vision from its draft to its end", () => {
  const { json, error } = goal()
  json("todo add Export")
  expect(json("vision set --vision-summary 'All reports export' --draft").state).toBe("draft")
  expect(json("vision set --acceptance-summary 'Excel opens them'").state).toBe("active")
  json("vision dream XML --agent-id main")
  expect(json("vision dismiss").state).toBe("active")
  json("vision dream Parquet --agent-id main")
  expect(json("vision adopt --of main").state).toBe("replan_required")
  expect(error("refresh-state")).toMatchObject({ status: 3, code: "replan_noop" })
  json("refresh-state --path-outcome no_change --evidence todo_001")
  expect(json("vision show").vision).toMatchObject({ state: "active", path: { evidence_refs: ["todo_001"] } })
  expect(json("vision supersede --dry-run").state).toBe("superseded")
  expect(json("vision retire").state).toBe("retired")
})

it("clears a todo's priority", () => {
  const { json } = goal()
  expect(json("todo add Export --priority P1").priority).toBe("P1")
  expect(json("todo update 1 --priority ''")).not.toHaveProperty("priority")
})
