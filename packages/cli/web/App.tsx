/** The frame around every view: navigation, the state of the connection, and announcements. */
import type { Projections } from "@loopx/interpreter"
import type { VNode } from "preact"
import { useEffect, useRef, useState } from "preact/hooks"
import { useConnection, useQuery } from "./live.ts"
import { Icon } from "./parts/Icon.tsx"
import { type Announce, Announcer } from "./parts/actions.tsx"
import { Await, Empty, Message, Prose } from "./parts/basics.tsx"
import { type Route, home, link, useRoute } from "./route.ts"
import { Goal } from "./views/Goal.tsx"
import { Home } from "./views/Home.tsx"
import { needsOf } from "./views/NeedsYou.tsx"
import { Sidebar } from "./views/Sidebar.tsx"
import { SignIn, badLinkText } from "./views/SignIn.tsx"
import type { Label } from "./words.ts"

const View = ({ goals, route }: Projections.Status & { readonly route: Route }): VNode | null => {
  const [first] = goals
  useEffect(() => {
    if (route.bare) location.replace(first && goals.length === 1 ? link(first.goal_id) : home)
  }, [route])
  if (route.bare) return null
  if (route.goalId === undefined) return <Home goals={goals} />
  const goal = goals.find(({ goal_id }) => goal_id === route.goalId)
  return goal ? (
    <Goal key={goal.goal_id} goal={goal} route={route} />
  ) : (
    <Empty icon="alert" title="There is no such goal">
      <a href={home}>See all goals</a>
    </Empty>
  )
}

export const App = ({ badLink }: { readonly badLink: boolean }): VNode => {
  const connection = useConnection()
  const route = useRoute()
  const status = useQuery<Projections.Status>("/status?limit=6")
  const [toast, setToast] = useState<Label | undefined>(
    badLink ? { text: `${badLinkText} You are still signed in.`, tone: "bad" } : undefined,
  )
  const announce: Announce = (text, tone = "good") => setToast({ text, tone })
  const main = useRef<HTMLElement>(null)
  const lost = connection === "lost"
  const goals = lost ? [] : (status.data?.goals ?? [])
  const needs = goals.reduce((sum, goal) => sum + needsOf(goal), 0)

  useEffect(() => void scrollTo(0, 0), [route.goalId, route.tab, route.turn, route.query.get("before")])
  useEffect(() => {
    document.title = `${lost ? "(offline) " : needs > 0 ? `(${needs}) ` : ""}loopx`
  }, [lost, needs])
  useEffect(() => {
    const timer = setTimeout(() => setToast(undefined), toast?.tone === "bad" ? 12_000 : 4000)
    return () => clearTimeout(timer)
  }, [toast])

  if (connection === "signed_out" || status.error?.status === 401) return <SignIn badLink={badLink} />
  return (
    <Announcer.Provider value={announce}>
      <Sidebar goals={goals} route={route} connection={connection} onSkip={() => main.current?.focus()} />
      <main ref={main} tabIndex={-1}>
        {lost && (
          <div role="alert" class="lost">
            <Empty icon="alert" title="The connection to loopx is lost">
              <p>
                <Prose text="Agents carry on without this page. It comes back by itself, with anything that you had typed, once `loopx dashboard` runs again." />
              </p>
            </Empty>
          </div>
        )}
        <div class="page" hidden={lost}>
          <Await query={status}>{(data) => <View goals={data.goals} route={route} />}</Await>
        </div>
        <div class="toasts" role="status">
          {toast && (
            <p class={`toast ${toast.tone}`}>
              <Icon name={toast.tone === "bad" ? "alert" : "done"} />
              <span>
                <Message text={toast.text} />
              </span>
            </p>
          )}
        </div>
      </main>
    </Announcer.Provider>
  )
}
