/** The journal as lines of JSON: out of a store, and into one. */
export { exportTo, importFrom, verify, type Imported } from "../store/Backup.ts"
export type { Extent } from "../store/Journal.ts"
