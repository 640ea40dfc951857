import { Goals } from "@loopx/interpreter"
import { withWorkspace, writeFlags } from "../shell/project.ts"
import { write } from "../shell/write.ts"

export default write("close", {
  description:
    "Close a goal that has nothing left to do. Its acceptance command has to pass; without one, the owner's word does.",
  examples: ["loopx close"],
  flags: writeFlags,
  run: (input) => withWorkspace(input, Goals.close),
  text: ({ goal_id, acceptance }) =>
    `${goal_id} is closed.${acceptance?.passed ? " Its acceptance command passed." : ""}\n` +
    "A new todo opens it again: loopx todo add TEXT",
})
