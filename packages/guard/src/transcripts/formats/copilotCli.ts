/** The session events of GitHub's Copilot CLI, which `--output-format json` prints too. */
import type { Format } from "../format.ts"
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
} from "../json.ts"

/** Sources of user messages that no person wrote. */
const injected = /^(?:skill|agent|system|hook|autopilot|instruction)/
/** The last line of a shell's answer. Each command gets a new shell id, which would make equal answers differ. */
const exitLine = /<(?:exited|shellId: \S+ completed) with exit code (-?\d+)>\s*$/

const answerOf = ({ result, error, success, shellExecution }: Fields) => {
  const { content, detailedContent, binaryResultsForLlm } = fields(result)
  const said = isFields(result) ? (content ?? detailedContent) : result
  if (said === undefined && error === undefined) return undefined
  const text = joinLines([outputOf(said), string(fields(error).message ?? error)])
  const status = Number(exitLine.exec(text)?.[1] ?? number(fields(shellExecution).exitCode))
  return {
    output: joinLines([
      text.replace(exitLine, "<exited with exit code $1>"),
      ...list(binaryResultsForLlm).map(imageOf),
    ]),
    isError: success === false || status !== 0,
  }
}

export const copilotCli: Format = {
  name: "copilot-cli",
  recognises: ({ type, data }) =>
    isFields(data) &&
    /^(?:session\.\w+|(?:user|system)\.message|assistant\.\w+|tool\.execution_\w+)$/.test(string(type)),
  reader(out) {
    const root = out.thread
    /** The thread of each call that has no result yet. A call is listed in its reply, and again when it starts. */
    const waiting = new Map<string, string>()
    let replies = 0

    const call = (request: Fields, batch?: number) => {
      const id = string(request.toolCallId)
      if (waiting.has(id)) return
      waiting.set(id, out.thread)
      out.call(id, string(request.name ?? request.toolName), argumentsOf(request.arguments), batch)
    }

    return {
      read(event) {
        const data = fields(event.data)
        const id = string(data.toolCallId)
        out.thread = waiting.get(id) ?? root + string(event.agentId ?? data.parentToolCallId)
        switch (event.type) {
          case "session.start":
          case "session.resume":
            out.cwd ??= string(fields(data.context).cwd) || undefined
            break
          case "user.message":
            if (data.isAutopilotContinuation !== true && !injected.test(string(data.source)))
              out.prompt(string(data.content))
            break
          case "assistant.message":
            replies++
            out.text(string(data.content), string(data.reasoningText))
            for (const request of list(data.toolRequests)) call(request, replies)
            break
          case "tool.execution_start":
            call(data)
            break
          case "tool.execution_complete": {
            const answer = waiting.delete(id) ? answerOf(data) : undefined
            if (answer) out.result(id, answer.output, answer.isError)
            break
          }
          case "session.compaction_complete":
          case "session.truncation":
          case "session.context_cleared":
          case "session.snapshot_rewind":
            if (data.success !== false && data.messagesRemovedDuringTruncation !== 0) out.compaction()
            break
          default:
            return isFields(event.data) || event.type === "result"
        }
        return true
      },
    }
  },
}
