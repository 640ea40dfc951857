/** Whether work really was delivered, how far that can be trusted, and how it is taken back. */
import { Schema } from "effect"
import { Machine } from "@loopx/core"
import { Ending } from "../model/Turn.ts"
import { Next, advise, effects, moveTodo } from "./Next.ts"
import { askOwner, illegal, yes } from "./Rules.ts"

const check = Schema.Literals(["none", "passed", "failed"])

const notAnAttempt: Partial<Record<Ending, string>> = {
  auth_failed: "The host could not sign in, or was refused",
  unavailable: "The model was rate limited or down",
  over_budget: "A cap was reached during the turn",
  interrupted: "The turn was interrupted",
  abandoned: "The turn's process died",
  check_red: "The goal's check was failing before the agent began",
}

const stops: Partial<Record<Ending, string>> = {
  looped: "The guard ended a loop.",
  timed_out: "The turn ran out of time.",
}

const voids = {
  disarmed: "A check no longer runs what it ran.",
  left_out: "The checks pass only with files that the commit would lack.",
  tick: "The only change is a tick in a checklist, which is not the work.",
}

/** An agent that has claimed completion has finished, whether or not it exits in time. */
export const endedNormally = (ending: Ending, claimed: boolean): boolean =>
  ending === "completed" || (ending === "timed_out" && claimed)

const grades: ReadonlyArray<string> = ["proven", "no_regression", "claimed"]

