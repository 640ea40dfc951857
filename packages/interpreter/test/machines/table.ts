/** A machine's table as a test: each row acts through the public services, and names the steps that it must cause. */
import { expect, it } from "@effect/vitest"
import { Effect, Layer } from "effect"
import { Interpreter, type LoopxError, type Machine } from "@loopx/core"
import { type Caller, Gates, Goals, Quota, Store, Todos } from "../../src/index.ts"
import * as Testing from "../../src/testing/index.ts"

export const owner: Caller = { goalId: "g" }
export const main: Caller = { goalId: "g", agentId: "main" }
export const peer: Caller = { goalId: "g", agentId: "peer" }

export const minutes = (n: number) => n * 60_000

export interface Setup extends Testing.Options {
  readonly goal?: Goals.Settings
  /** Beside `main`. */
  readonly agents?: ReadonlyArray<string>
}

export type Scenario = () => Effect.gen.Return<void, LoopxError, Testing.Services>

export const withPeer: Setup = { agents: ["peer"] }

const play = (scenario: Scenario, setup: Setup = {}) =>
  Effect.gen(function* () {
    yield* Goals.connect({ goalId: "g", objective: "Ship CSV export", ...setup.goal })
    yield* Goals.registerAgents(owner, setup.agents ?? [])
    yield* scenario()
  }).pipe(Effect.provide(Testing.layer(setup)))

export const scenario = (title: string, body: Scenario, setup?: Setup) => it.effect(title, () => play(body, setup))

/** `steps` are written `from > rule: decision > to`, with commas between them. */
export type Row = (title: string, steps: string, body: Scenario, setup?: Setup) => void

/** Also checks that the rows leave no rule out, so that a rule which no service consults cannot hide in a table. */
export const table = <T extends Machine.Types>(machine: Machine.Machine<T>, rows: (row: Row) => void) => {
  const named = new Set<string | undefined>()
  rows((title, steps, body, setup) => {
    const expected = steps.split(", ")
    for (const step of expected) named.add(/> (.+):/.exec(step)?.[1])
    it.effect(title, () => {
      const taken = new Set<string>()
      const watch = Interpreter.layer(
        machine,
        (next) => (before, input) =>
          Effect.tap(next(before, input), ({ state, interpretation: { rule, decision } }) =>
            Effect.sync(() => taken.add(`${before.state} > ${rule}: ${decision} > ${state}`)),
          ),
      )
      return play(body, setup).pipe(
        Effect.provide(Layer.fresh(watch)),
        Effect.map(() => expect([...taken]).toEqual(expect.arrayContaining(expected))),
      )
    })
  })
  it(`takes every rule of the ${machine.name} table`, () =>
    expect(machine.rules.map(({ name }) => name).filter((name) => !named.has(name))).toEqual([]))
}

export const seq = Store.use((store) => store.read("g", (view) => Effect.succeed(view.seq)))

/** The request fails under this code, and writes nothing. */
export const refused = Effect.fnUntraced(function* <A, R>(code: string, request: Effect.Effect<A, LoopxError, R>) {
  const before = yield* seq
  expect(yield* Effect.result(request)).toMatchObject({ failure: { code } })
  expect(yield* seq).toBe(before)
})

export const add = (fields: Partial<Todos.NewTodo> = {}, caller = owner) =>
  Effect.map(Todos.add(caller, { text: "Write the exporter", ...fields }), (todo) => todo.todo_id)

export const ask = (fields: Partial<Gates.NewGate> = {}, caller = owner) =>
  Effect.map(Gates.open(caller, { text: "May it go to staging?", ...fields }), (gate) => gate.todo_id)

export const todoIs = (todoId: string, fields: Partial<Todos.Listed>) =>
  Effect.map(Todos.get(owner, todoId), (todo) => {
    for (const [name, value] of Object.entries(fields)) expect(todo[name as keyof typeof todo], name).toEqual(value)
  })

/** `expected` is the state, the action and the selected todo, if any. */
export const verdictIs = (expected: string, caller = main, question?: Quota.Question) =>
  Effect.tap(Quota.shouldRun(caller, question), (verdict) =>
    Effect.sync(() => {
      const { state, effective_action, selected_todo, should_run, interaction_contract } = verdict
      expect(`${state} ${effective_action} ${selected_todo?.todo_id ?? ""}`.trim()).toBe(expected)
      const { user_channel, agent_channel } = interaction_contract
      expect(agent_channel).toEqual({
        must_attempt: should_run,
        quiet_noop_allowed: !should_run && !user_channel.action_required,
      })
    }),
  )

export const goal = Effect.map(Goals.get(owner), (found) => found.goal)
export const spentSlots = Effect.map(Quota.budget(owner), (budget) => budget.spent_slots)
export const questions = Effect.map(Gates.list(owner), (all) => all.map(({ gate }) => gate))
