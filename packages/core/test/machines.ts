import { Schema } from "effect"
import { Machine } from "../src/index.ts"

/** A machine with memory and next effects. `limit` is where its invariant expects it to trip. */
export const breaker = (tripsAt = 2) =>
  Machine.make({
    name: "breaker",
    summary: "Stops calls after two failures in a row.",
    states: { closed: "Calls pass.", open: "Calls are turned away." },
    initial: { state: "closed", memory: { failures: 0 } },
    input: Schema.TaggedUnion({ Outcome: { failed: Schema.Boolean }, Reset: {} }),
    decision: Schema.Literals(["pass", "trip", "refuse"]),
    effect: Schema.TaggedUnion({ Alert: { failures: Schema.Finite } }),
    rules: (rule) => [
      rule("trip", {
        from: "closed",
        on: "Outcome",
        when: ({ input, memory }) => input.failed && memory.failures + 1 >= tripsAt,
        to: "open",
        decision: "trip",
        because: "Too many failures | in a row.",
        observe: ({ memory }) => `${memory.failures + 1} failures in a row.`,
        next: ({ memory }) => [{ _tag: "Alert", failures: memory.failures + 1 }],
      }),
      rule("count", {
        from: "closed",
        on: "Outcome",
        decision: "pass",
        because: "Below the limit.",
        update: ({ input, memory }) => ({ failures: input.failed ? memory.failures + 1 : 0 }),
      }),
      rule("reset", {
        from: "open",
        on: "Reset",
        to: "closed",
        decision: "pass",
        because: "Someone reset it.",
        update: () => ({ failures: 0 }),
      }),
    ],
    otherwise: { decision: "refuse", because: "The breaker is open." },
    invariants: [
      {
        name: "closed means under two failures",
        holds: ({ state, memory }) => state === "open" || memory.failures < 2,
      },
    ],
  })

/** A decision table with no memory. */
export const triage = Machine.make({
  name: "triage",
  summary: "Sorts a report by its facts.",
  states: { new: "Not looked at.", urgent: "Now.", default: "Later." },
  initial: Machine.at("new"),
  input: Schema.TaggedUnion({ Report: { outage: Schema.Boolean, paying: Schema.Boolean } }),
  decision: Schema.Literals(["page", "queue"]),
  rules: (rule) => [
    rule("outage", {
      from: "new",
      on: "Report",
      when: ({ input }) => input.outage && input.paying,
      to: "urgent",
      decision: "page",
      because: "A customer is down.",
    }),
    rule("routine", { from: "new", on: "Report", to: "default", decision: "queue", because: "It can wait." }),
  ],
  otherwise: { decision: "queue", because: "Already sorted." },
})
