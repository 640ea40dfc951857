/** Follows a file that another process appends to. */
import { closeSync, openSync, readSync } from "node:fs"

/** Each call gives the whole lines that the file has gained. A file that cannot be read just now has none. */
export const newLinesOf = (path: string): (() => ReadonlyArray<string>) => {
  const decoder = new TextDecoder()
  const chunk = Buffer.allocUnsafe(1 << 16)
  let offset = 0
  let unfinished = ""
  return () => {
    let file: number | undefined
    try {
      file = openSync(path, "r")
      for (let length; (length = readSync(file, chunk, 0, chunk.length, offset)) > 0; offset += length)
        unfinished += decoder.decode(chunk.subarray(0, length), { stream: true })
    } catch {
      return []
    } finally {
      if (file !== undefined) closeSync(file)
    }
    const lines = unfinished.split("\n")
    unfinished = lines.pop() ?? ""
    return lines
  }
}
