/** What the benchmarks share: interleaved rounds, medians, and a line for each figure with its target. */
import { type SpawnSyncOptions, spawnSync } from "node:child_process"
import { mkdtempSync, rmSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"

export const loopx = join(import.meta.dirname, "../packages/cli/bin/loopx.js")

/** A folder that is removed when the process ends. */
export const scratch = (): string => {
  const folder = mkdtempSync(join(tmpdir(), "loopx-bench-"))
  process.once("exit", () => rmSync(folder, { recursive: true, force: true }))
  return folder
}

export const median = (values: ReadonlyArray<number>): number =>
  values.toSorted((a, b) => a - b)[values.length >> 1] ?? NaN

/** In milliseconds. */
export const elapsed = async (work: () => unknown): Promise<number> => {
  const start = performance.now()
  await work()
  return performance.now() - start
}

/** Runs Node to its end, and gives what it printed. */
export const node = (args: ReadonlyArray<string>, options: SpawnSyncOptions = {}): string => {
  const { status, stdout, stderr, error } = spawnSync(process.execPath, args, { ...options, encoding: "utf8" })
  if (status !== 0 || stderr) throw new Error(`node ${args.join(" ")} failed: ${error ?? stderr + stdout}`)
  return stdout
}

/** Samples the subjects in turns, so that a change in the machine's load reaches all alike. Gives each one's samples. */
export const interleave = async <A>(
  subjects: ReadonlyArray<() => A | Promise<A>>,
  { rounds, warmUp = 2 }: { readonly rounds: number; readonly warmUp?: number },
): Promise<Array<Array<A>>> => {
  const samples = subjects.map(() => Array<A>())
  for (let round = -warmUp; round < rounds; round++) {
    for (const [index, subject] of subjects.entries()) {
      const sample = await subject()
      if (round >= 0) samples[index]?.push(sample)
    }
  }
  return samples
}

/** The median time of each piece of work, in interleaved rounds. */
export const race = async (
  works: ReadonlyArray<() => unknown>,
  options: Parameters<typeof interleave>[1],
): Promise<Array<number>> => {
  const timed = works.map((work) => () => elapsed(work))
  return (await interleave(timed, options)).map(median)
}

const figure = (value: number): string => value.toLocaleString("en", { maximumSignificantDigits: 3 })

/** Prints a figure that may be at most `target`. A miss makes the process exit with 1. */
export const report = (name: string, value: number, target: number | undefined, unit: string, detail = ""): void => {
  const met = value <= (target ?? Infinity)
  if (!met) process.exitCode = 1
  const verdict = target === undefined ? "no target" : `${met ? "within" : "MISSES"} ${target}`
  console.log(`  ${name.padEnd(44)}${`${figure(value)} ${unit}`.padEnd(13)}${verdict.padEnd(13)}${detail}`.trimEnd())
}

/** As `report`, for the ratio of a measure to its baseline. */
export const compare = (name: string, value = NaN, baseline = NaN, target: number | undefined, unit = "ms"): void =>
  report(name, value / baseline, target, "times", `${figure(value)} against ${figure(baseline)} ${unit}`)
