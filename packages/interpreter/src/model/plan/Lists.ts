/** What the formats whose unit is a list item share: nesting, checks, and the background of an item. */
import { Effect } from "effect"
import type { InvalidInput } from "@loopx/core"
import { invalid } from "../Check.ts"
import { splitPriority } from "../Spelling.ts"
import { type Block, type Document, type Section, describes, unwrap } from "./Document.ts"
import { generalOf } from "./General.ts"
import { checkLabel } from "./Outline.ts"
import { type Item, type Reading, allOf, clip, limits, noteOn, paragraphs } from "./Reading.ts"

export type Read<A> = Effect.fn.Return<A, InvalidInput>

/** A list item with everything that is indented under it. */
export interface Entry {
  readonly block: Block
  readonly isUnit: boolean
  parents: ReadonlyArray<Entry>
  readonly details: Array<string>
  readonly checks: Array<string>
  readonly criteria: Array<string>
}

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

/** The command of a block that starts with `check:`. */
export const checkIn = (block: Block, next: Block | undefined, name: string): Effect.Effect<string, InvalidInput> => {
  const rest = block.text.replace(checkLabel, "").trim()
  const command = rest === "" && next?.kind === "code" ? next.text : commandIn(rest)
  if (command) return Effect.succeed(command)
  const hint = "Put the whole command in one pair of backticks: check: `npm test`"
  return invalid("unclear_check", `${name}:${block.line}: cannot tell what this check's command is.`, hint)
}

export const render = (block: Block, margin = 0): string => {
  if (block.kind === "code") return `\`\`\`\n${block.text}\n\`\`\``
  if (block.kind !== "item") return block.text
  return `${"  ".repeat(Math.max(0, block.indent - margin) / 2)}- ${unwrap(block.text)}`
}

export interface Nested {
  /** Sub-steps come before the item that they make up. */
  readonly entries: ReadonlyArray<Entry>
  /** The text of each section that belongs to no unit. */
  readonly prose: ReadonlyMap<Section, string>
}

/** Nests by indentation, as the eye does: Markdown does not nest two spaces under `1.`, but its author meant to. */
export const nest = Effect.fnUntraced(function* (
  { name, sections }: Document,
  isUnit: (block: Block, parents: ReadonlyArray<Entry>, next: Block | undefined) => boolean,
): Read<Nested> {
  const entries: Array<Entry> = []
  const prose = new Map<Section, string>()
  const open: Array<Entry> = []
  const closeFrom = (indent: number) => {
    while ((open.at(-1)?.block.indent ?? -Infinity) >= indent) entries.push(...open.splice(-1))
  }
  for (const section of sections) {
    const loose: Array<string> = []
    for (const [index, block] of section.blocks.entries()) {
      const next = section.blocks[index + 1]
      const label = block.kind === "code" ? null : checkLabel.exec(block.text)
      closeFrom(block.kind === "item" && !label ? Math.max(-2, block.indent - 1) : block.indent)
      const owner = open.findLast((entry) => entry.isUnit)
      if (label && owner) {
        owner.checks.push(yield* checkIn(block, next, name))
        continue
      }
      const isStray = label?.[0].includes("check") && block.kind === "item" && block.box === undefined
      if (isStray && !describes(block) && open[0]?.block.box === undefined) {
        const problem = `${name}:${block.line}: this check belongs to no todo.`
        return yield* invalid("stray_check", problem, "Indent it under its todo.")
      }
      const unit = block.kind === "item" && isUnit(block, open, next)
      if (owner) owner.details.push(render(block, owner.block.indent + 2))
      else if (!unit) loose.push(render(block))
      if (block.kind !== "item") continue
      if (!unit && block.role === "criteria") owner?.criteria.push(unwrap(block.text))
      open.push({ block, isUnit: unit, parents: [...open], details: [], checks: [], criteria: [] })
    }
    closeFrom(-2)
    prose.set(section, loose.join("\n"))
  }
  return { entries, prose }
})

