/** What, if anything, keeps one agent from one todo. */
import { Effect } from "effect"
import { type Fault, Interpreter, type Machine, type Refused } from "@loopx/core"
import { type Types, machine } from "../machines/GateMachine.ts"
import { asksFor } from "../machines/Next.ts"
import { enforce } from "../machines/Rules.ts"
import type { Agent } from "../model/Agent.ts"
import type { Citation } from "../model/Fields.ts"
import * as Scope from "../model/Scope.ts"
import type { Todo } from "../model/Todo.ts"
import { Link } from "../store/Index.ts"
import type { Steps } from "../store/Rows.ts"
import type { View } from "../store/View.ts"
import { capabilitiesOf, isMet } from "./Condition.ts"
import * as Handoffs from "./Handoffs.ts"

/** What is read once for all the todos that one decision looks at. */
export interface Scene {
  readonly view: View
  readonly agentId: string
  readonly agents: ReadonlyArray<Agent>
  /** The open gates, or if they are many, the first ones and all that can hold more than one todo. */
  readonly gates: ReadonlyArray<Todo>
  /** How many open gates are not among those. Each asks now, and holds only the todo that it names. */
  readonly unread: number
  /** No middleware is around the gate table, so it answers alike for todos that need the same. */
  readonly uniform: boolean
  readonly handoffs: ReadonlyArray<Handoffs.Handoff>
  readonly capabilities: ReadonlyArray<string>
}

const mostGatesRead = 20

const distinct = (...lists: ReadonlyArray<ReadonlyArray<Todo>>): ReadonlyArray<Todo> => [
  ...new Map(lists.flat().map((gate) => [gate.todo_id, gate])).values(),
]

/** The scene with every gate that could hold this todo. */
export const around = Effect.fnUntraced(function* (scene: Scene, todo: Todo): Steps<Scene> {
  if (scene.unread === 0) return scene
  return { ...scene, unread: 0, gates: distinct(scene.gates, yield* scene.view.linked(Link.gateOn(todo.todo_id))) }
})

export const sceneOf = Effect.fnUntraced(function* (
  view: View,
  agentId: string,
  brought?: ReadonlyArray<string>,
  agents?: ReadonlyArray<Agent>,
): Steps<Scene> {
  const uniform = !(yield* Interpreter.hasMiddleware(machine))
  const first = yield* view.lane("gate", { limit: uniform ? mostGatesRead : Infinity })
  const gates = first.length < view.count("gate") ? distinct(first, yield* view.linked(Link.wideGate)) : first
  return {
    view,
    agentId,
    agents: agents ?? (yield* view.agents),
    gates,
    unread: view.count("gate") - gates.length,
    uniform,
    handoffs: yield* Handoffs.pending(view),
    capabilities: capabilitiesOf(view, brought),
  }
})

/** loopx polls a monitor on its own account, so it makes no difference which agent asks. */
export const pollingOf = (scene: Scene, monitor: Todo): Scene => ({
  ...scene,
  agentId: monitor.claimed_by ?? "",
  capabilities: capabilitiesOf(scene.view),
})

export type Hold = { readonly rule: Citation; readonly hint?: string | undefined } & (
  | { readonly kind: "gate" | "handoff"; readonly by: Todo }
  /** `scope` and `capability` lack a question. `denied` has had its answer. */
  | { readonly kind: "scope" | "capability" | "bridge" | "denied"; readonly need: string }
  /** Middleware on the todo table does not let it start. */
  | { readonly kind: "refused" }
)

/** A deferred gate asks again once its condition is met. */
export const isAsking = (view: View, gate: Todo): boolean => gate.status !== "deferred" || isMet(view, gate)

export const reachOf = (gate: Todo, agentId: string): "goal" | "this_agent" | "other_agent" | "unsaid" => {
  const addressee = gate.blocks_agent ?? gate.claimed_by
  if (gate.global_gate) return "goal"
  return addressee === undefined ? "unsaid" : addressee === agentId ? "this_agent" : "other_agent"
}

const covers = ({ decision_scope: scope }: Todo, todo: Todo | undefined): boolean =>
  scope !== undefined && todo?.required_decision_scopes?.some((need) => Scope.covers(scope, need)) === true

