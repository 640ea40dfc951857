/** What an agent does inside a turn, in one vocabulary for every host. A trace file holds one event a line. */
import { Schema } from "effect"

/** Epoch milliseconds. */
const at = Schema.optional(Schema.Finite)

/** A person's message. It starts a new window for the guard. */
export const Prompt = Schema.Struct({ type: Schema.Literal("prompt"), text: Schema.String, at })
export type Prompt = typeof Prompt.Type

/** One whole assistant message. */
export const Text = Schema.Struct({
  type: Schema.Literal("text"),
  text: Schema.String,
  thinking: Schema.optional(Schema.String),
  at,
})
export type Text = typeof Text.Type

/** A piece of an assistant message that is still streaming. The whole message follows as `text`. */
export const Delta = Schema.Struct({
  type: Schema.Literal("delta"),
  channel: Schema.Literals(["text", "thinking"]),
  text: Schema.String,
  at,
})
export type Delta = typeof Delta.Type

/** A tool call, before it runs. */
export const Call = Schema.Struct({
  type: Schema.Literal("call"),
  id: Schema.String,
  tool: Schema.String,
  args: Schema.Unknown,
  /** Shared by the calls of one message. */
  batch: Schema.optional(Schema.Union([Schema.String, Schema.Finite])),
  /** The id of the script call that made this one. */
  parent: Schema.optional(Schema.String),
  at,
})
export type Call = typeof Call.Type

/** What the call with the same `id` gave. */
export const Result = Schema.Struct({
  type: Schema.Literal("result"),
  id: Schema.String,
  isError: Schema.Boolean,
  output: Schema.String,
  at,
})
export type Result = typeof Result.Type

/** The host shortened the conversation, so the model no longer has what it read. */
export const Compaction = Schema.Struct({ type: Schema.Literal("compaction"), at })
export type Compaction = typeof Compaction.Type

/** Any event of a trace. */
export const Event = Schema.Union([Prompt, Text, Delta, Call, Result, Compaction])
export type Event = typeof Event.Type
