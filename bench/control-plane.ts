/**
 * The control plane's speed and memory, each as a ratio within one run. It exits with 1 when a target is missed.
 *
 *   npm run bench [-- PART... --stores DIR --turns N]
 *
 * With `--stores`, the filled stores are kept in DIR for the next run. docs/benchmarks.md has the method.
 */
import assert from "node:assert/strict"
import { cpSync, readFileSync, writeFileSync } from "node:fs"
import { cpus, loadavg } from "node:os"
import { join } from "node:path"
import { DatabaseSync } from "node:sqlite"
import { parseArgs } from "node:util"
import { Quota } from "@loopx/interpreter"
import { goalOf, open, owner, takeTurn } from "./goal.ts"
import { runCommand, runLoop } from "./long-run.ts"
import { compare, interleave, loopx, median, node, race, report, scratch } from "./measure.ts"
import { shapes } from "./shapes.ts"
import { overhead, parallel } from "./start.ts"

const { values, positionals } = parseArgs({
  options: { stores: { type: "string" }, turns: { type: "string", default: "10000" } },
  allowPositionals: true,
})
const folder = scratch()
const storeOf = (size: number): string => join(values.stores ?? folder, `todos-${size}`)

/** A project with 10,000 todos and 100,000 events, which the caller may change. */
const copy = async (name: string): Promise<string> => {
  await (await goalOf(storeOf(10_000), 10_000)).dispose()
  cpSync(storeOf(10_000), join(folder, name), { recursive: true })
  return join(folder, name)
}

const commands = async (): Promise<void> => {
  const options = { cwd: await copy("commands"), env: { HOME: folder, TMPDIR: folder } }
  const [empty, probe, peak] = [join(folder, "empty.js"), join(folder, "probe.js"), join(folder, "peak")]
  writeFileSync(empty, "")
  const shouldRun = [loopx, "quota", "should-run", "--format", "json"]
  const lines = [[empty], shouldRun, [loopx, "todo", "add", "Fix the login"], [loopx, "status"]]
  assert.equal(JSON.parse(node(shouldRun, options)).selected_todo.todo_id, "todo_5001")

  console.log("Whole processes at 10,000 todos and 100,000 events, against an empty Node process")
  const [base, ask, add, status] = await race(
    lines.map((line) => () => node(line, options)),
    { rounds: 41 },
  )
  compare("quota should-run", ask, base, 2.8)
  compare("todo add", add, base, 3)
  compare("status", status, base, 3)

  // On Linux a child's maxRSS starts from its parent's, and VmHWM does not.
  writeFileSync(
    probe,
    `const fs = require("fs")
    const own = () => /VmHWM:\\s*(\\d+)/.exec(fs.readFileSync("/proc/self/status", "utf8"))[1]
    const kilobytes = process.platform === "linux" ? own : () => String(process.resourceUsage().maxRSS)
    process.on("exit", () => fs.writeFileSync(${JSON.stringify(peak)}, kilobytes()))`,
  )
  const peakOf = (line: ReadonlyArray<string>) => (): number => {
    node(["--require", probe, ...line], options)
    return Number(readFileSync(peak, "utf8")) / 1024
  }
  const [idle, used] = (await interleave([peakOf([empty]), peakOf(shouldRun)], { rounds: 9 })).map(median)
  compare("quota should-run, peak memory", used, idle, 1.6, "MB")
}

const decision = async (): Promise<void> => {
  const sizes = [100, 10_000, 100_000]
  const goals = []
  for (const size of sizes) goals.push(await goalOf(storeOf(size), size))
  console.log("The decision in process, against its cost at 100 todos")
  const [small, , large] = await race(
    goals.map((goal) => () => goal.runPromise(Quota.shouldRun(owner))),
    { rounds: 1001, warmUp: 200 },
  )
  compare("100,000 todos and 1,000,000 events", large, small, 2)
  for (const goal of goals) await goal.dispose()
  const bytes = sizes.map((size) =>
    Buffer.byteLength(node([loopx, "quota", "should-run", "--format", "json"], { cwd: storeOf(size), env: {} })),
  )
  report("should-run's JSON, the longest", Math.max(...bytes) / 1000, 2, "KB", `${bytes.join(", ")} bytes`)
}

const turn = async (): Promise<void> => {
  const goal = open(await copy("turn"))
  const bare = new DatabaseSync(join(folder, "turn", "bare.db"))
  bare.exec("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; CREATE TABLE rows (body TEXT)")
  const insert = bare.prepare("INSERT INTO rows VALUES ('one row')")
  console.log("A turn in process at 10,000 todos, against two bare durable SQLite commits")
  const [whole, commits] = await race([() => goal.runPromise(takeTurn), () => [insert.run(), insert.run()]], {
    rounds: 1001,
    warmUp: 200,
  })
  compare("begin plus settle", whole, commits, 10)
  bare.close()
  await goal.dispose()
}

const turns = Number(values.turns)
const usual = { commands, decision, turn, shapes, memory: () => runLoop(turns), start: overhead, parallel }
const parts = new Map(Object.entries({ ...usual, run: () => runCommand(turns) }))
const chosen = positionals.length > 0 ? positionals : Object.keys(usual)
if (!chosen.every((name) => parts.has(name))) {
  console.error(`The parts are: ${[...parts.keys()].join(", ")}.`)
  process.exit(2)
}

console.log(`Node ${process.version}, ${cpus().length} cores of ${cpus()[0]?.model}`)
for (const name of chosen) {
  console.log()
  await parts.get(name)?.()
}
console.log(`
The load average is ${loadavg()[1]?.toFixed(1)}. The other benchmarks:

  npm run bench -- run                 the memory of the real \`loopx run\`, which takes half an hour
  npm run bench:status                 the status in process, by the size of the goal
  npm run bench:guard                  the guard's time and memory for each call
  npm run bench:hook                   one hook call
  npm run bench:score -- CORPUS        what the guard catches in labelled traces
  npm run bench:dashboard              the dashboard's views in Chromium
  npm run stress                       many processes on one store`)
