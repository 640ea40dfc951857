/** Bytes to lines of text, whatever the compression, encoding and line ending. */
import { pipeline, Readable } from "node:stream"
import * as zlib from "node:zlib"
import { Text } from "@loopx/core"

type Bytes = AsyncIterable<Uint8Array>

/** The most characters that one line, or one JSON document, may hold. */
export const recordLimit = 128 * 1024 * 1024

/** The first bytes of a stream, and the whole stream again. */
const peek = async (source: Bytes): Promise<readonly [Buffer, Bytes]> => {
  const iterator = source[Symbol.asyncIterator]()
  let head = Buffer.alloc(0)
  while (head.length < 4) {
    const next = await iterator.next()
    if (next.done) break
    head = Buffer.concat([head, next.value])
  }
  async function* whole() {
    try {
      yield head
      yield* { [Symbol.asyncIterator]: () => iterator }
    } finally {
      await iterator.return?.()
    }
  }
  return [head, whole()]
}

const decompress = async (source: Bytes): Promise<Bytes> => {
  const [head, bytes] = await peek(source)
  const magic = head.toString("hex", 0, 4)
  const chunkSize = 256 * 1024
  // Flushing at the end gives all that a cut-off archive still holds.
  const inflater = magic.startsWith("1f8b")
    ? zlib.createGunzip({ chunkSize, finishFlush: zlib.constants.Z_SYNC_FLUSH })
    : magic === "28b52ffd"
      ? zlib.createZstdDecompress({ chunkSize })
      : undefined
  // A failure reaches the reader through the inflater.
  return inflater ? pipeline(Readable.from(bytes), inflater, () => {}) : bytes
}

/** Calls `onLine` with each line, or with `undefined` for one over the limit, until it returns false. */
export const eachLine = async (source: Bytes, onLine: (line: string | undefined) => boolean): Promise<void> => {
  const [head, bytes] = await peek(await decompress(source))
  const decoder = new TextDecoder(Text.encodingOf(head))
  let partial: string | undefined = ""
  let afterReturn = false
  const extend = (text: string) =>
    partial === undefined || partial.length + text.length > recordLimit ? undefined : partial + text

  for await (const chunk of bytes) {
    let text = decoder.decode(chunk, { stream: true })
    if (text === "") continue
    if (afterReturn && text.startsWith("\n")) text = text.slice(1)
    afterReturn = text.endsWith("\r")
    const lines = text.split(text.includes("\r") ? /\r\n?|\n/ : "\n")
    const rest = lines.pop() ?? ""
    for (const line of lines) {
      if (!onLine(extend(line))) return
      partial = ""
    }
    partial = extend(rest)
  }
  if (partial !== "") onLine(partial)
}
