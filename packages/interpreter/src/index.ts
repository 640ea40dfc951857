// The public API. `api/` lists what each namespace promises. What only the CLI and the plugin need is in `internal.ts`.

// Services. Each function takes the caller first, and needs the `Store`.
export * as Explain from "./api/Explain.ts"
export * as Facts from "./api/Facts.ts"
export * as Gates from "./api/Gates.ts"
export * as Goals from "./api/Goals.ts"
export * as Monitors from "./api/Monitors.ts"
export * as Onboarding from "./api/Onboarding.ts"
export * as Projections from "./api/Projections.ts"
export * as Prompt from "./api/Prompt.ts"
export * as Quota from "./api/Quota.ts"
export * as Reviews from "./api/Reviews.ts"
export * as Runner from "./api/Runner.ts"
export * as Todos from "./api/Todos.ts"
export * as Turns from "./api/Turns.ts"
export * as Visions from "./api/Visions.ts"
export type { Caller } from "./store/Transaction.ts"
export type { Request } from "./store/Store.ts"

// Records, as they are stored and printed.
export { Agent, PathDelta, Vision, VisionPacket } from "./model/Agent.ts"
export { Concern, Proof, Review } from "./model/Assurance.ts"
export { Event } from "./model/Event.ts"
export { Evidence } from "./model/Evidence.ts"
export { Citation, Grade, Usage } from "./model/Fields.ts"
export { FileNote } from "./model/FileNote.ts"
export { Goal, Limits } from "./model/Goal.ts"
export { LedgerEntry } from "./model/LedgerEntry.ts"
export { Priority, Status, Todo } from "./model/Todo.ts"
export { DeliveryOutcome, Ending, Outcome, Turn } from "./model/Turn.ts"

// Ports and their layers.
export * as Project from "./api/Project.ts"
export * as Registry from "./store/Registry.ts"
export { DryRun, Store, type StoreService } from "./store/Store.ts"
export { type ReviewRequest, Reviewer, type ReviewerService, type VerdictEvent } from "./turn/Reviewer.ts"
export { Checker, type CheckRequest } from "./workspace/Checker.ts"
export { CheckResult } from "./model/CheckResult.ts"
export { type Mode, Workspace, type WorkspaceService } from "./workspace/Workspace.ts"

export type { Next } from "./machines/Next.ts"
export { Subject } from "./machines/Subject.ts"
export * as Machines from "./machines/index.ts"
