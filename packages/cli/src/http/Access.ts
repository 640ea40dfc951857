/** From a token to a `Caller`. What a caller may do is for the services to say, as it is on the command line. */
import { type LoopxError, Refused } from "@loopx/core"
import type { Caller } from "@loopx/interpreter"
import { Context, Effect, Layer, Redacted } from "effect"
import { HttpRouter, HttpServerRequest, type HttpServerResponse } from "effect/http"
import { HttpApiBuilder, HttpApiMiddleware, HttpApiSecurity } from "effect/http-api"
import { type Bearer, Tokens } from "./Tokens.ts"
import { failure, failureOf, failures, unknownRoute } from "./failure.ts"

type Response = HttpServerResponse.HttpServerResponse

export interface SessionService {
  readonly bearer: Bearer
  /** False once the token has been revoked. */
  readonly isValid: Effect.Effect<boolean>
}

export class Session extends Context.Service<Session, SessionService>()("@loopx/cli/Session") {}

export class Access extends HttpApiMiddleware.Service<Access, { provides: Session }>()("@loopx/cli/Access", {
  security: { token: HttpApiSecurity.bearer },
  error: failures,
}) {}

export const unauthorized = (): Response =>
  failure(401, {
    code: "unauthorized",
    problem: "This needs a valid token.",
    hint: "Send Authorization: Bearer TOKEN. `loopx token owner` prints the owner's, and `loopx token create` an agent's.",
  })

export const layer: Layer.Layer<Access, never, Tokens> = Layer.effect(
  Access,
  Tokens.useSync((tokens) => ({
    token: Effect.fnUntraced(function* (route, { credential }) {
      const identify = tokens.identify(Redacted.value(credential))
      const found = yield* Effect.result(identify)
      if (found._tag === "Failure") return failureOf(found.failure)
      if (found.success === undefined) return unauthorized()
      const isValid = Effect.match(identify, { onFailure: () => false, onSuccess: (bearer) => bearer !== undefined })
      return yield* Effect.provideService(route, Session, { bearer: found.success, isValid })
    }),
  })),
)

/** Without a token, a route that does not exist looks like any other. */
export const otherRoutes: Layer.Layer<never, never, HttpRouter.HttpRouter | Tokens> = HttpRouter.use(
  Effect.fnUntraced(function* (router) {
    const tokens = yield* Tokens
    const respond = HttpApiBuilder.securityDecode(HttpApiSecurity.bearer).pipe(
      Effect.flatMap((credential) => tokens.identify(Redacted.value(credential))),
      Effect.match({ onFailure: failureOf, onSuccess: (bearer) => (bearer ? unknownRoute() : unauthorized()) }),
    )
    yield* router.add("*", "/api/*", respond)
  }),
)

/** A result as the CLI prints it, where a field without a value is left out and does not become null. */
export const answer = <A, R>(request: Effect.Effect<A, LoopxError, R>): Effect.Effect<A | Response, never, R> =>
  Effect.match(request, { onFailure: failureOf, onSuccess: (result): A => JSON.parse(JSON.stringify(result)) })

/** An agent's token opens one goal. Its `Loopx-Turn-Id` header fences a write, as `LOOPX_TURN_ID` does in a shell. */
export const callerOf = Effect.fnUntraced(function* (
  goalId: string,
): Effect.fn.Return<Caller, Refused, Session | HttpServerRequest.HttpServerRequest> {
  const { bearer } = yield* Session
  if (bearer === "owner") return { goalId }
  const { headers } = yield* HttpServerRequest.HttpServerRequest
  if (bearer.goal_id === goalId)
    return { goalId, agentId: bearer.agent_id, turnId: headers["loopx-turn-id"] || undefined }
  return yield* new Refused({
    code: "agent_mismatch",
    problem: `This token is for goal ${bearer.goal_id} alone.`,
    hint: "Ask the owner for a token for the other goal.",
  })
})

/** Answers a request about one goal, in the name of the token's bearer. */
export const inGoal = <A, R>(
  params: { readonly goal_id: string },
  request: (caller: Caller) => Effect.Effect<A, LoopxError, R>,
): Effect.Effect<A | Response, never, R | Session | HttpServerRequest.HttpServerRequest> =>
  answer(Effect.flatMap(callerOf(params.goal_id), request))

/** The agent that a request is about. The owner may name any, and an agent only itself. */
export const naming = (caller: Caller, agentId: string | undefined): Effect.Effect<Caller, Refused> =>
  agentId === undefined || (caller.agentId ?? agentId) === agentId
    ? Effect.succeed({ ...caller, agentId: caller.agentId ?? agentId })
    : new Refused({
        code: "agent_mismatch",
        problem: `This token acts as agent ${caller.agentId}, so it cannot act as another.`,
        hint: "Leave out agent_id.",
      })
