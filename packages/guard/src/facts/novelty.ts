/** How new a result is, against the lines and results that came before it. */
import { mix, small } from "./hash.ts"
import type { Output } from "./output.ts"
import { hasSeen, type Seen } from "./seen.ts"

/**
 * `none`: this very result came before. `marks`: each line's words did. `echo`: the new lines only repeat the call's
 * own words. `slight`: a familiar result has a few new lines, or a counter has moved.
 */
export type Novelty = "none" | "marks" | "echo" | "slight" | "clear"

export const screenLines = 12
const linesKept = 1000
/** Remembering a line is dear, so a result may leave this many hashes, and one more for so many characters. */
const leastHashes = 64
const charsPerHash = 24
/** A page starts and ends with a heading or a line that is cut short. */
const edgeLines = 2

/** The key of a whole result. Results after a compaction have keys of their own. */
export const resultKey = ({ digest }: Output, compactions = 0): number => small(mix(digest, 1 + compactions))

/**
 * Whatever is worth remembering of the result is added to `unseen`. With `compactions`, only what was read again since
 * the latest one counts as seen. With `paged`, lines at the edges do not make a known page new.
 */
export const noveltyOf = (
  seen: Seen,
  output: Output,
  unseen: Array<number>,
  paged: boolean,
  compactions = 0,
): Novelty => {
  const { lines, residues, chars } = output
  const whole = resultKey(output, compactions)
  if (hasSeen(seen, whole)) return "none"
  const salt = small(compactions)
  const start = unseen.length
  let newLines = 0
  let fresh = 0
  let freshInside = 0
  for (let index = Math.max(0, lines.length - linesKept); index < lines.length; index++) {
    const line = (lines[index] ?? 0) ^ salt
    const residue = (residues[index] ?? 0) ^ salt
    if (hasSeen(seen, line)) continue
    newLines++
    unseen.push(line)
    if (residue === salt || (residue !== line && hasSeen(seen, residue))) continue
    fresh++
    if (index >= edgeLines && index < lines.length - edgeLines) freshInside++
    if (residue !== line) unseen.push(residue)
  }
  const excess = unseen.length - start - leastHashes - Math.floor(chars / charsPerHash)
  if (excess > 0) unseen.splice(start, excess)
  unseen.push(whole)
  // Only the end of a very long result is read, so nothing can be said against it.
  if (lines.length > linesKept) return "clear"
  if (fresh === 0) return newLines === 0 ? "marks" : "echo"
  if (paged && freshInside === 0 && lines.length > fresh + 1) return "marks"
  // A drifting screen or a reshuffled list ends as before. A log that grows, or a new verdict, does not.
  const sameEnding = hasSeen(seen, (lines.at(-1) ?? 0) ^ salt)
  return lines.length >= screenLines && fresh * 3 <= lines.length && (sameEnding || (paged && fresh <= 2 * edgeLines))
    ? "slight"
    : "clear"
}
