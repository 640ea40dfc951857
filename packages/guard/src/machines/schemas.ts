/**
 * The inputs and decisions of the guard's machines. The tables import only their types, so that a hook process can step
 * the guard without loading `Schema`.
 */
import { Schema } from "effect"

// Not by destructuring, which would keep all of `Schema` in a bundle.
const Flag = Schema.Boolean
const Num = Schema.Finite
const Str = Schema.String
const Numbers = Schema.Array(Num)

/** `seq` orders the entries of all three windows. `at` is 0 when the host gives no time. */
const entry = { seq: Num, at: Num }

export const CallEntry = Schema.Struct({ ...entry, tool: Str, sig: Num, tokens: Numbers, excerpt: Str })
export type CallEntry = typeof CallEntry.Type

/** `epoch` counts the times that something new happened, so equal epochs have nothing new between them. */
export const ResultEntry = Schema.Struct({
  ...entry,
  tool: Str,
  sig: Num,
  error: Flag,
  digest: Num,
  epoch: Num,
  excerpt: Str,
})
export type ResultEntry = typeof ResultEntry.Type

/** `streak` is the length of the run of similar messages that ends with this one. */
export const TextEntry = Schema.Struct({ ...entry, digest: Num, tokens: Numbers, streak: Num, excerpt: Str })
export type TextEntry = typeof TextEntry.Type

const Waiting = Schema.Struct({ kind: Schema.Literals(["sleep", "poll", "maybe", "step", "no"]), sleepMs: Num })

export const WindowInput = Schema.TaggedUnion({
  Call: { entry: CallEntry, size: Num },
  Result: { entry: ResultEntry, size: Num },
  Text: { entry: TextEntry, size: Num },
  Expire: { before: Num },
  ForgetTool: { tool: Str },
  ForgetFailures: { tool: Str },
  Reset: {},
})
export const WindowDecision = Schema.Literals(["record", "forget"])

export const RepeatInput = Schema.TaggedUnion({
  /** `evidence` lists the window entries that this call repeats. Calls of one `round` were sent together. */
  Call: { sig: Num, tool: Str, evidence: Numbers, threshold: Num, round: Num },
  Evict: { live: Numbers },
  Acknowledge: { tool: Str },
  Reset: {},
})
export const RepeatDecision = Schema.Literals(["allow", "block", "abort"])

export const AckInput = Schema.TaggedUnion({
  Block: { tool: Str, failing: Flag },
  NestedBlock: {},
  Ack: {},
  Reset: {},
})
export const AckDecision = Schema.Literals(["offer", "withhold", "accept", "refuse", "clear"])

export const FailureInput = Schema.TaggedUnion({
  /** Failures that share one of their `keys` form a streak. `warnAt` 0 means never. */
  Failed: { keys: Numbers, tool: Str, seq: Num, round: Num, oldest: Num, warnAt: Num },
  Succeeded: { tool: Str },
  Progressed: {},
  Call: { tool: Str, oldest: Num, blockAt: Num, rateExceeded: Flag },
  Reset: {},
})
export const FailureDecision = Schema.Literals(["allow", "count", "warn", "block", "clear"])

export const LadderInput = Schema.TaggedUnion({
  /** A steer gets `grace` rounds to work before another signal counts. */
  Signal: { round: Num, grace: Num },
  Flood: { round: Num },
  Batch: { copies: Num, threshold: Num },
  NestedBlock: {},
  Progressed: {},
  Reset: {},
})
export const LadderDecision = Schema.Literals(["pass", "steer", "block", "abort_and_resume", "abort"])

export const StallInput = Schema.TaggedUnion({
  Result: {
    /** The weight of the results since the last progress, and how many they were. */
    stall: Num,
    stalled: Num,
    /** This wait used up the allowance. */
    overdue: Flag,
    /** What the result was: a failure, news, a change made again, or other. */
    outcome: Schema.Literals(["failure", "news", "change", "answer"]),
    /** The runs of this call with this outcome: since the last change, and in all. */
    unchanged: Num,
    total: Num,
    /** The attempts in a row that failed, and the rounds that brought no new words and no edit. */
    failures: Num,
    idle: Num,
    /** The settings of the same names. */
    repeats: Num,
    fails: Num,
  },
})
export const StallDecision = Schema.Literals(["pass", "stalled", "failing", "remark"])

export const ScriptInput = Schema.TaggedUnion({
  /** With `byResult`, a call is a repeat only when its earlier runs brought nothing new. */
  Call: { parent: Str, id: Str, sig: Num, tokens: Numbers, at: Num, waiting: Waiting, byResult: Flag, excerpt: Str },
  /** `waitShare` is the part of the waiting allowance that the call used. */
  Result: { id: Str, error: Flag, digest: Num, waitShare: Num },
  Finish: { parent: Str },
  Message: {},
  Reset: {},
})
export const ScriptDecision = Schema.Literals(["allow", "block", "abort", "steer", "record", "forget"])

export const EnablementInput = Schema.TaggedUnion({
  /** `fresh` is true at the start of a prompt. */
  Event: { offByEnv: Flag, offBySettings: Flag, fresh: Flag },
  Suspend: {},
  Resume: {},
})
export const EnablementDecision = Schema.Literals(["watch", "bypass"])
