/** The hosts that speak the Agent Client Protocol: Gemini CLI, OpenCode, and any command. */
import { type AgentHost, type Fault, type InvalidInput, ProcessHost, Subprocess } from "@loopx/core"
import { Effect, type Layer, Stream } from "effect"
import type { Agent } from "./acp/agent.ts"
import { gemini as geminiAgent } from "./acp/gemini.ts"
import { openCode as openCodeAgent } from "./acp/openCode.ts"
import { checkCommand, reachable } from "./ExecHost.ts"
import { openCodeProgram, type Options, programs, type Services } from "./programs.ts"

const layer = (
  agent: Agent,
  { fullAccess = false }: Options,
  host: {
    readonly reportsCost: boolean
    readonly preflight: Effect.Effect<unknown, InvalidInput | Fault, Services>
    readonly notices: ReadonlyArray<string>
  },
): Layer.Layer<AgentHost, never, Services> =>
  ProcessHost.layer({
    ...host,
    name: agent.name,
    reportsActivity: true,
    notices: Effect.succeed(host.notices),
    run: (request) =>
      // The SDK is large, and other hosts do without it.
      Stream.unwrap(Effect.promise(async () => (await import("./acp/turn.ts")).turn(agent, request, fullAccess))),
  })

export const gemini = (options: Options): Layer.Layer<AgentHost, never, Services> =>
  layer(geminiAgent(options), options, {
    reportsCost: false,
    preflight: ProcessHost.version(options.command ?? "gemini", programs.gemini.install),
    notices: [],
  })

export const openCode = (options: Options): Layer.Layer<AgentHost, never, Services> =>
  layer(openCodeAgent(options), options, {
    reportsCost: true,
    preflight: ProcessHost.version(options.command ?? "opencode", openCodeProgram.install),
    notices: [
      "OpenCode works its cost out from list prices. A subscription, or a model without a price, may cost $0 here.",
    ],
  })

/** `workspace` is where a relative path in the shell command starts from. */
export const command = (
  script: string,
  workspace: string,
  options: Options,
): Layer.Layer<AgentHost, never, Services> => {
  const agent: Agent = {
    name: "acp",
    launch: ({ cwd, model = options.model }) => ({ ...Subprocess.shell(reachable(script, workspace, cwd)), model }),
  }
  return layer(agent, options, {
    reportsCost: true,
    preflight: checkCommand(script, workspace),
    notices: [
      "An ACP agent may report tokens and cost late, in part or never, so only the time limits are sure to bind inside a turn.",
    ],
  })
}
