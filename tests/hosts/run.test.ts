// `loopx run` with the real hosts, from the command line to the journal.
import { chmodSync, existsSync, readFileSync } from "node:fs"
import { join } from "node:path"
import { describe, expect, it } from "vitest"
import { agentRig, shellCall } from "../support/agents.ts"
import { loopxBin } from "../support/cli.ts"
import { writeFiles } from "../support/files.ts"
import { goalIn } from "../support/rigGoal.ts"

const twoTodos = "- [ ] Write a\n  - check: test -f a\n- [ ] Write b\n"
const done = { text: "Done." }

describe.each(["claude", "codex"] as const)("%s", (host) => {
  const shell = (command: string) => ({ calls: [shellCall(host, command)] })
  const run = ["run", "--host", host, "--until-idle"]

  it("delivers a two-todo plan, with the usage that the model reported", async () => {
    const claim = shell("loopx todo complete --evidence b")
    const rig = await agentRig(host, [shell("echo a > a"), done, shell("echo b > b"), claim, done])
    const { loopx, git, turns } = await goalIn(rig, twoTodos)
    expect(await loopx(...run)).toMatchObject({ turns: 2, stopped: "goal_closed" })
    const [first, second] = await turns()
    expect([first, second]).toMatchObject([
      { outcome: "delivered", grade: "proven", usage: { input_tokens: 200, output_tokens: 20 } },
      { outcome: "delivered", grade: "claimed", usage: { input_tokens: 300, output_tokens: 30 } },
    ])
    // Every reply costs the same, so cost that carried over from the first turn would break this ratio.
    if (host === "claude") expect(second.usage.cost_usd / first.usage.cost_usd).toBeCloseTo(3 / 2)
    else expect(second.usage.cost_usd).toBe(0)
    expect((await loopx("quota", "should-run")).quota).toMatchObject({ spent_slots: 2, tokens: 550 })
    expect((await git("log", "--format=%s")).split("\n")).toEqual(["Write b", "Write a", "Start"])
  })

  it("has a looping turn ended and recorded as such, although its check would pass", async () => {
    const rig = await agentRig(host, (_, index) => shell(index === 0 ? "touch a" : "cat PLAN.md"))
    const { loopx, turns } = await goalIn(rig, twoTodos)
    await loopx(...run, "--max-turns", "1")
    expect(await turns()).toMatchObject([
      { ending: "looped", outcome: "failed", interventions: [{ kind: "block" }, { kind: "abort" }] },
    ])
    const { quota } = await loopx("quota", "should-run")
    expect(quota.spent_slots).toBe(0)
    expect(quota.tokens).toBeGreaterThanOrEqual(5 * 110)
  })

  it("counts no attempt when it prints garbage, dies or hangs before any token, and leaves no process", async () => {
    const rig = await agentRig(host, () => ({ hang: true }))
    const { turns } = await goalIn(rig, twoTodos)
    const [wrapper, pidFile] = [join(rig.dir, "host"), join(rig.dir, "pid")]
    const pid = () => Number(readFileSync(pidFile, "utf8"))
    /** One turn of the host, behind a wrapper that runs `script` in its place. */
    const turn = (script: string, ...flags: Array<string>) => {
      writeFiles(rig.dir, {
        host: `#!/bin/sh\ncase $1 in exec | --permission-mode) ${script};; esac\nexec ${host} "$@"\n`,
      })
      chmodSync(wrapper, 0o755)
      return rig.exec(process.execPath, [loopxBin, ...run, "--max-turns", "1", "--command", wrapper, ...flags])
    }
    await turn(`echo '{"type":'; head -c 999 /dev/urandom; exit 0`)

    const dying = turn(`echo $$ > '${pidFile}'`)
    await expect.poll(() => rig.requests.length, { timeout: 60_000 }).toBe(1)
    process.kill(pid(), "SIGKILL")
    expect(await dying).toMatchObject({ code: 1, stderr: expect.stringContaining("failed before it began") })

    await turn(`echo $$ > '${pidFile}'`, "--turn-timeout", "3s")
    expect(existsSync(`/proc/${pid()}`)).toBe(false)
    expect((await turns()).map(({ ending, outcome }) => `${ending} ${outcome}`)).toEqual([
      "failed released",
      "failed released",
      "timed_out released",
    ])
  })
})

it.each([
  ["the project's folder", "branch", []],
  ["a worktree", "worktree", ["second"]],
])("lets an agent in Codex's sandbox report a blocker and ask a question, from %s", async (_, mode, others) => {
  const shell = (command: string) => ({ calls: [shellCall("codex", command)] })
  const rig = await agentRig("codex", [
    shell('touch "$HOME/outside"; loopx todo block --reason "There is no network"'),
    done,
    shell('loopx gate open --text "May b be empty?"'),
    done,
  ])
  const { loopx, turns } = await goalIn(rig, "- [ ] Write a\n")
  await loopx("todo", "add", "Write b")
  for (const agent of others) await loopx("register-agent", "--agent-id", agent)
  await loopx("run", "--host", "codex", "--agent-id", "main", "--until-idle")
  expect(await turns()).toMatchObject([
    { mode, outcome: "blocked", blocker: "There is no network" },
    { mode, outcome: "asked" },
  ])
  expect((await loopx("todo", "list", "--all")).todos.map(({ text }) => text)).toContain("May b be empty?")
  expect(existsSync(join(rig.home, "outside"))).toBe(false)
})
