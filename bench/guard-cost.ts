/**
 * What the guard costs: time per call, memory, and the start of a one-step process.
 *
 *   npm run bench:guard
 */
import { createHash } from "node:crypto"
import { writeFileSync } from "node:fs"
import { join, resolve } from "node:path"
import { createGuard, type LoopGuard, type Policy } from "@loopx/guard"
import { build } from "rolldown"
import { compare, interleave, median, node, race, scratch } from "./measure.ts"

const collect = globalThis.gc
if (collect === undefined) {
  console.error("Run node with --expose-gc, so that memory can be measured.")
  process.exit(2)
}

let serial = 0

/** Lines like source code, none of which has occurred before: the dearest case for the guard's memory. */
const freshText = (size: number): string => {
  const lines: Array<string> = []
  for (let length = 0; length < size; length += 40)
    lines.push(`  const item${serial++} = lookup(table, "key", ${serial % 97})`)
  return Buffer.from(lines.join("\n")).toString("utf8", 0, size)
}

interface Pair {
  readonly args: { readonly command: string }
  readonly output: string
}

const freshPair = (size: number): Pair => ({ args: { command: freshText(size) }, output: freshText(size) })

/** A column of numbers, which has the most lines for its size. */
const shortLines = (size: number): Pair => ({
  args: { command: freshText(size) },
  output: Array.from({ length: size / 8 }, () => 1_000_000 + (serial++ % 9_000_000)).join("\n"),
})

const run = (guard: LoopGuard, { args, output }: Pair, parent?: string): void => {
  const id = `call-${serial++}`
  const call = guard.send({ type: "call", id, tool: "bash", args, parent })
  const result = guard.send({ type: "result", id, isError: false, output })
  if (call.fault ?? result.fault) throw new Error(call.fault ?? result.fault)
}

/** Processor time. On a busy machine the clock would charge the longer of two jobs for more of the interruptions. */
const busy = (work: () => unknown) => (): number => {
  const start = process.cpuUsage()
  work()
  const { user, system } = process.cpuUsage(start)
  return (user + system) / 1000
}

console.log("A call with its result, against JSON.stringify plus SHA-1 of both")
for (const [size, count, pairOf] of [
  [100, 1000, freshPair],
  [4096, 100, freshPair],
  [4096, 100, shortLines],
  [90 * 1024, 8, freshPair],
] as const) {
  const guard = createGuard()
  let pairs: ReadonlyArray<Pair> = []
  const samples = await interleave(
    [
      () => (pairs = Array.from({ length: count }, () => pairOf(size))),
      () => pairs.forEach((pair) => createHash("sha1").update(JSON.stringify(pair)).digest("hex")),
      () => pairs.forEach((pair) => run(guard, pair)),
    ].map(busy),
    { rounds: 41 },
  )
  const [, baseline = NaN, guarded = NaN] = samples.map(median)
  compare(
    `${size} B each${pairOf === shortLines ? ", in lines of 8 B" : ""}`,
    (guarded / count) * 1000,
    (baseline / count) * 1000,
    15,
    "µs",
  )
}

const heapMb = (): number => {
  collect()
  return process.memoryUsage().heapUsed / 2 ** 20
}

const heapAfterScripts = (policy: Policy): string => {
  const body = freshText(90 * 1024)
  const before = heapMb()
  const guard = createGuard({ policy })
  for (let script = 0; script < 200; script++) {
    guard.send({ type: "call", id: `script-${script}`, tool: "codemode", args: { code: `run(${script})` } })
    for (let call = 0; call < 20; call++)
      run(guard, { args: { command: `${serial}${body}` }, output: "ok" }, `script-${script}`)
  }
  return `${(heapMb() - before).toFixed(2)} MB after ${guard.status().nestedCalls} calls`
}

console.log("Heap left by 200 unfinished scripts of 20 calls with 90 KB arguments (target: under 10 MB)")
for (const policy of ["progress", "strict"] as const) console.log(`  ${policy}: ${heapAfterScripts(policy)}`)

console.log("Heap growth within one prompt (target: flat)")
const marathon = createGuard()
const start = heapMb()
for (let calls = 1; calls <= 1_000_000; calls++) {
  run(marathon, freshPair(100))
  if ([10_000, 100_000, 1_000_000].includes(calls)) console.log(`  ${calls} calls: ${(heapMb() - start).toFixed(2)} MB`)
}

const folder = scratch()
const file = (name: string, content: string): string => {
  writeFileSync(join(folder, name), content)
  return join(folder, name)
}
const saved = JSON.stringify(marathon.state())
const input = file(
  "source.mjs",
  `import { readSettings, restoreState, step } from ${JSON.stringify(resolve(import.meta.dirname, "../packages/guard/src/index.ts"))}
    const { readFileSync, writeFileSync } = process.getBuiltinModule("node:fs")
    const call = { type: "call", id: "1", tool: "bash", args: { command: "npm test" } }
    const { state } = step(restoreState(readFileSync(process.argv[2], "utf8")), call, readSettings(process.env).settings)
    writeFileSync(process.argv[2] + ".next", JSON.stringify(state))`,
)
const bundle = join(folder, "step.mjs")
await build({
  input,
  platform: "node",
  resolve: { conditionNames: ["@loopx/source", "import"] },
  output: { file: bundle },
})
const [empty, state] = [file("empty.mjs", ""), file("state.json", saved)]
const [base = NaN, stepped = NaN] = await race([() => node([empty]), () => node([bundle, state])], { rounds: 31 })
console.log(`A bundled process that restores that state (${Math.round(saved.length / 1024)} KB), steps and saves`)
console.log(`  ${(stepped / base).toFixed(2)} times an empty Node process`)
