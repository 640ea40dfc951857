/** Looks into the end of a host's transcript, for what its hooks do not tell. */
import { closeSync, fstatSync, openSync, readSync } from "node:fs"
import { field, parseJson } from "./payload.ts"

const tailBytes = 1 << 20

/** Empty for a file that cannot be read. */
const tailOf = (path = ""): Buffer => {
  let file: number | undefined
  try {
    file = openSync(path, "r")
    const { size } = fstatSync(file)
    const tail = Buffer.allocUnsafe(Math.min(size, tailBytes))
    return tail.subarray(0, readSync(file, tail, 0, tail.length, size - tail.length))
  } catch {
    return Buffer.alloc(0)
  } finally {
    if (file !== undefined) closeSync(file)
  }
}

/** The records that hold `text`, the latest first. */
export function* recordsWith(path: string | undefined, text: string): Generator<unknown> {
  const tail = tailOf(path)
  for (let at = tail.lastIndexOf(text); at > 0; at = tail.lastIndexOf(text, at - 1)) {
    const end = tail.indexOf(10, at)
    yield parseJson(tail.toString("utf8", tail.lastIndexOf(10, at) + 1, end < 0 ? undefined : end))
  }
}

/** The size of Gemini CLI's latest request, in tokens. */
export const geminiContextSize = (path: string | undefined): number | undefined => {
  const size = field(field(recordsWith(path, '"tokens":{').next().value, "tokens"), "input")
  return typeof size === "number" && size > 0 ? size : undefined
}
