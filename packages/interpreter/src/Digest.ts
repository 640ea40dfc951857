import { createHash } from "node:crypto"

/** Sixteen hex digits that name a situation. */
export const digest = (...parts: ReadonlyArray<unknown>): string =>
  createHash("sha256").update(JSON.stringify(parts)).digest("hex").slice(0, 16)
