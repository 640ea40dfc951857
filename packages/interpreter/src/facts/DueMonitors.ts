/** Which monitors are due. */
import { Effect } from "effect"
import type { Fault, Machine, Refused } from "@loopx/core"
import { type Types, machine } from "../machines/MonitorMachine.ts"
import { enforce } from "../machines/Rules.ts"
import { about } from "../machines/Subject.ts"
import type { Monitor, Todo } from "../model/Todo.ts"
import type { Steps } from "../store/Rows.ts"
import type { View } from "../store/View.ts"

export const tick = (view: View, monitor: Monitor): Effect.Effect<Machine.Transition<Types>, Fault | Refused> =>
  enforce(
    machine,
    "future",
    {
      _tag: "Tick",
      expired: monitor.expires_at !== undefined && monitor.expires_at <= view.at,
      due: monitor.next_due_at <= view.at,
      hasCommand: monitor.command !== undefined,
    },
    "The monitor",
  )

export interface Due {
  readonly todo: Todo
  readonly rule: Machine.Interpretation<Types>
}

/** The monitors whose time has come, to be polled, observed or ended. */
export const due = Effect.fnUntraced(function* (view: View): Steps<ReadonlyArray<Due>> {
  const all: Array<Due> = []
  for (const lane of ["polled", "observed"] as const) {
    for (const todo of yield* view.timed(lane, { until: view.at })) {
      if (todo.monitor) all.push({ todo, rule: (yield* about({ todo }, tick(view, todo.monitor))).interpretation })
    }
  }
  return all
})
