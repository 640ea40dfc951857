/** Turns for a harness that drives its own agent: `begin`, let the agent work, `settle`. */
export {
  begin,
  diff,
  fileDiff,
  files,
  get,
  list,
  renew,
  settle,
  type BeginOptions,
  type Begun,
  type Filter,
  type Renewed,
  type Report,
} from "../turn/Turns.ts"
export { untilSettled } from "../services/Runs.ts"
export type { HostFailure } from "../facts/Findings.ts"
export type { Options } from "../turn/Worker.ts"
export type { Intervention } from "../model/Turn.ts"
