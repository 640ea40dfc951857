/** Reads the protocol's tool calls, of which agents fill in very different parts. */
import type { ToolCallUpdate } from "@agentclientprotocol/sdk/unstable"
import type { Trace } from "@loopx/core"
import { Predicate, Struct } from "effect"
import { statSync } from "node:fs"
import { relative, resolve, sep } from "node:path"
import { asText, field, textField } from "../../hook/payload.ts"
import { hashText } from "../../hook/store.ts"

/** An update leaves out, or gives as null, what has not changed. */
export const updated = (call: ToolCallUpdate | undefined, update: ToolCallUpdate): ToolCallUpdate => {
  // OpenCode names the tool in the first title, and says what it does in the later ones.
  const named = call === undefined && update.rawInput !== undefined && /^[\w.-]+$/.test(update.title ?? "")
  const given = Object.entries(update).filter(([, value]) => value !== null && value !== undefined)
  return {
    ...(named && { name: update.title ?? null }),
    ...call,
    ...Object.fromEntries(given),
    toolCallId: update.toolCallId,
  }
}

export const hasArguments = ({ rawInput }: ToolCallUpdate): boolean =>
  Predicate.isObject(rawInput) ? Object.keys(rawInput).length > 0 : rawInput !== undefined

export const callOf = (call: ToolCallUpdate, cwd: string): Pick<Trace.Call, "tool" | "args"> => {
  const { name, kind, title, locations, content, rawInput } = call
  const tool = name ?? kind ?? "tool"
  // OpenCode adds the workspace to a command's arguments in some updates and not in others.
  if (Predicate.isObject(rawInput) && rawInput.cwd === cwd) return { tool, args: Struct.omit(rawInput, ["cwd"]) }
  if (hasArguments(call)) return { tool, args: rawInput }
  if (kind === "execute") return { tool, args: { command: title } }
  const edits = content?.flatMap((part) =>
    part.type === "diff" ? [{ old_text: part.oldText, new_text: part.newText }] : [],
  )
  return { tool, args: { title, locations, ...(edits?.length && { edits }) } }
}

/** Without it, reads of different files would seem to give one answer, and a file that has changed the same again. */
const standIn = (call: ToolCallUpdate, cwd: string): string => {
  const versions = call.locations?.map(({ path }) => {
    try {
      const { size, mtimeMs } = statSync(resolve(cwd, path))
      return [size, mtimeMs]
    } catch {
      return null
    }
  })
  // In letters, because the guard takes a changed number for noise.
  const mark = hashText(asText([callOf(call, cwd), versions])).replace(/\d/g, (digit) =>
    "ABCDEFGHIJ".charAt(Number(digit)),
  )
  return `The agent does not show this result (${mark}).`
}

export const resultOf = (call: ToolCallUpdate, cwd: string): Pick<Trace.Result, "isError" | "output"> => {
  const { status, kind, content, rawOutput } = call
  const shown = content?.flatMap((part) =>
    part.type === "content" && part.content.type === "text" ? [part.content.text] : [],
  )
  const output = textField(rawOutput, "output") ?? (shown?.join("\n") || asText(rawOutput))
  // A command that fails has still `completed`.
  const isError = status === "failed" || Boolean(field(field(rawOutput, "metadata"), "exit"))
  return { isError, output: output === "" && !isError && kind !== "execute" ? standIn(call, cwd) : output }
}

export const writesOutside = ({ kind, locations }: ToolCallUpdate, cwd: string): boolean =>
  ["edit", "delete", "move"].includes(kind ?? "") &&
  (locations ?? []).some(({ path }) => relative(cwd, resolve(cwd, path)).split(sep)[0] === "..")
