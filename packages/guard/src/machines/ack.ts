/** M3: the model may overrule a block with `loop_ack`, a few times. */
import { Machine } from "@loopx/core"
import { append } from "../facts/lists.ts"
import type { AckDecision, AckInput } from "./schemas.ts"

export interface Credits {
  /** The tool of the pending block. */
  readonly tool: string
  readonly failing: boolean
  /** A tool's name, once for each credit that it has used. */
  readonly spent: ReadonlyArray<string>
}

export type AckTypes = Machine.TypesFrom<
  "NOTHING" | "PENDING",
  Credits,
  typeof AckInput.Type,
  typeof AckDecision.Type,
  never
>

const creditsPerTool = 2
const spentLimit = 512
const none: Credits = { tool: "", failing: false, spent: [] }

const spentOn = ({ spent }: Credits, tool: string): number => spent.filter((name) => name === tool).length

const hold = ({ memory, input }: Machine.Situation<AckTypes, Omit<Credits, "spent">>): Credits => ({
  tool: input.tool,
  failing: input.failing,
  spent: memory.spent,
})

export const acknowledgement = Machine.runnable<AckTypes>({
  name: "acknowledgement",
  summary: "Lets the model declare a blocked repeat intentional, twice per tool and prompt.",
  states: { NOTHING: "No block waits for an answer.", PENDING: "The latest block can be answered." },
  initial: { state: "NOTHING", memory: none },
  rules: (rule) => [
    rule("overridable-block", {
      on: "Block",
      when: ({ memory, input }) => !input.failing && spentOn(memory, input.tool) < creditsPerTool,
      to: "PENDING",
      decision: "offer",
      because: "The repeat may be intentional, and the tool has credit left.",
      update: hold,
    }),
    rule("final-block", {
      on: "Block",
      to: "PENDING",
      decision: "withhold",
      because: "The call was failing, or the tool has no credit left.",
      update: hold,
    }),
    rule("nested-block", {
      on: "NestedBlock",
      to: "NOTHING",
      decision: "clear",
      because: "A block inside a script replaces the pending one and cannot be acknowledged.",
    }),
    rule("failing", {
      from: "PENDING",
      on: "Ack",
      when: ({ memory }) => memory.failing,
      decision: "refuse",
      because: "The blocked call was failing. Fix the cause of the failure before you run it again.",
    }),
    rule("no-credit", {
      from: "PENDING",
      on: "Ack",
      when: ({ memory }) => spentOn(memory, memory.tool) >= creditsPerTool,
      decision: "refuse",
      because: "This tool has had its two acknowledgements for this prompt. Change your approach.",
    }),
    rule("acknowledged", {
      from: "PENDING",
      on: "Ack",
      to: "NOTHING",
      decision: "accept",
      because: "The block is lifted at the cost of one credit.",
      update: ({ memory }) => ({ ...memory, spent: append(memory.spent, memory.tool, spentLimit) }),
    }),
    rule("new-prompt", {
      on: "Reset",
      to: "NOTHING",
      decision: "clear",
      because: "Credits belong to one prompt.",
      update: () => none,
    }),
  ],
  otherwise: { decision: "refuse", because: "No blocked call is waiting to be acknowledged." },
  invariants: [
    {
      name: "No tool spends more than two credits",
      holds: ({ memory }) => memory.spent.every((tool) => spentOn(memory, tool) <= creditsPerTool),
    },
    {
      name: "A failure is never acknowledged",
      holds: ({ interpretation }, before) => interpretation.decision !== "accept" || !before.memory.failing,
    },
    {
      name: "An acknowledgement uses up its block",
      holds: ({ state, interpretation }, before) =>
        interpretation.decision !== "accept" || (before.state === "PENDING" && state === "NOTHING"),
    },
  ],
})
