/** The owner's hints and the agents' lessons, which later prompts carry. */
export { add, list, remove, type Notes, type Subject } from "../services/Notes.ts"
