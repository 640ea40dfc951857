/** The limits of middleware: it may not write, and it cannot keep a turn from being recorded. */
import { Cause, Context, Effect, Option } from "effect"
import { Fault, type LoopxError, Refused } from "@loopx/core"

/** A refusal by a rule, as opposed to one by the store or the workspace. */
export class RefusedByRule extends Refused {}

/** While false, the tables decide alone. */
export const Heard: Context.Reference<boolean> = Context.Reference("@loopx/interpreter/Policies/Heard", {
  defaultValue: () => true,
})

/** True within middleware. */
export const Deciding: Context.Reference<boolean> = Context.Reference("@loopx/interpreter/Policies/Deciding", {
  defaultValue: () => false,
})

/** The write would nest in the transaction that asked, and leave it with an outdated goal. */
export const forbidWrite: Effect.Effect<void, Fault> = Deciding.use((deciding) =>
  deciding
    ? new Fault({
        code: "write_in_middleware",
        problem: "Middleware tried to write through loopx's services, while loopx was waiting for its decision.",
        hint: "Have it put what it wants done on a queue, and write from a fiber that was started outside it.",
      })
    : Effect.void,
)

/** Whether middleware may be why a step of loopx's own failed: it refused, decided the impossible, or died. */
export const objected = (cause: Cause.Cause<unknown>): boolean => {
  const error = Option.getOrUndefined(Cause.findErrorOption(cause))
  return (
    error instanceof RefusedByRule ||
    (error instanceof Fault && error.code === "cannot_carry_out") ||
    Cause.hasDies(cause)
  )
}

export const unheard = <A, E, R>(effect: Effect.Effect<A, E, R>): Effect.Effect<A, E, R> =>
  Effect.provideService(effect, Heard, false)

/** Runs `effect` again without middleware, if that objects. A failure has to leave nothing written. */
export const insisting = <A, E, R>(effect: Effect.Effect<A, E, R>): Effect.Effect<A, E, R> =>
  Effect.catchCauseIf(effect, objected, () => unheard(effect))

/** As `insisting`, but the objection is still the result. */
export const underProtest = <A, R>(effect: Effect.Effect<A, LoopxError, R>): Effect.Effect<A, LoopxError, R> =>
  Effect.catchCauseIf(effect, objected, (cause) => Effect.andThen(unheard(effect), Effect.failCause(cause)))
