// Services. Each function takes the caller first, and needs the `Store`.
export * as Explain from "./explain/Explain.ts"
export * as Facts from "./evidence/Facts.ts"
export * as Gates from "./gate/Gates.ts"
export * as Goals from "./goal/Goals.ts"
export * as Monitors from "./monitor/Monitors.ts"
export * as Onboarding from "./onboarding/Onboarding.ts"
export * as Projections from "./projection/Projections.ts"
export * as Python from "./python/Python.ts"
export * as Quota from "./quota/Quota.ts"
export * as Todos from "./todo/Todos.ts"
export * as Visions from "./vision/Visions.ts"

// Records, as they are stored and printed.
export { Agent, PathDelta, Vision, VisionPacket } from "./records/Agent.ts"
export { Event } from "./records/Event.ts"
export { Evidence } from "./records/Evidence.ts"
export { Citation, Grade, Usage } from "./records/Fields.ts"
export { Goal, Limits } from "./records/Goal.ts"
export { LedgerEntry } from "./records/LedgerEntry.ts"
export { Priority, Status, Todo } from "./records/Todo.ts"
export { DeliveryOutcome, Ending, Outcome, Turn } from "./records/Turn.ts"

// Ports and their layers.
export * as Project from "./project/Project.ts"
export * as Registry from "./onboarding/Registry.ts"
export * as Sqlite from "./store/Sqlite.ts"
export { DryRun, Store } from "./store/Store.ts"
export type { Caller } from "./store/Transaction.ts"
export { Checker, CheckResult } from "./workspace/Checker.ts"
export { Workspace } from "./workspace/Workspace.ts"

export * as Machines from "./Machines.ts"
export * as Spelling from "./input/Spelling.ts"
