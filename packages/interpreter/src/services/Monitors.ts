/** Adding monitors, and their polls. A poll never spends. */
import { Effect } from "effect"
import { type LoopxError, Refused, Text } from "@loopx/core"
import { isWork, resumed } from "../facts/Condition.ts"
import { isInForce } from "../facts/VisionReview.ts"
import { holdOn, pollingOf, sceneOf } from "../facts/Holds.ts"
import * as Leases from "../facts/Leases.ts"
import { find, findAgent } from "../facts/Lookup.ts"
import * as DueMonitors from "../facts/DueMonitors.ts"
import { machine } from "../machines/MonitorMachine.ts"
import { cannotCarryOut } from "../machines/Next.ts"
import { enforce } from "../machines/Rules.ts"
import { thresholds } from "../machines/VisionMachine.ts"
import * as Check from "../model/Check.ts"
import { digest } from "../model/Digest.ts"
import { iso } from "../model/Fields.ts"
import { type Monitor, type Todo, isFinished } from "../model/Todo.ts"
import type { Checks, Steps } from "../store/Rows.ts"
import type { Request, Store } from "../store/Store.ts"
import type { Caller, Transaction } from "../store/Transaction.ts"
import type { View } from "../store/View.ts"
import { Checker } from "../workspace/Checker.ts"
import { Workspace } from "../workspace/Workspace.ts"
import { evidenceOf } from "../writes/Evidence.ts"
import { type Details, create, deferral, enlist, fieldsOf } from "../writes/NewTodos.ts"
import * as Questions from "../writes/Questions.ts"
import { resumeAll } from "../writes/Resumption.ts"
import { finish, fresh, meet, save } from "../writes/TodoRecords.ts"
import { transact } from "./Authority.ts"
import { amend, inspect } from "./Transactions.ts"

/** What to watch, and how often. */
export interface NewMonitor extends Pick<
  Details,
  "priority" | "context" | "requiredDecisionScopes" | "requiredCapabilities"
> {
  /** What is being watched. */
  readonly text: string
  readonly cadenceMs: number
  /** Its exit code and standard output are the result. Without one, an agent is called to look. */
  readonly command?: string | undefined
  readonly targetKey?: string | undefined
  /** Epoch milliseconds. Default: now. */
  readonly nextDueAt?: number | undefined
  readonly expiresAt?: number | undefined
  readonly watchOnly?: boolean | undefined
  /** The text of the todo that each change opens. */
  readonly onChange?: string | undefined
  readonly maxNoChangeBeforeReplan?: number | undefined
  readonly claimedBy?: string | undefined
  readonly resumeWhen?: string | undefined
}

/** Starts watching. A monitor is a todo of its own class. */
export const add = (caller: Caller, given: NewMonitor): Request<Todo> =>
  transact(caller, function* (tx) {
    const moment = (ms: number) => Effect.map(Check.between(ms, "A time", 0, 253_402_300_799_000), iso)
    const monitor: Monitor = {
      cadence_ms: yield* Check.between(given.cadenceMs, "The cadence in milliseconds", 1000, 366 * 86_400_000),
      next_due_at: yield* moment(given.nextDueAt ?? tx.now),
      command: yield* Check.optional(given.command, "monitor's command"),
      target_key: yield* Check.optional(given.targetKey, "target", 500),
      expires_at: yield* Check.given(given.expiresAt, moment),
      watch_only: given.watchOnly || undefined,
      on_change: yield* Check.optional(given.onChange, "todo for a change"),
      max_no_change_before_replan: yield* Check.given(given.maxNoChangeBeforeReplan, (n) =>
        Check.between(n, "The number of unchanged polls", 1, 1e9),
      ),
    }
    const claimed_by = (yield* Check.given(given.claimedBy, (id) => findAgent(tx, id)))?.agent_id
    const fields = { ...(yield* fieldsOf(tx, given)), ...(yield* deferral(tx, given.resumeWhen)) }
    return yield* create(
      tx,
      fresh(tx, { text: given.text, task_class: "continuous_monitor", monitor, claimed_by, ...fields }),
    )
  })

/** The unfinished monitors, each with the state that the monitor table gives it now. */
export const list = (caller: Caller): Request<ReadonlyArray<Todo & { readonly state: string }>> =>
  inspect(caller, function* (view) {
    const all: Array<Todo & { state: string }> = []
    for (const lane of ["polled", "observed", "deferred", "blocked"] as const) {
      for (const todo of yield* view.lane(lane, { limit: Infinity })) {
        if (todo.monitor)
          all.push({
            ...todo,
            state: todo.status === "open" ? (yield* DueMonitors.tick(view, todo.monitor)).state : todo.status,
          })
      }
    }
    return all
  })

/** What one look at a monitor found. */
export interface Poll {
  readonly todo: Todo
  readonly changed: boolean
  readonly summary: string
}

