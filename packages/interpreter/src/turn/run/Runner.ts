/** The run loop: turns follow each other while the quota calls for them, and in between it waits at no cost. */
import { Cause, Clock, Effect, FiberSet, Latch, Option, type Scope } from "effect"
import { AgentHost, type AgentHostService, type LoopxError, Subprocess, Text } from "@loopx/core"
import { Presence } from "../../facts/Leases.ts"
import { agentAmong } from "../../facts/Lookup.ts"
import { troubleOf } from "../../facts/Troubles.ts"
import * as Check from "../../model/Check.ts"
import { type Usage, addUsage, noUsage } from "../../model/Fields.ts"
import type { Goal } from "../../model/Goal.ts"
import { longestTimeoutMs } from "../../model/Settings.ts"
import { reasonOf } from "../../model/System.ts"
import type { Outcome, Turn } from "../../model/Turn.ts"
import { amend } from "../../services/Transactions.ts"
import * as Goals from "../../services/Goals.ts"
import * as Quota from "../../services/Quota.ts"
import * as Runs from "../../services/Runs.ts"
import { type Request, Store } from "../../store/Store.ts"
import type { Checker } from "../../workspace/Checker.ts"
import type { Workspace } from "../../workspace/Workspace.ts"
import * as Parallel from "../../writes/Parallel.ts"
import * as Troubles from "../../writes/Troubles.ts"
import { hostedTurn } from "./HostedTurn.ts"
import * as Hosts from "./Hosts.ts"
import { Reviewer, type ReviewerService } from "../Reviewer.ts"
import type { Event } from "./RunEvents.ts"
import * as Worker from "../Worker.ts"

/** Which goal to run, and for how long. */
export interface Options extends Omit<Worker.Options, "host"> {
  readonly goalId: string
  /** These run side by side. Default: the goal's only agent, or as many as its setting `parallel` says. */
  readonly agentIds?: ReadonlyArray<string> | undefined
  /** Stops at the first verdict not to run, rather than waiting until the goal closes. */
  readonly untilIdle?: boolean | undefined
  readonly maxTurns?: number | undefined
  /** Overrides the goal's. */
  readonly turnTimeoutMs?: number | undefined
  /** Added to the agents' environment. */
  readonly env?: Readonly<Record<string, string>> | undefined
  /** Takes the turns while the `AgentHost` is under a limit, is down or cannot sign in. Default reviewer: the run's. */
  readonly fallback?: { readonly host: AgentHostService; readonly reviewer?: ReviewerService | undefined } | undefined
  readonly onEvent?: ((event: Event) => Effect.Effect<void>) | undefined
}

/** What a run did, and why it stopped. */
export interface Summary {
  readonly goal_id: string
  /** How often an agent was called. */
  readonly turns: number
  /** `goal_closed`, `max_turns`, `stopped` by the owner, or the effective action of the verdict not to run. */
  readonly stopped: string
  readonly outcomes: Readonly<Partial<Record<Outcome, number>>>
  readonly usage: Usage
  /** How things stand now. */
  readonly verdict: Quota.Verdict
}

/** The services that a run needs. `Project.layer` gives all but the host. */
export type Needs = Store | Workspace | Checker | AgentHost

/** A run that is meant to end by itself still sits out a limit that ends this soon. */
const shortLimitMs = 60_000

/** Leaves word of why a run ended, for `status` and the notices. A store that is away cannot take it. */
const noteFault = (goalId: string, cause: Cause.Cause<LoopxError>, hadTurns: boolean): Request<void> => {
  const error = Option.getOrUndefined(Cause.findErrorOption(cause))
  const isNews = error ? !Hosts.isHostFault(error) && (hadTurns || error._tag === "Fault") : Cause.hasDies(cause)
  if (!isNews) return Effect.void
  return amend({ goalId }, (tx) =>
    Troubles.noteFault(tx, Text.oneLine(Text.redact(reasonOf(Cause.squash(cause))), 1000)),
  ).pipe(Effect.timeout("5 seconds"), Effect.ignore)
}

