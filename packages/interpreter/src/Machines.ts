/** The control plane's machines, as values: to list, draw and explore, and to wrap in middleware. */
export { machine as evidence } from "./evidence/EvidenceMachine.ts"
export { machine as gate } from "./gate/GateMachine.ts"
export { machine as handoff } from "./handoff/HandoffMachine.ts"
export { machine as monitor } from "./monitor/MonitorMachine.ts"
export { machine as quota } from "./quota/QuotaMachine.ts"
export { machine as scheduler } from "./scheduler/SchedulerMachine.ts"
export { machine as todo } from "./todo/TodoMachine.ts"
export { machine as vision } from "./vision/VisionMachine.ts"
