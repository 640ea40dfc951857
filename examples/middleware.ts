// Middleware that adds a policy to `should-run`: no turns at the weekend.
import { Interpreter, Machine } from "@loopx/core"
import { Goals, Machines, Quota, Todos } from "@loopx/interpreter"
import * as Testing from "@loopx/interpreter/testing"
import { Console, DateTime, Effect } from "effect"
import { TestClock } from "effect/testing"

/** Whatever consults the quota table obeys it: `Quota.shouldRun`, `Turns.begin` and `Runner.run`. */
const layerWeekdays = Interpreter.layer(Machines.quota, (next) =>
  Effect.fn(function* (snapshot, input) {
    const transition = yield* next(snapshot, input)
    const day = DateTime.getPartUtc(yield* DateTime.now, "weekDay")
    if (!Quota.callsForTurn(transition.interpretation.decision) || (day >= 1 && day <= 5)) return transition
    return Machine.overrule(transition, "weekend", {
      to: "waiting",
      decision: "external_wait",
      because: "Nobody reviews at the weekend.",
    })
  }),
)

const program = Effect.gen(function* () {
  const owner = { goalId: "csv" }
  yield* Goals.connect({ ...owner, objective: "Ship CSV export" })
  yield* Todos.add(owner, { text: "Write the exporter" })
  for (const date of ["2030-01-04", "2030-01-05", "2030-01-07"]) {
    yield* TestClock.setTime(Date.parse(date))
    const { should_run, rule, reason } = yield* Quota.shouldRun(owner)
    yield* Console.log(`${date}: should_run=${should_run} [${rule}] ${reason}`)
  }
})

await program.pipe(Effect.provide([Testing.layer(), layerWeekdays]), Effect.runPromise)
