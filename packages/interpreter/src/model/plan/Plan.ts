/** Reads a Markdown plan into todos. It loads a Markdown parser, so import it only when a plan is at hand. */
import { createHash } from "node:crypto"
import { Effect } from "effect"
import { InvalidInput, Text } from "@loopx/core"
import { invalid } from "../Check.ts"
import { splitPriority } from "../Spelling.ts"
import * as Outline from "./Outline.ts"

export interface Item {
  /** Names the item across edits of the plan: its wording, and a number that tells equal wordings apart. */
  readonly key: string
  readonly text: string
  readonly done: boolean
  readonly priority: string | undefined
  readonly check: string | undefined
  /** What the plan says around the item, for the agent's prompt. */
  readonly context: string
  readonly line: number
}

export interface Plan {
  /** In working order: file order, except that sub-steps come before the item that they make up. */
  readonly items: ReadonlyArray<Item>
  /** What was left out or read in a way that the author might not expect. */
  readonly notes: ReadonlyArray<string>
}

export const limits = { bytes: 1024 * 1024, lines: 10_000, indent: 100, contextCharacters: 4000 }

interface Section {
  readonly level: number
  readonly title: string
  readonly prose: Array<string>
}

/** A list item with everything that is indented under it. */
interface Entry {
  readonly block: Outline.Block
  readonly isTodo: boolean
  readonly parents: ReadonlyArray<Entry>
  readonly sections: ReadonlyArray<Section>
  readonly details: Array<string>
  readonly checks: Array<string>
}

const clip = (text: string, length: number) =>
  text.length <= length ? text : `${text.slice(0, length - 1).toWellFormed()}…`