const findMonitor = Effect.fnUntraced(function* (view: View, todoId: string): Checks<Todo & { monitor: Monitor }> {
  const todo = yield* find(view, todoId)
  if (todo.monitor) return { ...todo, monitor: todo.monitor }
  return yield* Check.invalid(
    "not_a_monitor",
    `${todo.todo_id} is not a monitor.`,
    "Run `loopx monitor list` to see the monitors.",
  )
})

const flagStale = Effect.fnUntraced(function* (tx: Transaction, todo: Todo): Steps<void> {
  const agents = (yield* tx.agents).flatMap((agent) =>
    isInForce(agent.vision) && (todo.claimed_by ?? agent.agent_id) === agent.agent_id
      ? [{ ...agent, vision: { ...agent.vision, stale_monitor: todo.todo_id } }]
      : [],
  )
  if (agents.length > 0)
    yield* tx.record({ kind: "monitor_stale", summary: "It keeps showing no change.", subject: todo.todo_id, agents })
})

const clearStale = Effect.fnUntraced(function* (tx: Transaction, todo: Todo): Steps<void> {
  const agents = (yield* tx.agents).flatMap(({ vision, ...agent }) =>
    vision?.stale_monitor === todo.todo_id ? [{ ...agent, vision: { ...vision, stale_monitor: undefined } }] : [],
  )
  if (agents.length > 0)
    yield* tx.record({ kind: "vision_note", summary: "The monitor shows change again.", subject: todo.todo_id, agents })
})

const pendingFollowUp = Effect.fnUntraced(function* (view: View, monitor: Monitor): Steps<Todo | undefined> {
  const todo = yield* view.todo(monitor.follow_up_todo_id)
  if (!todo || isFinished(todo) || todo.review) return undefined
  return (yield* Leases.survey(view)).live.some((lease) => lease.todo_id === todo.todo_id) ? undefined : todo
})

/** `hash` is what later results are compared with. It is left out when this one gives nothing to compare. */
interface Sighting {
  readonly result: string
  readonly hash: string | undefined
  readonly compared: "first" | "same" | "different" | "unreadable"
}

const compare = (earlier: string | undefined, now: string): Sighting["compared"] =>
  earlier === undefined ? "first" : earlier === now ? "same" : "different"

const sightingOf = ({ result_hash }: Monitor, result: string, hash: string | undefined): Sighting => ({
  result,
  hash,
  compared: hash === undefined ? "unreadable" : compare(result_hash, hash),
})

/** A command's output is compared only with its own earlier output, and somebody's words with the text last shown. */
const reportedOf = (monitor: Monitor, result: string): Sighting => {
  if (monitor.command === undefined) return sightingOf(monitor, result, digest(result))
  return { result, hash: undefined, compared: compare(monitor.last_result, Text.tail(result, 1000)) }
}

const recordPoll = Effect.fnUntraced(function* (
  tx: Transaction,
  todo: Todo & { monitor: Monitor },
  { result, hash, compared }: Sighting,
  declaredMaterial: boolean,
): Checks<Poll> {
  const { monitor } = todo
  const condition = `monitor_changed:${todo.todo_id}`
  const waiters = yield* tx.linked(condition)
  const pending = yield* pendingFollowUp(tx, monitor)
  const { state, interpretation: rule } = yield* enforce(
    machine,
    isFinished(todo) ? "expired" : "due",
    {
      _tag: "Poll",
      result: compared,
      declaredMaterial,
      watchOnly: monitor.watch_only === true,
      awaited: waiters.length > 0 && monitor.on_change === undefined,
      followUpPending: pending !== undefined,
    },
    todo.todo_id,
  )
  const pointless = rule.decision === "resume" ? waiters.length === 0 : rule.decision === "update" && !pending
  if (pointless) return yield* cannotCarryOut(rule, rule.decision)
  const changed = state === "changed"
  const followUp =
    rule.decision === "follow_up"
      ? fresh(tx, {
          text: monitor.on_change ?? `Act on the change in: ${Text.oneLine(todo.text, 200)}`,
          priority: todo.priority,
          claimed_by: todo.claimed_by,
          created_by: todo.created_by,
        })
      : undefined
  const unchanged = changed || compared === "first" ? 0 : (monitor.consecutive_no_change ?? 0) + 1
  const polled: Monitor = {
    ...monitor,
    next_due_at: iso(tx.now + monitor.cadence_ms),
    last_checked_at: tx.at,
    result_hash: hash ?? monitor.result_hash,
    last_result: Text.tail(result, 1000),
    consecutive_no_change: unchanged,
    generation: (monitor.generation ?? 0) + Number(changed),
    follow_up_todo_id: followUp?.todo_id ?? monitor.follow_up_todo_id,
  }
  const evidence = changed
    ? [evidenceOf(tx, { kind: "bundle", summary: polled.last_result || rule.observation, todo_id: todo.todo_id })]
    : undefined
  const saved = yield* save(
    tx,
    { ...todo, monitor: polled, attempts: undefined },
    { kind: changed ? "monitor_changed" : "monitor_poll", summary: rule.observation, rule, evidence },
  )
  if (changed) yield* Effect.andThen(meet(tx, condition), clearStale(tx, todo))
  const context = `The monitor showed:\n${monitor.last_result ?? "nothing yet"}\n\nIt now shows:\n${polled.last_result}`
  if (followUp) yield* enlist(tx, { ...followUp, context }, "todo_add", rule)
  if (pending && rule.decision === "update")
    yield* save(tx, { ...pending, context }, { kind: "todo_update", summary: rule.observation, rule })
  if (!monitor.watch_only && unchanged === (monitor.max_no_change_before_replan ?? thresholds.unchangedPolls))
    yield* flagStale(tx, todo)
  return { todo: saved, changed, summary: rule.observation }
})

