import type { Machine } from "@loopx/core"

/** This package's machines, for lists and diagrams. */
export const machines: ReadonlyArray<Machine.Description> = []
export * as Spelling from "./input/Spelling.ts"
