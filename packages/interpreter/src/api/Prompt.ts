/** What an agent is told at the start of a turn. */
export type { Briefing } from "../turn/prompts/Briefing.ts"
export { Writer, layerTools } from "../turn/prompts/Prompt.ts"
