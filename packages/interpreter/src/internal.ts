// For the CLI and the pi plugin, which bundle it. This entry point is not published, and promises nothing.
export * as AgentTools from "./tools/AgentTools.ts"
export * as Backup from "./store/Backup.ts"
export * as Health from "./store/Health.ts"
export * as Notifications from "./notify/Notifications.ts"
export * as Python from "./python/Python.ts"
export * as Spelling from "./input/Spelling.ts"
export * as Sqlite from "./store/Sqlite.ts"
export { find as findProject } from "./project/Location.ts"
export type { Database } from "./store/Store.ts"

// Whole modules, of which `api/` exports a part.
export * as Goals from "./goal/Goals.ts"
export * as Onboarding from "./onboarding/Onboarding.ts"
export * as Project from "./project/Project.ts"
export * as Projections from "./projection/Projections.ts"
export * as Quota from "./quota/Quota.ts"
export * as Todos from "./todo/Todos.ts"
