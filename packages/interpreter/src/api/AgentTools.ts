/** What a model may do with a goal. */
export { all, handlers, toolkit, type Name } from "../services/AgentToolkit.ts"
export { asAgent } from "../services/AgentTools.ts"
export type { AgentCaller, Definition, Tool } from "../services/Tool.ts"
