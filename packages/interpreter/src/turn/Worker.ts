/** One agent between its turns: it does what needs no model, and gets to the next turn or to the reason why there is none. */
import { Effect } from "effect"
import type { LoopxError } from "@loopx/core"
import type { Decision } from "../facts/Decision.ts"
import { ackOf, waitOf } from "../facts/Pacing.ts"
import { type Verdict, verdictOf } from "../facts/Verdict.ts"
import type { SchedulerAck } from "../model/Agent.ts"
import type { CheckResult } from "../model/CheckResult.ts"
import type { FileNote } from "../model/FileNote.ts"
import type { Holder, Turn } from "../model/Turn.ts"
import { amend } from "../services/Transactions.ts"
import * as Goals from "../services/Goals.ts"
import * as Monitors from "../services/Monitors.ts"
import type * as Plans from "../services/Plans.ts"
import * as Telemetry from "../services/Telemetry.ts"
import type { Checks } from "../store/Rows.ts"
import type { Store } from "../store/Store.ts"
import type { Caller, Transaction } from "../store/Transaction.ts"
import type { Checker } from "../workspace/Checker.ts"
import * as Places from "../workspace/Places.ts"
import type { Place, Workspace } from "../workspace/Workspace.ts"
import { begin, decideAfresh } from "./Begin.ts"
import { betweenTurns } from "./Planning.ts"
import { type LiveTurn, type WorkingCopy, openCopy } from "./LiveTurn.ts"
import type { Briefing } from "./prompts/Briefing.ts"

/** How an agent takes its turns. */
export interface Options {
  /** False works in place, with no branch and no commits. */
  readonly commit?: boolean | undefined
  /** Capabilities that the agent has, beside the goal's. */
  readonly capabilities?: ReadonlyArray<string> | undefined
  /** The name of the agent's program, for the log. */
  readonly host?: string | undefined
}

export interface Worker {
  readonly caller: Caller
  readonly options: Options
  readonly holder: Holder | undefined
  /** The names of its hosts, and of those that it may call now. */
  hosts: { readonly all: ReadonlyArray<string>; readonly usable: ReadonlyArray<string> } | undefined
  /** Opened only once it is needed, since opening can switch the branch. */
  copy: WorkingCopy | undefined
  ack: SchedulerAck | undefined
  /** The owner may have repaired a red check since the last process looked. */
  rechecked: boolean
  /** The owner may have edited their checkout meanwhile, which opening it again finds out. */
  waited: boolean
  /** False once the goal is known to have no plan to look at between turns. */
  hasPlans: boolean
  /** What was last said about them, so that a plan which stays broken is mentioned once. */
  saidOfPlans: string
}

export const make = ({ goalId, agentId }: Caller, options: Options, holder: Holder | undefined): Worker => ({
  caller: { goalId, agentId },
  options,
  holder,
  hosts: options.host === undefined ? undefined : { all: [options.host], usable: [options.host] },
  copy: undefined,
  ack: undefined,
  rechecked: false,
  waited: false,
  hasPlans: false,
  saidOfPlans: "",
})

/** A turn that has just begun. */
export interface Started {
  readonly verdict: Verdict
  readonly live: LiveTurn
  readonly briefing: Briefing
}

export interface Idle {
  readonly verdict: Verdict
  readonly live?: undefined
  /** The last event that the verdict knows of. */
  readonly seq: number
  /** How long it holds if nobody writes. */
  readonly waitMs: number
  /** What is left of the host's limit, if that is what the turn waits for. */
  readonly limitMs?: number | undefined
}

/** Something that loopx did between turns, without an agent. */
export type Chore =
  | { readonly type: "polled"; readonly poll: Monitors.Poll }
  | ({ readonly type: "plan" } & Plans.PickedUp)
  | { readonly type: "accepted"; readonly check: CheckResult }
  | { readonly type: "files"; readonly notes: ReadonlyArray<FileNote> }

/** An edit to a plan's file writes nothing to the store, so a waiting run has to look. */
const planPollMs = 15_000

type Needs = Store | Workspace | Checker

/** The worker's copy, if it can be used as it is. */
const copyAt = ({ copy, waited }: Worker, place: Place): WorkingCopy | undefined =>
  JSON.stringify(copy?.place) === JSON.stringify(place) && !(waited && copy?.checkout.mode === "branch")
    ? copy
    : undefined

/** What loopx does by itself before it decides again. */
type ChoreKind = "poll" | "accept" | "recheck"

/** These spend nothing, so they are done under any verdict: a goal that has used its last slot can still close. */
const choreOf = ({ action, facts }: Decision, worker: Worker, mayPoll: boolean): ChoreKind | undefined => {
  if (mayPoll) return "poll"
  if (facts.chore === "acceptance" && !facts.busy && facts.workspaceFree) return "accept"
  return action === "health_repair_wait" && !worker.rechecked ? "recheck" : undefined
}

interface Decided {
  readonly decision: Decision
  readonly verdict: Verdict
}

type NotYet = Idle & Decided & { readonly place: Place; readonly first: ChoreKind | "copy" | undefined }

const decisionHoldsMs = 1000

/** Nothing has been written since, no turn is live that could hold the checkout, and next to no time has passed. */
const stillHolds = ({ seq, decision }: NotYet, tx: Transaction, leases: number): boolean =>
  seq === tx.seq && decision.live.length + leases === 0 && Math.abs(tx.now - decision.scene.view.now) < decisionHoldsMs

