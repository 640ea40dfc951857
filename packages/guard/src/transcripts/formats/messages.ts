/** Lists of chat messages: OpenAI's two APIs, Anthropic's content blocks, and mini-swe-agent, which stores any of them. */
import { isDeepStrictEqual } from "node:util"
import { type Format, type Reader, type Recorder, reportsFailure } from "../format.ts"
import { argumentsOf, type Fields, fields, isFields, list, outputOf, string, textOf, timeOf } from "../json.ts"
import { responseItems } from "./responses.ts"

export interface Call {
  readonly id: string
  readonly tool: string
  readonly args: unknown
}

const callOf = (call: Fields): Call => {
  const { name, arguments: args = call.input ?? call.args, input } = fields(call.function ?? call.custom ?? call)
  const id = string(call.id ?? call.tool_call_id)
  return { id, tool: string(name ?? call.tool_name), args: argumentsOf(args ?? input) }
}

const isSameRequest = (a: Call, b: Call) => a.tool === b.tool && isDeepStrictEqual(a.args, b.args)
const hasSameId = (a: Call, b: Call) => a.id !== "" && a.id === b.id

/** A message may list one call in several places. Within one place, equal calls are one only if their ids agree. */
export const declaredCalls = (message: Fields): ReadonlyArray<Call> => {
  const blocks = list(message.content).filter((block) => block.type === "tool_use")
  const calls: Array<Call> = []
  for (const place of [list(message.tool_calls), blocks, list([message.function_call])]) {
    const elsewhere = [...calls]
    for (const call of place.map(callOf)) {
      const isListed =
        elsewhere.some((other) => hasSameId(call, other) || isSameRequest(call, other)) ||
        calls.some((other) => hasSameId(call, other) && isSameRequest(call, other))
      if (!isListed) calls.push(call)
    }
  }
  return calls
}

/** A call written as `<function=NAME><parameter=KEY>…`, for models without function calling. */
const taggedCalls = (text: string): ReadonlyArray<Call> => {
  const start = /<function=([\w.-]{1,80})>/.exec(text)
  if (start === null) return []
  const parameters = text.slice(start.index).split("<parameter=").slice(1)
  const args = parameters.map((part) => [
    part.split(">", 1)[0],
    part.slice(part.indexOf(">") + 1).split("</parameter>", 1)[0],
  ])
  return [{ id: "", tool: start[1] ?? "", args: Object.fromEntries(args) }]
}

/** mini-swe-agent runs a reply's code block if there is exactly one. Its later releases record what they ran. */
const fencedCalls = (text: string, { actions }: Fields): ReadonlyArray<Call> => {
  const fence = /```(?:bash|mswea_bash_command)[^\S\n]*\n([^]*?)(?:\n```|$)/g
  const blocks = [...text.matchAll(fence)].filter(([block]) => block.endsWith("\n```"))
  const commands = Array.isArray(actions)
    ? list(actions).map(({ command }) => string(command))
    : blocks.length === 1
      ? blocks.map((block) => block[1]?.trim())
      : []
  return commands.map((command) => ({ id: "", tool: "bash", args: { command } }))
}

/** Some hosts keep the content in an inner `message`: Cursor, and Factory's Droid. */
const unwrapped = (record: Fields): Fields =>
  isFields(record.message) && !("content" in record) && ("role" in record || record.type === "message")
    ? { ...record, type: undefined, ...record.message }
    : record

/** The other records of those two. */
const bookkeeping = /^(?:session_(?:start|end)|(?:todo|compaction)_state|agent_turn_outcome|turn_ended)$/

const chat = (out: Recorder, mini: boolean): Reader => {
  const items = responseItems(out)
  let replies = 0
  let prompted = false
  /** The last reply's calls that have no answer yet, and whether they were written in its text. */
  let waiting: Array<string> = []
  let written = false
  /** Calls that came without ids are answered in order, whatever id the answer gives. */
  let inOrder = false

  const answer = (named: unknown, content: unknown, flagged: boolean) => {
    const id = (!inOrder && string(named)) || (waiting[0] ?? "")
    const output = outputOf(content)
    waiting = waiting.filter((other) => other !== id)
    if (content === undefined) return
    out.result(id, output, flagged || reportsFailure(output))
  }

  const assistant = (message: Fields) => {
    const extra = fields(message.extra)
    const text = textOf(message.content)
    const declared = declaredCalls(message)
    written = declared.length === 0
    const calls = !written ? declared : mini ? fencedCalls(text, extra) : taggedCalls(text)
    const thinking = list(message.content).map((block) => string(block.thinking))
    inOrder = calls.every(({ id }) => id === "")
    replies++
    out.usage(message.usage ?? fields(extra.response).usage)
    out.text(text, string(message.reasoning_content ?? message.reasoning) || thinking.join(""))
    waiting = calls.map((call, index) => {
      const id = call.id || `${replies}.${index}`
      out.call(id, call.tool, call.args, replies)
      return id
    })
  }

  const user = ({ content, extra }: Fields) => {
    const results = list(content).filter((block) => block.type === "tool_result")
    for (const block of results)
      answer(block.tool_use_id ?? block.tool_call_id, block.content ?? block.output, block.is_error === true)
    if (results.length > 0) return
    if (written && waiting.length > 0) return answer(undefined, content, false)
    // After the task, mini-swe-agent speaks as the user only to correct the model, unless a person interrupts.
    if (!mini || !prompted || string(fields(extra).interrupt_type).startsWith("User")) out.prompt(textOf(content))
    prompted = true
  }

  return {
    read(record) {
      const message = unwrapped(record)
      out.at ??= timeOf(fields(message.extra).timestamp)
      if (message.is_demo === true) return true
      switch (message.role) {
        case "assistant":
          if (message.type === "message" && declaredCalls(message).length === 0 && !mini) return items.read(message)
          assistant(message)
          return true
        case "user":
          user(message)
          return true
        case "tool":
        case "function":
          if (list(message.content).some((block) => block.type === "tool_result")) user(message)
          else
            answer(
              message.tool_call_id,
              message.content ?? message.output,
              message.is_error === true || message.status === "error",
            )
          return true
        case undefined:
          out.cwd ??= string(message.cwd) || undefined
          if (message.type === "compaction_state") out.compaction()
          if (bookkeeping.test(string(message.type))) return true
          if (!Array.isArray(message.output) || message.type !== undefined) return items.read(message)
          out.usage(message.usage)
          for (const item of list(message.output)) items.read(item)
          return true
        default:
          return /^(system|developer|exit)$/.test(string(message.role))
      }
    },
    end: () => items.end?.(),
  }
}

const recognises = (record: Fields): boolean =>
  (/^(system|developer|user|assistant|tool)$/.test(string(record.role)) &&
    ("content" in unwrapped(record) || "tool_calls" in record)) ||
  (record.type === "session_start" && "title" in record) ||
  (record.type === "function_call" && "arguments" in record)

export const openaiMessages: Format = { name: "openai-messages", recognises, reader: (out) => chat(out, false) }
export const miniSweAgent: Format = { name: "mini-swe-agent", recognises, reader: (out) => chat(out, true) }
