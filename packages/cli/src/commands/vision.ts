import { Visions } from "@loopx/interpreter"
import { Effect } from "effect"
import { describeVision, ofFlag, packetFlags } from "../control/visions.ts"
import { type LoopxCommand, command, group, toggle } from "../shell/command.ts"
import { flagOrWord, required } from "../shell/flags.ts"
import { callerFlags, withGoal, writeFlags } from "../shell/project.ts"
import { write } from "../shell/write.ts"

const set = write("set", {
  description: "Give an agent a vision, so that it replans when its work drifts. `refresh-state` changes one in force.",
  examples: [
    'loopx vision set --vision-summary "Every report exports as CSV" --acceptance-summary "Excel opens them all"',
  ],
  flags: { packet: packetFlags, draft: toggle("draft", "Only write it down"), ...ofFlag, ...writeFlags },
  run: ({ packet, draft, of, ...asking }) =>
    withGoal(asking, (caller) => Visions.set(caller, { agentId: of, packet, draft })),
  text: describeVision,
})

const show = command("show", {
  description: "Show an agent's vision, its gaps and any replan that it owes.",
  examples: ["loopx vision show"],
  flags: { ...ofFlag, ...callerFlags },
  run: (input) => withGoal(input, (caller) => Visions.get({ ...caller, agentId: input.of ?? caller.agentId })),
  text: describeVision,
})

const dream = write("dream", {
  description: "Propose a change to the vision. It is only advice until the owner adopts it.",
  examples: ['loopx vision dream "Export to Parquet too"'],
  flags: { text: flagOrWord("text", "TEXT", "The proposal (240 characters)"), ...ofFlag, ...writeFlags },
  run: (input) =>
    Effect.flatMap(required(input.text, "Say what you propose."), (text) =>
      withGoal(input, (caller) => Visions.dream(caller, { agentId: input.of, dream: text })),
    ),
  text: describeVision,
})

const move = (name: "adopt" | "dismiss" | "supersede" | "retire", description: string): LoopxCommand =>
  write(name, {
    description,
    examples: [`loopx vision ${name}`],
    flags: { ...ofFlag, ...writeFlags },
    run: (input) => withGoal(input, (caller) => Visions[name](caller, { agentId: input.of })),
    text: describeVision,
  })

export default group("vision", "Keep a long, open-ended goal on course.", [
  set,
  show,
  dream,
  move("adopt", "Accept the proposal. The agent then replans."),
  move("dismiss", "Drop the proposal."),
  move("supersede", "End the vision because another route replaces it."),
  move("retire", "End the vision because it is met."),
])
