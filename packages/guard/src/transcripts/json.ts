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
  typeof content === "string" ? content : joinLines(list(content).map((block) => string(block.text)))

/** The texts that are not empty, one a line. */
export const joinLines = (texts: ReadonlyArray<string>): string => texts.filter((text) => text !== "").join("\n")

/** Whether a content block holds an image or another binary file. */
export const isImage = ({ type, mime, inlineData }: Fields): boolean =>
  /image|document|screenshot/.test(string(type)) || mime !== undefined || inlineData !== undefined

/** An image as the digest of its data alone, so that it is the same under any name or id, and two images differ. */
export const imageOf = (block: Fields): string => {
  const holder = fields(block.source ?? block.inlineData ?? block.image_url)
  const data = [holder.data, holder.url, block.data, block.image_url, block.url, block.uri, block.assetId]
    .map(string)
    .find((text) => text !== "")
  const digest = createHash("sha1")
    .update(data?.replace(/^data:[^,]*,/, "") ?? stringify(block))
    .digest("hex")
  // In letters, since hexadecimal would be masked as a volatile id.
  return `[image ${digest.slice(0, 12).replace(/\d/g, (digit) => "ghijklmnop".charAt(Number(digit)))}]`
}

/** A tool's whole answer, with each image as its digest. */
export const outputOf = (content: unknown): string => {
  if (content === undefined || content === null) return ""
  if (typeof content === "string") return content
  if (!Array.isArray(content)) return stringify(content)
  const show = (block: unknown): string => {
    if (!isFields(block)) return typeof block === "string" ? block : stringify(block)
    if (typeof block.text === "string") return block.text
    return isImage(block) ? imageOf(block) : stringify(block)
  }
  return content.map(show).join("\n")
}

/** Epoch milliseconds, from an ISO date, epoch seconds or epoch milliseconds. */
export const timeOf = (value: unknown): number | undefined => {
  if (typeof value === "number") return value < 1e11 ? value * 1000 : value
  const time = typeof value === "string" ? Date.parse(value) : Number.NaN
  return Number.isNaN(time) ? undefined : time
}
