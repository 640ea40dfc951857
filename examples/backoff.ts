// A week of backoff on the test clock. A heartbeat asks while a question is open, and slows down as it is told to.
import { Gates, Goals, Quota, Todos } from "@loopx/interpreter"
import * as Testing from "@loopx/interpreter/testing"
import { Console, Duration, Effect } from "effect"
import { TestClock } from "effect/testing"

const week = Duration.toMinutes("7 days")

const program = Effect.gen(function* () {
  const owner = { goalId: "launch" }
  yield* Goals.connect({ ...owner, objective: "Launch the site" })
  yield* Todos.add(owner, { text: "Publish it" })
  const gate = yield* Gates.open(owner, { text: "May we launch?", globalGate: true })

  const waits: Array<number> = []
  for (let elapsed = 0; elapsed < week;) {
    const { scheduler_hint: hint } = yield* Quota.shouldRun(owner)
    if (hint.interval_minutes === null) break
    yield* Quota.acknowledge(owner, hint.reset_token)
    yield* TestClock.adjust(Duration.minutes(hint.interval_minutes))
    waits.push(hint.interval_minutes)
    elapsed += hint.interval_minutes
  }
  const { spent_slots } = yield* Quota.budget(owner)
  yield* Console.log(
    `${waits.length} polls, ${waits.slice(0, 4).join(", ")} … minutes apart, spent ${spent_slots} slots.`,
  )

  yield* Gates.approve(owner, gate.todo_id)
  const { should_run, scheduler_hint } = yield* Quota.shouldRun(owner)
  yield* Console.log(`After the answer: should_run=${should_run}, every ${scheduler_hint.interval_minutes} minutes.`)
})

await program.pipe(Effect.provide(Testing.layer()), Effect.runPromise)
