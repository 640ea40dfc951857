/** Whether to carry on, replan, watch or close, and the life of an agent's vision. Most goals never have one. */
import { Schema } from "effect"
import { Machine } from "@loopx/core"
import { Next, advise, effects } from "./Next.ts"
import { illegal, yes } from "./Rules.ts"

export const thresholds = { laneWork: 15, laneTodos: 20, stalled: 2, chained: 5, review: 20, unchangedPolls: 5 }

const inForce = ["active", "dream_proposal"] as const

const Review = Schema.Struct({
  /** `empty`: no unfinished work. `watched`: the same, but monitors or questions keep the goal open. */
  frontier: Schema.Literals(["unplanned", "work", "watched", "empty"]),
  acceptance: Schema.Literals(["none", "pending", "passed", "failed"]),
  /** The owner wrote the list, or an agent has said that nothing follows it. */
  listIsFinal: yes,
  anyVision: yes,
  successorMissing: yes,
  objectiveShifted: yes,
  checkpointMissing: yes,
  hasGap: yes,
  watching: yes,
  staleMonitor: yes,
  ownedWork: Schema.Int,
  ownedTodos: Schema.Int,
  reviewedLane: Schema.Int,
  stalledTurns: Schema.Int,
  chainedCompletions: Schema.Int,
  turnsSinceReplan: Schema.Int,
})
export type ReviewFacts = typeof Review.Type

const drift = (when: (facts: ReviewFacts) => boolean, because: string) =>
  ({
    from: inForce,
    on: "Review",
    when: ({ input }: { input: ReviewFacts }) => when(input),
    to: "drift_detected",
    decision: "replan",
    because,
  }) as const

