export type { Entry, FormatName, Usage } from "./format.ts"
export { read, type Summary } from "./read.ts"
export type { Loop } from "./loops.ts"
export { scan, type Scan } from "./scan.ts"
