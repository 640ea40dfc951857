/** OpenCode's messages, as `opencode export` lists them, and the output of `opencode run --format json`. */
import { type Format, type Recorder, reportsFailure } from "../format.ts"
import {
  argumentsOf,
  type Fields,
  fields,
  imageOf,
  isFields,
  joinLines,
  list,
  number,
  outputOf,
  string,
  textOf,
  timeOf,
} from "../json.ts"

/** Version 2 gives a message a type in place of a role, and calls its parts `content`. */
const isVersion2 = (record: Fields) => string(record.id).startsWith("msg_") && "type" in record && isFields(record.time)

/** The first releases stored the AI SDK's `toolInvocation`, and all else about a message in its `metadata`. */
const upgraded = (record: Fields): Fields => {
  if (!isFields(record.metadata) || !Array.isArray(record.parts)) return record
  const { time, error, assistant, tool } = record.metadata
  const parts = list(record.parts).map((part) => {
    if (!isFields(part.toolInvocation)) return part
    const { toolCallId, toolName, args, result } = part.toolInvocation
    const metadata = fields(fields(tool)[string(toolCallId)])
    const status = metadata.error === true || reportsFailure(outputOf(result)) ? "error" : "completed"
    const state = { status, input: args, output: result, metadata, time: metadata.time }
    return { type: "tool", callID: toolCallId, tool: toolName, state }
  })
  return { time, error, ...record, ...fields(assistant), parts }
}

/** A tool part, in one shape. */
const toolIn = (part: Fields) => {
  if (part.type !== "tool") return []
  const state = fields(part.state)
  const { exit, output: printed } = fields(state.metadata)
  const answer = state.output ?? state.content
  const error = string(fields(state.error).message ?? state.error)
  const failed = state.status === "error"
  const output = joinLines([error, outputOf(answer ?? printed), ...list(state.attachments).map(imageOf)])
  return {
    id: string(part.callID ?? part.id),
    name: string(part.tool ?? part.name),
    args: argumentsOf(state.input),
    time: fields(state.time ?? part.time),
    output: failed || answer !== undefined ? output : undefined,
    isError: failed || number(exit) !== 0,
  }
}

const wordsIn = (parts: ReadonlyArray<Fields>, type: string) =>
  textOf(parts.filter((part) => part.type === type && part.synthetic !== true && part.ignored !== true))

/** One reply of the model. A part holds both a call and its result, yet all calls were made before any result came. */
const reply = (out: Recorder, parts: ReadonlyArray<Fields>, tokens: Fields, batch: number) => {
  const cache = fields(tokens.cache)
  const output = number(tokens.output) + number(tokens.reasoning)
  out.usage({ input: tokens.input, output, cacheRead: cache.read, cacheWrite: cache.write })
  out.text(wordsIn(parts, "text"), wordsIn(parts, "reasoning"))
  const tools = parts.flatMap(toolIn)
  for (const { id, name, args, time } of tools) {
    out.at = timeOf(time.start ?? time.created) ?? out.at
    out.call(id, name, args, batch)
  }
  for (const tool of tools) {
    out.at = timeOf(tool.time.end ?? tool.time.completed) ?? out.at
    if (tool.output !== undefined) out.result(tool.id, tool.output, tool.isError)
  }
}

export const openCode: Format = {
  name: "opencode",
  recognises: (record) =>
    (Array.isArray(record.parts) &&
      ("role" in fields(record.info) ||
        ("role" in record && ("time" in record || "time" in fields(record.metadata))))) ||
    (string(fields(record.info).id).startsWith("ses_") && !("messages" in record)) ||
    ("sessionID" in record && (isFields(record.part) || record.type === "error")) ||
    isVersion2(record),
  reader(out) {
    let replies = 0
    let parts: Array<Fields> = []
    const flush = (tokens?: unknown) => {
      if (parts.length > 0) reply(out, parts, fields(tokens), ++replies)
      parts = []
    }
    const add = (part: Fields) => {
      if (part.type === "step-start" || part.type === "step-finish") flush(part.tokens)
      else if (/^(?:text|reasoning|tool)$/.test(string(part.type))) parts.push(part)
    }

    return {
      read(record) {
        if (isFields(record.part)) {
          // The stream shows a compaction only by the request to go on that follows it.
          if (fields(record.part.metadata).compaction_continue === true) out.compaction()
          else add(record.part)
          return true
        }
        const info = upgraded(fields(record.info ?? record))
        const own = list(info.parts ?? record.parts ?? record.content)
        const role = info.role ?? info.type
        out.cwd ??= string(info.directory ?? fields(info.location).directory ?? fields(info.path).cwd) || undefined
        out.at ??= timeOf(fields(info.time).created)
        if (role === "user") {
          // After a compaction, OpenCode asks the model to go on in a synthetic part.
          const text = string(info.text) || wordsIn(own, "text") || string(info.content)
          if (text !== "" || own.some(({ type }) => type === "file" || type === "subtask")) out.prompt(text)
        } else if (role === "compaction" || info.summary === true) {
          if (info.error === undefined) out.compaction()
        } else if (role === "assistant") {
          for (const part of own) add(part)
          flush(info.tokens)
        } else return "id" in info || "sessionID" in info
        return true
      },
      end: flush,
    }
  },
}
