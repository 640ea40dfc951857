/** Whether a store is sound, and mending it. */
export { compare, flaws, goalIds, repair, type Comparison } from "../store/Health.ts"
