import { Goals } from "@loopx/interpreter"
import { withGoal, writeFlags } from "../shell/project.ts"
import { write } from "../shell/write.ts"

export default write("pause", {
  description: "Let no further turn begin. A live turn runs to its end, unless you `loopx stop` it.",
  examples: ["loopx pause"],
  flags: writeFlags,
  run: (input) => withGoal(input, Goals.pause),
  text: ({ goal_id }) => `Paused ${goal_id}. A live turn runs to its end.\nTo carry on: loopx resume`,
})
