/** Ticks an item in a plan's file, and leaves every other byte as it is. */
import { Text } from "@loopx/core"
import type { Item, Plan } from "./Reading.ts"

const tickLine = (line: string): string =>
  line.replace(/^([^\p{L}[]{0,200}?)(?:\[(?:\s{0,3}|\s?[/>~]\s?)\]|([☐⬜]))/u, (_, before: string, glyph?: string) =>
    glyph === undefined ? `${before}[x]` : before + (glyph === "☐" ? "☑" : "✅"),
  )

/** A group is ticked with the last of its required items. */
export const tick = (bytes: Uint8Array, plan: Plan, item: Item): Uint8Array => {
  const isLast = plan.items.every(
    (other) => other === item || other.groupBox !== item.groupBox || other.done || other.optional,
  )
  const inProgress = new Set([...(plan.format === "kiro" ? (item.boxes ?? []) : []), isLast && item.groupBox])
  const lines = new Set([...(item.boxes ?? []), isLast && item.groupBox])
  const encoding = Text.encodingOf(bytes)
  const text = new TextDecoder(encoding, { ignoreBOM: true })
    .decode(bytes)
    .split(/(?<=\n|\r(?!\n))/)
    .map((line, index) => {
      if (!lines.has(index + 1)) return line
      // In Kiro's files `[-]` is under way. Elsewhere it is crossed out, and stays so.
      return tickLine(inProgress.has(index + 1) ? line.replace(/^([^\p{L}[]{0,200})\[-\]/u, "$1[ ]") : line)
    })
    .join("")
  if (encoding === "utf-8") return Buffer.from(text)
  return encoding === "utf-16le" ? Buffer.from(text, "utf16le") : Buffer.from(text, "utf16le").swap16()
}

const withoutBox = (line: string): string =>
  line.replaceAll("\0", "").replace(/^([^a-z[]{0,200})\[[ x/>~-]?\]/i, "$1[]")

/**
 * Makes in `other` the change from `from` to `to`, wherever its lines now stand. Nothing unless that change is only to
 * checkboxes. A line that `other` no longer has is passed over.
 */
export const carryTicks = (from: string, to: string, other: string): string | undefined => {
  const [before, after, lines] = [from.split("\n"), to.split("\n"), other.split("\n")]
  if (before.length !== after.length) return undefined
  const places = Map.groupBy(lines.keys(), (index) => withoutBox(lines[index] ?? ""))
  for (const [index, line] of after.entries()) {
    const bare = withoutBox(line)
    if (bare !== withoutBox(before[index] ?? "")) return undefined
    const at = places.get(bare)?.shift()
    if (at !== undefined && line !== before[index]) lines[at] = line
  }
  return lines.join("\n")
}
