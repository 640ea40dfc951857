/** Tells the Markdown formats apart, and reads a file as one of them. */
import { Effect } from "effect"
import type { InvalidInput } from "@loopx/core"
import { invalid } from "../Check.ts"
import * as Document from "./Document.ts"
import * as Checklist from "./formats/Checklist.ts"
import * as Headings from "./formats/Headings.ts"
import * as Kiro from "./formats/Kiro.ts"
import * as Roadmap from "./formats/Roadmap.ts"
import * as SpecKit from "./formats/SpecKit.ts"
import type { Read } from "./Lists.ts"
import { type Format, type Reading, noteOn } from "./Reading.ts"

export type MarkdownFormat = Exclude<Format, "prd" | "taskmaster" | "beads" | "backlog">

const readers: Record<MarkdownFormat, (document: Document.Document) => Effect.Effect<Reading, InvalidInput>> = {
  checklist: Checklist.read,
  "spec-kit": SpecKit.read,
  kiro: Kiro.read,
  openspec: Checklist.readOpenSpec,
  ralph: Checklist.readRalph,
  headings: Headings.read,
  roadmap: Roadmap.read,
  boxes: Checklist.readEveryBox,
}

/** Numbered headings over nothing but lists could be either. Then it takes a word that says so. */
const describesSteps = (document: Document.Document): boolean => {
  const units = Headings.numbered(document)
  if (units.length < 2 || Roadmap.matches(document)) return false
  return units.some(
    ({ parents, blocks }) => parents.some(Headings.introducesWork) || blocks.some(({ kind }) => kind !== "item"),
  )
}

/** `before` is the format in which the file was last read: ticking its last box must not turn it into a roadmap. */
const guess = (document: Document.Document, before: Format | undefined): MarkdownFormat => {
  if (SpecKit.matches(document)) return "spec-kit"
  if (Kiro.matches(document)) return "kiro"
  const boxes = Checklist.boxesIn(document)
  const units = Headings.named(document)
  const outside = Headings.boxesOutside(document, units).length
  if (units.length > 0 && outside <= Math.max(units.length - 1, boxes.length - outside)) return "headings"
  if (describesSteps(document) && boxes.every(({ section }) => /^(verif|valid|test(ing| plan))/.test(section.name)))
    return "headings"
  if (boxes.length === 0) return "roadmap"
  const allTicked = boxes.every(({ box }) => /x/i.test(box ?? ""))
  if (allTicked && (before ?? "roadmap") === "roadmap" && Roadmap.plannedIn(document).length > 0) return "roadmap"
  return Checklist.isOpenSpec(document) ? "openspec" : Checklist.isRalph(document) ? "ralph" : "checklist"
}

/** Headings with boxes under them only group those. */
const unboxed = (sections: ReadonlyArray<Document.Section>): ReadonlyArray<Document.Section> =>
  sections.length < 2 || sections.some((section) => Checklist.boxesIn(section).length > 0) ? [] : sections

/** The line of a conflict marker that is no example in a code block, or 0. */
const conflictIn = ({ lines, blocks }: Document.Document): number =>
  lines.findIndex(
    (line) => line.startsWith("<<<<<<< ") && !blocks.some(({ kind, text }) => kind === "code" && text.includes(line)),
  ) + 1

export const read = Effect.fnUntraced(function* (
  source: string,
  name: string,
  given: MarkdownFormat | undefined,
  before: Format | undefined,
): Read<Reading & { readonly format: Format }> {
  const document = Document.read(source, name)
  const conflict = conflictIn(document)
  if (conflict > 0) {
    const problem = `${name}:${conflict} begins a merge conflict, so the file holds two versions of the plan.`
    return yield* invalid("plan_in_conflict", problem, "Resolve the conflict, and remove its markers.")
  }
  const format = given ?? guess(document, before)
  const reading = yield* readers[format](document)
  const fenced = document.blocks.filter(
    ({ kind, text }) => kind === "code" && /^[ \t]*(?:[-*+]|\d+[.)]) \[[ xX]\]/m.test(text),
  )
  const headings = given || format === "headings" ? [] : Headings.named(document)
  const numbered = given || format === "headings" ? [] : unboxed(Headings.numbered(document))
  return {
    ...reading,
    format,
    notes: [
      ...reading.notes,
      ...noteOn(
        headings.length > 0 ? headings : numbered,
        "these headings could be the todos instead. For that: --plan-format headings",
      ),
      ...noteOn(fenced, "the checkboxes in this code block were ignored."),
    ],
  }
})
