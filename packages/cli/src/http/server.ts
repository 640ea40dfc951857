/** The API and the page on one port, for as long as the scope lasts. */
import { createServer } from "node:http"
import { isIPv6 } from "node:net"
import * as NodeHttpServer from "@effect/platform-node/NodeHttpServer"
import { Fault, InvalidInput, type LoopxError } from "@loopx/core"
import { Project } from "@loopx/interpreter"
import { Effect, Layer, Predicate, type Scope } from "effect"
import { HttpRouter, type HttpServerError } from "effect/http"
import { reasonOf } from "@loopx/interpreter/internal"
import * as Delivery from "../notify/Delivery.ts"
import * as Output from "../shell/Output.ts"
import type { Platform } from "../shell/platform.ts"
import * as Access from "./Access.ts"
import * as Tokens from "./Tokens.ts"
import { openBrowser } from "./browser.ts"
import { routes } from "./handlers.ts"
import { page } from "./page.ts"
import { isLoopback, perimeter } from "./perimeter.ts"

export interface Options {
  /** Where the project is. Default: the working directory. */
  readonly cwd?: string | undefined
  /** Default: 4747, or any free port when that is busy. */
  readonly port?: number | undefined
  readonly address?: string | undefined
  readonly allowedHosts?: ReadonlyArray<string> | undefined
  readonly open: boolean
}

export interface Serving {
  /** The page, with the owner's token. */
  readonly url: string
  readonly port: number
  readonly token: string
}

const usualPort = 4747

const cannotListen = ({ cause }: HttpServerError.ServeError, address: string, port: number): Fault | InvalidInput =>
  Predicate.hasProperty(cause, "code") && cause.code === "EADDRINUSE"
    ? new Fault({
        code: "port_in_use",
        problem: `Port ${port} on ${address} is in use.`,
        hint: "Stop the program that has it, or choose another with --port. With --port 0, loopx finds a free one.",
      })
    : new InvalidInput({
        code: "cannot_listen",
        problem: `Could not listen on port ${port} of ${address}: ${reasonOf(cause)}.`,
        hint: "Give --listen an address of this machine, and --port a number from 1024 to 65535.",
      })

const listen = Effect.fnUntraced(function* (address: string, port: number) {
  const node = createServer()
  // Live streams never end by themselves, so stopping does not wait for them.
  const server = yield* NodeHttpServer.make(() => node, { host: address, port, disablePreemptiveShutdown: true }).pipe(
    Effect.mapError((error) => cannotListen(error, address, port)),
  )
  yield* Effect.addFinalizer(() => Effect.sync(() => node.closeAllConnections()))
  const bound = node.address()
  return { server, port: typeof bound === "object" && bound !== null ? bound.port : port }
})

export const serve = Effect.fnUntraced(function* (
  options: Options,
): Effect.fn.Return<Serving, LoopxError, Platform | Scope.Scope> {
  const { cwd, address = "127.0.0.1", allowedHosts = [] } = options
  const services = yield* Layer.build(Layer.merge(Project.layer({ cwd }), Tokens.layer(cwd)))
  const token = yield* Effect.provide(
    Tokens.Tokens.use((tokens) => tokens.owner),
    services,
  )
  const ticket = options.open ? Tokens.mint("ticket") : undefined
  const { server, port } = yield* listen(address, options.port ?? usualPort).pipe(
    Effect.catchIf(
      (error) => error.code === "port_in_use" && options.port === undefined,
      (error) => Effect.andThen(Output.note(`${error.problem} Taking a free one.`), listen(address, 0)),
    ),
  )
  const app = Layer.mergeAll(routes, Access.otherRoutes, page(token, ticket)).pipe(
    Layer.provide([Access.layer, NodeHttpServer.layerHttpServices]),
  )
  yield* HttpRouter.toHttpEffect(app).pipe(
    Effect.flatMap((router) => server.serve(perimeter({ address, allowedHosts }, router))),
    Effect.provide(services),
  )
  yield* Effect.provide(Delivery.inBackground({ cwd }), services)
  const name = address === "0.0.0.0" || address === "::" ? "localhost" : isIPv6(address) ? `[${address}]` : address
  const origin = `http://${name}:${port}`
  if (!isLoopback(address)) {
    yield* Output.note(`Listening on ${address} without TLS: whoever can read this network's traffic can read tokens.`)
  }
  if (ticket !== undefined) yield* openBrowser(`${origin}/#ticket=${ticket}`)
  return { url: `${origin}/#token=${token}`, port, token }
})
