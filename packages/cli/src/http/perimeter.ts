/** What every request passes before its route: Host, Origin and size. Every response leaves with the same policy. */
import { isIP } from "node:net"
import { Text } from "@loopx/core"
import { ByteSize, Cause, Effect } from "effect"
import { HttpIncomingMessage, HttpServerError, HttpServerRequest, HttpServerResponse } from "effect/http"
import { HttpApiError } from "effect/http-api"
import { failure, unknownRoute } from "./failure.ts"

type Response = HttpServerResponse.HttpServerResponse

const largestBody = 1024 * 1024

const policy = {
  "content-security-policy":
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; font-src 'self'; connect-src 'self'; " +
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'",
  "cross-origin-opener-policy": "same-origin",
  "cross-origin-resource-policy": "same-origin",
  "referrer-policy": "no-referrer",
  "x-content-type-options": "nosniff",
  "cache-control": "no-store",
}

export const isLoopback = (address: string): boolean => /^(?:localhost|127(?:\.\d{1,3}){3}|::1)$/.test(address)

export interface Reach {
  /** The address that the server listens on. */
  readonly address: string
  /** Further names that it answers to. */
  readonly allowedHosts: ReadonlyArray<string>
}

/** A foreign page can point its own name at this machine, so names are listed. An address is nobody's to repoint. */
const answersTo = ({ address, allowedHosts }: Reach, host: string): boolean => {
  const name = /^(?:\[(.+)\]|([^:]+))(?::\d+)?$/.exec(host)?.slice(1).join("") ?? ""
  const listed = [address, ...allowedHosts].some((allowed) => allowed.toLowerCase() === name)
  return isLoopback(name) || listed || (!isLoopback(address) && isIP(name) !== 0)
}

const tooLarge = (): Response =>
  failure(413, {
    code: "body_too_large",
    problem: "The request's body is larger than 1 MiB.",
    hint: "Send less, such as a reference to a file in place of its content.",
  })

const objection = (reach: Reach, { headers }: HttpServerRequest.HttpServerRequest): Response | undefined => {
  const host = headers.host?.toLowerCase() ?? ""
  if (!answersTo(reach, host)) {
    return failure(403, {
      code: "host_not_allowed",
      problem: `This server does not answer to the name "${Text.oneLine(host, 80)}".`,
      hint: "Use the address that `loopx dashboard` printed, or start it with --allow-host NAME.",
    })
  }
  if (headers.origin !== undefined && ![`http://${host}`, `https://${host}`].includes(headers.origin)) {
    return failure(403, {
      code: "origin_not_allowed",
      problem: "A page from another origin may not use this server.",
      hint: "Call it from a program, or from the dashboard itself.",
    })
  }
  return Number(headers["content-length"]) > largestBody ? tooLarge() : undefined
}

const notJson = (): Response =>
  failure(415, {
    code: "not_json",
    problem: "The request's body has to be JSON.",
    hint: "Send the header Content-Type: application/json.",
  })

const malformed = ({ kind, cause }: HttpApiError.HttpApiSchemaError): Response =>
  failure(400, {
    code: "bad_request",
    problem: `The request's ${kind === "Payload" ? "body" : kind.toLowerCase()} is not valid: ${Text.oneLine(cause.message, 400)}.`,
    hint: "/api/openapi.json describes every request.",
  })

const unhandled = (cause: Cause.Cause<unknown>): Effect.Effect<Response> => {
  if (Cause.hasInterruptsOnly(cause)) return Effect.interrupt
  const error = Cause.squash(cause)
  if (HttpApiError.HttpApiSchemaError.is(error) && error.kind !== "Body") return Effect.succeed(malformed(error))
  const reason = HttpServerError.isHttpServerError(error) ? error.reason._tag : undefined
  // A body that announces no length fails to be read once it passes the limit.
  if (reason === "RequestParseError") return Effect.succeed(tooLarge())
  if (reason === "RouteNotFound") return Effect.succeed(unknownRoute())
  const hint = "The terminal of `loopx dashboard` shows where."
  return Effect.as(
    Effect.logError(Text.redact(Cause.pretty(cause))),
    failure(500, { code: "unexpected", problem: "Unexpected failure.", hint }),
  )
}

export const perimeter = <E, R>(
  reach: Reach,
  router: Effect.Effect<Response, E, R>,
): Effect.Effect<Response, never, R | HttpServerRequest.HttpServerRequest> =>
  Effect.flatMap(HttpServerRequest.HttpServerRequest, (request) => {
    const refusal = objection(reach, request)
    return refusal ? Effect.succeed(refusal) : router
  }).pipe(
    Effect.provideService(HttpIncomingMessage.MaxBodySize, ByteSize.bytes(largestBody)),
    Effect.catchCause(unhandled),
    Effect.map((response) => (response.status === 415 ? notJson() : response)),
    Effect.map(HttpServerResponse.setHeaders(policy)),
  )
