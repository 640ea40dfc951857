/** Jaccard similarity over bounded sketches of token sets. */
import { hashText } from "./hash.ts"

/** A set of up to this many tokens is kept whole. A larger one keeps its smallest hashes, which are a fair sample. */
const sketchSize = 512
const threshold = 0.55

export const sketch = (tokens: ReadonlyArray<string>): ReadonlyArray<number> => {
  const kept: Array<number> = []
  for (const hash of Int32Array.from(tokens, hashText).sort()) {
    if (hash !== kept.at(-1) && kept.push(hash) === sketchSize) break
  }
  return kept
}

const alike = (left: ReadonlyArray<number>, right: ReadonlyArray<number>, leastUnion: number): boolean => {
  // Past the end of a full sketch, nothing is known about its set.
  const horizon = Math.min(left[sketchSize - 1] ?? Infinity, right[sketchSize - 1] ?? Infinity)
  let shared = 0
  let union = 0
  for (let i = 0, j = 0; i < left.length || j < right.length; union++) {
    const a = left[i] ?? Infinity
    const b = right[j] ?? Infinity
    if (Math.min(a, b) > horizon) break
    if (a === b) shared++
    if (a <= b) i++
    if (b <= a) j++
  }
  return union >= leastUnion && shared / union >= threshold
}

export const nearCalls = (left: ReadonlyArray<number>, right: ReadonlyArray<number>): boolean => alike(left, right, 5)

export const nearTexts = (left: ReadonlyArray<number>, right: ReadonlyArray<number>): boolean => alike(left, right, 1)
