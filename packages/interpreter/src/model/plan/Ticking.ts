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

/** `current` without the ticks that made `after` of `before`. Nothing if more than ticks did, or their lines are gone. */
export const withoutTicks = (before: string, after: string, current: string): string | undefined => {
  const [old, ticked, lines] = [before.split("\n"), after.split("\n"), current.split("\n")]
  const bare = (line = "") => line.replaceAll("\0", "").replace(/\[[^\]]{0,3}\]/, "[]")
  if (old.length !== ticked.length) return undefined
  for (const [index, line] of ticked.entries()) {
    if (line === old[index]) continue
    const at = lines[index] === line ? index : lines.indexOf(line)
    if (at < 0 || bare(line) !== bare(old[index]) || !/\[x\]/i.test(line.replaceAll("\0", ""))) return undefined
    lines[at] = old[index] ?? line
  }
  return lines.join("\n")
}
