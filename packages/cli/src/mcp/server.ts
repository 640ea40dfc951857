/** The MCP server: the agent's tools and `loop_ack`, on standard input and output. */
import { Fault, type LoopxError } from "@loopx/core"
import { ackTool } from "@loopx/guard"
import { AgentTools } from "@loopx/interpreter"
import { makeTool } from "@loopx/interpreter/internal"
import { Cause, Context, Effect, Fiber, Layer, Schema } from "effect"
import * as McpProtocol from "effect/ai/McpProtocol"
import * as McpSchema from "effect/ai/McpSchema"
import * as McpServer from "effect/ai/McpServer"
import manifest from "../../package.json" with { type: "json" }
import { acknowledgeLoop } from "../hook/answer.ts"
import type { Platform } from "../shell/platform.ts"
import { type CallerFlags, withWorkspace } from "../shell/project.ts"

const instructions =
  "loopx keeps this project's goal, todos and budget. To work on the goal, call loopx_next, do the todo that it " +
  "names, call loopx_complete_todo, and repeat until it says to stop. Report what you cannot do with " +
  "loopx_block_todo, and leave decisions that are not yours to loopx_ask_owner."

const loopAck = makeTool(
  {
    name: ackTool,
    title: "Acknowledge a loop",
    description:
      "Tells the loop guard that the call it has just blocked was repeated on purpose, so that you may send it again. " +
      "It works twice per tool, and never for a failing call.",
    readOnly: false,
  },
  Schema.Struct({ why: Schema.String.annotate({ description: "Why the call has to be repeated" }) }),
  function* (_: undefined, { why }) {
    const failed = (cause: unknown): Fault =>
      new Fault({
        code: "hook_state_failed",
        problem: `The loop guard's state could not be changed: ${String(cause)}.`,
        hint: "Check that LOOPX_HOME can be written.",
      })
    return (yield* Effect.try({ try: () => acknowledgeLoop(why), catch: failed })).text
  },
)

const reply = (text: string, isError: boolean): McpSchema.CallToolResult =>
  new McpSchema.CallToolResult({ content: [{ type: "text", text }], isError })

const register = Effect.fnUntraced(function* (
  { name, title, description, readOnly, inputSchema }: Omit<AgentTools.Tool, "call">,
  call: (input: unknown) => Effect.Effect<string, LoopxError, Platform>,
) {
  const platform = yield* Effect.context<Platform>()
  const annotations = { readOnlyHint: readOnly, destructiveHint: false, idempotentHint: readOnly, openWorldHint: false }
  yield* (yield* McpServer.McpServer).addTool({
    tool: new McpSchema.Tool({ name, title, description, inputSchema, annotations }),
    annotations: Context.empty(),
    // A refusal is a result, so that the model reads it and can act on its hint.
    handle: (input: unknown) =>
      call(input).pipe(
        Effect.match({ onSuccess: (text) => reply(text, false), onFailure: (error) => reply(error.message, true) }),
        Effect.provideContext(platform),
      ),
  })
})

/** Serves until standard input ends. Each call finds the project afresh, so the server may start before there is one. */
export const serve = (asking: CallerFlags): Effect.Effect<void, never, Platform> => {
  const tools = Effect.gen(function* () {
    for (const tool of AgentTools.all) {
      yield* register(tool, (input) =>
        withWorkspace(asking, (caller) =>
          Effect.flatMap(AgentTools.asAgent(caller), (agent) => tool.call(agent, input)),
        ),
      )
    }
    yield* register(loopAck, (input) => loopAck.call(undefined, input))
  })
  const { v2026_07_28, v2025_11_25, v2025_06_18, v2025_03_26, v2024_11_05 } = McpProtocol
  const server = McpServer.layerStdio({
    name: "loopx",
    version: manifest.version,
    instructions,
    protocols: [v2026_07_28, v2025_11_25, v2025_06_18, v2025_03_26, v2024_11_05],
    registrations: Layer.effectDiscard(tools),
  })
  // The transport ends the server by interrupting its fiber, which is no failure of the command.
  return Effect.flatMap(Effect.forkChild(Layer.launch(server)), Fiber.join).pipe(
    Effect.catchCauseIf(Cause.hasInterruptsOnly, () => Effect.void),
    Effect.orDie,
  )
}
