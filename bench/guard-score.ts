/**
 * Scores both policies on a corpus of labelled traces.
 *
 *   npm run bench:score -- CORPUS [--misses]
 *
 * CORPUS, or each folder in it, holds `labels.json` and one trace per label: NAME.jsonl or NAME.jsonl.gz.
 */
import { existsSync, readdirSync, readFileSync } from "node:fs"
import { basename, join } from "node:path"
import { parseArgs } from "node:util"
import { gunzipSync } from "node:zlib"
import { Trace } from "@loopx/core"
import { createReplay, type Policy, type ReplayedIntervention } from "@loopx/guard"
import { Schema } from "effect"

const Label = Schema.Union([
  Schema.Struct({ label: Schema.Literal("healthy") }),
  Schema.Struct({ label: Schema.Literal("loop"), from: Schema.Finite, by: Schema.Finite }),
])
const decodeLabels = Schema.decodeUnknownSync(Schema.fromJsonString(Schema.Record(Schema.String, Label)))
const decodeEvent = Schema.decodeUnknownSync(Schema.fromJsonString(Trace.Event))

interface Run {
  readonly name: string
  readonly label: typeof Label.Type
  /** Runs of each label alternate between the part for tuning and the part for checking. */
  readonly part: "tuning" | "checking"
  readonly found: Readonly<Record<Policy, ReadonlyArray<ReplayedIntervention>>>
}

const replayFolder = (folder: string): ReadonlyArray<Run> => {
  const counts = { healthy: 0, loop: 0 }
  return Object.entries(decodeLabels(readFileSync(join(folder, "labels.json"), "utf8"))).map(([name, label]) => {
    const path = join(folder, `${name}.jsonl`)
    const bytes = existsSync(path) ? readFileSync(path) : gunzipSync(readFileSync(`${path}.gz`))
    const events = String(bytes)
      .split("\n")
      .map((line) => (line.trim() === "" ? undefined : decodeEvent(line)))
    const under = (policy: Policy): ReadonlyArray<ReplayedIntervention> => {
      const { push } = createReplay({ policy }, (fault) => console.error(`${name}: ${fault}`))
      return events.flatMap((event, index) => (event && push(event, index + 1)) ?? [])
    }
    const part = counts[label.label]++ % 2 === 0 ? "tuning" : "checking"
    return { name, label, part, found: { progress: under("progress"), strict: under("strict") } }
  })
}

const isCaught = ({ label, found }: Run, policy: Policy): boolean =>
  label.label === "loop" && found[policy].some(({ position }) => position >= label.from && position <= label.by)

const score = (runs: ReadonlyArray<Run>, policy: Policy): string => {
  const loops = runs.filter(({ label }) => label.label === "loop")
  const healthy = runs.filter(({ label }) => label.label === "healthy")
  const share = (all: ReadonlyArray<Run>, counts: (run: Run) => boolean): string =>
    `${all.filter(counts).length} of ${all.length}`
  return [
    share(loops, (run) => isCaught(run, policy)),
    share(healthy, ({ found }) => found[policy].some(({ kind }) => kind !== "steer")),
    share(healthy, ({ found }) => found[policy].length > 0),
  ].join(" | ")
}

const { positionals, values } = parseArgs({ allowPositionals: true, options: { misses: { type: "boolean" } } })
const [corpus = ""] = positionals
const folders = (existsSync(corpus) ? [corpus, ...readdirSync(corpus).map((name) => join(corpus, name))] : []).filter(
  (folder) => existsSync(join(folder, "labels.json")),
)
if (folders.length === 0) {
  console.error("Give a corpus folder: one that holds labels.json, or whose folders do.")
  process.exit(2)
}

const misses: Array<string> = []
console.log("| Traces | Policy | Loops caught | Healthy interrupted | Healthy disturbed |\n|---|---|---|---|---|")
for (const folder of folders) {
  const runs = replayFolder(folder)
  const name = basename(folder)
  for (const policy of ["progress", "strict"] as const) console.log(`| ${name} | ${policy} | ${score(runs, policy)} |`)
  for (const [part, some] of Map.groupBy(runs, (run) => run.part))
    console.log(`| ${name}, ${part} part | progress | ${score(some, "progress")} |`)
  for (const run of runs) {
    const [first] = run.found.progress
    if (run.label.label === "loop" && !isCaught(run, "progress")) misses.push(`${run.part}: missed ${run.name}`)
    if (run.label.label === "healthy" && first)
      misses.push(`${run.part}: ${first.kind} at line ${first.position} of ${run.name}. ${first.reason}`)
  }
}
if (values.misses) console.log(`\n${misses.join("\n")}`)
