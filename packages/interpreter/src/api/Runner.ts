/** The run loop, which takes an `AgentHost` through a goal. */
export { run, type Event, type Needs, type Options, type Summary } from "../turn/Runner.ts"
export type { Chore } from "../turn/Worker.ts"
