/** The guard for programs without Effect: an object that holds the state. */
import type { Middleware } from "./middleware.ts"
import { resolveSettings, type Settings } from "./settings.ts"
import { initialState, type State } from "./state.ts"
import { type Status, status } from "./status.ts"
import { type Input, step, type Verdict } from "./step.ts"

/** A guard that holds its own state. */
export interface LoopGuard {
  /** Tell it about each event, a call before it runs, and act on the verdict. */
  readonly send: (input: Input) => Verdict
  /** Changes some settings from the next event on. */
  readonly configure: (changes: Partial<Settings>) => void
  readonly status: () => Status
  readonly state: () => State
  /** The given settings that could not be used. */
  readonly warnings: ReadonlyArray<string>
}

/** A guard for one session. It is synchronous, and needs no Effect runtime. */
export const createGuard = (
  given: Partial<Settings> = {},
  from: State = initialState,
  middleware: ReadonlyArray<Middleware> = [],
): LoopGuard => {
  const report = resolveSettings(given)
  let settings = report.settings
  let current = from
  return {
    send: (input) => {
      const { state, intervention, ack, fault } = step(current, input, settings, middleware)
      current = state
      return intervention ? { intervention } : ack ? { ack } : fault === undefined ? {} : { fault }
    },
    configure: (changes) => {
      settings = resolveSettings({ ...settings, ...changes }).settings
    },
    status: () => status(current, settings),
    state: () => current,
    warnings: report.warnings,
  }
}
