/** Plans whose unit is the checkbox: plain checklists, OpenSpec's `tasks.md` and Ralph's `fix_plan.md`. */
import { Effect } from "effect"
import { readPriority } from "../../Spelling.ts"
import type { Priority } from "../../Todo.ts"
import { type Block, type Document, type Section, describes } from "../Document.ts"
import { type Entry, type Read, isOptional, nest, readingOf } from "../Lists.ts"
import type { Reading } from "../Reading.ts"

/** The checkboxes that could be work. */
export const boxesIn = ({ blocks }: Pick<Document, "blocks">): ReadonlyArray<Block> =>
  blocks.filter((block) => block.box !== undefined && !block.emoji && !describes(block))

/** A tick emoji is a finished item among checkboxes or under "Done". Elsewhere it marks a fact. */
const nestBoxes = (document: Document, isWork = (block: Block) => !describes(block)) => {
  const boxed = new Set(boxesIn(document).map(({ section }) => section))
  return nest(
    document,
    (block) =>
      block.box !== undefined && isWork(block) && (!block.emoji || block.role === "done" || boxed.has(block.section)),
  )
}

export const read = Effect.fnUntraced(function* (document: Document): Read<Reading> {
  return readingOf(document, yield* nestBoxes(document), "each checkbox", ({ block }) => ({
    optional: isOptional(block),
  }))
})

export const readEveryBox = Effect.fnUntraced(function* (document: Document): Read<Reading> {
  const boxed = document.blocks.some(({ box }) => box !== undefined)
  const nested = yield* nest(document, ({ box }, parents) => (boxed ? box !== undefined : parents.length === 0))
  return readingOf(document, nested, boxed ? "each checkbox, wherever it is" : "each top-level list item")
})

const openSpecNumber = /^\d+(\.\d+[a-z]?)+(?=\.?\s)/

export const isOpenSpec = (document: Document): boolean => {
  const boxes = boxesIn(document)
  return boxes.filter(({ text }) => openSpecNumber.test(text)).length > boxes.length / 2
}

export const readOpenSpec = Effect.fnUntraced(function* (document: Document): Read<Reading> {
  const nested = yield* nestBoxes(document, (block) => !describes(block) || openSpecNumber.test(block.text))
  return readingOf(document, nested, "each checkbox", ({ block }, text) => ({
    id: openSpecNumber.exec(text)?.[0],
    optional: isOptional(block),
  }))
})

const priorityOf = ({ name }: Section): Priority | undefined =>
  readPriority(/^(\w+) priority\b/.exec(name)?.[1] ?? /^priority ([a-z]+)$/.exec(name)?.[1] ?? "")

const prioritySection = ({ section }: Block): Section | undefined => [...section.parents, section].findLast(priorityOf)

export const isRalph = (document: Document): boolean => boxesIn(document).some(prioritySection)

/** Priority headings that stand side by side are taken from high to low. Phases keep their order. */
export const readRalph = Effect.fnUntraced(function* (document: Document): Read<Reading> {
  const nested = yield* nestBoxes(document)
  const priority = ({ block }: Entry) => {
    const section = prioritySection(block)
    return section && priorityOf(section)
  }
  const runs: Array<{ readonly within: Section | undefined; readonly entries: Array<Entry> }> = []
  for (const entry of nested.entries.filter(({ isUnit }) => isUnit)) {
    const within = prioritySection(entry.block)?.parents.at(-1)
    const last = runs.at(-1)
    if (last && last.within === within) last.entries.push(entry)
    else runs.push({ within, entries: [entry] })
  }
  return readingOf(
    document,
    nested,
    "each checkbox",
    (entry) => ({ optional: isOptional(entry.block), priority: priority(entry) }),
    runs.flatMap(({ entries }) => entries.toSorted((a, b) => (priority(a) ?? "").localeCompare(priority(b) ?? ""))),
  )
})
