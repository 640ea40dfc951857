/** What keeps a goal's turns from running, through no doing of the agent's: a host's failure, or a fault of the run. */
import { Schema } from "effect"
import { FailureCause } from "@loopx/core"
import { Instant, text } from "./Fields.ts"
import { localTime } from "./Words.ts"

/** Beside the causes that hosts name: `silence`, and `launch` for a failure before any token or tool call. */
export const HostCause = Schema.Literals([...FailureCause.literals, "silence", "launch"])
export type HostCause = typeof HostCause.Type

/** A host's latest failures in a row, or the fault on which a run stopped. It stands until a later turn goes well. */
export const Trouble = Schema.Struct({
  cause: Schema.Literals([...HostCause.literals, "fault"]),
  /** Left out for a fault. */
  host: text,
  /** The host's own words, or the fault's. */
  detail: Schema.String,
  since: Instant,
  /** When the host said that its limit ends. It is not called before then. */
  until: Schema.optional(Instant),
  failures: Schema.Int,
  /** The number of the last turn that had begun. One that began before the failure does not show that it is over. */
  after_turn: Schema.Int,
})
export type Trouble = typeof Trouble.Type

/** Whether waiting would not mend it. One failure at launch may be a fluke. */
export const needsOwner = ({ cause, failures }: Trouble): boolean =>
  cause === "launch" ? failures > 1 : cause !== "limit" && cause !== "outage" && cause !== "silence"

const failings: Readonly<Record<Trouble["cause"], string>> = {
  limit: "has reached a limit",
  outage: "found its model unavailable",
  silence: "stopped answering",
  sign_in: "cannot sign in",
  credits: "is out of credit",
  model: "cannot use its model",
  setup: "refuses to run",
  launch: "failed before it began the work",
  fault: "stopped on a fault",
}

/** One sentence, without the host's words. */
export const headlineOf = ({ host = "The run", cause, until }: Trouble): string =>
  `${host} ${failings[cause]}${until === undefined ? "" : `, until ${localTime(until)}`}.`

export const troubleLine = (trouble: Trouble): string => `${headlineOf(trouble)} ${trouble.detail}`.trimEnd()
