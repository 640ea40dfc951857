/**
 * Times one hook call against an empty Node process, in turns, and reports the ratio of their medians.
 *
 *   npm run bench:hook [-- ROUNDS]
 *
 * The session is long enough for the guard's memory to be full. It exits with 1 when a ratio is over the target.
 */
import { writeFileSync } from "node:fs"
import { join } from "node:path"
import { compare, loopx, node, race, scratch } from "./measure.ts"

const target = 1.6
const rounds = Number(process.argv[2] ?? 100)

const folder = scratch()
const empty = join(folder, "empty.js")
writeFileSync(empty, "")
const hook = [loopx, "hook", "claude"]
const env = { HOME: folder, LOOPX_HOME: folder, TMPDIR: folder }

const run = (args: ReadonlyArray<string>, payload: object): string =>
  node(args, { env, input: JSON.stringify({ session_id: "bench", cwd: folder, tool_name: "Bash", ...payload }) })

const word = (): string => Math.random().toString(36).slice(2).replace(/\d/g, "e")
const lines = (): string => Array.from({ length: 100 }, () => `${word()} ${word()} ${word()}`).join("\n")
const callOf = (id: string, file: string, stdout: string) => {
  const use = { tool_use_id: id, tool_input: { command: `cat src/${file}.ts` } }
  return {
    before: { hook_event_name: "PreToolUse", ...use },
    after: { hook_event_name: "PostToolUse", ...use, tool_response: { stdout, stderr: "" } },
  }
}

const warmUp = 130
const calls = Array.from({ length: warmUp + rounds }, (_, round) => callOf(`call${round}`, word(), lines()))
const stepOf = (args: ReadonlyArray<string>, part: "before" | "after") => {
  const payloads = calls.map((call) => call[part])
  return () => run(args, payloads.pop() ?? {})
}
const [before, after, base] = await race([stepOf(hook, "before"), stepOf(hook, "after"), stepOf([empty], "before")], {
  rounds,
  warmUp,
})

// A hook that did nothing would be fast too.
const answers = ["a", "b", "c"].map((id) => {
  const call = callOf(id, "again", "the same")
  return run(hook, call.before) + run(hook, call.after)
})
if (!answers[2]?.includes('"deny"')) throw new Error("The hook did not deny a repeated call.")

console.log(`A hook call against an empty process of Node ${process.version}`)
compare("before a call", before, base, target)
compare("after a call", after, base, target)
