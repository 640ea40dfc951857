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
  return { kind: "item", line, indent, text: text.slice(box?.[0].length ?? 0), box: mark }
}

/** Blanks front matter, keeping line numbers, and removes an indentation that every line shares. */
const body = (source: string): string => {
  const text = source
    .replace(/^\n*(---|\+\+\+)[ \t]*\n(?:#.*\n)*[\w"'-]+ ?[:=][^]*?\n(?:\1|\.\.\.)[ \t]*(?=\n|$)/, (matter) =>
      matter.replace(/[^\n]/g, ""),
    )
    .replace(/^[ \t\u00a0\u3000]+/gm, (indent) => indent.replaceAll("\u00a0", " ").replaceAll("\u3000", "  "))
  const margin = /^[ \t]*(?=\S)/m.exec(text)?.[0] ?? ""
  const lines = text.split("\n")
  return lines.every((line) => line.startsWith(margin) || line.trim() === "")
    ? lines.map((line) => line.slice(margin.length)).join("\n")
    : text
}

export const read = (source: string): ReadonlyArray<Block> => {
  const text = body(source)
  const lines = text.split("\n")
  const blocks: Array<Block> = []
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
        // A checkbox in a heading owns the section below it.
        if (checkbox.test(title)) paragraph(item(line, -2, title))
        else blocks.push({ kind: "heading", line, indent: node.depth, text: title })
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
  visit(fromMarkdown(text, blocksOnly))
  return blocks
}
