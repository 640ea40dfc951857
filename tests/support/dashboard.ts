/** Starts `loopx dashboard` in a sandbox, and calls its API. */
import type { Options, Sandbox } from "./cli.ts"

export const dashboardLink = /(http:\/\/[\d.]+:\d+)\/#token=(\w+)\s/

/** Gives `{ status, body }`. A request with a body is a POST unless its line says otherwise, as in "PATCH /path". */
export const client =
  (origin: string, token: string, headers: Record<string, string> = {}) =>
  async (line: string, body?: unknown) => {
    const [path, method = body === undefined ? "GET" : "POST"] = line.split(" ").reverse()
    const response = await fetch(`${origin}/api${path}`, {
      method,
      // The tests block their event loop for long enough that the server closes an idle connection unnoticed.
      headers: {
        authorization: `Bearer ${token}`,
        "content-type": "application/json",
        connection: "close",
        ...headers,
      },
      body: body === undefined ? undefined : JSON.stringify(body),
    })
    return { status: response.status, body: await response.json() }
  }

export const startDashboard = async (box: Sandbox, flags = ["--port", "0", "--no-open"], options?: Options) => {
  const process = box.spawn(["dashboard", ...flags], options)
  const [, origin, token] = await process.waitFor(dashboardLink)
  const url = `${origin}/#token=${token}`
  return { process, url, origin, port: new URL(origin).port, token, owner: client(origin, token) }
}
