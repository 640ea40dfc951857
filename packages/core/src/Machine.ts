/**
 * A machine as a value: its states, its input and decision schemas, an ordered table of named rules, and its
 * invariants. The same table runs (`step`), is drawn (`Render`) and is checked (`Explorer`).
 */
import type { Schema } from "effect"

/** Inputs and next effects are told apart by `_tag`. */
export interface Tagged {
  readonly _tag: string
}

/** The five types of one machine, under one name so that signatures stay short. */
export interface Types {
  readonly state: string
  readonly memory: unknown
  readonly input: Tagged
  readonly decision: string
  readonly effect: unknown
}

/** Where a machine stands. `memory` is whatever it keeps beside its named state. */
export interface Snapshot<T extends Types> {
  readonly state: T["state"]
  readonly memory: T["memory"]
}

/** What a rule can see. */
export interface Situation<T extends Types, Input = T["input"]> extends Snapshot<T> {
  readonly input: Input
}

/** How one input was read: the rule that matched, what it decided, why, and what should happen next. */
export interface Interpretation<T extends Types = Types> {
  readonly machine: string
  readonly input: T["input"]
  readonly rule: string
  readonly decision: T["decision"]
  readonly observation: string
  /** Data for the caller to act on. A step runs nothing. */
  readonly next: ReadonlyArray<T["effect"]>
}

/** The result of a step: the next snapshot, with its interpretation. */
export interface Transition<T extends Types> extends Snapshot<T> {
  readonly interpretation: Interpretation<T>
}

/** What a rule does once it has matched. */
export interface Consequence<T extends Types, Input = T["input"]> {
  readonly decision: T["decision"]
  /** The rule in plain words, for tables and explanations. It is the observation unless `observe` is given. */
  readonly because: string
  readonly observe?: (situation: Situation<T, Input>) => string
  readonly update?: (situation: Situation<T, Input>) => T["memory"]
  readonly next?: (situation: Situation<T, Input>) => ReadonlyArray<T["effect"]>
}

/** The inputs of a machine that have one of these tags. */
export type InputOf<T extends Types, Tag> = Extract<T["input"], { readonly _tag: Tag }>

/** One row of a table, as its author writes it. */
export interface RuleDefinition<T extends Types, Tag extends T["input"]["_tag"]> extends Consequence<
  T,
  InputOf<T, Tag>
> {
  /** Left out: any state. */
  readonly from?: T["state"] | ReadonlyArray<T["state"]>
  readonly on: Tag | ReadonlyArray<Tag>
  readonly when?: (situation: Situation<T, InputOf<T, Tag>>) => boolean
  /** Left out: the state stays. */
  readonly to?: T["state"]
}

/** A row without its functions: enough to list and draw it. */
export interface RuleSummary {
  readonly name: string
  readonly from: ReadonlyArray<string> | undefined
  readonly on: ReadonlyArray<string>
  readonly to: string | undefined
  readonly decision: string
  readonly because: string
}

/** A row of a table, ready to run. */
export interface Rule<T extends Types> extends RuleSummary {
  /** The transition, if this rule matches. */
  readonly attempt: (situation: Situation<T>) => Transition<T> | undefined
  /** The transition whatever `from` and `when` say, if the rule takes this kind of input. */
  readonly force?: (situation: Situation<T>) => Transition<T> | undefined
}

/** Makes a row from its name and definition. A machine's `rules` function is given one. */
export type RuleBuilder<T extends Types> = <const Tag extends T["input"]["_tag"]>(
  name: string,
  definition: RuleDefinition<T, Tag>,
) => Rule<T>

/** Something that every step must leave true. */
export interface Invariant<T extends Types> {
  readonly name: string
  readonly holds: (after: Transition<T>, before: Snapshot<T>) => boolean
}

/** Any machine, as far as lists and diagrams need to know it. */
export interface Description {
  readonly name: string
  readonly summary: string
  /** Each state with its meaning. */
  readonly states: Readonly<Record<string, string>>
  readonly initial: { readonly state: string }
  readonly rules: ReadonlyArray<RuleSummary>
  readonly otherwise: { readonly decision: string; readonly because: string }
  readonly invariants: ReadonlyArray<{ readonly name: string }>
}

/** A machine without its schemas: all that `step` needs. */
export interface Runnable<T extends Types> extends Description {
  readonly states: Readonly<Record<T["state"], string>>
  readonly initial: Snapshot<T>
  readonly rules: ReadonlyArray<Rule<T>>
  readonly otherwise: Consequence<T>
  readonly invariants: ReadonlyArray<Invariant<T>>
}

/** A table of rules with the schemas of its inputs and decisions, as `make` gives it. */
export interface Machine<T extends Types> extends Runnable<T> {
  readonly input: Schema.Schema<T["input"]>
  readonly decision: Schema.Schema<T["decision"]>
}

/** The types of a machine, such as `TypesOf<typeof door>["input"]`. */
export type TypesOf<M> = M extends Machine<infer T> ? T : never

/** `Types` built from its parts. */
export interface TypesFrom<State extends string, Memory, Input extends Tagged, Decision extends string, Effect> {
  readonly state: State
  readonly memory: Memory
  readonly input: Input
  readonly decision: Decision
  readonly effect: Effect
}

