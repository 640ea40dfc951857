/** What the store indexes and counts about a record. Each is a pure function of the record, so replay gives the same. */
import { digest } from "../model/Digest.ts"
import { noUsage } from "../model/Fields.ts"
import type { LedgerEntry } from "../model/LedgerEntry.ts"
import { type Todo, isFinished, isHandoff, isReminder, placeOf } from "../model/Todo.ts"

// oxfmt-ignore
export const lanes = [
  "suggested", "ready", "waiting", "blocked", "deferred", "gate", "reminder", "polled", "observed",
  "done", "superseded", "closed", "archived",
] as const

/** The queue that a todo stands in. A decision reads the heads of a few lanes and never the whole list. */
export type Lane = (typeof lanes)[number]

export const laneOf = (todo: Todo): Lane => {
  if (todo.archived) return "archived"
  if (isFinished(todo) && todo.task_class !== "advancement_task") return "closed"
  if (todo.task_class === "user_gate") return "gate"
  if (todo.status !== "open") return todo.status
  if (isReminder(todo)) return "reminder"
  if (todo.waits_for) return "waiting"
  if (todo.monitor) return todo.monitor.command === undefined ? "observed" : "polled"
  return "ready"
}

/** No priority is the last. */
export const priorityRankOf = (todo: Todo): number => (todo.priority ? Number(todo.priority[1]) : 5)

/** Lower runs first: priority, then place. */
export const rankOf = (todo: Todo): number => priorityRankOf(todo) * 1e9 + placeOf(todo)

/** When time alone makes the todo worth another look. */
export const dueAtOf = (todo: Todo): string | undefined => {
  if (todo.status === "deferred") return todo.resume_ready_at
  if (todo.status !== "open" || !todo.monitor) return undefined
  const { next_due_at, expires_at } = todo.monitor
  return expires_at !== undefined && expires_at < next_due_at ? expires_at : next_due_at
}

/** Keys under which a todo is found when something that it waits for happens. */
export const Link = {
  dependsOn: (todoId: string): string => `depends_on:${todoId}`,
  planned: "planned",
  needsScope: (scope: string): string => `needs_scope:${scope.split(":")[0]}`,
  provides: (capability: string): string => `provides:${capability}`,
  handoff: "handoff",
  gateOn: (todoId: string): string => `gate_on:${todoId}`,
  /** Open gates that a decision has to read, whichever todo it looks at. */
  wideGate: "wide_gate",
  /** A delivery, by its most urgent concern. */
  concern: (kind: string): string => `concern:${kind}`,
}

/** A gate that asks now, and can hold nothing but the todo that it names. */
const isNarrow = (gate: Todo): boolean =>
  gate.status === "open" && gate.unblocks_todo_id !== undefined && !gate.global_gate && !gate.decision_scope

export const gateLinksOf = (gate: Todo): ReadonlyArray<string> => [
  ...(gate.unblocks_todo_id === undefined ? [] : [Link.gateOn(gate.unblocks_todo_id)]),
  ...(isNarrow(gate) ? [] : [Link.wideGate]),
]

const needsOf = ({ required_decision_scopes: scopes, required_capabilities: capabilities }: Todo): string =>
  scopes || capabilities ? digest(scopes, capabilities) : ""

/**
 * Ready todos that the same things can hold stand in one queue, so that a decision can pass over all of them at once.
 * `gated`: an open gate names the todo.
 */
export const queueOf = (todo: Todo, gated: boolean): string =>
  laneOf(todo) !== "ready" ? "" : gated ? "gated" : needsOf(todo)

export const linksOf = (todo: Todo): ReadonlyArray<string> => {
  const unfinished = !isFinished(todo)
  const lacksFollowUp = todo.status === "done" && !todo.no_followup && !todo.successor_todo_ids
  return [
    ...(unfinished ? (todo.depends_on ?? []).map(Link.dependsOn) : []),
    ...new Set(unfinished ? todo.required_decision_scopes?.map(Link.needsScope) : []),
    ...(unfinished && todo.provides_capability ? [Link.provides(todo.provides_capability)] : []),
    ...(todo.status === "deferred" && todo.resume_when && !todo.resume_ready_at ? [todo.resume_when] : []),
    ...(laneOf(todo) === "gate" ? gateLinksOf(todo) : []),
    ...(todo.status === "done" && !todo.rolled_back && !todo.archived && todo.concerns?.[0]
      ? [Link.concern(todo.concerns[0].kind)]
      : []),
    ...(todo.plan_key ? [Link.planned] : []),
    ...(isHandoff(todo) && !todo.archived && todo.status !== "suggested" && (unfinished || lacksFollowUp)
      ? [Link.handoff]
      : []),
  ]
}

export const linkTally = (link: string): string => `links/${link.split(":")[0]}`

/** The counts that a todo is part of. */
export const talliesOf = (todo: Todo): ReadonlyArray<string> => {
  const tallies: Array<string> = ["todos", laneOf(todo)]
  if (todo.grade && todo.status === "done" && todo.task_class === "advancement_task")
    tallies.push(`grade/${todo.grade}`)
  if (isFinished(todo) || todo.status === "suggested") return tallies
  if (todo.task_class === "advancement_task") tallies.push("work")
  if (todo.monitor && !todo.monitor.watch_only) tallies.push("monitoring")
  if (todo.claimed_by && todo.status === "open") {
    tallies.push(`owned/${todo.claimed_by}`)
    if (todo.task_class === "advancement_task") tallies.push(`owned_work/${todo.claimed_by}`)
  }
  return tallies
}

/** A row of the ledger leaves these out while they are zero, so that the rows of format 1 replay as they are. */
export const cacheTotals = ["cache_read_tokens", "validated_cache_read_tokens"] as const

/** The ledger's running totals. Money is in billionths of a dollar, so that they add up exactly. */
export const totals = [
  "slots",
  "input_tokens",
  "output_tokens",
  "nano_usd",
  "time_ms",
  "validated_tokens",
  "validated_nano_usd",
  "validated_time_ms",
  ...cacheTotals,
] as const
export type Totals = Readonly<Record<(typeof totals)[number], number>>

/** Voids are left out: they count only while the spend that they take back is in the window. */
export const amountsOf = ({
  slots,
  usage = noUsage,
  validated,
}: Pick<LedgerEntry, "slots" | "usage" | "validated">): Totals => {
  const { input_tokens, cache_read_tokens = 0, output_tokens, time_ms } = usage
  const nano_usd = Math.round(usage.cost_usd * 1e9)
  return {
    slots: Math.max(0, slots),
    input_tokens,
    output_tokens,
    nano_usd,
    time_ms,
    validated_tokens: validated ? input_tokens + output_tokens : 0,
    validated_nano_usd: validated ? nano_usd : 0,
    validated_time_ms: validated ? time_ms : 0,
    cache_read_tokens,
    validated_cache_read_tokens: validated ? cache_read_tokens : 0,
  }
}
