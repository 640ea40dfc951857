/** Finds out which format a value is in, from its shape alone. */
import type { Format } from "./format.ts"
import { atif } from "./formats/atif.ts"
import { claudeCode } from "./formats/claudeCode.ts"
import { cline, isFromCline } from "./formats/cline.ts"
import { codex } from "./formats/codex.ts"
import { copilotCli } from "./formats/copilotCli.ts"
import { geminiCli } from "./formats/geminiCli.ts"
import { miniSweAgent, openaiMessages } from "./formats/messages.ts"
import { openCode } from "./formats/openCode.ts"
import { openHands } from "./formats/openHands.ts"
import { pi } from "./formats/pi.ts"
import { sweAgent } from "./formats/sweAgent.ts"
import { trace } from "./formats/trace.ts"
import { type Fields, fields, isFields, list, parse, string, textOf } from "./json.ts"

const formats = [
  codex,
  openCode,
  copilotCli,
  geminiCli,
  pi,
  trace,
  atif,
  sweAgent,
  openHands,
  cline,
  openaiMessages,
  claudeCode,
]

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
  if (format !== openaiMessages) return format && { format, records }
  const isMini =
    declared.startsWith("mini-swe-agent") ||
    records.some(({ role, content }) => role === "user" && textOf(content).startsWith("<returncode>"))
  return { format: isMini ? miniSweAgent : records.some(isFromCline) ? cline : format, records }
}

/** A document whose head tells which program wrote it, even if nothing was said in it. */
const fromSession = (document: Fields): Conversation | undefined => {
  const { info, messages, chatMessages } = document
  if ("sessionId" in document && Array.isArray(chatMessages))
    return { format: { ...openaiMessages, name: "copilot-cli" }, records: list(chatMessages) }
  if (!Array.isArray(messages)) return undefined
  if (string(fields(info).id).startsWith("ses_")) return { format: openCode, records: [{ info }, ...list(messages)] }
  if ("projectHash" in document) return { format: geminiCli, records: list(messages) }
  const isCline = "sessionId" in document && /^(?:lead|subagent|teammate)$/.test(string(document.agent))
  return isCline ? { format: cline, records: list(messages) } : undefined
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
  const session = fromSession(value)
  if (session) return [session]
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