/** The part of a definition that is written against the machine's types. */
export interface Table<T extends Types> {
  /** Tried in order; the first match wins. */
  readonly rules: (rule: RuleBuilder<T>) => ReadonlyArray<Rule<T>>
  /** What happens when no rule matches. The state stays. */
  readonly otherwise: Consequence<T>
  readonly invariants?: ReadonlyArray<Invariant<T>>
}

const nothing: ReadonlyArray<never> = []

const conclude = <T extends Types, Input extends T["input"]>(
  machine: string,
  rule: string,
  to: T["state"] | undefined,
  consequence: Consequence<T, Input>,
  situation: Situation<T, Input>,
): Transition<T> => ({
  state: to ?? situation.state,
  memory: consequence.update ? consequence.update(situation) : situation.memory,
  interpretation: {
    machine,
    input: situation.input,
    rule,
    decision: consequence.decision,
    observation: consequence.observe ? consequence.observe(situation) : consequence.because,
    next: consequence.next ? consequence.next(situation) : nothing,
  },
})

const listOf = (value: string | ReadonlyArray<string>): ReadonlyArray<string> =>
  typeof value === "string" ? [value] : value

const ruleBuilder =
  <T extends Types>(machine: string): RuleBuilder<T> =>
  <Tag extends T["input"]["_tag"]>(name: string, definition: RuleDefinition<T, Tag>): Rule<T> => {
    const { when, to, decision, because } = definition
    const from = definition.from === undefined ? undefined : listOf(definition.from)
    const on = listOf(definition.on)
    const takes = (situation: Situation<T>): situation is Situation<T, InputOf<T, Tag>> =>
      on.includes(situation.input._tag)
    const force = (situation: Situation<T>): Transition<T> | undefined =>
      takes(situation) ? conclude(machine, name, to, definition, situation) : undefined
    const attempt = (situation: Situation<T>): Transition<T> | undefined =>
      takes(situation) && (from === undefined || from.includes(situation.state)) && (!when || when(situation))
        ? conclude(machine, name, to, definition, situation)
        : undefined
    return { name, from, on, to, decision, because, attempt, force }
  }

/** Defines a machine apart from its schemas, for a short-lived process that cannot afford to load `Schema`. */
export const runnable = <T extends Types>(
  definition: Pick<Runnable<T>, "name" | "summary" | "states" | "initial"> & Table<T>,
): Runnable<T> => {
  const { name, summary, states, initial, otherwise, invariants = [] } = definition
  const rules = definition.rules(ruleBuilder(name))
  const repeated = rules.find((rule, index) => rules.findIndex((other) => other.name === rule.name) !== index)
  if (repeated) throw new TypeError(`Machine "${name}" has two rules named "${repeated.name}". Rename one of them.`)
  return { name, summary, states, initial, rules, otherwise, invariants }
}

/**
 * Defines a machine. A rule that names an unknown state, input or decision does not compile.
 *
 * ```ts
 * const door = Machine.make({
 *   name: "door",
 *   summary: "A door that opens to the right code.",
 *   states: { shut: "Nobody passes.", open: "Anybody passes." },
 *   initial: { state: "shut", memory: undefined },
 *   input: Schema.TaggedUnion({ Enter: { code: Schema.String } }),
 *   decision: Schema.Literals(["admit", "refuse"]),
 *   rules: (rule) => [
 *     rule("right-code", {
 *       from: "shut", on: "Enter", when: ({ input }) => input.code === "1234",
 *       to: "open", decision: "admit", because: "The code is right.",
 *     }),
 *   ],
 *   otherwise: { decision: "refuse", because: "The code is wrong." },
 * })
 * ```
 */
export const make = <State extends string, Memory, Input extends Tagged, Decision extends string, Effect = never>(
  definition: {
    readonly name: string
    readonly summary: string
    readonly states: Readonly<Record<State, string>>
    readonly initial: { readonly state: NoInfer<State>; readonly memory: Memory }
    readonly input: Schema.Schema<Input>
    readonly decision: Schema.Schema<Decision>
    /** The next effects that rules may ask for. */
    readonly effect?: Schema.Schema<Effect>
  } & NoInfer<Table<TypesFrom<State, Memory, Input, Decision, Effect>>>,
): Machine<TypesFrom<State, Memory, Input, Decision, Effect>> => ({
  ...runnable<TypesFrom<State, Memory, Input, Decision, Effect>>(definition),
  input: definition.input,
  decision: definition.decision,
})

/** Applies the first rule that matches. Pure and synchronous. */
export const step = <T extends Types>(
  machine: Runnable<T>,
  snapshot: NoInfer<Snapshot<T>>,
  input: NoInfer<T["input"]>,
): Transition<T> => {
  const situation: Situation<T> = { state: snapshot.state, memory: snapshot.memory, input }
  for (const rule of machine.rules) {
    const transition = rule.attempt(situation)
    if (transition !== undefined) return transition
  }
  return conclude(machine.name, "otherwise", undefined, machine.otherwise, situation)
}

/** For middleware: puts a rule of your own in the place of the one that matched, whose next effects are dropped. */
export const overrule = <T extends Types>(
  transition: Transition<T>,
  rule: string,
  ruling: NoInfer<Consequence<T> & { readonly to?: T["state"] }>,
): Transition<T> => {
  const { state, memory, interpretation } = transition
  return conclude(interpretation.machine, rule, ruling.to, ruling, { state, memory, input: interpretation.input })
}

/** The snapshot of a machine that keeps no memory. */
export const at = <State extends string>(state: State): { readonly state: State; readonly memory: undefined } => ({
  state,
  memory: undefined,
})
