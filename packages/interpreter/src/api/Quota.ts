/** Asking whether to run, and the slots of a harness that drives itself without turns. */
export {
  acknowledge,
  budget,
  callsForTurn,
  plan,
  shouldRun,
  spendSlot,
  voidSlot,
  type Budget,
  type Question,
  type Spend,
  type Verdict,
  type Writeback,
} from "../services/Quota.ts"
export type { Ask } from "../facts/Decision.ts"
export type { Action, State } from "../machines/QuotaMachine.ts"
export type { Brief } from "../facts/Verdict.ts"
export type { SchedulerAck } from "../model/Agent.ts"
export type { Action as SchedulerAction } from "../machines/SchedulerMachine.ts"
export type { Hint } from "../facts/Pacing.ts"
