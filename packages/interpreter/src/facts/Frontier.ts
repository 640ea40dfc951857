/** The best work that one agent could take now, found at the heads of a few lanes. */
import { Effect } from "effect"
import type { Ruling } from "../machines/Next.ts"
import type { Facts } from "../machines/QuotaMachine.ts"
import { consult } from "../machines/Rules.ts"
import { about } from "../machines/Subject.ts"
import { machine as todoMachine } from "../machines/TodoMachine.ts"
import type { Todo } from "../model/Todo.ts"
import type { Lease } from "../model/Turn.ts"
import { Link, priorityRankOf, rankOf } from "../store/Index.ts"
import type { Steps } from "../store/Rows.ts"
import { isMet, isWork, resumed as resumedTodos } from "./Condition.ts"
import * as Handoffs from "./Handoffs.ts"
import { type Hold, type Scene, holdOn, pollingOf, wholeGates } from "./Holds.ts"
import * as DueMonitors from "./DueMonitors.ts"

export interface Frontier {
  readonly work: Facts["work"]
  readonly todo: Todo | undefined
  /** The todo table's leave to start it. */
  readonly start: Ruling | undefined
  /** The todos that were passed over on the way, and why. */
  readonly held: ReadonlyArray<{ readonly todo: Todo; readonly hold: Hold }>
  /** Deferred todos whose condition is met but that no turn takes up, such as monitors. */
  readonly resumable: ReadonlyArray<Todo>
  /** Monitors that loopx can poll or end by itself. */
  readonly polls: ReadonlyArray<DueMonitors.Due>
  readonly peers: Facts["peers"]
}

const staleClaimMs = 36 * 3_600_000
const mostHeld = 50
/** What holds one todo of a queue in these ways holds them all. Denied todos do too, but each has to be blocked. */
const sharedHolds: ReadonlyArray<Hold["kind"]> = ["gate", "scope", "capability", "bridge"]

/** `first` wins unless `second` has a higher priority. */
const prefer = (first: Todo | undefined, second: Todo | undefined): Todo | undefined =>
  first && second ? (priorityRankOf(second) < priorityRankOf(first) ? second : first) : (first ?? second)

/** What one survey has found so far. */
interface Search {
  readonly scene: Scene
  readonly live: ReadonlyArray<Lease>
  readonly held: Array<Frontier["held"][number]>
  readonly starts: Map<Todo | undefined, Ruling>
}

const passOver = ({ held }: Search, todo: Todo, hold: Hold): void => {
  // Holds that loopx can act on are all kept, so that no number of gated todos hides one.
  if (held.length < mostHeld || "need" in hold) held.push({ todo, hold })
}

const obstacleTo = Effect.fnUntraced(function* (
  { scene, starts }: Search,
  todo: Todo,
): Steps<Hold | "peer" | undefined> {
  const { interpretation: route } = yield* Handoffs.guard(Handoffs.isFor(todo, scene.agentId), true)
  if (route.decision !== "deliver") return "peer"
  const hold = yield* holdOn(scene, todo)
  if (hold) return hold
  const { interpretation: rule } = yield* consult(todoMachine, "claimed", { _tag: "Start" })
  starts.set(todo, rule)
  return rule.decision === "refuse" ? { kind: "refused", rule } : undefined
})

/** The first todo that may start, or else the last hold on the way. */
const firstFree = Effect.fnUntraced(function* (
  search: Search,
  todos: ReadonlyArray<Todo>,
): Steps<{ readonly free?: Todo; readonly hold?: Hold | undefined }> {
  let hold: Hold | undefined
  for (const todo of todos) {
    if (search.live.some((lease) => lease.todo_id === todo.todo_id)) continue
    const obstacle = yield* about({ agentId: search.scene.agentId, todo }, obstacleTo(search, todo))
    if (obstacle === undefined) return { free: todo }
    if (obstacle !== "peer") passOver(search, todo, (hold = obstacle))
  }
  return { hold }
})

