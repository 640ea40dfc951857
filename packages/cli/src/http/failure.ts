/** Failures over HTTP: the body that the CLI prints, under a status that says who can put it right. */
import { type LoopxError, Text } from "@loopx/core"
import { Schema } from "effect"
import { HttpServerResponse } from "effect/http"

const meanings = {
  400: "The request is malformed.",
  401: "The token is missing or not valid.",
  403: "The token, the Host or the Origin is not allowed this.",
  404: "There is no such goal, todo, turn or route.",
  409: "A machine's rule refused it. Nothing changed.",
  413: "The body is too large.",
  415: "The body is not JSON.",
  500: "Something that loopx depends on broke.",
}

const Failure = Schema.Struct({
  error: Schema.Struct({ code: Schema.String, message: Schema.String, hint: Schema.String }).annotate({
    identifier: "Error",
  }),
})

export const failures = Object.entries(meanings).map(([status, description]) =>
  Failure.annotate({ httpApiStatus: Number(status), description }),
)

export const failure = (
  status: keyof typeof meanings,
  { code, problem, hint }: Pick<LoopxError, "code" | "problem" | "hint">,
): HttpServerResponse.HttpServerResponse =>
  HttpServerResponse.jsonUnsafe(
    { error: { code, message: problem, hint } },
    { status, headers: status === 401 ? { "www-authenticate": "Bearer" } : {} },
  )

export const unknownRoute = (): HttpServerResponse.HttpServerResponse =>
  failure(404, {
    code: "unknown_route",
    problem: "There is no such route.",
    hint: "The page is at /, and /api/openapi.json lists the API.",
  })

const missing = /^unknown_(?:goal|todo|turn)$/
/** Refusals for who is asking. The others depend on the state of things. */
const forbidden = /^(?:owner_only|not_your_turn|agent_mismatch)$/

export const failureOf = (error: LoopxError): HttpServerResponse.HttpServerResponse => {
  switch (error._tag) {
    case "InvalidInput":
      return failure(missing.test(error.code) ? 404 : 400, error)
    case "Refused":
      return failure(forbidden.test(error.code) ? 403 : 409, error)
    case "Fault":
      return failure(500, { code: error.code, problem: Text.redact(error.problem), hint: error.hint })
  }
}
