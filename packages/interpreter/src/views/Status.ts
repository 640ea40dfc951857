/** A goal at a glance. It reads counts and the heads of lanes, so its cost does not grow with the goal. */
import { Effect } from "effect"
import { type LoopxError, Text } from "@loopx/core"
import * as Budget from "../facts/Budget.ts"
import { type Decision, decide } from "../facts/Decision.ts"
import { check, freshnessOf } from "../facts/Freshness.ts"
import * as Handoffs from "../facts/Handoffs.ts"
import * as Holds from "../facts/Holds.ts"
import * as Leases from "../facts/Leases.ts"
import { openGates } from "../facts/Lookup.ts"
import { progressOf, reasonOf } from "../facts/OnboardingProgress.ts"
import * as Remedy from "../facts/Remedy.ts"
import * as Troubles from "../facts/Troubles.ts"
import { reasonFor } from "../facts/Verdict.ts"
import { asksFor } from "../machines/Next.ts"
import type { Facts } from "../machines/ProjectionMachine.ts"
import { ConcernKind } from "../model/Assurance.ts"
import { Grade, iso, present } from "../model/Fields.ts"
import type { Todo } from "../model/Todo.ts"
import { needsOwner, troubleLine } from "../model/Trouble.ts"
import type { Lease } from "../model/Turn.ts"
import { resumption } from "../model/Words.ts"
import { inspect } from "../services/Transactions.ts"
import { upcoming } from "../facts/Upcoming.ts"
import { Link, dueAtOf, linkTally } from "../store/Index.ts"
import type { Checks, Steps } from "../store/Rows.ts"
import { type Request, Store } from "../store/Store.ts"
import type { Caller } from "../store/Transaction.ts"
import type { View } from "../store/View.ts"
import { type GoalStatus, type Need, Phase, type Status } from "./GoalStatus.ts"

type Delivery = GoalStatus["delivered"][number]
type Agents = GoalStatus["agents"]

/** How much a status holds. */
export interface StatusOptions {
  /** The most items in each list. Default 5. */
  readonly limit?: number | undefined
}

const briefOf = ({ todo_id, text }: Todo): Pick<Todo, "todo_id" | "text"> => ({
  todo_id,
  text: Text.oneLine(text, 200),
})

/** Every completion leaves evidence, so the latest are found at the end of it. */
const deliveredIn = Effect.fnUntraced(function* (view: View, limit: number): Steps<ReadonlyArray<Delivery>> {
  const delivered = new Map<string, Delivery>()
  const wanted = Math.min(limit, view.count("done") + view.count("archived"))
  let before: number | undefined
  for (let pages = 0; pages < 10 && delivered.size < wanted; pages++) {
    const page = yield* view.evidence({ limit: limit * 4, before })
    for (const { todo_id, grade, turn_id = null } of page) {
      if (todo_id === undefined || !grade || delivered.has(todo_id) || delivered.size === wanted) continue
      const todo = yield* view.todo(todo_id)
      if (todo?.status !== "done" || todo.rolled_back || todo.task_class !== "advancement_task") continue
      const completed_at = todo.completed_at ?? todo.updated_at
      delivered.set(todo_id, {
        ...briefOf(todo),
        grade: todo.grade ?? grade,
        proof: todo.proof,
        concerns: todo.concerns,
        completed_at,
        turn_id,
      })
    }
    if (page.length < limit * 4) break
    before = page.at(-1)?.number
  }
  return [...delivered.values()]
})

const toReadIn = Effect.fnUntraced(function* (view: View, limit: number): Steps<GoalStatus["to_read"]> {
  const count = view.count(linkTally(Link.concern("")))
  const found: Array<Todo> = []
  for (const kind of ConcernKind.literals) {
    if (found.length < Math.min(limit, count))
      found.push(...(yield* view.linked(Link.concern(kind), { limit: limit - found.length })))
  }
  const todos = found.map((todo) => ({ ...briefOf(todo), proof: todo.proof, concerns: todo.concerns }))
  return count === 0 ? undefined : { count, todos }
})

const heldIn = Effect.fnUntraced(function* (
  view: View,
  deferredGates: ReadonlyArray<Todo>,
  limit: number,
): Steps<GoalStatus["held"]> {
  const lanes = ["blocked", "deferred", "polled", "observed"] as const
  const todos = (yield* Effect.forEach(lanes, (lane) => view.lane(lane, { limit }))).flat()
  return [...deferredGates, ...todos].slice(0, limit).map((todo) => {
    const reason = todo.reason ?? todo.resume_when
    return {
      ...briefOf(todo),
      kind: todo.status === "blocked" || todo.status === "deferred" ? todo.status : "monitor",
      reason: reason === undefined ? null : Text.oneLine(reason, 200),
      until: dueAtOf(todo) ?? null,
    }
  })
})