/** Without a todo, it says whether the gate holds everything that the agent could do. */
export const weigh = (
  scene: Scene,
  gate: Todo,
  todo?: Todo,
): Effect.Effect<Machine.Transition<Types>, Fault | Refused> => {
  const { decision_scope: scope, unblocks_todo_id: link } = gate
  return enforce(
    machine,
    "open",
    {
      _tag: "Weigh",
      reach: reachOf(gate, scene.agentId),
      link: link === undefined ? "none" : link === todo?.todo_id ? "this_todo" : "other_todo",
      scope: scope === undefined ? "none" : covers(gate, todo) ? "covers" : "misses",
      severalAgents: scene.agents.length > 1,
    },
    gate.todo_id,
  )
}

type WholeGates = ReadonlyArray<{ readonly gate: Todo; readonly unscoped: boolean; readonly rule: Citation }>

const weighed = new WeakMap<Scene, WholeGates>()

/** The gates that hold all of the agent's work, and those that may. */
export const wholeGates = Effect.fnUntraced(function* (scene: Scene): Steps<WholeGates> {
  const known = weighed.get(scene)
  if (known) return known
  const found = []
  for (const gate of scene.gates) {
    const { interpretation: rule } = yield* weigh(scene, gate)
    if (rule.decision !== "allow") found.push({ gate, unscoped: rule.decision === "repair", rule })
  }
  weighed.set(scene, found)
  return found
})

/** The rule under which an edit closes a gap in a gate's scope, if it does. */
export const mend = Effect.fnUntraced(function* (view: View, before: Todo, after: Todo): Steps<Citation | undefined> {
  const scene = yield* sceneOf(view, "")
  const { state } = yield* weigh(scene, before)
  if (state !== "repair" || (yield* weigh(scene, after)).state === "repair") return undefined
  return (yield* enforce(machine, state, { _tag: "Mend" }, after.todo_id)).interpretation
})

const standingOn = ({ view, agentId }: Scene, need: string): "none" | "approved" | "rejected" => {
  const latest = view.goal.standing_decisions?.findLast(
    ({ scope, agent_id = agentId }) => agent_id === agentId && Scope.covers(scope, need),
  )
  return latest === undefined ? "none" : latest.approved ? "approved" : "rejected"
}

/** A missing permission: an open gate, or a scope that nobody has granted. */
export const permissionHold = Effect.fnUntraced(function* (scene: Scene, todo: Todo): Steps<Hold | undefined> {
  const whole = new Set((yield* wholeGates(scene)).map(({ gate }) => gate.todo_id))
  for (const gate of (yield* around(scene, todo)).gates) {
    // A gate that neither names nor covers the todo gives the table the same facts as with no todo, and it has those.
    if (gate.unblocks_todo_id !== todo.todo_id && !covers(gate, todo) && !whole.has(gate.todo_id)) continue
    // The question about a red check must not hold the todo that repairs it, nor an owner who finishes work by hand.
    if (gate.topic === "red_check") continue
    const { interpretation: rule } = yield* weigh(scene, gate, todo)
    if (rule.decision !== "allow") return { kind: "gate", by: gate, rule, hint: asksFor(rule, "Advise")?.hint }
  }
  for (const need of todo.required_decision_scopes ?? []) {
    const { interpretation: rule } = yield* enforce(
      machine,
      "open",
      { _tag: "Require", standing: standingOn(scene, need) },
      todo.todo_id,
    )
    if (rule.decision === "allow") continue
    return { kind: rule.decision === "block" ? "denied" : "scope", need, rule, hint: asksFor(rule, "Advise")?.hint }
  }
  return undefined
})

export const holdOn = Effect.fnUntraced(function* (scene: Scene, todo: Todo): Steps<Hold | undefined> {
  const permission = yield* permissionHold(scene, todo)
  if (permission) return permission
  for (const handoff of scene.handoffs) {
    const { todo: by, outcome: rule } = handoff
    if (rule.decision !== "wait" || by.todo_id === todo.todo_id) continue
    const waits = by.unblocks_todo_id ? by.unblocks_todo_id === todo.todo_id : Handoffs.concerns(handoff, scene.agentId)
    if (waits) return { kind: "handoff", by, rule }
  }
  const { denied_capabilities = [], bridges = {} } = scene.view.goal
  for (const need of todo.required_capabilities ?? []) {
    const { interpretation: rule } = yield* enforce(
      machine,
      "open",
      {
        _tag: "Need",
        available: scene.capabilities.includes(need),
        denied: denied_capabilities.includes(need),
        bridge: Object.hasOwn(bridges, need),
      },
      todo.todo_id,
    )
    if (rule.decision === "allow") continue
    const kind = rule.decision === "block" ? "denied" : rule.decision === "repair_bridge" ? "bridge" : "capability"
    return { kind, need, rule, hint: asksFor(rule, "Advise")?.hint }
  }
  return undefined
})
