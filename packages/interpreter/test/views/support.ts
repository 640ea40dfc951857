import { Effect, Layer } from "effect"
import { Interpreter, type Machine } from "@loopx/core"
import { Goals } from "../../src/index.ts"
import * as Testing from "../../src/testing/index.ts"

export const owner = { goalId: "g" }
export const agent = { goalId: "g", agentId: "main" }

/** Runs a scenario in memory, on a goal that is connected. */
export const scenario = <A, E>(body: () => Effect.fn.Return<A, E, Testing.Services>, options: Testing.Options = {}) =>
  Effect.andThen(Goals.connect({ goalId: "g", objective: "Ship" }), Effect.gen(body)).pipe(
    Effect.provide(Testing.layer(options)),
  )

/** The moves that a machine makes while `body` runs, as "from > rule: decision > to". */
export const movesOf = <T extends Machine.Types, A, E, R>(
  machine: Machine.Machine<T>,
  body: Effect.Effect<A, E, R>,
) => {
  const moves: Array<string> = []
  const watch: Layer.Layer<never> = Interpreter.layer(
    machine,
    (next) => (snapshot, input) =>
      Effect.tap(next(snapshot, input), ({ state, interpretation: { rule, decision } }) =>
        Effect.sync(() => moves.push(`${snapshot.state} > ${rule}: ${decision} > ${state}`)),
      ),
  )
  return Effect.as(Effect.provide(body, watch), moves)
}

export const rulesLeftOut = ({ rules }: Machine.Description, rows: ReadonlyArray<readonly [string, ...unknown[]]>) =>
  rules.map(({ name }) => name).filter((name) => !rows.some(([move]) => move.includes(`> ${name}:`)))

export const codeOf = <A, E extends { code: string }, R>(request: Effect.Effect<A, E, R>) =>
  Effect.map(Effect.flip(request), ({ code }) => code)
