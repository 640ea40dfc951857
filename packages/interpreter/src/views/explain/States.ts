/** Where each of the control plane's machines stands for one agent. */
import { Effect, Schema } from "effect"
import type { Decision } from "../../facts/Decision.ts"
import { review } from "../../facts/VisionReview.ts"
import { check } from "../../facts/Freshness.ts"
import * as Handoffs from "../../facts/Handoffs.ts"
import * as Holds from "../../facts/Holds.ts"
import { progressOf } from "../../facts/OnboardingProgress.ts"
import { tick } from "../../facts/DueMonitors.ts"
import { stateOf } from "../../facts/TodoState.ts"
import { verdictOf } from "../../facts/Verdict.ts"
import type { Steps } from "../../store/Rows.ts"
import { flawOf } from "../Status.ts"

const maybe = Schema.NullOr(Schema.String)

/** Where one machine stands. */
export const MachineState = Schema.Struct({
  /** As `loopx machines list` names it. */
  machine: Schema.String,
  /** Null when the machine has nothing to work on, such as the gate machine with no open gate. */
  state: maybe,
  /** The rule that led there, where one is known. */
  rule: maybe,
  /** The todo or the evidence that it is about. */
  subject: maybe,
})
export type MachineState = typeof MachineState.Type

/** Where every machine stands for one agent. */
export const MachineStates = Schema.Struct({
  goal_id: Schema.String,
  agent_id: Schema.String,
  machines: Schema.Array(MachineState),
})
export type MachineStates = typeof MachineStates.Type

interface Step {
  readonly state: string
  readonly interpretation?: { readonly rule: string } | undefined
}

const row = (machine: string, step: Step | undefined, subject?: string): MachineState => ({
  machine,
  state: step?.state ?? null,
  rule: step?.interpretation?.rule ?? null,
  subject: subject ?? null,
})

export const statesOf = Effect.fnUntraced(function* (decision: Decision): Steps<MachineStates> {
  const { agent, scene, live, frontier } = decision
  const { view } = scene
  const heads = yield* Effect.forEach(["blocked", "deferred", "ready"] as const, (lane) =>
    view.lane(lane, { limit: 1 }),
  )
  const [evidence] = yield* view.evidence({ limit: 1 })
  const todo = decision.todo ?? frontier.held[0]?.todo ?? heads.flat()[0] ?? (yield* view.todo(evidence?.todo_id))
  const gate = decision.questions[0] ?? scene.gates[0]
  const weighed = gate && (Holds.isAsking(view, gate) ? yield* Holds.weigh(scene, gate, todo) : { state: "deferred" })
  const handoff = scene.handoffs.find((each) => Handoffs.concerns(each, agent.agent_id))
  const route = handoff ?? (decision.todo ? yield* Handoffs.guard(true, decision.facts.workspaceFree) : undefined)
  const monitors = yield* Effect.forEach(["polled", "observed"] as const, (lane) => view.timed(lane, { limit: 1 }))
  const [monitor] = monitors.flat()
  const { pacing } = yield* verdictOf(decision, agent.acks?.default)
  const onboarding = yield* progressOf(view)
  return {
    goal_id: view.goal.goal_id,
    agent_id: agent.agent_id,
    machines: [
      row("todo", todo && { state: stateOf(view, todo, live) }, todo?.todo_id),
      row("quota", decision.transition),
      row("gate", weighed, gate?.todo_id),
      row("handoff", route, (handoff?.todo ?? decision.todo)?.todo_id),
      row("evidence", evidence && { state: evidence.kind }, evidence?.evidence_id),
      row("scheduler", { state: pacing.state, interpretation: pacing.rule }),
      row("projection", yield* check({ copy: "current", flaw: flawOf([decision]) })),
      row("onboarding", { state: onboarding.state, interpretation: onboarding.trail.at(-1) }),
      row("vision", yield* review(view, scene.agents, scene.handoffs, agent)),
      row("monitor", monitor?.monitor && (yield* tick(view, monitor.monitor)), monitor?.todo_id),
    ],
  }
})
