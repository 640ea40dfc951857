/** The view is in the address, so that Back, reloading and links work. */
import { useEffect, useState } from "preact/hooks"
import { type Query, goalPath } from "./api.ts"

export const tabs = { overview: "Overview", board: "Board", turns: "Turns", spend: "Spend", why: "Why" }
export type Tab = keyof typeof tabs

export const isTab = (name: string): name is Tab => Object.hasOwn(tabs, name)

export interface Route {
  /** No view has been chosen yet. */
  readonly bare: boolean
  readonly goalId: string | undefined
  readonly tab: Tab
  readonly query: URLSearchParams
}

const read = (): Route => {
  const [path = "", search] = location.hash.slice(1).split("?")
  const [, , goal, tab = ""] = path.split("/")
  // Unlike decodeURIComponent, this takes a mistyped escape.
  const goalId = goal ? (new URLSearchParams(`id=${goal}`).get("id") ?? goal) : undefined
  return { bare: path === "", goalId, tab: isTab(tab) ? tab : "overview", query: new URLSearchParams(search) }
}

export const useRoute = (): Route => {
  const [route, setRoute] = useState(read)
  useEffect(() => {
    const update = (): void => setRoute(read())
    addEventListener("hashchange", update)
    update()
    return () => removeEventListener("hashchange", update)
  }, [])
  return route
}

export const home = "#/goals"

export const link = (goalId: string, tab: Tab = "overview", query?: Query): string =>
  `#${goalPath(goalId, `/${tab}`, query)}`

export const turnLink = (goalId: string, turnId: string): string => link(goalId, "turns", { turn: turnId })
