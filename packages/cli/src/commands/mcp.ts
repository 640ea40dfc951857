import { Effect } from "effect"
import { Flag } from "effect/cli"
import { command, optional } from "../shell/command.ts"
import { goalFlag } from "../shell/project.ts"

export default command("mcp", {
  description:
    "Serve the goal's tools to an agent over MCP. It speaks on standard input and output, and acts as one agent, " +
    "never as the owner.",
  examples: ["loopx mcp", "loopx mcp --agent-id reviewer"],
  flags: { ...goalFlag, agentId: optional(Flag.String("agent-id"), "The agent to act as, if there are several") },
  run: (asking) =>
    Effect.flatMap(
      Effect.promise(() => import("../mcp/server.ts")),
      ({ serve }) => serve(asking),
    ),
})