const firstIn = Effect.fnUntraced(function* (search: Search, owner: string, queue: string): Steps<Todo | undefined> {
  const { scene } = search
  let after: Todo | undefined
  for (let limit = 1; ; limit = Math.min(limit * 8, 512)) {
    const page = yield* scene.view.queued(owner, queue, { after, limit })
    const { free, hold } = yield* firstFree(search, page)
    if (free || page.length < limit) return free
    // A gate over all of the agent's work holds the rest too, and so does what the whole queue is held by.
    const holdsQueue = limit > 1 && scene.uniform && hold !== undefined && sharedHolds.includes(hold.kind)
    if (holdsQueue || (yield* wholeGates(scene)).length > 0) return undefined
    after = page.at(-1)
  }
})

const firstReady = Effect.fnUntraced(function* (search: Search, owner: string): Steps<Todo | undefined> {
  const { scene, held } = search
  const before = held.length
  let best: Todo | undefined
  for (const { queue, rank } of yield* scene.view.queues(owner)) {
    if (best && rankOf(best) < rank) break
    const free = yield* firstIn(search, owner, queue)
    if (free && (best === undefined || rankOf(free) < rankOf(best))) best = free
  }
  const passed = held.splice(before).filter(({ todo }) => best === undefined || rankOf(todo) < rankOf(best))
  held.push(...passed.toSorted((a, b) => rankOf(a.todo) - rankOf(b.todo)))
  return best
})

export const survey = Effect.fnUntraced(function* (scene: Scene, live: ReadonlyArray<Lease>): Steps<Frontier> {
  const { view, agentId } = scene
  const search: Search = { scene, live, held: [], starts: new Map() }
  const { held, starts } = search

  const monitors = yield* DueMonitors.due(view)
  const polls: Array<DueMonitors.Due> = []
  for (const due of monitors) {
    const { todo, rule } = due
    const hold = rule.decision === "due" ? yield* holdOn(pollingOf(scene, todo), todo) : undefined
    if (hold) passOver(search, todo, hold)
    else if (rule.decision === "expire" || rule.decision === "due") polls.push(due)
  }
  const deferred = yield* resumedTodos(view, scene.capabilities)
  const resumable = deferred.filter((todo) => !isWork(todo) && isMet(view, todo))
  const found = (work: Facts["work"], todo?: Todo, peers: Facts["peers"] = "none"): Frontier => ({
    work,
    todo,
    start: starts.get(todo),
    held,
    resumable,
    polls,
    peers,
  })

  const { red_check } = view.goal
  if (red_check) {
    const repair = yield* view.todo(red_check.repair_todo_id)
    const { free } = yield* firstFree(
      search,
      repair && (repair.status === "open" || isMet(view, repair)) ? [repair] : [],
    )
    return free ? found("check_repair", free) : found("none")
  }

  const { free: observation } = yield* firstFree(
    search,
    monitors.filter(({ rule }) => rule.decision === "external_observe").map(({ todo }) => todo),
  )
  const own = view.count(`owned/${agentId}`) === 0 ? undefined : yield* firstReady(search, agentId)
  const ready = prefer(own, yield* firstReady(search, ""))
  const { free: resumed } = yield* firstFree(
    search,
    deferred.filter(isWork).toSorted((a, b) => rankOf(a) - rankOf(b)),
  )
  const best = prefer(prefer(ready, resumed), observation)
  if (best && best === resumed) return found("resumed", best)
  if (best && best === observation) return found("observation", best)
  if (best) return found(best.provides_capability ? "bridge" : "todo", best)

  for (const { todo, hold } of held) {
    if (hold.kind === "bridge" && (yield* view.linked(Link.provides(hold.need))).length === 0)
      return found("bridge", todo)
  }
  const others = [...(yield* view.lane("ready", { limit: 50 })), ...deferred].filter(
    (todo) => !Handoffs.isFor(todo, agentId),
  )
  const stale = others.some(
    (todo) =>
      todo.claimed_by &&
      !live.some((lease) => lease.agent_id === todo.claimed_by) &&
      view.now - Date.parse(todo.updated_at) > staleClaimMs,
  )
  const working = others.length > 0 || live.length > 0 || held.some(({ hold }) => hold.kind === "handoff")
  return found("none", undefined, stale ? "stale" : working ? "working" : "none")
})
