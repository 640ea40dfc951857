/** What loopx knows at the start of a turn that the agent should. Each turn is a new session, so it has to be complete. */
import { Effect } from "effect"
import { Text } from "@loopx/core"
import type { Decision } from "../../facts/Decision.ts"
import { isInForce } from "../../facts/VisionReview.ts"
import { inRunningOrder } from "../../facts/Upcoming.ts"
import type { Vision } from "../../model/Agent.ts"
import type { Goal } from "../../model/Goal.ts"
import { type PlanRecord, planOf } from "../../model/PlanRecord.ts"
import { type Todo, workOf } from "../../model/Todo.ts"
import type { Turn } from "../../model/Turn.ts"
import type { Steps } from "../../store/Rows.ts"
import type { View } from "../../store/View.ts"

/** What loopx knows that the agent should. */
export interface Briefing {
  readonly goal: Goal
  /** Left out for a planning turn. */
  readonly todo: Todo | undefined
  /** The todo's plan, or the goal's latest for a todo that came from none. */
  readonly plan: PlanRecord | undefined
  readonly vision: Vision | undefined
  /** Why a plan is needed. */
  readonly trigger: string | undefined
  /** What this turn has to advance, after turns that only touched the surface. */
  readonly mustAdvance: string | undefined
  /** The latest deliveries, oldest first. */
  readonly delivered: ReadonlyArray<string>
  /** What comes after this todo. For a planning turn: what is on the list. */
  readonly unfinished: ReadonlyArray<string>
  /** How many todos those two lists leave out. */
  readonly unlisted: { readonly done: number; readonly unfinished: number }
  /** What earlier turns at this todo said when they ended with part of it done, oldest first. */
  readonly progress: ReadonlyArray<string>
  /** The last turn in which an agent worked at this todo, or the last planning turn. */
  readonly lastTurn: Turn | undefined
  readonly failedPlans: number
}

const most = { delivered: 20, inFull: 6, toCome: 10, turnsSearched: 400 }

/** Newest first. Turns that delivered nothing are passed over, however many there were. */
const deliveries = Effect.fnUntraced(function* (view: View): Steps<ReadonlyArray<Turn>> {
  const wanted = Math.min(most.delivered, view.count("done") - view.count("grade/owner"))
  const found: Array<Turn> = []
  let before = view.count("turns") + 1
  const oldest = Math.max(1, before - most.turnsSearched)
  while (found.length < wanted && before > oldest) {
    const page = yield* view.turns({ limit: most.delivered, before })
    found.push(...page.filter((turn) => turn.outcome === "delivered" && !turn.rolled_back))
    before = page.at(-1)?.number ?? 0
  }
  return found.slice(0, most.delivered)
})

const onTheList = Effect.fnUntraced(function* (view: View): Steps<ReadonlyArray<string>> {
  const lanes = ["ready", "waiting", "blocked", "deferred", "polled", "observed"] as const
  return (yield* Effect.forEach(lanes, (lane) => view.lane(lane, { limit: 20 })))
    .flat()
    .map((each) => `${each.todo_id} (${each.monitor ? "monitor" : each.status}): ${Text.oneLine(each.text)}`)
})

const toCome = Effect.fnUntraced(function* (view: View, todo: Todo): Steps<ReadonlyArray<string>> {
  const lanes = yield* Effect.forEach(["ready", "waiting"] as const, (lane) =>
    view.lane(lane, { limit: most.toCome + 1 }),
  )
  const others = inRunningOrder(lanes.flat()).filter(({ todo_id }) => todo_id !== todo.todo_id)
  return others.slice(0, most.toCome).map(({ todo_id, text }) => `${todo_id}: ${Text.oneLine(text, 160)}`)
})

export const briefingOf = Effect.fnUntraced(function* (
  view: View,
  { agent, obligation, action }: Decision,
  todo: Todo | undefined,
): Steps<Briefing> {
  const { goal } = view
  const delivered = yield* deliveries(view)
  const unfinished = yield* todo ? toCome(view, todo) : onTheList(view)
  const earlier = yield* view.turns({ todoId: todo?.todo_id, limit: todo ? 12 : 1 })
  return {
    goal,
    todo,
    plan: (todo && planOf(goal, todo)) ?? goal.plans?.at(-1),
    vision: isInForce(agent.vision) ? agent.vision : undefined,
    trigger: obligation?.rule.observation,
    mustAdvance: action === "outcome_floor_recovery" ? goal.must_advance : undefined,
    delivered: delivered
      .map(
        ({ title, claim }, age) =>
          `${title}${claim?.note ? ` (${Text.oneLine(claim.note, age < most.inFull ? 800 : 200)})` : ""}`,
      )
      .toReversed(),
    unfinished,
    unlisted: {
      done: Math.max(0, view.count("done") - delivered.length),
      unfinished: Math.max(0, view.count("work") - unfinished.length - (todo ? 1 : 0)),
    },
    progress: earlier
      .flatMap((turn) => (todo && turn.work === workOf(todo) && turn.progress) || [])
      .slice(0, 5)
      .toReversed(),
    lastTurn: earlier.find((turn) =>
      todo ? (turn.output ?? turn.claim ?? turn.blocker ?? turn.reworded) : turn.kind === "plan",
    ),
    failedPlans: agent.replan_attempts ?? 0,
  }
})
