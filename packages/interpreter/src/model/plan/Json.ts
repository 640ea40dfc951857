/** Tells the JSON formats apart, and reads a file as one of them. */
import { Effect, Result } from "effect"
import * as Jsonc from "effect/encoding/Jsonc"
import { invalid } from "../Check.ts"
import * as Beads from "./formats/Beads.ts"
import * as Prd from "./formats/Prd.ts"
import * as TaskMaster from "./formats/TaskMaster.ts"
import type { Read } from "./Lists.ts"
import type { Format, Reading } from "./Reading.ts"

export type JsonFormat = Extract<Format, "prd" | "taskmaster" | "beads">

/** A checklist may start with a bracket too. */
export const matches = (source: string, name: string): boolean =>
  /\.(jsonc?|jsonl|ndjson)$/i.test(name) || /^\s*(\{\s*("|\}|$)|\[\s*\{)/.test(source)

interface Entry {
  readonly value: unknown
  readonly where: string
}

/** The file's one value, or a value for each line. */
const entriesOf = Effect.fnUntraced(function* (source: string, name: string): Read<ReadonlyArray<Entry>> {
  if (source.trim() === "") return []
  const whole = Jsonc.parse(source)
  if (Result.isSuccess(whole)) return [{ value: whole.success, where: name }]
  const lines = source.split("\n")
  const isByLine = /\.(jsonl|ndjson)$/i.test(name) || /^\s*\{.*\}\s*$/.test(lines.find((line) => line.trim()) ?? "")
  if (!isByLine) {
    return yield* invalid(
      "malformed_plan",
      `${name} is not valid JSON${/ at line .*/.exec(whole.failure.message)?.[0] ?? ""}.`,
      "Correct it there, or just before: often it is a comma too many or too few.",
    )
  }
  const entries: Array<Entry> = []
  for (const [index, line] of lines.entries()) {
    if (line.trim() === "") continue
    const where = `${name}:${index + 1}`
    const parsed = Jsonc.parse(line)
    if (Result.isFailure(parsed)) {
      const cause = /column \d+/.exec(parsed.failure.message)?.[0] ?? "its start"
      return yield* invalid(
        "malformed_plan",
        `${where} is not valid JSON at ${cause}.`,
        "Each line has to hold one object.",
      )
    }
    entries.push({ value: parsed.success, where })
  }
  return entries
})

export const read = Effect.fnUntraced(function* (
  source: string,
  name: string,
  given: JsonFormat | undefined,
  tag: string | undefined,
): Read<Reading & { readonly format: Format }> {
  const entries = yield* entriesOf(source, name)
  const value = entries.length === 1 ? entries[0]?.value : entries.map((entry) => entry.value)
  const records: ReadonlyArray<Entry> =
    entries.length === 1 && Array.isArray(value)
      ? value.map((each: unknown, index) => ({ value: each, where: `${name}, entry ${index + 1}` }))
      : entries
  const isBeads = records.length === 0 || records.some((record) => Beads.matches(record.value))
  const format =
    given ?? (Prd.matches(value) ? "prd" : TaskMaster.matches(value) ? "taskmaster" : isBeads ? "beads" : undefined)
  switch (format) {
    case "prd":
      return { ...(yield* Prd.read(value, name)), format }
    case "taskmaster":
      return { ...(yield* TaskMaster.read(value, name, tag)), format }
    case "beads":
      return { ...(yield* Beads.read(records)), format }
    case undefined:
      return yield* invalid(
        "unknown_plan_format",
        `${name} is JSON, but in no known plan format: it has no "userStories", no "tasks" and no issues.`,
        "loopx reads Ralph's prd.json, Task Master's tasks.json, beads' issues.jsonl and Markdown plans.",
      )
  }
})
