/** What follows from a decision of the control plane, and the interpreter that carries it out. */
import { Effect, Schema } from "effect"
import { Fault, type Machine } from "@loopx/core"

/** Only advice has a hint, and `next[0]?.hint` reads it from any list of effects. */
const unhinted = { hint: Schema.optionalKey(Schema.Never) }

/** What a wait is about, where the command that ends it needs an id or an amount. */
const Topic = Schema.Literals([
  "slots",
  "money",
  "tokens",
  "time",
  "host_limit",
  "red_check",
  "unscoped_gate",
  "whole_gate",
  "scoped_gate",
  "blocked_streak",
  "unasked",
  "stale_claim",
  "deferred",
  "blocked",
  "checkpoint",
])
export type Topic = typeof Topic.Type

/** The next effects that the control plane's rules ask for. */
export const Next = Schema.TaggedUnion({
  /** Tell the caller what they can do about a refusal or a wait. */
  Advise: { hint: Schema.String, about: Schema.optionalKey(Topic) },
  /** Record what was decided. */
  Save: unhinted,
  /** Open a question for the owner. */
  AskOwner: unhinted,
  /** Spend a slot, or give one back. */
  Spend: unhinted,
  /** Commit the turn's edits, and bring them to the goal's branch. */
  Commit: unhinted,
  /** Set the work's edits aside under a ref, and restore the files. */
  Park: unhinted,
  /** Close the goal. */
  Close: unhinted,
  /** The turn is to plan, in place of taking a todo. */
  Plan: unhinted,
  /** Put this input to the todo table, about the turn's todo. */
  MoveTodo: { ...unhinted, move: Schema.Literals(["Complete", "Fail", "Continue", "Block", "Release", "Supersede"]) },
})
export type Next = typeof Next.Type

type Tag = Exclude<Next["_tag"], "Advise">
type EffectOf<T extends Next["_tag"]> = Extract<Next, { readonly _tag: T }>

/** An interpretation by one of the control plane's tables. */
export type Ruling = Machine.Interpretation<Machine.Types & { readonly effect: Next }>

/** A rule's `next`: these effects, in this order. */
export const effects = (...tags: ReadonlyArray<Exclude<Tag, "MoveTodo">>): (() => ReadonlyArray<Next>) => {
  const next = tags.map((_tag) => ({ _tag }))
  return () => next
}

export const moveTodo = (move: EffectOf<"MoveTodo">["move"]) => (): ReadonlyArray<Next> => [{ _tag: "MoveTodo", move }]

export const advise = (hint: string, about?: Topic) => (): ReadonlyArray<Next> => [
  { _tag: "Advise", hint, ...(about && { about }) },
]

/** The first next effect of a kind, if the ruling asks for one. */
export const asksFor = <T extends Next["_tag"]>({ next }: Ruling, tag: T): EffectOf<T> | undefined =>
  next.find((effect): effect is EffectOf<T> => effect._tag === tag)

export const cannotCarryOut = ({ machine, rule, input }: Machine.Interpretation, what: string): Fault =>
  new Fault({
    code: "cannot_carry_out",
    problem: `The rule "${rule}" answers "${input._tag}" of the ${machine} table with "${what}", which loopx cannot carry out there.`,
    hint: `Change that middleware. It may refuse, or decide as one of the rules that \`loopx machines show ${machine}\` lists for this input.`,
  })

/** Runs a ruling's next effects in order. One that has no handler here is an error. */
export const carryOut = <E = never, R = never>(
  ruling: Ruling,
  handlers: { readonly [T in Tag]?: Effect.Effect<unknown, E, R> },
): Effect.Effect<void, E | Fault, R> =>
  Effect.forEach(
    ruling.next,
    ({ _tag }): Effect.Effect<unknown, E | Fault, R> =>
      _tag === "Advise" ? Effect.void : (handlers[_tag] ?? cannotCarryOut(ruling, _tag)),
    { discard: true },
  )
