/** The run loop: turns follow each other while the quota calls for them, and in between it waits at no cost. */
import { Clock, Effect, FiberSet, Latch, type Scope } from "effect"
import { AgentHost, Fault, type HostEvent, type LoopxError } from "@loopx/core"
import { Presence } from "../facts/Leases.ts"
import { agentAmong } from "../facts/Lookup.ts"
import * as Check from "../model/Check.ts"
import { type Usage, addUsage, noUsage } from "../model/Fields.ts"
import type { Goal } from "../model/Goal.ts"
import { longestTimeoutMs } from "../model/Settings.ts"
import type { Outcome, Turn } from "../model/Turn.ts"
import * as Goals from "../services/Goals.ts"
import * as Quota from "../services/Quota.ts"
import { Store } from "../store/Store.ts"
import type { Checker } from "../workspace/Checker.ts"
import type { Mode, Workspace } from "../workspace/Workspace.ts"
import * as Parallel from "../writes/Parallel.ts"
import { environmentOf } from "./LiveTurn.ts"
import { orGiveUp, takeTurn } from "./Pipeline.ts"
import * as Prompt from "./Prompt.ts"
import { Reviewer } from "./Reviewer.ts"
import type { ReviewOptions } from "./ReviewSession.ts"
import * as Work from "./Work.ts"
import * as Worker from "./Worker.ts"

/** What `onEvent` is told as a run goes on. */
export type Event =
  | { readonly type: "started"; readonly goal: Goal; readonly agentIds: ReadonlyArray<string> }
  | { readonly type: "turn_started"; readonly turn: Turn; readonly attempt: number; readonly mode: Mode }
  /** Until the first of these, the checks run for their baseline. */
  | {
      readonly type: "phase"
      readonly turn: Turn
      readonly phase: "working" | "validating" | "reviewing" | "final_review"
    }
  | { readonly type: "host"; readonly turn: Turn; readonly event: HostEvent }
  | { readonly type: "turn_settled"; readonly turn: Turn }
  | { readonly type: "backing_off"; readonly millis: number }
  | { readonly type: "waiting"; readonly verdict: Quota.Verdict }
  | Worker.Chore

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
  readonly onEvent?: ((event: Event) => Effect.Effect<void>) | undefined
}

/** What a run did, and why it stopped. */
export interface Summary {
  readonly goal_id: string
  /** How often an agent was called. */
  readonly turns: number
  /** `goal_closed`, `max_turns`, or the effective action of the verdict not to run. */
  readonly stopped: string
  readonly outcomes: Readonly<Partial<Record<Outcome, number>>>
  readonly usage: Usage
  /** How things stand now. */
  readonly verdict: Quota.Verdict
}

/** The services that a run needs. `Project.layer` gives all but the host. */
export type Needs = Store | Workspace | Checker | AgentHost

const backoffMs = (outages: number): number => Math.min(5000 * 3 ** (outages - 1), 15 * 60_000)

/** A run that is meant to end by itself gives up after this many outages in a row. */
const mostOutagesUntilIdle = 4

const hostFault = (code: string, turn: Turn, hint: string): Fault =>
  new Fault({ code, problem: turn.summary ?? "", hint })

/** From a turn's lease to its settlement. `called` says whether an agent was. */
const runTurn = Effect.fnUntraced(function* (
  started: Worker.Started,
  options: Options,
  tell: (event: Event) => Effect.Effect<void>,
): Effect.fn.Return<{ turn: Turn; called: boolean }, LoopxError, Needs> {
  const { live, briefing } = started
  const { caller, turn, goal, todo } = live
  const { mode, cwd } = live.copy.checkout
  const meter = Work.meter()
  let called = false
  const work = Effect.gen(function* () {
    called = true
    yield* tell({ type: "phase", turn, phase: "working" })
    const prompt = yield* Prompt.render(briefing)
    const report = yield* Work.work(
      started,
      {
        prompt,
        cwd,
        caller,
        ...(turn.model && { model: turn.model }),
        env: { ...options.env, ...live.copy.checkout.env, ...environmentOf(live) },
      },
      {
        timeoutMs: options.turnTimeoutMs ?? goal.limits.turn_timeout_ms,
        meter,
        onEvent: (event) => tell({ type: "host", turn, event }),
      },
    )
    yield* tell({ type: "phase", turn, phase: "validating" })
    return report
  })
  const reviews: ReviewOptions = {
    env: options.env,
    timeoutMs: options.turnTimeoutMs,
    onStart: (subject) => tell({ type: "phase", turn, phase: subject === "todo" ? "reviewing" : "final_review" }),
    onEvent: (event) => tell({ type: "host", turn, event }),
  }
  const steps = Effect.gen(function* () {
    yield* tell({ type: "turn_started", turn, attempt: (todo?.attempts ?? 0) + 1, mode })
    return { turn: yield* takeTurn(live, { work, reviews }), called }
  })
  const settled = (turn: Turn): Effect.Effect<void> => tell({ type: "turn_settled", turn })
  const attributes = { "loopx.goal_id": goal.goal_id, "loopx.agent_id": turn.agent_id, "loopx.turn_id": turn.turn_id }
  return yield* orGiveUp(live, Effect.interruptible(steps), meter.report, settled).pipe(
    Effect.tap((result) => settled(result.turn)),
    Effect.withSpan("loopx.turn", { attributes }),
  )
})

