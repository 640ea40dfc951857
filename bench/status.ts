/**
 * Times the status of a small goal and of a large one. It exits with 1 when a ratio is over the target.
 *
 *   npm run bench:status [-- ROUNDS]
 */
import { join } from "node:path"
import { Gates, Projections } from "@loopx/interpreter"
import { goalOf, owner } from "./goal.ts"
import { compare, race, scratch } from "./measure.ts"

const target = 1.25
const rounds = Number(process.argv[2] ?? 300)
const folder = scratch()
const goals = [await goalOf(join(folder, "small"), 100), await goalOf(join(folder, "large"), 10_000)]

const measure = async (name: string): Promise<void> => {
  const works = goals.map((goal) => () => goal.runPromise(Projections.goalStatus(owner)))
  const [small, large] = await race(works, { rounds })
  compare(name, large, small, target)
}

console.log("The status at 10,000 todos and 100,000 events, against 100 todos and 1,000 events")
await measure("work is ready")
for (const goal of goals) await goal.runPromise(Gates.open(owner, { text: "Go on?", globalGate: true }))
await measure("one question holds everything")
for (const goal of goals) await goal.dispose()
