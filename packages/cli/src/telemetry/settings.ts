/** Whether the standard `OTEL_*` variables ask for telemetry. This is all that loads when they do not. */

import type { Variables } from "../shell/environment.ts"

const signals = ["TRACES", "METRICS"]

/** The variables with OpenTelemetry's defaults filled in, or nothing when telemetry is off. */
export const telemetrySettings = (env: Variables): Variables | undefined => {
  if (env.OTEL_SDK_DISABLED?.trim().toLowerCase() === "true") return undefined
  const isAsked = (signal: string): boolean => {
    const exporters = env[`OTEL_${signal}_EXPORTER`]
    return exporters
      ? /\botlp\b/i.test(exporters)
      : Boolean(env[`OTEL_EXPORTER_OTLP_${signal}_ENDPOINT`] || env.OTEL_EXPORTER_OTLP_ENDPOINT)
  }
  if (!signals.some(isAsked)) return undefined
  return {
    OTEL_EXPORTER_OTLP_ENDPOINT: "http://localhost:4318",
    OTEL_EXPORTER_OTLP_PROTOCOL: "http/protobuf",
    ...Object.fromEntries(Object.entries(env).filter(([name, value]) => name.startsWith("OTEL_") && value)),
    ...Object.fromEntries(signals.map((signal) => [`OTEL_${signal}_EXPORTER`, isAsked(signal) ? "otlp" : "none"])),
    OTEL_SDK_DISABLED: "false",
  }
}
