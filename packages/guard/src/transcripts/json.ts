/** Lenient access to parsed JSON. Hosts add and drop fields between releases, and a history holds millions of records. */
import { createHash } from "node:crypto"

export type Fields = Readonly<Record<string, unknown>>

const none: Fields = {}

export const isFields = (value: unknown): value is Fields =>
  typeof value === "object" && value !== null && !Array.isArray(value)

export const fields = (value: unknown): Fields => (isFields(value) ? value : none)
export const list = (value: unknown): ReadonlyArray<Fields> => (Array.isArray(value) ? value.filter(isFields) : [])
export const string = (value: unknown): string =>
  typeof value === "string" ? value : typeof value === "number" ? String(value) : ""
export const number = (value: unknown): number => (typeof value === "number" && Number.isFinite(value) ? value : 0)

export const parse = (text: string): unknown => {
  try {
    return JSON.parse(text)
  } catch {
    return undefined
  }
}

const stringify = (value: unknown): string => {
  try {
    return JSON.stringify(value) ?? ""
  } catch {
    return "[nested too deeply]"
  }
}

/** Arguments arrive as an object, as JSON in a string, or as free text such as a patch. */
export const argumentsOf = (value: unknown): unknown => {
  if (typeof value !== "string") return value ?? {}
  const parsed = value.trimStart().startsWith("{") ? parse(value) : undefined
  return parsed ?? { input: value }
}

/** The words in a string or in a list of content blocks. */
export const textOf = (content: unknown): string =>
  typeof content === "string"
    ? content
    : list(content)
        .map((block) => string(block.text))
        .filter((text) => text !== "")
        .join("\n")

/** A tool's whole answer. An image stands as its digest, so that two screenshots still differ. */
export const outputOf = (content: unknown): string => {
  if (content === undefined || content === null) return ""
  if (typeof content === "string") return content
  if (!Array.isArray(content)) return stringify(content)
  const show = (block: unknown): string => {
    const { type, text } = fields(block)
    if (typeof text === "string") return text
    if (!/image|document/.test(string(type))) return typeof block === "string" ? block : stringify(block)
    const digest = createHash("sha1").update(stringify(block)).digest("hex")
    // In letters, since hexadecimal would be masked as a volatile id.
    return `[image ${digest.slice(0, 12).replace(/\d/g, (digit) => "ghijklmnop".charAt(Number(digit)))}]`
  }
  return content.map(show).join("\n")
}

/** Epoch milliseconds, from an ISO date, epoch seconds or epoch milliseconds. */
export const timeOf = (value: unknown): number | undefined => {
  if (typeof value === "number") return value < 1e11 ? value * 1000 : value
  const time = typeof value === "string" ? Date.parse(value) : Number.NaN
  return Number.isNaN(time) ? undefined : time
}
