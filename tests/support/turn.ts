// One turn of a host, as `loopx run` would start it, in an agent's rig.
import { NodeServices } from "@effect/platform-node"
import { AgentHost } from "@loopx/core"
import { ConfigProvider, Effect, Stream } from "effect"
import { onTestFinished, vi } from "vitest"
import { hostLayer, type HostOptions } from "../../packages/cli/src/hosts/index.ts"
import { Self } from "../../packages/cli/src/hosts/self.ts"
import type { AgentRig } from "./agents.ts"
import { loopxBin } from "./cli.ts"

/** Programs inherit this process's environment, so for the current test that is the rig's and nothing else. */
export const adoptEnvironment = (rig: AgentRig) => {
  for (const name of Object.keys({ ...process.env, ...rig.env })) vi.stubEnv(name, rig.env[name])
  // Effect's default provider keeps the environment as it first saw it.
  Reflect.deleteProperty(ConfigProvider.ConfigProvider, "~effect/Context/defaultValue")
  onTestFinished(() => void vi.unstubAllEnvs())
}

/** `until` ends the turn early, as a time-out or a cap would. */
export const runTurn = async (rig: AgentRig, options: HostOptions, { until = (_event) => false, ...request } = {}) => {
  adoptEnvironment(rig)
  const events = await AgentHost.use((host) =>
    host
      .run({ prompt: "Do the work.", cwd: rig.cwd, env: {}, ...request })
      .pipe(Stream.takeUntil(until), Stream.runCollect),
  ).pipe(
    Effect.provide(hostLayer(options, rig.cwd)),
    Effect.provideService(Self, [process.execPath, loopxBin]),
    Effect.provide(NodeServices.layer),
    Effect.runPromise,
  )
  const of = (type: string) => events.filter((event) => event.type === type)
  const sum = (field: string) => of("usage").reduce((total, event) => total + (event[field] ?? 0), 0)
  const usage = { input: sum("input_tokens"), output: sum("output_tokens"), cost: sum("cost_usd") }
  return { events, of, usage, cached: sum("cache_read_tokens"), end: events.at(-1) }
}

/** The error with which a host refuses to start. */
export const refusalOf = (options: HostOptions) =>
  AgentHost.use((host) => host.preflight).pipe(
    Effect.provide(hostLayer(options)),
    Effect.provide(NodeServices.layer),
    Effect.match({ onFailure: (error) => error, onSuccess: () => undefined }),
    Effect.runPromise,
  )

/** What a host says as a run starts. */
export const noticesOf = (options: HostOptions) =>
  AgentHost.use((host) => host.notices ?? Effect.succeed([])).pipe(
    Effect.provide(hostLayer(options)),
    Effect.provide(NodeServices.layer),
    Effect.runPromise,
  )
