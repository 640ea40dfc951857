/** An HTTP server on loopback that records what it is sent, and answers as the test says. */
import { type IncomingHttpHeaders, createServer } from "node:http"
import type { AddressInfo } from "node:net"
import { buffer } from "node:stream/consumers"
import { onTestFinished } from "vitest"
import type { Options, Sandbox } from "./cli.ts"

export interface Received {
  method: string
  url: URL
  headers: IncomingHttpHeaders
  bytes: Buffer
  /** The body, if it is JSON. */
  json: ReturnType<typeof JSON.parse>
}

/** `drop` cuts the connection, and `hang` never answers. A body that is no string is sent as JSON. */
export type Answer = { status?: number; headers?: Record<string, string>; body?: unknown } | "drop" | "hang"

export const receiver = async (answer: (request: Received) => Answer | Promise<Answer> = () => ({ body: "ok" })) => {
  const requests: Array<Received> = []
  const server = createServer(async (request, response) => {
    const bytes = await buffer(request).catch(() => undefined)
    if (bytes === undefined) return
    const { headers, method = "" } = request
    const json = headers["content-type"]?.includes("json") ? JSON.parse(bytes.toString()) : undefined
    const received = { method, url: new URL(request.url ?? "", url), headers, bytes, json }
    requests.push(received)
    const reply = await answer(received)
    if (reply === "hang") return
    if (reply === "drop") return void request.socket.destroy()
    response.writeHead(reply.status ?? 200, reply.headers)
    response.end(typeof reply.body === "string" ? reply.body : JSON.stringify(reply.body))
  })
  await new Promise<void>((listening) => server.listen(0, "127.0.0.1", listening))
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`
  onTestFinished(() => {
    server.closeAllConnections()
    server.close()
  })
  return { url, requests }
}

/** Runs loopx with `--format json` without blocking this process, which the server needs. */
export const ask = async (box: Sandbox, args: ReadonlyArray<string>, options?: Options) => {
  const result = await box.runAsync([...args, "--format", "json"], options)
  return { ...result, body: JSON.parse(result.stdout.trim().split("\n").at(-1) || "null") }
}
