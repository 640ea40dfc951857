/** One agent's place at a goal, from one turn to the next: it gets to the next turn, or to the reason why there is none. */
import { Cause, Effect, Exit, Option } from "effect"
import type { LoopxError } from "@loopx/core"
import type { Decision } from "../facts/Decision.ts"
import { ackOf, waitOf } from "../facts/Pacing.ts"
import { type Verdict, verdictOf } from "../facts/Verdict.ts"
import type { SchedulerAck } from "../model/Agent.ts"
import type { CheckResult } from "../model/CheckResult.ts"
import type { Holder, Turn } from "../model/Turn.ts"
import { amend } from "../services/Authority.ts"
import * as Goals from "../services/Goals.ts"
import * as Monitors from "../services/Monitors.ts"
import * as Telemetry from "../services/Telemetry.ts"
import type { Request, Store } from "../store/Store.ts"
import type { Caller } from "../store/Transaction.ts"
import type { Checker } from "../workspace/Checker.ts"
import * as Places from "../workspace/Places.ts"
import type { Place, Workspace } from "../workspace/Workspace.ts"
import { conclude, giveUp, record } from "./Conclusion.ts"
import * as Desk from "./Desk.ts"
import type { Report } from "./Judgement.ts"
import { type Opened, decideAfresh, open } from "./Opening.ts"
import { holding } from "./Renewal.ts"

/** How an agent takes its turns. */
export interface Options {
  /** False works in place, with no branch and no commits. */
  readonly commit?: boolean | undefined
  /** Capabilities that the agent has, beside the goal's. */
  readonly capabilities?: ReadonlyArray<string> | undefined
  /** The name of the agent's program, for the log. */
  readonly host?: string | undefined
}

export interface Seat {
  readonly caller: Caller
  readonly options: Options
  readonly holder: Holder | undefined
  /** Opened only once it is needed, since opening can switch the branch. */
  desk: Desk.Desk | undefined
  ack: SchedulerAck | undefined
  /** The owner may have repaired a red check since the last process looked. */
  rechecked: boolean
}

export const make = ({ goalId, agentId }: Caller, options: Options, holder: Holder | undefined): Seat => ({
  caller: { goalId, agentId },
  options,
  holder,
  desk: undefined,
  ack: undefined,
  rechecked: false,
})

export interface Taken {
  readonly verdict: Verdict
  readonly opened: Opened
  readonly desk: Desk.Desk
  readonly caller: Caller
}

export interface Idle {
  readonly verdict: Verdict
  readonly opened?: undefined
  /** The last event that the verdict knows of. */
  readonly seq: number
  /** How long it holds if nobody writes. */
  readonly waitMs: number
}

/** Something that loopx did between turns, without an agent. */
export type Chore =
  | { readonly type: "polled"; readonly poll: Monitors.Poll }
  | { readonly type: "accepted"; readonly check: CheckResult }

type Needs = Store | Workspace | Checker

const isAt = (desk: Desk.Desk | undefined, place: Place): desk is Desk.Desk =>
  JSON.stringify(desk?.place) === JSON.stringify(place)

/** What loopx does by itself before it decides again. */
type ChoreKind = "poll" | "accept" | "recheck"

/** These spend nothing, so they are done under any verdict: a goal that has used its last slot can still close. */
const choreOf = ({ action, facts }: Decision, seat: Seat, mayPoll: boolean): ChoreKind | undefined => {
  if (mayPoll) return "poll"
  if (facts.chore === "acceptance" && !facts.busy && facts.workspaceFree) return "accept"
  return action === "health_repair_wait" && !seat.rechecked ? "recheck" : undefined
}

type NotYet = Idle & { readonly place: Place; readonly first: ChoreKind | "desk" | undefined }

