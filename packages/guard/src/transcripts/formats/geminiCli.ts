/** Gemini CLI's sessions, its saved chats and `--output-format stream-json`; and the sessions of its fork Qwen Code. */
import type { Format, Reader, Recorder } from "../format.ts"
import {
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

/** User messages that no person wrote. */
const injected = /^\s*(?:<(?:session|hook)_context>|\[?System: |This is the Gemini CLI\.)/
const folder = /(?:Workspace Directories:\*\*\s+- |working in the directory: )(.+)/
/** What surrounds a command's output: an echo of the command, a process id that is new each time, and a wrapper. */
const framing =
  /^(?:<untrusted_context>\n)?(?:Command: [^]*?\nDirectory: .*\n)?|\nProcess Group PGID: .*|\n<\/untrusted_context>$/g

const isFromQwenItself = ({ type, subtype }: Fields): boolean =>
  type === "user" && /^(?:notification|goal_runtime|agent_\w+)$/.test(string(subtype))

const partsOf = (content: unknown): ReadonlyArray<Fields> =>
  [content].flat().map((part) => (typeof part === "string" ? { text: part } : fields(part)))

/** The responses among `parts`. An image is inside its response, or follows it. */
const responsesIn = (parts: ReadonlyArray<Fields>) => {
  const responses: Array<{ id: string; output: string; isError: boolean }> = []
  for (const part of parts) {
    const last = responses.at(-1)
    if (isFields(part.functionResponse)) {
      const { id, response, parts: inner } = part.functionResponse
      const { output, error, content } = fields(response)
      const text = outputOf(error ?? output ?? content ?? response).replace(framing, "")
      const isError = error !== undefined || /^Exit Code: -?[1-9]/m.test(text.slice(-200))
      responses.push({ id: string(id), output: joinLines([text, ...list(inner).map(imageOf)]), isError })
    } else if (last) last.output = joinLines([last.output, "inlineData" in part ? imageOf(part) : string(part.text)])
  }
  return responses
}

/** The stream has what was shown to a person, which for a read is nothing. */
const streamed = (out: Recorder): Reader => {
  let text = ""
  let batch = 0
  const flush = () => {
    out.text(text)
    text = ""
  }
  return {
    read({ type, role, content, tool_id, tool_name, parameters, status, output, error }) {
      if (type === "message" && role === "assistant") text += string(content)
      else flush()
      if (type === "message" && role === "user") out.prompt(string(content))
      if (type === "tool_use") out.call(string(tool_id), string(tool_name), parameters, batch)
      else batch++
      const shown = string(output) || string(fields(error).message)
      if (type === "tool_result" && shown !== "") out.result(string(tool_id), shown, status === "error")
      return /^(?:init|message|tool_use|tool_result|result|error)$/.test(string(type))
    },
    end: flush,
  }
}

/** A session writes a message again whenever it gains a call or a result, so each piece is taken once, by its id. */
const stored = (out: Recorder): Reader => {
  const taken = new Set<string>()
  const isNew = (key: string) => taken.size < taken.add(key).size
  const waiting = new Set<string>()
  let unnamed = 0
  /** The last reply's calls that came without ids. Their responses follow in order, under ids of their own. */
  let anonymous: Array<string> = []
  const idOf = ({ id }: Fields) => string(id) || `#${++unnamed}`

  const answer = (id: string, output: string, isError: boolean) => {
    if (waiting.delete(id)) out.result(id, output, isError)
  }

  const user = (id: string, parts: ReadonlyArray<Fields>) => {
    const responses = responsesIn(parts)
    for (const { id: own, output, isError } of responses)
      answer(waiting.has(own) ? own : (anonymous.shift() ?? ""), output, isError)
    if (responses.length > 0 || !isNew(`text ${id}`)) return
    const text = textOf(parts)
    if (text.includes("</state_snapshot>")) out.compaction()
    else if (injected.test(text)) out.cwd ??= folder.exec(text)?.[1]
    else out.prompt(text)
  }

  const usage = (id: string, tokens: Fields) => {
    const input = number(tokens.input ?? tokens.promptTokenCount)
    if (input === 0 || !isNew(`usage ${id}`)) return
    const output = number(tokens.output ?? tokens.candidatesTokenCount) + number(tokens.thoughts)
    out.request(input, output, number(tokens.cached ?? tokens.cachedContentTokenCount))
  }

  const model = (id: string, message: Fields, parts: ReadonlyArray<Fields>) => {
    usage(id, fields(message.tokens ?? message.usageMetadata))
    const text = textOf(parts.filter(({ thought }) => !thought))
    const thinking =
      joinLines(list(message.thoughts).map(({ description }) => string(description))) ||
      textOf(parts.filter(({ thought }) => thought))
    if (text + thinking !== "" && isNew(`text ${id}`)) out.text(text, thinking)

    const listed = list(message.toolCalls)
    const calls = listed.length > 0 ? listed : list(parts.map((part) => part.functionCall))
    const named = calls.map((call, index) => [string(call.id) || `${id}.${index}`, call] as const)
    anonymous = named.filter(([, call]) => !call.id).map(([callId]) => callId)
    for (const [callId, { name, args }] of named) {
      if (!isNew(`call ${callId}`)) continue
      waiting.add(callId)
      out.call(callId, string(name), args ?? {}, id)
    }
    for (const [callId, { result, resultDisplay, status, timestamp }] of named) {
      out.at = timeOf(timestamp) ?? out.at
      const failed = status === "error" || status === "cancelled"
      // A call's `result` may hold the responses to the whole reply.
      const responses = responsesIn(partsOf(result))
      const own = responses.find((response) => response.id === callId) ?? responses[0]
      const shown = textOf(partsOf(result)) || outputOf(resultDisplay)
      if (own) answer(callId, own.output, failed || own.isError)
      else if (failed || (status === "success" && shown !== "")) answer(callId, shown, failed)
    }
  }

  const read = (record: Fields): boolean => {
    const { role = record.type, parts = record.content } = fields(record.message ?? record)
    out.cwd ??= string(record.cwd) || undefined
    if (role === "user" && isFromQwenItself(record)) return true
    if (role === "user") user(idOf(record), partsOf(parts))
    else if (role === "gemini" || role === "model") model(idOf(record), record, partsOf(parts))
    else if ("$rewindTo" in record || /^(?:chat_compression|rewind)$/.test(string(record.subtype))) out.compaction()
    else if ("$set" in record) for (const message of list(fields(record.$set).messages)) read(message)
    else return "$patch" in record || "sessionId" in record || /^(?:info|warning|error)$/.test(string(role))
    return true
  }
  return { read }
}

const startsStream = (record: Fields) => record.type === "init" && "session_id" in record

export const geminiCli: Format = {
  name: "gemini-cli",
  recognises(record) {
    const { role, parts } = fields(record.message ?? record)
    return (
      ("projectHash" in record && "sessionId" in record && !("messages" in record)) ||
      (record.type === "gemini" && ("content" in record || "toolCalls" in record)) ||
      (record.type === "user" && "content" in record && "id" in record && "timestamp" in record) ||
      ((role === "user" || role === "model") && Array.isArray(parts) && list(parts).every((part) => !part.type)) ||
      (record.type === "system" && "systemPayload" in record) ||
      startsStream(record)
    )
  },
  reader(out) {
    let reader: Reader | undefined
    return {
      read: (record) => (reader ??= startsStream(record) ? streamed(out) : stored(out)).read(record),
      end: () => reader?.end?.(),
    }
  },
}
