/** How services consult the control plane's tables, and how those turn a request down. */
import { Effect, Equal, Schema } from "effect"
import { type Fault, Interpreter, Machine, type Refused } from "@loopx/core"
import { type Next, type Ruling, advise, asksFor, cannotCarryOut } from "./Next.ts"
import * as Policies from "./Policies.ts"

/** The row for an input that a machine does not take in its present state. */
export const illegal = (
  hint: string,
): {
  readonly decision: "refuse"
  readonly because: string
  readonly observe: (situation: { readonly state: string; readonly input: Machine.Tagged }) => string
  readonly next: () => ReadonlyArray<Next>
} => ({
  decision: "refuse",
  because: "No rule allows this here.",
  observe: ({ state, input }) =>
    `It is ${state.replaceAll("_", " ")}, so "${input._tag.toLowerCase()}" does not apply.`,
  next: advise(hint),
})

type Deciding = Machine.Types & { readonly effect: Next }

const isAction = ({ _tag }: Next): boolean => _tag !== "Advise"

/**
 * A decision of middleware does what it does in the table: it takes the state and the next effects of the first rule
 * that decides so on this input, unless it brings its own. A decision that no such rule gives cannot be carried out.
 */
const completed = <T extends Deciding>(
  machine: Machine.Machine<T>,
  before: Machine.Snapshot<T>,
  input: T["input"],
  given: Machine.Transition<T>,
): Effect.Effect<Machine.Transition<T>, Fault> => {
  const own = Machine.step(machine, before, input)
  const { decision, next, rule } = given.interpretation
  if (rule === own.interpretation.rule && decision === own.interpretation.decision) return Effect.succeed(given)
  // Middleware that changes the decision and nothing else leaves the old rule's effects behind.
  const brought = rule === own.interpretation.rule ? [] : next
  const like = (model: Machine.Snapshot<T>, effects: ReadonlyArray<T["effect"]>): Machine.Transition<T> => ({
    state: given.state === own.state ? model.state : given.state,
    memory: Equal.equals(given.memory, own.memory) ? model.memory : given.memory,
    interpretation: {
      ...given.interpretation,
      next: brought.some(isAction) ? brought : [...brought, ...effects.filter(isAction)],
    },
  })
  if (decision === own.interpretation.decision) return Effect.succeed(like(own, own.interpretation.next))
  if (decision === "refuse") return Effect.succeed(like(before, []))
  const rules = machine.rules.filter((each) => each.decision === decision && each.on.includes(input._tag))
  const fitting = rules.find(({ from }) => from?.includes(before.state) ?? true)
  const model = (fitting ?? (own.interpretation.decision === "refuse" ? rules[0] : undefined))?.force?.({
    ...before,
    input,
  })
  return model
    ? Effect.succeed(like(model, model.interpretation.next))
    : Effect.fail(cannotCarryOut(given.interpretation, decision))
}

/** One step of a machine, through its middleware. */
export const interpret = <T extends Deciding>(
  machine: Machine.Machine<T>,
  snapshot: NoInfer<Machine.Snapshot<T>>,
  input: NoInfer<T["input"]>,
): Effect.Effect<Machine.Transition<T>, Fault> =>
  Effect.flatMap(Interpreter.hasMiddleware(machine), (isWrapped) =>
    isWrapped
      ? Policies.Heard.use((heard) =>
          heard
            ? Interpreter.interpret(machine, snapshot, input).pipe(
                Effect.provideService(Policies.Deciding, true),
                Effect.flatMap((given) => completed(machine, snapshot, input, given)),
              )
            : Effect.succeed(Machine.step(machine, snapshot, input)),
        )
      : Effect.succeed(Machine.step(machine, snapshot, input)),
  )

/** One step of a machine that keeps no memory. The caller has to act on a refusal. */
export const consult = <T extends Deciding & { readonly memory: undefined }>(
  machine: Machine.Machine<T>,
  state: NoInfer<T["state"]>,
  input: NoInfer<T["input"]>,
): Effect.Effect<Machine.Transition<T>, Fault> => interpret(machine, { state, memory: undefined }, input)

/** A refusal as an error, under the name of its rule. `subject` names what was asked about. */
export const refusal = (ruling: Ruling, subject: string): Refused =>
  new Policies.RefusedByRule({
    code: ruling.rule === "otherwise" ? "illegal_transition" : ruling.rule.replaceAll("-", "_"),
    problem: `${subject}: ${ruling.observation}`,
    hint: asksFor(ruling, "Advise")?.hint ?? "",
  })

/** As `consult`, but a refusal fails. */
export const enforce = <T extends Deciding & { readonly memory: undefined }>(
  machine: Machine.Machine<T>,
  state: NoInfer<T["state"]>,
  input: NoInfer<T["input"]>,
  subject: string,
): Effect.Effect<Machine.Transition<T>, Refused | Fault> =>
  Effect.tap(consult(machine, state, input), ({ interpretation }) =>
    interpretation.decision === "refuse" ? refusal(interpretation, subject) : Effect.void,
  )

export const yes = Schema.Boolean

export const askOwner = advise("Ask the owner with `loopx gate open --text QUESTION`.")
