/** Walks a machine's reachable snapshots, breadth first, over a bounded alphabet of inputs. */
import * as Machine from "./Machine.ts"

/** What to try, and how far to go. */
export interface Options<T extends Machine.Types> {
  /** The inputs to try from every snapshot. */
  readonly alphabet: ReadonlyArray<T["input"]>
  /** Where to start. Default: the machine's initial snapshot. */
  readonly from?: ReadonlyArray<Machine.Snapshot<T>>
  /** Default 12. */
  readonly maxDepth?: number
  /** Default 20,000. */
  readonly maxSnapshots?: number
  /** Snapshots with one key are visited once. Default: their JSON. */
  readonly key?: (snapshot: Machine.Snapshot<T>) => string
}

/** An invariant that some run of inputs breaks. */
export interface Violation<T extends Machine.Types> {
  readonly invariant: string
  /** A shortest run of steps that breaks it. */
  readonly path: ReadonlyArray<Machine.Transition<T>>
}

/** What a walk found. It is `ok` when no invariant broke, every state was reached and every rule fired. */
export interface Report<T extends Machine.Types> {
  readonly machine: string
  readonly ok: boolean
  readonly snapshots: number
  /** False when a bound ended the walk before the snapshots ran out. */
  readonly exhaustive: boolean
  readonly violations: ReadonlyArray<Violation<T>>
  readonly unreachableStates: ReadonlyArray<string>
  readonly unfiredRules: ReadonlyArray<string>
}

interface Visit<T extends Machine.Types> {
  readonly snapshot: Machine.Snapshot<T>
  readonly path: ReadonlyArray<Machine.Transition<T>>
}

const jsonKey = ({ state, memory }: Machine.Snapshot<Machine.Types>): string =>
  JSON.stringify([state, memory], (_, value: unknown) =>
    value instanceof Map || value instanceof Set ? [...value] : value,
  )

/** Tries every input from every snapshot that it reaches, and checks the invariants after each step. */
export const explore = <T extends Machine.Types>(
  machine: Machine.Machine<T>,
  options: NoInfer<Options<T>>,
): Report<T> => {
  const { alphabet, from = [machine.initial], maxDepth = 12, maxSnapshots = 20_000, key = jsonKey } = options
  const queue: Array<Visit<T>> = from.map((snapshot) => ({ snapshot, path: [] }))
  const seen = new Set(from.map((snapshot) => key(snapshot)))
  const states = new Set<string>(from.map(({ state }) => state))
  const fired = new Set<string>()
  const violations = new Map<string, Violation<T>>()
  let exhaustive = true

  for (const { snapshot, path } of queue) {
    for (const input of alphabet) {
      const after = Machine.step(machine, snapshot, input)
      states.add(after.state)
      fired.add(after.interpretation.rule)
      for (const { name, holds } of machine.invariants) {
        if (violations.has(name) || holds(after, snapshot)) continue
        violations.set(name, { invariant: name, path: [...path, after] })
      }
      const id = key(after)
      if (seen.has(id)) continue
      if (path.length + 1 >= maxDepth || seen.size >= maxSnapshots) {
        exhaustive = false
        continue
      }
      seen.add(id)
      queue.push({ snapshot: after, path: [...path, after] })
    }
  }

  const unreachableStates = Object.keys(machine.states).filter((state) => !states.has(state))
  const unfiredRules = machine.rules.map(({ name }) => name).filter((name) => !fired.has(name))
  return {
    machine: machine.name,
    ok: violations.size + unreachableStates.length + unfiredRules.length === 0,
    snapshots: seen.size,
    exhaustive,
    violations: [...violations.values()],
    unreachableStates,
    unfiredRules,
  }
}

/** A report's findings in plain words, one a line. Empty when there are none. */
export const findings = <T extends Machine.Types>(report: Report<T>): ReadonlyArray<string> => [
  ...report.violations.map(({ invariant, path }) => {
    const steps = path.map(
      ({ interpretation, state }) => `${JSON.stringify(interpretation.input)} [${interpretation.rule}] -> ${state}`,
    )
    return `"${invariant}" is broken by: ${steps.join("; ")}`
  }),
  ...report.unreachableStates.map((state) => `State "${state}" is never reached.`),
  ...report.unfiredRules.map((rule) => `Rule "${rule}" never fires.`),
]

/** Every combination of the given field values over a base input: a quick way to write an alphabet. */
export const combinations = <A extends object>(
  base: A,
  choices: { readonly [K in keyof A]?: ReadonlyArray<A[K]> },
): ReadonlyArray<A> => {
  let all: ReadonlyArray<A> = [base]
  for (const field in choices) {
    const values = choices[field] ?? []
    all = all.flatMap((partial) => values.map((value) => ({ ...partial, [field]: value })))
  }
  return all
}
