/** Read-only views of a goal, and the sinks that carry them elsewhere. Each view's JSON has a Schema of its name. */
export { Freshness } from "./Freshness.ts"
export { PublicTodo, PublicTodos, publicText, publicTodos } from "./Public.ts"
export { type Sink, SinkState, type Update, act, follow, freshness, sync } from "./Sinks.ts"
export { GoalStatus, Status, type StatusOptions, goalStatus, status } from "./Status.ts"
export { markdown, markdownSink } from "./Markdown.ts"
export { Frontstage, ManagerSummary, ReviewPacket, frontstage, managerSummary, reviewPacket } from "./Reports.ts"
export * as Words from "./Words.ts"