/** What the agents would take now, then the rest of the list in its order. */
const nextIn = Effect.fnUntraced(function* (
  view: View,
  decisions: ReadonlyArray<Decision>,
  limit: number,
): Steps<GoalStatus["next"]> {
  const todos = [
    ...decisions.flatMap(({ shouldRun, todo }) => (shouldRun && todo ? [todo] : [])),
    ...(yield* upcoming(view, limit + decisions.length)),
  ].filter(({ todo_id }) => !decisions[0]?.live.some((lease) => lease.todo_id === todo_id))
  const next: Array<GoalStatus["next"][number]> = []
  for (const todo of [...new Map(todos.map((each) => [each.todo_id, each])).values()].slice(0, limit)) {
    const { scene } = decisions.find(({ agent }) => Handoffs.isFor(todo, agent.agent_id)) ?? {}
    const chosen = decisions.some((decision) => decision.todo?.todo_id === todo.todo_id)
    const hold = scene && !chosen ? yield* Holds.holdOn(scene, todo) : undefined
    next.push({ ...briefOf(todo), after: todo.waits_for?.[0] ?? (hold && "by" in hold ? hold.by.todo_id : null) })
  }
  return next
})

/** As in a focus wait, nothing moves until the owner acts, though no question may be open. */
const isOwnersMove = ({ action, transition }: Decision): boolean => {
  const topic = asksFor(transition.interpretation, "Advise")?.about
  return action === "focus_wait_skip" || topic === "unasked" || topic === "stale_claim" || topic === "blocked"
}

export const flawOf = (decisions: ReadonlyArray<Decision>): Facts["flaw"] => {
  if (decisions.some(({ facts }) => facts.health === "gate_unscoped")) return "unscoped_gate"
  if (decisions.some(({ facts }) => facts.unasked !== "none" && facts.work === "none")) return "unasked"
  return decisions.some(({ facts }) => facts.peers === "stale") ? "stale_route" : "none"
}

const agentIn = Effect.fnUntraced(function* (spell: Remedy.Spell, decision: Decision): Steps<Agents[number]> {
  const { state, interpretation } = decision.transition
  return {
    agent_id: decision.agent.agent_id,
    should_run: decision.shouldRun,
    state,
    effective_action: decision.action,
    rule: interpretation.rule,
    reason: reasonFor(decision),
    todo_id: decision.todo?.todo_id ?? null,
    next_command: yield* Remedy.forDecision(spell, decision),
  }
})

const needsIn = Effect.fnUntraced(function* (
  view: View,
  spell: Remedy.Spell,
  stuck: Agents[number] | undefined,
  questions: ReadonlyArray<Todo>,
  limit: number,
): Steps<ReadonlyArray<Need>> {
  const reminders = yield* view.lane("reminder", { limit })
  const onboarding = yield* progressOf(view)
  const need = (kind: Need["kind"], todo: Todo, command: string): Need => ({
    kind,
    todo_id: todo.todo_id,
    text: Text.oneLine(todo.text, 400),
    command,
  })
  return [
    ...questions.slice(0, limit).map((gate) => need("question", gate, Remedy.approve(spell, gate))),
    ...(stuck && questions.length === 0
      ? [{ kind: "decision", todo_id: null, text: stuck.reason, command: stuck.next_command } as const]
      : []),
    ...(onboarding.state === "repair_needed" || onboarding.state === "global_sync_pending"
      ? [{ kind: "setup", todo_id: null, text: reasonOf(onboarding), command: spell("sync-global") } as const]
      : []),
    ...reminders.map((todo) => need("reminder", todo, spell("todo", "complete", "--todo-id", todo.todo_id))),
  ]
})

/** A cap stops the goal once no turn is left running. */
const capOf = ([decision]: ReadonlyArray<Decision>, [agent]: Agents): ReadonlyArray<Need> => {
  if (decision === undefined || agent?.state !== "throttled" || decision.live.length > 0) return []
  const { freesAt } = decision
  const resumes_at = freesAt === undefined ? null : iso(freesAt)
  const text = `${agent.reason} ${resumption(freesAt)}`
  return [{ kind: "decision", todo_id: null, text, command: agent.next_command, resumes_at }]
}

/** How many todos are done, and by which grade. A delivery that was rolled back no longer counts. */
const doneIn = Effect.fnUntraced(function* (view: View): Steps<{ done: number; grades: GoalStatus["grades"] }> {
  const ids = new Set((yield* view.rolledBack).map(({ todo_id }) => todo_id))
  const undone = (yield* Effect.forEach(ids, (id) => view.todo(id))).filter(
    (todo) => todo?.rolled_back && todo.status === "done",
  )
  const tally = (grade: Grade): number => view.count(`grade/${grade}`)
  const standing = (grade: Grade): number => tally(grade) - undone.filter((todo) => todo?.grade === grade).length
  const graded = Grade.literals.reduce((sum, grade) => sum + tally(grade), 0)
  return {
    done: Math.max(view.count("done"), graded) - undone.length,
    grades: {
      proven: standing("proven"),
      no_regression: standing("no_regression"),
      claimed: standing("claimed"),
      owner: standing("owner"),
    },
  }
})