/** The first line says where the item stands. Of the texts around it, the nearest gets the most room. */
export const background = (path: ReadonlyArray<string>, around: ReadonlyArray<string>, reserved = 0): string => {
  const place = path.filter((title) => title !== "").map((title) => clip(title, 120))
  const heading = place.length > 0 ? clip(`Under: ${place.join(" > ")}`, 500) : ""
  let room = limits.contextCharacters - heading.length - reserved - 4
  const prose: Array<string> = []
  for (const whole of around.toReversed()) {
    if (whole === "" || room < 80) continue
    const text = clip(whole, Math.min(room - 2, 2000))
    prose.unshift(text)
    room -= text.length + 2
  }
  return paragraphs([heading, ...prose])
}

/** No more lines than these fit into a background. */
const joined = (details: ReadonlyArray<string>): string => details.slice(0, 800).join("\n")

const contextOf = ({ block, parents, details }: Entry, { prose }: Nested): string => {
  const sections = [...block.section.parents, block.section]
  const own = details.length > 0 ? `Details:\n${clip(joined(details), 2400)}` : ""
  const path = [...sections.map(({ title }) => title), ...parents.map((parent) => unwrap(parent.block.text))]
  const around = [
    ...sections.map((section) => prose.get(section) ?? ""),
    ...parents.filter(({ isUnit }) => isUnit).map((parent) => joined(parent.details)),
  ]
  return paragraphs([background(path, around, own.length), own])
}

/** What a format makes of one entry, where that differs from a plain checklist. */
export type Shape = Partial<Item> & { readonly cancelled?: boolean | undefined }

export const isOptional = ({ role }: Block): boolean => role === "optional" || role === "future"

/** The reading of a list whose units are known. `shape` is given each unit's text on one line. */
export const readingOf = (
  document: Document,
  nested: Nested,
  unit: string,
  shape: (entry: Entry, text: string) => Shape = () => ({}),
  units = nested.entries.filter(({ isUnit }) => isUnit),
): Reading => {
  const items: Array<Item> = []
  const cancelled: Array<{ readonly line: number; readonly id: string | undefined }> = []
  for (const entry of units) {
    const { box = "", line } = entry.block
    const { text, priority } = splitPriority(unwrap(entry.block.text))
    const { cancelled: crossed = box === "-" || box === "~", ...shaped } = shape(entry, text)
    const item: Item = {
      text,
      done: !["", "/", ">", "-", "~"].includes(box),
      check: allOf(entry.checks),
      context: contextOf(entry, nested),
      criteria: entry.criteria,
      where: `${document.name}, line ${line}`,
      boxes: entry.block.box === undefined ? [] : [line],
      ...shaped,
      priority: priority ?? shaped.priority,
    }
    const [, ...rest] = entry.block.text.split("\n")
    const continued = unwrap(rest.join("\n"))
    const title = continued && item.text.endsWith(continued) ? item.text.slice(0, -continued.length).trim() : ""
    const struck = /^(\S{1,12} (\[\w+\] ){0,3})?~~[^~]+~~$/.exec(item.text)
    const isStruck = struck !== null && /^$|\d/.test(struck[1] ?? "")
    if (item.text === "" || crossed || (!item.done && isStruck)) cancelled.push({ line, id: item.id })
    else items.push({ ...item, title: title || undefined })
  }

  const holding = new Set(nested.entries.filter(({ isUnit }) => isUnit).flatMap(({ parents }) => parents))
  const others = nested.entries.filter((entry) => !entry.isUnit && !holding.has(entry))
  const isBox = ({ block }: Entry) => block.box !== undefined && !block.emoji
  const blocksOf = (entries: ReadonlyArray<Entry>) => entries.map(({ block }) => block)
  const plain = blocksOf(
    others.filter(
      (entry) => !isBox(entry) && entry.parents.length === 0 && !describes(entry.block) && entry.block.role !== "facts",
    ),
  )
  return {
    ...generalOf(document, new Set(units.map(({ block }) => block.section))),
    unit,
    items,
    ordered: true,
    cancelled: cancelled.flatMap(({ id }) => id ?? []),
    notes: [
      ...noteOn(plain, "no checkbox, so read as background and not as a todo."),
      ...noteOn(
        blocksOf(others.filter(isBox)),
        "criteria, steps or other boxes that are no todos. To take every box: --plan-format boxes",
      ),
      ...noteOn(cancelled, "empty or crossed out, so left out."),
    ],
  }
}
