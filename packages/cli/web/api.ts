/** Requests to the server. It encodes its answers with the Schemas whose types the page imports. */

export class ApiError extends Error {
  /** 0 when the server could not be reached. */
  readonly status: number
  readonly hint: string

  constructor(status: number, message: string, hint: string) {
    super(message)
    this.status = status
    this.hint = hint
  }
}

export const asApiError = (error: unknown): ApiError =>
  error instanceof ApiError ? error : new ApiError(0, "loopx cannot be reached.", "Check that `loopx dashboard` runs.")

/** Storage is kept apart by port, which a cookie is not, and no other site can make the browser send it. */
export const saveToken = (token: string): void => localStorage.setItem("loopx-token", token)

/** Takes the token or the ticket out of the address, so that it is not copied along with a link. */
export const signIn = async (): Promise<boolean> => {
  const given = new URLSearchParams(location.hash.slice(1))
  const [token, ticket] = [given.get("token"), given.get("ticket")]
  if (token === null && ticket === null) return false
  history.replaceState(null, "", "/")
  if (token !== null) saveToken(token)
  else {
    const response = await fetch("/ticket", { method: "POST", headers: { authorization: `Bearer ${ticket}` } })
    if (response.ok) saveToken((await response.json()).token)
  }
  return true
}

export const open = async (path: string, init: RequestInit = {}): Promise<Response> => {
  const token = encodeURIComponent(localStorage.getItem("loopx-token") ?? "")
  const headers = { authorization: `Bearer ${token}`, "content-type": "application/json" }
  const response = await fetch(`/api${path}`, { ...init, headers })
  if (response.ok) return response
  const { error } = await response.json()
  throw new ApiError(response.status, error.message, error.hint)
}

export const get = async <A>(path: string): Promise<A> => (await open(path)).json()

export const post = (path: string, body: object = {}): Promise<unknown> =>
  open(path, { method: "POST", body: JSON.stringify(body) })

export const patch = (path: string, body: object): Promise<unknown> =>
  open(path, { method: "PATCH", body: JSON.stringify(body) })

export type Query = Readonly<Record<string, string | number | null | undefined>>

/** A path under a goal. The API and the page's own addresses share the form. */
export const goalPath = (goalId: string, rest = "", query: Query = {}): string => {
  const search = new URLSearchParams()
  for (const [name, value] of Object.entries(query)) {
    if (value !== undefined && value !== null) search.set(name, String(value))
  }
  return `/goals/${encodeURIComponent(goalId)}${rest}${search.size > 0 ? `?${search}` : ""}`
}
