/** A real project with a real agent, and the account of everything that loopx has said that it stored. */
import { randomInt } from "node:crypto"
import { readFileSync } from "node:fs"
import { join } from "node:path"
import { setTimeout as sleep } from "node:timers/promises"
import { expect, vi } from "vitest"
import type { Result, Sandbox } from "../support/cli.ts"

/** `npm run test:crash` runs the full size. */
export const sized = (quick: number, full: number) => (process.env.LOOPX_TEST_SIZE === "full" ? full : quick)
export const timeout = sized(600_000, 3_600_000)

export const upTo = (millis: number) => sleep(randomInt(Math.ceil(millis)))

// The worst kind of orphan: it ignores SIGTERM, and once loopx has gone it edits for ever. Its helper has a session of
// its own, as the commands of real agents do.
const agent = `
edit() { echo "$LOOPX_AGENT_ID $LOOPX_TURN_ID" >> "$NOTES/edits"; echo "$LOOPX_TURN_ID" >> "$LOOPX_TODO_ID.draft"; }
echo $$ >> "$NOTES/pids"
$(command -v setsid) sleep 1000 &
echo $! >> "$NOTES/pids"
trap '' TERM PIPE
exec > /dev/null 2>&1
for step in 1 2 3 4 5; do edit; sleep 0.03; done
loopx evidence add "seen by $LOOPX_TURN_ID" && echo "seen by $LOOPX_TURN_ID" >> "$NOTES/acknowledged"
while ! kill -0 "$RUNNER"; do edit; sleep 0.01; done
rm -f "$LOOPX_TODO_ID.draft"
echo done > "$LOOPX_TODO_ID"
`

