import { describe, expect, it } from "@effect/vitest"
import { Effect } from "effect"
import { TestClock } from "effect/testing"
import * as Spelling from "../../src/model/Spelling.ts"

const { duration, instant, priority, money, count } = Spelling
const readers = { duration, instant, priority, money, count }
const read = (kind: keyof typeof readers, text: string) =>
  Effect.runSync(readers[kind](text, "--flag") as Effect.Effect<unknown, unknown>)
const refusal = (kind: Parameters<typeof read>[0], text: string) =>
  Effect.runSync(Effect.flip(readers[kind](text, "--flag") as ReturnType<typeof Spelling.count>))

describe("ordinary spellings", () => {
  const local = (...time: Array<number>) => new Date(2027, 2, 14, ...time).getTime()
  it.each([
    ["duration", 5_400_000, "90m|90 min|1h30m|1h 30m|1h30|1.5h|1,5 h|1 hour and 30 minutes|01:30:00|PT1H30M|９０Ｍ"],
    ["duration", 86_400_000, "1d|a day|P1D|daily|24 hrs.| 24H "],
    ["duration", 1500, "1500ms|1,500 ms|1.5s"],
    ["instant", local(), "2027-03-14|2027/3/14|14.03.2027|3/14/2027|14 March 2027|Sun, Mar 14th, 2027|2027年3月14日"],
    ["instant", local(21, 0), "2027-03-14 21:00|2027-03-14T21:00:00|March 14, 2027 at 9pm|14-Mar-2027 9:00 P.M."],
    ["instant", 1805014800000, "2027-03-14T09:00Z|2027-03-14T14:30:00.000+05:30|20270314T090000Z|1805014800"],
    ["instant", 1805014800000, "Sun, 14 Mar 2027 09:00:00 GMT|2027-03-14 04:00 -0500|2027-03-14 10:00 UTC+1"],
    ["priority", "P1", "P1|p1|1|[P1]|High|p-1"],
    ["money", 1250.5, "1250.5|$1,250.50|1.250,50 USD|1 250,5$"],
    ["money", 0.125, "0.125|$.125|0,125"],
    ["count", 1_100_000, "1100000|1,100,000|1.100.000|1 100 000|1_100_000|11,00,000|1.1M|1100k|1.1 million|1.1e6"],
  ] as const)("%s %s", (kind, value, spellings) => {
    for (const text of spellings.split("|")) expect(read(kind, text), text).toBe(value)
  })

  it.effect("counts relative dates from the clock", () =>
    Effect.gen(function* () {
      yield* TestClock.setTime(Date.UTC(2027, 11, 31, 12))
      expect(yield* Spelling.instant("in 2h", "--at")).toBe(Date.UTC(2027, 11, 31, 14))
      expect(yield* Spelling.instant("2 hours", "--at")).toBe(Date.UTC(2027, 11, 31, 14))
      expect(yield* Spelling.instant("tomorrow 12am UTC", "--at")).toBe(Date.UTC(2028, 0, 1))
    }),
  )
})

it.each([
  ["duration", "30", "30s, 30m or 30h"],
  ["duration", "1:30", "1h30m or 1m30s"],
  ["duration", "1 month", "30d"],
  ["duration", "P1M", "30d"],
  ["instant", "03/04/2027", "2027-03-04 or 2027-04-03"],
  ["instant", "3/14/27", "four digits"],
  ["instant", "9am", "tomorrow 9am"],
  ["instant", "2027-03-14 9:00 CST", "offset"],
  ["money", "1.500", "1500 or 1.5"],
  ["count", "1.000", "1000 or 1"],
] as const)("names both readings of the %s %s", (kind, text, hint) => {
  const error = refusal(kind, text)
  expect(error.code).toMatch(/^ambiguous_/)
  expect(error.problem).toContain(`--flag: "${text}"`)
  expect(error.hint).toContain(hint)
})

it.each([
  ["duration", "|-5m|5 parsecs|5m soon|1..2h|999999999d"],
  ["instant", "|soon|2027-02-30|2027-13-01|2027-03-14 25:00|2027-03|13/13/2027"],
  ["priority", "|P5|12|soon"],
  ["money", "|-1|€5|NaN|Infinity|1e999|0x10|$"],
  ["count", "|-1|1.5|1e99|5 apples|1,50"],
] as const)("refuses what is no %s", (kind, spellings) => {
  for (const text of spellings.split("|")) expect(refusal(kind, text).code, text).toMatch(/^(invalid|ambiguous)_/)
})

it("formats durations so that they read back", () => {
  expect(Spelling.formatDuration(5_400_000)).toBe("1h30m")
  for (const ms of [0, 1, 999, 61_001, 90_061_001]) expect(read("duration", Spelling.formatDuration(ms))).toBe(ms)
})

it("takes only a leading tag as the priority", () => {
  expect(Spelling.splitPriority("[p1] Fix [P2]")).toEqual({ priority: "P1", text: "Fix [P2]" })
  for (const text of ["[P7] Fix", "[P1](link)", "Fix"]) expect(Spelling.splitPriority(text)).toEqual({ text })
})
