/** The hook as a process. Whatever goes wrong, it exits with 0 and lets the call run. */
import { readSync, writeSync } from "node:fs"
import { answer } from "./answer.ts"
import { field } from "./payload.ts"
import type { HookHost } from "./wiring.ts"

/** Synchronous, because `process.stdin` loads Node's streams, which takes longer than judging the call. */
const readInput = (): string => {
  const chunks: Array<Buffer> = []
  for (;;) {
    const chunk = Buffer.allocUnsafe(1 << 16)
    try {
      const length = readSync(0, chunk)
      if (length === 0) return Buffer.concat(chunks).toString()
      chunks.push(chunk.subarray(0, length))
    } catch (error) {
      // A host may hand over a pipe that does not block.
      if (field(error, "code") !== "EAGAIN") throw error
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 1)
    }
  }
}

export const runHook = (host: HookHost): void => {
  try {
    const json = answer(host, readInput())
    if (json !== "") writeSync(1, json)
  } catch (error) {
    console.error(`loopx: the loop guard failed and let the call run: ${String(field(error, "message"))}`)
  }
}
