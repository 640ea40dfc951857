import { NodeServices } from "@effect/platform-node"
import { AgentHost } from "@loopx/core"
import { ConfigProvider, Effect, Stream } from "effect"
import { expect, it } from "vitest"
import * as Hosts from "../../src/hosts/library.ts"
import { variablesStarting } from "../../src/shell/environment.ts"

const wanted = { OTEL_A: "1", OTEL_A_B: "2", OTEL_C_D: "3" }
const given = { ...wanted, OTEL_EMPTY: "", OTELLO: "4", OTHER_OTEL_A: "5" }

it.each([ConfigProvider.fromEnvRecord(given), ConfigProvider.fromUnknown(given)])(
  "finds the variables that have a prefix, in a tree or a flat provider",
  (provider) =>
    expect(Effect.runSync(Effect.provide(variablesStarting("OTEL_"), ConfigProvider.layer(provider)))).toEqual(wanted),
)

it("takes a host's guard settings from Config, and passes them on to the agent", async () => {
  const call = (id: number) => `{"type":"call","id":"${id}","tool":"read","args":{}}`
  const command = `echo "repeats $LOOPX_GUARD_REPEATS"; echo '${call(1)}'; echo '${call(2)}'`
  const settings = { LOOPX_GUARD_POLICY: "strict", LOOPX_GUARD_REPEATS: "2" }
  const events = await AgentHost.use((host) => Stream.runCollect(host.run({ prompt: "", cwd: ".", env: {} }))).pipe(
    Effect.provide(Hosts.exec({ command })),
    Effect.provide([NodeServices.layer, ConfigProvider.layer(ConfigProvider.fromUnknown(settings))]),
    Effect.runPromise,
  )
  expect(events).toContainEqual({ type: "log", text: "repeats 2" })
  expect(events).toContainEqual(expect.objectContaining({ type: "intervention", kind: "block" }))
})
