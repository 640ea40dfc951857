// For the CLI and the pi plugin, which bundle it. This entry point is not published, and promises nothing.
// What a command does belongs in `api/`. This holds only the parts that a command shares with the services.

// Reading what people type.
export * as Spelling from "./model/Spelling.ts"
export { invalid } from "./model/Check.ts"

// Wording, and the figures in it.
export { assuranceLines, concernLine } from "./model/Assurance.ts"
export { attemptDefaults } from "./model/Attempts.ts"
export { sentenceOf } from "./model/FileNote.ts"
export { troubleLine } from "./model/Trouble.ts"
export { dollars, gradeCounts, listed, plural, span, spending, spentInWindow } from "./model/Words.ts"
export { allowedSlots } from "./facts/Budget.ts"
export { chosen as chosenThreshold } from "./facts/Handoffs.ts"
export { waitOf } from "./facts/Pacing.ts"
export { aside as countsBesideList } from "./services/Dossier.ts"
export { byState } from "./services/Quota.ts"

// Helpers for the shell itself.
export { isOnPath, isRunning, reasonOf, replaceFile } from "./model/System.ts"
export { find as findProject } from "./store/Location.ts"
export * as Sqlite from "./store/Sqlite.ts"
export { requireOwner } from "./services/Authority.ts"
export { make as makeTool } from "./services/Tool.ts"
