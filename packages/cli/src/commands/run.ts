import { Spelling } from "@loopx/interpreter/internal"
import { Effect } from "effect"
import { reviewFlags } from "../control/review.ts"
import { describeRun, runFlags, runGoal } from "../run/runGoal.ts"
import { command } from "../shell/command.ts"
import { spelledFlag } from "../shell/flags.ts"
import { goalFlag } from "../shell/project.ts"

export default command("run", {
  description:
    "Run an agent through the goal, one validated turn at a time. It waits at no cost while there is nothing to do, and ends when the goal closes.",
  examples: [
    "loopx run --host pi",
    { command: "loopx run", description: "Carry on with the host that `loopx start` saved" },
    "loopx run --host claude --until-idle --max-turns 10",
    "loopx run --host codex --agent-id api --agent-id web",
    "loopx run --command ./my-agent.sh --no-commit",
  ],
  flags: {
    ...runFlags,
    reviewer: reviewFlags,
    turnTimeout: spelledFlag(
      "turn-timeout",
      "DURATION",
      Spelling.duration,
      "The time for one turn (default: the goal's)",
    ),
    ...goalFlag,
  },
  run: (input) => Effect.flatMap(input.turnTimeout, (turnTimeoutMs) => runGoal({ ...input, turnTimeoutMs })),
  text: describeRun,
})
