/** Plans on disk, in any of the formats that loopx reads. `Todos.importPlan` takes one that you hold as bytes. */
export { importFrom, importUnlessAgents, open, outline } from "../services/Plans.ts"
export type { Change, Format, ImportOptions, Outline, PickedUp, Source } from "../services/Plans.ts"
