/** Kiro's `tasks.md`: numbered checkboxes, of which `2.` is a group if `2.1` follows. */
import { Effect } from "effect"
import { type Block, type Document, describes } from "../Document.ts"
import { type Entry, type Read, nest, readingOf } from "../Lists.ts"
import { type Reading, noteOn } from "../Reading.ts"
import { boxesIn } from "./Checklist.ts"

const star = /^\\?\*\s+/
const numberOf = ({ text }: Block): string | undefined =>
  /^(?:\\?\*\s+)?(?:\*\*|~~)?(\d{1,4}(?:\.\d{1,4}[a-z]?){0,5})(?:\.|(?<=\.\w+))\*?\s/.exec(text)?.[1]

const isPartOf = (child: Block, parent: Block): boolean => numberOf(child)?.startsWith(`${numberOf(parent)}.`) === true

/** A numbered checklist is not enough: it takes a group, an optional mark or a pointer to a requirement. */
export const matches = (document: Document): boolean => {
  const boxes = boxesIn(document)
  const tasks = boxes.filter(numberOf)
  const outermost = boxes.filter((box) => box.indent < 2 || numberOf(box))
  return (
    tasks.length > outermost.length / 2 &&
    (tasks.some(
      (task, index) => task.starred || (!numberOf(task)?.includes(".") && isPartOf(tasks[index + 1] ?? task, task)),
    ) ||
      document.blocks.some(({ text }) => /^[_*]+Requirements?:/m.test(text)) ||
      /(^|[\\/])\.kiro[\\/]/.test(document.name))
  )
}

export const read = Effect.fnUntraced(function* (document: Document): Read<Reading> {
  const nested = yield* nest(
    document,
    (block, parents) =>
      block.box !== undefined &&
      !block.emoji &&
      (numberOf(block) !== undefined || (!describes(block) && !parents.some(({ isUnit }) => isUnit))),
  )
  // Sub-tasks may stand at the margin, so the numbers give the nesting.
  const tasks = nested.entries.filter(({ isUnit }) => isUnit).toSorted((a, b) => a.block.line - b.block.line)
  let open: ReadonlyArray<Entry> = []
  for (const task of tasks) {
    task.parents = open.filter((other) => task.parents.includes(other) || isPartOf(task.block, other.block))
    open = [...task.parents, task]
  }
  const groups = new Set(tasks.flatMap(({ parents }) => parents))
  const leaves = tasks.filter((task) => !groups.has(task))
  const isOptional = (task: Entry) => [...task.parents, task].some(({ block }) => block.starred)
  const required = leaves.filter((leaf) => !isOptional(leaf))
  // A group's check has to pass once its last task is done.
  for (const [group, last] of new Map(required.flatMap((leaf) => leaf.parents.map((group) => [group, leaf]))))
    last.checks.push(...group.checks)

  const reading = readingOf(
    document,
    nested,
    "each numbered task that has no sub-tasks",
    (leaf, text) => ({
      id: numberOf(leaf.block),
      text: text.replace(star, ""),
      optional: isOptional(leaf),
      groupBox: leaf.parents.at(-1)?.block.line,
      cancelled: false,
    }),
    leaves,
  )
  const served = new Set(required.flatMap(({ parents }) => parents))
  const unserved = [...groups].filter(
    (group) => !served.has(group) && !isOptional(group) && !/x/i.test(group.block.box ?? ""),
  )
  const blocksOf = (entries: Iterable<Entry>) => Array.from(entries, ({ block }) => block)
  return {
    ...reading,
    notes: [
      ...noteOn(blocksOf(groups), "groups, which are done when their tasks are."),
      ...noteOn(
        blocksOf(unserved),
        "every task of this group is optional, so nothing in it will run. If it is work in itself, give it a task.",
      ),
      ...reading.notes,
    ],
  }
})
