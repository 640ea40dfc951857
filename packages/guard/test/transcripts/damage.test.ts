import { gzipSync, zstdCompressSync } from "node:zlib"
import { expect, it } from "vitest"
import { atif, chat, jsonl, pretty, readAll, refusal, trace } from "./samples.ts"

const clean = jsonl(trace)
const utf16 = Buffer.from(`\ufeff${clean}`, "utf16le")

it.each([
  ["a BOM and CRLF", `\ufeff${clean.replaceAll("\n", "\r\n")}`],
  ["CR alone", clean.replaceAll("\n", "\r")],
  ["no last newline", clean.trimEnd()],
  ["UTF-16LE", utf16],
  ["UTF-16BE", Buffer.from(utf16).swap16()],
  ["gzip", gzipSync(clean)],
  ["gzip without its trailer", gzipSync(clean).subarray(0, -8)],
  ["Zstandard", zstdCompressSync(clean)],
])("reads %s like a clean file, however the bytes are split", async (_, content) => {
  const expected = await readAll(clean)
  for (const size of [1, 7, 4096]) expect(await readAll(content, size)).toEqual(expected)
})

it.each([
  ["blank lines", clean.replaceAll("\n", "\n \n\n"), []],
  ["indented records", trace.map(pretty).join("\n"), []],
  ["a cut-off last line", `${clean}{"type":"call","id":"c2","to`, ["Skipped line 5: cut off."]],
  ["a cut-off first line", `{"type":"call","args":[1,\n${clean}`, ["Skipped line 1: cut off."]],
  ["a cut-off middle line", clean.replace("\n", '\n{"a":[{"b":1},\n'), ["Skipped line 2: cut off."]],
  ["log lines", `[info] start\n${clean}done\n`, ["Skipped 2 records, from line 1 on: not JSON."]],
  ["an unknown type", `{"type":"mood"}\n${clean}`, ['Skipped line 1: of unknown type "mood".']],
  ["values that are no records", `${clean}[1]\n{}\n`, ["Skipped 2 records, from line 5 on: of unknown type."]],
])("reads past %s, and notes what it skipped", async (_, content, notes) => {
  expect(await readAll(content)).toMatchObject({ events: (await readAll(clean)).events, notes })
})

it.each([pretty, JSON.stringify])("keeps the whole steps of a cut-off document (%#)", async (write) => {
  const whole = write({ ...atif, steps: [...atif.steps, { step_id: 4, source: "agent", message: 'last "]} words' }] })
  const { calls, notes } = await readAll(whole.slice(0, whole.indexOf("words")))
  expect(calls).toHaveLength(1)
  expect(notes).toEqual([expect.stringContaining("cut off")])
})

it("reads the NaN that Python writes", async () => {
  expect((await readAll(`{"cost": NaN, "messages": ${JSON.stringify(chat)}}`)).calls).toHaveLength(1)
})

it("takes values nested 10,000 deep", async () => {
  const deep = `${'{"a":['.repeat(10_000)}${"]}".repeat(10_000)}`
  const content = `{"type":"call","id":"1","tool":"t","args":${deep}}\n{"type":"result","id":"1","output":${deep}}`
  expect((await readAll(content)).events.map(({ type }) => type)).toEqual(["call", "result"])
  expect((await refusal(`${"[".repeat(10_000)}\n${"]".repeat(10_000)}`)).code).toBe("unknown_format")
})

it.each([
  ["", "run.log is empty."],
  ["# Notes\n\nHello", "no known transcript format"],
  [pretty({ name: "shop", type: "module", steps: [{ run: "make" }] }), "no known transcript format"],
  [Buffer.from([0x89, 0x50, 0, 0xff, 10, 0x7b, 0xfe]), "no known transcript format"],
  [Buffer.from("1f8b0800000000000003ffffffff", "hex"), "Cannot read run.log"],
])("says why it cannot read a file (%#)", async (content, problem) => {
  expect((await refusal(content)).problem).toContain(problem)
})
