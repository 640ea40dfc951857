/** Plans whose unit is a heading such as "Task 3" or "Step 3": superpowers, ralphex and Claude Code's plan files. */
import { Effect } from "effect"
import { splitPriority } from "../../Spelling.ts"
import {
  type Block,
  type Document,
  type Section,
  describes,
  saysDone,
  textBetween,
  unwrap,
  withoutDoneMark,
} from "../Document.ts"
import { generalOf } from "../General.ts"
import { type Read, background, checkIn, render } from "../Lists.ts"
import { checkLabel } from "../Outline.ts"
import { type Item, type Reading, allOf, clipBody, noteOn, paragraphs } from "../Reading.ts"
import { boxesIn } from "./Checklist.ts"

const labelled = (words: string): RegExp =>
  new RegExp(
    `^[^\\p{L}\\p{N}]{0,8}(?:\\[[\\w ]{1,12}\\] )?((?:${words}) ?#?[a-z]?\\d[\\w.]{0,8}?)[.:)]?(?![\\w.])`,
    "iu",
  )

const task = labelled("task|iteration")
const step = labelled("step|session")
const phase = labelled("phase|part|stage|milestone|change|fix|commit|pr")
const number = /^\W{0,4}(\d{1,3}(?:[a-z]|(?:\.\d{1,3})+)?)(?:[.):]|(?<=\.\d+))\s/

const labelOf = (text: string): string | undefined =>
  (task.exec(text) ?? step.exec(text) ?? phase.exec(text) ?? number.exec(text))?.[1]?.toLowerCase()

const innermost = (sections: ReadonlyArray<Section>): ReadonlyArray<Section> => {
  const outer = new Set(sections.flatMap(({ parents }) => parents))
  return sections.filter((section) => !outer.has(section))
}

const isWithin = (section: Section, units: ReadonlySet<Section>): boolean =>
  units.has(section) || section.parents.some((parent) => units.has(parent))

/** The title of the whole file is no unit, even if it has a number. */
const candidates = ({ sections, title }: Document): ReadonlyArray<Section> =>
  sections
    .slice(title !== undefined && sections.filter(({ level }) => level === 1).length === 1 ? 2 : 1)
    .filter((section) => !describes(section))

/** Headings that say "Task" or "Step". The steps of a task are part of it. */
export const named = (document: Document): ReadonlyArray<Section> => {
  const all = candidates(document)
  const tasks = new Set(innermost(all.filter(({ title }) => task.test(title))))
  const isStep = (section: Section) => step.test(section.title) && section.role !== "facts" && !isWithin(section, tasks)
  return innermost(all.filter((section) => tasks.has(section) || isStep(section)))
}

export const introducesWork = ({ name, level }: Section): boolean =>
  level > 1 &&
  /^((proposed|planned|required|detailed|code|file) )?(steps|changes|implementation|plan|tasks|phases|approach|work|execution|files to)\b|\b(steps|changes|phases|(action|execution|phased|migration) plan)$/.test(
    name,
  )

/**
 * Headings with a bare number or "Phase". Beside phases, bare numbers are only the document's outline. Where some stand
 * under a heading such as "Changes", only those count.
 */
export const numbered = (document: Document): ReadonlyArray<Section> => {
  const phases = new Set(candidates(document).filter(({ title }) => phase.test(title)))
  const all = candidates(document).filter(
    (section) => phases.has(section) || (number.test(section.title) && (phases.size < 2 || isWithin(section, phases))),
  )
  const introduced = all.filter(({ parents }) =>
    parents.some((parent) => !phases.has(parent) && introducesWork(parent)),
  )
  return innermost(introduced.length > 0 ? introduced : all.filter(({ role }) => role !== "facts"))
}

/** The boxes that are not under any of these headings, apart from closing checks and lists that repeat the headings. */
export const boxesOutside = (document: Document, units: ReadonlyArray<Section>): ReadonlyArray<Block> => {
  const set = new Set(units)
  const closing = /verif|valid|test|review|checklist|criteria|progress|status|prerequisite/
  return boxesIn(document).filter(
    ({ section, text }) =>
      !isWithin(section, set) &&
      !(section.level > 1 && closing.test(section.name)) &&
      !task.test(text) &&
      !step.test(text),
  )
}

