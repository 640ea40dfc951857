/** The only ways out of the sandbox's own network: Unix sockets, to which a bridge inside it leads loopback ports. */
import { Fault } from "@loopx/core"
import { Effect, type Scope } from "effect"
import { createServer as createHttpServer, request as httpRequest } from "node:http"
import { connect, createServer, type Server, type Socket } from "node:net"
import { join } from "node:path"
import { type Duplex, pipeline } from "node:stream"

export interface Address {
  /** In lower case. One that starts with `*.` stands for every name below the rest. */
  readonly host: string
  /** Left out: 80 and 443. */
  readonly port: number | undefined
}

export const isLoopback = (host: string): boolean => ["localhost", "127.0.0.1", "[::1]"].includes(host)

/** `HOST`, `*.DOMAIN`, or either with `:PORT`. */
export const parseAddress = (text: string): Address | undefined => {
  const [, host, port] =
    /^((?:\*\.)?[\w-]+(?:\.[\w-]+)*|\[[\da-f:]+\])(?::([1-9]\d{0,4}))?$/.exec(text.toLowerCase()) ?? []
  return host === undefined || Number(port) > 65_535
    ? undefined
    : { host, port: port === undefined ? port : Number(port) }
}

export const allows = (allowed: ReadonlyArray<Address>, host: string, port: number): boolean =>
  allowed.some(
    (one) =>
      (one.host.startsWith("*.") ? host.endsWith(one.host.slice(1)) : host === one.host) &&
      (one.port === undefined ? port === 80 || port === 443 : port === one.port),
  )

const dial = (host: string, port: number): Socket =>
  connect({ host: host.replace(/^\[|\]$/g, ""), port, allowHalfOpen: true })

const splice = (inner: Duplex, outer: Duplex): void => {
  const drop = (error: unknown): void => void (error && [inner.destroy(), outer.destroy()])
  pipeline(inner, outer, drop)
  pipeline(outer, inner, drop)
}

/** An HTTP proxy. It looks at where a request goes, and never into a tunnel. */
const proxy = (allowed: ReadonlyArray<Address>, onRefusal: (address: string) => void): Server => {
  const admitted = (
    url: URL | null,
    usualPort: number,
  ): { readonly host: string; readonly port: number } | undefined => {
    if (url === null) return undefined
    const [host, port] = [url.hostname.toLowerCase(), Number(url.port || usualPort)]
    if (allows(allowed, host, port)) return { host, port }
    return void onRefusal(port === 80 || port === 443 ? host : `${host}:${port}`)
  }
  return createHttpServer({ requestTimeout: 0 }, (request, response) => {
    const url = URL.parse(request.url ?? "")
    const target = admitted(url?.protocol === "http:" ? url : null, 80)
    if (url === null || target === undefined)
      return void response.writeHead(403).end("loopx's sandbox does not allow this address.\n")
    const headers = { ...request.headers, host: url.host }
    const onward = httpRequest(url, { method: request.method, headers, agent: false }, (answer) =>
      pipeline(answer, response.writeHead(answer.statusCode ?? 502, answer.headers), () => onward.destroy()),
    )
    pipeline(
      request,
      onward.on("error", () => response.destroy()),
      () => {},
    )
  }).on("connect", (request, inner, head) => {
    inner.on("error", () => inner.destroy())
    // A scheme without a usual port keeps the one that is given.
    const target = admitted(URL.parse(`tunnel://${request.url}`), 443)
    if (target === undefined) return void inner.end("HTTP/1.1 403 Forbidden by loopx's sandbox\r\n\r\n")
    const outer = dial(target.host, target.port).on("error", () => inner.destroy())
    outer.once("connect", () => {
      inner.write("HTTP/1.1 200 OK\r\n\r\n")
      outer.write(head)
      splice(inner, outer)
    })
  })
}

const serve = (server: Server, path: string): Effect.Effect<void, Fault, Scope.Scope> => {
  const open = new Set<Socket>()
  server.on("connection", (socket) => open.add(socket.once("close", () => open.delete(socket))))
  const listening = Effect.callback<void, Fault>((resume) => {
    server.listen(path, () => resume(Effect.void))
    server.on("error", (cause) => {
      const problem = `The sandbox could not listen on ${path}: ${cause.message}.`
      resume(
        Effect.fail(
          new Fault({ code: "sandbox_failed", problem, hint: "Point TMPDIR to a folder with a short path.", cause }),
        ),
      )
    })
  })
  return Effect.acquireRelease(listening, () =>
    Effect.sync(() => {
      server.close()
      for (const socket of open) socket.destroy()
    }),
  )
}

/** Where programs in the sandbox find the proxy. Nothing else is likely to want this port. */
export const proxyPort = 31_280

/** Opens a socket in `folder` for each port that the sandbox is to have, named after it: the proxy, and allowed local servers. */
export const openNetwork = Effect.fnUntraced(function* (
  folder: string,
  allowed: ReadonlyArray<Address>,
  onRefusal: (address: string) => void,
): Effect.fn.Return<void, Fault, Scope.Scope> {
  const servers = new Map([[proxyPort, proxy(allowed, onRefusal)]])
  for (const { host, port } of allowed) {
    if (port !== undefined && isLoopback(host) && !servers.has(port))
      servers.set(
        port,
        createServer({ allowHalfOpen: true }, (inner) => splice(inner, dial(host, port))),
      )
  }
  for (const [port, server] of servers) yield* serve(server, join(folder, `${port}`))
})

/**
 * For `node -e`, with the sockets' folder and a command. It leads each port to its socket, and then runs the command.
 * It outlasts a SIGTERM, because the sandbox ends with it and the command is due its time to stop.
 */
export const bridge: string = `
const [folder, command, ...args] = process.argv.slice(1)
const net = require("node:net")
const lead = (port) => new Promise((ready, fail) => net.createServer({ allowHalfOpen: true }, (near) => {
  const far = net.connect({ path: folder + "/" + port, allowHalfOpen: true })
  for (const [from, to] of [[near, far], [far, near]]) from.on("error", () => to.destroy()).pipe(to)
}).on("error", fail).listen(Number(port), "127.0.0.1", ready))
process.on("SIGTERM", () => {})
Promise.all(require("node:fs").readdirSync(folder).map(lead)).then(() =>
  require("node:child_process").spawn(command, args, { stdio: "inherit" })
    .on("error", (error) => { console.error("In the sandbox: " + error.message); process.exit(127) })
    .on("exit", (code, signal) => process.exit(code ?? 128 + require("node:os").constants.signals[signal])))`
