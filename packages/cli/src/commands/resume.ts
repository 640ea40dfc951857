import { Goals } from "@loopx/interpreter"
import { Effect } from "effect"
import { withGoal, writeFlags } from "../shell/project.ts"
import { write } from "../shell/write.ts"

export default write("resume", {
  description: "End a pause, a focus wait or the wait for a host's limit.",
  examples: ["loopx resume"],
  flags: writeFlags,
  run: (input) => Effect.map(withGoal(input, Goals.resume), (goal) => ({ ...goal, paused: false })),
  text: ({ goal_id }) => `Resumed ${goal_id}.\nA waiting \`loopx run\` carries on by itself. Otherwise: loopx run`,
})
