/** Everything that waits for the owner, each with the means to settle it in place. */
import type { Projections } from "@loopx/interpreter"
import type { VNode } from "preact"
import { useReducer, useRef, useState } from "preact/hooks"
import type { Questions } from "../../src/http/bodies.ts"
import { goalPath, post } from "../api.ts"
import { hasDraft } from "../drafts.ts"
import { useQuery } from "../live.ts"
import { Icon } from "../parts/Icon.tsx"
import { useAction, useResting } from "../parts/actions.tsx"
import { Await, Command, Message, Prose, Section } from "../parts/basics.tsx"
import { link } from "../route.ts"
import { count } from "../words.ts"
import { Ask, type Card, Origin, draftOf } from "./Ask.tsx"
import { Budget } from "./Budget.tsx"

type Goal = Projections.GoalStatus
type Need = Goal["needs_you"][number]
type Item = { readonly key: string; readonly goal: Goal } & (
  | { readonly question: Questions["gates"][number] }
  | { readonly need: Need }
)

export const needsOf = ({ counts, needs_you }: Goal): number =>
  counts.questions + counts.reminders + needs_you.filter(({ todo_id }) => todo_id === null).length

const Chore = ({ need, ...card }: Card & { readonly need: Need }): VNode => {
  const { goal, gone, isNew, onSettled } = card
  const { run } = useAction({ loud: true })
  const [raising, setRaising] = useState(false)
  const resting = useResting(true, { atFirst: isNew }) || gone
  const isCap = need.resumes_at !== undefined
  const complete = (): void =>
    run(() => post(goalPath(goal.goal_id, `/todos/${need.todo_id}/complete`)), "Done.", onSettled)
  const heading = isCap ? "Stopped at its cap" : need.todo_id ? "Only you can do this" : "Nothing moves until you act"
  return (
    <article class={`card ask ${gone ? "resting" : ""}`}>
      <p class="meta">
        <Origin {...card} />
        <span>{gone ? "This no longer needs you" : heading}</span>
      </p>
      <div class="toolbar">
        <p class="question">{need.todo_id ? <Prose text={need.text} /> : <Message text={need.text} />}</p>
        <div class="buttons">
          {isCap && (
            <button type="button" class="primary" aria-disabled={resting} onClick={() => setRaising(true)}>
              Raise the cap
            </button>
          )}
          {!isCap && !need.todo_id && need.command && <Command line={need.command} />}
          {need.todo_id ? (
            <button type="button" aria-disabled={resting} onClick={complete}>
              <Icon name="check" /> Mark as done
            </button>
          ) : (
            <a href={link(goal.goal_id, "why")}>See why</a>
          )}
        </div>
      </div>
      {raising && <Budget goal={goal} onClose={() => setRaising(false)} onSaved={onSettled} />}
    </article>
  )
}

const itemsOf = (goals: ReadonlyArray<Goal>, gates: Questions["gates"]): ReadonlyArray<Item> => {
  const questions = (asking: boolean) =>
    goals.flatMap((goal) =>
      gates
        .filter((question) => question.goal_id === goal.goal_id && question.asking === asking)
        .map((question) => ({ key: draftOf(question), goal, question })),
    )
  const chores = goals.flatMap((goal) =>
    goal.needs_you
      .filter(({ kind }) => kind !== "question")
      .map((need) => ({
        key: `${goal.goal_id}/${need.todo_id ?? (need.resumes_at === undefined ? need.text : "cap")}`,
        goal,
        need,
      })),
  )
  return [...questions(true), ...chores, ...questions(false)]
}

const atOnce = 10

/**
 * Nothing moves under the pointer: a new card joins at the end, and one that was settled elsewhere keeps its place
 * while the list is in use or it holds typed text.
 */
const Cards = ({ goals, gates, named }: Projections.Status & Questions & Pick<Card, "named">): VNode => {
  const list = useRef<HTMLDivElement>(null)
  const [, redraw] = useReducer<number, void>((times) => times + 1, 0)
  const [shown, setShown] = useState(atOnce)
  const items = itemsOf(goals, gates)
  const keys = new Set(items.map(({ key }) => key))
  const [first] = useState(keys)
  const [placed] = useState(() => new Map<string, Item>())
  const [settled] = useState(() => new Set<string>())
  const inUse = list.current?.matches(":hover, :has(:focus)")
  for (const key of placed.keys()) {
    if (!keys.has(key) && (settled.delete(key) || !(inUse || hasDraft(key)))) placed.delete(key)
  }
  for (const item of items) placed.set(item.key, item)
  const total = goals.reduce((sum, goal) => sum + needsOf(goal), 0)
  const unlisted = total - items.filter((item) => "need" in item || item.question.asking).length
  return (
    <div ref={list} class="needs stack" tabIndex={-1} onPointerLeave={() => redraw()}>
      {[...placed.values()].slice(0, shown).map((item) => {
        const { key, goal } = item
        const onSettled = (): void => {
          settled.add(key)
          redraw()
        }
        const card = { goal, named, gone: !keys.has(key), isNew: !first.has(key), onSettled }
        return "need" in item ? (
          <Chore key={key} need={item.need} {...card} />
        ) : (
          <Ask key={key} question={item.question} {...card} />
        )
      })}
      {placed.size > shown && (
        <button type="button" onClick={() => setShown(placed.size)}>
          Show {count(placed.size - shown)} more
        </button>
      )}
      {unlisted > 0 && <p class="muted">{count(unlisted)} more will follow as you settle these.</p>}
      {total === 0 && (
        <p class="card all-clear">
          <Icon name="done" />
          <span>
            <strong>Nothing needs you{items.length > 0 && " now"}.</strong>{" "}
            <span class="muted">Questions from agents appear here.</span>
          </span>
        </p>
      )}
    </div>
  )
}

export const NeedsYou = ({ goals, named }: Projections.Status & Pick<Card, "named">): VNode => {
  const total = goals.reduce((sum, goal) => sum + needsOf(goal), 0)
  const questions = useQuery<Questions>(named ? "/gates" : goals[0] && goalPath(goals[0].goal_id, "/gates"))
  return (
    <Section title="Needs you" aside={total > 0 && <span class="count warn">{count(total)}</span>}>
      <Await query={questions}>{({ gates }) => <Cards goals={goals} gates={gates} named={named} />}</Await>
    </Section>
  )
}
