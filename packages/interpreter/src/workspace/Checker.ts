/** The port through which loopx runs the owner's commands: checks, acceptance and monitors. */
import { Context, type Effect } from "effect"
import type { Fault } from "@loopx/core"
import type { CheckResult } from "../model/CheckResult.ts"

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
