/** M5: the answer to loops that no block can stop. Steer first, then abort with one resume, then abort for good. */
import { Machine } from "@loopx/core"
import type { LadderDecision, LadderInput } from "./schemas.ts"

export interface Rungs {
  /** Resumes used in this session. */
  readonly resumes: number
  /** The round of the latest steer or abort, and how many results have made progress since. */
  readonly round: number
  readonly progress: number
}

export type LadderTypes = Machine.TypesFrom<
  "IDLE" | "STEERED" | "ABORTED",
  Rungs,
  typeof LadderInput.Type,
  typeof LadderDecision.Type,
  never
>

const resumeBudget = 1
const progressToRecover = 3

const climb = (resumes: number, round: number): Rungs => ({ resumes, round, progress: 0 })

export const textLadder = Machine.runnable<LadderTypes>({
  name: "text-ladder",
  summary: "Steers a model that repeats itself or learns nothing, and aborts if it goes on.",
  states: {
    IDLE: "Nothing has been noticed.",
    STEERED: "The model has been told once.",
    ABORTED: "The turn was aborted.",
  },
  initial: { state: "IDLE", memory: climb(0, 0) },
  rules: (rule) => [
    rule("first-signal", {
      from: "IDLE",
      on: "Signal",
      to: "STEERED",
      decision: "steer",
      because: "A first sign of a loop gets advice.",
      update: ({ memory, input }) => climb(memory.resumes, input.round),
    }),
    rule("too-soon", {
      on: "Signal",
      when: ({ memory, input }) => input.round - memory.round < input.grace,
      decision: "pass",
      because: "The model has not had time to act on the advice.",
    }),
    rule("resume-once", {
      on: ["Signal", "Flood"],
      when: ({ memory }) => memory.resumes < resumeBudget,
      to: "ABORTED",
      decision: "abort_and_resume",
      because: "Advice did not help, or cannot reach a message that is still streaming. The session has a resume left.",
      update: ({ memory, input }) => climb(memory.resumes + 1, input.round),
    }),
    rule("give-up", {
      on: ["Signal", "Flood"],
      to: "ABORTED",
      decision: "abort",
      because: "The loop goes on, and the session's resume is spent.",
      update: ({ memory, input }) => climb(memory.resumes, input.round),
    }),
    rule("rest-of-batch", {
      on: "Batch",
      when: ({ input }) => input.copies - 1 >= input.threshold,
      decision: "block",
      because: "The message was already aborted for its copies of this call.",
    }),
    rule("duplicate-batch", {
      on: "Batch",
      when: ({ input }) => input.copies >= input.threshold,
      decision: "abort",
      because: "One message holds several copies of a call, and advice cannot take them back.",
    }),
    rule("nested-block", {
      on: "NestedBlock",
      decision: "steer",
      because: "A script can swallow a block, so the model is told, whatever it was told before.",
    }),
    rule("recovering", {
      from: ["STEERED", "ABORTED"],
      on: "Progressed",
      when: ({ memory }) => memory.progress + 1 < progressToRecover,
      decision: "pass",
      because: "The work has begun to move again.",
      update: ({ memory }) => ({ ...memory, progress: memory.progress + 1 }),
    }),
    rule("start-over", {
      on: ["Progressed", "Reset"],
      to: "IDLE",
      decision: "pass",
      because: "The work is moving again, or a new prompt began. A spent resume stays spent.",
      update: ({ memory }) => climb(memory.resumes, 0),
    }),
  ],
  otherwise: { decision: "pass", because: "The message has too few copies of the call to matter." },
  invariants: [
    {
      name: "A session resumes at most once, and no prompt restores that",
      holds: ({ memory }, before) => memory.resumes >= before.memory.resumes && memory.resumes <= resumeBudget,
    },
    {
      name: "A block inside a script always gets its steer",
      holds: ({ interpretation: { input, decision } }) => input._tag !== "NestedBlock" || decision === "steer",
    },
  ],
})
