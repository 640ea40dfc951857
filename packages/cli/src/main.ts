/** The entry point that has every command, and telemetry. */
import { Effect } from "effect"
import { registry } from "./commands/registry.ts"
import { runCommandLine } from "./shell/app.ts"
import { start } from "./shell/process.ts"
import { telemetrySettings } from "./telemetry/settings.ts"

const command = runCommandLine(registry)
const telemetry = telemetrySettings(process.env)
const program =
  telemetry === undefined
    ? command
    : Effect.flatMap(
        Effect.promise(() => import("./telemetry/Export.ts")),
        ({ exported }) => exported(command, telemetry),
      )

start(program)
