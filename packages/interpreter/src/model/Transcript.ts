/** The entries of a turn's transcript. They extend the trace format, so that the guard can read them. */
import { Predicate, Schema } from "effect"
import { Text, Trace, UsageEvent } from "@loopx/core"
import { Review } from "./Assurance.ts"
import { digest } from "./Digest.ts"
import { text } from "./Fields.ts"
import { Intervention, Outcome } from "./Turn.ts"

const entry = <const Type extends string, const Fields extends Schema.Struct.Fields>(type: Type, fields: Fields) =>
  Schema.Struct({ type: Schema.Literal(type), ...fields, at: Schema.optional(Schema.Finite) })

/** One line of a transcript. `at` is in epoch milliseconds. */
export const Entry = Schema.Union([
  entry("turn", { turn_id: Schema.String, agent_id: Schema.String, todo_id: text, title: text, host: text }),
  /** Until the first of these, the checks run for their baseline. */
  entry("phase", { phase: Schema.Literals(["working", "validating", "reviewing", "final_review"]) }),
  Trace.Prompt,
  Trace.Text,
  Trace.Call,
  Trace.Result,
  Trace.Compaction,
  entry("usage", UsageEvent.fields),
  entry("log", { text: Schema.String, level: Schema.optional(Schema.Literal("warning")) }),
  entry("intervention", Intervention.fields),
  entry("check", { command: Schema.String, exit_code: Schema.NullOr(Schema.Finite), output: Schema.String }),
  entry("review", Review.fields),
  /** The transcript had reached its size, and this many entries are missing here. */
  entry("omitted", { entries: Schema.Int }),
  entry("outcome", { outcome: Outcome, summary: Schema.String }),
])
export type Entry = typeof Entry.Type

const longestText = 16_000
const longestPrompt = 100_000
const longestArguments = 64_000

/** The digest keeps two texts apart that differ only in the part that is cut. */
const clip = (whole: string, most: number): string =>
  whole.length <= most
    ? whole
    : `${whole.slice(0, most / 2)}\n[${whole.length - most} characters cut, ${digest(whole)}]\n${whole.slice(-most / 2)}`.toWellFormed()

/** Masking comes first, since half of a credential no longer looks like one. */
const masking =
  (most: number) =>
  (key: string, value: unknown): unknown => {
    if (Predicate.isBigInt(value)) return String(value)
    if (!Predicate.isString(value)) return value
    return Text.namesSecret(key) ? "[redacted]" : clip(Text.redact(Text.printable(value)), most)
  }

/** A host in this process may give arguments that are no JSON. */
const argumentsOf = (args: unknown): unknown => {
  try {
    const json = JSON.stringify(args ?? null, masking(longestText))
    return json.length > longestArguments ? clip(json, longestText) : JSON.parse(json)
  } catch {
    return null
  }
}

/** One line of JSON, masked and of bounded size. */
export const lineOf = (given: Entry): string => {
  if (given.type !== "call")
    return `${JSON.stringify(given, masking(given.type === "prompt" ? longestPrompt : longestText))}\n`
  const names = {
    id: clip(given.id, 200),
    tool: clip(given.tool, 200),
    parent: given.parent && clip(given.parent, 200),
  }
  return `${JSON.stringify({ ...given, ...names, args: argumentsOf(given.args) })}\n`
}
