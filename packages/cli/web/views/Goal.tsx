/** One goal: its heading, its tabs and the view that is chosen. */
import type { VNode } from "preact"
import { Badge } from "../parts/basics.tsx"
import { type Route, type Tab, isTab, link, tabs } from "../route.ts"
import { phases, plural } from "../words.ts"
import { Board } from "./Board.tsx"
import { Controls, Gap, type OfGoal } from "./Controls.tsx"
import { Overview } from "./Overview.tsx"
import { Review } from "./Review.tsx"
import { Spend } from "./Spend.tsx"
import { OpenTodo } from "./TodoDialog.tsx"
import { TurnPage } from "./TurnPage.tsx"
import { Turns } from "./Turns.tsx"
import { Why } from "./Why.tsx"

const views: Record<Tab, (props: OfGoal & Pick<Route, "query">) => VNode> = {
  overview: Overview,
  review: Review,
  board: Board,
  turns: Turns,
  spend: Spend,
  why: Why,
}

export const Goal = ({ goal, route }: OfGoal & { readonly route: Route }): VNode => {
  const View = views[route.tab]
  return (
    <>
      <div class="goal-head">
        <div class="grow">
          <h1 title={goal.objective}>{goal.objective}</h1>
          <p class="meta">
            <Badge {...phases[goal.phase]} />
            <span class="clip">{goal.goal_id}</span>
            <span class="wide-only nowrap">{plural(goal.agents.length, "agent")}</span>
          </p>
        </div>
        <Controls goal={goal} />
        <nav class="tabs" aria-label="Views">
          {Object.keys(tabs)
            .filter(isTab)
            .map((tab) => (
              <a key={tab} href={link(goal.goal_id, tab)} aria-current={tab === route.tab ? "page" : undefined}>
                {tabs[tab]}
              </a>
            ))}
        </nav>
      </div>
      {route.tab !== "overview" && <Gap goal={goal} />}
      {route.todo && <OpenTodo key={route.todo} goal={goal} todoId={route.todo} />}
      {route.turn ? <TurnPage goal={goal} turnId={route.turn} /> : <View goal={goal} query={route.query} />}
    </>
  )
}