const isOpen = (box: string | undefined): boolean => box === "" || box === "/" || box === ">" || box === "~"

const statusIn = (blocks: ReadonlyArray<Block>): string =>
  blocks
    .map(({ kind, text }) => (kind === "code" ? undefined : /^\W{0,2}status\W{1,10}(\w+)/im.exec(text)?.[1]))
    .find(Boolean) ?? ""

/** In running text "Check: the page loads" is a sentence, so a capital takes backticks. */
const isCheck = ({ kind, text }: Block): boolean => {
  const label = kind === "code" ? undefined : checkLabel.exec(text)?.[0]
  return label !== undefined && (label.includes("check") || /^`[^`]+`$/.test(text.slice(label.length)))
}

export const read = Effect.fnUntraced(function* (document: Document): Read<Reading> {
  const { sections, name } = document
  const strong = named(document)
  const units = new Set(strong.length > 0 ? strong : numbered(document))
  const outside = document.blocks.filter(
    (block) => block.box !== undefined && !block.emoji && !isWithin(block.section, units),
  )
  // A list such as "Progress" may keep a box for each heading.
  const summary = Map.groupBy(outside, ({ text }) => (task.test(text) || step.test(text) ? labelOf(text) : undefined))
  const prose = new Map(sections.map((section) => [section, section.blocks.map((block) => render(block)).join("\n")]))
  const items: Array<Item> = []
  const cancelled: Array<Section> = []

  for (const [index, section] of sections.entries()) {
    if (!units.has(section)) continue
    let end = index + 1
    while ((sections[end]?.level ?? 0) > section.level) end++
    const blocks = sections.slice(index, end).flatMap((each) => each.blocks)
    const id = labelOf(section.title)
    const mirror = (id === undefined ? undefined : summary.get(id)) ?? []
    const own = [section, ...(mirror.length === 1 ? mirror : [])].filter(({ box }) => box !== undefined)
    const steps = blocks.filter(({ box, emoji }) => box !== undefined && !emoji)
    const deciding = own.length > 0 ? own : steps
    const status = statusIn(blocks)
    const done =
      saysDone(section.title) ||
      /^(done|completed?|finished)$/i.test(status) ||
      (deciding.length > 0 ? !deciding.some(({ box }) => isOpen(box)) : section.role === "done")
    const struck = /^([^~]{0,20}: )?~~[^~]+~~/.test(section.title) || /^(cancell?ed|skipped|dropped)$/i.test(status)
    if (section.box === "-" || (struck && !done)) {
      cancelled.push(section)
      continue
    }
    const checks: Array<string> = []
    for (const [at, block] of blocks.entries())
      if (isCheck(block)) checks.push(yield* checkIn(block, blocks[at + 1], name))
    const around = background(
      section.parents.map(({ title }) => title),
      section.parents.map((parent) => prose.get(parent) ?? ""),
    )
    items.push({
      id,
      ...splitPriority(withoutDoneMark(section.title)),
      done,
      optional: section.role === "optional" || section.role === "future" || /[([]optional[)\]]/i.test(section.title),
      check: allOf(checks),
      context: paragraphs([around, clipBody(textBetween(document, index, end))]),
      criteria: blocks
        .filter(({ kind, role }) => kind === "item" && role === "criteria")
        .map(({ text }) => unwrap(text)),
      where: `${name}, line ${section.line}`,
      boxes: [...own, ...steps].map(({ line }) => line),
    })
  }

  const [first] = units
  const above = new Set([...units].flatMap(({ parents }) => parents))
  const passedOver = numbered(document).filter((section) => !isWithin(section, units) && !above.has(section))
  return {
    ...generalOf(document, new Set(sections.filter((section) => isWithin(section, units)))),
    unit: first
      ? `each heading like "${first.title.slice(0, 40)}", with all that is under it`
      : "each numbered heading",
    items,
    ordered: true,
    notes: [
      ...(boxesIn(document).some(({ section }) => isWithin(section, units))
        ? ["The boxes under a heading are its steps. To make a todo of each box: --plan-format checklist"]
        : []),
      ...noteOn(outside, "boxes under no such heading, so not todos."),
      ...noteOn(passedOver, "numbered, but not in the way that the todos are, so read as background."),
      ...noteOn(cancelled, "crossed out, so left out."),
    ],
  }
})
