/** A scan's result for a person: the totals, then the loops that cost most. */
import { homedir } from "node:os"
import { sep } from "node:path"
import { Text } from "@loopx/core"
import type { Loop, Scan } from "@loopx/guard/transcripts"
import * as Output from "../shell/Output.ts"

export interface Scanned extends Scan {
  readonly file: string
}

const shownLoops = 10

const compact = (count: number): string =>
  count.toLocaleString("en", { notation: "compact", maximumSignificantDigits: 3 })
const plural = (count: number, one: string, many = `${one}s`) =>
  `${count.toLocaleString("en")} ${count === 1 ? one : many}`
const sum = <A>(items: ReadonlyArray<A>, of: (item: A) => number) => items.reduce((total, item) => total + of(item), 0)
const percent = (part: number, whole: number) =>
  part < whole / 100 ? "under 1%" : `${Math.round((100 * part) / whole)}%`

const totals = (scans: ReadonlyArray<Scanned>) => {
  const calls = sum(scans, (scan) => scan.calls)
  return `${plural(scans.length, "transcript")} with ${plural(calls, "tool call")}`
}

export const shortPath = (path: string): string =>
  Text.oneLine(path.startsWith(homedir() + sep) ? `~${path.slice(homedir().length)}` : path, 1000)

type Found = Loop & { readonly scan: Scanned }

/** A forked or resumed session copies its past into a new file, loops and all. */
const distinctLoops = (scans: ReadonlyArray<Scanned>): ReadonlyArray<Found> => {
  const found = scans.flatMap((scan) => scan.loops.map((loop) => ({ ...loop, scan })))
  const cheapestFirst = found.toSorted((a, b) => a.tokens - b.tokens)
  const byStart = new Map(
    cheapestFirst.map((loop, index) => [loop.at === undefined ? index : `${loop.at} ${loop.what}`, loop]),
  )
  return [...byStart.values()].sort((a, b) => b.tokens - a.tokens)
}

const describe = ({ scan, at, line, call, what, replies, tokens }: Found): string => {
  const day =
    at === undefined || Number.isNaN(new Date(at).getTime()) ? undefined : new Date(at).toLocaleDateString("sv")
  const origin = [scan.format, day, scan.cwd && `in ${shortPath(scan.cwd)}`].filter(Boolean).join(", ")
  return [
    `About ${compact(tokens)} tokens over ${plural(replies, "reply", "replies")} (${origin})`,
    `  ${Text.oneLine(what, 500)}`,
    `  ${shortPath(scan.file)}:${line}${call > 0 ? ` (call ${call})` : ""}`,
  ].join("\n")
}

export const report = (scans: ReadonlyArray<Scanned>, all: boolean): string => {
  const loops = distinctLoops(scans)
  const tokens = sum(loops, (loop) => loop.tokens)
  const cached = sum(loops, (loop) => loop.cachedTokens)
  const unjudged = scans.filter((scan) => scan.resultsMissing)
  const judged = scans.filter((scan) => !scan.resultsMissing)
  const caveat =
    unjudged.length > 0 ? [`Could not judge ${totals(unjudged)}: the results of the calls could not be read.`] : []
  const formats = [...Map.groupBy(scans, ({ format }) => format)].map(([format, own]) => {
    const ownLoops = loops.filter(({ scan }) => scan.format === format)
    const calls = sum(own, (scan) => scan.calls).toLocaleString("en")
    return [format, own.length, calls, ownLoops.length, compact(sum(ownLoops, (loop) => loop.tokens))]
  })
  const table =
    formats.length > 1 ? [Output.table([["FORMAT", "FILES", "CALLS", "LOOPS", "TOKENS IN LOOPS"], ...formats])] : []
  if (loops.length === 0)
    return [...table, ...(judged.length > 0 ? [`No loops in ${totals(judged)}.`] : []), ...caveat].join("\n\n")

  const shown = all ? loops : loops.slice(0, shownLoops)
  const share = percent(
    tokens,
    Math.max(
      1,
      sum(scans, (scan) => scan.tokens),
    ),
  )
  return [
    ...shown.map(describe),
    ...(shown.length < loops.length ? [`--all lists the other ${plural(loops.length - shown.length, "loop")}.`] : []),
    ...table,
    [
      `${plural(loops.length, "loop")} in ${totals(scans)}.`,
      `From where the guard would have stepped in, ${loops.length === 1 ? "it" : "they"} used about ${compact(tokens)} tokens, ${share} of the total.`,
      ...(cached > 0 ? [`Of those, ${percent(cached, tokens)} were cache reads, which cost far less.`] : []),
    ].join("\n"),
    ...caveat,
  ].join("\n\n")
}
