/** The guard as an onlooker: it reads events that it cannot stop, from a transcript or from a running host. */
import type { Trace } from "@loopx/core"
import { createGuard } from "./createGuard.ts"
import { ackTool, type Intervention } from "./interventions.ts"
import type { Middleware } from "./middleware.ts"
import type { Settings } from "./settings.ts"
import { blank, type Draft, type State } from "./state.ts"
import type { Status } from "./status.ts"
import type { Input } from "./step.ts"

/** Where the guard would have stepped in. */
export interface ReplayedIntervention extends Intervention {
  /** Where the event stood: the position given with it, else its number, counted from 1. */
  readonly position: number
}

/** A replay under way: `push` it the events in order. */
export interface Replay {
  readonly push: (event: Trace.Event, position?: number) => ReplayedIntervention | undefined
  readonly status: () => Status
}

const onlooking: Draft = { ...blank, onlooker: true }
/** Where a guard starts that cannot stop calls. */
export const onlookerState: State = onlooking

/** The host's own guard answers a call to `loop_ack`, perhaps under a server's prefix. An onlooker has to follow suit. */
export const ackOf = (event: Trace.Event): Input | undefined =>
  event.type === "call" && event.tool.endsWith(ackTool) ? { type: "ack", why: "" } : undefined

/** A replay that takes one event at a time and keeps none of them. `onFault` hears if the guard itself fails. */
export const createReplay = (
  settings: Partial<Settings> = {},
  onFault?: (message: string) => void,
  middleware: ReadonlyArray<Middleware> = [],
): Replay => {
  const guard = createGuard(settings, onlookerState, middleware)
  let count = 0
  return {
    push: (event, position) => {
      count++
      const { intervention, fault } = guard.send(event)
      if (fault !== undefined) onFault?.(fault)
      if (intervention) return { ...intervention, position: position ?? count }
      const ack = ackOf(event)
      if (ack) guard.send(ack)
      return undefined
    },
    status: guard.status,
  }
}

/** Where the guard would have stepped in. */
export const replay = (
  events: Iterable<Trace.Event>,
  settings: Partial<Settings> = {},
  middleware: ReadonlyArray<Middleware> = [],
): ReadonlyArray<ReplayedIntervention> => {
  const { push } = createReplay(settings, undefined, middleware)
  const found: Array<ReplayedIntervention> = []
  for (const event of events) {
    const intervention = push(event)
    if (intervention) found.push(intervention)
  }
  return found
}
