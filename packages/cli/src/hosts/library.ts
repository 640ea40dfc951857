/** `@loopx/cli/hosts`: the hosts of `loopx run`, guarded and with `loopx` on the agent's PATH, for your own program. */
import type { AgentHost, InvalidInput } from "@loopx/core"
import { guardHostLayer, readSettings } from "@loopx/guard"
import { Effect, type FileSystem, Layer } from "effect"
import { join } from "node:path"
import { guardVariables } from "../shell/environment.ts"
import * as AcpHost from "./AcpHost.ts"
import * as ClaudeHost from "./ClaudeHost.ts"
import * as CodexHost from "./CodexHost.ts"
import * as ExecHost from "./ExecHost.ts"
import type { Options, Services } from "./programs.ts"
import * as Sandbox from "./Sandbox.ts"
import * as self from "./self.ts"

export type { Options, Services }
export type { SandboxOptions } from "./Sandbox.ts"

/** The running program is the user's, so agents and hooks get this package's command. */
const packaged = Layer.sync(self.Self, () => [process.execPath, join(import.meta.dirname, "../../bin/loopx.js")])

/** Puts `loopx` on the PATH of the host that it is provided with, such as `PiHost.layer()` or your own. */
export const withLoopx: Layer.Layer<AgentHost, never, AgentHost | FileSystem.FileSystem> = Layer.provide(
  self.withLoopx,
  packaged,
)

const complete = (host: Layer.Layer<AgentHost, never, Services>): Layer.Layer<AgentHost, never, Services> =>
  Layer.fresh(withLoopx).pipe(Layer.provide(host), Layer.provide(packaged))

/** Claude Code. */
export const claude = (options: Options = {}): Layer.Layer<AgentHost, never, Services> =>
  complete(ClaudeHost.layer(options))

/** Codex. */
export const codex = (options: Options = {}): Layer.Layer<AgentHost, never, Services> =>
  complete(CodexHost.layer(options))

/** Gemini CLI. */
export const gemini = (options: Options = {}): Layer.Layer<AgentHost, never, Services> =>
  complete(AcpHost.gemini(options))

/** OpenCode. */
export const openCode = (options: Options = {}): Layer.Layer<AgentHost, never, Services> =>
  complete(AcpHost.openCode(options))

/** A shell command that speaks the Agent Client Protocol. A relative path in it starts from `cwd`. */
export const acp = (
  options: Pick<Options, "model" | "fullAccess"> & { readonly command: string; readonly cwd?: string | undefined },
): Layer.Layer<AgentHost, never, Services> =>
  complete(AcpHost.command(options.command, options.cwd ?? process.cwd(), options))

/** Confines the hosts, checks and set-up that run under it, as `--sandbox` does. It fails where it cannot. */
export const sandbox = (options: Sandbox.SandboxOptions = {}): Layer.Layer<never, InvalidInput, Services> =>
  Layer.provide(
    Sandbox.layer(options, process.cwd(), (address) =>
      Effect.logWarning(`The sandbox refused a connection to ${address}.`),
    ),
    packaged,
  )

/** A shell command, with the prompt on its standard input. A relative path in it starts from `cwd`. */
export const exec = (options: {
  readonly command: string
  readonly cwd?: string | undefined
}): Layer.Layer<AgentHost, never, Services> =>
  complete(
    Layer.provide(
      Layer.unwrap(Effect.map(guardVariables, (variables) => guardHostLayer(readSettings(variables).settings))),
      ExecHost.layer(options.command, options.cwd ?? process.cwd()),
    ),
  )
