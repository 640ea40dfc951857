/** From the host flags of `loopx run` to its `AgentHost`. */
import type { AgentHost, LoopxError } from "@loopx/core"
import { guardHostLayer, readSettings } from "@loopx/guard"
import { Effect, Layer } from "effect"
import { type Command, Flag } from "effect/cli"
import { optional, repeated, toggle } from "../shell/command.ts"
import * as Output from "../shell/Output.ts"
import { guardVariables } from "../shell/environment.ts"
import { badUsage } from "../shell/flags.ts"
import type { Platform } from "../shell/platform.ts"
import { withLoopx } from "./self.ts"

export const hostNames = ["pi", "claude", "codex", "gemini", "opencode", "acp", "exec"] as const

export const hostFlags = {
  host: optional(Flag.Literals("host", hostNames), "The agent to run; exec and acp run --command"),
  command: optional(
    Flag.String("command"),
    "With exec or acp, the agent's shell command; with another host, its program",
  ),
  model: optional(Flag.String("model"), "The model, as the host names it"),
  hostArgs: repeated(Flag.String("host-arg"), "An argument for the host's program, as in --host-arg=--thinking=high"),
  fullAccess: toggle("full-access", "Turn off Claude Code's permission checks or Codex's sandbox"),
  sandbox: optional(
    Flag.Boolean("sandbox"),
    "Confine the agent, the checks and the set-up; --no-sandbox overrides the goal's choice",
  ),
  sandboxAllow: repeated(
    Flag.String("sandbox-allow"),
    "An address that the sandbox may reach: HOST, *.DOMAIN or HOST:PORT",
  ),
  sandboxWrite: repeated(Flag.String("sandbox-write"), "A file or folder that the sandbox may read and write"),
}

export type HostOptions = Partial<Command.Command.Config.Infer<typeof hostFlags>>

/** A command alone means `exec`. */
export const hostNameOf = ({ host, command }: HostOptions): HostOptions["host"] =>
  host ?? (command === undefined ? undefined : "exec")

const acp = Effect.promise(() => import("./AcpHost.ts"))

const chooseHost = Effect.fnUntraced(function* (options: HostOptions, workspace: string) {
  const { command, model, hostArgs: args = [], fullAccess = false } = options
  if (command?.trim() === "") return yield* badUsage("--command is empty.", "Give the command that runs the agent.")
  const { settings, warnings } = readSettings(yield* guardVariables)
  yield* Effect.forEach(warnings, Output.note)
  switch (hostNameOf(options)) {
    case undefined:
      return yield* badUsage(
        "No agent is named.",
        "Add --host pi, claude, codex, gemini or opencode, or --command CMD.",
      )
    case "exec":
      if (command === undefined) return yield* badUsage("--host exec has nothing to run.", "Add --command CMD.")
      if (model !== undefined || args.length > 0) {
        return yield* badUsage("--host exec takes no --model or --host-arg.", "Write them into --command.")
      }
      // The other hosts bring their guard along, as hooks or as an extension.
      return Layer.provide(
        guardHostLayer(settings),
        (yield* Effect.promise(() => import("./ExecHost.ts"))).layer(command, workspace),
      )
    case "acp":
      if (command === undefined) return yield* badUsage("--host acp has nothing to run.", "Add --command CMD.")
      if (args.length > 0) return yield* badUsage("--host acp takes no --host-arg.", "Write it into --command.")
      return (yield* acp).command(command, workspace, { model, fullAccess })
    case "gemini":
      return (yield* acp).gemini({ command, model, args, fullAccess })
    case "opencode":
      return (yield* acp).openCode({ command, model, args, fullAccess })
    case "pi":
      return (yield* Effect.promise(() => import("@loopx/pi-adapter"))).PiHost.layer({ command, model, args })
    case "claude":
      return (yield* Effect.promise(() => import("./ClaudeHost.ts"))).layer({ command, model, args, fullAccess })
    case "codex":
      return (yield* Effect.promise(() => import("./CodexHost.ts"))).layer({ command, model, args, fullAccess })
  }
})

/** A flag that widens the sandbox asks for it too. */
export const wantsSandbox = ({ sandbox, sandboxAllow = [], sandboxWrite = [] }: HostOptions): boolean =>
  sandbox ?? sandboxAllow.length + sandboxWrite.length > 0

const chooseSandbox = Effect.fnUntraced(function* (options: HostOptions, project: string) {
  if (!wantsSandbox(options)) return Layer.empty
  const { layer } = yield* Effect.promise(() => import("./Sandbox.ts"))
  return layer({ allow: options.sandboxAllow, write: options.sandboxWrite }, project, (address) =>
    Output.note(`The sandbox refused a connection to ${address}. To allow it: --sandbox-allow ${address}`),
  )
})

/** The sandbox alone, for checks that run with no agent. */
export const sandboxLayer = (options: HostOptions, project: string): Layer.Layer<never, LoopxError, Platform> =>
  Layer.unwrap(chooseSandbox(options, project))

/** What a run says of its sandbox as it starts. */
export const sandboxNotice = (options: HostOptions): string | undefined => {
  if (!wantsSandbox(options)) return undefined
  const { sandboxAllow = [], sandboxWrite = [] } = options
  const [writes, network] = [
    ["the workspace", ...sandboxWrite],
    ["the host's models", ...sandboxAllow],
  ]
  return `Sandbox: writes go to ${writes.join(", ")}; the network to ${network.join(", ")}.`
}

/**
 * The chosen host, guarded. `workspace` is where a relative --command is looked for. With --sandbox, whatever runs an
 * agent's code under this layer is confined.
 */
export const hostLayer = (
  options: HostOptions,
  workspace: string = process.cwd(),
): Layer.Layer<AgentHost, LoopxError, Platform> =>
  withLoopx.pipe(
    Layer.provide(Layer.unwrap(chooseHost(options, workspace))),
    Layer.provideMerge(sandboxLayer(options, workspace)),
  )
