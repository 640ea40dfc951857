/** Codex's hooks carry no exit code, and none fires after a failed patch. Its transcript has both. */
import { closeSync, fstatSync, openSync, readSync } from "node:fs"
import { asText, field, type Outcome, parseJson } from "./payload.ts"

const tailBytes = 1 << 20

const tailOf = (path: string): Buffer => {
  const file = openSync(path, "r")
  try {
    const { size } = fstatSync(file)
    const tail = Buffer.allocUnsafe(Math.min(size, tailBytes))
    return tail.subarray(0, readSync(file, tail, 0, tail.length, size - tail.length))
  } finally {
    closeSync(file)
  }
}

/** The payload of the last record that holds `"key":"id"`. */
const lastRecord = (path: string | undefined, key: string, id: string): unknown => {
  try {
    const tail = tailOf(path ?? "")
    const at = tail.lastIndexOf(`"${key}":${JSON.stringify(id)}`)
    if (at < 0) return undefined
    const end = tail.indexOf(10, at)
    return field(parseJson(tail.toString("utf8", tail.lastIndexOf(10, at) + 1, end < 0 ? undefined : end)), "payload")
  } catch {
    return undefined
  }
}

export const exitedWithError = (path: string | undefined, id: string): boolean =>
  Boolean(field(field(lastRecord(path, "id", id), "item"), "exit_code"))

/** The failure of a call that the model has had an answer to although no hook saw one. */
export const unreportedFailure = (path: string | undefined, id: string): Outcome | undefined => {
  const answer = field(lastRecord(path, "call_id", id), "output")
  if (answer === undefined) return undefined
  const output = asText(answer)
  // A command that is still running gets its hook when it ends.
  if (/^Process (?:running with session ID|exited with code 0)/m.test(output)) return undefined
  return { isError: true, output: output.replace(/^(?:Chunk ID|Wall time): .*\n/gm, "") }
}
