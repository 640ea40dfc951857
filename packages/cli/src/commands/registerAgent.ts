import { Goals } from "@loopx/interpreter"
import { Effect } from "effect"
import { Argument } from "effect/cli"
import { lines } from "../control/words.ts"
import { listFlag, missing } from "../shell/flags.ts"
import { dryRunFlag, goalFlag, withGoal } from "../shell/project.ts"
import { write } from "../shell/write.ts"

export default write("register-agent", {
  description: "Add agents to a goal. It starts with one, named main.",
  examples: ["loopx register-agent --agent-id reviewer", "loopx register-agent frontend backend"],
  flags: {
    flagged: listFlag("agent-id", "ID", "The agent to add"),
    words: Argument.String("agent-id").pipe(Argument.withDescription("The same as --agent-id"), Argument.variadic()),
    ...goalFlag,
    ...dryRunFlag,
  },
  run: (input) =>
    withGoal(
      input,
      Effect.fnUntraced(function* (caller) {
        const ids = [...(input.flagged ?? []), ...input.words]
        if (ids.length === 0) return yield* missing("agent-id", "Name the agent: loopx register-agent reviewer")
        const agents = yield* Goals.registerAgents(caller, ids)
        return { goal_id: caller.goalId, agents: agents.map((agent) => agent.agent_id) }
      }),
    ),
  text: ({ goal_id, agents }) =>
    lines(
      `Agents of ${goal_id}: ${agents.join(", ")}`,
      `Next: loopx run --host pi ${agents.map((id) => `--agent-id ${id}`).join(" ")}`,
    ),
})