const unwrap = (text: string) =>
  text
    .replace(/(?<!`)<!--(?:(?!<!--)[^])*?-->/g, "")
    .split("\n")
    .map((line) => line.trim())
    .join(" ")
    .trim()

const checkSize = Effect.fnUntraced(function* (source: string, name: string) {
  const lines = source.trimEnd().split("\n")
  if (lines.length > limits.lines) {
    return yield* invalid(
      "plan_too_large",
      `${name} has more than ${limits.lines} lines.`,
      "Split it into several plans.",
    )
  }
  const markers = /^(?:[ \t>]|(?:[-*+]|\d{1,9}[.)])[ \t]){0,200}/
  const deep = lines.findIndex(
    (line) => line.trim() !== "" && Outline.columnAfter(markers.exec(line)?.[0] ?? "") > limits.indent,
  )
  if (deep >= 0) {
    const problem = `${name}:${deep + 1} is nested more than ${limits.indent} columns deep.`
    return yield* invalid("plan_too_deep", problem, "Flatten the list.")
  }
})

/** The command in what follows `check:`, or nothing when its extent is unclear. */
const commandIn = (text: string): string | undefined => {
  const fence = /^`+/.exec(text)?.[0]
  if (fence === undefined) return /(?<![\\|]|&&)\n/.test(text) ? undefined : text
  const end = [...text.matchAll(/`+/g)].find((run) => run.index > 0 && run[0] === fence)?.index
  if (end === undefined) return undefined
  // Words may follow the command ("`npm test` passes"); more shell may not.
  if (/[`|&<>]|^(--?\w|\/)/.test(unwrap(text.slice(end + fence.length)))) return undefined
  return text.slice(fence.length, end).replaceAll("\n", " ").trim()
}

const allOf = (checks: ReadonlyArray<string>): string | undefined =>
  checks.length < 2 ? checks[0] : checks.map((check) => (/[;|&#\n]/.test(check) ? `(${check}\n)` : check)).join(" && ")

const render = (block: Outline.Block, margin: number): string => {
  if (block.kind === "code") return `\`\`\`\n${block.text}\n\`\`\``
  if (block.kind !== "item") return block.text
  return `${"  ".repeat(Math.max(0, block.indent - margin) / 2)}- ${unwrap(block.text)}`
}

/** Nests by indentation, as the eye does: Markdown does not nest two spaces under `1.`, but its author meant to. */
const nest = Effect.fnUntraced(function* (blocks: ReadonlyArray<Outline.Block>, name: string, boxed: boolean) {
  const closed: Array<Entry> = []
  const open: Array<Entry> = []
  let sections: ReadonlyArray<Section> = [{ level: 0, title: "", prose: [] }]
  const closeFrom = (indent: number) => {
    while ((open.at(-1)?.block.indent ?? -Infinity) >= indent) closed.push(...open.splice(-1))
  }

  for (const [index, block] of blocks.entries()) {
    if (block.kind === "heading") {
      closeFrom(-2)
      const section = { level: block.indent, title: unwrap(block.text), prose: [] }
      sections = [...sections.filter(({ level }) => level < block.indent), section]
      continue
    }
    const label = block.kind === "code" ? null : Outline.checkLabel.exec(block.text)
    closeFrom(block.kind === "item" && !label ? Math.max(-2, block.indent - 1) : block.indent)
    const owner = open.findLast((entry) => entry.isTodo)
    const where = `${name}:${block.line}`

    if (label && owner) {
      const rest = block.text.slice(label[0].length).trim()
      const next = blocks[index + 1]
      const command = rest === "" && next?.kind === "code" ? next.text : commandIn(rest)
      if (!command) {
        const hint = "Put the whole command in one pair of backticks: check: `npm test`"
        return yield* invalid("unclear_check", `${where}: cannot tell what this check's command is.`, hint)
      }
      owner.checks.push(command)
      continue
    }
    if (label && block.kind === "item" && block.box === undefined && label[0].includes("check")) {
      return yield* invalid("stray_check", `${where}: this check belongs to no todo.`, "Indent it under its todo.")
    }

    const isTodo = block.kind === "item" && (boxed ? block.box !== undefined : open.length === 0)
    if (owner) owner.details.push(render(block, owner.block.indent + 2))
    else if (!isTodo) sections.at(-1)?.prose.push(render(block, 0))
    if (block.kind === "item") open.push({ block, isTodo, parents: [...open], sections, details: [], checks: [] })
  }
  closeFrom(-2)
  return closed
})

/** The first line says where the item stands. The nearest text gets the most room. */
const contextOf = (entry: Entry, proseOf: (parts: ReadonlyArray<string>) => string): string => {
  const path = [...entry.sections.map(({ title }) => title), ...entry.parents.map(({ block }) => unwrap(block.text))]
  const place = path.filter((title) => title !== "").map((title) => clip(title, 120))
  const heading = place.length > 0 ? clip(`Under: ${place.join(" > ")}`, 500) : ""
  const details = entry.details.length > 0 ? `Details:\n${clip(proseOf(entry.details), 2400)}` : ""
  const around = [
    ...entry.sections.map(({ prose }) => prose),
    ...entry.parents.filter(({ isTodo }) => isTodo).map(({ details }) => details),
  ]
  let room = limits.contextCharacters - heading.length - details.length - 4
  const prose: Array<string> = []
  for (const parts of around.toReversed()) {
    if (parts.length === 0 || room < 80) continue
    const text = clip(proseOf(parts), Math.min(room - 2, 2000))
    prose.unshift(text)
    room -= text.length + 2
  }
  return [heading, ...prose, details].filter((part) => part !== "").join("\n\n")
}

/** Spacing, emphasis and quotes change when an editor rewraps or strikes an item, and it is still the same item. */
const wording = (text: string): string =>
  createHash("sha256")
    .update(text.normalize("NFKC").replace(/\s|~~|\*\*|['"‘’“”]/g, ""))
    .digest("hex")
    .slice(0, 16)

type Imported = Pick<Item, "key" | "context">

/** Numbers equal wordings in file order, except that one which stands where an earlier import saw it keeps its key. */
const withKeys = (items: ReadonlyArray<Omit<Item, "key">>, earlier: ReadonlyArray<Imported>): ReadonlyArray<Item> => {
  const placeOf = (hash: string | undefined, context: string) => `${hash} ${/^Under: .*/.exec(context)?.[0] ?? ""}`
  const known = Map.groupBy(earlier, ({ key, context }) => placeOf(key.split("-")[0], context))
  const kept = items.map((item) => known.get(placeOf(wording(item.text), item.context))?.shift()?.key)
  const taken = new Set(kept)
  const counts = new Map<string, number>()
  const nextKey = (hash: string): string => {
    let count = (counts.get(hash) ?? 0) + 1
    while (taken.has(`${hash}-${count}`)) count++
    counts.set(hash, count)
    return `${hash}-${count}`
  }
  return items.map((item, index) => ({ key: kept[index] ?? nextKey(wording(item.text)), ...item }))
}

const noteOn = (blocks: ReadonlyArray<Outline.Block>, what: string): ReadonlyArray<string> => {
  const lines = blocks.slice(0, 5).map(({ line }) => line)
  const more = blocks.length > lines.length ? ` and ${blocks.length - lines.length} more` : ""
  return lines.length === 0 ? [] : [`${lines.length === 1 ? "Line" : "Lines"} ${lines.join(", ")}${more}: ${what}`]
}

/** `earlier` holds the items that the goal already has. It matters only where several items have the same wording. */
export const parse = Effect.fnUntraced(function* (
  bytes: Uint8Array,
  name: string,
  earlier: ReadonlyArray<Imported> = [],
): Effect.fn.Return<Plan, InvalidInput> {
  if (bytes.length > limits.bytes) {
    return yield* invalid("plan_too_large", `${name} is larger than 1 MiB.`, "Split it into several plans.")
  }
  const source = yield* Text.decode(bytes, name)
  if (source.includes("\0")) {
    return yield* invalid("unknown_encoding", `${name} is not a text file.`, "Save the plan as Markdown, in UTF-8.")
  }
  yield* checkSize(source, name)
  const blocks = Outline.read(source)
  const boxed = blocks.some(({ box }) => box !== undefined)
  const entries = yield* nest(blocks, name, boxed)

  const joined = new Map<ReadonlyArray<string>, string>()
  const proseOf = (parts: ReadonlyArray<string>) => {
    const text = joined.get(parts) ?? parts.join("\n")
    joined.set(parts, text)
    return text
  }
  const items: Array<Omit<Item, "key">> = []
  const leftOut: Array<Outline.Block> = []
  for (const entry of entries.filter(({ isTodo }) => isTodo)) {
    const { box = "", line } = entry.block
    const { text, priority } = splitPriority(unwrap(entry.block.text))
    const done = !["", "/", ">"].includes(box)
    if (text === "" || box === "-" || box === "~" || (!done && /^~~[^~]+~~$/.test(text))) leftOut.push(entry.block)
    else items.push({ text, done, priority, check: allOf(entry.checks), context: contextOf(entry, proseOf), line })
  }

  const fenced = blocks.filter(({ kind, text }) => kind === "code" && /^[ \t]*(?:[-*+]|\d+[.)]) \[[ xX]\]/m.test(text))
  if (items.length === 0) {
    const problem = `${name} has no todos${fenced.length > 0 ? " outside code blocks" : ""}.`
    return yield* invalid("empty_plan", problem, "Write one a line:\n- [ ] Fix the login form\n  - check: `npm test`")
  }
  const parents = new Set(entries.filter(({ isTodo }) => isTodo).flatMap((entry) => entry.parents))
  const plain = entries.filter((entry) => !entry.isTodo && entry.parents.length === 0 && !parents.has(entry))
  return {
    items: withKeys(items, earlier),
    notes: [
      ...(boxed ? [] : ["The plan has no checkboxes, so each top-level list item is a todo."]),
      ...noteOn(
        plain.map(({ block }) => block),
        "no checkbox, so read as background and not as a todo.",
      ),
      ...noteOn(leftOut, "empty or crossed out, so left out."),
      ...noteOn(fenced, "the checkboxes in this code block were ignored."),
    ],
  }
})
