/** Gathers what every machine has to say about one agent, and puts it to the quota table. It writes nothing. */
import { Effect, Schema } from "effect"
import type { Machine } from "@loopx/core"
import { asksFor } from "../machines/Next.ts"
import { Action, type Facts, type Types, callsForTurn, machine, mostPutOff } from "../machines/QuotaMachine.ts"
import { consult } from "../machines/Rules.ts"
import { about } from "../machines/Subject.ts"
import type { Types as VisionTypes } from "../machines/VisionMachine.ts"
import type { Agent } from "../model/Agent.ts"
import { type Citation, cite } from "../model/Fields.ts"
import type { Goal } from "../model/Goal.ts"
import type { Todo } from "../model/Todo.ts"
import type { Lease } from "../model/Turn.ts"
import type { Checks } from "../store/Rows.ts"
import type { View } from "../store/View.ts"
import * as Budget from "./Budget.ts"
import { isInForce, obligationId, review } from "./VisionReview.ts"
import * as Frontier from "./Frontier.ts"
import * as Handoffs from "./Handoffs.ts"
import * as Holds from "./Holds.ts"
import * as Leases from "./Leases.ts"
import { agentAmong } from "./Lookup.ts"
import * as Troubles from "./Troubles.ts"

/** What the one who asks brings to a turn. */
export interface Ask {
  /** Capabilities that the asking host has, beside the goal's. */
  readonly capabilities?: ReadonlyArray<string> | undefined
  /** The checkout that the turn would need to itself. */
  readonly workspace?: string | undefined
  /** The names of the hosts that could take the turn, in order of preference. Default: those of the latest turn. */
  readonly hosts?: ReadonlyArray<string> | undefined
}

export interface Decision {
  readonly agent: Agent
  readonly facts: Facts
  readonly transition: Machine.Transition<Types>
  readonly action: Action
  readonly shouldRun: boolean
  /** The todo that the turn would take, or that the agent's live turn has. */
  readonly todo: Todo | undefined
  readonly obligation: { readonly id: string; readonly rule: Citation } | undefined
  /** The open gates that want an answer now, but for the scene's unread ones. */
  readonly questions: ReadonlyArray<Todo>
  /** The other machines' rules behind the facts. */
  readonly grounds: ReadonlyArray<Citation>
  readonly budget: Budget.Budget
  readonly freesAt: number | undefined
  /** The host that would take the turn, or the limit that the turn waits for. */
  readonly choice: Troubles.Choice
  readonly frontier: Frontier.Frontier
  readonly scene: Holds.Scene
  readonly live: ReadonlyArray<Lease>
  readonly lapsed: ReadonlyArray<Lease>
}

export const surfaceThreshold = (goal: Goal): number | undefined =>
  goal.surface_streak_threshold ?? (goal.outcome_markers && 3)

const focusOf = (goal: Goal): Facts["focus"] => {
  const threshold = surfaceThreshold(goal) ?? Infinity
  const streak = goal.surface_streak ?? 0
  if ((goal.blocked_streak ?? 0) >= 2) return "blocked_streak"
  if ((goal.put_off_streak ?? 0) >= mostPutOff) return "put_off_streak"
  if (streak < threshold) return "none"
  // Recovery gets as many turns again as it took to reach the floor.
  return goal.must_advance !== undefined && streak < 2 * threshold ? "outcome_floor_recoverable" : "outcome_floor"
}

type WholeGates = Effect.Success<ReturnType<typeof Holds.wholeGates>>

const healthOf = (goal: Goal, whole: WholeGates): Facts["health"] => {
  if (whole.some(({ unscoped }) => unscoped)) return "gate_unscoped"
  return goal.red_check ? "check_red" : "sound"
}

const wholeGateOf = (whole: WholeGates, questions: ReadonlyArray<Todo>): Facts["wholeGate"] => {
  if (whole.length === 0) return "none"
  return whole.some(({ gate }) => questions.includes(gate)) ? "asking" : "deferred"
}

const replanOf = (
  plan: Machine.Interpretation<VisionTypes>,
  agent: Agent,
  live: ReadonlyArray<Lease>,
): Facts["replan"] => {
  if (plan.decision !== "replan") return "none"
  if (plan.input._tag === "Review" && plan.input.successorMissing) return "successor"
  // Without a vision the plan is the goal's, so one planning turn serves every agent.
  return !isInForce(agent.vision) && live.some((lease) => lease.kind === "plan") ? "taken" : "required"
}

