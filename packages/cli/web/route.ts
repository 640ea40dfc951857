/** The view is in the address, so that Back, reloading and links work. */
import { useEffect, useState } from "preact/hooks"
import { type Query, goalPath } from "./api.ts"

export const tabs = {
  overview: "Overview",
  review: "Review",
  board: "Board",
  turns: "Turns",
  spend: "Spend",
  why: "Why",
}
export type Tab = keyof typeof tabs

export const isTab = (name: string): name is Tab => Object.hasOwn(tabs, name)

export interface Route {
  /** No view has been chosen yet. */
  readonly bare: boolean
  readonly goalId: string | undefined
  readonly tab: Tab
  /** The turn whose page this is. */
  readonly turn: string | undefined
  /** The todo whose dialog is open over the view. */
  readonly todo: string | undefined
  readonly query: URLSearchParams
}

const read = (): Route => {
  const [path = "", ...search] = location.hash.slice(1).split("?")
  const [, , goal, name = "", number] = path.split("/")
  // Unlike decodeURIComponent, this takes a mistyped escape.
  const goalId = goal ? (new URLSearchParams(`id=${goal}`).get("id") ?? goal) : undefined
  const query = new URLSearchParams(search.join("?"))
  const tab = isTab(name) ? name : "overview"
  const turn = (tab === "turns" && (number || query.get("turn"))) || undefined
  // In the list of turns, a todo is a filter.
  const todo = ((tab !== "turns" || turn) && query.get("todo")) || undefined
  return { bare: path === "", goalId, tab, turn, todo, query }
}

export const useRoute = (): Route => {
  const [route, setRoute] = useState(read)
  useEffect(() => {
    const update = ({ oldURL }: HashChangeEvent): void => {
      if (history.state === null) history.replaceState({ from: new URL(oldURL).hash }, "")
      setRoute(read())
    }
    addEventListener("hashchange", update)
    setRoute(read())
    return () => removeEventListener("hashchange", update)
  }, [])
  return route
}

export const home = "#/goals"

export const link = (goalId: string, tab: Tab = "overview", query?: Query): string =>
  `#${goalPath(goalId, `/${tab}`, query)}`

export const turnLink = (goalId: string, turnId: string): string =>
  `#${goalPath(goalId, `/turns/${turnId.replace(/^turn_0*/, "")}`)}`

/** The view that is on screen, with part of its query changed. Null takes a name out. */
export const here = (changes: Query): string => {
  const query = read().query
  for (const [name, value] of Object.entries(changes)) {
    if (value === null || value === undefined) query.delete(name)
    else query.set(name, String(value))
  }
  return `${location.hash.split("?")[0]}${query.size > 0 ? `?${query}` : ""}`
}

/** A todo opens over the view that is on screen, where that is of its goal. */
export const todoLink = (goalId: string, todoId: string): string =>
  read().goalId === goalId ? here({ todo: todoId }) : link(goalId, "board", { todo: todoId })

/** Goes back if the dialog was opened from this view, so that it leaves no entry in the history. */
export const closeTodo = (): void => {
  if (read().todo === undefined) return
  const view = here({ todo: null })
  if (history.state?.from === view) history.back()
  else location.replace(view)
}
