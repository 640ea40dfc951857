/** What the explorer tries on the machines whose inputs are too rich to take from their schemas. */
import { Explorer, type Machine } from "@loopx/core"
import { M1, M2, M3, M4, M5, M6, M7, Stall } from "../../src/machines/index.ts"
import { machine as release } from "../../src/release/index.ts"
import { times } from "./agent.ts"

const { combinations } = Explorer
const reset = { _tag: "Reset" } as const

const over = <T extends Machine.Types>(machine: Machine.Machine<T>, options: NoInfer<Explorer.Options<T>>) => ({
  [machine.name]: { maxSnapshots: 1500, ...options },
})

const entry = { seq: 1, at: 5, tool: "a", sig: 1, tokens: [], excerpt: "", digest: 1 }
const m1 = over(M1, {
  alphabet: [
    { _tag: "Call", entry, size: 2 },
    { _tag: "Call", entry: { ...entry, tool: "b", at: 9 }, size: 2 },
    { _tag: "Result", entry: { ...entry, error: true, epoch: 0 }, size: 2 },
    { _tag: "Text", entry: { ...entry, streak: 1 }, size: 2 },
    { _tag: "Expire", before: 7 },
    { _tag: "ForgetTool", tool: "a" },
    { _tag: "ForgetFailures", tool: "a" },
    reset,
  ],
})

const m2 = over(M2, {
  alphabet: [
    ...combinations(
      { _tag: "Call" as const, sig: 1, tool: "a", evidence: [1], threshold: 3, round: 1 },
      { sig: [1, 2], evidence: [[1], [1, 2], [3, 4]], round: [1, 2] },
    ),
    { _tag: "Evict", live: [3, 4] },
    { _tag: "Acknowledge", tool: "a" },
    reset,
  ],
})

const m3 = over(M3, {
  alphabet: [
    ...combinations(
      { _tag: "Block" as const, tool: "a", failing: false },
      { tool: ["a", "b"], failing: [true, false] },
    ),
    { _tag: "NestedBlock" },
    { _tag: "Ack" },
    reset,
  ],
})

const m4 = over(M4, {
  alphabet: [
    ...combinations(
      { _tag: "Failed" as const, keys: [1], tool: "a", seq: 1, round: 1, oldest: 0, warnAt: 2 },
      { keys: [[1], [2]], tool: ["a", "b"], round: [1, 2] },
    ),
    { _tag: "Call", tool: "a", oldest: 0, blockAt: 3, rateExceeded: false },
    { _tag: "Call", tool: "a", oldest: 0, blockAt: 3, rateExceeded: true },
    { _tag: "Succeeded", tool: "a" },
    { _tag: "Progressed" },
    reset,
  ],
})

const m5 = over(M5, {
  alphabet: [
    ...combinations({ _tag: "Signal" as const, round: 1, grace: 3 }, { round: [1, 5] }),
    ...combinations({ _tag: "Batch" as const, copies: 2, threshold: 3 }, { copies: [2, 3, 4] }),
    { _tag: "Flood", round: 1 },
    { _tag: "NestedBlock" },
    { _tag: "Progressed" },
    reset,
  ],
})

const nested = { _tag: "Call" as const, parent: "p", id: "1", sig: 1, tokens: [], at: 0, byResult: false, excerpt: "" }
const waiting = { kind: "no", sleepMs: 0 } as const
const crowd = times(8, (index) => ({ parent: `other${index}`, calls: [], failed: [], epoch: 0, waited: 0 }))
const m6 = over(M6, {
  from: [M6.initial, { state: "LIVE", memory: { live: crowd, blocked: [], owed: null } }],
  alphabet: [
    ...combinations({ ...nested, waiting }, { parent: ["p", "q"], byResult: [true, false] }),
    { _tag: "Result", id: "1", error: true, digest: 1, waitShare: 0 },
    { _tag: "Finish", parent: "p" },
    { _tag: "Message" },
    reset,
  ],
})

const either = [true, false]
const m7 = over(M7, {
  alphabet: [
    ...combinations(
      { _tag: "Event" as const, offByEnv: false, offBySettings: false, fresh: false },
      { offByEnv: either, offBySettings: either, fresh: either },
    ),
    { _tag: "Suspend" },
    { _tag: "Resume" },
  ],
})

const calm = {
  stall: 0,
  stalled: 0,
  overdue: false,
  unchanged: 1,
  total: 1,
  failures: 0,
  idle: 0,
  repeats: 3,
  fails: 3,
}
const stall = over(Stall, {
  alphabet: combinations<Machine.TypesOf<typeof Stall>["input"]>(
    { _tag: "Result", outcome: "answer", ...calm },
    {
      outcome: ["failure", "news", "change", "answer"],
      stall: [4, 5],
      unchanged: [3, 6],
      total: [3, 9],
      failures: [11, 12],
      idle: [95, 100],
    },
  ),
})

const listed = (...versions: Array<string>) => ({ _tag: "Listed" as const, latest: versions.at(-1) ?? null, versions })
const listing = [
  listed(),
  listed("1.1.0"),
  listed("1.2.0"),
  listed("1.2.0", "2.0.0"),
  { _tag: "Unreachable" as const, reason: "ECONNREFUSED" },
]
const m8 = over(release, {
  alphabet: [
    ...combinations<Extract<Machine.TypesOf<typeof release>["input"], { _tag: "Check" }>>(
      { _tag: "Check", version: "", expected: "", requireTag: false, tag: "head", listing: listed() },
      {
        version: ["1.2.0", "next"],
        expected: ["", "1.2.0", "1.3.0"],
        requireTag: either,
        tag: ["head", "elsewhere", "missing"],
        listing,
      },
    ),
    ...listing.map((answer) => ({ _tag: "Verify" as const, version: "1.2.0", listing: answer })),
  ],
})

/** By the machine's name. */
export const written = { ...m1, ...m2, ...m3, ...m4, ...m5, ...m6, ...m7, ...m8, ...stall }
