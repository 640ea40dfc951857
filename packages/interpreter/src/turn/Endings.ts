/** Whose failure the end of a turn is: the agent's, or its host's. The evidence table decides what follows. */
import { Schema } from "effect"
import { type AgentHostService, type EndEvent, Text } from "@loopx/core"
import type { Report } from "../facts/Findings.ts"
import { HostCause } from "../model/Trouble.ts"
import type { Meter } from "./Meter.ts"

export const endingOf = ({ outcome, detail, cause, resetsAt }: EndEvent): Report => {
  if (outcome !== "unavailable" && outcome !== "auth_failed") return { ending: outcome, detail }
  const usual = outcome === "auth_failed" ? "sign_in" : resetsAt === undefined ? "outage" : "limit"
  return { ending: outcome, detail, failure: { cause: cause ?? usual, detail, resetsAt } }
}

/** It is kept in the goal's record, which a cause that no release knows would make unreadable. */
export const storableFailure = (failure: Report["failure"]): Report["failure"] =>
  failure && {
    cause: Schema.is(HostCause)(failure.cause) ? failure.cause : "outage",
    detail: Text.oneLine(Text.redact(failure.detail ?? ""), 500),
    resetsAt: failure.resetsAt,
  }

/** A program that reports nothing may have worked unseen, unless it died with a message within this time. */
const launchMs = 60_000

const neverBegan = ({ reportsActivity }: AgentHostService, meter: Meter, ending: Report, tookMs: number): boolean => {
  if (meter.hasBegun()) return false
  if (ending.ending === "timed_out") return reportsActivity === true
  if (ending.ending !== "failed") return false
  return reportsActivity !== false || (tookMs < launchMs && Boolean(meter.report().output?.trim()))
}

/** Marks a failure that came before any token or tool call, whatever its message. */
export const withLaunch = (host: AgentHostService, meter: Meter, ending: Report, tookMs: number): Report =>
  neverBegan(host, meter, ending, tookMs) ? { ...ending, failure: { cause: "launch", detail: ending.detail } } : ending
