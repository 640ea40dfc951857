/** Under `progress`: the evidence that is too soft for a block. Its limits scale with the user's thresholds. */
import { Machine } from "@loopx/core"
import type { StallDecision, StallInput } from "./schemas.ts"

export type StallTypes = Machine.TypesFrom<
  "WEIGHING",
  undefined,
  typeof StallInput.Type,
  typeof StallDecision.Type,
  never
>
type Facts = StallTypes["input"]

const patience = ({ repeats }: Facts): number => 2 * repeats - 1
const idleRounds = 96

/** The runs of one call, with no change between them, that make a loop. */
const runsAllowed: Readonly<Record<Facts["outcome"], (facts: Facts) => number>> = {
  failure: ({ fails }) => fails + 1,
  change: ({ repeats }) => repeats + 1,
  answer: patience,
  news: (facts) => patience(facts) + 1,
}

export const stall = Machine.runnable<StallTypes>({
  name: "stall",
  summary: "Decides after each result whether the agent has stopped learning.",
  states: { WEIGHING: "Each result is weighed with the counts that it leaves." },
  initial: Machine.at("WEIGHING"),
  rules: (rule) => [
    rule("nothing-new", {
      on: "Result",
      when: ({ input }) => input.overdue || input.stall >= patience(input),
      decision: "stalled",
      because: "Five rounds, or more with weak evidence, brought nothing new, or the allowance for waiting is used up.",
      observe: ({ input }) =>
        input.overdue
          ? "You keep repeating a call, and its answer does not change."
          : `The last ${input.stalled} calls brought nothing new.`,
    }),
    rule("same-answer", {
      on: "Result",
      when: ({ input }) => input.unchanged >= runsAllowed[input.outcome](input),
      decision: "stalled",
      because: "One call keeps running with no change between, or one edit keeps being refused.",
      observe: ({ input }) => `One call has run ${input.unchanged} times to no effect.`,
    }),
    rule("keeps-failing", {
      on: "Result",
      when: ({ input: { outcome, total, failures, fails } }) =>
        failures >= 4 * fails || (outcome === "failure" && total >= 3 * fails),
      decision: "failing",
      because: "Attempt after attempt fails: every call, or one call alike whatever is changed between.",
      observe: ({ input }) => `${Math.max(input.failures, input.total)} attempts in a row have failed.`,
    }),
    rule("backstop", {
      on: "Result",
      when: ({ input }) => input.idle >= idleRounds,
      decision: "remark",
      because: "Whatever its excuse, a long run without new words or an edit is pointed out. It is not stopped.",
      observe: ({ input }) => `For ${input.idle} rounds, results have differed at most in their numbers.`,
    }),
  ],
  otherwise: { decision: "pass", because: "The work moves, or has not stood still for long." },
  invariants: [
    {
      name: "No run that teaches nothing reaches 100 rounds unremarked",
      holds: ({ interpretation: { input, decision } }) => input.idle < 100 || decision !== "pass",
    },
  ],
})