/** The vision table. `loopx machines show vision` prints its rules. */
export const machine = Machine.make({
  name: "vision",
  summary: "Notices when a plan has run out or drifted, and requires a replan before anything goes quiet.",
  states: {
    unset: "The agent has no vision. Only the goal's own triggers apply.",
    draft: "Written, and not in force.",
    active: "In force.",
    drift_detected: "The work no longer follows it.",
    dream_proposal: "In force, with an idea for changing it.",
    replan_required: "A replan comes before other work.",
    replan_drafted: "A replan has changed the todos or the path.",
    patch_proposed: "A change to it is being checked.",
    superseded: "Another route replaces it.",
    retired: "It was met, or nothing follows.",
  },
  initial: Machine.at("unset"),
  input: Schema.TaggedUnion({
    Review: Review.fields,
    Seed: {},
    Activate: { complete: yes },
    Dream: {},
    Adopt: { byOwner: yes },
    Dismiss: {},
    Accept: {},
    Draft: { hasDelta: yes },
    Patch: {},
    Apply: { complete: yes },
    Checkpoint: { material: yes, hasReason: yes },
    Supersede: {},
    Retire: {},
  }),
  decision: Schema.Literals([
    "continue",
    "replan",
    "watch",
    "close",
    "check_acceptance",
    "patched",
    "unchanged_with_reason",
    "missing_required",
    "not_required",
    "refuse",
  ]),
  effect: Next,
  rules: (rule) => [
    rule("successor-missing", {
      on: "Review",
      when: ({ input }) => input.successorMissing,
      decision: "replan",
      because: "A handoff finished with neither a successor nor word that none is needed.",
    }),
    rule("no-plan", {
      on: "Review",
      when: ({ input }) => input.frontier === "unplanned",
      decision: "replan",
      because: "The goal has an objective and no todos yet.",
    }),
    rule("acceptance-due", {
      on: "Review",
      when: ({ input }) => input.frontier === "empty" && input.acceptance === "pending",
      decision: "check_acceptance",
      because: "Nothing is left to do, so the acceptance command decides.",
    }),
    rule("accepted", {
      on: "Review",
      when: ({ input }) => input.frontier === "empty" && input.acceptance === "passed",
      decision: "close",
      because: "Nothing is left to do, and the acceptance command passes.",
      next: effects("Close"),
    }),
    rule("acceptance-failed", {
      on: "Review",
      when: ({ input }) => input.frontier === "empty" && input.acceptance === "failed",
      decision: "replan",
      because: "Nothing is left to do, yet the acceptance command fails.",
    }),
    rule("list-finished", {
      on: "Review",
      when: ({ input }) => input.frontier === "empty" && input.listIsFinal && !input.anyVision,
      decision: "close",
      because: "Every todo is finished.",
      next: effects("Close"),
    }),
    rule("agents-list-finished", {
      on: "Review",
      when: ({ input }) => input.frontier === "empty" && !input.anyVision,
      decision: "replan",
      because: "The todos that an agent wrote are finished, and nothing says that the objective is met.",
    }),
    rule("dream-adopted", {
      from: "replan_required",
      on: "Review",
      decision: "replan",
      because: "A proposed change to the vision needs a route.",
    }),
    rule(
      "objective-shifted",
      drift((f) => f.objectiveShifted, "The objective changed after the vision was written."),
    ),
    rule("checkpoint-missing", {
      ...drift((f) => f.checkpointMissing, "Progress was made without a vision checkpoint."),
      next: advise("loopx refresh-state --unchanged-reason WHY", "checkpoint"),
    }),
    rule(
      "acceptance-gap",
      drift(
        (f) => f.hasGap && f.frontier !== "work" && !f.watching,
        "The vision names a gap, and no todo addresses it.",
      ),
    ),
    rule(
      "frontier-exhausted",
      drift(
        (f) => f.frontier === "empty" || (f.frontier === "watched" && !f.watching),
        "The vision is not met, and no todo advances it.",
      ),
    ),
    rule(
      "monitor-stale",
      drift((f) => f.staleMonitor && f.frontier === "watched", "A monitor keeps showing no change."),
    ),
    rule(
      "long-lane",
      drift(
        (f) =>
          f.ownedTodos > f.reviewedLane &&
          (f.ownedWork >= thresholds.laneWork || (f.ownedTodos >= thresholds.laneTodos && f.ownedWork > 0)),
        `The agent owns ${thresholds.laneWork} open tasks, or ${thresholds.laneTodos} open todos of any kind.`,
      ),
    ),
    rule(
      "stalled",
      drift((f) => f.stalledTurns >= thresholds.stalled, "Turns in a row delivered nothing."),
    ),
    rule(
      "chained",
      drift((f) => f.chainedCompletions >= thresholds.chained, "Each todo only leads to another."),
    ),
    rule(
      "periodic-review",
      drift((f) => f.turnsSinceReplan >= thresholds.review, "The vision is due for a review."),
    ),
    rule("watch", {
      on: "Review",
      when: ({ input }) => input.frontier === "watched",
      decision: "watch",
      because: "Only monitors or questions are left.",
    }),
    rule("on-course", { on: "Review", decision: "continue", because: "Nothing calls for a replan." }),

    rule("seed", {
      from: ["unset", "draft", "superseded", "retired"],
      on: "Seed",
      to: "draft",
      decision: "continue",
      because: "A vision is drafted.",
    }),
    rule("vision-incomplete", {
      on: ["Activate", "Apply"],
      when: ({ input }) => !input.complete,
      decision: "refuse",
      because: "A vision needs a summary and a statement of when it is met.",
      next: advise("Give both --vision-summary and --acceptance-summary."),
    }),
    rule("activate", { from: "draft", on: "Activate", to: "active", decision: "patched", because: "It is in force." }),
    rule("dream", {
      from: inForce,
      on: "Dream",
      to: "dream_proposal",
      decision: "continue",
      because: "It is only advice.",
    }),
    rule("owner-only", {
      on: "Adopt",
      when: ({ input }) => !input.byOwner,
      decision: "refuse",
      because: "Only the owner adopts a proposal.",
      next: advise("Leave it for the owner."),
    }),
    rule("adopt", {
      from: "dream_proposal",
      on: "Adopt",
      to: "replan_required",
      decision: "replan",
      because: "The proposal needs a route.",
    }),
    rule("dismiss", {
      from: "dream_proposal",
      on: "Dismiss",
      to: "active",
      decision: "continue",
      because: "It is dropped.",
    }),
    rule("accept-drift", {
      from: "drift_detected",
      on: "Accept",
      to: "replan_required",
      decision: "replan",
      because: "The drift calls for a replan.",
    }),
    rule("replan-noop", {
      from: "replan_required",
      on: "Draft",
      when: ({ input }) => !input.hasDelta,
      decision: "refuse",
      because: "A replan is required, and this changes neither the vision, the todos nor the path.",
      next: advise("Patch the vision, change the todos, give --path-outcome with --evidence, or say --no-follow-up."),
    }),
    rule("draft-replan", {
      from: "replan_required",
      on: "Draft",
      to: "replan_drafted",
      decision: "continue",
      because: "The replan changes something.",
    }),
    rule("propose-patch", {
      from: [...inForce, "replan_drafted"],
      on: "Patch",
      to: "patch_proposed",
      decision: "continue",
      because: "The vision is to change.",
    }),
    rule("apply-patch", {
      from: "patch_proposed",
      on: "Apply",
      to: "active",
      decision: "patched",
      because: "It is valid.",
    }),
    rule("unchanged-with-reason", {
      from: inForce,
      on: "Checkpoint",
      when: ({ input }) => input.hasReason,
      decision: "unchanged_with_reason",
      because: "The agent says why the vision stands.",
    }),
    rule("checkpoint-owed", {
      from: inForce,
      on: "Checkpoint",
      when: ({ input }) => input.material,
      decision: "missing_required",
      because: "Progress was made, and the vision was neither patched nor confirmed.",
    }),
    rule("no-checkpoint-owed", { on: "Checkpoint", decision: "not_required", because: "No checkpoint is owed." }),
    rule("supersede", {
      from: [...inForce, "draft", "replan_required"],
      on: "Supersede",
      to: "superseded",
      decision: "close",
      because: "Another route replaces it.",
    }),
    rule("retire", {
      from: [...inForce, "draft", "replan_required"],
      on: "Retire",
      to: "retired",
      decision: "close",
      because: "It is met, or nothing follows.",
    }),
  ],
  otherwise: illegal("Run `loopx vision show` to see where it stands."),
  invariants: [
    {
      name: "Without a vision, a list with work on it never pays for a planning turn",
      holds: ({ interpretation: { decision, input } }, before) =>
        before.state !== "unset" ||
        input._tag !== "Review" ||
        decision !== "replan" ||
        input.successorMissing ||
        input.frontier === "unplanned" ||
        input.frontier === "empty",
    },
    {
      name: "A goal closes only with nothing left and no failing acceptance",
      holds: ({ interpretation: { decision, input } }) =>
        input._tag !== "Review" ||
        decision !== "close" ||
        (input.frontier === "empty" && (input.acceptance === "none" || input.acceptance === "passed")),
    },
  ],
})

export type Types = Machine.TypesOf<typeof machine>
