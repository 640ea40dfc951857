/** Something outside that the goal waits on. Looking is free; only a change wakes an agent. */
import { Schema } from "effect"
import { Machine } from "@loopx/core"
import { Next } from "./Next.ts"
import { illegal, yes } from "./Rules.ts"

const watching = ["future", "due", "external_observe", "quiet", "changed"] as const

const quietBecause = {
  first: "This is the first result, to compare later ones with.",
  same: "Nothing has changed.",
  different: "Nothing material has changed.",
  unreadable: "The command timed out, which says nothing about the target.",
}

/** The monitor table. `loopx machines show monitor` prints its rules. */
export const machine = Machine.make({
  name: "monitor",
  summary: "Polls a target on a cadence and tells a material change from noise.",
  states: {
    future: "Its next poll lies ahead.",
    due: "loopx should run its command now.",
    external_observe: "It has no command, so an agent should look now.",
    quiet: "The last poll showed nothing new.",
    changed: "The last poll showed a material change.",
    expired: "It is over.",
  },
  initial: Machine.at("future"),
  input: Schema.TaggedUnion({
    Tick: { expired: yes, due: yes, hasCommand: yes },
    Poll: {
      result: Schema.Literals(["first", "same", "different", "unreadable"]),
      declaredMaterial: yes,
      watchOnly: yes,
      /** Todos resume on this monitor, and it names no todo of its own to open. */
      awaited: yes,
      /** The todo for its last change is still waiting for a turn. */
      followUpPending: yes,
    },
  }),
  decision: Schema.Literals([
    "future",
    "due",
    "external_observe",
    "quiet",
    "note",
    "resume",
    "follow_up",
    "update",
    "expire",
    "refuse",
  ]),
  effect: Next,
  rules: (rule) => [
    rule("expire", {
      from: watching,
      on: "Tick",
      when: ({ input }) => input.expired,
      to: "expired",
      decision: "expire",
      because: "Its time is up.",
    }),
    rule("not-yet", {
      from: watching,
      on: "Tick",
      when: ({ input }) => !input.due,
      to: "future",
      decision: "future",
      because: "Its next poll lies ahead.",
    }),
    rule("poll-now", {
      from: watching,
      on: "Tick",
      when: ({ input }) => input.hasCommand,
      to: "due",
      decision: "due",
      because: "Its cadence has passed, and loopx can poll it without a model.",
    }),
    rule("look-now", {
      from: watching,
      on: "Tick",
      to: "external_observe",
      decision: "external_observe",
      because: "Its cadence has passed, and only an agent can look.",
    }),
    rule("nothing-new", {
      from: watching,
      on: "Poll",
      when: ({ input }) => !input.declaredMaterial && input.result !== "different",
      to: "quiet",
      decision: "quiet",
      because: "The result is the first, the same as before, or unreadable.",
      observe: ({ input }) => quietBecause[input.result],
    }),
    rule("change-resumes-work", {
      from: watching,
      on: "Poll",
      when: ({ input }) => input.awaited,
      to: "changed",
      decision: "resume",
      because: "The result changed, and todos were waiting for that.",
    }),
    rule("change-noted", {
      from: watching,
      on: "Poll",
      when: ({ input }) => input.watchOnly,
      to: "changed",
      decision: "note",
      because: "The result changed, and the monitor only watches.",
    }),
    rule("change-joins-todo", {
      from: watching,
      on: "Poll",
      when: ({ input }) => input.followUpPending,
      to: "changed",
      decision: "update",
      because: "The result changed again before its todo was taken up, so that todo gets the new result.",
    }),
    rule("change-opens-todo", {
      from: watching,
      on: "Poll",
      to: "changed",
      decision: "follow_up",
      because: "The result changed, so a todo takes it up.",
    }),
  ],
  otherwise: illegal("Run `loopx monitor list` to see the monitors that are open."),
  invariants: [
    {
      name: "Only a material change wakes an agent",
      holds: ({ interpretation: { decision, input } }) =>
        (decision !== "resume" && decision !== "follow_up") ||
        (input._tag === "Poll" && (input.declaredMaterial || input.result === "different")),
    },
    { name: "Expiry is final", holds: (after, before) => before.state !== "expired" || after.state === "expired" },
  ],
})

export type Types = Machine.TypesOf<typeof machine>
