/** From the host flags of `loopx run` to its `AgentHost`. */
import type { AgentHost, LoopxError } from "@loopx/core"
import { guardHostLayer, readSettings } from "@loopx/guard"
import { Effect, Layer } from "effect"
import { type Command, Flag } from "effect/cli"
import { optional, repeated, toggle } from "../shell/command.ts"
import * as Output from "../shell/Output.ts"
import { badUsage } from "../shell/flags.ts"
import type { Platform } from "../shell/platform.ts"
import { withLoopx } from "./self.ts"

export const hostNames = ["pi", "claude", "codex", "exec"] as const

export const hostFlags = {
  host: optional(Flag.Literals("host", hostNames), "The agent to run; exec runs --command"),
  command: optional(Flag.String("command"), "With exec, the agent's shell command; with another host, its program"),
  model: optional(Flag.String("model"), "The model, as the host names it"),
  hostArgs: repeated(Flag.String("host-arg"), "An argument for the host's program, as in --host-arg=--thinking=high"),
  fullAccess: toggle("full-access", "Turn off Claude Code's permission checks or Codex's sandbox"),
}

export type HostOptions = Partial<Command.Command.Config.Infer<typeof hostFlags>>

const chooseHost = Effect.fnUntraced(function* (options: HostOptions, workspace: string) {
  const { command, model, hostArgs: args = [], fullAccess = false } = options
  if (command?.trim() === "") return yield* badUsage("--command is empty.", "Give the command that runs the agent.")
  const { settings, warnings } = readSettings(process.env)
  yield* Effect.forEach(warnings, Output.note)
  switch (options.host ?? (command === undefined ? undefined : "exec")) {
    case undefined:
      return yield* badUsage("No agent is named.", "Add --host pi, --host claude, --host codex, or --command CMD.")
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
    case "pi":
      return (yield* Effect.promise(() => import("@loopx/pi-adapter"))).PiHost.layer({ command, model, args })
    case "claude":
      return (yield* Effect.promise(() => import("./ClaudeHost.ts"))).layer({ command, model, args, fullAccess })
    case "codex":
      return (yield* Effect.promise(() => import("./CodexHost.ts"))).layer({ command, model, args, fullAccess })
  }
})

/** The chosen host, guarded. `workspace` is where a relative --command is looked for. */
export const hostLayer = (
  options: HostOptions,
  workspace: string = process.cwd(),
): Layer.Layer<AgentHost, LoopxError, Platform> =>
  Layer.provide(withLoopx, Layer.unwrap(chooseHost(options, workspace)))
