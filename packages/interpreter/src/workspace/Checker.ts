/** The port through which loopx runs the owner's commands: checks, acceptance and monitors. */
import { Context, type Effect, Schema } from "effect"
import type { Fault } from "@loopx/core"

/** How a command ended. */
export const CheckResult = Schema.Struct({
  command: Schema.String,
  /** Null when the command ran out of time. */
  exit_code: Schema.NullOr(Schema.Int),
  /** The end of what it printed, with credentials masked. */
  output: Schema.String,
  /** A hash of the exit code and all of standard output. */
  digest: Schema.String,
  duration_ms: Schema.Finite,
})
export type CheckResult = typeof CheckResult.Type

export const passed = (result: CheckResult): boolean => result.exit_code === 0

/** A command for the `Checker` to run. */
export interface CheckRequest {
  readonly command: string
  readonly cwd: string
  readonly timeoutMs: number
  /** Added to the command's environment. */
  readonly env?: Readonly<Record<string, string>>
}

/** Runs checks, acceptance commands and monitors. Provide your own to run them elsewhere, such as in a container. */
export class Checker extends Context.Service<
  Checker,
  { readonly run: (request: CheckRequest) => Effect.Effect<CheckResult, Fault> }
>()("@loopx/interpreter/Checker") {}
