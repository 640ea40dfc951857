/** The verdict of an agent that reviews in this process. */
export { give } from "../services/Reviews.ts"
