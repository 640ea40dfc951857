// A scripted model on the loopback interface. It speaks the streaming protocols of pi, Claude Code, Codex and Gemini CLI.
import { createServer } from "node:http"
import type { AddressInfo } from "node:net"
import { text as bodyOf } from "node:stream/consumers"
import { setTimeout as sleep } from "node:timers/promises"

export interface Reply {
  text?: string
  thinking?: string
  /** `input` makes it a call of one of Codex's free-form tools, such as `exec`, which takes a script. */
  calls?: Array<{ name: string; args?: object; namespace?: string; input?: string }>
  /** The pause after each word. */
  delayMs?: number
  /** Answer with this HTTP error instead. */
  status?: number
  /** What the error says: with `status` in the body, and without it in the middle of the stream. */
  error?: object
  headers?: Record<string, string>
  /** Close the socket in the middle of the stream. */
  cut?: boolean
  /** Never answer. */
  hang?: boolean
}

/** One reply a request, in order; or a function of the request's body, as text, and its index. */
export type Script = Array<Reply> | ((body: string, index: number) => Reply)

/** What every reply reports. `input` includes `cached`. */
export const usagePerReply = { input: 100, cached: 20, output: 10 }
const { input, cached, output } = usagePerReply

const words = (text = "") => text.match(/\S+\s*/g) ?? []

function* chatCompletions({ text, thinking, calls = [] }: Reply, n: number) {
  const chunk = (body) => ({ id: `r${n}`, object: "chat.completion.chunk", model: "m", ...body })
  const delta = (delta, finish_reason: string | null = null) => chunk({ choices: [{ index: 0, delta, finish_reason }] })
  yield delta({ role: "assistant" })
  for (const word of words(thinking)) yield delta({ reasoning_content: word })
  for (const word of words(text)) yield delta({ content: word })
  for (const [index, { name, args = {} }] of calls.entries()) {
    const call = { index, id: `c${n}_${index}`, type: "function", function: { name, arguments: JSON.stringify(args) } }
    yield delta({ tool_calls: [call] })
  }
  yield delta({}, calls.length > 0 ? "tool_calls" : "stop")
  const usage = { prompt_tokens: input, completion_tokens: output, prompt_tokens_details: { cached_tokens: cached } }
  yield chunk({ choices: [], usage: { ...usage, total_tokens: input + output } })
}

function* messages({ text, calls = [] }: Reply, n: number, model: string) {
  const usage = { input_tokens: input - cached, cache_read_input_tokens: cached, cache_creation_input_tokens: 0 }
  const message = { id: `msg_${n}`, type: "message", role: "assistant", model, content: [] }
  yield { type: "message_start", message: { ...message, usage: { ...usage, output_tokens: 1 } } }
  const blocks = [
    ...(text ? [[{ type: "text", text: "" }, ...words(text).map((text) => ({ type: "text_delta", text }))]] : []),
    ...calls.map(({ name, args = {} }, index) => [
      { type: "tool_use", id: `toolu_${n}_${index}`, name, input: {} },
      { type: "input_json_delta", partial_json: JSON.stringify(args) },
    ]),
  ]
  for (const [index, [content_block, ...deltas]] of blocks.entries()) {
    yield { type: "content_block_start", index, content_block }
    for (const delta of deltas) yield { type: "content_block_delta", index, delta }
    yield { type: "content_block_stop", index }
  }
  const stop_reason = calls.length > 0 ? "tool_use" : "end_turn"
  yield { type: "message_delta", delta: { stop_reason }, usage: { output_tokens: output } }
  yield { type: "message_stop" }
}

function* responses({ text, calls = [] }: Reply, n: number) {
  yield { type: "response.created", response: { id: `resp_${n}` } }
  const done = (item) => ({ type: "response.output_item.done", item })
  if (text) yield done({ type: "message", role: "assistant", id: `msg_${n}`, content: [{ type: "output_text", text }] })
  for (const [index, { args = {}, ...tool }] of calls.entries()) {
    const call = { call_id: `call_${n}_${index}`, ...tool }
    if (tool.input !== undefined) yield done({ type: "custom_tool_call", ...call })
    else yield done({ type: "function_call", ...call, arguments: JSON.stringify(args) })
  }
  const usage = { input_tokens: input, input_tokens_details: { cached_tokens: cached }, output_tokens: output }
  yield { type: "response.completed", response: { id: `resp_${n}`, usage: { ...usage, total_tokens: input + output } } }
}

function* generateContent({ text, calls = [] }: Reply) {
  const parts = [...(text ? [{ text }] : []), ...calls.map(({ name, args = {} }) => ({ functionCall: { name, args } }))]
  yield {
    candidates: [{ content: { role: "model", parts }, finishReason: "STOP" }],
    usageMetadata: {
      promptTokenCount: input,
      cachedContentTokenCount: cached,
      candidatesTokenCount: output,
      totalTokenCount: input + output,
    },
  }
}

const protocols = {
  "/chat/completions": chatCompletions,
  "/messages": messages,
  "/responses": responses,
  ":streamGenerateContent": generateContent,
}

export const startModel = async (script: Script) => {
  /** The bodies of the requests so far, as text. */
  const requests: Array<string> = []
  const server = createServer(async (request, response) => {
    const body = await bodyOf(request).catch(() => "{}")
    const path = new URL(request.url!, "http://localhost").pathname
    const protocol = Object.entries(protocols).find(([ending]) => path.endsWith(ending))?.[1]
    // On its default model, Gemini CLI first asks how hard the prompt is.
    if (path.endsWith(":generateContent")) {
      const [answer] = generateContent({ text: '{"complexity_reasoning":"Easy.","complexity_score":1}' })
      return void response.writeHead(200, { "content-type": "application/json" }).end(JSON.stringify(answer))
    }
    if (protocol === undefined || request.method !== "POST") return void response.writeHead(404).end()
    const index = requests.push(body) - 1
    const reply =
      typeof script === "function" ? script(body, index) : (script[index] ?? { text: "The script is over." })
    if (reply.hang) return
    if (reply.status) {
      response.writeHead(reply.status, { "content-type": "application/json", ...reply.headers })
      return void response.end(
        JSON.stringify({ type: "error", error: reply.error ?? { message: "A scripted failure." } }),
      )
    }
    response.writeHead(200, { "content-type": "text/event-stream", ...reply.headers })
    for (const event of protocol(reply, index + 1, JSON.parse(body).model)) {
      if (response.destroyed) return
      response.write(`${"type" in event ? `event: ${event.type}\n` : ""}data: ${JSON.stringify(event)}\n\n`)
      if (reply.cut) return void response.write("", () => response.destroy())
      if (reply.error)
        return void response.end(`event: error\ndata: ${JSON.stringify({ type: "error", error: reply.error })}\n\n`)
      if (reply.delayMs) await sleep(reply.delayMs)
    }
    response.end(protocol === chatCompletions ? "data: [DONE]\n\n" : "")
  })
  await new Promise<void>((resolve) => server.listen(0, "127.0.0.1", resolve))
  return {
    origin: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    requests,
    close: () => {
      server.close()
      server.closeAllConnections()
    },
  }
}
