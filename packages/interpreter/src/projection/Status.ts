/** A goal at a glance. It reads counts and the heads of lanes, so its cost does not grow with the goal. */
import { Effect, Schema } from "effect"
import { type LoopxError, Text } from "@loopx/core"
import * as Remedy from "../explain/Remedy.ts"
import * as Holds from "../gate/Holds.ts"
import { type Request, inspect } from "../goal/Authority.ts"
import * as Handoffs from "../handoff/Handoffs.ts"
import { progressOf, reasonOf } from "../onboarding/Progress.ts"
import * as Budget from "../quota/Budget.ts"
import { type Decision, decide } from "../quota/Decision.ts"
import { Grade, Instant, Usage } from "../records/Fields.ts"
import type { Todo } from "../records/Todo.ts"
import { TurnKind } from "../records/Turn.ts"
import { dueAtOf, rankOf } from "../store/Index.ts"
import type { Checks, Steps } from "../store/Rows.ts"
import { Store } from "../store/Store.ts"
import type { Caller } from "../store/Transaction.ts"
import type { View } from "../store/View.ts"
import * as Leases from "../turn/Leases.ts"
import { Freshness, check, freshnessOf } from "./Freshness.ts"
import type { Facts } from "./ProjectionMachine.ts"

const number = Schema.Finite
const string = Schema.String
const maybe = Schema.NullOr(string)
const brief = { todo_id: string, text: string }

export const Need = Schema.Struct({
  /** `decision`: the goal waits for the owner, and no todo stands for that. `setup`: onboarding needs repair. */
  kind: Schema.Literals(["question", "reminder", "decision", "setup"]),
  todo_id: maybe,
  text: string,
  command: maybe,
})
export type Need = typeof Need.Type

export const Delivery = Schema.Struct({ ...brief, grade: Grade, completed_at: Instant, turn_id: maybe })
export type Delivery = typeof Delivery.Type

export const Spending = Schema.Struct({
  window_hours: number,
  allowed_slots: number,
  spent_slots: number,
  reserved_slots: number,
  cost_usd: number,
  max_cost_usd: number,
  tokens: number,
  max_tokens: number,
  time_ms: number,
  max_time_ms: Schema.NullOr(number),
})

export const Counts = Schema.Struct({
  /** Todos for agents that are not finished, whatever they wait for. */
  open: number,
  ready: number,
  waiting: number,
  blocked: number,
  deferred: number,
  done: number,
  suggested: number,
  questions: number,
  reminders: number,
  monitors: number,
  turns: number,
})

export const Grades = Schema.Record(Grade, number)

/** The first that applies. */
export const Phase = Schema.Literals(["paused", "needs_you", "running", "closed", "throttled", "ready", "waiting"])
export type Phase = typeof Phase.Type

/** One goal at a glance, as `loopx status` prints it. */
export const GoalStatus = Schema.Struct({
  goal_id: string,
  objective: string,
  phase: Phase,
  /** The last event that this shows, and when it was read. */
  seq: Schema.Int,
  at: Instant,
  projection: Freshness,
  needs_you: Schema.Array(Need),
  running: Schema.Array(
    Schema.Struct({
      turn_id: string,
      agent_id: string,
      kind: TurnKind,
      todo_id: maybe,
      text: maybe,
      started_at: Instant,
      usage: Usage,
    }),
  ),
  /** `after` names the todo or the question that one has to wait for. */
  next: Schema.Array(Schema.Struct({ ...brief, after: maybe })),
  /** Blocked and deferred todos, and monitors. */
  held: Schema.Array(
    Schema.Struct({ ...brief, kind: Schema.Literals(["blocked", "deferred", "monitor"]), reason: maybe, until: maybe }),
  ),
  /** Newest first. */
  delivered: Schema.Array(Delivery),
  counts: Counts,
  grades: Grades,
  quota: Spending,
  agents: Schema.Array(
    Schema.Struct({
      agent_id: string,
      should_run: Schema.Boolean,
      state: string,
      effective_action: string,
      rule: string,
      reason: string,
      todo_id: maybe,
      next_command: maybe,
    }),
  ),
})
export type GoalStatus = typeof GoalStatus.Type

/** Every goal at a glance. */
export const Status = Schema.Struct({ goals: Schema.Array(GoalStatus) })
export type Status = typeof Status.Type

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
      delivered.set(todo_id, { ...briefOf(todo), grade: todo.grade ?? grade, completed_at, turn_id })
    }
    if (page.length < limit * 4) break
    before = page.at(-1)?.number
  }
  return [...delivered.values()]
})

