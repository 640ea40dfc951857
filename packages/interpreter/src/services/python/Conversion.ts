/** One item of a Python state file as a todo. Links to other todos are taken as written, and checked later. */
import { Effect, Option, Result, Schema } from "effect"
import { type InvalidInput, Text } from "@loopx/core"
import * as Check from "../../model/Check.ts"
import { iso, present } from "../../model/Fields.ts"
import * as Scope from "../../model/Scope.ts"
import * as Spelling from "../../model/Spelling.ts"
import { type Monitor, TaskClass, type Todo } from "../../model/Todo.ts"
import type { Note } from "./Source.ts"
import type { Item } from "./StateFile.ts"

export interface Converted {
  readonly todo: Omit<Todo, "position">
  /** What the todo's author gave as proof. */
  readonly evidence: string | undefined
}

type Reader<A> = (value: string, key: string) => Effect.Effect<A, InvalidInput>

const fromSchema =
  <A>(schema: Schema.Decoder<A>): Reader<A> =>
  (value) =>
    Option.match(Schema.decodeUnknownOption(schema)(value), {
      onSome: Effect.succeed,
      onNone: () => Check.invalid("invalid_value", `${Check.quoted(value)} is not a known value.`, ""),
    })

const words: Reader<string> = (value, key) => Check.text(value, key)
const moment: Reader<string> = (value, key) => Effect.map(Spelling.instant(value, key), iso)
const yes: Reader<true | undefined> = (value) => Effect.succeed(/^(true|yes|1)$/i.test(value) || undefined)
const listOf =
  (each: (value: string) => Effect.Effect<string, InvalidInput>): Reader<ReadonlyArray<string> | undefined> =>
  (value) =>
    Check.list(present(value.split(",").flatMap((part) => part.trim() || [])), each)
const argv: Reader<string> = (value, key) =>
  Effect.map(fromSchema(Schema.fromJsonString(Schema.NonEmptyArray(Schema.String)))(value, key), (all) =>
    all.map(Text.shellQuote).join(" "),
  )

const statuses = fromSchema(Schema.Literals(["open", "done", "blocked", "deferred"]))
const outcomes = fromSchema(Schema.Literals(["approve", "reject", "cancel"]))
const watchingKinds = ["monitor", "observe", "poll", "watch", "external_evidence"]
const defaultCadenceMs = 30 * 60_000

/** Bookkeeping of the Python LoopX, or facts that other fields already give. */
const implied = new Set(["todo_id", "goal_bound", "completion_turn_key", "material_change", "role"])

