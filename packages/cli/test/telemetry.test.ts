import { expect, it } from "vitest"
import { telemetrySettings } from "../src/telemetry/settings.ts"
import { sandbox, spyOnCode } from "../../../tests/support/cli.ts"
import { type Received, ask, receiver } from "../../../tests/support/receiver.ts"

const project = () => {
  const box = sandbox()
  box.json(["connect", "--objective", "PRIVATE objective", "--goal-id", "ship"])
  box.json(["todo", "add", "--text", "PRIVATE todo", "--validation-command", "echo PRIVATE check; test -e made"])
  return box
}

type Attributes = Array<{ key: string; value: object }>
const flat = (attributes: Attributes) =>
  Object.fromEntries(attributes.map(({ key, value }) => [key, Object.values(value)[0]]))

const spansIn = (requests: Array<Received>) =>
  requests
    .flatMap(({ json }) => json.resourceSpans?.[0].scopeSpans[0].spans ?? [])
    .map((span) => ({ ...span, attributes: flat(span.attributes) }))

const total = (requests: Array<Received>, name: string, where: object = {}) => {
  const { metrics } = requests.findLast(({ json }) => json.resourceMetrics)!.json.resourceMetrics[0].scopeMetrics[0]
  const points: Array<{ attributes: Attributes; asDouble: number }> = metrics.find(
    (metric: { name: string }) => metric.name === name,
  ).sum.dataPoints
  return points
    .filter(({ attributes }) => Object.entries(where).every(([key, value]) => flat(attributes)[key] === value))
    .reduce((sum, point) => sum + point.asDouble, 0)
}

// Its first turn repeats one call until the guard ends it, and its second does the work.
const agent = String.raw`
echo '{"type":"usage","input_tokens":100,"output_tokens":7,"cost_usd":0.25}'
echo PRIVATE output
if [ -e ../looped ]; then touch made; exit; fi
touch ../looped
for n in 1 2 3 4 5 6 7 8 9 10 11 12; do
  echo '{"type":"call","id":"'$n'","tool":"read","args":{"path":"PRIVATE"}}'
  echo '{"type":"result","id":"'$n'","isError":false,"output":"PRIVATE result"}'
done`

it("exports a run's turns, decisions, spend and interventions, and nobody's text", async () => {
  const box = project()
  const { url, requests } = await receiver(() => ({ body: {} }))
  const env = {
    OTEL_EXPORTER_OTLP_ENDPOINT: url,
    OTEL_EXPORTER_OTLP_PROTOCOL: "http/json",
    OTEL_EXPORTER_OTLP_HEADERS: "x-key=k",
    OTEL_EXPORTER_OTLP_TIMEOUT: "60000",
  }
  box.json(["notify", "set", "--webhook", `${(await receiver()).url}/PRIVATE`])
  const run = await ask(box, ["run", "--host", "exec", "--command", agent, "--until-idle"], { env })
  expect(run.body).toMatchObject({ turns: 2, stopped: "goal_closed" })

  const spans = spansIn(requests)
  const turns = spans.filter(({ name }) => name === "loopx.turn").map(({ attributes }) => attributes)
  expect(turns).toMatchObject([
    { "loopx.turn_id": "turn_001", "loopx.outcome": "failed", "loopx.ending": "looped", "loopx.spent": false },
    { "loopx.turn_id": "turn_002", "loopx.outcome": "delivered", "loopx.grade": "proven", "loopx.cost_usd": 0.25 },
  ])
  expect(spans.findLast(({ name }) => name === "loopx.decision").attributes).toMatchObject({
    "loopx.goal_id": "ship",
    "loopx.should_run": false,
    "loopx.state": "terminal_no_followup",
  })
  expect(spans.filter(({ name }) => !name.startsWith("loopx."))).toEqual([])
  expect(total(requests, "loopx.turns")).toBe(2)
  expect(total(requests, "loopx.spend.slots")).toBe(1)
  expect(total(requests, "loopx.spend.usd", { "loopx.outcome": "failed" })).toBe(0.25)
  expect(total(requests, "loopx.spend.tokens", { "loopx.direction": "input" })).toBe(200)
  expect(total(requests, "loopx.interventions", { "loopx.intervention": "abort" })).toBe(1)
  expect(requests.map(({ headers }) => headers["x-key"])).toEqual(requests.map(() => "k"))
  expect(requests.map(({ bytes }) => bytes.toString()).join("")).not.toContain("PRIVATE")
})

