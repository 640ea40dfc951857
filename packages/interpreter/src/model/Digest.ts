// Every decision takes a digest of a few words, and loading `node:crypto` for that would add a tenth to a command's time.
import { sha256 } from "@noble/hashes/sha2.js"

export const digest = (...parts: ReadonlyArray<unknown>): string =>
  Buffer.from(sha256(Buffer.from(JSON.stringify(parts)))).toString("hex", 0, 8)
