import { expect, it } from "@effect/vitest"
import { Clock, Effect, Exit, Fiber, Scope } from "effect"
import { TestClock } from "effect/testing"
import { Gates, Goals, Notifications, type Store } from "../../src/index.ts"
import { Sqlite } from "../../src/internal.ts"
import { amend } from "../../src/services/Transactions.ts"
import * as Channels from "../../src/views/notify/Channels.ts"

const owner = { goalId: "ship" }

const setUp = Effect.fnUntraced(function* (...names: Array<string>) {
  yield* Goals.connect({ ...owner, objective: "Ship it" })
  for (const name of names) yield* Notifications.set(owner, { name, target: { type: "command", command: name } })
})

const question = (text: string) => Gates.open(owner, { text, global_gate: true })

/** Records every try as `channel text second`. */
const receiver = (answer: (channel: string, tries: number) => Effect.Effect<void, Notifications.Undelivered>) => {
  const tries: Array<string> = []
  const sender: Notifications.Sender<never> = {
    reaches: () => true,
    send: (target, notice) =>
      Effect.flatMap(Clock.currentTimeMillis, (now) => {
        const channel = target.type === "command" ? target.command : ""
        return answer(channel, tries.push(`${channel} ${notice.text} ${Math.floor(now / 1000)}`))
      }),
  }
  return { tries, serve: Notifications.serve({ sender, flushMs: 5000 }) }
}

const pass = (seconds: number) => Effect.repeat(TestClock.adjust(250), { times: seconds * 4 - 1 })
const down = (retryAfterMs?: number) => Effect.fail(new Notifications.Undelivered({ reason: "Down.", retryAfterMs }))

const test = <E>(name: string, body: () => Effect.fn.Return<void, E, Store | Scope.Scope>) =>
  it.effect(name, () => Effect.gen(body).pipe(Effect.scoped, Effect.provide(Sqlite.layerMemory)))

test("backs off, waits as long as it is told, and repeats nothing that arrived", function* () {
  yield* setUp("a")
  yield* Effect.forEach(["One", "Two", "Three"], question)
  const { tries, serve } = receiver((_, n) => (n === 1 || n > 5 ? Effect.void : down(n === 5 ? 30_000 : undefined)))
  yield* serve
  yield* pass(45)
  expect(tries).toEqual(["a One 0", "a Two 0", "a Two 1", "a Two 3", "a Two 7", "a Two 37", "a Three 37"])
})

test("a receiver that hangs holds up neither other channels nor the end", function* () {
  yield* setUp("hung", "well")
  const { tries, serve } = receiver((channel) => (channel === "hung" ? Effect.never : Effect.void))
  const scope = yield* Scope.make()
  yield* Scope.provide(serve, scope)
  yield* question("One")
  yield* pass(1)
  yield* question("Two")
  const closing = yield* Effect.forkChild(Scope.close(scope, Exit.void))
  yield* pass(6)
  yield* Fiber.join(closing)
  expect(tries.toSorted()).toEqual(["hung One 0", "well One 0", "well Two 1"])

  const next = receiver(() => Effect.void)
  yield* Effect.scoped(next.serve)
  expect(next.tries).toEqual(["hung One 7", "hung Two 7"])
})

test("takes over the claim of a process that died, after a minute", function* () {
  yield* setUp("a")
  yield* question("One")
  yield* amend(owner, function* (tx) {
    const [channel] = yield* Channels.all(tx)
    yield* Channels.put(tx, "a", { ...channel, claim: { token: "dead", until: new Date(60_000).toISOString() } })
  })
  const { tries, serve } = receiver(() => Effect.void)
  yield* serve
  yield* pass(62)
  expect(tries).toEqual(["a One 60"])
})

test("picks up a channel that is set while it runs", function* () {
  yield* setUp()
  const { tries, serve } = receiver(() => Effect.void)
  yield* serve
  yield* question("Before")
  yield* pass(1)
  yield* Notifications.set(owner, { name: "a", target: { type: "command", command: "a" } })
  yield* question("After")
  yield* pass(4)
  expect(tries).toEqual(["a After 3"])
})
