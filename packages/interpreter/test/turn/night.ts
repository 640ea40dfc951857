/** Runs on the test clock, with a host that does something else on each call. */
import { Effect, Fiber, Layer } from "effect"
import { TestClock } from "effect/testing"
import { AgentHost, type EndEvent } from "@loopx/core"
import { Notifications, Projections, Runner, Todos, Turns } from "../../src/index.ts"
import * as Testing from "../../src/testing/index.ts"
import { delivers } from "../machines/agents.ts"
import { minutes, owner } from "../machines/table.ts"

export const midnight = Date.UTC(2030, 0, 1)

export const ends =
  (outcome: EndEvent["outcome"], more: Partial<EndEvent> = {}): Testing.AgentScript =>
  ({ emit }) =>
    emit({ type: "end", outcome, detail: "Its own words.", ...more })

export const limit = (minute: number) => ends("unavailable", { cause: "limit", resetsAt: midnight + minutes(minute) })

export const spends: Testing.AgentScript = ({ emit }) => emit({ type: "usage", input_tokens: 10 })
export const hangs: Testing.AgentScript = () => Effect.never

export const inOrder =
  (...steps: Array<Testing.AgentScript>): Testing.AgentScript =>
  (turn) =>
    Effect.forEach(steps, (step) => step(turn))

/** It delivers once its scripts are used up. `calls` are seconds since midnight. */
export const hostOf = Effect.fnUntraced(function* (scripts: Array<Testing.AgentScript>, more = {}) {
  const calls: Array<number> = []
  const layer = Testing.layerHost((turn) => (scripts[calls.push((turn.at - midnight) / 1000) - 1] ?? delivers())(turn))
  return { calls, host: { ...(yield* Effect.provide(AgentHost, Layer.fresh(layer))), ...more } }
})

export const breathe = Effect.replicateEffect(Effect.yieldNow, 30, { discard: true })

/** Time moves only once the run has done what it can. */
export const runWith = Effect.fnUntraced(function* (host, options: Partial<Runner.Options> = {}, stepMs = 1000) {
  let waiting = false
  const onEvent = (event: Runner.Event) => {
    waiting = event.type === "waiting"
    return options.onEvent?.(event) ?? Effect.void
  }
  const run = Runner.run({ goalId: "g", agentIds: ["main"], ...options, onEvent })
  const running = yield* Effect.forkChild(Effect.provideService(run, AgentHost, host))
  const ticking = Effect.forever(Effect.andThen(breathe, () => TestClock.adjust(waiting ? minutes(5) : stepMs)))
  return yield* Effect.raceFirst(Fiber.join(running), ticking)
})

export const turns = Effect.map(Turns.list(owner), (all) => all.toReversed())

export const story = Effect.map(turns, (all) => all.map(({ cause, outcome }) => cause ?? outcome).join(" "))

export const attempts = Effect.map(Todos.list(owner), (all) => all.reduce((sum, todo) => sum + (todo.attempts ?? 0), 0))

export const status = Projections.goalStatus(owner)

export const listen = Notifications.set(owner, { name: "me", target: { type: "command", command: "true" } })

export const notices = Notifications.undelivered(owner, "me")
