/** A Markdown plan's sections, and what their headings say about the text under them. */
import * as Outline from "./Outline.ts"

/** What a heading or a label says of the lists under it. Work has no role. */
export type Role = "criteria" | "excluded" | "legend" | "commands" | "facts" | "optional" | "future" | "done"

export interface Section {
  /** Zero for the text above the first heading. */
  readonly level: number
  readonly title: string
  /** The title without numbering, emoji, emphasis and closing remark, in lower case. */
  readonly name: string
  readonly line: number
  readonly box: string | undefined
  readonly role: Role | undefined
  /** The sections that hold it, outermost first. */
  readonly parents: ReadonlyArray<Section>
  /** Up to the next heading of any level. */
  readonly blocks: Array<Block>
}

export interface Block extends Outline.Block {
  readonly section: Section
  readonly role: Role | undefined
}

export interface Document {
  readonly name: string
  readonly title: string | undefined
  readonly lines: ReadonlyArray<string>
  readonly sections: ReadonlyArray<Section>
  /** Without the headings. */
  readonly blocks: ReadonlyArray<Block>
}

export const withoutComments = (text: string): string => text.replace(/(?<!`)<!--(?:(?!<!--)[^])*?-->/g, "")

export const unwrap = (text: string): string =>
  withoutComments(text)
    .split("\n")
    .map((line) => line.trim())
    .join(" ")
    .trim()

export const nameOf = (title: string): string =>
  title
    .slice(0, 200)
    .toLowerCase()
    .replace(/\([^()]*\)\W*$/, "")
    .replace(/['’]/g, "")
    .replace(/[^\p{L}\p{N}]+/gu, " ")
    .trim()
    .replace(/^(\d+ )+/, "")

const roles: ReadonlyArray<readonly [Role, RegExp]> = [
  [
    "criteria",
    /^((overall|final|global|project|mvp|phase( \w+)?) )?((success|acceptance|exit|completion|done) (criteria|metrics)|definition of done|done when|acceptance|criteria)( checklist| for .*)?$/,
  ],
  [
    "excluded",
    /^(explicitly )?(out of scope|not in scope|non ?goals?|wont (do|fix)|not planned|(what we ?a?re )?not doing|post completion|cancell?ed|rejected|dropped)$/,
  ],
  ["legend", /^((status|priority) )?(legend|key)$|^(contributing|how to contribute|(table of )?contents|license)$/],
  ["commands", /^((validation|verification|test|check) commands?|quality gates)$/],
  ["optional", /^(optional( (tasks|items|features|enhancements|improvements))?|nice to haves?|stretch( goals?)?)$/],
  ["future", /^future( enhancements)?$/],
  [
    "done",
    /^((recently|already) )?(done|completed?|finished|shipped|released|implemented)( (tasks|items|features|work|milestones))?$/,
  ],
  [
    "facts",
    /^((project|technical|key|design|general|important|additional) )?(context|background|overview|about|introduction|summary|goal|objective|vision|motivation|problem|current (state|status|behaviou?r)|end result|expected (result|outcome)s?|notes?|principles|rules|guidelines|conventions|constraints|assumptions|decisions|risks|open questions|prerequisites|architecture|(tech )?stack|references?|resources|links|see also|feedback|changelog|verification|(critical )?files( to \w+( \w+)?| changed| modified)?)$/,
  ],
]

const doneMark = /[✅✔☑]|[([]\s?(done|completed?|shipped|released)\s?[)\]]|\s[-–—]\s(done|completed?)\W*$/iu

/** Whether a heading or a bullet carries a mark such as ✅ or "(done)". */
export const saysDone = (text: string): boolean => doneMark.test(text) || /\s(DONE|COMPLETED?)\W*$/.test(text)

export const withoutDoneMark = (text: string): string =>
  text
    .replace(new RegExp(doneMark, "giu"), "")
    .replace(/\uFE0F|\s(DONE|COMPLETED?)$/g, "")
    .trim()

const roleOf = (name: string): Role | undefined => roles.find(([, pattern]) => pattern.test(name))?.[0]

/** Whether a checkbox in this place describes something and asks for no work. */
export const describes = ({ role }: { readonly role: Role | undefined }): boolean =>
  role === "criteria" || role === "excluded" || role === "legend" || role === "commands"

/** A line such as `**Acceptance criteria:**`, which says what the list after it is. */
const labelIn = (block: Outline.Block): Role | undefined => {
  if (block.kind === "code") return undefined
  const lines = block.text.split("\n")
  const last = lines.at(-1)?.trim() ?? ""
  if (!/[:：*]$/.test(last) || (block.box !== undefined && lines.length === 1)) return undefined
  const role = roleOf(nameOf(last))
  return describes({ role }) ? role : undefined
}

/** The role of each block in the list that follows a label. The list ends where its items change in kind. */
const labelled = (blocks: ReadonlyArray<Outline.Block>): ReadonlyMap<Outline.Block, Role> => {
  const found = new Map<Outline.Block, Role>()
  let label: { readonly role: Role; readonly from: number; first?: Outline.Block } | undefined
  for (const block of blocks) {
    if (label && block.kind !== "heading" && block.indent >= label.from) {
      const first = (label.first ??= block)
      const alike = block.kind === first.kind && (block.box === undefined) === (first.box === undefined)
      if (block.indent > first.indent + 1 || (alike && block.kind !== "prose")) {
        found.set(block, label.role)
        continue
      }
    }
    const role = block.kind === "heading" ? undefined : labelIn(block)
    label = role && { role, from: block.indent + (block.kind === "item" ? 2 : 0) }
  }
  return found
}

export const read = (source: string, name: string): Document => {
  const outline = Outline.read(source)
  const labels = labelled(outline.blocks)
  let section: Section = {
    level: 0,
    title: "",
    name: "",
    line: 0,
    box: undefined,
    role: undefined,
    parents: [],
    blocks: [],
  }
  const sections = [section]
  for (const block of outline.blocks) {
    if (block.kind !== "heading") {
      section.blocks.push({ ...block, section, role: labels.get(block) ?? section.role })
      continue
    }
    const title = unwrap(block.text)
    const parents = [...section.parents, section].filter(({ level }) => level < block.indent)
    const outer = parents.at(-1)
    const own = roleOf(nameOf(title)) ?? (saysDone(title) ? "done" : undefined)
    // A file's first heading may well be "Notes" or "Done when", with the whole plan under it.
    const inherited = outer?.level === 1 && outer === sections[1] ? undefined : outer?.role
    const role = describes({ role: inherited }) ? inherited : (own ?? inherited)
    const { indent: level, line, box } = block
    section = { level, title, name: nameOf(title), line, box, role, parents, blocks: [] }
    sections.push(section)
  }
  const title = sections[1]?.level === 1 ? sections[1].title : undefined
  return { name, title, lines: outline.lines, sections, blocks: sections.flatMap(({ blocks }) => blocks) }
}

/** The source under the heading of the section at `from`, up to the heading of the one at `to`. */
export const textBetween = ({ lines, sections }: Document, from: number, to = from + 1): string =>
  lines
    .slice(sections[from]?.line, (sections[to]?.line ?? Infinity) - 1)
    .join("\n")
    .replace(/^(=+|-+)[ \t]*\n/, "")
    .trim()
    .replace(/(^|\n)(-{3,80}|\*{3,80})$/, "")
    .trim()
