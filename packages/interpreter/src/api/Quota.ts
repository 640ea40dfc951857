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
} from "../quota/Quota.ts"
export type { Ask } from "../quota/Decision.ts"
export type { Action, State } from "../quota/QuotaMachine.ts"
export type { Brief } from "../quota/Verdict.ts"
export type { SchedulerAck } from "../records/Agent.ts"
export type { Action as SchedulerAction } from "../scheduler/SchedulerMachine.ts"
export type { Hint } from "../scheduler/Pacing.ts"
