/** Whether work really was delivered, how far that can be trusted, and how it is taken back. */
import { Machine } from "@loopx/core"
import { Decision, Input, endedNormally, states } from "./EvidenceTypes.ts"
import { judgementRules } from "./JudgementRules.ts"
import { Next, advise, effects } from "./Next.ts"
import { askOwner, illegal } from "./Rules.ts"

const grades: ReadonlyArray<string> = ["proven", "no_regression", "claimed"]

/** The evidence table. `loopx machines show evidence` prints its rules. */
export const machine = Machine.make({
  name: "evidence",
  summary: "Judges a turn by what loopx saw for itself, and keeps the chain from intent to rollback.",
  states,
  initial: Machine.at("hypothesis"),
  input: Input,
  decision: Decision,
  effect: Next,
  rules: (rule) => [
    rule("collect", { from: "hypothesis", on: "Collect", to: "bundle", decision: "record", because: "Work was done." }),
    ...judgementRules(rule),
    rule("roll-out", {
      from: "validated_snapshot",
      on: "Record",
      to: "rollout_event",
      decision: "record",
      because: "The validated work changes the goal's state.",
      next: effects("Save"),
    }),
    rule("anchor", {
      from: "rollout_event",
      on: "Anchor",
      to: "mutation_anchor",
      decision: "record",
      because: "The change has a commit or another outside name.",
      next: effects("Save"),
    }),
    rule("owner-only", {
      on: "Compensate",
      when: ({ input }) => !input.byOwner,
      decision: "refuse",
      because: "Only the owner rolls a turn back.",
      next: askOwner,
    }),
    rule("already-rolled-back", {
      from: ["rollback", "successor"],
      on: "Compensate",
      decision: "refuse",
      because: "It was already rolled back.",
      next: advise("Run `loopx log` to see the rollback."),
    }),
    rule("completed-since", {
      from: ["blocker", "rollout_event", "mutation_anchor"],
      on: "Compensate",
      when: ({ input }) => input.overtaken === true,
      decision: "refuse",
      because: "Its todo has been completed since, and its edits may be part of that work.",
      next: advise("Roll back the turn that delivered the todo, which `loopx log` shows."),
    }),
    rule("nothing-to-take-back", {
      from: ["blocker", "rollout_event", "mutation_anchor"],
      on: "Compensate",
      when: ({ input }) => input.empty === true,
      decision: "refuse",
      because: "It left no change to take back.",
      next: advise("To change what is on the list, use `loopx todo`."),
    }),
    rule("compensate", {
      from: ["blocker", "rollout_event", "mutation_anchor"],
      on: "Compensate",
      to: "rollback",
      decision: "record",
      because: "The owner takes the change back.",
      next: effects("Save"),
    }),
    rule("carry-on", {
      from: ["blocker", "rollback"],
      on: "Succeed",
      to: "successor",
      decision: "record",
      because: "The work is still wanted.",
      next: effects("Save"),
    }),
  ],
  otherwise: illegal("Run `loopx log` to see which turns have settled."),
  invariants: [
    {
      name: "A grade takes a normal end, no blocker, no open gate, untouched protected paths and no failing check",
      holds: ({ interpretation: { decision, input } }) =>
        !grades.includes(decision) ||
        (input._tag === "Judge" &&
          endedNormally(input.ending, input.claimed) &&
          !(input.blocker || input.gated || input.protectedChanged) &&
          ![input.ownCheck, input.goalCheck].includes("failed")),
    },
    {
      name: "A void pass and a rejected change get no grade",
      holds: ({ interpretation: { decision, input } }) =>
        input._tag !== "Judge" || !grades.includes(decision) || (input.voided === undefined && input.rejected !== true),
    },
    {
      name: "Part of the work, and work for words or checks that have changed since, get no grade",
      holds: ({ interpretation: { decision, input } }) =>
        input._tag !== "Judge" ||
        !grades.includes(decision) ||
        (input.progress === undefined && input.reworded !== true && input.outdated !== true),
    },
    {
      name: "A claim alone completes nothing",
      holds: ({ interpretation: { decision, input } }) =>
        input._tag !== "Judge" || !grades.includes(decision) || decision === "proven" || input.substantiated,
    },
  ],
})

export type Types = Machine.TypesOf<typeof machine>
export type Judge = Extract<Types["input"], { _tag: "Judge" }>
