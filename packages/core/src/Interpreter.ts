/**
 * A machine as an Effect service. Every machine has one without any wiring: by default it is the pure step.
 * `layer` puts middleware around it, for everything in the program that consults that machine.
 */
import { Context, Effect, Layer, Option, SynchronizedRef } from "effect"
import * as Machine from "./Machine.ts"

/** One step of a machine, as an effect. */
export type Interpreter<T extends Machine.Types> = (
  snapshot: Machine.Snapshot<T>,
  input: T["input"],
) => Effect.Effect<Machine.Transition<T>>

/** Sees every input before the table does and every transition after it, and may change either. */
export type Middleware<T extends Machine.Types> = (next: Interpreter<T>) => Interpreter<T>

const keyOf = (name: string): string => `@loopx/core/Interpreter/${name}`

/** The service key of a machine's interpreter. Machines are told apart by name. */
export const service = <T extends Machine.Types>(machine: Machine.Machine<T>): Context.Reference<Interpreter<T>> =>
  Context.Reference<Interpreter<T>>(keyOf(machine.name), {
    defaultValue: () => (snapshot, input) => Effect.sync(() => Machine.step(machine, snapshot, input)),
  })

/** Making a key costs several times as much as a step, so the question is made once for each machine. */
const questions = new Map<string, Effect.Effect<boolean>>()

/** Whether anything but the machine's own table has a say here. */
export const hasMiddleware = <T extends Machine.Types>(machine: Machine.Machine<T>): Effect.Effect<boolean> => {
  const { name } = machine
  const question =
    questions.get(name) ?? Effect.map(Effect.serviceOption(Context.Service<never, unknown>(keyOf(name))), Option.isSome)
  questions.set(name, question)
  return question
}

/** One step through the machine's service, middleware included. */
export const interpret = <T extends Machine.Types>(
  machine: Machine.Machine<T>,
  snapshot: NoInfer<Machine.Snapshot<T>>,
  input: NoInfer<T["input"]>,
): Effect.Effect<Machine.Transition<T>> => service(machine).use((interpreter) => interpreter(snapshot, input))

/** What one `layer` has built. It is kept in the context under a key of its own, so that merging layers loses none. */
class Stack<T extends Machine.Types> {
  readonly machine: Machine.Machine<T>
  /** The middleware of this layer and of those that it was built on, a list for each layer, outermost first. */
  readonly lists: ReadonlyArray<ReadonlyArray<Middleware<T>>>
  readonly innermost: Interpreter<T>
  readonly builtOn: ReadonlySet<Stack<T>>

  constructor(machine: Machine.Machine<T>, own: ReadonlyArray<Middleware<T>>, context: Context.Context<never>) {
    const current = Context.get(context, service(machine))
    this.machine = machine
    this.builtOn = new Set(this.stacksIn(context))
    const inner = [...this.builtOn].find((stack) => stack.interpreter === current)
    this.lists = [own, ...(inner?.listsIn(context) ?? [])]
    this.innermost = inner?.innermost ?? current
  }

  private stacksIn(context: Context.Context<never>): ReadonlyArray<Stack<T>> {
    const isForMachine = (value: unknown): value is Stack<T> =>
      value instanceof Stack && value.machine.name === this.machine.name
    return [...context.mapUnsafe.values()].filter(isForMachine)
  }

  /**
   * With the lists of the other layers in the context, since any one of them may have ended up as the service. Left out
   * are those that call this one through a service written by hand. A list that several share runs once, innermost.
   */
  private listsIn(context: Context.Context<never>): Stack<T>["lists"] {
    const callsThis = (other: Stack<T>): boolean => other.builtOn.has(this) && other.innermost !== this.innermost
    const beside = this.stacksIn(context).filter(
      (other) => other !== this && !callsThis(other) && !this.builtOn.has(other),
    )
    return [...beside, this].flatMap(({ lists }) => lists).filter((list, at, all) => all.lastIndexOf(list) === at)
  }

  /** Middleware may keep state between steps, so it is applied again only when the layers differ. */
  private composed: { readonly lists: Stack<T>["lists"]; readonly run: Interpreter<T> } | undefined

  readonly interpreter: Interpreter<T> = (snapshot, input) =>
    Effect.contextWith((context: Context.Context<never>) => {
      const lists = this.listsIn(context)
      if (this.composed?.lists.length !== lists.length || this.composed.lists.some((list, at) => list !== lists[at]))
        this.composed = { lists, run: lists.flat().reduceRight((next, wrap) => wrap(next), this.innermost) }
      return this.composed.run(snapshot, input)
    })
}

/** What the layers of other machines have built. A layer hands it on, because `Layer.provide` would hide it. */
const othersIn = (context: Context.Context<never>, name?: string): Context.Context<never> => {
  const stacks = [...context.mapUnsafe.values()].filter((value) => value instanceof Stack)
  const built = new Set<unknown>(stacks.flatMap((each) => (each.machine.name === name ? [] : [each, each.interpreter])))
  return Context.makeUnsafe(new Map([...context.mapUnsafe].filter(([, value]) => built.has(value))))
}

/**
 * Gives out the middleware that it is built on. Merged into a layer, it lets middleware that is provided to that layer
 * bind whoever uses the layer. loopx's stores do so.
 */
export const layerHandOn = (): Layer.Layer<never> =>
  Layer.effectContext(Effect.contextWith((context: Context.Context<never>) => Effect.succeed(othersIn(context))))

let layersMade = 0

/**
 * Puts middleware around a machine. Layers add up, however they are combined, and what is written first is outermost:
 * it sees the input first and has the last word. That holds for the arguments here, for an array and `Layer.mergeAll`,
 * and for `first.pipe(Layer.provide(second))` and `Effect.provide(first), Effect.provide(second)`.
 */
export const layer = <T extends Machine.Types>(
  machine: Machine.Machine<T>,
  ...middleware: ReadonlyArray<NoInfer<Middleware<T>>>
): Layer.Layer<never> => {
  const key = Context.Service<never, Stack<T>>(`@loopx/core/Middleware/${machine.name}/${layersMade++}`)
  return Layer.effectContext(
    Effect.contextWith((context: Context.Context<never>) => {
      const stack = new Stack(machine, middleware, context)
      const withStack = Context.add(othersIn(context, machine.name), key, stack)
      return Effect.succeed(Context.add(withStack, service(machine), stack.interpreter))
    }),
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
    const context = yield* Effect.context<never>()
    const interpreter: Interpreter<T> = (snapshot, input) =>
      Effect.provideContext(interpret(machine, snapshot, input), context)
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