/** Works through a goal with the `AgentHost`. Interrupting it ends the agents and settles their turns. */
export const run = Effect.fnUntraced(function* (
  options: Options,
): Effect.fn.Return<Summary, LoopxError, Needs | Scope.Scope> {
  const { goalId, maxTurns = Infinity, onEvent = () => Effect.void } = options
  const [store, host, { self }] = [yield* Store, yield* AgentHost, yield* Presence]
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
  yield* host.preflight
  yield* Reviewer.preflight
  yield* onEvent({ type: "started", goal, agentIds })

  const workers = agentIds.map((agentId) => Worker.make({ goalId, agentId }, { ...options, host: host.name }, self))
  const busy = new Set<Worker.Worker>()
  const fibers = yield* FiberSet.make<void, never>()
  const turnEnded = yield* Latch.make()
  const outcomes: Partial<Record<Outcome, number>> = {}
  let [usage, turns, outages, notBefore] = [noUsage, 0, 0, 0]
  let failure: Effect.Effect<never, LoopxError> | undefined

  const tell = (event: Event): Effect.Effect<void> => {
    if (event.type !== "turn_settled" || event.turn.outcome === undefined) return onEvent(event)
    outcomes[event.turn.outcome] = (outcomes[event.turn.outcome] ?? 0) + 1
    usage = addUsage(usage, event.turn.usage ?? {})
    return onEvent(event)
  }

  const afterTurn = Effect.fnUntraced(function* ({ turn, called }: { turn: Turn; called: boolean }) {
    if (!called) return void turns--
    if (turn.ending === "auth_failed")
      return yield* hostFault("host_auth_failed", turn, `Sign in to ${host.name} or check its key, then run again.`)
    outages = turn.ending === "unavailable" ? outages + 1 : 0
    if (outages === 0 || turns >= maxTurns) return
    if (options.untilIdle && outages >= mostOutagesUntilIdle)
      return yield* hostFault(
        "host_unavailable",
        turn,
        "Run again later. Without --until-idle, loopx waits for the model to come back.",
      )
    for (const worker of workers) worker.waited = true
    notBefore = (yield* Clock.currentTimeMillis) + backoffMs(outages)
    yield* onEvent({ type: "backing_off", millis: backoffMs(outages) })
  })

  const launch = (worker: Worker.Worker, started: Worker.Started): Effect.Effect<unknown, never, Needs> => {
    turns++
    busy.add(worker)
    const turn = runTurn(started, options, tell).pipe(
      Effect.flatMap(afterTurn),
      // Another process took this turn for dead and settled it. The goal goes on.
      Effect.catchIf(
        (error) => error.code === "turn_over",
        () => Effect.void,
      ),
      // The other agents' turns are paid for, so they run to their end first.
      Effect.catchCause((cause) => Effect.sync(() => void (failure ??= Effect.failCause(cause)))),
      Effect.ensuring(
        Effect.andThen(
          Effect.sync(() => busy.delete(worker)),
          turnEnded.open,
        ),
      ),
    )
    return FiberSet.run(fibers, Effect.uninterruptible(turn))
  }

  while (true) {
    yield* turnEnded.close
    const idle: Array<Worker.Idle> = []
    const resting = notBefore - (yield* Clock.currentTimeMillis)
    for (const worker of resting > 0 ? [] : workers) {
      if (busy.has(worker) || failure || turns >= maxTurns) continue
      const step = yield* Worker.next(worker, onEvent, idle.length > 0)
      if (step.live === undefined) idle.push(step)
      else yield* launch(worker, step)
    }
    if (turnEnded.isOpen()) continue
    // One agent's chore may have made work for another that had been asked before it.
    if (idle.some(({ seq }) => seq !== idle[0]?.seq) && busy.size === 0) continue

    if (busy.size === 0) {
      if (failure) return yield* failure
      const verdict = (idle.find((step) => step.verdict.interaction_contract.user_channel.action_required) ?? idle[0])
        ?.verdict
      const closed = verdict?.state === "terminal_no_followup"
      if (turns >= maxTurns || closed || (verdict && options.untilIdle)) {
        const last = verdict ?? (yield* Quota.shouldRun({ goalId, agentId: agentIds[0] }, options))
        const stopped =
          last.state === "terminal_no_followup" ? "goal_closed" : verdict ? verdict.effective_action : "max_turns"
        return { goal_id: goalId, turns, stopped, outcomes, usage, verdict: last }
      }
      if (verdict) yield* onEvent({ type: "waiting", verdict })
    }
    const waitMs = Math.min(resting > 0 ? resting : Infinity, ...idle.map((step) => step.waitMs))
    const changed = idle[0] ? store.changed(goalId, idle[0].seq) : Effect.never
    yield* Effect.raceAllFirst([turnEnded.await, changed, Effect.sleep(waitMs)])
  }
}, Effect.scoped)
