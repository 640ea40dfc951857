/** Codex's hooks carry no exit code, and none fires after a failed patch. Its transcript has both. */
import { asText, field, listOf, type Outcome, textField } from "./payload.ts"
import type { KnownCall } from "./store.ts"
import { recordsWith } from "./transcript.ts"

/** The payload of the last record that holds `"key":"id"`. */
const lastRecord = (path: string | undefined, key: string, id: string): unknown =>
  field(recordsWith(path, `"${key}":${JSON.stringify(id)}`).next().value, "payload")

/** What a script of code mode gave the model. Its `status` is `completed`, `failed` or `running`. */
export const scriptOutcome = (answer: unknown): { readonly status: string | undefined; readonly output: string } => {
  const parts = typeof answer === "string" ? [answer] : listOf(answer).map((part) => textField(part, "text") ?? "")
  const text = parts.join("\n")
  return { status: /^Script (\w+)/.exec(text)?.[1], output: text.replace(/^Script .*\nWall time.*\nOutput:\n*/, "") }
}

/** In code mode only the script around a call has an answer: the first that was recorded since the call began. */
const failureInScript = (path: string | undefined, { at, tool }: KnownCall): Outcome | undefined => {
  let answer: unknown
  for (const record of recordsWith(path, '"type":"custom_tool_call_output"')) {
    if (!(Date.parse(textField(record, "timestamp") ?? "") >= at)) break
    answer = field(field(record, "payload"), "output")
  }
  const { status, output } = scriptOutcome(answer)
  // A script may catch the failure. Only a command can outlive its script.
  return status === "failed" || (status === "completed" && tool !== "Bash") ? { isError: true, output } : undefined
}

export const exitedWithError = (path: string | undefined, id: string): boolean =>
  Boolean(field(field(lastRecord(path, "id", id), "item"), "exit_code"))

/** The failure of a call that the model has had an answer to although no hook saw one. */
export const unreportedFailure = (path: string | undefined, call: KnownCall): Outcome | undefined => {
  if (call.id.startsWith("exec-")) return failureInScript(path, call)
  const answer = field(lastRecord(path, "call_id", call.id), "output")
  if (answer === undefined) return undefined
  const output = asText(answer)
  // A command that is still running gets its hook when it ends.
  if (/^Process (?:running with session ID|exited with code 0)/m.test(output)) return undefined
  return { isError: true, output: output.replace(/^(?:Chunk ID|Wall time): .*\n/gm, "") }
}
