/**
 * A Markdown file as a flat list of blocks. The parser says what is code, comment, heading or list item; the text is
 * cut from the source, so that commands keep every byte.
 */
import { fromMarkdown } from "mdast-util-from-markdown"

export interface Block {
  readonly kind: "heading" | "item" | "prose" | "code"
  readonly line: number
  /** The column where the block starts; for a heading, its level. */
  readonly indent: number
  /** Without bullet, box or fence. */
  readonly text: string
  /** What stands between the brackets of an item's checkbox. */
  readonly box?: string | undefined
  /** The box is a tick emoji, which people also put before facts. */
  readonly emoji?: boolean | undefined
  /** A `*` follows the box directly. */
  readonly starred?: boolean | undefined
}

type Root = ReturnType<typeof fromMarkdown>
type Node = Root | Root["children"][number]

const checkbox = /^(?:\[(\s{0,3}|\s?[xX✓✔×хХｘ/>~-]\s?)\](?![([:])|([☐☑☒✅⬜])\uFE0F?)\s*/u
/** Bullets that Markdown misses: no space after them, indented too far, or pasted from a word processor. */
const looseBullet = /^(?:[-*+•◦▪‣–]|\d{1,9}[.)])\s*/
export const checkLabel = /^(\*\*|__|)check(?:\1 ?[:：]|[:：]\1)[^\S\n]*/i

/** Inline syntax is never needed here, and some of it takes quadratic time. */
const inlineSyntax = ["attention", "autolink", "codeText", "htmlText", "labelStartImage", "labelStartLink", "labelEnd"]
const blocksOnly = { extensions: [{ disable: { null: [...inlineSyntax, "definition"] } }] }

export const columnAfter = (prefix: string): number => prefix.replaceAll("\t", "    ").length

const item = (line: number, indent: number, text: string): Block => {
  const box = checkbox.exec(text)
  const mark = box?.[2] === undefined ? box?.[1]?.trim() : /[☐⬜]/.test(box[2]) ? "" : "x"
  const rest = text.slice(box?.[0].length ?? 0)
  const starred = box?.[0].endsWith("]") === true && /^\\?\*\s/.test(rest)
  return { kind: "item", line, indent, text: rest, box: mark, emoji: box?.[2] === "✅", starred }
}

export const frontMatter = /^\n*(---|\+\+\+)[ \t]*\n((?:#.*\n)*[\w"'-]+ ?[:=][^]*?)\n(?:\1|\.\.\.)[ \t]*(?=\n|$)/

/**
 * Plans quote Markdown files that have fences of their own, and seldom make the outer fence longer. This does, so that
 * the quoted headings stay quoted.
 */
const widenFences = (lines: Array<string>): Array<string> => {
  let outer: { readonly start: number; readonly quotes: boolean; nested: boolean; inside: boolean } | undefined
  for (const [index, line] of lines.entries()) {
    const [, language] = /^ {0,3}```([^`]*)$/.exec(line.trimEnd()) ?? []
    if (language === undefined) continue
    const opens = language !== "" || (outer?.nested && /^$|:$/.test(lines[index - 1] ?? "") && lines[index + 1])
    if (outer === undefined) {
      outer = { start: index, quotes: /^(md|markdown)$/i.test(language), nested: false, inside: false }
    } else if (outer.inside) outer.inside = false
    else if (outer.quotes && opens) outer.nested = outer.inside = true
    else if (language === "") {
      if (outer.nested) for (const at of [outer.start, index]) lines[at] = lines[at]?.replace("```", "````") ?? ""
      outer = undefined
    }
  }
  return lines
}

// oxlint-disable-next-line no-control-regex -- a line that was copied from a terminal may be wrapped in these
const coloured = /^\u001b\[[\d;]{0,20}m(.*?)(?:\u001b\[0?m)?$/gm

/** Blanks front matter, keeping line numbers, and removes an indentation that every line shares. */
const body = (source: string): string => {
  const text = source
    .replace(frontMatter, (matter) => matter.replace(/[^\n]/g, ""))
    .replace(coloured, "$1")
    // Text from a web page has no-break spaces, even after a `#`. Only a code span may mean them.
    .replace(/`[^`\n]{0,2000}`|\u00a0/g, (found) => (found.length === 1 ? " " : found))
    .replace(/^[ \t\u3000]+/gm, (indent) => indent.replaceAll("\u3000", "  "))
  const margin = /^[ \t]*(?=\S)/m.exec(text)?.[0] ?? ""
  const lines = text.split("\n")
  const shared = lines.every((line) => line.startsWith(margin) || line.trim() === "")
  return widenFences(shared ? lines.map((line) => line.slice(margin.length)) : lines).join("\n")
}

const quotesBox = (node: Node): boolean =>
  node.type === "code" || node.type === "html"
    ? /\[[ x]\]/.test(node.value)
    : "children" in node && node.children.some(quotesBox)

let lastParsed: { readonly unticked: string; readonly tree: Root } | undefined

/**
 * A run reads its plan again for every tick. A tick moves no block, so the last tree still holds, unless the box may
 * be in code or HTML, whose text is taken from the tree.
 */
const treeOf = (text: string): Root => {
  const unticked = text.replace(/^( *(?:[-*+]|\d+[.)]) )\[x\]/gm, "$1[ ]")
  if (lastParsed?.unticked === unticked) return lastParsed.tree
  const tree = fromMarkdown(text, blocksOnly)
  lastParsed = quotesBox(tree) ? undefined : { unticked, tree }
  return tree
}

export interface Outline {
  readonly blocks: ReadonlyArray<Block>
  readonly lines: ReadonlyArray<string>
}

export const read = (source: string): Outline => {
  const text = body(source)
  const lines = text.split("\n")
  const blocks: Array<Block> = []
  const hasBoxedHeadings = /^ {0,3}#{1,6} +(\[[ xX]?\](?![([])|[☐⬜])/mu.test(text)
  const sourceOf = (node: Node | undefined) =>
    text.slice(node?.position?.start.offset ?? 0, node?.position?.end.offset ?? 0)

  /** Splits running text wherever a line opens a checkbox or a check that Markdown took for a continuation. */
  const paragraph = (opening: Block): void => {
    const [first = "", ...rest] = opening.text.split("\n")
    const split = (raw: string, line: number, indent: number): Block | undefined => {
      const bare = raw.replace(looseBullet, "")
      if (checkbox.test(bare) || (bare !== raw && checkLabel.test(bare))) return item(line, indent, bare)
      return checkLabel.test(raw) ? { kind: "prose", line, indent, text: raw } : undefined
    }
    let open = (opening.kind === "prose" && split(first, opening.line, opening.indent)) || { ...opening, text: first }
    for (const [index, raw] of rest.entries()) {
      const content = raw.replace(/^[\s>]*/, "")
      const indent = columnAfter(raw.slice(0, raw.length - content.length))
      const next = split(content, opening.line + index + 1, indent)
      if (next) blocks.push(open)
      open = next ?? { ...open, text: `${open.text}\n${content}` }
    }
    blocks.push(open)
  }

  const visit = (node: Node): void => {
    const { line = 1, column = 1 } = node.position?.start ?? {}
    const indent = columnAfter(lines[line - 1]?.slice(0, column - 1) ?? "")
    switch (node.type) {
      case "heading": {
        const title = sourceOf(node.children[0])
        const boxed = item(line, -2, title)
        if (boxed.box === undefined || (boxed.emoji && !hasBoxedHeadings)) {
          blocks.push({ kind: "heading", line, indent: node.depth, text: title })
        } else if (/^(task|step) \d/i.test(boxed.text)) blocks.push({ ...boxed, kind: "heading", indent: node.depth })
        // Any other checkbox in a heading is an item that owns the section below it.
        else paragraph(boxed)
        return
      }
      case "listItem": {
        const [first, ...rest] = node.children
        if (first?.type !== "paragraph") return node.children.forEach(visit)
        paragraph(item(line, indent, sourceOf(first)))
        return rest.forEach(visit)
      }
      case "paragraph":
        return paragraph({ kind: "prose", line, indent, text: sourceOf(node) })
      case "html":
        // <details> directly above a list makes Markdown read the list as HTML.
        if (/^\s*<(!--|pre|script|style)/i.test(node.value)) return
        return paragraph({ kind: "prose", line, indent, text: node.value.replace(/<\/?(details|summary)>/g, "") })
      case "code":
        blocks.push({ kind: "code", line, indent, text: node.value })
        return
      default:
        if ("children" in node) node.children.forEach(visit)
    }
  }
  visit(treeOf(text))
  return { blocks, lines }
}