export const project = (box: Sandbox, agentIds: ReadonlyArray<string>) => {
  const notes = join(box.root, "notes")
  const linesOf = (name: string) => readFileSync(join(notes, name), "utf8").split("\n").filter(Boolean)
  box.write({
    "README.md": "# Scratch\n",
    "../agent.sh": agent,
    ...Object.fromEntries(["edits", "pids", "acknowledged"].map((name) => [join(notes, name), ""])),
  })
  box.git("init", "--quiet")
  box.git("add", "--all")
  box.git("commit", "--quiet", "--message", "Start")
  for (const goal of ["work", "ideas"]) box.json(["connect", "--goal-id", goal, "--objective", goal])
  const inWork = ["--goal-id", "work"]
  for (const id of agentIds) box.json(["register-agent", "--agent-id", id, ...inWork])

  let todos = 0
  const addWork = (count: number) => {
    const ids = Array.from({ length: count }, () => `todo_${String(++todos).padStart(3, "0")}`)
    const input = ids.map((id) => `- [ ] Write ${id}\n  - check: \`grep -qx done ${id}\`\n`).join("")
    box.write({ "../plan.md": input })
    box.json(["todo", "import", "../plan.md", "--independent", ...inWork])
  }

  const reported = new Set<string>()
  const command = `RUNNER=$PPID NOTES='${notes}' sh '${join(box.root, "agent.sh")}'`
  const asAgents = agentIds.flatMap((id) => ["--agent-id", id])
  const runArguments = ["run", "--host", "exec", "--command", command, "--until-idle", ...inWork, ...asAgents]
  /** Takes note of the deliveries that a run has announced. */
  const heard = (result: Result) => {
    for (const [, commit] of result.stdout.matchAll(/commit ([\da-f]{7}),/g)) reported.add(commit)
    return result
  }
  const run = () => {
    const started = box.spawn(runArguments)
    return { ...started, exited: started.exited.then(heard) }
  }

  const batchSize = 40
  const batches: Array<boolean> = []
  /** The owner imports a plan into the other goal: one transaction of many rows. */
  const write = () => {
    const batch = batches.push(false) - 1
    const plan = Array.from({ length: batchSize }, (_, item) => `- [ ] Batch ${batch} item ${item}\n`).join("")
    box.write({ [`../batch${batch}.md`]: plan })
    const started = box.spawn(["todo", "import", `../batch${batch}.md`, "--goal-id", "ideas", "--format", "json"])
    const exited = started.exited.then((result) => {
      batches[batch] = result.stdout.includes('"added"')
      return result
    })
    return { ...started, exited }
  }

  const isRunning = (pid: string) => /^[^Z]/.test(box.exec("ps", ["-o", "stat=", "-p", pid]).stdout.trim())
  let pidsSeen = 0
  /** Every process that an agent has started so far is gone. */
  const expectNoOrphans = async () => {
    const pids = linesOf("pids").slice(pidsSeen)
    pidsSeen += pids.length
    await vi.waitFor(() => expect(pids.filter(isRunning)).toEqual([]), { timeout: 60_000 })
  }

  /** Runs to the end with no help, and then checks everything. Gives what happened, for the record. */
  const finish = async () => {
    const last = await run().exited
    expect(last, last.stdout + last.stderr).toMatchObject({ status: 0 })
    expect(last.stdout).toContain("The goal is closed.")
    await expectNoOrphans()

    const latest: Record<string, number> = {}
    for (const [agentId, turnId] of linesOf("edits").map((line) => line.split(" "))) {
      const turn = Number(turnId.slice(5))
      expect(turn, `${turnId} edited while a later turn of ${agentId} ran`).toBeGreaterThanOrEqual(latest[agentId] ?? 0)
      latest[agentId] = turn
    }

    const work = box.json(["todo", "list", "--all", ...inWork]).todos
    expect(work.map(({ status, grade }) => `${status} ${grade}`)).toEqual(Array(todos).fill("done proven"))
    const ids = work.map((todo) => todo.todo_id).toSorted()
    expect(box.git("ls-tree", "--name-only", "loopx/work").split("\n").toSorted()).toEqual(["README.md", ...ids])
    const commits = box.git("log", "--format=%H %s", "main..loopx/work").split("\n")
    expect(commits.map((line) => line.split(" ").at(-1)).toSorted()).toEqual(ids)
    expect([...reported].filter((commit) => !commits.some((line) => line.startsWith(commit)))).toEqual([])
    expect(reported.size).toBeGreaterThan(0)
    expect(box.git("status", "--porcelain")).toBe("")
    box.git("fsck", "--no-dangling")
    const { quota } = box.json(["quota", "should-run", "--agent-id", agentIds[0], ...inWork])
    expect(quota.spent_slots).toBe(todos)

    const journal = box.run(["export"]).stdout
    expect(linesOf("acknowledged").filter((summary) => !journal.includes(`"${summary}"`))).toEqual([])
    const stored = batches.map(() => 0)
    for (const { text } of box.json(["todo", "list", "--goal-id", "ideas"]).todos) stored[Number(text.split(" ")[1])]++
    const allowed = (batch: number) => (batches[batch] ? [batchSize] : [0, batchSize])
    expect(stored.filter((count, batch) => !allowed(batch).includes(count))).toEqual([])
    expect(box.json(["doctor"]).ok).toBe(true)

    const { turns } = box.json(["log", "--limit", "100000", ...inWork])
    const count = (outcome: string) => turns.filter((turn) => turn.outcome === outcome).length
    return {
      turns: {
        delivered: count("delivered"),
        abandoned: count("abandoned"),
        released: count("released"),
        failed: count("failed"),
      },
      agentWrites: linesOf("acknowledged").length,
      imports: {
        acknowledged: batches.filter(Boolean).length,
        storedUnacknowledged: stored.filter((items, batch) => items > 0 && !batches[batch]).length,
        notStored: stored.filter((items) => items === 0).length,
      },
    }
  }

  /** How long a run takes to start and deliver, here and now, so that random moments fall all over one. */
  const timeOneRun = async () => {
    addWork(agentIds.length)
    const began = performance.now()
    expect(await run().exited).toMatchObject({ status: 0 })
    return performance.now() - began
  }

  return { addWork, run, runArguments, heard, write, finish, timeOneRun }
}

export const record = (name: string, figures: object) => {
  if (sized(0, 1)) console.log(name, JSON.stringify(figures))
}
