/**
 * Finds a message that has collapsed into repetition, as it streams and in linear time. The text is cut into sentences
 * and lines. Each that keeps coming back adds to a score, and each new one halves it.
 */
import { excerpt } from "./arguments.ts"
import { hashText } from "./hash.ts"

export interface Flow {
  /** The unfinished piece. */
  readonly carry: string
  readonly lineStart: boolean
  readonly fenced: boolean
  /** What the current line is. Code and table rows are `data`. */
  readonly layout: "prose" | "list" | "data"
  /** The latest pieces, as they are and with their numbers masked. */
  readonly exact: ReadonlyArray<number>
  readonly masked: ReadonlyArray<number>
  readonly score: number
  /** The piece that tipped the score over, once there is one. */
  readonly flood: string | null
}

export const noFlow: Flow = {
  carry: "",
  lineStart: true,
  fenced: false,
  layout: "prose",
  exact: [],
  masked: [],
  score: 0,
  flood: null,
}

const pieceChars = 1024
const piecesKept = 192
const floodScore = 1000
/** A sentence this long is a flood by its tenth copy in a row. */
const sentenceChars = 16

const fence = /^\s{0,8}(?:```|~~~)/
const data = /^(?:\s{2}|\t|\s?[|{}[\]<"])/
const listItem = /^\s?(?:[-*+•]\s|\d{1,6}[.)](?:\s|$))/
const sentenceEnd = /[.!?…。！？؟।]\s?$/

/** A line break, a full stop of a script without spaces, or the space after any other. */
const endsPiece = (code: number, previous: number): boolean =>
  code === 10 ||
  code === 0x3002 ||
  code === 0xff01 ||
  code === 0xff1f ||
  (code === 32 && (previous === 46 || previous === 33 || previous === 63 || previous === 0x964 || previous === 0x61f))

/** Whether a long piece is one short stretch over and over. */
const isPeriodic = (piece: string): boolean => {
  const period = piece.indexOf(piece.slice(0, 48), 1)
  return period > 0 && period * 3 <= piece.length && piece.startsWith(piece.slice(period))
}

/** A sentence with several different numbers works something out. One with fewer may only count. */
const calculates = (sentence: string): boolean => new Set(sentence.match(/\d+/g)).size > 2

const occurrences = (hashes: ReadonlyArray<number>, hash: number): number => {
  const first = hashes.indexOf(hash)
  return first < 0 ? 0 : hashes.includes(hash, first + 1) ? 2 : 1
}

type Draft = { -readonly [K in keyof Flow]: Flow[K] extends ReadonlyArray<number> ? Array<number> : Flow[K] }

const weigh = (flow: Draft, piece: string): void => {
  const startsLine = flow.lineStart
  if (startsLine) {
    if (fence.test(piece)) flow.fenced = !flow.fenced
    flow.layout = flow.fenced || data.test(piece) ? "data" : listItem.test(piece) ? "list" : "prose"
  }
  flow.lineStart = piece.endsWith("\n")
  const text = piece.trim()
  // A list's own numbering is neither news nor repetition, and blank lines add up only slowly.
  if (text === "" || (startsLine && /^\d{1,6}\.$/.test(text))) {
    flow.score += piece.length / 8
  } else {
    const exact = hashText(text)
    const prose = flow.layout === "prose" && sentenceEnd.test(text.slice(-2))
    const masked = prose && !calculates(text) ? hashText(text.replace(/\d+/g, "0")) : exact
    const times = piece.length >= pieceChars && isPeriodic(piece) ? 2 : occurrences(flow.exact, exact)
    const timesMasked = masked === exact ? times : occurrences(flow.masked, masked)
    // Code, tables and data repeat themselves for good reasons, and so do sentences that report numbers.
    if (times === 2 && prose && text.length >= sentenceChars && flow.exact.at(-1) === exact)
      flow.score += Math.max(piece.length, floodScore / 8)
    else if (times === 2) flow.score += piece.length * (prose ? 1 : flow.layout === "data" ? 1 / 6 : 1 / 2)
    else if (timesMasked === 2) flow.score += piece.length / 3
    else if (timesMasked === 0) flow.score /= 2
    if (flow.exact.push(exact) > piecesKept) flow.exact.shift()
    if (flow.masked.push(masked) > piecesKept) flow.masked.shift()
  }
  if (flow.score >= floodScore) flow.flood = excerpt(text)
}

/** Reads on until the text ends or a flood is found. How the text is split into chunks makes no difference. */
export const feed = (before: Flow, chunk: string): Flow => {
  const text = before.carry + chunk
  let flow: Draft | undefined
  let start = 0
  for (let index = before.carry.length; index < text.length; index++) {
    const previous = index > start ? text.charCodeAt(index - 1) : 0
    if (index + 1 - start < pieceChars && !endsPiece(text.charCodeAt(index), previous)) continue
    flow ??= { ...before, exact: [...before.exact], masked: [...before.masked] }
    weigh(flow, text.slice(start, index + 1))
    if (flow.flood !== null) return { ...flow, carry: "" }
    start = index + 1
  }
  return { ...(flow ?? before), carry: text.slice(start) }
}