const runningIn = Effect.fnUntraced(function* (view: View, live: ReadonlyArray<Lease>): Steps<GoalStatus["running"]> {
  const running: Array<GoalStatus["running"][number]> = []
  for (const { turn_id, agent_id, kind, todo_id, usage } of live) {
    const todo = yield* view.todo(todo_id)
    const started_at = (yield* view.turn(turn_id))?.started_at ?? view.at
    running.push({ turn_id, agent_id, kind, todo_id: null, text: null, ...(todo && briefOf(todo)), started_at, usage })
  }
  return running
})

const troublesIn = Effect.fnUntraced(function* (view: View, live: ReadonlyArray<Lease>): Steps<GoalStatus["troubles"]> {
  if (view.goal.troubles === undefined) return undefined
  const turns = (yield* Effect.forEach(live, ({ turn_id }) => view.turn(turn_id))).filter((turn) => turn !== undefined)
  return present(Troubles.standing(view, turns))?.map((trouble) => ({
    ...trouble,
    text: Text.oneLine(troubleLine(trouble), 600),
    needs_owner: needsOwner(trouble),
  }))
})

export const statusIn = Effect.fnUntraced(function* (
  view: View,
  spell: Remedy.Spell,
  limit: number,
): Checks<GoalStatus> {
  const { goal, count } = view
  const leases = yield* Leases.survey(view)
  const { budget } = yield* Budget.measure(view, leases)
  const decisions = yield* Effect.forEach(yield* view.agents, ({ agent_id }) => decide(view, agent_id))
  const agents = yield* Effect.forEach(decisions, (decision) => agentIn(spell, decision))
  const gates = yield* openGates(view)
  const questions = gates.filter((gate) => Holds.isAsking(view, gate))
  const troubles = yield* troublesIn(view, leases.live)
  const needs = [
    ...(troubles ?? [])
      .filter(({ needs_owner }) => needs_owner)
      .map(({ text }): Need => ({ kind: "setup", todo_id: null, text, command: spell("run") })),
    ...(yield* needsIn(view, spell, agents[decisions.findIndex(isOwnersMove)], questions, limit)),
  ]
  const running = yield* runningIn(view, leases.live)
  const { done, grades } = yield* doneIn(view)

  const applies: Record<Phase, boolean> = {
    paused: agents.some(({ state }) => state === "paused"),
    needs_you: needs.length > 0,
    running: running.length > 0,
    closed: goal.closed_at !== undefined,
    throttled: agents.some(({ state }) => state === "throttled"),
    ready: agents.some(({ should_run }) => should_run),
    waiting: true,
  }
  return {
    goal_id: goal.goal_id,
    objective: goal.objective,
    phase: Phase.literals.find((phase) => applies[phase]) ?? "waiting",
    seq: view.seq,
    at: view.at,
    projection: freshnessOf(yield* check({ copy: "current", flaw: flawOf(decisions) })),
    needs_you: [...capOf(decisions, agents), ...needs].slice(0, limit),
    ...(troubles && { troubles }),
    running,
    next: yield* nextIn(view, decisions, limit),
    held: yield* heldIn(
      view,
      gates.filter((gate) => !Holds.isAsking(view, gate)),
      limit,
    ),
    delivered: yield* deliveredIn(view, limit),
    to_read: yield* toReadIn(view, limit),
    counts: {
      open: count("work"),
      ready: count("ready"),
      waiting: count("waiting"),
      blocked: count("blocked"),
      deferred: count("deferred"),
      done,
      suggested: count("suggested"),
      questions: questions.length,
      reminders: count("reminder"),
      monitors: count("polled") + count("observed"),
      turns: count("turns"),
    },
    grades,
    quota: budget,
    agents,
  }
})

/** One goal. It is for the owner's eyes: `frontstage` is the public view. */
export const goalStatus = Effect.fnUntraced(function* (
  caller: Caller,
  { limit = 5 }: StatusOptions = {},
): Effect.fn.Return<GoalStatus, LoopxError, Store> {
  const spell = yield* Remedy.spellerFor(caller)
  return yield* inspect(caller, function* (view) {
    return yield* statusIn(view, spell, limit)
  })
})

const attention: ReadonlyArray<Phase> = ["needs_you", "running", "ready", "throttled", "waiting", "paused", "closed"]

const byAttention = (a: Pick<GoalStatus, "phase">, b: Pick<GoalStatus, "phase">): number =>
  attention.indexOf(a.phase) - attention.indexOf(b.phase)

/** Every goal, those that need the owner first. */
export const status = (options: StatusOptions = {}): Request<Status> =>
  Store.use((store) => store.goals).pipe(
    Effect.flatMap(Effect.forEach(({ goal_id }) => goalStatus({ goalId: goal_id }, options))),
    Effect.map((goals) => ({ goals: goals.toSorted(byAttention) })),
  )
