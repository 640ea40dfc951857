/**
 * Times one hook call against an empty Node process, in turns, and reports the ratio of their medians.
 *
 *   npm run build && node bench/hook.ts [ROUNDS]
 *
 * The session is long enough for the guard's memory to be full. It exits with 1 when a ratio is over the target.
 */
import { spawnSync } from "node:child_process"
import { mkdtempSync, rmSync, writeFileSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"

const target = 1.6
const warmUp = 130
const rounds = Number(process.argv[2] ?? 100)

const folder = mkdtempSync(join(tmpdir(), "loopx-bench-"))
const empty = join(folder, "empty.js")
writeFileSync(empty, "")
const hook = [join(import.meta.dirname, "../packages/cli/bin/loopx.js"), "hook", "claude"]
const env = { HOME: folder, LOOPX_HOME: folder, TMPDIR: folder }

const run = (args: ReadonlyArray<string>, payload: object): { millis: number; output: string } => {
  const input = JSON.stringify({ session_id: "bench", cwd: folder, tool_name: "Bash", ...payload })
  const start = performance.now()
  const { status, stdout, stderr } = spawnSync(process.execPath, args, { input, env, encoding: "utf8" })
  if (status !== 0 || stderr !== "") throw new Error(`The hook failed: ${stderr}`)
  return { millis: performance.now() - start, output: stdout }
}

const word = (): string => Math.random().toString(36).slice(2).replace(/\d/g, "e")
const lines = (): string => Array.from({ length: 100 }, () => `${word()} ${word()} ${word()}`).join("\n")
const callOf = (id: string, file: string, stdout: string) => {
  const use = { tool_use_id: id, tool_input: { command: `cat src/${file}.ts` } }
  return {
    before: { hook_event_name: "PreToolUse", ...use },
    after: { hook_event_name: "PostToolUse", ...use, tool_response: { stdout, stderr: "" } },
  }
}

const times = { empty: Array<number>(), before: Array<number>(), after: Array<number>() }
try {
  for (let round = -warmUp; round < rounds; round++) {
    const { before, after } = callOf(`call${round}`, word(), lines())
    const [first, second] = [run(hook, before), run(hook, after)]
    if (round < 0) continue
    times.before.push(first.millis)
    times.after.push(second.millis)
    times.empty.push(run([empty], before).millis)
  }
  // A hook that did nothing would be fast too.
  const answers = ["a", "b", "c"].map((id) => {
    const { before, after } = callOf(id, "again", "the same")
    return run(hook, before).output + run(hook, after).output
  })
  if (!answers[2]?.includes('"deny"')) throw new Error("The hook did not deny a repeated call.")
} finally {
  rmSync(folder, { recursive: true })
}

const median = (values: ReadonlyArray<number>): number => values.toSorted((a, b) => a - b)[values.length >> 1] ?? NaN
const base = median(times.empty)
console.log(`Node ${process.version}, medians of ${rounds} rounds\nempty Node process  ${base.toFixed(1)} ms`)
for (const [name, values] of [
  ["before a call", times.before],
  ["after a call", times.after],
] as const) {
  const ratio = median(values) / base
  console.log(`${name.padEnd(20)}${median(values).toFixed(1)} ms, ${ratio.toFixed(2)} times (target: ${target})`)
  if (!(ratio <= target)) process.exitCode = 1
}
