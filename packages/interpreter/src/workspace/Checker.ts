/** The port through which loopx runs the owner's commands: checks, acceptance and monitors. */
import { Context, type Effect, Schema } from "effect"
import type { Fault } from "@loopx/core"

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

export interface CheckRequest {
  readonly command: string
  readonly cwd: string
  readonly timeoutMs: number
  /** Added to the command's environment. */
  readonly env?: Readonly<Record<string, string>>
}

export class Checker extends Context.Service<
  Checker,
  { readonly run: (request: CheckRequest) => Effect.Effect<CheckResult, Fault> }
>()("@loopx/interpreter/Checker") {}
