/** Memory over a long run: of the run loop in this process, and of the real `loopx run`. */
import assert from "node:assert/strict"
import { mkdirSync, readFileSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { AgentHost } from "@loopx/core"
import { Goals, Runner, Workspace } from "@loopx/interpreter"
import { Effect, Stream } from "effect"
import { connect, idOf, importPlan, open, owner } from "./goal.ts"
import { compare, loopx, median, node, scratch } from "./measure.ts"

const planned = async (cwd: string, turns: number) => {
  const goal = open(cwd)
  await goal.runPromise(Effect.andThen(connect, Goals.configure(owner, { validationCommand: "" })))
  const checkOf = (number: number): string => `test -f ../${idOf("todo", number)}`
  for (let first = 1; first <= turns; first += 1000)
    await goal.runPromise(importPlan(first, Math.min(turns, first + 999), checkOf))
  return goal
}

/** The first tenth of a run is left out, because code is still being compiled then. */
const requireFlat = (name: string, bytes: ReadonlyArray<number>): void => {
  const tenth = Math.floor(bytes.length / 10)
  compare(name, median(bytes.slice(-tenth)) / 2 ** 20, median(bytes.slice(tenth, 2 * tenth)) / 2 ** 20, 1.1, "MB")
}

// The test layers remember every call and commit, so this host and these files are ones that remember nothing.
const host = AgentHost.of({
  name: "bench",
  preflight: Effect.void,
  run: () => Stream.make({ type: "end", outcome: "completed", detail: "" }),
})
const size = { files: 1, insertions: 1, deletions: 0 }
const forgetful = (workspace: Workspace["Service"]): Workspace["Service"] => ({
  ...workspace,
  open: (place) =>
    Effect.map(workspace.open(place), (checkout) => ({
      ...checkout,
      start: () => Effect.undefined,
      handOver: () => Effect.void,
      finish: () => Effect.succeed({ turn: size, work: size, paths: ["a.ts"], violations: [], editedTests: [] }),
      commit: () => Effect.succeed("0123456789ab"),
    })),
})

export const runLoop = async (turns: number): Promise<void> => {
  const collect = globalThis.gc ?? assert.fail("Run node with --expose-gc, so that memory can be measured.")
  const goal = await planned(scratch(), turns)
  const heap: Array<number> = []
  const onEvent = (event: Runner.Event) =>
    Effect.sync(() => {
      if (event.type !== "turn_settled" || event.turn.number % Math.ceil(turns / 50) !== 0) return
      collect()
      heap.push(process.memoryUsage().heapUsed)
    })
  console.log(`The run loop in process over ${turns.toLocaleString("en")} turns: the last tenth against the second`)
  const { outcomes } = await Runner.run({ ...owner, untilIdle: true, onEvent }).pipe(
    Effect.provideService(AgentHost, host),
    Effect.updateService(Workspace, forgetful),
    goal.runPromise,
  )
  assert.deepEqual(outcomes, { delivered: turns })
  requireFlat("heap after a collection", heap)
  await goal.dispose()
}

/** With the exec host, checks in the shell, and git's snapshots. */
export const runCommand = async (turns: number): Promise<void> => {
  const home = scratch()
  const [cwd, probe, samples] = [join(home, "project"), join(home, "probe.js"), join(home, "samples")]
  mkdirSync(cwd)
  await (await planned(cwd, turns)).dispose()
  // Every turn starts as many processes, so samples by their count are evenly spread over the turns.
  writeFileSync(
    probe,
    `let started = 0
    require("diagnostics_channel").subscribe("child_process", () => {
      if (++started % ${Math.ceil(turns / 10)} !== 0) return
      gc()
      require("fs").appendFileSync(${JSON.stringify(samples)}, JSON.stringify(process.memoryUsage()) + "\\n")
    })`,
  )
  console.log(`\`loopx run\` over ${turns.toLocaleString("en")} turns: the last tenth against the second`)
  const agent = `: > "../$LOOPX_TODO_ID"; echo '{"type":"usage","input_tokens":9000,"output_tokens":400}'`
  const run = [loopx, "run", "--host", "exec", "--command", agent, "--until-idle", "--format", "json"]
  const env = { PATH: process.env.PATH, HOME: home, TMPDIR: home }
  const summary = node(["--expose-gc", "--require", probe, ...run], { cwd, env, stdio: ["ignore", "pipe", "ignore"] })
  assert.deepEqual(JSON.parse(summary).outcomes, { delivered: turns })

  const lines = readFileSync(samples, "utf8").trimEnd().split("\n")
  const column = (name: keyof NodeJS.MemoryUsage): Array<number> => lines.map((line) => Number(JSON.parse(line)[name]))
  requireFlat("heap after a collection", column("heapUsed"))
  requireFlat("resident memory", column("rss"))
}