/** Records what somebody saw. It is a change if it differs from the last result, or if `material` says so. */
export const report = (
  caller: Caller,
  todoId: string,
  seen: { readonly result: string; readonly material?: boolean | undefined },
): Request<Poll> =>
  transact(caller, function* (tx) {
    const result = Text.redact(yield* Check.text(seen.result, "result"))
    const todo = yield* findMonitor(tx, todoId)
    return yield* recordPoll(tx, todo, reportedOf(todo.monitor, result), seen.material === true)
  })

/** A monitor that is named is due, whatever its cadence says. */
const dueOnRequest = Effect.fnUntraced(function* (view: View, todoId: string): Checks<ReadonlyArray<DueMonitors.Due>> {
  const todo = yield* findMonitor(view, todoId)
  if (todo.monitor.command === undefined) {
    return yield* new Refused({
      code: "no_command",
      problem: `${todo.todo_id} has no command that loopx may run.`,
      hint: "Say what you saw with --result TEXT.",
    })
  }
  const tick = { _tag: "Tick", expired: isFinished(todo), due: true, hasCommand: true } as const
  return [{ todo, rule: (yield* enforce(machine, "future", tick, todo.todo_id)).interpretation }]
})

/** Ends the monitors that have expired, and gives those to poll. */
const takeDue = Effect.fnUntraced(function* (tx: Transaction, todoId: string | undefined): Checks<ReadonlyArray<Todo>> {
  yield* resumeAll(
    tx,
    (yield* resumed(tx)).filter((todo) => !isWork(todo)),
  )
  const scene = yield* sceneOf(tx, "")
  const due = yield* todoId === undefined ? DueMonitors.due(tx) : dueOnRequest(tx, todoId)
  const taken: Array<Todo> = []
  for (const { todo, rule } of due) {
    if (rule.decision === "expire" && !isFinished(todo)) {
      const waiters = yield* tx.linked(`monitor_changed:${todo.todo_id}`)
      yield* finish(
        tx,
        { ...todo, status: "done", completed_at: tx.at, reason: rule.observation },
        { kind: "monitor_expired", summary: rule.observation, rule },
      )
      for (const { todo_id } of waiters) {
        const waiter = yield* find(tx, todo_id)
        if (waiter.status === "blocked") yield* Questions.aboutBlocker(tx, waiter)
      }
    }
    if (rule.decision !== "due" || !todo.monitor || (yield* holdOn(pollingOf(scene, todo), todo))) continue
    taken.push(todo)
  }
  return taken
})

/** Runs the command of one monitor, or of every one that is due. */
export const poll = Effect.fnUntraced(function* (
  caller: Caller,
  todoId?: string,
): Effect.fn.Return<ReadonlyArray<Poll>, LoopxError, Store | Checker | Workspace> {
  const [checker, { root }] = [yield* Checker, yield* Workspace]
  const { due, timeoutMs } = yield* amend(caller, function* (tx) {
    if (caller.agentId !== undefined) yield* findAgent(tx, caller.agentId)
    return { due: yield* takeDue(tx, todoId), timeoutMs: tx.goal.limits.check_timeout_ms }
  })
  const polls: Array<Poll> = []
  for (const { todo_id, monitor } of due) {
    if (monitor?.command === undefined) continue
    const result = yield* checker.run({ command: monitor.command, cwd: root, timeoutMs })
    const recorded = yield* amend(caller, function* (tx) {
      const current = yield* findMonitor(tx, todo_id)
      // Another runner polled it meanwhile, or it was closed.
      if (current.monitor.last_checked_at !== monitor.last_checked_at || isFinished(current)) return []
      const shown = result.exit_code ? `${result.output}\n(exit ${result.exit_code})` : result.output
      const hash = result.exit_code === null ? undefined : result.digest
      return [yield* recordPoll(tx, current, sightingOf(current.monitor, shown.trim(), hash), false)]
    })
    polls.push(...recorded)
  }
  return polls
})
