/** Lines to JSON values: one a line, or a document over many lines, of which a cut-off one keeps what is whole. */
import { type Fields, parse } from "./json.ts"
import { recordLimit } from "./lines.ts"

/** `JSON.parse` gives no positions, so the line of each listed object is written into it before parsing. */
const lineKey = "@line"
/** Deep enough for the messages of a run in a list of runs, and short of any call's arguments. */
const markedDepth = 4

export const lineOf = (record: Fields, otherwise: number): number => {
  const line = record[lineKey]
  return typeof line === "number" ? line : otherwise
}

/** Where the string that opens at `start` ends, or -1. */
const endOfString = (text: string, start: number): number => {
  for (let end = text.indexOf('"', start + 1); end >= 0; end = text.indexOf('"', end + 1)) {
    let slashes = 0
    while (text[end - slashes - 1] === "\\") slashes++
    if (slashes % 2 === 0) return end
  }
  return -1
}

/** A JSON value that is being gathered. */
class Document {
  readonly line: number
  size = 0
  private readonly parts: Array<string> = []
  private readonly open: Array<{ readonly closer: string; readonly line: number; empty: boolean }> = []
  private lastWhole: { readonly parts: number; readonly closers: string } | undefined

  constructor(line: number) {
    this.line = line
  }

  add(text: string, line: number): "open" | "closed" | "broken" {
    this.size += text.length
    let copied = 0
    for (let at = 0; at < text.length; at++) {
      const char = text[at]
      if (char === '"') {
        at = endOfString(text, at)
        if (at < 0) return "broken"
        const inner = this.open.at(-1)
        if (inner) inner.empty = false
      } else if (char === "{" || char === "[") {
        this.open.push({ closer: char === "{" ? "}" : "]", line, empty: true })
      } else if (char === "}" || char === "]") {
        const ended = this.open.pop()
        if (ended?.closer !== char) return "broken"
        if (char === "]" || this.open.length >= markedDepth || this.open.at(-1)?.closer !== "]") continue
        this.parts.push(text.slice(copied, at), `${ended.empty ? "" : ","}"${lineKey}":${ended.line}}`)
        copied = at + 1
        const closers = this.open.reduce((all, { closer }) => closer + all, "")
        this.lastWhole = { parts: this.parts.length, closers }
      }
    }
    this.parts.push(text.slice(copied))
    return this.open.length === 0 ? "closed" : "open"
  }

  whole(): unknown {
    const text = this.parts.join("")
    // Python writes NaN and Infinity, which JSON lacks.
    return parse(text) ?? parse(text.replace(/(?<=": ?)(NaN|-?Infinity)(?=[,}\s])/g, "null"))
  }

  salvaged(): unknown {
    return this.lastWhole && parse(this.parts.slice(0, this.lastWhole.parts).join("") + this.lastWhole.closers)
  }
}

export type Damage = "not JSON" | "cut off" | "too large"

export interface Sink {
  value(value: unknown, line: number): void
  damage(kind: Damage, line: number): void
}

export interface Assembler {
  line(text: string | undefined): void
  end(): void
}

export const assemble = (sink: Sink): Assembler => {
  let line = 0
  let document: Document | undefined
  /** Once a line was a whole value, a line that is not is damaged, and no start of a document. */
  let oneALine = false
  /** The rest of a broken document is passed over, down to the next value at the margin. */
  let inWreck = false

  const abandon = (kind: Damage) => {
    if (document === undefined) return
    const value = oneALine ? undefined : document.salvaged()
    if (value !== undefined) sink.value(value, document.line)
    sink.damage(kind, oneALine ? document.line : line)
    document = undefined
  }

  const gather = (open: Document, text: string) => {
    const state = open.size + text.length > recordLimit ? "too large" : open.add(text, line)
    const value = state === "closed" ? open.whole() : undefined
    if (value !== undefined) {
      document = undefined
      sink.value(value, open.line)
    } else if (state !== "open" || oneALine) {
      inWreck = !oneALine
      abandon(state === "too large" ? state : state === "closed" ? "not JSON" : "cut off")
    }
  }

  return {
    line(raw) {
      line++
      if (raw === undefined) return document ? abandon("too large") : sink.damage("too large", line)
      // Trimming also drops the byte order marks that concatenated files leave behind.
      const trimmed = raw.trim()
      // `opencode export` once announced itself on standard output, with no line break.
      const text = line === 1 ? trimmed.replace(/^Exporting session: \w+/, "") : trimmed
      if (text === "") return
      const atMargin = raw.startsWith("{")
      if (inWreck && !atMargin) return
      inWreck = false
      const mayStandAlone = document === undefined || (atMargin && document.line === line - 1 && document.size > 16)
      const value = mayStandAlone && /[}\]]/.test(text.slice(-1)) ? parse(text) : undefined
      if (value !== undefined) {
        oneALine = true
        abandon("cut off")
        return sink.value(value, line)
      }
      if (document === undefined && !/^(\{|\[\s*($|[[{]))/.test(text)) return sink.damage("not JSON", line)
      document ??= new Document(line)
      gather(document, text)
    },
    end: () => abandon("cut off"),
  }
}
