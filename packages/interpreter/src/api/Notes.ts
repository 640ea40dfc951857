/** The owner's hints and the agents' lessons, which later prompts carry. */
export { add, list, remove, type Notes, type Options } from "../services/Notes.ts"
