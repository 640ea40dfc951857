/** What an agent is told at the start of a turn. */
export type { Briefing } from "../turn/Briefing.ts"
export { Writer, layerTools } from "../turn/Prompt.ts"
