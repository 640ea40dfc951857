/**
 * A machine as an Effect service. Every machine has one without any wiring: by default it is the pure step.
 * `layer` puts middleware around it, for everything in the program that consults that machine.
 */
import { Context, Effect, Layer, SynchronizedRef } from "effect"
import * as Machine from "./Machine.ts"

/** One step of a machine, as an effect. */
export type Interpreter<T extends Machine.Types> = (
  snapshot: Machine.Snapshot<T>,
  input: T["input"],
) => Effect.Effect<Machine.Transition<T>>

/** Sees every input before the table does and every transition after it, and may change either. */
export type Middleware<T extends Machine.Types> = (next: Interpreter<T>) => Interpreter<T>

/** The service key of a machine's interpreter. Machines are told apart by name. */
export const service = <T extends Machine.Types>(machine: Machine.Machine<T>): Context.Reference<Interpreter<T>> =>
  Context.Reference<Interpreter<T>>(`@loopx/core/Interpreter/${machine.name}`, {
    defaultValue: () => (snapshot, input) => Effect.sync(() => Machine.step(machine, snapshot, input)),
  })

/** One step through the machine's service, middleware included. */
export const interpret = <T extends Machine.Types>(
  machine: Machine.Machine<T>,
  snapshot: NoInfer<Machine.Snapshot<T>>,
  input: NoInfer<T["input"]>,
): Effect.Effect<Machine.Transition<T>> => service(machine).use((interpreter) => interpreter(snapshot, input))

/** Wraps the machine's current interpreter. The first middleware is the outermost. */
export const layer = <T extends Machine.Types>(
  machine: Machine.Machine<T>,
  ...middleware: ReadonlyArray<NoInfer<Middleware<T>>>
): Layer.Layer<never> => {
  const key = service(machine)
  return Layer.effect(
    key,
    key.useSync((inner) => middleware.reduceRight((next, wrap) => wrap(next), inner)),
  )
}

/** Middleware that watches transitions and changes nothing. */
export const tap =
  <T extends Machine.Types>(watch: (transition: Machine.Transition<T>) => Effect.Effect<void>): Middleware<T> =>
  (next) =>
  (snapshot, input) =>
    Effect.tap(next(snapshot, input), watch)

/** A running machine that holds its own snapshot. */
export interface Instance<T extends Machine.Types> {
  /** Inputs are interpreted one at a time, also when several fibers send at once. */
  readonly send: (input: T["input"]) => Effect.Effect<Machine.Interpretation<T>>
  readonly snapshot: Effect.Effect<Machine.Snapshot<T>>
}

/** Starts a machine in memory. */
export const start = <T extends Machine.Types>(
  machine: Machine.Machine<T>,
  from: NoInfer<Machine.Snapshot<T>> = machine.initial,
): Effect.Effect<Instance<T>> =>
  Effect.gen(function* () {
    const interpreter = yield* service(machine)
    const current = yield* SynchronizedRef.make<Machine.Snapshot<T>>(from)
    return {
      send: (input) =>
        SynchronizedRef.modifyEffect(current, (snapshot) =>
          Effect.map(
            interpreter(snapshot, input),
            ({ interpretation, state, memory }) => [interpretation, { state, memory }] as const,
          ),
        ),
      snapshot: SynchronizedRef.get(current),
    }
  })
