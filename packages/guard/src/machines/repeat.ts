/** M2: a repeated call is blocked once, and ends the turn if it is sent again. */
import { Machine } from "@loopx/core"
import { append } from "../facts/lists.ts"
import type { RepeatDecision, RepeatInput } from "./schemas.ts"

export interface Blocked {
  readonly sig: number
  readonly tool: string
  /** The oldest window entry that the block needed. The block lapses with it. */
  readonly since: number
  readonly round: number
}

export type RepeatTypes = Machine.TypesFrom<
  "CLEAN" | "BLOCKED" | "ESCALATED",
  ReadonlyArray<Blocked>,
  typeof RepeatInput.Type,
  typeof RepeatDecision.Type,
  never
>
type Input<Tag> = Extract<RepeatTypes["input"], { readonly _tag: Tag }>

const blockLimit = 64

const repeats = ({ evidence, threshold }: Input<"Call">): boolean => evidence.length + 1 >= threshold

const standing = ({
  memory,
  input,
}: Machine.Situation<RepeatTypes, Input<"Evict" | "Acknowledge">>): ReadonlyArray<Blocked> =>
  memory.filter((block) => (input._tag === "Evict" ? input.live.includes(block.since) : block.tool !== input.tool))

export const signatureBlock = Machine.runnable<RepeatTypes>({
  name: "signature-block",
  summary: "Blocks a repeated call, and aborts when the model sends a blocked call again.",
  states: {
    CLEAN: "No block stands.",
    BLOCKED: "At least one call has been blocked, and the evidence against it is still in the window.",
    ESCALATED: "A blocked call was sent again.",
  },
  initial: { state: "CLEAN", memory: [] },
  rules: (rule) => [
    rule("sent-again", {
      from: ["BLOCKED", "ESCALATED"],
      on: "Call",
      when: ({ memory, input }) =>
        repeats(input) &&
        memory.some(
          ({ sig, since, round }) => sig === input.sig && round !== input.round && input.evidence.includes(since),
        ),
      to: "ESCALATED",
      decision: "abort",
      because: "The model saw this call blocked and sent it again.",
    }),
    rule("repeated", {
      on: "Call",
      when: ({ input }) => repeats(input),
      to: "BLOCKED",
      decision: "block",
      because: "The call has reached the repeat threshold.",
      update: ({ memory, input: { sig, tool, round, evidence, threshold } }) =>
        append(
          memory.filter((block) => block.sig !== sig),
          { sig, tool, round, since: evidence.at(1 - Math.ceil(threshold)) ?? 0 },
          blockLimit,
        ),
    }),
    rule("all-lapsed", {
      on: ["Evict", "Acknowledge"],
      when: (situation) => standing(situation).length === 0,
      to: "CLEAN",
      decision: "allow",
      because: "Every block was acknowledged or has lost its evidence.",
      update: () => [],
    }),
    rule("some-lapsed", {
      on: ["Evict", "Acknowledge"],
      decision: "allow",
      because: "Only the blocks whose evidence remains still stand.",
      update: standing,
    }),
    rule("new-prompt", {
      on: "Reset",
      to: "CLEAN",
      decision: "allow",
      because: "Blocks belong to one prompt.",
      update: () => [],
    }),
  ],
  otherwise: { decision: "allow", because: "The call is no repeat." },
  invariants: [
    {
      name: "Only a call that was itself blocked escalates",
      holds: ({ interpretation: { decision, input } }, before) =>
        decision !== "abort" || (input._tag === "Call" && before.memory.some(({ sig }) => sig === input.sig)),
    },
    {
      name: "No block outlives its evidence",
      holds: ({ memory, interpretation: { input } }) =>
        input._tag !== "Evict" || memory.every(({ since }) => input.live.includes(since)),
    },
  ],
})
