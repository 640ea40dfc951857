/** Finds out which format a value is in, from its shape alone. */
import type { Format } from "./format.ts"
import { atif } from "./formats/atif.ts"
import { claudeCode } from "./formats/claudeCode.ts"
import { codex } from "./formats/codex.ts"
import { miniSweAgent, openaiMessages } from "./formats/messages.ts"
import { openHands } from "./formats/openHands.ts"
import { pi } from "./formats/pi.ts"
import { sweAgent } from "./formats/sweAgent.ts"
import { trace } from "./formats/trace.ts"
import { type Fields, fields, isFields, list, parse, string, textOf } from "./json.ts"

const formats = [codex, pi, trace, atif, sweAgent, openHands, openaiMessages, claudeCode]

export const formatOf = (record: Fields): Format | undefined => formats.find((format) => format.recognises(record))

export interface Conversation {
  readonly format: Format
  readonly records: ReadonlyArray<Fields>
}

/** Where documents keep their records. SWE-agent has the same run under three of these, and the first is the fullest. */
const listKeys = ["steps", "trajectory", "messages", "history", "events", "traj", "items", "conversation"]
const deepestWrapper = 4

const fromList = (records: ReadonlyArray<Fields>, declared: string): Conversation | undefined => {
  const format = records.slice(0, 50).map(formatOf).find(Boolean)
  const isMini =
    format === openaiMessages &&
    (declared.startsWith("mini-swe-agent") ||
      records.some(({ role, content }) => role === "user" && textOf(content).startsWith("<returncode>")))
  return format && { format: isMini ? miniSweAgent : format, records }
}

/** The conversations in a value that holds whole ones: a list of records, a document around one, or a list of those. */
export const conversationsIn = (value: unknown, declared = "", depth = 0): ReadonlyArray<Conversation> => {
  if (depth > deepestWrapper) return []
  if (Array.isArray(value)) {
    // OpenHands once stored its history as pairs of an action and its observation.
    const paired = Array.isArray(value[0]) && openHands.recognises(fields(value[0][0]))
    const own = fromList(list(paired ? value.flat() : value), declared)
    return own ? [own] : value.flatMap((inner) => conversationsIn(inner, declared, depth + 1))
  }
  if (!isFields(value)) return []
  const name = string(value.trajectory_format) || ("mini_version" in fields(value.info) ? "mini-swe-agent" : "")
  // Data sets often store the list as a JSON string.
  const lists = listKeys.map((key) => (typeof value[key] === "string" ? parse(value[key]) : value[key]))
  const request = fields(value.responses_create_params ?? value)
  lists.push([...list(request.input), ...list(fields(value.response ?? value).output)])
  for (const inner of lists) {
    const found = conversationsIn(inner, name, depth + 1)
    if (found.length > 0) return [...found, ...conversationsIn(value.subagent_trajectories, name, depth + 1)]
  }
  return []
}
