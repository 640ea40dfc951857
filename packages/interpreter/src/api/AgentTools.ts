/** What a model may do with a goal. */
export { all, asAgent, handlers, toolkit, type Name } from "../services/AgentTools.ts"
export type { AgentCaller, Definition, Tool } from "../services/Tool.ts"
