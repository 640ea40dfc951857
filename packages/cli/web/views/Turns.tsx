/** The timeline: a page of turns, newest first. */
import type { Projections, Turn } from "@loopx/interpreter"
import { Fragment, type VNode } from "preact"
import { goalPath } from "../api.ts"
import { useQuery } from "../live.ts"
import { Icon } from "../parts/Icon.tsx"
import { Await, Badge, Command, Empty } from "../parts/basics.tsx"
import { type Route, link, turnLink } from "../route.ts"
import { clock, day, duration, grades, money, outcomes, plural, shortId } from "../words.ts"
import type { OfGoal } from "./Controls.tsx"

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
    {(turn.concerns ? turn.concerns.length > 0 : turn.flags?.includes("edited_tests")) && (
      <span class="mark warn">
        <Icon name="alert" /> {turn.concerns ? plural(turn.concerns.length, "concern") : "Edited tests"}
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

const Row = ({ goal, turn }: OfGoal & { readonly turn: Turn }): VNode => {
  const usage = turn.usage ?? goal.running.find(({ turn_id }) => turn_id === turn.turn_id)?.usage
  return (
    <li>
      <a class="row turn" href={turnLink(goal.goal_id, turn.turn_id)}>
        <span class="id number">Turn {turn.number}</span>
        <time class="muted" dateTime={turn.started_at}>
          {clock(turn.started_at)}
        </time>
        <Badge {...outcomes[turn.outcome ?? "running"]} />
        <span class="title clip">{titleOf(turn)}</span>
        <Marks turn={turn} />
        {goal.agents.length > 1 && <span class="muted who clip">{turn.agent_id}</span>}
        <span class="muted took">{duration(Date.parse(turn.settled_at ?? goal.at) - Date.parse(turn.started_at))}</span>
        <span class="cost">{money(usage?.cost_usd ?? 0)}</span>
      </a>
    </li>
  )
}

const pageSize = 25

export const Turns = ({ goal, query }: OfGoal & Pick<Route, "query">): VNode => {
  const goalId = goal.goal_id
  const [todo, before] = [query.get("todo"), query.get("before")]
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
                    <Row key={turn.turn_id} goal={goal} turn={turn} />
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
