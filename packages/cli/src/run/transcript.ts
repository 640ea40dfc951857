/** A transcript's entries in words. */
import { Text } from "@loopx/core"
import type { Transcripts } from "@loopx/interpreter"
import { Predicate } from "effect"
import { dollars, grouped, indent, lines, spaced } from "../control/words.ts"
import { cachedOf } from "./lines.ts"

const phases = {
  working: "The agent works",
  validating: "loopx validates",
  reviewing: "The review",
  final_review: "The final review of the goal",
}

const argumentsOf = (args: unknown): string =>
  Predicate.isObject(args) && !Array.isArray(args)
    ? Object.entries(args)
        .map(([name, value]) => `${name}: ${Predicate.isString(value) ? value : JSON.stringify(value)}`)
        .join("\n")
    : Predicate.isString(args)
      ? args
      : JSON.stringify(args ?? {})

/** A heading of loopx's own, and the text under it. */
const partsOf = (entry: Transcripts.Entry): readonly [heading: string | undefined, body?: string] => {
  switch (entry.type) {
    case "turn":
      return [[entry.turn_id, entry.host, entry.agent_id, entry.todo_id, entry.title].filter(Boolean).join("  ")]
    case "phase":
      return [`== ${phases[entry.phase]} ==`]
    case "prompt":
      return ["prompt", entry.text]
    case "text":
      return ["says", lines(entry.thinking && `(thinking) ${entry.thinking}`, entry.text).trim()]
    case "call":
      return [`calls ${entry.tool}`, argumentsOf(entry.args)]
    case "result":
      return [entry.isError ? "gets an error" : "gets", entry.output]
    case "compaction":
      return ["The host shortened the conversation."]
    case "usage": {
      const { input_tokens = 0, output_tokens = 0, cost_usd } = entry
      return [
        `used ${grouped(input_tokens)} tokens in${cachedOf(entry)}, ${grouped(output_tokens)} out${cost_usd ? `, ${dollars(cost_usd)}` : ""}`,
      ]
    }
    case "log":
      return [entry.level, entry.text]
    case "intervention":
      return [`guard (${entry.kind})`, lines(entry.finding, `It told the model: ${entry.reason}`)]
    case "check":
      return [
        `$ ${entry.command}  (${entry.exit_code === null ? "timed out" : `exit ${entry.exit_code}`})`,
        entry.output,
      ]
    case "review":
      return [`review: ${entry.verdict}`, entry.findings.join("\n")]
    case "omitted":
      return [`${grouped(entry.entries)} entries are left out here, since the transcript had reached its size.`]
    case "outcome":
      return [spaced(entry.outcome), entry.summary]
  }
}

const clockOf = (at: number | undefined): string => {
  const date = new Date(at ?? NaN)
  return Number.isNaN(date.getTime()) ? " ".repeat(8) : date.toTimeString().slice(0, 8)
}

export const describeEntry = (entry: Transcripts.Entry): string => {
  const [heading, body] = partsOf(entry)
  return lines(
    heading && `${clockOf(entry.at)}  ${Text.oneLine(heading, 300)}`,
    body ? indent(body.trimEnd(), 12) : undefined,
  )
}
