/** What a Markdown plan says for all of its items: its rules, its success criteria and its commands. */
import { type Block, type Document, type Section, textBetween, unwrap, withoutComments } from "./Document.ts"
import { type General, clip, limits } from "./Reading.ts"

const mostCriteria = 30

const commandsIn = ({ kind, text }: Block): ReadonlyArray<string> => {
  if (kind === "code") {
    const lines = text.replaceAll("\\\n", " ").split("\n")
    return lines.map((line) => line.trim().replace(/^\$ /, "")).filter((line) => /^[^#]/.test(line))
  }
  const [, command] = (kind === "item" && /^(?:[^`:]{0,40}:\W{0,3})?`([^`]+)`/.exec(unwrap(text))) || []
  return command === undefined ? [] : [command]
}

interface Part {
  readonly title: string
  readonly text: string
  readonly binding: boolean
}

const binding = /scope|non ?goal|constraint|rule|guideline|convention|principle|approach|require|important|note|not\b/

/** Sections that bind the agent get their room first, and then the short ones. The others are named. */
const fitted = (parts: ReadonlyArray<Part>): string => {
  const kept = new Map<Part, string>()
  let room = limits.rulesCharacters - 400
  for (const part of parts.toSorted((a, b) => Number(b.binding) - Number(a.binding) || a.text.length - b.text.length)) {
    const text = `### ${part.title}\n${part.text}`
    if (room < Math.min(text.length, 300)) continue
    const shown = clip(text, Math.min(room, 4000))
    kept.set(part, shown)
    room -= shown.length + 2
  }
  const others = parts.filter((part) => !kept.has(part)).map(({ title }) => title)
  const more = others.length > 0 ? [clip(`Also in the plan: ${others.join("; ")}.`, 400)] : []
  return [...parts.flatMap((part) => kept.get(part) ?? []), ...more].join("\n\n")
}

/** `working` holds the sections whose text belongs to items. What lies above those is in the items' background. */
export const generalOf = (document: Document, working: ReadonlySet<Section>): General => {
  const above = new Set([...working].flatMap(({ parents }) => parents))
  const parts: Array<Part> = []
  const criteria: Array<string> = []
  for (const [index, section] of document.sections.entries()) {
    const { role, name, parents, blocks } = section
    if (working.has(section) || role === "legend" || role === "done" || /^format\b|^parallel example/.test(name))
      continue
    const text = withoutComments(textBetween(document, index)).trim()
    // An item's background has room for the start of a long introduction only.
    if (text === "" || (above.has(section) && (section.level > 1 || text.length < 1500))) continue
    const path = [...parents.filter(({ level }) => level > 1), section].map(({ title }) => clip(title, 80))
    const items = role === "criteria" ? blocks.filter(({ kind }) => kind === "item") : []
    const scope = path.length > 1 ? `${path[0]}: ` : ""
    criteria.push(...items.map((item) => clip(scope + unwrap(item.text), 300)))
    const title = path.join(" > ") || "Introduction"
    if (items.length === 0) parts.push({ title, text, binding: role === "excluded" || binding.test(name) })
  }
  const commands = document.blocks.filter(
    ({ role, section }) => role === "commands" && (section.level <= 1 || !working.has(section)),
  )
  return {
    title: document.title,
    rules: fitted(parts) || undefined,
    successCriteria: criteria.slice(0, mostCriteria),
    commands: [...new Set(commands.flatMap(commandsIn))],
  }
}
