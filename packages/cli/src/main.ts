/** The entry point that has every command, and telemetry. */
import { Effect } from "effect"
import { registry } from "./commands/registry.ts"
import { runCommandLine } from "./shell/app.ts"
import { variablesStarting } from "./shell/environment.ts"
import { start } from "./shell/process.ts"
import { telemetrySettings } from "./telemetry/settings.ts"

const command = runCommandLine(registry)
const program = Effect.gen(function* () {
  const telemetry = telemetrySettings(yield* variablesStarting("OTEL_"))
  if (telemetry === undefined) return yield* command
  const { exported } = yield* Effect.promise(() => import("./telemetry/Export.ts"))
  return yield* exported(command, telemetry)
})

start(program)
