/** The timeline: a page of turns, newest first, each of which opens to show what happened in it. */
import type { Projections, Turn } from "@loopx/interpreter"
import { Fragment, type VNode } from "preact"
import { useState } from "preact/hooks"
import { goalPath } from "../api.ts"
import { useQuery } from "../live.ts"
import { Icon } from "../parts/Icon.tsx"
import { Await, Badge, Command, Empty } from "../parts/basics.tsx"
import { type Route, link } from "../route.ts"
import { clock, day, duration, grades, money, outcomes, shortId } from "../words.ts"
import type { OfGoal } from "./Controls.tsx"
import { TurnDetail } from "./TurnDetail.tsx"

const kinds: Record<Turn["kind"], string> = {
  deliver: "Work on a todo",
  plan: "Plan what comes next",
  observe: "Look at a monitor",
  merge: "Merge a reviewed change",
}

export const titleOf = (turn: { readonly title?: string | null; readonly kind: Turn["kind"] }): string =>
  turn.title ?? kinds[turn.kind]

/** What a reader should notice about a turn before opening it. */
export const Marks = ({ turn }: { readonly turn: Turn }): VNode => (
  <span class="marks">
    {turn.interventions && turn.interventions.length > 0 && (
      <span class="mark warn">
        <Icon name="shield" /> Guard
      </span>
    )}
    {turn.flags?.includes("edited_tests") && (
      <span class="mark warn">
        <Icon name="alert" /> Edited tests
      </span>
    )}
    {turn.rolled_back ? (
      <span class="mark neutral">
        <Icon name="undo" /> Rolled back
      </span>
    ) : (
      turn.grade && (
        <span class={`mark ${grades[turn.grade].tone}`} title={grades[turn.grade].meaning}>
          {grades[turn.grade].text}
        </span>
      )
    )}
  </span>
)

const Row = ({ goal, turn, wanted }: OfGoal & { readonly turn: Turn; readonly wanted: boolean }): VNode => {
  const [open, setOpen] = useState(wanted)
  const usage = turn.usage ?? goal.running.find(({ turn_id }) => turn_id === turn.turn_id)?.usage
  return (
    <li>
      <button type="button" class="row turn" aria-expanded={open} onClick={() => setOpen(!open)}>
        <time class="muted" dateTime={turn.started_at}>
          {clock(turn.started_at)}
        </time>
        <Badge {...outcomes[turn.outcome ?? "running"]} />
        <span class="title clip">{titleOf(turn)}</span>
        <Marks turn={turn} />
        {goal.agents.length > 1 && <span class="muted who clip">{turn.agent_id}</span>}
        <span class="muted took">{duration(Date.parse(turn.settled_at ?? goal.at) - Date.parse(turn.started_at))}</span>
        <span class="cost">{money(usage?.cost_usd ?? 0)}</span>
        <Icon name="chevron" />
      </button>
      {open && <TurnDetail goalId={goal.goal_id} turn={turn} />}
    </li>
  )
}

const pageSize = 25

export const Turns = ({ goal, query }: OfGoal & Pick<Route, "query">): VNode => {
  const goalId = goal.goal_id
  const [todo, wanted] = [query.get("todo"), query.get("turn")]
  // A link to one turn leads to the page that starts with it, unless it is among the very latest.
  const number = Number(wanted?.replace(/\D/g, ""))
  const [latest] = useState(goal.counts.turns)
  const before = query.get("before") ?? (number <= latest - 8 ? number + 1 : null)
  const timeline = useQuery<Projections.Timeline>(
    goalPath(goalId, "/turns", { todo_id: todo, before, limit: pageSize }),
  )
  return (
    <div class="stack">
      {todo !== null && (
        <p class="muted">
          Only the turns for {shortId(todo)}. <a href={link(goalId, "turns")}>Show all</a>
        </p>
      )}
      <Await query={timeline}>
        {({ turns, next }) => (
          <>
            {turns.length === 0 && (
              <Empty icon="clock" title="No turn has run yet">
                <p>Each one appears here with its check, its changes and its cost.</p>
                <Command line={`loopx run --goal-id ${goalId}`} />
              </Empty>
            )}
            {[...Map.groupBy(turns, (turn) => day(turn.started_at))].map(([heading, ofDay]) => (
              <Fragment key={heading}>
                <h2>{heading}</h2>
                <ol class="card rows">
                  {ofDay.map((turn) => (
                    <Row key={turn.turn_id} goal={goal} turn={turn} wanted={turn.turn_id === wanted} />
                  ))}
                </ol>
              </Fragment>
            ))}
            <div class="buttons end">
              {before !== null && (
                <a class="button" href={link(goalId, "turns", { todo })}>
                  Back to the latest
                </a>
              )}
              {next !== null && (
                <a class="button" href={link(goalId, "turns", { todo, before: next })}>
                  Older turns
                </a>
              )}
            </div>
          </>
        )}
      </Await>
    </div>
  )
}
