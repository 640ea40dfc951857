import { DeliveryOutcome, PathDelta, Visions } from "@loopx/interpreter"
import { type Command, Flag } from "effect/cli"
import { describeVision, ofFlag, packetFlags } from "../control/visions.ts"
import { lines } from "../control/words.ts"
import { optional, toggle } from "../shell/command.ts"
import { listFlag, textFlag } from "../shell/flags.ts"
import { withGoal, writeFlags } from "../shell/project.ts"
import { write } from "../shell/write.ts"

const pathFlags = {
  outcome: optional(
    Flag.withMetavar(Flag.Literals("path-outcome", PathDelta.fields.outcome.literals), "OUTCOME"),
    "What a replan decides",
  ),
  evidence_refs: listFlag("evidence", "REF", "What that rests on"),
  prior_assumption: textFlag("prior-assumption", "TEXT", "What was assumed"),
  observed_reality: textFlag("observed-reality", "TEXT", "What turned out to be so"),
  reentry_condition: textFlag("reentry-condition", "TEXT", "When to take it up again"),
  retained: listFlag("retained", "TEXT", "What stays"),
  changed: listFlag("changed", "TEXT", "What changes"),
  stopped: listFlag("stopped", "TEXT", "What ends"),
  unresolved_questions: listFlag("unresolved-question", "TEXT", "What is still unknown"),
}

const pathOf = (given: Command.Command.Config.Infer<typeof pathFlags>): PathDelta | undefined =>
  Object.values(given).every((value) => value === undefined)
    ? undefined
    : {
        ...given,
        outcome: given.outcome ?? "continue",
        evidence_refs: given.evidence_refs?.length ? given.evidence_refs : undefined,
      }

export default write("refresh-state", {
  description: "Record a checkpoint: patch or confirm the vision, answer a replan, or say that nothing follows.",
  examples: [
    'loopx refresh-state --delivery-outcome outcome_progress --unchanged-reason "The plan still holds"',
    "loopx refresh-state --path-outcome wait --evidence todo_005",
    "loopx refresh-state --no-follow-up",
  ],
  flags: {
    noFollowup: toggle("no-follow-up", "The objective is met, and nothing follows"),
    unchangedReason: textFlag("unchanged-reason", "TEXT", "Why the vision stands as it is (240 characters)"),
    deliveryOutcome: optional(
      Flag.withMetavar(Flag.Literals("delivery-outcome", DeliveryOutcome.literals), "OUTCOME"),
      "How far the work got",
    ),
    patch: packetFlags,
    path: pathFlags,
    obligationId: textFlag("replan-obligation-id", "ID", "Refuse the write unless this replan is the one owed"),
    ...ofFlag,
    ...writeFlags,
  },
  run: (input) =>
    withGoal(input, (caller) => Visions.refresh(caller, { ...input, agentId: input.of, path: pathOf(input.path) })),
  text: (standing, { noFollowup }) =>
    lines(
      noFollowup ? "Recorded that nothing follows. That closes the goal only if nothing is left to do." : "Recorded.",
      standing.vision && describeVision(standing),
    ),
})
