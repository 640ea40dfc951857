import type { Projections } from "@loopx/interpreter"
import type { VNode } from "preact"
import { useLayoutEffect, useState } from "preact/hooks"
import type { Connection } from "../live.ts"
import { Icon } from "../parts/Icon.tsx"
import { type Route, home, link } from "../route.ts"
import { phases, sentence } from "../words.ts"
import { needsOf } from "./NeedsYou.tsx"

const themes = ["system", "light", "dark"]

const Theme = (): VNode => {
  const [theme, setTheme] = useState(localStorage.getItem("loopx-theme") ?? "system")
  useLayoutEffect(() => {
    document.documentElement.dataset.theme = theme
    localStorage.setItem("loopx-theme", theme)
  }, [theme])
  const next = (): void => setTheme(themes[themes.indexOf(theme) + 1] ?? "system")
  return (
    <button type="button" class="quiet small" aria-label={`Theme: ${theme}`} onClick={next}>
      <Icon name="theme" />
      <span class="wide-only">{sentence(theme)}</span>
    </button>
  )
}

const Needs = ({ count }: { readonly count: number }): VNode | null =>
  count === 0 ? null : (
    <span class="count warn">
      {count}
      <span class="unseen"> for you</span>
    </span>
  )

/** So that a goal does not move from under the pointer when it changes phase. */
export const byName = (goals: Projections.Status["goals"]): Projections.Status["goals"] =>
  goals.toSorted((a, b) => a.goal_id.localeCompare(b.goal_id))

export const Sidebar = (props: {
  readonly goals: ReadonlyArray<Projections.GoalStatus>
  readonly route: Route
  readonly connection: Connection
  readonly onSkip: () => void
}): VNode => {
  const { route, connection } = props
  const goals = byName(props.goals)
  return (
    <header class="sidebar">
      <button type="button" class="skip" onClick={props.onSkip}>
        Skip to content
      </button>
      <span class="brand">
        <img src="/icon.svg" alt="" width={22} height={22} />
        loopx
      </span>
      <nav aria-label="Goals">
        <a href={home} aria-current={route.goalId === undefined ? "page" : undefined}>
          <Icon name="grid" />
          <span class="grow">All goals</span>
          <Needs count={goals.reduce((sum, goal) => sum + needsOf(goal), 0)} />
        </a>
        <ul class="wide-only">
          {goals.map((goal) => (
            <li key={goal.goal_id}>
              <a href={link(goal.goal_id)} title={goal.objective} aria-current={goal.goal_id === route.goalId}>
                <span class={`dot ${phases[goal.phase].tone}`} role="img" aria-label={phases[goal.phase].text} />
                <span class="grow clip">{goal.objective}</span>
                <Needs count={needsOf(goal)} />
              </a>
            </li>
          ))}
        </ul>
      </nav>
      <div class="sidebar-foot">
        <span class="connection">
          <span class={`dot ${connection === "live" ? "good" : connection === "lost" ? "bad" : "neutral"}`} />
          {connection === "lost" ? "Offline" : sentence(connection)}
        </span>
        <Theme />
      </div>
    </header>
  )
}
