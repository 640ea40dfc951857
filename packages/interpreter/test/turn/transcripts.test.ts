import { mkdtempSync, readFileSync, readdirSync, rmSync, statSync, utimesSync, writeFileSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { expect, onTestFinished } from "@effect/vitest"
import { ConfigProvider, Effect, Fiber, Stream } from "effect"
import { Reviewer, Store, Transcripts, Turns } from "../../src/index.ts"
import { delivers } from "../machines/agents.ts"
import { add, main, owner, refused, scenario } from "../machines/table.ts"
import { hostOf, inOrder, runWith, story } from "./night.ts"

const says =
  (...events) =>
  ({ emit }) =>
    Effect.forEach(events, emit)

const work = (...events) =>
  Effect.flatMap(hostOf([inOrder(says(...events), delivers({ out: "" }))]), ({ host }) =>
    runWith(host, { maxTurns: 1 }),
  )

const first = Transcripts.read(owner, "turn_001")

const scratch = () => {
  const folder = mkdtempSync(join(tmpdir(), "loopx-transcripts-"))
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }))
  return folder
}

scenario("a transcript holds the whole turn in order, for the owner alone, and the journal none of it", function* () {
  yield* add({ validationCommand: "test -f out" })
  const review = () =>
    Stream.make(
      { type: "text", text: "Fine." } as const,
      { type: "verdict", verdict: "approved", findings: [] } as const,
    )
  yield* work(
    { type: "delta", channel: "text", text: "Lo" },
    { type: "text", text: "Looking." },
    { type: "call", id: "1", tool: "read", args: { path: "notes" } },
    { type: "result", id: "1", isError: false, output: "A private note" },
    { type: "intervention", kind: "steer", finding: "It repeats.", reason: "Stop." },
  ).pipe(Effect.provideService(Reviewer, { name: "reader", preflight: Effect.void, review }))
  expect((yield* first).map(({ type }) => type).join(" ")).toBe(
    "turn check phase prompt text call result intervention phase check phase prompt text review outcome",
  )
  yield* refused("owner_only", Transcripts.read(main, "turn_001"))
  const journal = yield* Store.use((store) => store.read("g", (view) => view.events({ after: 0 })))
  expect(JSON.stringify(journal)).not.toContain("A private note")
})

scenario("credentials are masked wherever they stand", function* () {
  yield* add({ text: "Connect with DB_PASS=hunter2" })
  const key = ["-----BEGIN PRIVATE KEY-----", "MIIhunter2", "-----END PRIVATE KEY-----", "After"]
  yield* work(
    { type: "text", text: "", thinking: "OPENAI_KEY=hunter2" },
    { type: "call", id: "1", tool: "sh", args: { env: { DB_PASS: "hunter2" }, lines: ['SECRET_KEY_BASE="hunter2"'] } },
    {
      type: "result",
      id: "1",
      isError: false,
      output: `${"a ".repeat(3995)}DB_PASS=\u001b[1mhunter2 ${"b ".repeat(9000)}`,
    },
    ...key.map((text) => ({ type: "log", text })),
  )
  expect(JSON.stringify(yield* first)).not.toContain("hunter")
  expect(yield* first).toContainEqual(expect.objectContaining({ text: "After" }))
})

scenario("a flood is cut, and its last words, the checks and the outcome are kept", function* () {
  yield* add({ validationCommand: "test -f out" })
  const circular: Record<string, unknown> = {}
  circular.self = circular
  const flood = Array.from({ length: 400 }, (_, id) => ({
    type: "result",
    id: `${id}`,
    isError: false,
    output: "a ".repeat(10_000),
  }))
  yield* work({ type: "call", id: "0", tool: "odd", args: circular }, ...flood, { type: "text", text: "The end." })
  const entries = yield* first
  expect(JSON.stringify(entries).length).toBeLessThan(4_600_000)
  expect(entries.filter(({ type }) => type === "omitted")).toHaveLength(1)
  expect(entries.slice(-4)).toMatchObject([
    { text: "The end." },
    { type: "phase" },
    { type: "check" },
    { type: "outcome" },
  ])
})

scenario("following gives each entry once, as it comes, and ends with the turn", function* () {
  yield* add()
  const seen: Array<string> = []
  let following: Fiber.Fiber<void, unknown> | undefined
  const { host } = yield* hostOf([
    Effect.fnUntraced(function* (turn) {
      following = yield* Effect.forkDetach(
        Stream.runForEach(Transcripts.follow(owner, "1"), ({ type }) => Effect.sync(() => seen.push(type))),
      )
      yield* Effect.sleep(2000)
      expect(seen).toEqual(["turn", "phase", "prompt"])
      yield* delivers()(turn)
    }),
    () => Effect.sleep(2000),
  ])
  yield* add()
  yield* runWith(host, { maxTurns: 2 })
  yield* Effect.orDie(Fiber.join(following!))
  expect(seen).toEqual((yield* first).map(({ type }) => type))
})

scenario("a harness's turn has its prompt, its output and its checks", function* () {
  yield* add({ validationCommand: "test -f out" })
  yield* Turns.begin(main)
  yield* Turns.settle(main, "turn_001", { output: "I tried." })
  expect((yield* first).map(({ type }) => type).join(" ")).toBe("turn check prompt log check outcome")
})

scenario("files are private, read by whole lines, and pruned by age", function* () {
  const folder = scratch()
  const file = join(folder, "g/turn_001.jsonl")
  const inFiles =
    (days?: string) =>
    <A, E, R>(effect: Effect.Effect<A, E, R>) =>
      Effect.provide(effect, [
        Transcripts.layer(folder),
        ConfigProvider.layer(ConfigProvider.fromUnknown({ LOOPX_TRANSCRIPT_DAYS: days })),
      ])
  yield* Effect.replicateEffect(add(), 5)
  const turn = (days?: string) =>
    inFiles(days)(Effect.flatMap(hostOf([]), ({ host }) => runWith(host, { maxTurns: 1 })))
  yield* turn()
  expect(statSync(file).mode & 0o777).toBe(0o600)
  writeFileSync(file, `${readFileSync(file, "utf8")}{"type":"text","te`)
  expect((yield* inFiles()(first)).at(-1)).toMatchObject({ type: "outcome" })

  const old = new Date(Date.now() - 15 * 86_400_000)
  utimesSync(file, old, old)
  yield* turn("30")
  expect(readdirSync(join(folder, "g"))).toEqual(["turn_001.jsonl", "turn_002.jsonl"])
  yield* turn()
  expect(readdirSync(join(folder, "g"))).toEqual(["turn_002.jsonl", "turn_003.jsonl"])
  yield* turn("0")
  expect(readdirSync(join(folder, "g"))).not.toContain("turn_004.jsonl")
})

scenario("a transcript that cannot be written warns once, and the turn goes on", function* () {
  const blocked = join(scratch(), "file")
  writeFileSync(blocked, "")
  yield* add()
  const warnings: Array<unknown> = []
  const onEvent = (event) => Effect.sync(() => void (event.event?.level && warnings.push(event.event.text)))
  yield* Effect.provide(runWith((yield* hostOf([])).host, { onEvent }), Transcripts.layer(join(blocked, "in")))
  expect([yield* story, warnings]).toEqual(["delivered", [expect.stringContaining("Could not use the transcripts")]])
})
