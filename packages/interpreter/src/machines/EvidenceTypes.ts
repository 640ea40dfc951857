/** The states, inputs and decisions of the evidence table. */
import { Schema } from "effect"
import type { Machine } from "@loopx/core"
import { Ending } from "../model/Turn.ts"
import type { Next } from "./Next.ts"
import { yes } from "./Rules.ts"

const check = Schema.Literals(["none", "passed", "failed"])

export const states = {
  hypothesis: "What somebody means to do. It changes nothing.",
  bundle: "What a turn left behind, not judged yet.",
  validated_snapshot: "It passed. It may complete a todo and spend a slot.",
  blocker: "It did not pass, and this is why.",
  rollout_event: "The change of state is in the journal.",
  mutation_anchor: "The change has a name outside loopx, such as a commit.",
  rollback: "A later fact takes the change back. The earlier ones stay.",
  successor: "A todo takes up what is left.",
}

export const Input = Schema.TaggedUnion({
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
    /** The checks or protected paths changed once loopx had begun to validate, or the claim came only then. */
    outdated: Schema.optional(yes),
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
})

export const Decision = Schema.Literals([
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
])

export type Types = Machine.TypesFrom<keyof typeof states, undefined, typeof Input.Type, typeof Decision.Type, Next>

/** An agent that has claimed completion has finished, whether or not it exits in time. */
export const endedNormally = (ending: Ending, claimed: boolean): boolean =>
  ending === "completed" || (ending === "timed_out" && claimed)
