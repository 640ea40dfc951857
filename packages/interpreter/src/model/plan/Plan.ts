/** Reads a plan of any format. It loads several parsers, so import it only when a plan is at hand. */
import { Effect } from "effect"
import { type InvalidInput, Text } from "@loopx/core"
import { invalid } from "../Check.ts"
import { cycleIn } from "../Order.ts"
import * as Backlog from "./formats/Backlog.ts"
import * as Json from "./Json.ts"
import type { Read } from "./Lists.ts"
import * as Markdown from "./Markdown.ts"
import { columnAfter } from "./Outline.ts"
import { type Format, type Item, type Plan, type Reading, type Source, allOf, clip, limits } from "./Reading.ts"

export interface Options {
  /** Overrides the guess. */
  readonly format?: Format | undefined
  /** Which of Task Master's lists to read. */
  readonly tag?: string | undefined
  /** The format in which this plan was read the last time. */
  readonly before?: Format | undefined
}

const decode = Effect.fnUntraced(function* (bytes: Uint8Array, name: string): Read<string> {
  const split = "Split it into several plans."
  if (bytes.length > limits.bytes) return yield* invalid("plan_too_large", `${name} is larger than 1 MiB.`, split)
  const source = yield* Text.decode(bytes, name)
  if (source.includes("\0")) {
    return yield* invalid("unknown_encoding", `${name} is not a text file.`, "Save the plan as text, in UTF-8.")
  }
  const lines = source.trimEnd().split("\n")
  if (lines.length > limits.lines) {
    return yield* invalid("plan_too_large", `${name} has more than ${limits.lines} lines.`, split)
  }
  const markers = /^(?:[ \t>]|(?:[-*+]|\d{1,9}[.)])[ \t]){0,200}/
  const deep = lines.findIndex(
    (line) => line.trim() !== "" && columnAfter(markers.exec(line)?.[0] ?? "") > limits.indent,
  )
  if (deep >= 0) {
    const problem = `${name}:${deep + 1} is nested more than ${limits.indent} columns deep.`
    return yield* invalid("plan_too_deep", problem, "Flatten the list.")
  }
  return source
})

const readAny = Effect.fnUntraced(function* (
  { name, files, isFolder = false }: Source,
  { format, tag, before }: Options,
): Read<Reading & { readonly format: Format }> {
  const texts = yield* Effect.forEach(files, (file) =>
    Effect.map(decode(file.bytes, file.name), (source) => ({ ...file, source })),
  )
  const source = texts[0]?.source ?? ""
  if (isFolder || format === "backlog" || (format === undefined && Backlog.matches(source)))
    return { ...(yield* Backlog.read(texts, isFolder)), format: "backlog" }
  if (format === "prd" || format === "taskmaster" || format === "beads")
    return yield* Json.read(source, name, format, tag)
  if (format === undefined && Json.matches(source, name)) return yield* Json.read(source, name, undefined, tag)
  return yield* Markdown.read(source, name, format, before)
})

/** For each item, the places in the list of those that it waits for. What a finished item waited for is past. */
const resolve = Effect.fnUntraced(function* ({ items, cancelled, ordered }: Reading): Read<Plan["needs"]> {
  const places = Map.groupBy(items.keys(), (index) => items[index]?.id)
  const gone = new Set(cancelled)
  const nameOf = (item: Item | undefined) => clip(item?.id ?? item?.text ?? "", 60)
  const needs: Array<ReadonlyArray<number>> = []
  for (const item of items) {
    const named = item.done ? [] : (item.needs ?? [])
    const missing = named.find((id) => !places.has(id) && !gone.has(id))
    if (missing !== undefined) {
      const problem = `${item.where}: ${nameOf(item)} depends on ${clip(missing, 60)}, which is not in the plan.`
      return yield* invalid("unknown_dependency", problem, "Correct the id, or remove the dependency.")
    }
    const twice = ordered ? undefined : named.find((id) => (places.get(id)?.length ?? 0) > 1)
    if (twice !== undefined) {
      const problem = `${item.where}: ${nameOf(item)} depends on ${clip(twice, 60)}, and several items have that id.`
      return yield* invalid("unknown_dependency", problem, "Give each item an id of its own.")
    }
    needs.push([...new Set(named.flatMap((id) => places.get(id) ?? []))])
  }
  const cycle = cycleIn([...items.keys()], (index) => needs[index] ?? [])?.map((index) => items[index])
  if (cycle) {
    const names = [...cycle, cycle[0]].map(nameOf).join(" → ")
    const problem = `${cycle[0]?.where}: the dependencies make a cycle, so none of these could run: ${clip(names, 400)}.`
    return yield* invalid("dependency_cycle", problem, "Remove one of the dependencies.")
  }
  return needs
})

/** A plan without items is refused. One whose items are all done is not, since it may bring ticks. */
export const parse = Effect.fnUntraced(function* (source: Source, options: Options = {}): Read<Plan> {
  const reading = yield* readAny(source, options)
  if (reading.items.length === 0) {
    const fenced = reading.notes.some((note) => note.includes("code block")) ? " outside code blocks" : ""
    const why = reading.notes.filter((note) => !note.includes("each top-level list item is a todo"))
    const looked = reading.format === "roadmap" ? 'checkboxes, list items and "Task N" headings' : reading.unit
    const problem = [`${source.name} has no todos${fenced}: loopx looked for ${looked}.`, ...why].join(" ")
    return yield* invalid("empty_plan", problem, "Write one a line:\n- [ ] Fix the login form\n  - check: `npm test`")
  }
  const isOnlyOptional =
    reading.items.every(({ done, optional }) => done || optional) && reading.items.some(({ done }) => !done)
  const notes = isOnlyOptional
    ? [...reading.notes, "Only optional items are open, so nothing will run until you promote one."]
    : reading.notes
  return { ...reading, notes, needs: yield* resolve(reading), check: allOf(reading.commands ?? []) }
})

export const requireOpenWork = ({ items, format }: Plan, name: string): Effect.Effect<void, InvalidInput> =>
  items.some(({ done }) => !done)
    ? Effect.void
    : invalid(
        "no_open_work",
        `${name} has no open work: read as ${format}, ${items.length === 1 ? "its one item is" : `all ${items.length} items are`} done.`,
        "Untick or add what is to be done. If the file was misread, name its format with --plan-format.",
      )
