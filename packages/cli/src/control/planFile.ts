/** Reading a plan from a file or from standard input, up to a size. */
import { createReadStream } from "node:fs"
import { InvalidInput } from "@loopx/core"
import { Effect, Predicate } from "effect"

/** Well above the limit on a plan, which the parser states. This one only keeps an endless input out of memory. */
const mostBytes = 16 * 1024 * 1024

const causes: Readonly<Record<string, string>> = {
  ENOENT: "there is no such file",
  EISDIR: "it is a folder",
  EACCES: "permission is denied",
}

export const readPlan = (file: string): Effect.Effect<Uint8Array, InvalidInput> =>
  Effect.tryPromise({
    try: async () => {
      const chunks: Array<Uint8Array> = []
      let size = 0
      const source: AsyncIterable<Uint8Array> = file === "-" ? process.stdin : createReadStream(file)
      for await (const chunk of source) {
        chunks.push(chunk)
        if ((size += chunk.length) > mostBytes) break
      }
      return Buffer.concat(chunks)
    },
    catch: (error) =>
      new InvalidInput({
        code: "unreadable_file",
        problem: `Cannot read ${file}: ${(Predicate.hasProperty(error, "code") && causes[String(error.code)]) || String(error)}.`,
        hint: "Name a Markdown file with a checklist, or - for standard input.",
      }),
  })
