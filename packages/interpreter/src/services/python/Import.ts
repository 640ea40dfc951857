/** The Python LoopX's goals into the store, one transaction each. What an earlier import brought in is left as it is. */
import { Effect, Result } from "effect"
import { type LoopxError, Refused, Text } from "@loopx/core"
import * as Check from "../../model/Check.ts"
import { iso } from "../../model/Fields.ts"
import { type Goal, defaultLimits } from "../../model/Goal.ts"
import * as Settings from "../../model/Settings.ts"
import { type Todo, isFinished } from "../../model/Todo.ts"
import type { Checks, Steps } from "../../store/Rows.ts"
import { Store } from "../../store/Store.ts"
import type { Transaction } from "../../store/Transaction.ts"
import { reconcile } from "../../writes/Closing.ts"
import * as Items from "./Items.ts"
import * as Runs from "./Runs.ts"
import type { Entry, Note, Source, SourceGoal } from "./Source.ts"

/** What an import from the Python LoopX added, and what it could not carry over as it was. */
export interface PythonImported {
  readonly goals: ReadonlyArray<{
    readonly goal_id: string
    readonly created: boolean
    /** Gates and monitors count among the todos, and spends among the runs. */
    readonly added: { readonly agents: number; readonly todos: number; readonly runs: number; readonly spends: number }
    /** The validation commands that came along, which `loopx run` will execute. */
    readonly commands: ReadonlyArray<string>
  }>
  readonly not_carried_over: ReadonlyArray<{
    readonly goal_id?: string
    readonly subject: string
    readonly reason: string
  }>
}

type GoalReport = PythonImported["goals"][number]

const imported = "goal_import"

const settingsLeftOut = (entry: Entry): ReadonlyArray<Note> => {
  const floor = entry.execution_profile?.outcome_floor
  const settings = {
    parent_goal_id: entry.parent_goal_id,
    authority_sources: entry.authority_sources,
    guards: entry.guards,
    write_scope: entry.coordination?.write_scope,
    requires_parent_approval: entry.coordination?.requires_parent_approval,
    outcome_markers: floor?.outcome_markers,
    surface_only_hints: floor?.surface_only_hints,
  }
  const names = Object.entries(settings).flatMap(([name, value]) => (value?.length ? name : []))
  const reason = `Left out ${names.join(", ")}. In loopx, gates and \`configure-goal\` set such limits.`
  return names.length === 0 ? [] : [{ subject: "registry", reason }]
}

const startGoal = Effect.fnUntraced(function* (
  tx: Transaction,
  { entry, state }: SourceGoal,
  notes: Array<Note>,
): Steps<void> {
  const { quota } = entry
  const settings: ReadonlyArray<Settings.Settings> = [
    { objective: state.frontMatter.get("objective") || state.prose.get("Objective") || "" },
    { compute: quota?.compute ?? undefined },
    { windowHours: quota?.window_hours ?? undefined },
    { slotMinutes: quota?.slot_minutes ?? undefined },
    { allowedSlots: quota?.allowed_slots ?? undefined },
  ]
  let goal: Goal = tx.goal
  for (const setting of settings) {
    const result = yield* Effect.result(Settings.apply(goal, setting))
    if (Result.isSuccess(result)) goal = result.success
    else notes.push({ subject: "settings", reason: `${result.failure.problem} Set it with \`loopx configure-goal\`.` })
  }
  const idle = [entry.status, state.frontMatter.get("status")].find((status) => status && !/^active/i.test(status))
  if (idle)
    notes.push({ subject: "status", reason: `It was ${Check.quoted(idle)}, so it is paused until \`loopx resume\`.` })
  yield* tx.record({ kind: imported, summary: goal.objective, goal: { ...goal, paused: idle ? true : undefined } })

  notes.push(...settingsLeftOut(entry))
  const sections = [...state.prose.keys()].filter((heading) => heading !== "Objective")
  if (sections.length > 0)
    notes.push({ subject: "state file", reason: `Left out the prose under ${Text.oneLine(sections.join(", "), 600)}.` })
})

/** Those of the registry, and any that unfinished work names, which would otherwise wait for nobody. */
const registerAgents = Effect.fnUntraced(function* (
  tx: Transaction,
  entry: Entry,
  todos: ReadonlyArray<Todo>,
  notes: Array<Note>,
): Steps<number> {
  const known = (yield* tx.agents).map((agent) => agent.agent_id)
  const named = todos.flatMap((todo) =>
    isFinished(todo) ? [] : [todo.claimed_by ?? [], todo.blocks_agent ?? []].flat(),
  )
  const ids: Array<string> = []
  for (const id of new Set([...(entry.coordination?.registered_agents ?? []), ...named])) {
    const result = yield* Effect.result(Check.agentId(id))
    if (Result.isFailure(result)) notes.push({ subject: "agents", reason: result.failure.problem })
    else if (!known.includes(id)) ids.push(id)
  }
  if (known.length + ids.length === 0) ids.push("main")
  const agents = ids.map((agent_id) => ({ agent_id, registered_at: tx.at }))
  if (ids.length > 0) yield* tx.record({ kind: "agent_register", summary: ids.join(", "), agents })
  return ids.length
})

const importGoal = Effect.fnUntraced(function* (
  tx: Transaction,
  source: SourceGoal,
): Checks<{ readonly report: GoalReport; readonly notes: ReadonlyArray<Note> }> {
  const notes: Array<Note> = []
  const created = tx.seq === 0
  if (created) yield* startGoal(tx, source, notes)
  const todos = yield* Items.bringIn(tx, source.state.items, notes)
  const agents = yield* registerAgents(tx, source.entry, todos, notes)
  const runs = yield* Runs.bringIn(tx, source.runs, notes)
  yield* Runs.bringInVisions(tx, source.runs, notes)
  if (tx.goal.planned_by === undefined && todos.some((todo) => todo.task_class === "advancement_task" || todo.monitor))
    yield* tx.record({
      kind: "goal_update",
      summary: "The list was imported.",
      goal: { ...tx.goal, planned_by: "owner" },
    })
  if (tx.recorded.length > 0) yield* reconcile(tx)
  const commands = todos.flatMap((todo) => (isFinished(todo) ? [] : (todo.validation_command ?? [])))
  const added = { agents, todos: todos.length, ...runs }
  return { report: { goal_id: tx.goal.goal_id, created, added, commands }, notes: [...notes, ...source.notes] }
})

export const run = Effect.fnUntraced(function* (source: Source): Effect.fn.Return<PythonImported, LoopxError, Store> {
  const store = yield* Store
  for (const { goal_id } of yield* store.goals) {
    if (!source.goals.some(({ entry }) => entry.id === goal_id)) continue
    const [first] = yield* store.read(goal_id, (view) => view.events({ after: 0, limit: 1 }))
    if (first?.kind === imported) continue
    return yield* new Refused({
      code: "goal_exists",
      problem: `This store has a goal "${goal_id}" of its own, which the import would mix with another.`,
      hint: "Run the import in a project that has no such goal.",
    })
  }
  const goals: Array<GoalReport> = []
  const not_carried_over: Array<PythonImported["not_carried_over"][number]> = [...source.unreadable]
  for (const goal of source.goals) {
    const goal_id = goal.entry.id
    const { report, notes } = yield* store.write(
      { goalId: goal_id },
      (tx) => importGoal(tx, goal),
      (now) => ({ goal_id, objective: goal_id, created_at: iso(now), limits: defaultLimits }),
    )
    goals.push(report)
    for (const note of notes) not_carried_over.push({ goal_id, ...note })
  }
  return { goals, not_carried_over }
})
