/** The types of the machines that middleware can wrap. */
export type { AckTypes, Credits } from "./ack.ts"
export type { EnablementTypes } from "./enablement.ts"
export type { FailureTypes, Streak } from "./failure.ts"
export type { LadderTypes, Rungs } from "./ladder.ts"
export type { RepeatTypes, Blocked } from "./repeat.ts"
export type { ScriptTypes, Scripts, Script } from "./scripts.ts"
export type { StallTypes } from "./stall.ts"
export type { WindowTypes, Windows } from "./window.ts"
