/** Gemini CLI. Through the protocol it gives only a call's title, nothing of a read, and usage only for a whole turn. */
import { globSync } from "node:fs"
import { join } from "node:path"
import { field, geminiOutcome, listOf, parseJson, textField } from "../../hook/payload.ts"
import { plus } from "../Meter.ts"
import { newLinesOf } from "../newLines.ts"
import { type Options, programs } from "../programs.ts"
import type { Agent, Records } from "./agent.ts"

const rememberedCalls = 64

const recordsOf = (sessionId: string): Records => {
  const id = sessionId.replace(/[^\w-]/g, "")
  const files = new Map<string, () => ReadonlyArray<string>>()
  // A message is written again whenever it gains a call or a result.
  const tokens = new Map<unknown, unknown>()
  const calls = new Map<unknown, unknown>()
  const cwd = join(programs.gemini.userFolder(), "tmp")
  let project = "*"

  const catchUp = (): void => {
    try {
      const patterns = [`session-*-${id.slice(0, 8)}`, `${id}/*`].map((name) => `${project}/chats/${name}.jsonl`)
      for (const path of globSync(patterns, { cwd })) {
        if (!files.has(path)) files.set(path, newLinesOf(join(cwd, path)))
        project = path.slice(0, path.indexOf("/"))
      }
      for (const message of [...files.values()].flatMap((lines) => lines().map(parseJson))) {
        if (field(message, "tokens")) tokens.set(field(message, "id"), field(message, "tokens"))
        for (const call of listOf(field(message, "toolCalls"))) calls.set(field(call, "id"), call)
      }
      for (const old of [...calls.keys()].slice(0, -rememberedCalls)) calls.delete(old)
    } catch {
      // The protocol's own account stands in.
    }
  }

  return {
    usage: ({ read }) => {
      catchUp()
      return [...tokens.values()]
        .map((used) => ({
          input: read(used, "input") + read(used, "tool"),
          cached: read(used, "cached"),
          output: read(used, "output") + read(used, "thoughts"),
        }))
        .reduce(plus, {})
    },
    call: (callId) => {
      catchUp()
      const tool = textField(calls.get(callId), "name")
      return tool === undefined ? undefined : { tool, args: field(calls.get(callId), "args") }
    },
    result: (callId) => {
      catchUp()
      const response = field(field(listOf(field(calls.get(callId), "result"))[0], "functionResponse"), "response")
      const error = field(response, "error")
      return response ? geminiOutcome({ error, llmContent: error ?? field(response, "output") }) : undefined
    },
  }
}

export const gemini = ({ command = "gemini", args = [], model: usual }: Options): Agent => ({
  name: "gemini",
  launch: ({ model = usual }) => ({
    command,
    args: ["--acp", ...(model === undefined ? [] : ["--model", model]), ...args],
    // A new worktree is a folder that Gemini CLI has never been told to trust.
    env: { GEMINI_CLI_TRUST_WORKSPACE: process.env.GEMINI_CLI_TRUST_WORKSPACE ?? "true" },
  }),
  records: (sessionId) => Promise.resolve(recordsOf(sessionId)),
  retrying: /^\[Retry \d+\/\d+\] ([^]*?)(?:\. Retrying in \d+s\.*)?\s*$/,
})
