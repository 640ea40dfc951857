/** TODO and roadmap files without checkboxes. A bullet's state is in its emoji, or in its heading. */
import { Effect } from "effect"
import { type Block, type Document, describes, nameOf, withoutDoneMark } from "../Document.ts"
import { type Read, nest, readingOf } from "../Lists.ts"
import { type Reading, noteOn } from "../Reading.ts"

const underWay = /^[🔄🔁🚧⏳⌛🏗]/u
const openMark = /^[🔄🔁🚧⏳⌛🏗🔜🔨📋📅🔲⭕❌➡]\uFE0F?\s*/u
const doneAtEnd = /([✅✔]\uFE0F?|[([](done|completed?|shipped)[)\]])$/iu
const stateName = /^(done|completed?|shipped|in progress|under ?way|planned|to ?do|not started|pending|blocked)$/

const hasState = ({ kind, box, text }: Block): boolean => kind === "item" && (box !== undefined || openMark.test(text))

/** An entry of a legend, a diary or a table of contents. */
const isAside = ({ text }: Block): boolean =>
  stateName.test(nameOf(text)) || /^\[\d{4}-\d\d-\d\d[^\]]{0,20}\](?!\()|^\[[^\]]+\]\(#[^)]*\)$|^\W{0,3} ?= /.test(text)

const isRoadmap = ({ name, title = "" }: Document): boolean =>
  /^(road-?map|to-?dos?|backlog)\b[^\\/]*$/i.test(name.split(/[\\/]/).at(-1) ?? "") ||
  /\broad ?map\b|\b(to ?dos?|backlog)( list)?$/.test(nameOf(title))

/** Whether the bullets are the work even though the headings have numbers. */
export const matches = (document: Document): boolean =>
  isRoadmap(document) || document.blocks.some((block) => underWay.test(block.text) && block.kind === "item")

/** The bullets without a box under headings such as "Next" or "Planned". */
export const plannedIn = ({ blocks }: Document): ReadonlyArray<Block> =>
  blocks.filter(
    (block) =>
      block.kind === "item" &&
      block.box === undefined &&
      block.indent < 2 &&
      block.section.level > 1 &&
      !isAside(block) &&
      /^(now|(up )?next( up| steps)?|later|planned|upcoming|in progress|to ?do|backlog)( features| work)?$/.test(
        block.section.name,
      ),
  )

export const read = Effect.fnUntraced(function* (document: Document): Read<Reading> {
  const isSteps = ({ section }: Block) =>
    [...section.parents, section].some(
      ({ name, level }) => level > 1 && /^(implementation )?(steps|plan)\b|^(proposed )?changes$/.test(name),
    )
  const isList = isRoadmap(document)
  const onlySteps = !isList && document.blocks.some((block) => block.kind === "item" && isSteps(block))
  const isWork = (block: Block) => {
    if (describes(block) || isAside(block)) return false
    if (onlySteps) return isSteps(block)
    const isTitle = block.section.level === 1 && block.section.title === document.title
    return block.role !== "facts" || isTitle || underWay.test(block.text) || (isList && hasState(block))
  }
  const nested = yield* nest(document, (block, parents, next) => {
    const isGroup = !hasState(block) && next !== undefined && next.indent > block.indent + 1 && hasState(next)
    return isWork(block) && !isGroup && parents.every((parent) => !parent.isUnit && isWork(parent.block))
  })
  const reading = readingOf(document, nested, "each top-level list item", ({ block }, text) => {
    const done = block.box === undefined ? text.startsWith("✔") || doneAtEnd.test(text) : /^[^/>~-]/.test(block.box)
    return {
      text: done ? withoutDoneMark(text) : text.replace(openMark, ""),
      done: done || (block.role === "done" && !hasState(block)),
      optional: block.role === "optional",
    }
  })
  const aside = nested.entries.filter(({ block, parents }) => parents.length === 0 && !isWork(block))
  return {
    ...reading,
    notes: [
      ...(document.blocks.some(({ box, emoji }) => box !== undefined && !emoji)
        ? ["No checkbox is open work, so each top-level list item is a todo. For boxes only: --plan-format checklist"]
        : ["The plan has no checkboxes, so each top-level list item is a todo."]),
      ...noteOn(
        aside.map(({ block }) => block),
        "background by its heading or its form, and not a todo. To take every item: --plan-format boxes",
      ),
      ...reading.notes.filter((note) => note.endsWith("left out.")),
    ],
  }
})
