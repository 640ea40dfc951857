/** Scripted agents, and the real run loop around them. */
import { Effect, Layer } from "effect"
import { Runner, Todos, Turns } from "../../src/index.ts"
import * as Testing from "../../src/testing/index.ts"
import { owner } from "./table.ts"

export const idles: Testing.AgentScript = () => Effect.void

/** Makes these edits, or writes a file named after its todo, and claims completion. */
export const delivers =
  (edits?: Testing.Edits): Testing.AgentScript =>
  ({ caller, todoId, edit }) =>
    Effect.andThen(edit(edits ?? { [todoId]: "done" }), Todos.complete(caller, todoId))

/** Plans with one script, and delivers otherwise. */
export const plans =
  (plan: Testing.AgentScript): Testing.AgentScript =>
  (turn) =>
    (turn.todoId === "" ? plan : delivers())(turn)

/** Runs until idle. `outcomes` are those of the turns that this run took, oldest first. */
export const run = (agent: Testing.AgentScript, options: Partial<Runner.Options> = {}) =>
  Effect.gen(function* () {
    const before = (yield* Turns.list(owner)).length
    const { stopped } = yield* Runner.run({
      goalId: "g",
      agentIds: ["main"],
      untilIdle: true,
      maxTurns: 40,
      ...options,
    })
    const turns = (yield* Turns.list(owner)).toReversed().slice(before)
    const prompts = (yield* Testing.HostCalls).map(({ request }) => request.prompt)
    return { stopped, turns, prompts, outcomes: turns.map(({ outcome }) => outcome).join(" ") }
  }).pipe(Effect.provide(Layer.fresh(Testing.layerHost(agent))))

export const once = (agent: Testing.AgentScript) => run(agent, { maxTurns: 1 })