const decideFor = Effect.fnUntraced(function* (
  tx: Transaction,
  { copy, options, hosts, ack }: Worker,
  earlier: NotYet | undefined,
): Checks<Decided & { readonly abandoned: ReadonlyArray<Turn> }> {
  if (earlier && stillHolds(earlier, tx, (yield* tx.leases).length)) return { ...earlier, abandoned: [] }
  const ask = { capabilities: options.capabilities, workspace: copy?.shared, hosts: hosts?.usable }
  const { decision, abandoned } = yield* decideAfresh(tx, ask)
  return { decision, abandoned, verdict: (yield* verdictOf(decision, ack)).verdict }
})

/** The body of one transaction. It begins the turn, or says what has to be done first. */
const attempt = Effect.fnUntraced(function* (
  tx: Transaction,
  worker: Worker,
  choresDoneAt: number | undefined,
  polled: boolean,
  earlier: NotYet | undefined,
): Checks<(Started | NotYet) & { readonly abandoned: ReadonlyArray<Turn> }> {
  const { copy, options, holder, hosts } = worker
  const { decision, verdict, abandoned } = yield* decideFor(tx, worker, earlier)
  worker.hasPlans = Boolean(tx.goal.follow_plan ?? tx.goal.draft_plan)
  const { agent, facts, frontier, scene } = decision
  const mode = decision.todo?.merges ? "worktree" : Places.modeFor(tx.goal, scene.agents.length, options.commit)
  const place = Places.placeOf(tx.goal, agent.agent_id, mode)
  const mayDoChores = choresDoneAt !== tx.seq && !facts.paused && !facts.closed
  const pollsDue = mayDoChores && frontier.polls.length > 0
  const chore = mayDoChores ? choreOf(decision, worker, pollsDue && !polled) : undefined
  if (decision.shouldRun && chore === undefined && copy !== undefined && copy === copyAt(worker, place)) {
    const terms = { mode: place.mode, workspace: copy.shared, hosts: hosts?.all, holder }
    const { turn, briefing } = yield* begin(tx, decision, terms)
    const caller = { ...worker.caller, agentId: agent.agent_id, turnId: turn.turn_id }
    return { verdict, abandoned, briefing, live: { caller, goal: tx.goal, turn, todo: briefing.todo, copy } }
  }
  const waitMs = pollsDue
    ? 0
    : Math.min(waitOf(verdict.scheduler_hint, tx.now), tx.goal.follow_plan ? planPollMs : Infinity)
  worker.ack = ackOf(verdict.scheduler_hint, worker.ack, tx.at)
  const limitMs = decision.choice.limit && Date.parse(decision.choice.limit.until) - tx.now
  return {
    decision,
    verdict,
    abandoned,
    seq: tx.seq,
    waitMs,
    limitMs,
    place,
    first: chore ?? (decision.shouldRun ? "copy" : undefined),
  }
})

const readPlans = Effect.fnUntraced(function* (
  worker: Worker,
  onChore: (chore: Chore) => Effect.Effect<void>,
): Effect.fn.Return<void, LoopxError, Needs> {
  const picked = yield* betweenTurns(worker.caller.goalId)
  if (JSON.stringify(picked) !== worker.saidOfPlans)
    for (const each of picked) yield* onChore({ type: "plan", ...each })
  worker.saidOfPlans = JSON.stringify(picked)
})

/** It polls once at most, and not at all if `polled`: slow monitors come due again during each other's polls. */
export const next = Effect.fnUntraced(function* (
  worker: Worker,
  onChore: (chore: Chore) => Effect.Effect<void>,
  polled = false,
): Effect.fn.Return<Started | Idle, LoopxError, Needs> {
  let plansRead = worker.hasPlans
  if (plansRead) yield* readPlans(worker, onChore)
  let choresDoneAt: number | undefined
  let earlier: NotYet | undefined
  while (true) {
    const known = earlier
    const step = yield* Telemetry.decision(
      worker.caller.goalId,
      amend(worker.caller, (tx) => attempt(tx, worker, choresDoneAt, polled, known)),
      ({ verdict }) => verdict,
    )
    earlier = step.live === undefined && step.first === "copy" ? step : undefined
    for (const turn of step.abandoned) yield* Telemetry.countTurn(worker.caller.goalId, turn)
    // Only a decision tells a new worker that its goal follows a plan.
    if (step.live === undefined && worker.hasPlans && !plansRead) {
      plansRead = true
      yield* readPlans(worker, onChore)
      continue
    }
    if (step.live !== undefined || step.first === undefined) {
      // A check that passed just now says nothing after a wait.
      if (step.live === undefined && worker.copy) worker.copy.green = undefined
      worker.waited = step.live === undefined
      worker.rechecked = true
      return step
    }
    if (step.first !== "copy") choresDoneAt = step.seq
    if (step.first === "poll") {
      polled = true
      for (const poll of yield* Monitors.poll(worker.caller)) yield* onChore({ type: "polled", poll })
      continue
    }
    const copy = (worker.copy = copyAt(worker, step.place) ?? (yield* openCopy(step.place)))
    worker.waited = false
    if (step.first === "recheck") {
      worker.rechecked = true
      yield* Goals.recheck(worker.caller, yield* Places.cleared(copy.checkout))
    }
    const check =
      step.first === "accept" ? yield* Goals.accept(worker.caller, yield* Places.cleared(copy.checkout)) : undefined
    const notes = step.first === "copy" ? [] : yield* copy.checkout.leave
    if (notes.length > 0) yield* onChore({ type: "files", notes })
    if (check) yield* onChore({ type: "accepted", check })
  }
})
