/** Gathers one conversation's interventions into loops, and prices them. */
import type { Intervention } from "../interventions.ts"
import type { Entry } from "./format.ts"
import { outputOf } from "./json.ts"

/** Interventions that belong to one loop. */
export interface Loop {
  /** The lines of its first and last intervention. */
  readonly line: number
  readonly lastLine: number
  /** How many calls its conversation had made by then, which places it where a whole run is on one line. */
  readonly call: number
  /** When it began, in epoch milliseconds, where the transcript says. */
  readonly at: number | undefined
  /** What the agent was doing, in a sentence or two. */
  readonly what: string
  /** The model's replies from the first intervention to the last, and an estimate of what they used. */
  readonly replies: number
  readonly tokens: number
  readonly cachedTokens: number
}

/** Interventions with at most this many replies between them belong to one loop. */
const gap = 5
const charactersPerToken = 4
/** Where no usage is recorded, the conversation is assumed to have been kept within this size. */
const assumedContext = 200_000

interface Spent {
  readonly replies: number
  readonly tokens: number
  readonly cachedTokens: number
}

const nothing: Spent = { replies: 0, tokens: 0, cachedTokens: 0 }

const charactersIn = (event: Entry["event"]): number => {
  if (event.type === "call") return outputOf(event.args).length
  if (event.type === "result") return event.output.length
  return event.type === "prompt" || event.type === "text" ? event.text.length : 0
}

/**
 * Each reply sends the whole conversation again, so it costs the conversation's size: the usage last recorded, plus
 * what has been added since. The returned function takes each entry with the guard's answer to it, and gives the tokens
 * of the reply that the entry opens, if any.
 */
export const trackLoops = (loops: Array<Loop>): ((entry: Entry, intervention: Intervention | undefined) => number) => {
  let recorded = { tokens: 0, cached: 0 }
  let added = 0
  let call = 0
  let previous: Entry["event"]["type"] = "prompt"
  let [beforeReply, spent] = [nothing, nothing]
  let open: { readonly index: number; readonly before: Spent; readonly lastReply: number } | undefined

  return ({ event, line }, intervention) => {
    if (event.type === "usage" || event.type === "compaction") {
      recorded = event.type === "usage" ? event : { tokens: 0, cached: 0 }
      added = 0
      return 0
    }
    const continues = previous === "delta" || (event.type === "call" && (previous === "text" || previous === "call"))
    const isNested = event.type === "call" && event.parent !== undefined
    const opensReply = event.type !== "prompt" && event.type !== "result" && !continues && !isNested
    const tokens = opensReply ? recorded.tokens + Math.min(assumedContext, Math.ceil(added / charactersPerToken)) : 0
    if (opensReply) {
      beforeReply = spent
      spent = {
        replies: spent.replies + 1,
        tokens: spent.tokens + tokens,
        cachedTokens: spent.cachedTokens + recorded.cached,
      }
    }
    previous = event.type
    if (event.type === "call") call++
    added += charactersIn(event)
    if (event.type === "prompt" || (open && spent.replies - open.lastReply > gap + 1)) open = undefined
    if (intervention === undefined) return tokens

    const { index, before } = open ?? { index: loops.length, before: beforeReply }
    open = { index, before, lastReply: spent.replies }
    loops[index] = {
      ...(loops[index] ?? { line, call, at: event.at, what: intervention.finding }),
      lastLine: line,
      replies: spent.replies - before.replies,
      tokens: spent.tokens - before.tokens,
      cachedTokens: spent.cachedTokens - before.cachedTokens,
    }
    return tokens
  }
}