it("speaks protobuf by default, keeps an error's message to itself, and is silent with nothing to say", async () => {
  const box = project()
  const { url, requests } = await receiver(() => ({ body: "" }))
  const env = { OTEL_EXPORTER_OTLP_ENDPOINT: url, OTEL_EXPORTER_OTLP_TIMEOUT: "60000" }
  await ask(box, ["todo", "list"], { env })
  expect(requests).toEqual([])
  const failed = await ask(box, ["quota", "should-run", "--agent-id", "stranger"], { env })
  expect(failed.body.error.message).toContain("stranger")
  expect(requests).toMatchObject([
    { url: { pathname: "/v1/traces" }, headers: { "content-type": "application/x-protobuf" } },
  ])
  expect(requests[0].bytes.toString()).toContain("loopx.decision")
  expect(requests[0].bytes.toString()).not.toContain("stranger")
})

it("answers as usual when the collector hangs or drops the line, or a variable is wrong", async () => {
  const box = project()
  const [hung, broken] = [await receiver(() => "hang"), await receiver(() => "drop")]
  const ofCollector = (url: string, more = {}) =>
    ask(box, ["quota", "should-run"], { env: { OTEL_EXPORTER_OTLP_ENDPOINT: url, ...more } })
  const usual = { status: 0, body: { should_run: true } }
  expect(await ofCollector(hung.url)).toMatchObject({ ...usual, stderr: "" })
  expect(await ofCollector(broken.url, { OTEL_EXPORTER_OTLP_TIMEOUT: "60000" })).toMatchObject({ ...usual, stderr: "" })
  expect(broken.requests).toHaveLength(1)
  for (const wrong of [{ OTEL_BSP_SCHEDULE_DELAY: "soon" }, { OTEL_EXPORTER_OTLP_PROTOCOL: "grpc" }])
    expect(await ofCollector(broken.url, wrong)).toMatchObject({ ...usual, stderr: expect.stringContaining("loopx: ") })
})

it("loads the exporter only when the variables ask for it", async () => {
  const box = project()
  const loadsExporter = async (env: object) => {
    const { stderr } = await box.spawn(["quota", "should-run"], { env: { ...spyOnCode(box, "OTLP-Exporter"), ...env } })
      .exited
    return stderr.includes("loaded")
  }
  expect(await loadsExporter({})).toBe(false)
  expect(await loadsExporter({ OTEL_EXPORTER_OTLP_ENDPOINT: (await receiver()).url })).toBe(true)
})

it("reads the variables as OpenTelemetry defines them", () => {
  const endpoint = { OTEL_EXPORTER_OTLP_ENDPOINT: "https://collector.invalid" }
  expect(telemetrySettings({ OTEL_SERVICE_NAME: "x", OTEL_EXPORTER_OTLP_ENDPOINT: "" })).toBeUndefined()
  expect(telemetrySettings({ ...endpoint, OTEL_SDK_DISABLED: "TRUE" })).toBeUndefined()
  expect(telemetrySettings({ ...endpoint, OTEL_TRACES_EXPORTER: "none" })).toMatchObject({
    OTEL_TRACES_EXPORTER: "none",
    OTEL_METRICS_EXPORTER: "otlp",
  })
  expect(telemetrySettings({ OTEL_TRACES_EXPORTER: "otlp" })).toMatchObject({
    OTEL_EXPORTER_OTLP_ENDPOINT: "http://localhost:4318",
    OTEL_METRICS_EXPORTER: "none",
  })
})
