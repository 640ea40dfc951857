/** How one of the owner's commands ended. */
import { Schema } from "effect"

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
