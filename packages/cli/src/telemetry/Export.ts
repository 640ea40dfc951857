/** Sends loopx's own spans and counters over OTLP. Nothing here can fail a command. */
import { randomUUID } from "node:crypto"
import { ConfigProvider, Context, Effect, Layer, Logger, Option, Scope, Tracer } from "effect"
import { HttpBody, HttpClient, HttpClientResponse } from "effect/http"
import { OtlpMetrics, OtlpSerialization, OtlpTracer } from "effect/observability"
import manifest from "../../package.json" with { type: "json" }
import { layerClient } from "../shell/http.ts"
import * as Output from "../shell/Output.ts"
import type { Variables } from "../shell/environment.ts"

/** How long a command that has ended waits for a collector that does not answer. */
const lastExportMs = 1000

/** The libraries' spans hold addresses and SQL. */
const isOurs = (name: string): boolean => name.startsWith("loopx.")

const nearestOfOurs = (span: Option.Option<Tracer.AnySpan>): Option.Option<Tracer.AnySpan> =>
  Option.flatMap(span, (found) =>
    found._tag === "ExternalSpan" || isOurs(found.name) ? span : nearestOfOurs(found.parent),
  )

const onlyOurs = (exporting: Tracer.Tracer): Tracer.Tracer =>
  Tracer.make({
    span: (options) =>
      isOurs(options.name)
        ? exporting.span({ ...options, parent: nearestOfOurs(options.parent) })
        : new Tracer.NativeSpan(options),
  })

/** Errors and logs may quote a command's output, so a span says only that it failed. */
const withoutMessages = ({ resourceSpans }: OtlpTracer.TraceData): OtlpTracer.TraceData => ({
  resourceSpans: resourceSpans.map((resource) => ({
    ...resource,
    scopeSpans: resource.scopeSpans.map((scope) => ({
      ...scope,
      spans: scope.spans.map((span) => ({ ...span, events: [], status: { code: span.status.code } })),
    })),
  })),
})

const isEmpty = ({ resourceMetrics }: OtlpMetrics.MetricsData): boolean =>
  resourceMetrics.every(({ scopeMetrics }) => scopeMetrics.every(({ metrics }) => metrics.length === 0))

const encodings = new Map([
  ["http/protobuf", OtlpSerialization.layerProtobuf],
  ["http/json", OtlpSerialization.layerJson],
])

const encodingOf = (protocol: string): Layer.Layer<OtlpSerialization.OtlpSerialization> | undefined => {
  const plain = encodings.get(protocol)
  const filtered = OtlpSerialization.OtlpSerialization.useSync((encode) => ({
    ...encode,
    traces: (data: OtlpTracer.TraceData) => encode.traces(withoutMessages(data)),
    metrics: (data: OtlpMetrics.MetricsData) => (isEmpty(data) ? HttpBody.empty : encode.metrics(data)),
  }))
  return plain && Layer.provide(Layer.effect(OtlpSerialization.OtlpSerialization, filtered), plain)
}

/** With nothing to say it makes no request, and once the command has ended it does not retry. */
const sparing = (client: HttpClient.HttpClient, hasEnded: () => boolean): HttpClient.HttpClient =>
  HttpClient.transform(HttpClient.filterStatusOk(client), (response, request) =>
    request.body._tag === "Empty"
      ? Effect.succeed(HttpClientResponse.fromWeb(request, new Response(null, { status: 204 })))
      : Effect.catch(response, (error) => (hasEnded() ? Effect.die(error) : Effect.fail(error))),
  )

const start = Effect.fnUntraced(function* (settings: Variables): Effect.fn.Return<Tracer.Tracer, never, Scope.Scope> {
  let hasEnded = false
  const given = settings.OTEL_RESOURCE_ATTRIBUTES ?? ""
  const resource = {
    serviceName: settings.OTEL_SERVICE_NAME ?? (given.includes("service.name=") ? undefined : "loopx"),
    serviceVersion: manifest.version,
    // Counters start at zero in every process, so each process is a series of its own.
    attributes: given.includes("service.instance.id=") ? {} : { "service.instance.id": randomUUID() },
  }
  const exporters = { TRACES: OtlpTracer.layerFromConfig, METRICS: OtlpMetrics.layerFromConfig }
  const layers: Array<Layer.Layer<never, never, HttpClient.HttpClient>> = []
  for (const [signal, exporter] of Object.entries(exporters)) {
    if (settings[`OTEL_${signal}_EXPORTER`] !== "otlp") continue
    const protocol = settings[`OTEL_EXPORTER_OTLP_${signal}_PROTOCOL`] ?? settings.OTEL_EXPORTER_OTLP_PROTOCOL ?? ""
    const encoding = encodingOf(protocol)
    if (encoding) layers.push(Layer.provide(exporter({ resource }), encoding))
    else
      yield* Output.note(
        `loopx: no ${signal.toLowerCase()} are sent: the OTLP protocol has to be http/protobuf or http/json.`,
      )
  }
  // Effect's exporters take the time-out for the wait at the end alone.
  const env = {
    ...settings,
    OTEL_EXPORTER_OTLP_TIMEOUT: settings.OTEL_EXPORTER_OTLP_TIMEOUT ?? String(lastExportMs),
  }
  const client = Layer.effect(
    HttpClient.HttpClient,
    HttpClient.HttpClient.useSync((inner) => sparing(inner, () => hasEnded)),
  )
  const services = yield* Layer.mergeAll(Layer.empty, ...layers).pipe(
    Layer.provide([
      Layer.provide(client, layerClient),
      ConfigProvider.layer(ConfigProvider.fromEnvRecord(env)),
      // The exporters' warnings quote the request, with its headers.
      Logger.layer([]),
    ]),
    Layer.build,
  )
  yield* Effect.addFinalizer(() => Effect.sync(() => (hasEnded = true)))
  return onlyOurs(Context.get(services, Tracer.Tracer))
})

export const exported = <A, E, R>(command: Effect.Effect<A, E, R>, settings: Variables): Effect.Effect<A, E, R> =>
  Effect.scopedWith((scope) =>
    start(settings).pipe(
      Effect.provideService(Scope.Scope, scope),
      Effect.catchDefect(() =>
        Effect.andThen(
          Output.note("loopx: telemetry is off, because an OTEL_ variable has an invalid value."),
          Effect.tracer,
        ),
      ),
      Effect.flatMap((tracer) => Effect.withTracer(command, tracer)),
    ),
  )