const clearFault = (goalId: string): Request<void> =>
  amend({ goalId }, (tx) => Troubles.clear(tx, ({ cause }) => cause === "fault"))

const drive = Effect.fnUntraced(
  function* (
    options: Options,
    goal: Goal,
    agentIds: ReadonlyArray<string>,
    hosts: Hosts.Hosts,
  ): Effect.fn.Return<Summary, LoopxError, Needs | Scope.Scope> {
    const { goalId, maxTurns = Infinity, onEvent = () => Effect.void } = options
    const [store, { self }] = [yield* Store, yield* Presence]
    const workers = agentIds.map((agentId) => Worker.make({ goalId, agentId }, options, self))
    const busy = new Set<Worker.Worker>()
    const fibers = yield* FiberSet.make<void, never>()
    const turnEnded = yield* Latch.make()
    const outcomes: Partial<Record<Outcome, number>> = {}
    let [usage, turns, stopRequested, faultStands] = [noUsage, 0, false, troubleOf(goal, undefined) !== undefined]
    let [lastHost] = hosts.names
    let failure: Effect.Effect<never, LoopxError> | undefined

    const afterTurn = Effect.fnUntraced(function* (turn: Turn) {
      const trouble = turn.cause && troubleOf((yield* Goals.get({ goalId })).goal, turn.host)
      if (trouble) for (const worker of workers) worker.waited = true
      const millis = yield* hosts.note(turn.host, turn.number, trouble)
      const isAlone = hosts.usable(yield* Clock.currentTimeMillis).length === 0
      if (millis !== undefined && isAlone && turns < maxTurns) yield* onEvent({ type: "backing_off", millis })
    })

    const launch = Effect.fnUntraced(function* (worker: Worker.Worker, started: Worker.Started) {
      turns++
      busy.add(worker)
      const to = started.live.turn.host
      const trouble =
        to === lastHost || to === hosts.names[0] ? undefined : troubleOf(started.live.goal, hosts.names[0])
      lastHost = to
      if (trouble && to !== undefined) yield* onEvent({ type: "falling_back", trouble, to })

      let called = false
      const tell = (event: Event): Effect.Effect<void> => {
        called ||= event.type === "phase" && event.phase === "working"
        if (event.type !== "turn_settled" || event.turn.outcome === undefined) return onEvent(event)
        outcomes[event.turn.outcome] = (outcomes[event.turn.outcome] ?? 0) + 1
        usage = addUsage(usage, event.turn.usage ?? {})
        if (!called) turns--
        return onEvent(event)
      }
      const { host, reviewer } = hosts.named(to)
      const interruption = () => (stopRequested ? Runs.stoppedByOwner : undefined)
      const turn = hostedTurn(started, { ...options, tell, interruption }).pipe(
        Effect.provideService(AgentHost, host),
        (self) => (reviewer ? Effect.provideService(self, Reviewer, reviewer) : self),
        Effect.flatMap((settled) => (called ? afterTurn(settled) : Effect.void)),
        // Another process took this turn for dead and settled it, or its todo was dropped. The goal goes on.
        Effect.catchIf(
          ({ code }) => code === "turn_over" || code === "todo_withdrawn",
          () => Effect.void,
        ),
        // The other agents' turns are paid for, so they run to their end first.
        Effect.catchCause((cause) => Effect.sync(() => void (failure ??= Effect.failCause(cause)))),
        Effect.ensuring(Effect.suspend(() => (busy.delete(worker), turnEnded.open))),
      )
      yield* FiberSet.run(fibers, Effect.uninterruptible(turn))
    })

    const summary = Effect.fnUntraced(function* (reason: string, known?: Quota.Verdict) {
      const question = { capabilities: options.capabilities, hosts: hosts.names }
      const verdict = known ?? (yield* Quota.shouldRun({ goalId, agentId: agentIds[0] }, question))
      const stopped = verdict.state === "terminal_no_followup" ? "goal_closed" : reason
      return { goal_id: goalId, turns, stopped, outcomes, usage, verdict }
    })

    /** With no turn live, the summary if the run is over. */
    const whenIdle = Effect.fnUntraced(function* (idle: ReadonlyArray<Worker.Idle>, restMs: number) {
      yield* failure ?? hosts.fault() ?? Effect.void
      const step = idle.find(({ verdict }) => verdict.interaction_contract.user_channel.action_required) ?? idle[0]
      if (step === undefined) return turns >= maxTurns ? yield* summary("max_turns") : undefined
      const { verdict, limitMs } = step
      if (faultStands) yield* clearFault(goalId)
      faultStands = false
      const goesOnSoon = limitMs !== undefined && (limitMs <= shortLimitMs || restMs < Infinity)
      if (verdict.state === "terminal_no_followup" || (options.untilIdle && !goesOnSoon))
        return yield* summary(verdict.effective_action, verdict)
      return yield* Effect.as(onEvent({ type: "waiting", verdict }), undefined)
    })

    const loop = Effect.gen(function* () {
      while (true) {
        yield* turnEnded.close
        const idle: Array<Worker.Idle> = []
        const now = yield* Clock.currentTimeMillis
        for (const worker of workers) {
          worker.hosts = { all: hosts.names, usable: hosts.usable(now) }
          if (busy.has(worker) || failure || turns >= maxTurns || worker.hosts.usable.length === 0) continue
          const step = yield* Worker.next(worker, onEvent, idle.length > 0)
          if (step.live === undefined) idle.push(step)
          else yield* Effect.uninterruptible(launch(worker, step))
        }
        if (turnEnded.isOpen()) continue
        // One agent's chore may have made work for another that had been asked before it.
        if (idle.some(({ seq }) => seq !== idle[0]?.seq) && busy.size === 0) continue

        const restMs = hosts.restMs(now)
        const over = busy.size === 0 ? yield* whenIdle(idle, restMs) : undefined
        if (over) return over
        const waitMs = Math.min(restMs, ...idle.map((step) => step.waitMs))
        const changed = idle[0] ? store.changed(goalId, idle[0].seq) : Effect.never
        yield* Effect.raceAllFirst([turnEnded.await, changed, Effect.sleep(waitMs)])
      }
    })

    const stop = Runs.untilStopped(goal)
    const finished = yield* Effect.raceFirst(loop, Effect.as(stop, undefined)).pipe(
      Effect.tapCause((cause) => noteFault(goalId, cause, busy.size + Object.keys(outcomes).length > 0)),
    )
    if (finished) return finished
    stopRequested = true
    yield* FiberSet.clear(fibers)
    return yield* summary("stopped")
  },
  Effect.scoped,
  Subprocess.sharingWatchdogs,
)

/** Works through a goal with the `AgentHost`. Interrupting it ends the agents and settles their turns. */
export const run = Effect.fnUntraced(function* (options: Options): Effect.fn.Return<Summary, LoopxError, Needs> {
  const { goalId, maxTurns = Infinity, fallback, onEvent = () => Effect.void } = options
  yield* Check.between(maxTurns, "The number of turns", 0, Infinity)
  yield* Check.given(options.turnTimeoutMs, (ms) =>
    Check.between(ms, "The turn's time-out in milliseconds", 1, longestTimeoutMs),
  )
  const { goal, agents } = yield* Goals.get({ goalId })
  const named = yield* Effect.forEach(
    options.agentIds?.length ? new Set(options.agentIds) : (Parallel.agentsOf(goal) ?? [undefined]),
    (id) => agentAmong(agents, id),
  )
  const agentIds = named.map((agent) => agent.agent_id)
  const host = yield* AgentHost
  for (const each of [host, Reviewer, fallback?.host, fallback?.reviewer]) if (each) yield* each.preflight
  yield* onEvent({ type: "started", goal, agentIds })
  return yield* drive(options, goal, agentIds, yield* Hosts.make({ host }, fallback, options.untilIdle === true))
})
