export type { Entry, FormatName, Usage } from "./format.ts"
export { read, type Summary } from "./read.ts"
