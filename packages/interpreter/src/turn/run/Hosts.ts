/** The hosts of one run, in order of preference, and which of them are resting or have been given up on. */
import { Clock, Duration, Effect, Schedule } from "effect"
import { type AgentHostService, Fault } from "@loopx/core"
import { type Trouble, needsOwner, troubleLine } from "../../model/Trouble.ts"
import type { ReviewerService } from "../Reviewer.ts"

/** A host, with whoever reviews its turns. */
export interface ReviewedHost {
  readonly host: AgentHostService
  /** Default: the run's `Reviewer`, if it has one. */
  readonly reviewer?: ReviewerService | undefined
}

const backoff = Schedule.min([Schedule.exponential("5 seconds", 3), Schedule.spaced("15 minutes")])

/** A run that is meant to end by itself gives up on a host after this many outages in a row. */
const mostOutagesUntilIdle = 4

/** The length of each next pause. */
const pauses: Effect.Effect<Effect.Effect<number>> = Effect.map(Schedule.toStep(backoff), (step) =>
  Effect.flatMap(Clock.currentTimeMillis, (now) => step(now, undefined)).pipe(
    Effect.map(([, duration]) => Duration.toMillis(duration)),
    Effect.orDie,
  ),
)

const hints: Partial<Record<Trouble["cause"], (host: string) => string>> = {
  sign_in: (host) => `Sign in to ${host} or check its key, then run again.`,
  credits: (host) => `Add credit to the account that ${host} uses, or name a --fallback-host, then run again.`,
  model: () => "Choose another model with --model, then run again.",
}

const faultOf = (trouble: Trouble, host: string): Fault =>
  needsOwner(trouble)
    ? new Fault({
        code: trouble.cause === "launch" ? "host_failed" : "host_auth_failed",
        problem: `${troubleLine(trouble)} No attempt was counted.`,
        hint: hints[trouble.cause]?.(host) ?? `Start ${host} by hand to see what it needs, then run again.`,
      })
    : new Fault({
        code: "host_unavailable",
        problem: `${troubleLine(trouble)} No attempt was counted.`,
        hint: "Run again later. Without --until-idle, loopx waits for the model to come back.",
      })

/** Whether a run stopped because of its hosts, whose troubles are on record already. */
export const isHostFault = ({ code }: { readonly code: string }): boolean =>
  code === "host_failed" || code === "host_auth_failed" || code === "host_unavailable"

interface Member extends ReviewedHost {
  /** The host's, unless an earlier member has the same. */
  readonly name: string
  pause: Effect.Effect<number>
  outages: number
  notBefore: number
  /** The last turn that had begun at its latest failure. Turns that run side by side all meet the same one. */
  afterTurn: number
  fault?: Fault
}

export interface Hosts {
  readonly names: ReadonlyArray<string>
  readonly named: (name: string | undefined) => ReviewedHost
  /** Those that may be called now, but for a stated limit, which the quota table knows of. */
  readonly usable: (now: number) => ReadonlyArray<string>
  /** Until the first resting host may be called again. Infinite if none rests. */
  readonly restMs: (now: number) => number
  /** Once every host has been given up on, the first one's reason. */
  readonly fault: () => Fault | undefined
  /** Takes note of how a host fared in a turn, and gives the pause that it now begins, if any. */
  readonly note: (name: string | undefined, turn: number, trouble?: Trouble) => Effect.Effect<number | undefined>
}

export const make = Effect.fnUntraced(function* (
  first: ReviewedHost,
  fallback: ReviewedHost | undefined,
  untilIdle: boolean,
): Effect.fn.Return<Hosts> {
  const memberOf = (given: ReviewedHost, name: string): Effect.Effect<Member> =>
    Effect.map(pauses, (pause) => ({ ...given, name, pause, outages: 0, notBefore: 0, afterTurn: 0 }))
  const main = yield* memberOf(first, first.host.name)
  const members = [main]
  if (fallback) {
    const { name } = fallback.host
    members.push(yield* memberOf(fallback, name === main.name ? `${name} (fallback)` : name))
  }
  const named = (name: string | undefined): Member => members.find((member) => member.name === name) ?? main
  const kept = (): ReadonlyArray<Member> => members.filter(({ fault }) => fault === undefined)

  const note: Hosts["note"] = Effect.fnUntraced(function* (name, turn, trouble) {
    const member = named(name)
    if (trouble && needsOwner(trouble)) member.fault ??= faultOf(trouble, member.host.name)
    if (member.fault || turn <= member.afterTurn) return undefined
    if (trouble === undefined || trouble.until !== undefined) {
      if (member.outages > 0) [member.outages, member.pause] = [0, yield* pauses]
      return undefined
    }
    if (trouble.cause === "launch") return undefined
    member.afterTurn = trouble.after_turn
    if (++member.outages >= mostOutagesUntilIdle && untilIdle) {
      member.fault = faultOf(trouble, member.host.name)
      return undefined
    }
    const millis = yield* member.pause
    member.notBefore = (yield* Clock.currentTimeMillis) + millis
    return millis
  })

  return {
    names: members.map(({ name }) => name),
    named,
    usable: (now) => kept().flatMap(({ name, notBefore }) => (notBefore <= now ? [name] : [])),
    restMs: (now) => Math.min(...kept().map(({ notBefore }) => (notBefore > now ? notBefore - now : Infinity))),
    fault: () => (kept().length === 0 ? main.fault : undefined),
    note,
  }
})