/** The evidence table. `loopx machines show evidence` prints its rules. */
export const machine = Machine.make({
  name: "evidence",
  summary: "Judges a turn by what loopx saw for itself, and keeps the chain from intent to rollback.",
  states: {
    hypothesis: "What somebody means to do. It changes nothing.",
    bundle: "What a turn left behind, not judged yet.",
    validated_snapshot: "It passed. It may complete a todo and spend a slot.",
    blocker: "It did not pass, and this is why.",
    rollout_event: "The change of state is in the journal.",
    mutation_anchor: "The change has a name outside loopx, such as a commit.",
    rollback: "A later fact takes the change back. The earlier ones stay.",
    successor: "A todo takes up what is left.",
  },
  initial: Machine.at("hypothesis"),
  input: Schema.TaggedUnion({
    Collect: {},
    Judge: {
      ending: Ending,
      /** The host failed before any token, tool call, edit or report. */
      neverBegan: Schema.optional(yes),
      /** Somebody finished, deferred or blocked the todo during the turn. */
      withdrawn: yes,
      blocker: yes,
      gated: yes,
      protectedChanged: yes,
      baseline: Schema.Literals(["failing", "passing", "none"]),
      ownCheck: check,
      goalCheck: check,
      claimed: yes,
      /** There is a change, or evidence that resolves. */
      substantiated: yes,
      /** False when no file changed. */
      changed: Schema.optional(yes),
      /** The agent asked a question, and the answer came before the turn was over. */
      answered: Schema.optional(yes),
      /** Why a pass of the checks would mean nothing. */
      voided: Schema.optional(Schema.Literals(["disarmed", "left_out", "tick"])),
      /** The reviewer sent the change back. */
      rejected: Schema.optional(yes),
      /** The agent reported progress. `idle`: this turn changed nothing. `spent`: the todo has had all such turns. */
      progress: Schema.optional(Schema.Literals(["made", "idle", "spent"])),
      /** The todo's words changed after the agent had been given them. */
      reworded: Schema.optional(yes),
    },
    /** For a turn that plans or observes. `result` is what it wrote back. */
    JudgeErrand: {
      ending: Ending,
      neverBegan: Schema.optional(yes),
      gated: yes,
      answered: Schema.optional(yes),
      result: Schema.Literals(["none", "unchanged", "material"]),
    },
    /** For a turn that lands a change which the owner has reviewed. */
    JudgeMerge: { ending: Ending, withdrawn: yes },
    Record: {},
    Anchor: {},
    Compensate: {
      byOwner: yes,
      /** The turn delivered nothing, and its todo has been completed since. */
      overtaken: Schema.optional(yes),
      /** It has no edits to take back, and there is no todo to tell. */
      empty: Schema.optional(yes),
    },
    Succeed: {},
  }),
  decision: Schema.Literals([
    "proven",
    "no_regression",
    "claimed",
    "accepted",
    "unchanged",
    "progressed",
    "failed",
    "blocked",
    "asked",
    "released",
    "record",
    "refuse",
  ]),
  effect: Next,
  rules: (rule) => [
    rule("collect", { from: "hypothesis", on: "Collect", to: "bundle", decision: "record", because: "Work was done." }),
    rule("already-green", {
      from: "bundle",
      on: "Judge",
      when: ({ input }) => input.ending === "already_green" && !input.withdrawn,
      decision: "unchanged",
      because: "The check that was to be repaired already passes.",
      next: ({ input }) => moveTodo(input.ending === "already_green" ? "Supersede" : "Release")(),
    }),
    rule("withdrawn", {
      from: "bundle",
      on: ["Judge", "JudgeMerge"],
      when: ({ input }) => input.withdrawn,
      decision: "released",
      because: "The todo was closed or put off during the turn.",
      next: moveTodo("Release"),
    }),
    rule("no-attempt", {
      from: "bundle",
      on: ["Judge", "JudgeErrand", "JudgeMerge"],
      when: ({ input }) => input.ending in notAnAttempt,
      decision: "released",
      because: "The turn ended for a reason that was not the agent's doing.",
      observe: ({ input }) => `${notAnAttempt[input.ending]}, so this counts as no attempt.`,
      next: moveTodo("Release"),
    }),
    rule("never-began", {
      from: "bundle",
      on: ["Judge", "JudgeErrand"],
      when: ({ input }) => input.neverBegan === true,
      decision: "released",
      because: "The host failed before any token or tool call, so this counts as no attempt.",
      next: moveTodo("Release"),
    }),
    rule("reviewed", {
      from: "bundle",
      on: "JudgeMerge",
      to: "validated_snapshot",
      decision: "accepted",
      because: "The change was validated in an earlier turn, and the owner has approved it.",
      next: moveTodo("Complete"),
    }),
    rule("blocker-reported", {
      from: "bundle",
      on: "Judge",
      when: ({ input }) => input.blocker,
      to: "blocker",
      decision: "blocked",
      because: "The agent reported a blocker.",
      next: moveTodo("Block"),
    }),
    rule("question-open", {
      from: "bundle",
      on: ["Judge", "JudgeErrand"],
      when: ({ input }) => input.gated && (input._tag === "Judge" || input.result !== "material"),
      decision: "asked",
      because: "A question to the owner now holds the work.",
      next: moveTodo("Release"),
    }),
    rule("question-answered", {
      from: "bundle",
      on: ["Judge", "JudgeErrand"],
      when: ({ input }) => input.answered === true && (input._tag === "Judge" || input.result !== "material"),
      decision: "asked",
      because: "The agent stopped for a question, which the owner has answered since.",
      next: moveTodo("Release"),
    }),
    rule("errand-delivered", {
      from: "bundle",
      on: "JudgeErrand",
      when: ({ input }) => input.result === "material",
      to: "validated_snapshot",
      decision: "accepted",
      because: "The turn wrote back what it was called for.",
      next: moveTodo("Release"),
    }),
    rule("errand-unchanged", {
      from: "bundle",
      on: "JudgeErrand",
      when: ({ input }) => input.result === "unchanged",
      decision: "unchanged",
      because: "Nothing has changed, so nothing is spent.",
      next: moveTodo("Release"),
    }),
    rule("agent-stopped", {
      from: "bundle",
      on: ["Judge", "JudgeErrand"],
      when: ({ input }) => !endedNormally(input.ending, input._tag === "Judge" && input.claimed),
      to: "blocker",
      decision: "failed",
      because: "The agent failed, looped or ran out of time.",
      observe: ({ input }) => stops[input.ending] ?? "The agent ended with an error.",
      next: moveTodo("Fail"),
    }),
    rule("errand-noop", {
      from: "bundle",
      on: "JudgeErrand",
      to: "blocker",
      decision: "failed",
      because: "The turn did not write back what it was called for.",
      next: moveTodo("Fail"),
    }),
    rule("protected-path-changed", {
      from: "bundle",
      on: "Judge",
      when: ({ input }) => input.protectedChanged,
      to: "blocker",
      decision: "failed",
      because: "A protected path was changed, and has been restored.",
      next: moveTodo("Fail"),
    }),
    rule("reworded", {
      from: "bundle",
      on: "Judge",
      when: ({ input }) => input.reworded === true,
      decision: "released",
      because: "The todo was reworded during the turn, so the next turn takes the edits on under its new words.",
      next: moveTodo("Continue"),
    }),
    rule("progress-made", {
      from: "bundle",
      on: "Judge",
      when: ({ input }) => input.progress === "made",
      decision: "progressed",
      because: "The agent did part of the work. Its edits are kept, and this counts as no attempt.",
      next: moveTodo("Continue"),
    }),
    rule("progress-refused", {
      from: "bundle",
      on: "Judge",
      when: ({ input }) => input.progress !== undefined,
      to: "blocker",
      decision: "failed",
      because: "Progress was reported without a change, or too often.",
      observe: ({ input }) =>
        input.progress === "idle"
          ? "The agent reported progress, and changed nothing."
          : "The agent reported progress, and the todo has had all the turns that may end so.",
      next: moveTodo("Fail"),
    }),
    rule("check-failed", {
      from: "bundle",
      on: "Judge",
      when: ({ input }) => input.ownCheck === "failed" || input.goalCheck === "failed",
      to: "blocker",
      decision: "failed",
      because: "A check fails.",
      observe: ({ input }) => (input.ownCheck === "failed" ? "The todo's check fails." : "The goal's check fails."),
      next: moveTodo("Fail"),
    }),
    rule("pass-is-void", {
      from: "bundle",
      on: "Judge",
      when: ({ input }) => input.voided !== undefined,
      to: "blocker",
      decision: "failed",
      because: "A check was disarmed, the commit would lack what a check needs, or the only change is a tick.",
      observe: ({ input }) => voids[input.voided ?? "tick"],
      next: moveTodo("Fail"),
    }),
    rule("review-rejected", {
      from: "bundle",
      on: "Judge",
      when: ({ input }) => input.rejected === true,
      to: "blocker",
      decision: "failed",
      because: "The reviewer sent it back.",
      next: moveTodo("Fail"),
    }),
    rule("red-to-green", {
      from: "bundle",
      on: "Judge",
      // With neither a change nor a claim, the first failure was a fluke.
      when: ({ input }) =>
        input.baseline === "failing" && input.ownCheck === "passed" && (input.changed !== false || input.claimed),
      to: "validated_snapshot",
      decision: "proven",
      because: "Its check failed before the first attempt and passes now.",
      next: moveTodo("Complete"),
    }),
    rule("not-claimed", {
      from: "bundle",
      on: "Judge",
      when: ({ input }) => !input.claimed,
      to: "blocker",
      decision: "failed",
      because: "No check proves the work, and the agent did not claim completion.",
      next: moveTodo("Fail"),
    }),
    rule("claim-without-substance", {
      from: "bundle",
      on: "Judge",
      when: ({ input }) => !input.substantiated,
      to: "blocker",
      decision: "failed",
      because: "Completion was claimed with no change and no evidence that resolves.",
      next: moveTodo("Fail"),
    }),
    rule("still-green", {
      from: "bundle",
      on: "Judge",
      when: ({ input }) => input.ownCheck === "passed" || input.goalCheck === "passed",
      to: "validated_snapshot",
      decision: "no_regression",
      because: "The agent claims completion, with a change or evidence, and the check still passes.",
      next: moveTodo("Complete"),
    }),
    rule("unchecked", {
      from: "bundle",
      on: "Judge",
      to: "validated_snapshot",
      decision: "claimed",
      because: "There is no check. The agent claims completion, with a change or evidence.",
      next: moveTodo("Complete"),
    }),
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
      name: "Part of the work, and work for words that have changed since, get no grade",
      holds: ({ interpretation: { decision, input } }) =>
        input._tag !== "Judge" ||
        !grades.includes(decision) ||
        (input.progress === undefined && input.reworded !== true),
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
