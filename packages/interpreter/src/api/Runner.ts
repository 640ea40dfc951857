/** The run loop, which takes an `AgentHost` through a goal, and stopping it from anywhere. */
export { run, type Needs, type Options, type Summary } from "../turn/run/Runner.ts"
export { stop, untilStopped, type Stopping } from "../services/Runs.ts"
export type { Event } from "../turn/run/RunEvents.ts"
export type { Chore } from "../turn/Worker.ts"
