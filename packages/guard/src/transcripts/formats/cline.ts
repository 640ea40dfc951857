/** The conversations of Cline and its forks Roo Code and Kilo Code. Results and prompts both come in the user's name. */
import { type Format, reportsFailure } from "../format.ts"
import {
  type Fields,
  fields,
  imageOf,
  isImage,
  joinLines,
  list,
  number,
  outputOf,
  parse,
  string,
  textOf,
} from "../json.ts"
import { type Call, declaredCalls } from "./messages.ts"

/** The tools that a model without function calling writes as tags. Like Cline, we take no other tag for a call. */
const tools = `access_mcp_resource act_mode_respond apply_diff apply_patch ask_followup_question attempt_completion
  browser_action codebase_search condense delete_file edit_file execute_command fetch_instructions generate_explanation
  generate_image insert_content list_code_definition_names list_files load_mcp_documentation new_rule new_task
  plan_mode_respond plan_mode_response read_file replace_in_file report_bug run_slash_command search_and_replace
  search_files search_replace summarize_task switch_mode update_todo_list use_mcp_tool use_skill use_subagents web_fetch web_search
  write_to_file`
const taggedCall = new RegExp(`<(${tools.split(/\s+/).join("|")})>(?=\\s*<)([^]*?)(</\\1>|$)`, "g")
const parameter = /<(\w+)>([^]*?)(?:<\/\1>|$)/g

/** `[read_file for 'a.ts'] Result:`, which echoes the call. */
const heading = /^\[(\w+)(?: [^]*?)?\] Result:\s*/
/** The time, the open tabs and the cost so far, added to every message. */
const environment = /<environment_details>[^]*?(?:<\/environment_details>|$)/g
const automated =
  /^(?:\[(?:ERROR|SYSTEM|NOTE)\]|<explicit_instructions|#+ .*(?:TODO LIST|task_progress|TODO CHECKLIST))/i
/** A person's words, on their own or as the answer to a call. */
const spoken =
  /^(?:(?:\[?The user|You seem|New (?:message|instructions))[^]{0,400}?)?<(task|feedback|answer|user_message|user_input)\b[^>]*>([^]*?)<\/\1>/
/** A person acted, with or without words. */
const resumed = /^(?:\[(?:TASK RESUMPTION|The user has switched)|\{"status":"(?:approved|denied|guidance)","feedback":)/
const failure = /^(?:The tool execution failed|The user denied|Command failed with|\{"status":"(?:error|denied)")/

const blocksOf = (content: unknown): ReadonlyArray<Fields> =>
  typeof content === "string" ? [{ text: content }] : list(content)

/** Whether a message has one of the marks that only these programs leave. */
export const isFromCline = ({ role, content }: Fields): boolean =>
  role === "user" &&
  blocksOf(content)
    .map(({ text }) => string(text))
    .some((text) => heading.test(text) || /^(?:<environment_details>|<user_input mode=)/m.test(text))

const taggedCalls = (text: string): ReadonlyArray<Call> =>
  [...text.matchAll(taggedCall)]
    .filter(([, , , closer]) => closer !== "")
    .map(([, tool = "", body = ""]) => ({
      id: "",
      tool,
      args: Object.fromEntries([...body.matchAll(parameter)].map(([, key, value = ""]) => [key, value.trim()])),
    }))

/** Cline's current tools take several files or commands at once, and answer with a record for each. */
const answerIn = (content: unknown) => {
  const records = list(typeof content === "string" && content.startsWith('[{"query"') ? parse(content) : content)
  if (!records.some((record) => "query" in record)) return { output: outputOf(content).replace(heading, "") }
  return {
    output: joinLines(records.flatMap(({ result, error }) => [outputOf(result), string(error)])),
    failed: records.some(({ success }) => success === false),
  }
}

interface Answer {
  readonly call: Call | undefined
  output: string
  readonly failed?: boolean
}

export const cline: Format = {
  name: "cline",
  recognises: (message) =>
    isFromCline(message) || (message.role === "user" && string(list(message.content)[0]?.text).startsWith("<task>")),
  reader(out) {
    let replies = 0
    let waiting: Array<Call> = []
    const take = (matches: (call: Call) => boolean) => waiting.splice(Math.max(0, waiting.findIndex(matches)), 1)[0]

    const assistant = (message: Fields) => {
      const text = textOf(message.content)
      const declared = declaredCalls(message)
      const { prompt, completion, cached } = fields(fields(message.metrics).tokens)
      const thinking = list(message.content).map((block) => string(block.thinking))
      replies++
      out.request(number(prompt), number(completion), number(cached))
      out.text(text.replace(taggedCall, "").trim(), thinking.join(""))
      waiting = (declared.length > 0 ? declared : taggedCalls(text)).map(({ id, tool, args }, index) => {
        // The checklist that rides on a call says nothing of what the call does.
        const { task_progress: _, ...own } = fields(args)
        return { id: id || `${replies}.${index}`, tool, args: own }
      })
      for (const { id, tool, args } of waiting) out.call(id, tool, args, replies)
    }

    const user = (blocks: ReadonlyArray<Fields>) => {
      const answers: Array<Answer> = []
      const words: Array<string> = []
      /** Older releases put the heading and the result in two blocks. */
      let headed: Answer | undefined
      for (const block of blocks) {
        out.cwd ??= /^# Current Work(?:ing|space) Directory \((.+)\) Files/m.exec(string(block.text))?.[1]
        const text = string(block.text).replace(environment, "").trim()
        const tool = heading.exec(text)?.[1]
        const last = answers.at(-1)
        if (block.type === "tool_result") {
          const { output, failed } = answerIn(block.content)
          const call = take(({ id }) => id === block.tool_use_id)
          answers.push({ call, output, failed: failed || block.is_error === true })
        } else if (tool !== undefined) {
          const answer = { call: take((call) => call.tool === tool), output: text.replace(heading, "") }
          answers.push(answer)
          headed = answer.output === "" ? answer : undefined
        } else if (isImage(block) && last) last.output = joinLines([last.output, imageOf(block)])
        else if (text === "" || automated.test(text)) continue
        else if (headed?.output === "") headed.output = text
        else if (spoken.test(text) || resumed.test(text)) words.push(text)
        else if (waiting.length > 0 && words.length === 0) answers.push({ call: waiting.shift(), output: text })
        else if (last === undefined) words.push(text)
      }

      for (const { call, output, failed } of answers) {
        if (call) out.result(call.id, output, failed || failure.test(output) || reportsFailure(output))
        if (call?.tool === "summarize_task" || call?.tool === "condense") out.compaction()
        if (spoken.test(output) || resumed.test(output)) words.push(output)
      }
      if (words.length > 0) out.prompt(joinLines(words.map((text) => spoken.exec(text)?.[2]?.trim() ?? text)))
    }

    return {
      read(message) {
        const { role, content, isSummary, isTruncationMarker, metadata } = message
        if (isSummary === true || isTruncationMarker === true || fields(metadata).kind === "compaction_summary")
          out.compaction()
        else if (role === "assistant") assistant(message)
        else if (role === "user") user(blocksOf(content))
        else if (role === "tool") user([{ type: "tool_result", tool_use_id: message.tool_call_id, content }])
        else return role === "system" || message.type === "reasoning"
        return true
      },
    }
  },
}
