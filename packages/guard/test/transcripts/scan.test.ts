import { Readable } from "node:stream"
import { Effect } from "effect"
import { expect, it } from "vitest"
import { scan } from "../../src/transcripts/index.ts"
import { chat, jsonl } from "./samples.ts"

const scanned = (records: ReadonlyArray<unknown>) =>
  Effect.runPromise(scan(Readable.from([Buffer.from(jsonl(records))]), "run"))

const repeats = (count: number, usage?: object) =>
  Array.from({ length: count }, (_, index) => [
    ...(usage ? [{ type: "usage", ...usage }] : []),
    { type: "call", id: `${index}`, tool: "ls", args: {} },
    { type: "result", id: `${index}`, isError: false, output: "a b c " },
  ]).flat()
const prompt = { type: "prompt", text: "x".repeat(4000) }

it("prices a loop from its first intervention to its last, by the recorded usage", async () => {
  const { loops, tokens } = await scanned([prompt, ...repeats(5, { input_tokens: 700, output_tokens: 300 })])
  expect(loops).toMatchObject([
    { line: 9, lastLine: 15, replies: 3, tokens: 3000, what: expect.stringContaining("ls") },
  ])
  expect(tokens).toBe(5000)
})

it("falls back on the conversation's length, and ends a loop at a prompt", async () => {
  const { loops } = await scanned([prompt, ...repeats(3), prompt, ...repeats(3)])
  expect(loops).toMatchObject([
    { replies: 1, tokens: 1004 },
    { replies: 1, tokens: 2010 },
  ])
})

it("does not take the same call in separate runs for a loop", async () => {
  const turn = chat.slice(2)
  expect(await scanned(Array.from({ length: 100 }, () => ({ messages: turn })))).toMatchObject({
    calls: 100,
    loops: [],
  })
  expect((await scanned([{ messages: [...turn, ...turn, ...turn] }])).loops).toHaveLength(1)
})
