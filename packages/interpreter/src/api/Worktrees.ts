/** The steps of `loopx start` that concern git. They take a goal's record, since they also come before it is stored. */
export { catchUp, commitHooks, compare, prepare, survey, withBase } from "../services/Worktrees.ts"
export type { Branch, Survey } from "../services/Worktrees.ts"
export type { Toolchain } from "../model/Toolchain.ts"
