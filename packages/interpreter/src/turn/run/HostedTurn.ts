/** One turn of a run, from its lease to its settlement, with a host as its agent. */
import { Effect, type Scope } from "effect"
import type { AgentHost, HostEvent, LoopxError } from "@loopx/core"
import type { Turn } from "../../model/Turn.ts"
import type { Store } from "../../store/Store.ts"
import type { Checker } from "../../workspace/Checker.ts"
import type { Workspace } from "../../workspace/Workspace.ts"
import { environmentOf } from "../LiveTurn.ts"
import * as Meter from "../Meter.ts"
import { orGiveUp, takeTurn } from "../Pipeline.ts"
import * as Prompt from "../prompts/Prompt.ts"
import * as Recorder from "../Recorder.ts"
import type { ReviewOptions } from "../ReviewSession.ts"
import type { Event } from "./RunEvents.ts"
import { watch } from "./Watch.ts"
import { work } from "../Work.ts"
import type { Started } from "../Worker.ts"

export interface Terms {
  readonly env?: Readonly<Record<string, string>> | undefined
  readonly turnTimeoutMs?: number | undefined
  readonly tell: (event: Event) => Effect.Effect<void>
  /** Why the turn was interrupted, if the run knows. */
  readonly interruption: () => string | undefined
}

export const hostedTurn = Effect.fnUntraced(function* (
  started: Started,
  { env, turnTimeoutMs, tell, interruption }: Terms,
): Effect.fn.Return<Turn, LoopxError, Store | Workspace | Checker | AgentHost | Scope.Scope> {
  const { live, briefing } = started
  const { caller, turn, goal, todo } = live
  const { mode, cwd } = live.copy.checkout
  const meter = Meter.make()
  const { reported, withdrawn } = yield* watch(live)
  const recorder = yield* Recorder.make(goal.goal_id, turn, ({ message }) =>
    tell({ type: "host", turn, event: { type: "log", level: "warning", text: message } }),
  )
  const onEvent = (event: HostEvent): Effect.Effect<void> =>
    Effect.andThen(recorder.hear(event), tell({ type: "host", turn, event }))
  const enter = (phase: Extract<Event, { type: "phase" }>["phase"]): Effect.Effect<void> =>
    Effect.andThen(recorder.mark({ type: "phase", phase }), tell({ type: "phase", turn, phase }))
  const settled = (turn: Turn): Effect.Effect<void> =>
    Effect.andThen(recorder.settled(turn), tell({ type: "turn_settled", turn }))

  const working = Effect.gen(function* () {
    yield* enter("working")
    const prompt = yield* Prompt.render(briefing)
    yield* recorder.mark({ type: "prompt", text: prompt })
    const report = yield* work(
      started,
      {
        prompt,
        cwd,
        caller,
        ...(turn.model && { model: turn.model }),
        env: { ...env, ...live.copy.checkout.env, ...environmentOf(live) },
      },
      { timeoutMs: turnTimeoutMs ?? goal.limits.turn_timeout_ms, meter, reported, onEvent },
    )
    yield* enter("validating")
    return report
  })
  const reviews: ReviewOptions = {
    env,
    timeoutMs: turnTimeoutMs,
    onStart: (subject) => enter(subject === "todo" ? "reviewing" : "final_review"),
    onEvent,
  }
  const steps = Effect.gen(function* () {
    yield* tell({ type: "turn_started", turn, attempt: (todo?.attempts ?? 0) + 1, mode })
    yield* recorder.start
    return yield* recorder.around(takeTurn(live, { work: working, reviews, withdrawn }))
  })
  const attributes = { "loopx.goal_id": goal.goal_id, "loopx.agent_id": turn.agent_id, "loopx.turn_id": turn.turn_id }
  const soFar = () => ({ ...meter.report(), detail: interruption() })
  return yield* orGiveUp(live, Effect.interruptible(steps), soFar, settled).pipe(
    Effect.tap(settled),
    Effect.withSpan("loopx.turn", { attributes }),
  )
}, Effect.scoped)
