/** `--seeds N [--from N]` runs many seeds and stops at the first that fails. `--seed N` prints one seed's story. */
import { parseArgs } from "node:util"
import { explain, simulate } from "./simulate.ts"

const { values } = parseArgs({
  options: {
    seed: { type: "string" },
    seeds: { type: "string", default: "10000" },
    from: { type: "string", default: "1" },
  },
})
const [from, seeds] = values.seed ? [Number(values.seed), 1] : [Number(values.from), Number(values.seeds)]
if (!Number.isInteger(from) || !(seeds >= 1)) throw new Error("--seed, --seeds and --from take whole numbers.")

const totals: Record<string, number> = {}
const count = (name: string, amount = 1) => (totals[name] = (totals[name] ?? 0) + amount)
for (let seed = from; seed < from + seeds; seed++) {
  const result = await simulate(seed)
  if (values.seed) console.log(result.trace.join("\n"))
  if (result.violation) {
    console.log(explain(result))
    process.exitCode = 1
    break
  }
  count("steps", result.steps)
  for (const [kind, times] of Object.entries(result.injected)) count(`fault: ${kind}`, times)
  for (const outcome of result.outcomes) count(`turn: ${outcome}`)
  if (count("seeds passed") % 500 === 0) console.error(`${totals["seeds passed"]} seeds passed`)
}
for (const name of Object.keys(totals).toSorted()) console.log(`${name.padEnd(26)}${totals[name]}`)
