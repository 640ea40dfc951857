/** M4: runs of failures. `strict` keys a run by its tool, `progress` by its cause. */
import { Machine } from "@loopx/core"
import { append } from "../facts/lists.ts"
import type { FailureDecision, FailureInput } from "./schemas.ts"

export interface Streak {
  readonly keys: ReadonlyArray<number>
  /** The tool and round of the latest failure. */
  readonly tool: string
  readonly round: number
  /** The failures, as their places in the result window. */
  readonly seqs: ReadonlyArray<number>
}

/** The next effect of a warning or a block is the length of the streak behind it. */
export type FailureTypes = Machine.TypesFrom<
  "HEALTHY" | "STREAK" | "BLOCKED",
  ReadonlyArray<Streak>,
  typeof FailureInput.Type,
  typeof FailureDecision.Type,
  number
>
type On<Tag> = Machine.Situation<FailureTypes, Extract<FailureTypes["input"], { readonly _tag: Tag }>>

const streakLimit = 32

const sameCause = ({ memory, input }: On<"Failed">): Streak | undefined =>
  memory.find(({ keys }) => keys.some((key) => input.keys.includes(key)))

const inWindow = (streak: Streak | undefined, oldest: number): ReadonlyArray<number> =>
  streak?.seqs.filter((seq) => seq >= oldest) ?? []

const extend = (situation: On<"Failed">): ReadonlyArray<Streak> => {
  const { keys, tool, round, seq, oldest, warnAt } = situation.input
  const streak = sameCause(situation)
  const others = situation.memory.filter((other) => other !== streak && inWindow(other, oldest).length > 0)
  // The window bounds a streak that has no warning.
  const seqs = append(inWindow(streak, oldest), seq, warnAt > 0 ? 2 * warnAt : Infinity)
  return append(others, { keys, tool, round, seqs }, streakLimit)
}

const longest = ({ memory, input }: On<"Call">): number =>
  memory.reduce(
    (most, streak) => (streak.tool === input.tool ? Math.max(most, inWindow(streak, input.oldest).length) : most),
    0,
  )

const ofOtherTools = ({ memory, input }: On<"Call" | "Succeeded">): ReadonlyArray<Streak> =>
  memory.filter(({ tool }) => tool !== input.tool)

export const failureStreak = Machine.runnable<FailureTypes>({
  name: "failure-streak",
  summary: "Counts failures in a row, and blocks once for each run that grows too long.",
  states: {
    HEALTHY: "No run of failures is open.",
    STREAK: "At least one run of failures is open.",
    BLOCKED: "A block has just used up a run, so the next attempt may go ahead.",
  },
  initial: { state: "HEALTHY", memory: [] },
  rules: (rule) => [
    rule("same-batch", {
      on: "Failed",
      when: (situation) => sameCause(situation)?.round === situation.input.round,
      decision: "count",
      because: "The model sent these calls before it saw any of them fail, so they count once.",
    }),
    rule("same-cause", {
      on: "Failed",
      when: (situation) => inWindow(sameCause(situation), situation.input.oldest).length + 1 === situation.input.warnAt,
      to: "STREAK",
      decision: "warn",
      because: "Several attempts have failed for one cause.",
      update: extend,
      next: ({ input }) => [input.warnAt],
    }),
    rule("failed", { on: "Failed", to: "STREAK", decision: "count", because: "The run grows.", update: extend }),
    rule("streak", {
      on: "Call",
      when: (situation) => longest(situation) >= situation.input.blockAt,
      to: "BLOCKED",
      decision: "block",
      because: "The run is too long. The block uses it up, because a blocked call cannot succeed and end it.",
      update: ofOtherTools,
      next: (situation) => [longest(situation)],
    }),
    rule("rate", {
      on: "Call",
      when: ({ input }) => input.rateExceeded,
      to: "BLOCKED",
      decision: "block",
      because: "Too many of the tool's recent calls failed. The block uses those failures up.",
      update: ofOtherTools,
    }),
    rule("others-still-failing", {
      on: "Succeeded",
      when: (situation) => ofOtherTools(situation).length > 0,
      to: "STREAK",
      decision: "clear",
      because: "A success ends the run of its own tool only.",
      update: ofOtherTools,
    }),
    rule("recovered", {
      on: ["Succeeded", "Progressed", "Reset"],
      to: "HEALTHY",
      decision: "clear",
      because: "The last failing tool succeeded, something was changed or waited for, or a new prompt began.",
      update: () => [],
    }),
  ],
  otherwise: { decision: "allow", because: "The tool has not failed often enough to block it." },
  invariants: [
    {
      name: "A block uses up the failures behind it",
      holds: ({ memory, interpretation: { decision, input } }) =>
        decision !== "block" || (input._tag === "Call" && memory.every(({ tool }) => tool !== input.tool)),
    },
    {
      name: "One tool's success leaves the others' runs alone",
      holds: ({ memory, interpretation: { input } }, before) =>
        input._tag !== "Succeeded" || before.memory.every((run) => run.tool === input.tool || memory.includes(run)),
    },
  ],
})
