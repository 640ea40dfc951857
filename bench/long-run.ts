/** The memory of the real `loopx run` over 10,000 turns, with the exec host and shell checks, outside git. */
import assert from "node:assert/strict"
import { mkdirSync, readFileSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { Goals } from "@loopx/interpreter"
import { connect, idOf, importPlan, open, owner } from "./goal.ts"
import { compare, loopx, median, node, scratch } from "./measure.ts"

const turns = Number(process.env.TURNS ?? 10_000)

export const longRun = async (): Promise<void> => {
  const home = scratch()
  const [cwd, probe, samples] = [join(home, "project"), join(home, "probe.js"), join(home, "samples")]
  mkdirSync(cwd)
  const goal = open(cwd)
  await goal.runPromise(connect)
  await goal.runPromise(Goals.configure(owner, { validationCommand: "" }))
  for (let first = 1; first <= turns; first += 1000)
    await goal.runPromise(importPlan(first, first + 999, (number) => `test -f ../${idOf("todo", number)}`))
  await goal.dispose()

  // Every turn starts as many processes, so samples by their count are evenly spread over the turns.
  writeFileSync(
    probe,
    `let started = 0
    require("diagnostics_channel").subscribe("child_process", () => {
      if (++started % ${Math.ceil(turns / 50)} !== 0) return
      gc()
      const { heapUsed, external, rss } = process.memoryUsage()
      require("fs").appendFileSync(${JSON.stringify(samples)}, (heapUsed + external) + " " + rss + "\\n")
    })`,
  )
  console.log(`\`loopx run\` over ${turns.toLocaleString("en")} turns: the last tenth against the second`)
  const agent = `: > "../$LOOPX_TODO_ID"; echo '{"type":"usage","input_tokens":9000,"output_tokens":400}'`
  const run = [loopx, "run", "--host", "exec", "--command", agent, "--until-idle", "--format", "json"]
  const env = { PATH: process.env.PATH, HOME: home, TMPDIR: home }
  const summary = JSON.parse(node(["--expose-gc", "--require", probe, ...run], { cwd, env }))
  assert.deepEqual(summary.outcomes, { delivered: turns })

  const lines = readFileSync(samples, "utf8").trimEnd().split("\n")
  const tenth = Math.floor(lines.length / 10)
  for (const [column, name] of ["heap after a collection", "resident memory"].entries()) {
    const megabytes = lines.map((line) => Number(line.split(" ")[column]) / 2 ** 20)
    if (process.env.TURNS) console.log(megabytes.map((m) => m.toFixed(1)).join(" "))
    compare(name, median(megabytes.slice(-tenth)), median(megabytes.slice(tenth, 2 * tenth)), 1.1, "MB")
  }
}
