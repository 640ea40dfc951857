/** Whether a view of a goal may be relied on. A view shows state and never owns it. */
import { Schema } from "effect"
import { Machine } from "@loopx/core"
import { Next, advise } from "./Next.ts"
import { illegal } from "./Rules.ts"

export const Facts = Schema.Struct({
  /** How what a sink holds stands to the journal. `diverged`: it was edited, or has seen another history. */
  copy: Schema.Literals(["current", "behind", "missing", "diverged"]),
  /** What is wrong with the state itself. No rebuild mends it. */
  flaw: Schema.Literals(["none", "unscoped_gate", "unasked", "stale_route"]),
})
export type Facts = typeof Facts.Type

const gap = (when: (facts: Facts) => boolean, decision: "catch_up" | "rebuild" | "mend_source", because: string) =>
  ({
    from: "builder",
    on: "Check",
    when: ({ input }: { input: Facts }) => when(input),
    to: "gap",
    decision,
    because,
  }) as const

/** The projection table. `loopx machines show projection` prints its rules. */
export const machine = Machine.make({
  name: "projection",
  summary: "Shows a view only while it is complete and fresh, and sends every change through the write API.",
  states: {
    source: "The store holds the truth.",
    builder: "A view is being built from it.",
    view: "The view is complete and fresh. It is read-only.",
    gap: "The view is missing, stale or at odds with the store.",
    repair: "The view or its source is being mended.",
    write_api: "What somebody did in a view goes to the store as an ordinary request.",
  },
  initial: Machine.at("source"),
  input: Schema.TaggedUnion({ Build: {}, Check: Facts.fields, Repair: {}, Act: {}, Written: {} }),
  decision: Schema.Literals([
    "build",
    "show",
    "catch_up",
    "rebuild",
    "mend_source",
    "repair",
    "write",
    "recorded",
    "refuse",
  ]),
  effect: Next,
  rules: (rule) => [
    rule("build", {
      from: ["source", "repair"],
      on: "Build",
      to: "builder",
      decision: "build",
      because: "A view is built from the store and from nothing else.",
    }),
    rule(
      "never-written",
      gap((f) => f.copy === "missing", "rebuild", "The sink has never been written."),
    ),
    rule(
      "diverged",
      gap((f) => f.copy === "diverged", "rebuild", "The sink holds something that the store does not."),
    ),
    rule(
      "behind",
      gap((f) => f.copy === "behind", "catch_up", "The goal has changed since the view was made."),
    ),
    rule(
      "gate-unscoped",
      gap((f) => f.flaw === "unscoped_gate", "mend_source", "A gate does not say whom or what it holds."),
    ),
    rule(
      "question-missing",
      gap((f) => f.flaw === "unasked", "mend_source", "Work waits for the owner, and no question says so."),
    ),
    rule(
      "stale-route",
      gap((f) => f.flaw === "stale_route", "mend_source", "Work is with an agent that has stopped."),
    ),
    rule("fresh", {
      from: "builder",
      on: "Check",
      to: "view",
      decision: "show",
      because: "The view matches the store.",
    }),
    rule("repair", {
      from: "gap",
      on: "Repair",
      to: "repair",
      decision: "repair",
      because: "A gap is mended before the view is relied on.",
    }),
    rule("act", {
      from: "view",
      on: "Act",
      to: "write_api",
      decision: "write",
      because: "The action goes through the services, and their rules apply.",
    }),
    rule("stale-view", {
      from: "gap",
      on: "Act",
      decision: "refuse",
      because: "It has changed since the view that this action came from.",
      next: advise("Look at it again, then repeat the action."),
    }),
    rule("written", {
      from: "write_api",
      on: "Written",
      to: "source",
      decision: "recorded",
      because: "The store has the change, and views follow from it.",
    }),
  ],
  otherwise: illegal("Build the view again."),
  invariants: [
    {
      name: "Only a complete and fresh view is shown as such",
      holds: ({ interpretation: { decision, input } }) =>
        decision !== "show" || (input._tag === "Check" && input.copy === "current" && input.flaw === "none"),
    },
    {
      name: "Nothing is written from a gap",
      holds: (after, before) => after.interpretation.decision !== "write" || before.state === "view",
    },
  ],
})

export type Types = Machine.TypesOf<typeof machine>
