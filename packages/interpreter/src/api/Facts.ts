/** The evidence of a goal, and taking a turn back. */
export { add, list, rollback, type NewEvidence, type RolledBack } from "../services/Facts.ts"
