/** The run loop, which takes an `AgentHost` through a goal. */
export { run, type Needs, type Options, type Summary } from "../turn/run/Runner.ts"
export type { Crew } from "../turn/run/Lineup.ts"
export type { Event } from "../turn/run/RunEvents.ts"
export type { Chore } from "../turn/Worker.ts"
export type { PickedUp } from "../services/Plans.ts"