/** `now` stands in for times that the item does not give. */
export const convert = Effect.fnUntraced(function* (
  item: Item,
  todo_id: string,
  now: string,
  notes: Array<Note>,
): Effect.fn.Return<Converted, InvalidInput> {
  const note = (reason: string): void => void notes.push({ subject: todo_id, reason })
  const unread = new Map(item.metadata)
  const take = Effect.fnUntraced(function* <A>(key: string, reader: Reader<A>): Effect.fn.Return<A | undefined> {
    const value = unread.get(key)
    unread.delete(key)
    const result = yield* Effect.result(Check.given(value, (given) => reader(given, key)))
    if (Result.isSuccess(result)) return result.success
    note(`Left out ${key}. ${result.failure.problem}`)
    return undefined
  })

  const { text, priority } = Spelling.splitPriority(item.text)
  const action_kind = yield* take("action_kind", Check.name)
  const stated = yield* take("task_class", fromSchema(TaskClass))
  const watches = watchingKinds.includes(action_kind ?? "")
  const task_class =
    stated ?? (item.role === "user" ? "user_gate" : watches ? "continuous_monitor" : "advancement_task")
  const isGate = task_class === "user_gate"
  const ticked = item.box === "x" ? "done" : item.box === "-" ? "deferred" : "open"
  const written = (yield* take("status", statuses)) ?? ticked
  const superseded_by = yield* take("superseded_by", words)
  const outcome = yield* take("decision_outcome", outcomes)
  const remark = yield* take("note", words)
  const isDropped = superseded_by !== undefined || remark === "superseded" || outcome === "cancel"
  const status = written === "done" && isDropped ? "superseded" : written
  const isOver = written === "done"
  if (isGate && !stated && !isOver) note("It has no task_class, so it became a gate, which holds work until answered.")

  const updated_at = (yield* take("updated_at", moment)) ?? now
  const completed_at = (yield* take("completed_at", moment)) ?? updated_at
  const claimed_by = yield* take("claimed_by", Check.agentId)
  const blocks_agent = yield* take("blocks_agent", Check.agentId)
  if (unread.get("bound_agent") === blocks_agent) unread.delete("bound_agent")
  const continuation = yield* take("completion_continuation", words)

  let monitor: Monitor | undefined
  if (task_class === "continuous_monitor") {
    const cadence = yield* take("cadence", Spelling.duration)
    if (cadence === undefined && !isOver) note("It has no cadence, so it is looked at every 30 minutes.")
    monitor = {
      cadence_ms: Math.max(1000, cadence ?? defaultCadenceMs),
      next_due_at: (yield* take("next_due_at", moment)) ?? now,
      target_key: yield* take("target_key", words),
      expires_at: yield* take("expires_at", moment),
      watch_only: yield* take("watch_only", yes),
      max_no_change_before_replan: (yield* take("max_no_change_before_replan", Spelling.count)) || undefined,
      last_checked_at: yield* take("last_checked_at", moment),
      // loopx makes its own hashes, so its first poll only sets the baseline.
      last_result: yield* take("result_hash", words),
      consecutive_no_change: yield* take("consecutive_no_change", Spelling.count),
    }
  }

  const command = yield* take("validation_command", words)
  const todo: Converted["todo"] = {
    todo_id,
    text: yield* Check.text(text, "text"),
    status: isGate && status === "blocked" ? "open" : status,
    task_class,
    priority,
    action_kind,
    context: remark === "superseded" ? undefined : remark,
    created_at: updated_at,
    updated_at,
    reason: yield* take("reason", words),
    archived: (item.role === "archive" && isOver) || undefined,
    claimed_by,
    claimed_at: claimed_by && updated_at,
    excluded_agents: yield* take("excluded_agents", listOf(Check.agentId)),
    blocks_agent,
    resume_when: yield* take("resume_when", words),
    unblocks_todo_id: yield* take("unblocks_todo_id", words),
    successor_todo_ids: yield* take("successor_todo_ids", listOf(Effect.succeed)),
    superseded_by,
    no_followup: (yield* take("no_followup", yes)) ?? (continuation === "no_followup" || undefined),
    validation_command: command ?? (yield* take("validation_command_argv", argv)),
    required_decision_scopes: yield* take("required_decision_scopes", listOf(Scope.parse)),
    required_capabilities: yield* take("required_capabilities", listOf(Check.name)),
    // loopx did not see the work validated, so it is no more than claimed.
    grade: status === "done" && task_class === "advancement_task" ? "claimed" : undefined,
    completed_at: status === "done" ? completed_at : undefined,
    decision_scope: yield* take("decision_scope", Scope.parse),
    global_gate: yield* take("global_gate", yes),
    decision_outcome: outcome === "cancel" ? "withdrawn" : outcome,
    monitor,
  }
  const evidence = yield* take("evidence", words)
  for (const [key, value] of unread) {
    if (!implied.has(key)) note(`Left out ${key}=${Text.oneLine(value, 80)}, which loopx does not have.`)
  }
  const lostScope = item.metadata.has("required_decision_scopes") && !todo.required_decision_scopes
  if (!lostScope || isOver || isGate) return { todo, evidence }
  note("It is blocked, so that it does not run without the permission that it named.")
  return { todo: { ...todo, status: "blocked", reason: "Its required decision scope could not be read." }, evidence }
})
