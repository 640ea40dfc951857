/** How the control plane's tables turn a request down, and how services consult them. */
import { Effect, Schema } from "effect"
import { Interpreter, type Machine, Refused } from "@loopx/core"

/** The next effect of a rule that refuses or waits: what the caller can do about it. */
export const Advice = Schema.TaggedStruct("Advise", { hint: Schema.String })
export type Advice = typeof Advice.Type

export const advise = (hint: string) => (): ReadonlyArray<Advice> => [{ _tag: "Advise", hint }]

/** The row for an input that a machine does not take in its present state. */
export const illegal = (
  hint: string,
): {
  readonly decision: "refuse"
  readonly because: string
  readonly observe: (situation: { readonly state: string; readonly input: Machine.Tagged }) => string
  readonly next: () => ReadonlyArray<Advice>
} => ({
  decision: "refuse",
  because: "No rule allows this here.",
  observe: ({ state, input }) =>
    `It is ${state.replaceAll("_", " ")}, so "${input._tag.toLowerCase()}" does not apply.`,
  next: advise(hint),
})

type Advising = Machine.Types & { readonly memory: undefined; readonly effect: Advice }

/** One step of a machine that keeps no memory. */
export const consult = <T extends Machine.Types & { readonly memory: undefined }>(
  machine: Machine.Machine<T>,
  state: NoInfer<T["state"]>,
  input: NoInfer<T["input"]>,
): Effect.Effect<Machine.Transition<T>> => Interpreter.interpret(machine, { state, memory: undefined }, input)

/** As `consult`, but a refusal fails, under the name of its rule. `subject` names what was asked about. */
export const enforce = <T extends Advising>(
  machine: Machine.Machine<T>,
  state: NoInfer<T["state"]>,
  input: NoInfer<T["input"]>,
  subject: string,
): Effect.Effect<Machine.Transition<T>, Refused> =>
  Effect.tap(consult(machine, state, input), ({ interpretation: { decision, rule, observation, next } }) =>
    decision === "refuse"
      ? new Refused({
          code: rule === "otherwise" ? "illegal_transition" : rule.replaceAll("-", "_"),
          problem: `${subject}: ${observation}`,
          hint: next[0]?.hint ?? "",
        })
      : Effect.void,
  )

export const yes = Schema.Boolean

export const askOwner = advise("Ask the owner with `loopx gate open --text QUESTION`.")
