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
  error instanceof ApiError
    ? error
    : new ApiError(0, "loopx did not answer.", "Check that `loopx dashboard` runs. It is safe to try again.")

/** Storage is kept apart by port, which a cookie is not, and no other site can make the browser send it. */
const tokenKey = "loopx-token"

const bearing = (token: string): Record<string, string> => ({
  authorization: `Bearer ${encodeURIComponent(token.toWellFormed())}`,
  "content-type": "application/json",
})

/** Keeps a token only if the server knows it, so that a bad one never takes the place of a good one. */
export const adoptToken = async (token: string): Promise<boolean> => {
  const response = await fetch("/api/me", { headers: bearing(token) }).catch(() => undefined)
  if (response?.ok) localStorage.setItem(tokenKey, token)
  return response?.ok === true
}

/** Takes the token or the ticket out of the address, so that it is not copied along with a link. */
export const signIn = async (): Promise<"no_link" | "signed_in" | "bad_link"> => {
  const given = new URLSearchParams(location.hash.slice(1))
  const ticket = given.get("ticket")
  let token = given.get("token")
  if (token === null && ticket === null) return "no_link"
  history.replaceState(null, "", "/")
  if (token === null) {
    const response = await fetch("/ticket", { method: "POST", headers: bearing(ticket ?? "") }).catch(() => undefined)
    token = response?.ok ? (await response.json()).token : ""
  }
  return (await adoptToken(token ?? "")) ? "signed_in" : "bad_link"
}

export const open = async (path: string, init: RequestInit = {}): Promise<Response> => {
  const response = await fetch(`/api${path}`, { ...init, headers: bearing(localStorage.getItem(tokenKey) ?? "") })
  if (response.ok) return response
  const { error } = await response.json()
  throw new ApiError(response.status, error.message, error.hint)
}

export const get = async <A>(path: string): Promise<A> => (await open(path)).json()

export const post = async <A = unknown>(path: string, body: object = {}): Promise<A> =>
  (await open(path, { method: "POST", body: JSON.stringify(body) })).json()

export const patch = (path: string, body: object): Promise<unknown> =>
  open(path, { method: "PATCH", body: JSON.stringify(body) })

/** Reads server-sent events to their end, as many at a time as have come. `EventSource` cannot send a token. */
export const follow = async <A>(
  path: string,
  signal: AbortSignal,
  heard: (events: ReadonlyArray<A>) => void,
): Promise<void> => {
  const reader = (await open(path, { signal })).body?.pipeThrough(new TextDecoderStream()).getReader()
  let rest = ""
  for (let chunk = await reader?.read(); chunk && !chunk.done; chunk = await reader?.read()) {
    const lines = (rest + chunk.value).split("\n")
    rest = lines.pop() ?? ""
    heard(lines.filter((line) => line.startsWith("data:")).map((line) => JSON.parse(line.slice("data:".length))))
  }
}

export type Query = Readonly<Record<string, string | number | null | undefined>>

/** A path under a goal. The API and the page's own addresses share the form. */
export const goalPath = (goalId: string, rest = "", query: Query = {}): string => {
  const search = new URLSearchParams()
  for (const [name, value] of Object.entries(query)) {
    if (value !== undefined && value !== null) search.set(name, String(value))
  }
  return `/goals/${encodeURIComponent(goalId)}${rest}${search.size > 0 ? `?${search}` : ""}`
}
