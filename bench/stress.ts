/**
 * Many processes on one store, on each engine. It fails unless every write is kept, every todo runs once and the
 * budget holds.
 *
 *   npm run stress [-- sqlite|postgres]
 *
 * The test suite runs the same two scenarios at a smaller size.
 */
import assert from "node:assert/strict"
import { execFileSync, spawn } from "node:child_process"
import { once } from "node:events"
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs"
import { tmpdir } from "node:os"
import { dirname, join } from "node:path"
import { startPostgres } from "../tests/support/postgres.ts"
import { elapsed, loopx } from "./measure.ts"

const upTo = (count: number): Array<number> => Array.from({ length: count }, (_, n) => n + 1)

/** A scratch project. Without `url` its store is SQLite. */
const project = (url: string | undefined) => {
  const home = mkdtempSync(join(tmpdir(), "loopx-stress-"))
  const cwd = join(home, "project")
  mkdirSync(cwd)
  const PATH = `${dirname(process.execPath)}:/usr/local/bin:/usr/bin:/bin`
  const env = { PATH, HOME: home, LOOPX_DATABASE_URL: url, NODE_COMPILE_CACHE: process.env.NODE_COMPILE_CACHE }
  const exec = (program: string, ...args: Array<string>) =>
    execFileSync(program, args, { cwd, env, encoding: "utf8", maxBuffer: 2 ** 28 })
  const start = (...args: Array<string>) => {
    const child = spawn(process.execPath, args, { cwd, env })
    const output = { stdout: "", stderr: "" }
    child.stdout.setEncoding("utf8").on("data", (text) => (output.stdout += text))
    child.stderr.setEncoding("utf8").on("data", (text) => (output.stderr += text))
    const ended = once(child, "close").then(([status]) => ({ status, ...output }))
    return { child, ended }
  }
  const json = (...args: Array<string>) => JSON.parse(exec(process.execPath, loopx, ...args, "--format", "json"))
  return { home, cwd, exec, start, json, remove: () => rmSync(home, { recursive: true, force: true }) }
}

const writers = async (box: ReturnType<typeof project>, processes: number, writes: number): Promise<void> => {
  const script = ["--no-warnings", "--conditions=@loopx/source", join(import.meta.dirname, "stress-writer.ts")]
  const all = upTo(processes).map((n) => box.start(...script, `writer${n}`, String(writes / processes)))
  await Promise.all(all.map(({ child, ended }) => Promise.race([once(child.stdout, "data"), ended])))
  for (const { child } of all) child.stdin.end()
  const results = await Promise.all(all.map(({ ended }) => ended))
  for (const { status, stderr } of results) assert.deepEqual({ status, stderr }, { status: 0, stderr: "" })
  const acknowledged = results.flatMap(({ stdout }) => stdout.trimEnd().split("\n").slice(1))
  const kept = box.json("todo", "list", "--all").todos.map(({ todo_id, text }) => `${todo_id} ${text}`)
  assert.equal(acknowledged.length, writes)
  assert.deepEqual(kept.toSorted(), acknowledged.toSorted())
}

/** Each runner is an agent in a git worktree of its own. The budget first covers only three quarters of the todos. */
const runners = async (box: ReturnType<typeof project>, processes: number, todos: number): Promise<void> => {
  const [calls, plan] = [join(box.home, "calls"), join(box.home, "PLAN.md")]
  const ids = upTo(todos).map((n) => `todo_${String(n).padStart(3, "0")}`)
  const agents = upTo(processes).map((n) => `agent${n}`)
  box.exec("git", "init", "--quiet", "--initial-branch=main")
  box.exec(
    "git",
    "-c",
    "user.name=Test",
    "-c",
    "user.email=test@example.com",
    "commit",
    "-qm",
    "Start",
    "--allow-empty",
  )
  box.json("connect", "--goal-id", "stress", "--objective", "Run every todo once")
  for (const agent of agents) box.json("register-agent", "--agent-id", agent)
  writeFileSync(plan, ids.map((id) => `- [ ] Write ${id}\n  - check: test -f ${id}\n`).join(""))
  box.json("todo", "import", plan, "--independent")

  const command = `echo "$LOOPX_TODO_ID" >> "$HOME/calls"; echo "$LOOPX_AGENT_ID" > "$LOOPX_TODO_ID"`
  for (const slots of [Math.floor(todos * 0.75), todos]) {
    box.json("configure-goal", "--allowed-slots", String(slots))
    const run = [loopx, "run", "--host", "exec", "--command", command, "--until-idle", "--format", "json"]
    const results = await Promise.all(agents.map((agent) => box.start(...run, "--agent-id", agent).ended))
    for (const { status, stdout, stderr } of results) assert.equal(status, 0, stdout + stderr)
    assert.equal(readFileSync(calls, "utf8").trimEnd().split("\n").length, slots, "calls of the agent")
    assert.equal(box.json("quota", "should-run", "--agent-id", "main").quota.spent_slots, slots, "slots spent")
  }
  assert.deepEqual(readFileSync(calls, "utf8").trimEnd().split("\n").toSorted(), ids)
  assert.deepEqual(box.exec("git", "ls-tree", "--name-only", "loopx/stress").trimEnd().split("\n"), ids)
  assert.equal(Number(box.exec("git", "rev-list", "--count", "main..loopx/stress")), todos)
  assert.deepEqual(new Set(box.json("todo", "list").todos.map(({ status }) => status)), new Set(["done"]))
}

/** Runs one scenario in a new project, and then has the state compared with the journal. A failure keeps the folder. */
export const stress = async (scenario: "writers" | "runners", processes: number, size: number, url?: string) => {
  const box = project(url)
  await { writers, runners }[scenario](box, processes, size)
  assert.equal(box.json("doctor").ok, true)
  box.remove()
}

if (import.meta.main) {
  const server = process.argv[2] === "sqlite" ? undefined : await startPostgres({ fsync: true })
  try {
    for (const engine of process.argv[2] ? [process.argv[2]] : ["sqlite", "postgres"]) {
      for (const [scenario, processes, size] of [
        ["writers", 16, 2000],
        ["runners", 8, 200],
      ] as const) {
        const url = engine === "sqlite" ? undefined : server?.database()
        const millis = await elapsed(() => stress(scenario, processes, size, url))
        console.log(`${engine}: ${processes} ${scenario}, ${size} todos: ok in ${Math.round(millis / 1000)} s`)
      }
    }
  } finally {
    await server?.dispose()
  }
}
