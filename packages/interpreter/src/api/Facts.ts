/** The evidence of a goal, and taking a turn back. */
export { add, list, type NewEvidence } from "../services/Facts.ts"
export { previewRollback, rollback, type RollbackPreview, type RolledBack } from "../services/Rollback.ts"
export type { Action as RollbackAction } from "../facts/Rollback.ts"
