/** What an agent is told at the start of a turn. */
export { Writer, type Briefing } from "../turn/Prompt.ts"