const heldIn = Effect.fnUntraced(function* (view: View, limit: number): Steps<GoalStatus["held"]> {
  const lanes = ["blocked", "deferred", "polled", "observed"] as const
  const todos = (yield* Effect.forEach(lanes, (lane) => view.lane(lane, { limit }))).flat()
  return todos.slice(0, limit).map((todo) => {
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
  const page = { limit: limit + decisions.length }
  const queued = [...(yield* view.lane("ready", page)), ...(yield* view.lane("waiting", page))]
  const todos = [
    ...decisions.flatMap(({ shouldRun, todo }) => (shouldRun && todo ? [todo] : [])),
    ...queued.toSorted((a, b) => rankOf(a) - rankOf(b)),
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

/** Beside a focus wait, the quota's rules under which nothing moves until the owner acts, though no question may be open. */
const ownersMove: ReadonlySet<string> = new Set([
  "scope-unasked",
  "capability-missing",

  "stale-claim",
  "nothing-runnable",
])

export const flawOf = (decisions: ReadonlyArray<Decision>): Facts["flaw"] => {
  if (decisions.some(({ facts }) => facts.health === "gate_unscoped")) return "unscoped_gate"
  if (decisions.some(({ facts }) => facts.unasked !== "none" && facts.work === "none")) return "unasked"
  return decisions.some(({ facts }) => facts.peers === "stale") ? "stale_route" : "none"
}

export const statusIn = Effect.fnUntraced(function* (
  view: View,
  spell: Remedy.Spell,
  limit: number,
): Checks<GoalStatus> {
  const { goal, count } = view
  const leases = yield* Leases.survey(view)
  const { budget } = yield* Budget.measure(view, leases)
  const decisions = yield* Effect.forEach(yield* view.agents, ({ agent_id }) => decide(view, agent_id))
  const agents: Array<GoalStatus["agents"][number]> = []
  for (const decision of decisions) {
    const { state, interpretation } = decision.transition
    agents.push({
      agent_id: decision.agent.agent_id,
      should_run: decision.shouldRun,
      state,
      effective_action: decision.action,
      rule: interpretation.rule,
      reason: decision.obligation?.rule.observation ?? interpretation.observation,
      todo_id: decision.todo?.todo_id ?? null,
      next_command: yield* Remedy.forDecision(spell, decision),
    })
  }

  const questions = (decisions[0]?.scene.gates ?? []).filter((gate) => Holds.isAsking(view, gate))
  const reminders = yield* view.lane("reminder", { limit })
  const onboarding = yield* progressOf(view)
  const stuck = agents.find(
    ({ rule, effective_action }) => effective_action === "focus_wait_skip" || ownersMove.has(rule),
  )
  const need = (kind: Need["kind"], todo: Todo, command: string): Need => ({
    kind,
    todo_id: todo.todo_id,
    text: Text.oneLine(todo.text, 400),
    command,
  })
  const needs: ReadonlyArray<Need> = [
    ...questions.slice(0, limit).map((gate) => need("question", gate, Remedy.approve(spell, gate))),
    ...(stuck && questions.length === 0
      ? [{ kind: "decision", todo_id: null, text: stuck.reason, command: stuck.next_command } as const]
      : []),
    ...(onboarding.state === "repair_needed" || onboarding.state === "global_sync_pending"
      ? [{ kind: "setup", todo_id: null, text: reasonOf(onboarding), command: spell("sync-global") } as const]
      : []),
    ...reminders.map((todo) => need("reminder", todo, spell("todo", "complete", "--todo-id", todo.todo_id))),
  ]

  const running: Array<GoalStatus["running"][number]> = []
  for (const { turn_id, agent_id, kind, todo_id, usage } of leases.live) {
    const todo = yield* view.todo(todo_id)
    const started_at = (yield* view.turn(turn_id))?.started_at ?? view.at
    running.push({ turn_id, agent_id, kind, todo_id: null, text: null, ...(todo && briefOf(todo)), started_at, usage })
  }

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
    needs_you: needs.slice(0, limit),
    running,
    next: yield* nextIn(view, decisions, limit),
    held: yield* heldIn(view, limit),
    delivered: yield* deliveredIn(view, limit),
    counts: {
      open: count("work"),
      ready: count("ready"),
      waiting: count("waiting"),
      blocked: count("blocked"),
      deferred: count("deferred"),
      done: Math.max(
        count("done"),
        Grade.literals.reduce((sum, grade) => sum + count(`grade/${grade}`), 0),
      ),
      suggested: count("suggested"),
      questions: questions.length,
      reminders: count("reminder"),
      monitors: count("polled") + count("observed"),
      turns: count("turns"),
    },
    grades: {
      proven: count("grade/proven"),
      no_regression: count("grade/no_regression"),
      claimed: count("grade/claimed"),
      owner: count("grade/owner"),
    },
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
