/**
 * Times the status of a small goal and of a large one, in turns, and reports the ratio of their medians.
 *
 *   node --conditions=@loopx/source bench/status.ts [ROUNDS]
 *
 * It exits with 1 when a ratio is over the target.
 */
import { mkdtempSync, rmSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { Effect, ManagedRuntime } from "effect"
import { Gates, Goals, Projections, Store, Todos } from "@loopx/interpreter"
import { Sqlite } from "@loopx/interpreter/internal"

const target = 1.25
const rounds = Number(process.argv[2] ?? 300)
const folder = mkdtempSync(join(tmpdir(), "loopx-bench-"))
const owner = { goalId: "bench" }

const goalOf = async (todos: number) => {
  const runtime = ManagedRuntime.make(Sqlite.layer(join(folder, `${todos}.db`)))
  const fill = Effect.gen(function* () {
    yield* Goals.connect({ ...owner, objective: "Measure" })
    for (let added = 0; added < todos; added += 100) {
      const plan = Array.from({ length: 100 }, (_, n) => `- [${n < 50 ? "x" : " "}] Item ${added + n}\n`).join("")
      yield* Todos.importPlan(owner, new TextEncoder().encode(plan), { name: "plan", independent: true })
    }
    yield* Store.use((store) =>
      store.write(owner, (tx) =>
        Effect.replicateEffect(tx.record({ kind: "note", summary: "History." }), todos * 10 - tx.seq, {
          discard: true,
        }),
      ),
    )
  })
  await runtime.runPromise(fill)
  return runtime
}

const median = (values: Array<number>): number => values.sort((a, b) => a - b)[values.length >> 1] ?? NaN

const goals = [await goalOf(100), await goalOf(10_000)]

const compare = async (name: string): Promise<void> => {
  const times = goals.map((): Array<number> => [])
  for (let round = 0; round < rounds; round++) {
    for (const [index, goal] of goals.entries()) {
      const start = performance.now()
      await goal.runPromise(Projections.goalStatus(owner))
      times[index]?.push(performance.now() - start)
    }
  }
  const [small = NaN, large = NaN] = times.map(median)
  console.log(`${name}: ${small.toFixed(2)} ms and ${large.toFixed(2)} ms, ratio ${(large / small).toFixed(2)}`)
  if (!(large / small <= target)) process.exitCode = 1
}

console.log("100 todos and 1,000 events against 10,000 todos and 100,000 events")
await compare("Work is ready")
for (const goal of goals) await goal.runPromise(Gates.open(owner, { text: "Go on?", globalGate: true }))
await compare("One question holds everything")
for (const goal of goals) await goal.dispose()
rmSync(folder, { recursive: true })
