/** The `AgentHost` that drives pi in its JSON mode, with a new session for each turn and the loop guard inside it. */
import { type AgentHost, ProcessHost } from "@loopx/core"
import { Effect, type Layer } from "effect"
import type { ChildProcessSpawner } from "effect/process"
import { join } from "node:path"
import { makeReader } from "./piEvents.ts"

/** Which pi to run, and how. */
export interface Options {
  /** Default: `pi`. */
  readonly command?: string | undefined
  readonly model?: string | undefined
  /** More arguments for pi. */
  readonly args?: ReadonlyArray<string> | undefined
}

/** How to get pi. */
export const install = "npm install -g @earendil-works/pi-coding-agent"

/** The plugin's guard. The build puts it in the `dist/pi` of this package and of the CLI, which bundles this module. */
const guardExtension = (): string => join(import.meta.dirname, "../dist/pi/guard.mjs")

/** An `AgentHost` that runs pi, with the guard loaded into it. */
export const layer = (
  options: Options = {},
): Layer.Layer<AgentHost, never, ChildProcessSpawner.ChildProcessSpawner> => {
  const { command = "pi", args: more = [] } = options
  return ProcessHost.layer({
    name: "pi",
    reportsCost: true,
    reportsActivity: true,
    preflight: ProcessHost.version(command, install),
    notices: Effect.succeed([
      "pi works its cost out from list prices, which a subscription is not billed. A model without a price costs $0 here.",
    ]),
    run: ({ prompt, cwd, env, stop, model = options.model }) => {
      const chosen = model === undefined ? [] : ["--model", model]
      const args = ["--mode", "json", "--extension", guardExtension(), ...chosen, ...more]
      // The prompt goes through standard input, where it has no length limit and cannot be taken for a flag or a file.
      return ProcessHost.turn("pi", { command, args, cwd, env, stdin: prompt, stop }, makeReader)
    },
  })
}