/** One transaction. It begins the turn, or says what has to be done first. */
const attempt = (
  seat: Seat,
  choresDoneAt: number | undefined,
  polled: boolean,
): Request<(Taken | NotYet) & { readonly abandoned: ReadonlyArray<Turn> }> =>
  amend(seat.caller, function* (tx) {
    const { desk, options, holder } = seat
    const decision = yield* decideAfresh(tx, { capabilities: options.capabilities, workspace: desk?.shared })
    const { verdict } = yield* verdictOf(decision, seat.ack)
    const { agent, facts, frontier, scene, abandoned } = decision
    const place = Places.placeOf(tx.goal, agent.agent_id, Places.modeFor(tx.goal, scene.agents.length, options.commit))
    const mayDoChores = choresDoneAt !== tx.seq && !facts.paused && !facts.closed
    const pollsDue = mayDoChores && frontier.polls.length > 0
    const chore = mayDoChores ? choreOf(decision, seat, pollsDue && !polled) : undefined
    if (decision.shouldRun && chore === undefined && isAt(desk, place)) {
      const opened = yield* open(tx, decision, { mode: place.mode, workspace: desk.shared, host: options.host, holder })
      return {
        verdict,
        abandoned,
        opened,
        desk,
        caller: { ...seat.caller, agentId: agent.agent_id, turnId: opened.turn.turn_id },
      }
    }
    const waitMs = pollsDue ? 0 : waitOf(verdict.scheduler_hint, tx.now)
    seat.ack = ackOf(verdict.scheduler_hint, seat.ack, tx.at)
    return { verdict, abandoned, seq: tx.seq, waitMs, place, first: chore ?? (decision.shouldRun ? "desk" : undefined) }
  })

/** It polls once at most, and not at all if `polled`: slow monitors come due again during each other's polls. */
export const next = Effect.fnUntraced(function* (
  seat: Seat,
  onChore: (chore: Chore) => Effect.Effect<void>,
  polled = false,
): Effect.fn.Return<Taken | Idle, LoopxError, Needs> {
  let choresDoneAt: number | undefined
  while (true) {
    const step = yield* Telemetry.decision(
      seat.caller.goalId,
      attempt(seat, choresDoneAt, polled),
      ({ verdict }) => verdict,
    )
    for (const turn of step.abandoned) yield* Telemetry.countTurn(seat.caller.goalId, turn)
    if (step.opened !== undefined || step.first === undefined) {
      // A check that passed just now says nothing after a wait.
      if (step.opened === undefined && seat.desk) seat.desk.green = undefined
      seat.rechecked = true
      return step
    }
    if (step.first !== "desk") choresDoneAt = step.seq
    if (step.first === "poll") {
      polled = true
      for (const poll of yield* Monitors.poll(seat.caller)) yield* onChore({ type: "polled", poll })
      continue
    }
    const desk = (seat.desk = isAt(seat.desk, step.place) ? seat.desk : yield* Desk.open(step.place))
    if (step.first === "recheck") {
      seat.rechecked = true
      yield* Goals.recheck(seat.caller, yield* Places.cleared(desk.checkout))
    }
    const check =
      step.first === "accept" ? yield* Goals.accept(seat.caller, yield* Places.cleared(desk.checkout)) : undefined
    if (check) yield* onChore({ type: "accepted", check })
  }
})

/** Readies the files for the agent. A turn that needs no agent is settled here, and given back. */
export const ready = Effect.fnUntraced(function* ({
  caller,
  desk,
  opened,
}: Taken): Effect.fn.Return<Turn | undefined, LoopxError, Needs> {
  const { turn_id, kind } = opened.turn
  if (kind === "merge") return yield* conclude(caller, desk, turn_id, {})
  const findings = yield* holding(caller, turn_id, Desk.prepare(caller, desk, opened))
  return findings && (yield* record(caller, turn_id, findings))
})

/** If `work` fails or is interrupted, its turn is settled as no attempt, with what `soFar` knows of it. */
export const seeThrough = <A, R>(
  { caller, desk, opened }: Taken,
  work: Effect.Effect<A, LoopxError, R>,
  soFar: () => Report,
  onSettled: (turn: Turn) => Effect.Effect<void> = () => Effect.void,
): Effect.Effect<A, LoopxError, R | Needs> =>
  Effect.onExit(work, (exit) => {
    if (Exit.isSuccess(exit)) return Effect.void
    const detail = Option.getOrUndefined(Cause.findErrorOption(exit.cause))?.problem
    // If this fails too, the lease runs out and the next beginning settles the turn.
    return Effect.ignore(Effect.flatMap(giveUp(caller, desk, opened.turn.turn_id, { ...soFar(), detail }), onSettled))
  })

export const environmentOf = ({ goalId }: Caller, turn: Turn): Record<string, string> => ({
  LOOPX_GOAL_ID: goalId,
  LOOPX_AGENT_ID: turn.agent_id,
  LOOPX_TODO_ID: turn.todo_id ?? "",
  LOOPX_TURN_ID: turn.turn_id,
})