const choreOf = (plan: Machine.Interpretation, { polls, resumable }: Frontier.Frontier): Facts["chore"] => {
  if (plan.decision === "check_acceptance") return "acceptance"
  return polls.length + resumable.length > 0 ? "poll" : "none"
}

const isAction = Schema.is(Action)

export const decide = Effect.fnUntraced(function* (
  view: View,
  agentId: string | undefined,
  ask: Ask = {},
): Checks<Decision> {
  const { goal, count } = view
  const agents = yield* view.agents
  const agent = yield* agentAmong(agents, agentId)
  const scene = yield* Holds.sceneOf(view, agent.agent_id, ask.capabilities, agents)
  const leases = yield* Leases.survey(view)
  const { live } = leases
  const { budget, freesAt } = yield* Budget.measure(view, leases)
  const frontier = yield* Frontier.survey(scene, live)
  const whole = yield* Holds.wholeGates(scene)
  const { interpretation: plan } = yield* review(view, agents, scene.handoffs, agent)
  const own = live.find((lease) => lease.agent_id === agent.agent_id)
  const shared = ask.workspace !== undefined && live.some((lease) => lease !== own && lease.workspace === ask.workspace)
  const { interpretation: route } = yield* Handoffs.guard(true, !shared)
  const questions = scene.gates.filter((gate) => Holds.isAsking(view, gate))
  const holding = frontier.held.flatMap(({ hold }) =>
    hold.kind === "gate" && Holds.isAsking(view, hold.by) ? [hold.by] : [],
  )
  const unasked = frontier.held.map(({ hold }) => hold.kind).find((kind) => kind === "scope" || kind === "capability")
  const peerPlans =
    count("work") + count("monitoring") === 0 && agents.some((other) => other !== agent && isInForce(other.vision))

  const monitors = count("polled") + count("observed") > 0
  const awaitingMonitors = monitors ? count("links/monitor_changed") : 0

  const choice = Troubles.choose(view, ask.hosts)

  const facts: Facts = {
    paused: goal.paused === true || goal.limits.compute === 0,
    closed: goal.closed_at !== undefined,
    health: healthOf(goal, whole),
    exhausted: Budget.exhausted(budget),
    hostLimited: choice.limit !== undefined,
    wholeGate: wholeGateOf(whole, questions),
    busy: own !== undefined,
    workspaceFree: route.decision === "deliver",
    replan: replanOf(plan, agent, live),
    focus: focusOf(goal),
    work: plan.decision === "watch" && frontier.work !== "observation" ? "none" : frontier.work,
    gateOpen: [...questions, ...holding].some((gate) => Holds.reachOf(gate, agent.agent_id) !== "other_agent"),
    unasked: unasked ?? "none",
    chore: choreOf(plan, frontier),
    peers: frontier.peers === "none" && peerPlans ? "working" : frontier.peers,
    deferred:
      count("deferred") > awaitingMonitors ||
      questions.length < scene.gates.length ||
      frontier.held.some(({ hold }) => hold.kind === "refused"),
    monitors,
  }
  const transition = yield* about(
    { agentId: agent.agent_id, todo: frontier.todo },
    consult(machine, "quota_check", { _tag: "Decide", ...facts }),
  )
  const { decision } = transition.interpretation
  const action = isAction(decision) ? decision : "quota_skip"
  const shouldRun = callsForTurn(action)
  const plans = shouldRun && asksFor(transition.interpretation, "Plan") !== undefined
  const running = yield* view.todo(own?.todo_id)
  return {
    agent,
    facts,
    transition,
    action,
    shouldRun,
    todo: shouldRun && !plans ? frontier.todo : running,
    obligation: plans ? { id: obligationId(view, agent, plan.rule), rule: cite(plan) } : undefined,
    questions,
    grounds: [...whole.map((gate) => gate.rule), plan, ...(shared ? [route] : [])].map(cite),
    budget,
    freesAt,
    choice: asksFor(transition.interpretation, "Advise")?.about === "host_limit" ? choice : { host: choice.host },
    frontier,
    scene,
    ...leases,
  }
})
